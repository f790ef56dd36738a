// constant.c: the values that code sees without being given them: `const` items, and the params of the scene around
// a node that is written in place. Such a param becomes one of the node's own when it is first named.
#include "field/placing.h"

#include <string.h>

enum { MOST_TERM_NESTING = 8 * SOURCE_MAX_NESTING, NESTING_PER_CONSTANT = 5 };

static const field_param refused = {.type = &field_unknown, .origin = FIELD_CONSTANT};

static const field_param *evaluate(field_compiler *compiler, const field_definition *definition) {
    const field_item *item = definition->item;
    if (item->broken) return &refused;
    field_site site = {.types = {.scope = definition->scope}};
    const field_type *type = field_resolve_value_type(compiler, site.types, item->type);
    const char *role = text_format(compiler->scratch, "`%s`", item->name);
    field_param constant = {.name = item->name, .type = type, .where = item->where, .origin = FIELD_CONSTANT};
    constant.initial = field_evaluate_constant(compiler, site, item->value, type, role);
    return constant.initial ? COPY_ARRAY(compiler->memory, field_param, &constant, 1) : &refused;
}

const field_param *field_resolve_constant(field_compiler *compiler, field_definition *definition) {
    if (definition->progress == PROGRESS_DONE) return definition->constant;
    if (definition->progress == PROGRESS_UNDER_WAY) {
        diag_error(compiler->diags, definition->where, "E_CYCLE", "the constant `%s` depends on itself",
                   definition->name);
        return &refused;
    }
    if (compiler->term_nesting > MOST_TERM_NESTING) {
        diag_error(compiler->diags, definition->where, "E_LIMIT",
                   "the nesting of constants that name later ones is past the limit of %d levels", SOURCE_MAX_NESTING);
        return &refused;
    }
    definition->progress = PROGRESS_UNDER_WAY;
    compiler->term_nesting += NESTING_PER_CONSTANT;
    definition->constant = evaluate(compiler, definition);
    compiler->term_nesting -= NESTING_PER_CONSTANT;
    definition->progress = PROGRESS_DONE;
    return definition->constant;
}

static field_definition *capture(field_compiler *compiler, field_scope *scope, const field_definition *outer) {
    const field_param *given = &outer->scope->scene->params.items[outer->number];
    field_param param = {.name = given->name, .type = given->type, .where = given->where, .origin = FIELD_CAPTURED};
    field_definition *own = COPY_ARRAY(compiler->memory, field_definition, outer, 1);
    own->scope = scope;
    own->number = scope->kernel ? field_add_param(compiler, scope->draft, param)
                                : field_add_scene_param(compiler, scope->scene, param);
    own->progress = PROGRESS_DONE;
    return *table_slot(compiler->memory, &scope->names[SPACE_VALUE], own->name, strlen(own->name)) = own;
}

static field_definition *find_visible(field_compiler *compiler, const field_scope *scope, const char *name) {
    field_definition *found = field_find_own(scope, SPACE_VALUE, name);
    if (found || (found = field_find_own(scope, SPACE_CONSTANT, name))) return found;
    if (!scope->is_in_place) return field_find(scope->outer, SPACE_CONSTANT, name);
    found = find_visible(compiler, scope->outer, name);
    if (!found || found->space == SPACE_CONSTANT) return found;
    return found->item->kind == ITEM_PARAM ? capture(compiler, (field_scope *)scope, found) : NULL;
}

field_definition *field_find_value(field_compiler *compiler, field_type_site site, const field_scope *values,
                                   const char *name) {
    field_definition *found = NULL;
    for (const field_scope *scope = site.scope; !found && scope && scope != values; scope = scope->outer)
        found = field_find_own(scope, SPACE_CONSTANT, name);
    if (!found && values) found = find_visible(compiler, values, name);
    return found ? found : field_find(site.fallback, SPACE_CONSTANT, name);
}
