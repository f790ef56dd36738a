// scope.c: defining names and finding them. A name means one thing in each space of a scope; a kernel's hide its
// file's.
#include "field/scope.h"

#include <string.h>

static bool add_name(field_compiler *compiler, field_scope *scope, field_definition *definition) {
    const char *name = definition->name;
    void **slot = table_slot(compiler->memory, &scope->names[definition->space], name, strlen(name));
    const field_definition *earlier = *slot;
    if (!earlier && (definition->space == SPACE_VALUE || definition->space == SPACE_CONSTANT))
        earlier = field_find_own(scope, definition->space == SPACE_VALUE ? SPACE_CONSTANT : SPACE_VALUE, name);
    if (earlier) {
        diag_error(compiler->diags, definition->where, "E_NAME", "`%s` is defined twice", name);
        return diag_note(compiler->diags, earlier->where, "it is also defined here");
    }
    *slot = definition;
    VEC_PUSH(compiler->memory, &scope->known, definition);
    return true;
}

field_definition *field_define(field_compiler *compiler, field_scope *scope, field_space space, const char *name,
                               source_span where) {
    if (space == SPACE_TYPE && field_names_builtin_type(name)) {
        diag_error(compiler->diags, where, "E_NAME", "`%s` is a built-in type, and cannot be defined again", name);
        return NULL;
    }
    field_definition *definition = NEW(compiler->memory, field_definition);
    definition->space = space;
    definition->name = name;
    definition->where = where;
    definition->scope = scope;
    if (!add_name(compiler, scope, definition)) return NULL;
    scope->own_count++;
    return definition;
}

field_definition *field_define_item(field_compiler *compiler, field_scope *scope, field_space space,
                                    const field_item *item) {
    field_definition *definition = field_define(compiler, scope, space, item->name, item->where);
    if (definition) definition->item = item;
    return definition;
}

bool field_define_shared_item(field_compiler *compiler, field_scope *scope, const field_item *item) {
    bool is_type = item->kind == ITEM_STRUCT || item->kind == ITEM_ALIAS || item->kind == ITEM_ENUM;
    if (!is_type && item->kind != ITEM_FUNCTION && item->kind != ITEM_CONSTANT) return false;
    field_space space = is_type ? SPACE_TYPE : item->kind == ITEM_FUNCTION ? SPACE_FUNCTION : SPACE_CONSTANT;
    field_define_item(compiler, scope, space, item);
    return true;
}

void field_import(field_compiler *compiler, field_scope *scope, field_definition *definition) {
    add_name(compiler, scope, definition);
}

void field_refuse_item(field_compiler *compiler, const field_item *item, const char *place) {
    static const char *const kinds[] = {
        [ITEM_USE] = "`use`",         [ITEM_STRUCT] = "a struct",     [ITEM_ALIAS] = "a type",
        [ITEM_ENUM] = "an enum",      [ITEM_FUNCTION] = "a function", [ITEM_KERNEL] = "a kernel",
        [ITEM_NODE] = "a node",       [ITEM_INLINE_NODE] = "a node",  [ITEM_GRAPH_NODE] = "a node",
        [ITEM_INPUT] = "an input",    [ITEM_MEMORY] = "a memory",     [ITEM_OUTPUT] = "an output",
        [ITEM_PARAM] = "a param",     [ITEM_REQUIRE] = "`require`",   [ITEM_CAPABILITIES] = "`requires`",
        [ITEM_SETTING] = "a setting", [ITEM_WIRE] = "a wire",         [ITEM_CARRY] = "`carry`",
        [ITEM_COMPUTE] = "`compute`", [ITEM_SCAN] = "`scan`",         [ITEM_SCATTER] = "`scatter`",
        [ITEM_PREFIX] = "`prefix`",   [ITEM_GROUP] = "`group`",       [ITEM_MERGE] = "`merge`",
        [ITEM_RANK] = "`rank`",       [ITEM_CONSTANT] = "`const`",    [ITEM_INLINE_GRAPH] = "a node",
    };
    if (!item->broken)
        diag_error(compiler->diags, item->where, "E_MODE", "%s cannot stand %s", kinds[item->kind], place);
}

field_definition *field_find_own(const field_scope *scope, field_space space, const char *name) {
    return scope ? table_find(&scope->names[space], name, strlen(name)) : NULL;
}

field_definition *field_find(const field_scope *scope, field_space space, const char *name) {
    field_definition *found = field_find_own(scope, space, name);
    return found || !scope ? found : field_find(scope->outer, space, name);
}

void field_suggest_names(const field_compiler *compiler, const field_scope *scope, field_space space,
                         text_suggestion *near) {
    if (!scope || !diag_wants_hints(compiler->diags)) return;
    VEC_EACH (definition, scope->known)
        if ((*definition)->space == space) text_suggest(near, (*definition)->name);
    if (space <= SPACE_KERNEL) field_suggest_names(compiler, scope->outer, space, near);
}

bool field_refuse_unknown(field_compiler *compiler, const field_scope *scope, field_space space, const char *what,
                          source_span where, text_suggestion near) {
    const field_scope *file = scope;
    while (file && file->outer && space <= SPACE_KERNEL) file = file->outer;
    if (file && file->is_incomplete) return false;
    field_suggest_names(compiler, scope, space, &near);
    diag_error(compiler->diags, where, "E_NAME", "unknown %s `%s`", what, near.wanted);
    diag_suggest(compiler->diags, &near);
    return !near.best;
}
