// place.c: builds the graphs of a scene, and lists its inputs, params, results and cells.
// All that a frame will need is allocated here, so that frames, and the threads of `async` runs, never touch the arena.
#include "scene/graph.h"

#include <string.h>

// The front end's limit does not count a node that places a sub-scene, and 256 of those may wrap each one that it does.
enum { MAX_PLACED_NODES = 16 * FIELD_MAX_NODES };

static void add_name(scene *self, table *names, const char *name, void *item) {
    *table_slot(self->memory, names, name, strlen(name)) = item;
}

static const char *qualify(scene *self, const char *outer, const char *name) {
    return text_format(self->memory, "%s.%s", outer, name);
}

static const char *name_in(scene *self, const scene_graph *graph, const char *name) {
    return graph->placer ? qualify(self, graph->placer->name, name) : name;
}

// Counts the nodes that a scene places into `total`. Returns the one that passes the limit, if any.
static const field_node *find_excess(const field_scene *source, size_t *total) {
    VEC_EACH (node, source->nodes)
        if (++*total > MAX_PLACED_NODES || (node->graph && find_excess(node->graph, total))) return node;
    return NULL;
}

static scene_formula prepare_formula(scene *self, const field_formula *source) {
    if (!source->function) return (scene_formula){0};
    scene_code *code = NEW(self->memory, scene_code);
    *code = (scene_code){source, ir_machine_new(self->memory, source->function),
                         NEW_ARRAY(self->memory, ir_scalar, source->uses.count)};
    return (scene_formula){code, source->where};
}

static scene_test prepare_test(scene *self, const field_formula *row, ir_layout layout) {
    ir_storage storage = layout.parts[0].storage;
    bool has_sign_bit = storage == IR_AS_F16 || storage == IR_AS_F32 || storage == IR_AS_F64;
    uint32_t bytes = ir_storages[storage].bytes;
    return (scene_test){prepare_formula(self, row), layout.bytes, bytes, UINT64_MAX >> (64 - 8 * bytes + has_sign_bit)};
}

static const field_shape *shape_of(const scene_graph *graph, field_source source) {
    return source.node == FIELD_SCENE_INPUT ? &graph->source->inputs.items[source.port].shape
                                            : &graph->source->nodes.items[source.node].ports[source.port].shape;
}

static void set_defaults(const field_param *params, size_t count, ir_scalar *scalars) {
    for (const field_param *param = params; param < params + count; param++)
        if (param->initial) memcpy(scalars + param->first, param->initial, param->type->scalar_count * sizeof *scalars);
}

static ir_layout layout_of_types(scene *self, const ir_type *types, size_t count) {
    ir_storage *storages = NEW_ARRAY(self->memory, ir_storage, count);
    for (size_t i = 0; i < count; i++) storages[i] = ir_full_storage(types[i]);
    return ir_layout_new(self->memory, storages, count);
}

static void add_cell(scene *self, const char *name, const field_shape *shape, job_field *value) {
    scene_cell *cell = NEW(self->memory, scene_cell);
    *cell = (scene_cell){name, shape, value, self->cells.count};
    VEC_PUSH(self->memory, &self->cells, cell);
    add_name(self, &self->cell_names, cell->name, cell);
}

// Rows of a struct of those scalars, named f0, f1 and so on. It is only ever shown to the caller, never compiled.
static const field_shape *shape_of_records(scene *self, const char *name, const ir_type *types, uint32_t count) {
    field_member *members = NEW_ARRAY(self->memory, field_member, count);
    for (uint32_t i = 0; i < count; i++)
        members[i] = (field_member){text_format(self->memory, "f%u", i), field_scalar_type(types[i]), .first = i};
    field_type *record = NEW(self->memory, field_type);
    *record = (field_type){FIELD_STRUCT, name, IR_VOID, count, .members = members, .scalar_count = count};
    field_shape *shape = NEW(self->memory, field_shape);
    *shape = (field_shape){1, record, layout_of_types(self, types, count)};
    return shape;
}

static const field_shape *setting_shape(scene *self, const field_scene *source) {
    ir_type *types = NEW_ARRAY(self->memory, ir_type, source->value_count + 1);
    for (int i = 0; i < FIELD_AMBIENT_COUNT; i++)
        types[i] = i < FIELD_POINTER_DOWN ? IR_F32 : i == FIELD_POINTER_DOWN ? IR_BOOL : IR_I32;
    VEC_EACH (param, source->params) field_flatten_type(param->type, types + param->first);
    types[source->value_count] = IR_I64;
    return shape_of_records(self, "Setting", types, source->value_count + 1);
}

static scene_async *place_async(scene *self, const scene_node *node) {
    const field_node *source = node->source;
    scene_async *async = NEW(self->memory, scene_async);
    async->owner = self->owner;
    async->inputs = NEW_ARRAY(self->memory, job_field, source->port_count);
    const field_shape *setting = setting_shape(self, node->graph->source);
    async->setting_layout = setting->layout;
    async->values.scalars = NEW_ARRAY(self->memory, ir_scalar, async->setting_layout.count);
    const char *name = text_format(self->memory, "async %s", node->name);
    add_cell(self, name, setting, &async->setting);
    for (uint32_t i = 0; i < source->port_count; i++) {
        const field_port *port = &source->ports[i];
        if (source->wires[i].kind != FIELD_UNWIRED)
            add_cell(self, qualify(self, name, port->name), &port->shape, &async->inputs[i]);
    }
    return async;
}

static void place_kernel(scene *self, scene_node *node) {
    const field_kernel *kernel = node->source->kernel;
    const ir_kernel *code = kernel->code;
    node->params = NEW_ARRAY(self->memory, ir_scalar, code->params.count);
    set_defaults(kernel->params.items, kernel->params.count, node->params);
    node->ambient = kernel->ambient.items;
    node->ambient_count = kernel->ambient.count;
    node->ambient_params = node->params + code->params.count - kernel->ambient.count;
    node->domain = (scene_domain){
        .written = prepare_formula(self, &node->source->domain),
        .ports = kernel->domain_ports.items,
        .port_count = kernel->domain_ports.count,
        .axes = code->axes,
        .walks_input = ir_walks_whole_input(code->mode),
        .is_reduce = code->mode == IR_MODE_REDUCE,
        .is_scatter = code->mode == IR_MODE_SCATTER,
        .target = code->target,
    };
    node->kernel = NEW(self->memory, scene_kernel);
    node->kernel->fixing = scene_fixing_new(self->memory, node->source);
    node->kernel->bound = NEW_ARRAY(self->memory, ir_field, node->port_count);
    if (code->mode != IR_MODE_GRID) return;
    node->kernel->launch = ir_machine_new(self->memory, code->launch);
    node->kernel->slices = NEW_ARRAY(self->memory, job_field, 2 * node->port_count);
}

static scene_graph *place_graph(scene *self, const field_scene *source, scene_node *placer);

static void place_sub_scene(scene *self, scene_node *node) {
    node->inner = place_graph(self, node->source->graph, node);
    node->params = node->inner->values.scalars;
    scene_port *port = node->ports + node->inner->input_count;
    VEC_EACH (output, node->inner->source->outputs) port++->result = scene_slot_of(node->inner, output->source);
}

static void place_ports(scene *self, scene_node *node) {
    for (uint32_t i = 0; i < node->port_count; i++) {
        const field_port *port = &node->source->ports[i];
        const field_wire *wire = &node->source->wires[i];
        node->ports[i] = (scene_port){
            .name = port->name,
            .axes = port->shape.axes,
            .bytes = port->shape.layout.bytes,
            .scalars = port->shape.layout.count,
            .is_output = port->kind != IR_PORT_INPUT,
            .where = wire->where,
            .is_carried = wire->carried,
            .carried_from = wire->carried_from,
        };
        if (node->ports[i].is_output) node->slots[i].name = qualify(self, node->name, port->name);
    }
}

// A param that the node does not set keeps its default.
static void place_settings(scene *self, scene_node *node) {
    const field_node *source = node->source;
    size_t count = field_node_param_count(source);
    scene_setting *settings = NEW_ARRAY(self->memory, scene_setting, count);
    for (size_t i = 0; i < count; i++)
        if (source->settings[i].function)
            settings[node->setting_count++] =
                (scene_setting){prepare_formula(self, &source->settings[i]), field_node_params(source)[i].first};
    node->settings = settings;
}

static void place_until(scene *self, scene_node *node) {
    const field_node *source = node->source;
    node->until_port = source->until;
    node->until = prepare_test(self, &source->until_row, source->ports[source->until].shape.layout);
    node->window = NEW(self->memory, scene_window);
    node->window->start = NEW_ARRAY(self->memory, job_field, node->port_count);
}

static void place_node(scene *self, scene_graph *graph, const field_node *source, scene_node *node) {
    *node = (scene_node){
        .source = source,
        .name = name_in(self, graph, source->name),
        .where = source->where,
        .graph = graph,
        .port_count = source->port_count,
        .ports = NEW_ARRAY(self->memory, scene_port, source->port_count),
        .slots = NEW_ARRAY(self->memory, scene_slot, source->port_count),
        .in = NEW_ARRAY(self->memory, job_field, source->port_count),
        .out = NEW_ARRAY(self->memory, job_field, source->port_count),
        .carried = NEW_ARRAY(self->memory, job_field, source->port_count),
        .times = prepare_formula(self, &source->times),
    };
    place_ports(self, node);
    place_settings(self, node);
    if (source->kernel) place_kernel(self, node);
    if (source->graph) place_sub_scene(self, node);
    if (source->until_row.function) place_until(self, node);
    if (source->async) node->async = place_async(self, node);
}

static void place_inputs(scene *self, scene_graph *graph) {
    scene_node *placer = graph->placer;
    graph->input_count = graph->source->inputs.count;
    graph->inputs = NEW_ARRAY(self->memory, scene_slot, graph->input_count);
    for (uint32_t i = 0; i < graph->input_count; i++) {
        const field_input *source = &graph->source->inputs.items[i];
        const char *name = name_in(self, graph, source->name);
        graph->inputs[i].name = text_format(self->memory, "input %s", name);
        if (placer && placer->source->wires[i].kind != FIELD_UNWIRED) continue;
        scene_input *input = graph->inputs[i].given = NEW(self->memory, scene_input);
        *input = (scene_input){.name = name, .source = source, .index = self->inputs.count, .placer = placer};
        VEC_PUSH(self->memory, &self->inputs, input);
        add_name(self, &self->input_names, name, input);
    }
}

static void remember(scene *self, scene_graph *graph, field_source source) {
    scene_slot *slot = scene_slot_of(graph, source);
    if (slot->remembered) return;
    slot->remembered = true;
    add_cell(self, slot->name, shape_of(graph, source), &slot->kept);
}

static scene_slot *watch(scene *self, scene_graph *graph, field_source source) {
    remember(self, graph, source);
    scene_slot *slot = scene_slot_of(graph, source);
    slot->watched = true;
    return slot;
}

static void wire_gate(scene *self, scene_node *node) {
    field_source gate = node->source->awake;
    node->gate_is_input = gate.node == FIELD_SCENE_INPUT;
    node->gate = node->gate_is_input ? scene_slot_of(node->graph, gate) : watch(self, node->graph, gate);
    node->awake = prepare_test(self, &node->source->awake_row, shape_of(node->graph, gate)->layout);
}

// Joins a node to the slots that it reads, and marks what it needs of the frame before.
static void wire_node(scene *self, scene_graph *graph, uint32_t index) {
    scene_node *node = &graph->nodes[index];
    if (node->source->awake_row.function) wire_gate(self, node);
    for (uint32_t i = 0; i < node->port_count; i++) {
        const field_wire *wire = &node->source->wires[i];
        scene_port *port = &node->ports[i];
        if (wire->kind != FIELD_UNWIRED) port->source = scene_slot_of(graph, wire->source);
        if (wire->kind == FIELD_STATE) port->previous = watch(self, graph, wire->previous);
        if ((node->gate || node->async) && port->is_output) remember(self, graph, (field_source){index, i});
    }
}

static void place_requirements(scene *self, scene_graph *graph) {
    scene_requirement *placed = NEW_ARRAY(self->memory, scene_requirement, graph->source->requirements.count);
    VEC_EACH (each, graph->source->requirements)
        placed[graph->requirement_count++] = (scene_requirement){each->name, prepare_formula(self, &each->holds)};
    graph->requirements = placed;
}

static scene_graph *place_graph(scene *self, const field_scene *source, scene_node *placer) {
    scene_graph *graph = NEW(self->memory, scene_graph);
    *graph = (scene_graph){
        .source = source,
        .placer = placer,
        .path = source->path,
        .values = {NEW_ARRAY(self->memory, ir_scalar, source->value_count), 1},
        .value_count = source->value_count,
        .nodes = NEW_ARRAY(self->memory, scene_node, source->nodes.count),
    };
    set_defaults(source->params.items, source->params.count, graph->values.scalars);
    place_requirements(self, graph);
    place_inputs(self, graph);
    for (uint32_t i = 0; i < source->nodes.count; i++)
        place_node(self, graph, &source->nodes.items[i], &graph->nodes[i]);
    for (uint32_t i = 0; i < source->nodes.count; i++) wire_node(self, graph, i);
    VEC_EACH (output, source->outputs) scene_slot_of(graph, output->source)->exported = true;
    return graph;
}

static void list_params(scene *self) {
    VEC_EACH (source, self->source->params) {
        ir_type *types = NEW_ARRAY(self->memory, ir_type, source->type->scalar_count);
        field_flatten_type(source->type, types);
        scene_param *param = NEW(self->memory, scene_param);
        *param = (scene_param){.source = source,
                               .index = self->params.count,
                               .layout = layout_of_types(self, types, source->type->scalar_count)};
        VEC_PUSH(self->memory, &self->params, param);
        add_name(self, &self->param_names, source->name, param);
    }
}

static void add_result(scene *self, scene_result description) {
    scene_result *result = COPY_ARRAY(self->memory, scene_result, &description, 1);
    result->index = self->results.count;
    VEC_PUSH(self->memory, &self->results, result);
    add_name(self, &self->result_names, result->name, result);
}

static void list_outputs(scene *self) {
    VEC_EACH (output, self->source->outputs) {
        scene_slot *slot = scene_slot_of(self->top, output->source);
        slot->shown = true;
        add_result(self, (scene_result){output->name, &output->shape, .requested = true, .slot = slot});
    }
}

// The ports inside a repeated sub-scene are left out, because they have no one value in a frame.
static void list_ports(scene *self, const scene_graph *graph, bool runs) {
    for (size_t step = 0; step < graph->source->nodes.count; step++) {
        const scene_node *node = &graph->nodes[graph->source->order[step]];
        bool reached = runs && node->reached;
        if (node->inner && !node->times.code) list_ports(self, node->inner, reached);
        for (uint32_t i = 0; i < node->port_count; i++)
            if (node->ports[i].is_output)
                add_result(self, (scene_result){node->slots[i].name, &node->source->ports[i].shape,
                                                .optional = !reached, .slot = &node->slots[i]});
    }
}

bool scene_place(scene *self, diag_list *diags) {
    const field_node *excess = find_excess(self->source, &(size_t){0});
    if (excess)
        return diag_error(diags, excess->where, "E_LIMIT",
                          "with its sub-scenes in place, the scene passes the limit of %d nodes", MAX_PLACED_NODES);
    self->top = place_graph(self, self->source, NULL);
    list_params(self);
    list_outputs(self);
    scene_plan(self->top);
    self->planned = true;
    list_ports(self, self->top, true);
    return true;
}
