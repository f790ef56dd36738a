// placed.c: a scene that the library has placed and planned, as code that builds the same structures in an export.
// Each graph and each node gets a function of its own, so that compile time grows only in proportion.
#include "export/exporter.h"
#include "scene/graph.h"

#include <inttypes.h>

typedef struct {
    exporter *out;
    table numbers; // of graphs, nodes and slots, by address
    size_t graph_count, node_count, slot_count, scalar_count;
    text_buffer placers, defaults;
} writer;

static void set_number(writer *self, const void *item, size_t number) {
    *table_slot(self->out->memory, &self->numbers, &item, sizeof item) =
        COPY_ARRAY(self->out->memory, size_t, &number, 1);
}

static size_t number_of(const writer *self, const void *item) {
    return *(const size_t *)table_find(&self->numbers, &item, sizeof item);
}

// The address of an item of that array of the scene_parts, or NULL.
static const char *pointer_to(const writer *self, const char *array, const void *item) {
    return item ? text_format(self->out->memory, "all->%s + %zu", array, number_of(self, item)) : "NULL";
}

// The array has a number even if it is empty.
static void number_slots(writer *self, const scene_slot *slots, uint32_t count) {
    set_number(self, slots, self->slot_count);
    for (uint32_t i = 0; i < count; i++) set_number(self, &slots[i], self->slot_count++);
}

static void number_graph(writer *self, const scene_graph *graph) {
    set_number(self, graph, self->graph_count++);
    number_slots(self, graph->inputs, graph->input_count);
    SCENE_EACH_STEP (node, graph) {
        set_number(self, node, self->node_count++);
        number_slots(self, node->slots, node->port_count);
        if (node->inner) number_graph(self, node->inner);
    }
}

// Returns the first of `count` new scalars, of which the first `known` start as `initial`.
static size_t add_scalars(writer *self, size_t count, const ir_scalar *initial, size_t known) {
    for (size_t i = 0; i < known; i++)
        if (initial[i].u) text_printf(&self->defaults, "{%zu, 0x%" PRIx64 "u}, ", self->scalar_count + i, initial[i].u);
    self->scalar_count += count;
    return self->scalar_count - count;
}

// `kernel` is for a domain, and otherwise NULL.
static const char *describe_formula(writer *self, scene_formula formula, const ir_kernel *kernel) {
    if (!formula.code) return "{0}";
    const field_formula *source = formula.code->source;
    const char *routine = export_formula(self->out, source->function, &source->uses, kernel);
    return text_format(self->out->memory, "{%s, %s}", routine, export_place(self->out, formula.where));
}

static const char *describe_test(writer *self, const scene_test *test) {
    return text_format(self->out->memory, "{%s, %u, %u, 0x%" PRIx64 "u}", describe_formula(self, test->row, NULL),
                       test->element_bytes, test->scalar_bytes, test->bits);
}

static void write_slot(writer *self, text_buffer *out, const scene_slot *slot) {
    text_printf(out,
                "    all->slots[%zu] = (scene_slot){.name = %s, .remembered = %d, .shown = %d, .exported = %d,\n"
                "        .watched = %d, .last_reader = %s, .next_kept = %s",
                number_of(self, slot), export_string(self->out, slot->name), slot->remembered, slot->shown,
                slot->exported, slot->watched, pointer_to(self, "nodes", slot->last_reader),
                pointer_to(self, "slots", slot->next_kept));
    if (slot->given) text_printf(out, ", .given = all->inputs + %zu", slot->given->index);
    text_append(out, "};\n");
}

static void write_input(writer *self, text_buffer *out, const scene_input *input) {
    const field_shape *shape = &input->source->shape;
    text_printf(out, "    all->inputs[%zu] = (scene_input){.name = %s, .axes = %u, .bytes = %u};\n", input->index,
                export_string(self->out, input->name), shape->axes, shape->layout.bytes);
}

static void write_port(writer *self, text_buffer *out, size_t number, const scene_port *port) {
    text_printf(
        out,
        "    all->ports[%zu] = (scene_port){.name = %s, .axes = %u, .bytes = %u, .scalars = %u, .is_output = %d,\n"
        "        .source = %s, .previous = %s, .result = %s, .where = %s, .is_carried = %d, .carried_from = %u};\n",
        number, export_string(self->out, port->name), port->axes, port->bytes, port->scalars, port->is_output,
        pointer_to(self, "slots", port->source), pointer_to(self, "slots", port->previous),
        pointer_to(self, "slots", port->result), export_place(self->out, port->where), port->is_carried,
        port->carried_from);
}

static void write_domain(writer *self, text_buffer *out, const scene_domain *domain, const ir_kernel *kernel) {
    text_buffer ports = {.memory = self->out->memory};
    for (uint32_t i = 0; i < domain->port_count; i++) text_printf(&ports, "%u, ", domain->ports[i]);
    const char *written = describe_formula(self, domain->written, kernel);
    text_printf(out,
                "        .domain = {.written = %s, .ports = %s, .port_count = %u, .axes = %u,\n"
                "            .walks_input = %d, .is_reduce = %d, .is_scatter = %d, .target = %u},\n",
                written, export_array(self->out, "uint32_t", &ports, "0"), domain->port_count, domain->axes,
                domain->walks_input, domain->is_reduce, domain->is_scatter, domain->target);
}

static void write_kernel(writer *self, text_buffer *out, const scene_node *node) {
    const field_kernel *kernel = node->source->kernel;
    const ir_kernel *code = kernel->code;
    const char *name = export_kernel(self->out, code, node->domain.written.code ? NULL : &kernel->domain_ports);
    size_t params = add_scalars(self, export_scalar_count(code), node->params, code->params.count);
    text_buffer ambient = {.memory = self->out->memory};
    for (uint32_t i = 0; i < node->ambient_count; i++) text_printf(&ambient, "%d, ", (int)node->ambient[i]);
    text_printf(out,
                "        .kernel = &%s, .params = all->scalars + %zu,\n"
                "        .ambient = %s, .ambient_count = %u, .ambient_params = all->scalars + %zu,\n",
                name, params, export_array(self->out, "field_ambient", &ambient, "0"), node->ambient_count,
                params + (size_t)(node->ambient_params - node->params));
    write_domain(self, out, &node->domain, code);
}

static void write_settings(writer *self, text_buffer *out, const scene_node *node) {
    text_buffer items = {.memory = self->out->memory};
    for (const scene_setting *each = node->settings; each < node->settings + node->setting_count; each++)
        text_printf(&items, "{%s, %u}, ", describe_formula(self, each->value, NULL), each->first);
    text_printf(out, "        .settings = %s, .setting_count = %u,\n",
                export_array(self->out, "scene_setting", &items, "{.first = 0}"), node->setting_count);
}

static void write_options(writer *self, text_buffer *out, const scene_node *node) {
    if (node->times.code) text_printf(out, "        .times = %s,\n", describe_formula(self, node->times, NULL));
    if (node->until.row.code)
        text_printf(out, "        .until = %s, .until_port = %u,\n", describe_test(self, &node->until),
                    node->until_port);
    if (node->gate)
        text_printf(out, "        .awake = %s, .gate = %s, .gate_is_input = %d,\n", describe_test(self, &node->awake),
                    pointer_to(self, "slots", node->gate), node->gate_is_input);
    if (node->async) text_printf(out, "        .async = %s,\n", pointer_to(self, "runs", node));
}

static void add_placer(writer *self, const text_buffer *body) {
    const char *name = export_fresh_name(self->out, "place");
    text_printf(&self->out->code, "PLACER %s(const scene_parts *all) {\n%s}\n", name, text_string(body));
    text_printf(&self->placers, "%s, ", name);
}

static size_t add_graph(writer *self, const scene_graph *graph);

static void add_node(writer *self, const scene_node *node) {
    text_buffer body = {.memory = self->out->memory};
    size_t number = number_of(self, node), first = number_of(self, node->slots);
    for (uint32_t i = 0; i < node->port_count; i++) {
        write_port(self, &body, first + i, &node->ports[i]);
        if (node->ports[i].is_output) write_slot(self, &body, &node->slots[i]);
    }
    if (node->async)
        text_printf(
            &body,
            "    all->runs[%zu] = (scene_async){.inputs = all->tickets + %zu, .values = {all->scalars + %zu, 0}};\n",
            number, first, add_scalars(self, node->graph->value_count, NULL, 0));
    text_printf(&body,
                "    all->nodes[%zu] = (scene_node){.name = %s, .where = %s, .graph = %s, .next_step = %s,\n"
                "        .port_count = %u, .ports = all->ports + %zu, .slots = all->slots + %zu,\n"
                "        .in = all->in + %zu, .out = all->out + %zu, .carried = all->carried + %zu,\n",
                number, export_string(self->out, node->name), export_place(self->out, node->where),
                pointer_to(self, "graphs", node->graph), pointer_to(self, "nodes", node->next_step), node->port_count,
                first, first, first, first, first);
    if (node->inner)
        text_printf(&body, "        .inner = %s, .params = all->scalars + %zu,\n",
                    pointer_to(self, "graphs", node->inner), add_graph(self, node->inner));
    else
        write_kernel(self, &body, node);
    write_settings(self, &body, node);
    write_options(self, &body, node);
    text_append(&body, "    };\n");
    add_placer(self, &body);
}

static const char *add_requirements(writer *self, const scene_graph *graph) {
    text_buffer items = {.memory = self->out->memory};
    for (uint32_t i = 0; i < graph->requirement_count; i++)
        text_printf(&items, "{%s, %s}, ", export_string(self->out, graph->requirements[i].name),
                    describe_formula(self, graph->requirements[i].holds, NULL));
    return export_array(self->out, "scene_requirement", &items, "{0}");
}

// Returns the number of its first value.
static size_t add_graph(writer *self, const scene_graph *graph) {
    size_t values = add_scalars(self, graph->value_count, graph->values.scalars, graph->value_count);
    SCENE_EACH_STEP (node, graph) add_node(self, node);
    text_buffer body = {.memory = self->out->memory};
    for (const scene_slot *slot = graph->inputs; slot < graph->inputs + graph->input_count; slot++) {
        write_slot(self, &body, slot);
        if (slot->given) write_input(self, &body, slot->given);
    }
    text_printf(&body,
                "    all->graphs[%zu] = (scene_graph){.placer = %s, .path = %s, .values = {all->scalars + %zu, 1},\n"
                "        .value_count = %u, .requirements = %s, .requirement_count = %u,\n"
                "        .inputs = %s, .input_count = %u, .first_step = %s, .first_kept = %s};\n",
                number_of(self, graph), pointer_to(self, "nodes", graph->placer), export_string(self->out, graph->path),
                values, graph->value_count, add_requirements(self, graph), graph->requirement_count,
                pointer_to(self, "slots", graph->inputs), graph->input_count,
                pointer_to(self, "nodes", graph->first_step), pointer_to(self, "slots", graph->first_kept));
    add_placer(self, &body);
    return values;
}

static void write_tables(writer *self, const scene *placed) {
    exporter *out = self->out;
    text_printf(&out->code,
                "\nenum { GRAPH_COUNT = %zu, NODE_COUNT = %zu, SLOT_COUNT = %zu, SCALAR_COUNT = %zu };\n"
                "enum { INPUT_COUNT = %zu, PARAM_COUNT = %zu };\n"
                "static void (*const placers[])(const scene_parts *) = {%sNULL};\n"
                "static const struct {\n    int scalar;\n    u64 bits;\n} defaults[] = {%s{NONE, 0}};\n"
                "static const char *const without_default[] = {",
                self->graph_count, self->node_count, self->slot_count, self->scalar_count, placed->inputs.count,
                placed->params.count, text_string(&self->placers), text_string(&self->defaults));
    VEC_EACH (param, placed->params)
        text_printf(&out->code, "%s, ", export_string(out, (*param)->source->initial ? NULL : (*param)->source->name));
    text_append(&out->code, "NULL};\nstatic const int slot_of_output[] = {");
    VEC_EACH (output, placed->source->outputs)
        text_printf(&out->code, "%zu, ", number_of(self, scene_slot_of(placed->top, output->source)));
    text_append(&out->code, "NONE};\n");
}

void export_placed(exporter *out, const scene *placed) {
    writer self = {out, .placers = {.memory = out->memory}, .defaults = {.memory = out->memory}};
    number_graph(&self, placed->top);
    add_graph(&self, placed->top);
    write_tables(&self, placed);
}
