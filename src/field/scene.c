// scene.c: builds one file's scene, step by step, so that items may come in any order. A step goes on after errors in
// those before it, with what is known.
#include "field/placing.h"

static void add_input(field_scene_builder *s, field_definition *definition) {
    const field_item *item = definition->item;
    field_input input = {.name = item->name, .shape = {.element = &field_unknown}, .where = item->where};
    if (!item->broken)
        input.shape = field_resolve_shape(s->compiler, (field_type_site){.scope = s->file}, item->type, false);
    if (!item->broken && item->path)
        input.path = field_path_beside(s->compiler->memory, s->file->path, item->path->name);
    definition->number = (int64_t)s->scene->inputs.count;
    VEC_PUSH(s->compiler->memory, &s->scene->inputs, input);
}

int64_t field_add_scene_param(field_compiler *compiler, field_scene *scene, field_param param) {
    param.first = scene->value_count;
    param.type = field_limit_params(compiler, param);
    scene->value_count += param.type->scalar_count;
    VEC_PUSH(compiler->memory, &scene->params, param);
    return (int64_t)scene->params.count - 1;
}

static void add_param(field_scene_builder *s, field_definition *definition) {
    const field_item *item = definition->item;
    field_param param = {.name = item->name, .type = &field_unknown, .where = item->where};
    if (!item->broken)
        param.type = field_resolve_value_type(s->compiler, (field_type_site){.scope = s->file}, item->type);
    definition->number = field_add_scene_param(s->compiler, s->scene, param);
}

static void add_value(field_scene_builder *s, field_definition *definition) {
    (definition->item->kind == ITEM_INPUT ? add_input : add_param)(s, definition);
}

static void evaluate_default(field_scene_builder *s, field_definition *definition) {
    const field_item *item = definition->item;
    if (item->broken || !item->value) return;
    field_param *param = &s->scene->params.items[definition->number];
    param->initial =
        field_evaluate_constant(s->compiler, field_scene_site(s->file), item->value, param->type, "the default");
    if (!param->initial) param->type = &field_unknown;
}

static void add_requirement(field_scene_builder *s, field_definition *definition) {
    if (definition->item->broken) return;
    field_formula holds = field_make_formula(s->compiler, field_scene_site(s->file), definition->item->value,
                                             field_scalar_type(IR_BOOL), "a requirement");
    VEC_PUSH(s->compiler->memory, &s->scene->requirements, (field_requirement){definition->name, holds});
}

static void add_node(field_scene_builder *s, field_definition *definition) {
    definition->number = (int64_t)s->scene->nodes.count;
    VEC_PUSH(s->compiler->memory, &s->scene->nodes, (field_node){.name = definition->name, .where = definition->where});
}

static void place_node(field_scene_builder *s, field_definition *definition) {
    field_placing *placing = &s->placings[definition->number];
    *placing = (field_placing){.item = definition->item, .node = &s->scene->nodes.items[definition->number]};
    field_place_node(s, placing);
}

static void connect_node(field_scene_builder *s, field_definition *definition) {
    field_placing *placing = &s->placings[definition->number];
    if (!placing->placed) return;
    field_wire_node(s, placing);
    field_set_node(s, placing);
}

static void add_output(field_scene_builder *s, field_definition *definition) {
    field_output output = {.name = definition->name, .shape = {.element = &field_unknown}, .where = definition->where};
    if (!definition->item->broken && field_find_source(s, definition->item->source, &output.source))
        output.shape = *field_shape_of(s, output.source);
    VEC_PUSH(s->compiler->memory, &s->scene->outputs, output);
}

static void for_each(field_scene_builder *s, field_space space,
                     void (*step)(field_scene_builder *, field_definition *)) {
    for (size_t i = 0; i < s->file->own_count; i++)
        if (s->file->known.items[i]->space == space) step(s, s->file->known.items[i]);
}

// A scene that is refused counts for nothing in those that place it, so that the error is given once.
static bool check_node_count(field_scene_builder *s) {
    if (s->file->node_count <= FIELD_MAX_NODES) return true;
    source_span where = s->scene->nodes.items[MIN(s->scene->nodes.count - 1, FIELD_MAX_NODES)].where;
    diag_error(s->diags, where, "E_LIMIT", "with its sub-scenes, this scene has %llu nodes, past the limit of 65,536",
               (unsigned long long)s->file->node_count);
    s->file->node_count = 0;
    s->file->is_incomplete = true;
    return false;
}

static void build_graph(field_scene_builder *s) {
    for_each(s, SPACE_NODE, add_node);
    s->file->node_count = s->scene->nodes.count;
    if (!check_node_count(s)) return;
    s->placings = NEW_ARRAY(s->compiler->scratch, field_placing, s->scene->nodes.count);
    for_each(s, SPACE_NODE, place_node);
    if (!check_node_count(s)) return;
    for_each(s, SPACE_NODE, connect_node);
    field_order_nodes(s);
    field_match_wires(s);
    for_each(s, SPACE_OUTPUT, add_output);
}

void field_build_scene(field_compiler *compiler, field_scope *file) {
    if (file->scene_progress != PROGRESS_NONE) return;
    file->scene_progress = PROGRESS_UNDER_WAY;
    compiler->scene_nesting++;
    field_scene_builder s = {.compiler = compiler, .diags = compiler->diags, .file = file, .scene = file->scene};
    *s.scene = (field_scene){.path = file->path, .value_count = FIELD_AMBIENT_COUNT, .scope = file};
    for_each(&s, SPACE_VALUE, add_value);
    if (!file->is_in_place) for_each(&s, SPACE_VALUE, evaluate_default); // there they are the node's settings
    for_each(&s, SPACE_REQUIREMENT, add_requirement);
    build_graph(&s);
    compiler->scene_nesting--;
    file->scene_progress = PROGRESS_DONE;
}
