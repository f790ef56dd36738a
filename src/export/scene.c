// scene.c: a scene, placed and planned as the library would, as the tables of support/scenes.h and a function for each
// of its inputs, params and outputs.
#include "export/exporter.h"
#include "scene/graph.h"

#include "portable/frames.h"

#include <inttypes.h>

typedef struct {
    exporter out;
    table numbers; // of slots and nodes, by address
    int port_count, node_count;
    size_t scalar_count;
    text_buffer ports, defaults;
} tables;

static void set_number(tables *self, const void *item, int number) {
    *table_slot(self->out.memory, &self->numbers, &item, sizeof item) = COPY_ARRAY(self->out.memory, int, &number, 1);
}

static int number_of(const tables *self, const void *item) {
    const int *number = table_find(&self->numbers, &item, sizeof item);
    return number ? *number : -1;
}

static void number_graph(tables *self, const scene_graph *graph) {
    for (size_t i = 0; i < graph->source->inputs.count; i++) set_number(self, &graph->inputs[i], self->port_count++);
    for (const scene_node *node = graph->nodes; node < graph->nodes + graph->source->nodes.count; node++) {
        set_number(self, node, self->node_count++);
        for (uint32_t i = 0; i < node->source->port_count; i++) set_number(self, &node->slots[i], self->port_count++);
        if (node->inner) number_graph(self, node->inner);
    }
}

// Returns the first of `count` new scalars, of which the first `known` start as `initial`.
static size_t add_scalars(tables *self, size_t count, const ir_scalar *initial, size_t known) {
    for (size_t i = 0; i < known; i++)
        if (initial[i].u) text_printf(&self->defaults, "{%zu, 0x%" PRIx64 "u}, ", self->scalar_count + i, initial[i].u);
    self->scalar_count += count;
    return self->scalar_count - count;
}

// Leaves the entry open for what only some ports have.
static void begin_port(tables *self, const scene_slot *slot, const char *name, const field_shape *shape) {
    zero_test test = scene_zero_test(shape->layout);
    text_printf(&self->ports,
                "    [%d] = {.name = %s, .full_name = %s, .axes = %u, .bytes = %u, .scalars = %u,\n"
                "        .test = {%u, %d, 0x%" PRIx64 "u}, .last_reader = %d,\n"
                "        .is_read = %d, .is_held = %d, .is_kept = %d, .is_needed = %d,\n        ",
                number_of(self, slot), export_string(&self->out, name), export_string(&self->out, slot->name),
                shape->axes, shape->layout.bytes, shape->layout.count, shape->layout.bytes, test.bytes, test.bits,
                number_of(self, slot->last_reader), scene_slot_is_read(slot), scene_slot_is_held(slot),
                scene_slot_is_kept(slot), scene_slot_is_needed(slot));
}

static void add_node_port(tables *self, const scene_node *node, uint32_t index) {
    const field_node *source = node->source;
    const field_wire *wire = &source->wires[index];
    bool sets_domain = false;
    for (size_t i = 0; source->kernel && i < source->kernel->domain_ports.count; i++)
        sets_domain |= source->kernel->domain_ports.items[i] == index;
    begin_port(self, &node->slots[index], source->ports[index].name, &source->ports[index].shape);
    text_printf(&self->ports,
                ".is_output = %d, .sets_domain = %d, .source = %d, .previous = %d, .carried = %d, .place = %s},\n",
                scene_port_is_output(node, index), sets_domain,
                number_of(self, wire->kind == FIELD_UNWIRED ? NULL : scene_slot_of(node->graph, wire->source)),
                number_of(self, wire->kind == FIELD_STATE ? scene_slot_of(node->graph, wire->previous) : NULL),
                number_of(self, wire->carried ? &node->slots[wire->carried_from] : NULL),
                export_place(&self->out, wire->where));
}

static const char *add_formula(tables *self, const field_formula *formula, const ir_kernel *kernel) {
    return export_formula(&self->out, formula->function, &formula->uses, kernel);
}

static const char *add_settings(tables *self, const field_node *source) {
    const field_param *params = field_node_params(source);
    size_t count = field_node_param_count(source);
    text_buffer items = {.memory = self->out.memory};
    for (size_t i = 0; i < count; i++)
        if (source->settings[i].function)
            text_printf(&items, "{%s, %u}, ", add_formula(self, &source->settings[i], NULL), params[i].first);
    return export_array(&self->out, "setting", &items, "{0}");
}

static void describe_kernel(tables *self, text_buffer *out, const scene_node *node) {
    const field_formula *domain = &node->source->domain;
    const field_kernel *kernel = node->source->kernel;
    const ir_kernel *code = kernel->code;
    text_buffer ambient = {.memory = self->out.memory};
    VEC_EACH (value, kernel->ambient) text_printf(&ambient, "%d, ", (int)*value);
    text_printf(out, ".code = &%s, .first_scalar = %zu, ",
                export_kernel(&self->out, code, domain->function ? NULL : &kernel->domain_ports),
                add_scalars(self, export_scalar_count(code), node->params, code->params.count));
    text_printf(out, ".ambient = %s, .first_ambient = %zu,\n        ",
                export_array(&self->out, "int", &ambient, "NONE"), code->params.count - kernel->ambient.count);
    if (domain->function)
        text_printf(out, ".domain = %s, .domain_place = %s, ", add_formula(self, domain, code),
                    export_place(&self->out, domain->where));
}

static void describe_options(tables *self, text_buffer *out, const scene_node *node) {
    const field_node *source = node->source;
    if (source->times.function)
        text_printf(out, ".times = %s, .times_place = %s, ", add_formula(self, &source->times, NULL),
                    export_place(&self->out, source->times.where));
    if (source->awake_row.function)
        text_printf(
            out, ".awake_row = %s, .awake = %d, .awake_is_input = %d, ", add_formula(self, &source->awake_row, NULL),
            number_of(self, scene_slot_of(node->graph, source->awake)), source->awake.node == FIELD_SCENE_INPUT);
    if (source->until_row.function)
        text_printf(out, ".until_row = %s, .until = %d, ", add_formula(self, &source->until_row, NULL),
                    number_of(self, &node->slots[source->until]));
    text_printf(out, ".ticket = %d",
                source->async ? (int)add_scalars(self, node->graph->source->value_count, NULL, 0) : -1);
}

static size_t add_graph(tables *self, const scene_graph *graph, const char *name);

static void describe_node(tables *self, text_buffer *out, const scene_node *node) {
    const field_node *source = node->source;
    for (uint32_t i = 0; i < source->port_count; i++) add_node_port(self, node, i);
    text_printf(out, "\n    {.name = %s, .place = %s, .number = %d, .first_port = %d, .port_count = %u,\n        ",
                export_string(&self->out, node->name), export_place(&self->out, source->where), number_of(self, node),
                source->port_count ? number_of(self, node->slots) : 0, source->port_count);
    text_printf(out, ".settings = %s, ", add_settings(self, source));
    if (source->kernel) {
        describe_kernel(self, out, node);
    } else {
        const char *inner = export_fresh_name(&self->out, "graph");
        text_printf(out, ".inner = &%s, .first_scalar = %zu, ", inner, add_graph(self, node->inner, inner));
    }
    describe_options(self, out, node);
    text_append(out, "},");
}

static const char *add_requirements(tables *self, const field_scene *source) {
    exporter *out = &self->out;
    text_buffer items = {.memory = out->memory};
    VEC_EACH (each, source->requirements)
        text_printf(&items, "\n    {%s, {%s, %s, NULL, false}}, ", add_formula(self, &each->holds, NULL),
                    export_string(out, text_format(out->memory, FRAME_REQUIREMENT_BROKEN, each->name)),
                    export_place(out, each->holds.where));
    return export_array(out, "requirement", &items, "{0}");
}

// Returns its first value.
static size_t add_graph(tables *self, const scene_graph *graph, const char *name) {
    const field_scene *source = graph->source;
    exporter *out = &self->out;
    size_t values = add_scalars(self, source->value_count, graph->values.scalars, source->value_count);
    text_buffer steps = {.memory = out->memory}, outputs = steps;
    for (size_t i = 0; i < source->inputs.count; i++) {
        const scene_input *given = graph->given[i];
        begin_port(self, &graph->inputs[i], given ? given->name : NULL, &source->inputs.items[i].shape);
        text_printf(&self->ports, ".is_given = %d},\n", given != NULL);
    }
    VEC_EACH (node, graph->steps) describe_node(self, &steps, *node);
    VEC_EACH (output, source->outputs)
        text_printf(&outputs, "%d, ", number_of(self, scene_slot_of(graph, output->source)));
    const char *lists[] = {export_array(out, "node", &steps, "{0}"), add_requirements(self, source),
                           export_array(out, "int", &outputs, "NONE")};
    text_printf(&out->code, "static const graph %s = {%s, %s, %d, %zu, %zu, %u, %zu, %s, %s, %s};\n", name,
                export_string(out, graph->name), export_string(out, source->path),
                source->inputs.count ? number_of(self, graph->inputs) : 0, source->inputs.count, values,
                source->value_count, graph->steps.count, lists[0], lists[1], lists[2]);
    return values;
}

// The type of all its scalars, or void.
static const char *pointee(ir_layout layout) {
    for (uint32_t i = 0; i < layout.count; i++)
        if (layout.parts[i].storage != layout.parts[0].storage) return "void";
    return export_c_type(layout.parts[0].storage);
}

static void add_function(exporter *out, const char *head, const char *body, const char *type, ir_layout layout) {
    text_printf(&out->declarations, "%s; // %s, %u byte%s each\n", head, type, layout.bytes,
                layout.bytes == 1 ? "" : "s");
    text_printf(&out->calls, "\n%s {\n    %s;\n}\n", head, body);
}

// A sub-scene that never runs has none of its inputs in the tables.
static void add_binders(tables *self, const scene_graph *graph) {
    static const char *const sides[] = {"length, 1, 1", "width, height, 1", "width, height, depth"};
    static const char *const declared[] = {"length", "width, int64_t height", "width, int64_t height, int64_t depth"};
    exporter *out = &self->out;
    for (size_t i = 0; i < graph->source->inputs.count; i++) {
        if (!graph->given[i]) continue;
        const field_shape *shape = &graph->given[i]->source->shape;
        add_function(out,
                     text_format(out->memory, "bool %s(%s_scene *scene, const %s *data, int64_t %s)",
                                 export_public_name(out, "bind", graph->given[i]->name), out->prefix,
                                 pointee(shape->layout), declared[shape->axes - 1]),
                     text_format(out->memory, "return take_input(scene, %d, data, (i64[]){%s})",
                                 number_of(self, &graph->inputs[i]), sides[shape->axes - 1]),
                     field_shape_text(out->memory, shape), shape->layout);
    }
    VEC_EACH (node, graph->steps)
        if ((*node)->inner) add_binders(self, (*node)->inner);
}

static void add_setter(exporter *out, const scene_param *param, size_t values) {
    static const char letters[] = {
        [IR_AS_BOOL] = 'b', [IR_AS_I32] = 'i', [IR_AS_F32] = 'f', [IR_AS_I64] = 'w', [IR_AS_F64] = 'w'};
    char *kinds = NEW_ARRAY(out->memory, char, param->layout.count + 1);
    for (uint32_t i = 0; i < param->layout.count; i++) kinds[i] = letters[param->layout.parts[i].storage];
    bool by_value = param->source->type->kind == FIELD_SCALAR;
    add_function(out,
                 text_format(out->memory, "void %s(%s_scene *scene, %s%s %svalue)",
                             export_public_name(out, "set", param->source->name), out->prefix, by_value ? "" : "const ",
                             pointee(param->layout), by_value ? "" : "*"),
                 text_format(out->memory, "take_param(scene, %zu, %zu, %svalue, \"%s\")", param->index,
                             values + param->source->first, by_value ? "&" : "", kinds),
                 field_type_text(out->memory, param->source->type), param->layout);
}

static void add_getter(tables *self, const scene_graph *top, const field_output *output) {
    exporter *out = &self->out;
    add_function(
        out,
        text_format(out->memory, "%s_result %s(const %s_scene *scene)", out->prefix,
                    export_public_name(out, "get", output->name), out->prefix),
        text_format(out->memory, "return give_output(scene, %d)", number_of(self, scene_slot_of(top, output->source))),
        field_shape_text(out->memory, &output->shape), output->shape.layout);
}

static void finish_tables(tables *self, const scene *placed) {
    exporter *out = &self->out;
    text_printf(&out->code,
                "\nenum { PORT_COUNT = %d, NODE_COUNT = %d, SCALAR_COUNT = %zu, PARAM_COUNT = %zu };\n"
                "static const port all_ports[] = {\n%s    [PORT_COUNT] = {0}};\n"
                "static const struct {\n    int scalar;\n    u64 bits;\n} defaults[] = {%s{NONE, 0}};\n"
                "static const char *const without_default[] = {",
                self->port_count, self->node_count, self->scalar_count, placed->params.count, text_string(&self->ports),
                text_string(&self->defaults));
    VEC_EACH (param, placed->params)
        text_printf(&out->code, "%s, ", export_string(out, (*param)->source->initial ? NULL : (*param)->source->name));
    text_append(&out->code, "NULL};\n");
}

bool export_c_scene(arena *memory, const char *name, const field_scene *source, export_files *out, diag_list *diags) {
    tables self = {.ports = {.memory = memory}, .defaults = {.memory = memory}};
    scene placed = {.memory = memory, .source = source};
    if (!export_begin(&self.out, memory, name, diags) || !scene_place(&placed, diags)) return false;
    number_graph(&self, placed.top);
    size_t values = add_graph(&self, placed.top, "top");
    finish_tables(&self, &placed);
    export_append_support(&self.out, &self.out.declarations, export_scene_header);
    add_binders(&self, placed.top);
    VEC_EACH (param, placed.params) add_setter(&self.out, *param, values);
    VEC_EACH (output, source->outputs) add_getter(&self, placed.top, output);
    *out = export_finish(&self.out, export_scenes_support, export_scene_calls);
    return true;
}
