// export.c: plans and lowers each kernel by itself, and prints its launches after their manuals.
#include "backend/gpu/drivers/nvrtc.h"
#include "backend/gpu/export/manual.h"
#include "backend/gpu/export/spirv.h"
#include "base/table.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    const char *name, *how_to_compile;
    gpu_style style;
    bool has_doubles;
    size_t most_buffers;
    enum { AS_SOURCE, AS_PTX, AS_SPIRV } form;
} format;

#define CUDA_STYLE {&gpu_cuda_dialect, .most_argument_bytes = 4096}, true, 510
#define OPENCL_STYLE {&gpu_opencl_dialect, .most_argument_bytes = 1024}, true, 126
static const format formats[] = {
    {"cuda", "Compile it for sm_70 or later, without fast math or flushing to zero.", CUDA_STYLE, AS_SOURCE},
    {"ptx", "It is for compute capability 7.5 and later.", CUDA_STYLE, AS_PTX},
    {"opencl", "Build it with -cl-fp32-correctly-rounded-divide-sqrt, on a device that has subnormals.", OPENCL_STYLE,
     AS_SOURCE},
    {"spirv", "", OPENCL_STYLE, AS_SPIRV},
    {"metal",
     "Compile it in the safe math mode. Whatever flushing subnormals could change counts as a failed check.",
     {&gpu_metal_dialect, 4096, .flushes_subnormals = true},
     false,
     29,
     AS_SOURCE},
};

typedef struct {
    arena *memory;
    const format *chosen;
    text_buffer source, manuals; // the first holds the second's text too
    table entry_names;
} exporter;

static uint32_t add_extent(arena *memory, gpu_subject *subject, const char *name, uint32_t axes, bool is_grid) {
    static const char *const sides[] = {"width", "height", "depth"};
    VEC_PUSH(memory, &subject->graph.extents, (plan_extent){.of_slice = is_grid});
    for (uint32_t axis = 0; axis < IR_MAX_AXES; axis++) {
        VEC_PUSH(memory, &subject->graph.scalars, (ir_scalar){0});
        VEC_PUSH(memory, &subject->scalar_names,
                 axis < axes ? text_format(memory, "%s.%s", name, axes == 1 ? "len" : sides[axis]) : "1");
    }
    return (uint32_t)subject->graph.extents.count - 1;
}

static uint32_t add_field(arena *memory, gpu_subject *subject, const char *name) {
    VEC_PUSH(memory, &subject->graph.fields, (plan_field){.kept = true});
    VEC_PUSH(memory, &subject->field_names, name);
    return (uint32_t)subject->graph.fields.count - 1;
}

// A grid kernel works in place.
static plan_port add_input(arena *memory, gpu_subject *subject, const ir_port *declared, bool is_grid) {
    plan_port port = {PLAN_NONE, PLAN_NONE, PLAN_NONE, PLAN_NONE};
    if (declared->kind == IR_PORT_OUTPUT) return port;
    port.in = add_field(memory, subject, declared->name);
    port.in_extent = add_extent(memory, subject, declared->name, declared->axes, is_grid);
    if (declared->kind == IR_PORT_INPUT) return port;
    port.out = is_grid ? port.in : add_field(memory, subject, text_format(memory, "the new %s", declared->name));
    port.out_extent = port.in_extent;
    return port;
}

static void make_graph(arena *memory, gpu_subject *subject, const gpu_named_kernel *named) {
    const ir_kernel *kernel = named->code;
    plan_graph *graph = &subject->graph;
    bool is_grid = kernel->mode == IR_MODE_GRID;
    for (; graph->param_count < kernel->params.count; graph->param_count++) {
        VEC_PUSH(memory, &graph->scalars, (ir_scalar){0});
        VEC_PUSH(memory, &subject->scalar_names, named->param_names[graph->param_count]);
    }
    uint32_t domain = add_extent(memory, subject, is_grid ? "threads" : "domain", kernel->axes, is_grid);
    VEC_PUSH(memory, &graph->nodes, (plan_node){.kernel = kernel, .domain = domain});
    VEC_EACH (declared, kernel->ports) VEC_PUSH(memory, &graph->ports, add_input(memory, subject, declared, is_grid));
    VEC_EACH (port, graph->ports) {
        if (port->in != PLAN_NONE) continue;
        const char *name = kernel->ports.items[port - graph->ports.items].name;
        port->out = add_field(memory, subject, name);
        port->out_extent = kernel->mode == IR_MODE_SCATTER  ? graph->ports.items[kernel->target].in_extent
                           : kernel->mode == IR_MODE_REDUCE ? add_extent(memory, subject, name, 0, false)
                                                            : domain;
    }
}

// The suffix keeps a kernel like `dot` apart from the target's own functions.
static const char *name_entry(exporter *self, const char *kernel) {
    char *stem = text_format(self->memory, "%s%s_kernel", isdigit((unsigned char)*kernel) ? "_" : "", kernel);
    for (char *letter = stem; *letter; letter++)
        if (!isascii(*letter) || !isalnum(*letter)) *letter = '_';
    void **count = table_slot(self->memory, &self->entry_names, stem, strlen(stem));
    *count = (void *)((uintptr_t)*count + 1);
    return (uintptr_t)*count == 1 ? stem : text_format(self->memory, "%s%zu", stem, (size_t)(uintptr_t)*count);
}

// Copies what has been added to the manuals since they had this length.
static void show_manual(exporter *self, size_t from) {
    text_append_bytes(&self->source, self->manuals.data + from, self->manuals.length - from);
}

static void export_launch(exporter *self, const gpu_subject *subject, const lower_launch *launch) {
    arena *scratch = arena_new(self->memory);
    const ir_fact *nothing = NEW_ARRAY(scratch, ir_fact, launch->code->value_count);
    lower_variant general = lower_variant_new(scratch, subject->lowered, launch, nothing, LOWER_FLAG);
    text_buffer code = {.memory = scratch};
    gpu_entry entry = gpu_print(scratch, &code, &self->chosen->style, name_entry(self, subject->lowered->kernel->name),
                                launch->lanes, general.code);
    size_t start = self->manuals.length;
    gpu_manual_entry(&self->manuals, subject, launch, &entry);
    show_manual(self, start);
    text_append_bytes(&self->source, code.data, code.length);
    arena_free(scratch);
}

static const char *find_obstacle(const exporter *self, const lower_step *lowered) {
    if (lowered->refusal) return lowered->refusal;
    VEC_EACH (launch, lowered->launches) {
        gpu_needs needs = gpu_needs_of(self->memory, launch->code);
        if (needs.has_doubles && !self->chosen->has_doubles) return "the target has no doubles";
        if (needs.buffers > self->chosen->most_buffers) return "it has more buffers than the target allows";
    }
    return NULL;
}

static void export_kernel(exporter *self, const gpu_named_kernel *named) {
    const lower_target portable = {.workers = 128,
                                   .lanes = 32,
                                   .registers = 128,
                                   .is_gpu = true,
                                   .most_lanes = 1024,
                                   .shared_bytes = 32 << 10,
                                   .has_doubles = self->chosen->has_doubles};
    gpu_subject subject = {0};
    make_graph(self->memory, &subject, named);
    const plan *planned = plan_new(self->memory, &subject.graph, PLAN_PLAIN);
    size_t start = self->manuals.length;
    text_printf(&self->manuals, "\n// kernel %s\n", named->code->name);
    subject.planned = planned->steps.items;
    if (planned->steps.count) subject.lowered = lower(self->memory, planned, subject.planned, &portable);
    const char *obstacle = subject.lowered ? find_obstacle(self, subject.lowered) : "it does nothing";
    if (obstacle)
        text_printf(&self->manuals, "//   is left out: %s\n", obstacle);
    else
        gpu_manual_step(&self->manuals, &subject);
    show_manual(self, start);
    for (size_t i = 0; !obstacle && i < subject.lowered->launches.count; i++)
        export_launch(self, &subject, &subject.lowered->launches.items[i]);
}

static bool compile_to_ptx(const exporter *self, text_buffer *out, diag_list *diags) {
    gpu_bytes ptx = nvrtc_compile(self->memory, self->source.data, "compute_75", false, diags);
    if (ptx.bytes) text_printf(out, "%s\n%s", self->manuals.data, (const char *)ptx.bytes);
    return ptx.bytes;
}

bool gpu_export(text_buffer *out, const char *name, const gpu_named_kernel *kernels, size_t count, diag_list *diags) {
    exporter self = {out->memory, formats, {.memory = out->memory}, {.memory = out->memory}, {0}};
    while (strcmp(self.chosen->name, name) != 0)
        if (++self.chosen == formats + COUNT_OF(formats))
            return diag_fail(diags, DIAG_ARGUMENT, "`%s` is not metal, opencl, spirv, ptx or cuda", name);
    gpu_manual_start(&self.manuals, self.chosen->how_to_compile);
    show_manual(&self, 0);
    gpu_print_prelude(&self.source, self.chosen->style.dialect);
    for (size_t i = 0; i < count; i++) export_kernel(&self, &kernels[i]);
    if (self.chosen->form == AS_PTX) return compile_to_ptx(&self, out, diags);
    if (self.chosen->form == AS_SPIRV) return gpu_compile_to_spirv(out, &self.source, diags);
    *out = self.source;
    return true;
}
