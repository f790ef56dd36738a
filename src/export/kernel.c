// kernel.c: a kernel by itself, under the plain plan, for any params and extents.
// The library plans anew when a field is empty. Here an empty field is read as one of a single zero, so its true sides
// become params, and writes to it are sent outside.
#include "export/exporter.h"
#include "passes/rewrite.h"

enum { DOMAIN_EXTENT, FIRST_PORT_EXTENT };

static ir_value *true_side(rewriter *r, ir_type type, uint32_t port, uint32_t axis) {
    return ir_query(r->b, IR_PARAM, type, export_side_scalar(r->context, port, axis), 0);
}

static bool allow_empty_op(rewriter *r, const ir_value *op) {
    const ir_kernel *kernel = r->context;
    if (op->op == IR_EXTENT) return rewrite_set(r, op, true_side(r, op->type, op->index, op->part));
    if (op->op != IR_PUT && op->op != IR_EMIT) return false;
    uint32_t port = op->op == IR_PUT ? op->index : kernel->target;
    ir_value **operands = rewrite_operands(r, op);
    for (uint32_t axis = 0; axis < kernel->ports.items[port].axes; axis++) {
        ir_value *is_empty = ir_binary_int(r->b, IR_EQ, true_side(r, IR_I32, port, axis), 0);
        operands[axis] = ir_select(r->b, is_empty, ir_i32(r->b, -1), operands[axis]);
    }
    rewrite_with(r, op, operands);
    return true;
}

static const ir_kernel *allow_empty(arena *memory, const ir_kernel *kernel) {
    if (kernel->mode == IR_MODE_GRID) return kernel; // which checks each index
    ir_kernel *general = COPY_ARRAY(memory, ir_kernel, kernel, 1);
    const ir_function **functions[] = {&general->body, &general->merge, &general->initial};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (!*functions[i]) continue;
        ir_builder b = ir_builder_new(memory);
        rewriter r = rewrite_begin(&b, *functions[i], allow_empty_op, (void *)kernel);
        *functions[i] = rewrite_whole(&r);
    }
    return general;
}

// Each port is a field of the same number, and memories are changed in place.
static plan_port wire_port(const ir_kernel *kernel, uint32_t number) {
    ir_port_kind kind = kernel->ports.items[number].kind;
    uint32_t own = FIRST_PORT_EXTENT + number;
    if (kind == IR_PORT_INPUT) return (plan_port){number, PLAN_NONE, own, PLAN_NONE};
    if (kind == IR_PORT_MEMORY) return (plan_port){number, number, own, own};
    if (kernel->mode == IR_MODE_SCATTER) own = FIRST_PORT_EXTENT + kernel->target;
    bool is_walked = kernel->mode != IR_MODE_SCATTER && kernel->mode != IR_MODE_REDUCE
                     && kernel->ports.items[number].axes == kernel->axes;
    return (plan_port){PLAN_NONE, number, PLAN_NONE, is_walked ? DOMAIN_EXTENT : own};
}

static plan_graph make_graph(arena *memory, const ir_kernel *kernel, const field_indices *same_extent) {
    plan_graph graph = {.param_count = export_side_scalar(kernel, kernel->ports.count, 0)};
    plan_extent any = {.of_slice = kernel->mode == IR_MODE_GRID};
    graph.scalars.count = export_scalar_count(kernel);
    graph.scalars.items = NEW_ARRAY(memory, ir_scalar, graph.scalars.count);
    VEC_PUSH(memory, &graph.nodes, (plan_node){.kernel = allow_empty(memory, kernel), .domain = DOMAIN_EXTENT});
    VEC_PUSH(memory, &graph.extents, any);
    for (uint32_t port = 0; port < kernel->ports.count; port++) {
        VEC_PUSH(memory, &graph.extents, any);
        VEC_PUSH(memory, &graph.fields, (plan_field){.kept = true});
        VEC_PUSH(memory, &graph.ports, wire_port(kernel, port));
    }
    // A scan's first value and a scatter's target are read even when the domain is empty.
    for (size_t i = 0; same_extent && kernel->mode != IR_MODE_SCAN && i < same_extent->count; i++)
        if (kernel->mode != IR_MODE_SCATTER || same_extent->items[i] != kernel->target)
            graph.ports.items[same_extent->items[i]].in_extent = DOMAIN_EXTENT;
    return graph;
}

static void describe_step(exporter *self, text_buffer *out, const lower_step *step) {
    text_buffer params = {.memory = self->memory}, buffers = params, launches = params;
    VEC_EACH (param, step->params) text_printf(&params, "%d, ", (int)param->scalar);
    VEC_EACH (buffer, step->buffers) text_printf(&buffers, "{%d, %u}, ", (int)buffer->field, buffer->bytes);
    VEC_EACH (launch, step->launches) {
        size_t shared_bytes;
        const char *task = export_launch(self, step, launch, &shared_bytes);
        text_printf(&launches, "{%s, %u, %zu}, ", task, launch->tasks, shared_bytes);
    }
    text_printf(out, "\n    .setup = %s,", export_formula(self, step->setup, NULL, NULL));
    text_printf(out, " .param_count = %zu, .params = %s,", step->params.count, export_array(self, "int", &params, "0"));
    text_printf(out, "\n    .buffer_count = %zu, .buffers = %s,", step->buffers.count,
                export_array(self, "launch_buffer", &buffers, "{0}"));
    text_printf(out, " .launch_count = %zu, .launches = %s", step->launches.count,
                export_array(self, "launch", &launches, "{0}"));
}

static void describe_mode(exporter *self, text_buffer *out, const ir_kernel *kernel) {
    ir_mode mode = kernel->mode;
    text_printf(out, ".name = %s, .axes = %u, .port_count = %zu, .first_side = %zu,\n    ",
                export_string(self, kernel->name), kernel->axes, kernel->ports.count, kernel->params.count);
    text_printf(out, ".ends_at_failure = %d, ", mode == IR_MODE_MAP || mode == IR_MODE_GRID || mode == IR_MODE_RANK);
    if (mode == IR_MODE_SCATTER)
        text_printf(out, ".target = %u, .target_axes = %u,", kernel->target, kernel->ports.items[kernel->target].axes);
    else
        text_append(out, ".target = NONE,");
    if (ir_scans_lines(kernel)) text_printf(out, " .along = %u,", kernel->along);
    if (kernel->in_lockstep)
        text_printf(out, " .group = {%u, %u, %u},", kernel->group[0], kernel->group[1], kernel->group[2]);
    if (mode == IR_MODE_GRID) text_printf(out, " .threads = %s,", export_formula(self, kernel->launch, NULL, kernel));
}

const char *export_kernel(exporter *self, const ir_kernel *kernel, const field_indices *same_extent) {
    static const lower_target one_core = {.description = "C", .workers = 1, .lanes = 4, .registers = 16};
    const void *key[] = {kernel, same_extent};
    const char *name = table_find(&self->kernels, key, sizeof key);
    if (name) return name;
    plan_graph graph = make_graph(self->memory, kernel, same_extent);
    const plan *planned = plan_new(self->memory, &graph, PLAN_PLAIN);
    text_buffer members = {.memory = self->memory};
    text_printf(&self->code, "\n// Kernel %s\n", export_string(self, kernel->name));
    describe_mode(self, &members, kernel);
    if (planned->steps.count)
        describe_step(self, &members, lower(self->memory, planned, planned->steps.items, &one_core));
    name = export_fresh_name(self, "kernel");
    text_printf(&self->code, "static const kernel %s = {\n    %s};\n", name, members.data);
    return *table_slot(self->memory, &self->kernels, key, sizeof key) = (void *)name;
}
