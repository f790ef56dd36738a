// check_kernel.c: a kernel's items: its ports, params and capabilities, and the types of its bodies.
#include "field/draft.h"

#include <string.h>

field_draft *field_new_draft(field_compiler *compiler, const field_item *item) {
    field_draft *draft = NEW(compiler->scratch, field_draft);
    draft->item = item;
    draft->kernel = NEW(compiler->memory, field_kernel);
    draft->code = NEW(compiler->memory, ir_kernel);
    *draft->code = (ir_kernel){.name = item->name, .where = item->where, .group = {1, 1, 1}};
    return draft;
}

void field_add_port(field_compiler *compiler, field_draft *draft, field_port port) {
    VEC_PUSH(compiler->memory, &draft->kernel->ports, port);
    VEC_PUSH(compiler->memory, &draft->code->ports,
             (ir_port){port.name, port.kind, port.shape.axes, port.shape.layout, port.where});
    draft->is_refused |= field_is_refused(&port.shape);
}

int64_t field_add_param(field_compiler *compiler, field_draft *draft, field_param param) {
    param.first = (uint32_t)draft->code->params.count;
    param.type = field_limit_params(compiler, param);
    VEC_PUSH(compiler->memory, &draft->kernel->params, param);
    draft->is_refused |= param.type == &field_unknown;
    ir_type *types = NEW_ARRAY(compiler->scratch, ir_type, param.type->scalar_count);
    if (param.type != &field_unknown) field_flatten_type(param.type, types);
    for (uint32_t i = 0; i < param.type->scalar_count; i++) VEC_PUSH(compiler->memory, &draft->code->params, types[i]);
    return (int64_t)draft->kernel->params.count - 1;
}

const field_type *field_limit_params(field_compiler *compiler, field_param param) {
    if (param.first + param.type->scalar_count <= FIELD_MAX_VALUE_SCALARS) return param.type;
    diag_error(compiler->diags, param.where, "E_LIMIT",
               "with this one, the params are past the limit of 1,000,000 scalars");
    return &field_unknown;
}

static void take_only(field_compiler *compiler, const field_item **only, const field_item *item, const char *what) {
    if (*only) {
        diag_error(compiler->diags, item->where, "E_MODE", "a kernel has only one %s", what);
        diag_note(compiler->diags, (*only)->where, "the other is here");
    } else {
        *only = item;
    }
}

static void sort_item(field_compiler *compiler, field_draft *draft, const field_item *item) {
    bool is_node = draft->item->kind != ITEM_KERNEL;
    switch (item->kind) {
    case ITEM_INPUT:
    case ITEM_MEMORY:
    case ITEM_OUTPUT:
    case ITEM_PARAM:
        field_define_item(compiler, draft->scope, SPACE_VALUE, item);
        if (item->source && !is_node)
            diag_error(compiler->diags, item->source->where, "E_MODE",
                       "a port is wired by the node that places its kernel");
        break;
    case ITEM_CAPABILITIES: take_only(compiler, &draft->capabilities, item, "`requires`"); break;
    case ITEM_MERGE: take_only(compiler, &draft->merge, item, "`merge`"); break;
    case ITEM_COMPUTE:
    case ITEM_SCAN:
    case ITEM_SCATTER:
    case ITEM_PREFIX:
    case ITEM_RANK:
    case ITEM_GROUP: take_only(compiler, &draft->mode, item, "body"); break;
    case ITEM_SETTING:
    case ITEM_WIRE:
    case ITEM_CARRY:
        if (!is_node) field_refuse_item(compiler, item, "in a kernel; it belongs to the node that places it");
        break;
    default:
        if (!field_define_shared_item(compiler, draft->scope, item)) field_refuse_item(compiler, item, "in a kernel");
    }
}

static void resolve_value(field_compiler *compiler, field_draft *draft, field_definition *definition) {
    const field_item *item = definition->item;
    field_type_site site = {.scope = draft->scope};
    if (item->kind == ITEM_PARAM) {
        definition->number = field_add_param(compiler, draft,
                                             (field_param){.name = item->name,
                                                           .type = field_resolve_value_type(compiler, site, item->type),
                                                           .where = item->where});
        return;
    }
    ir_port_kind kind = item->kind == ITEM_INPUT    ? IR_PORT_INPUT
                        : item->kind == ITEM_OUTPUT ? IR_PORT_OUTPUT
                                                    : IR_PORT_MEMORY;
    definition->number = (int64_t)draft->kernel->ports.count;
    field_shape shape = field_resolve_shape(compiler, site, item->type, kind == IR_PORT_OUTPUT && draft->merge);
    field_add_port(compiler, draft, (field_port){item->name, kind, shape, item->where});
}

static void grant(field_compiler *compiler, field_draft *draft, const field_syntax *name) {
    text_suggestion near = {.wanted = name->name};
    for (field_capability capability = 0; capability < CAPABILITY_NONE; capability++) {
        text_suggest(&near, field_capability_names[capability]);
        if (strcmp(field_capability_names[capability], name->name) != 0) continue;
        draft->has_capability[capability] = true;
        return;
    }
    diag_error(compiler->diags, name->where, "E_CAPABILITY",
               "unknown capability `%s`; there are field.read, field.write, time.read and input.read", name->name);
    diag_suggest(compiler->diags, &near);
}

static void check_capabilities(field_compiler *compiler, field_draft *draft) {
    for (field_capability capability = 0; capability <= CAPABILITY_NONE; capability++)
        draft->has_capability[capability] = !draft->capabilities || capability == CAPABILITY_NONE;
    if (!draft->capabilities) return;
    SYNTAX_EACH_CHILD (name, draft->capabilities->list) grant(compiler, draft, name);
    if (draft->has_capability[CAPABILITY_WRITE]) return;
    diag_error(compiler->diags, draft->capabilities->where, "E_CAPABILITY",
               "a kernel with an output needs the capability `field.write`");
    diag_hint(compiler->diags, "add `field.write;`");
    draft->has_capability[CAPABILITY_WRITE] = true; // so that each `put` does not say it again
}

static void evaluate_defaults(field_compiler *compiler, field_draft *draft) {
    field_site site = {.types = {.scope = draft->scope}, .values = draft->scope};
    VEC_EACH (param, draft->kernel->params) {
        const field_syntax *value = field_find_own(draft->scope, SPACE_VALUE, param->name)->item->value;
        if (value) param->initial = field_evaluate_constant(compiler, site, value, param->type, "the default");
        draft->is_refused |= value && !param->initial;
    }
}

static void check_bodies(field_compiler *compiler, field_draft *draft) {
    const field_item *mode = draft->mode;
    field_site site = {.types = {.scope = draft->scope}, .values = draft->scope, .axes = draft->code->axes};
    const field_meaning values[] = {{.type = draft->value}, {.type = draft->value}};
    if (mode->kind == ITEM_SCAN)
        draft->initial = field_check_code(
            compiler, site,
            (field_signature){.code = mode->value, .result = draft->value, .role = "the initial value"});
    field_site body_site = site;
    body_site.has_index = mode->kind == ITEM_SCAN;
    body_site.record = draft->record;
    draft->body = field_check_code(
        compiler, body_site, (field_signature){mode->body, true, draft->value, "the body's value", mode->list, values});
    if (draft->code->mode == IR_MODE_REDUCE && draft->merge)
        draft->merging = field_check_code(
            compiler, site,
            (field_signature){draft->merge->body, true, draft->value, "the merged value", draft->merge->list, values});
}

field_draft *field_check_kernel(field_compiler *compiler, field_scope *file, const field_item *item) {
    field_draft *draft = field_new_draft(compiler, item);
    field_scope *scope = draft->scope = NEW(compiler->memory, field_scope);
    *scope =
        (field_scope){.outer = file, .kernel = draft->kernel, .draft = draft, .is_in_place = item->kind != ITEM_KERNEL};
    if (item->type) draft->code->name = item->type->name;
    FIELD_EACH_ITEM (inner, item->items) sort_item(compiler, draft, inner);
    VEC_EACH (definition, scope->known) {
        if ((*definition)->space != SPACE_VALUE) continue;
        resolve_value(compiler, draft, *definition);
        (*definition)->progress = PROGRESS_DONE;
    }
    check_capabilities(compiler, draft);
    draft->is_refused |= !field_check_mode(compiler, draft);
    field_check_definitions(compiler, scope);
    // In a node, defaults may use the scene's params: they are its settings.
    if (item->kind == ITEM_KERNEL) evaluate_defaults(compiler, draft);
    if (draft->mode) check_bodies(compiler, draft);
    return draft;
}
