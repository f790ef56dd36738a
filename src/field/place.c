// place.c: finds or makes what a node places: a kernel, a fill, a grid kernel or a sub-scene. One that is placed many
// times is compiled once.
#include "field/placing.h"

#include <string.h>

static field_placeable *index_names(field_compiler *compiler, field_placeable description) {
    field_placeable *placed = COPY_ARRAY(compiler->scratch, field_placeable, &description, 1);
    for (size_t i = 0; i < placed->port_count; i++) {
        const field_port *port = &placed->ports[i];
        for (int is_read = 0; is_read < 2; is_read++)
            if (port->kind != (is_read ? IR_PORT_INPUT : IR_PORT_OUTPUT))
                *table_slot(compiler->scratch, &placed->ports_by_name[is_read], port->name, strlen(port->name)) =
                    (void *)port;
    }
    for (size_t i = 0; i < placed->param_count; i++) {
        const field_param *param = &placed->params[i];
        *table_slot(compiler->scratch, &placed->params_by_name, param->name, strlen(param->name)) = (void *)param;
    }
    return placed;
}

static field_placeable *describe_kernel(field_compiler *compiler, const field_kernel *kernel, const ir_kernel *code,
                                        const field_scope *scope) {
    return index_names(compiler, (field_placeable){.kernel = kernel,
                                                   .is_built = kernel->code,
                                                   .scope = scope,
                                                   .mode = code->mode,
                                                   .axes = code->axes,
                                                   .ports = kernel->ports.items,
                                                   .params = kernel->params.items,
                                                   .port_count = kernel->ports.count,
                                                   .param_count = kernel->params.count});
}

static field_placeable *describe_draft(field_compiler *compiler, field_draft *draft) {
    if (!draft) return NULL;
    field_build_kernel(compiler, draft);
    return describe_kernel(compiler, draft->kernel, draft->code, draft->scope);
}

field_draft *field_draft_of(field_compiler *compiler, field_definition *kernel) {
    if (!kernel->draft && !kernel->item->broken)
        kernel->draft = field_check_kernel(compiler, kernel->scope, kernel->item);
    return kernel->draft;
}

static field_placeable *describe_grid_kernel(field_compiler *compiler, const grid_kernel *grid) {
    field_kernel *kernel = NEW(compiler->memory, field_kernel);
    kernel->code = grid->code;
    VEC_EACH (parameter, grid->parameters) {
        const field_type *type = field_scalar_type(ir_storages[grid_type_storage(parameter->type)].computed);
        if (parameter->is_slice) {
            const ir_port *port = &grid->code->ports.items[parameter->index];
            VEC_PUSH(compiler->memory, &kernel->ports,
                     (field_port){parameter->name, port->kind, {1, type, port->layout}, parameter->where});
        } else {
            VEC_PUSH(compiler->memory, &kernel->params,
                     (field_param){parameter->name, type, parameter->index, NULL, parameter->where, FIELD_DECLARED});
        }
    }
    VEC_PUSH(compiler->memory, &compiler->program->kernels, kernel);
    return describe_kernel(compiler, kernel, grid->code, NULL);
}

static field_placeable *describe_graph(field_compiler *compiler, const field_scope *file) {
    const field_scene *scene = file->scene;
    size_t count = scene->inputs.count + scene->outputs.count;
    field_port *ports = NEW_ARRAY(compiler->memory, field_port, count), *port = ports;
    VEC_EACH (input, scene->inputs) *port++ = (field_port){input->name, IR_PORT_INPUT, input->shape, input->where};
    VEC_EACH (output, scene->outputs)
        *port++ = (field_port){output->name, IR_PORT_OUTPUT, output->shape, output->where};
    return index_names(compiler, (field_placeable){.graph = scene,
                                                   .scope = file,
                                                   .ports = ports,
                                                   .params = scene->params.items,
                                                   .port_count = count,
                                                   .param_count = scene->params.count});
}

static const field_placeable *recall(const field_compiler *compiler, const void *source) {
    return table_find(&compiler->placeables, &source, sizeof source);
}

static const field_placeable *remember(field_compiler *compiler, const void *source, field_placeable *placed) {
    return *table_slot(compiler->scratch, &compiler->placeables, &source, sizeof source) = placed;
}

static bool build_graph(field_scene_builder *s, field_scope *file, source_span where) {
    if (!file->scene)
        return diag_error(s->diags, where, "E_MODE", "%s holds no scene; its kernels come in with `use`", file->path);
    if (file->scene_progress == PROGRESS_UNDER_WAY)
        return diag_error(s->diags, where, "E_CYCLE", "%s would contain itself", file->path);
    if (s->compiler->scene_nesting <= SOURCE_MAX_NESTING) field_build_scene(s->compiler, file);
    if (file->scene_progress != PROGRESS_DONE || file->scene_depth >= SOURCE_MAX_NESTING)
        return diag_error(s->diags, where, "E_LIMIT", "the nesting of scenes here is past the limit of %d levels",
                          SOURCE_MAX_NESTING);
    s->file->scene_depth = MAX(s->file->scene_depth, file->scene_depth + 1);
    s->file->node_count += file->node_count ? file->node_count - 1 : 0;
    s->scene->remembers |= file->scene->remembers;
    return !file->is_incomplete;
}

static const field_placeable *find_graph(field_scene_builder *s, const field_syntax *path) {
    field_scope *file = table_find(&s->file->graphs, path->name, strlen(path->name));
    if (!file || !build_graph(s, file, path->where)) return NULL;
    const field_placeable *known = recall(s->compiler, file);
    return known ? known : remember(s->compiler, file, describe_graph(s->compiler, file));
}

static const field_placeable *find_inline_graph(field_scene_builder *s, const field_item *item) {
    field_scope *graph = table_find(&s->file->graphs, &item, sizeof item);
    field_check_file(s->compiler, graph, false);
    return build_graph(s, graph, item->where) ? describe_graph(s->compiler, graph) : NULL;
}

// A kernel that has this name and a version, or NULL.
static const char *find_versioned(const field_scene_builder *s, const char *name) {
    size_t length = strlen(name);
    for (const field_scope *scope = s->file; scope && diag_wants_hints(s->diags); scope = scope->outer)
        VEC_EACH (each, scope->known)
            if ((*each)->space == SPACE_KERNEL && !strncmp((*each)->name, name, length) && (*each)->name[length] == '@')
                return (*each)->name;
    return NULL;
}

static const field_placeable *find_named(field_scene_builder *s, const field_item *node) {
    field_compiler *compiler = s->compiler;
    const field_syntax *type = node->type;
    bool is_plain = type->kind == SYNTAX_TYPE && !type->first;
    field_definition *kernel = is_plain ? field_find(s->file, SPACE_KERNEL, type->name) : NULL;
    if (kernel) {
        const field_placeable *known = recall(compiler, kernel);
        return known ? known
                     : remember(compiler, kernel,
                                kernel->grid ? describe_grid_kernel(compiler, kernel->grid)
                                             : describe_draft(compiler, field_draft_of(compiler, kernel)));
    }
    if (is_plain && (type->name[0] < 'A' || type->name[0] > 'Z' || strpbrk(type->name, ".@"))) {
        text_suggestion near = {.wanted = type->name, .best = find_versioned(s, type->name)};
        if (field_refuse_unknown(compiler, s->file, SPACE_KERNEL, "kernel", type->where, near))
            diag_hint(s->diags, "bring in its file with `use`");
        return NULL;
    }
    field_shape shape = field_resolve_shape(compiler, (field_type_site){.scope = s->file}, type, false);
    if (field_is_refused(&shape)) return NULL;
    const field_draft *fill = field_build_fill(compiler, node, shape);
    return describe_kernel(compiler, fill->kernel, fill->code, NULL);
}

static const field_placeable *find_placed(field_scene_builder *s, const field_item *item) {
    if (item->broken) return NULL;
    if (item->kind == ITEM_INLINE_GRAPH) return find_inline_graph(s, item);
    if (item->kind == ITEM_INLINE_NODE)
        return describe_draft(s->compiler, field_check_kernel(s->compiler, s->file, item));
    FIELD_EACH_ITEM (inner, item->items)
        if (!field_is_of_node(inner))
            field_refuse_item(s->compiler, inner, "in this node, which takes only wires, settings and options");
    return item->kind == ITEM_GRAPH_NODE ? find_graph(s, item->path) : find_named(s, item);
}

void field_place_node(field_scene_builder *s, field_placing *placing) {
    field_node *node = placing->node;
    const field_placeable *placed = placing->placed = find_placed(s, placing->item);
    if (!placed) return;
    node->kernel = placed->kernel;
    node->graph = placed->graph;
    node->port_count = (uint32_t)placed->port_count;
    node->wires = placing->wires = NEW_ARRAY(s->compiler->memory, field_wire, placed->port_count);
    if (placed->mode == IR_MODE_GRID && placed->port_count)
        placing->slices = COPY_ARRAY(s->compiler->memory, field_port, placed->ports, placed->port_count);
    node->ports = placing->slices ? placing->slices : placed->ports;
}

bool field_find_port(field_scene_builder *s, const field_placing *placing, const char *name, source_span where,
                     bool is_read, uint32_t *port) {
    const field_placeable *placed = placing->placed;
    if (!placed) return false;
    const field_port *found = table_find(&placed->ports_by_name[is_read], name, strlen(name));
    if (found) {
        *port = (uint32_t)(found - placed->ports);
        return true;
    }
    diag_error(s->diags, where, "E_WIRE", "node `%s` has no %s `%s`", placing->node->name, is_read ? "output" : "input",
               name);
    if (table_find(&placed->ports_by_name[!is_read], name, strlen(name)))
        return diag_hint(s->diags, "`%s` is an %s", name, is_read ? "input" : "output");
    if (field_find_param(placing, name)) return diag_hint(s->diags, "`%s` is a param, which is set with `=`", name);
    text_suggestion near = {.wanted = name};
    for (size_t i = 0; i < placed->port_count && diag_wants_hints(s->diags); i++)
        text_suggest(&near, placed->ports[i].name);
    return diag_suggest(s->diags, &near);
}

const field_param *field_find_param(const field_placing *placing, const char *name) {
    return table_find(&placing->placed->params_by_name, name, strlen(name));
}
