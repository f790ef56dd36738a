// check_expression.c: names and chains, and the dispatch to the rules for everything else.
#include "field/check.h"

#include <string.h>

uint32_t field_bind(field_checker *c, const char *name, field_meaning meaning) {
    void **slot = table_slot(c->memory, &c->locals, name, strlen(name));
    field_local *local = NEW(c->memory, field_local);
    *local = (field_local){name, meaning, c->body->slot_count++, *slot};
    *slot = local;
    VEC_PUSH(c->memory, &c->visible, local);
    return local->slot;
}

void field_unbind(field_checker *c, size_t visible_count) {
    while (c->visible.count > visible_count) {
        const field_local *local = c->visible.items[--c->visible.count];
        *table_slot(c->memory, &c->locals, local->name, strlen(local->name)) = local->hidden;
    }
}

static field_term *read_slot(field_checker *c, field_term_kind kind, const field_type *type, source_span where,
                             uint32_t slot) {
    field_term *term = field_new_term(c, kind, type, where, NULL, 0);
    term->slot = slot;
    return term;
}

field_term *field_keep(field_checker *c, field_terms *statements, field_term *value) {
    field_term *let = field_new_term(c, TERM_LET, &field_no_value, value->where, &value, 1);
    let->slot = c->body->slot_count++;
    VEC_PUSH(c->memory, statements, let);
    return read_slot(c, TERM_LOCAL, value->type, value->where, let->slot);
}

// A node that is written in place sees the params of the scenes around it.
static void suggest_outer_params(const field_checker *c, text_suggestion *near) {
    if (!diag_wants_hints(c->diags)) return;
    for (const field_scope *scope = c->site.values; scope && scope->is_in_place; scope = scope->outer)
        VEC_EACH (each, scope->outer->known)
            if ((*each)->space == SPACE_VALUE && (*each)->item->kind == ITEM_PARAM) text_suggest(near, (*each)->name);
}

static field_term *refuse_name(field_checker *c, const field_syntax *node) {
    text_suggestion near = {.wanted = node->name};
    if (diag_wants_hints(c->diags))
        VEC_EACH (local, c->visible) text_suggest(&near, (*local)->name);
    const field_scope *scope = c->site.types.scope;
    const field_definition *outer = field_find(scope, SPACE_VALUE, node->name);
    bool is_function = field_find(scope, SPACE_FUNCTION, node->name) || field_builtin_named(node->name) != BUILTIN_NONE;
    field_term *refused = field_refuse(c, node->where, "E_NAME", "unknown name `%s`", node->name);
    field_suggest_names(c->compiler, c->site.values, SPACE_VALUE, &near);
    suggest_outer_params(c, &near);
    field_suggest_names(c->compiler, scope, SPACE_CONSTANT, &near);
    if (outer && !c->site.values && c->site.axes == FIELD_AXES_NONE)
        diag_hint(c->diags, "a `const` cannot depend on a param or a field");
    else if (outer && !outer->scope->kernel)
        diag_hint(c->diags, "the scene's `%s` is not visible here; hand it over as %s", node->name,
                  outer->item->kind == ITEM_PARAM ? "a param" : "a port");
    else if (is_function)
        diag_hint(c->diags, "`%s` is a function; call it with parentheses", node->name);
    else
        diag_suggest(c->diags, &near);
    return refused;
}

static field_term *read_constant(field_checker *c, const field_syntax *node, field_definition *definition) {
    const field_param *constant = field_resolve_constant(c->compiler, definition);
    field_term *term = field_new_term(c, TERM_NAMED, constant->type, node->where, NULL, 0);
    term->param = constant;
    return term;
}

static field_term *read_definition(field_checker *c, const field_syntax *node, const field_definition *definition,
                                   field_shape *shape) {
    const field_kernel *kernel = definition->scope->kernel;
    if (kernel && definition->progress != PROGRESS_DONE) // only a constant in a port's type gets here so early
        return field_refuse(c, node->where, "E_MODE", "a constant expression cannot use `%s`", node->name);
    if (definition->item->kind == ITEM_PARAM) {
        const field_param *param =
            (kernel ? kernel->params.items : definition->scope->scene->params.items) + definition->number;
        field_term *term = field_new_term(c, kernel ? TERM_PARAM : TERM_SCENE_PARAM, param->type, node->where, NULL, 0);
        term->param = param;
        return term;
    }
    if (!kernel)
        return field_refuse(c, node->where, "E_MODE", "a constant expression cannot read the input `%s`", node->name);
    const field_port *port = &kernel->ports.items[definition->number];
    if (port->kind == IR_PORT_OUTPUT)
        return field_refuse(c, node->where, "E_MODE", "`%s` is an output, which its kernel cannot read", node->name);
    *shape = port->shape;
    return read_slot(c, TERM_PORT, NULL, node->where, (uint32_t)definition->number);
}

// For a field, the term has no type and `shape` is set.
static field_term *read_name(field_checker *c, const field_syntax *node, field_shape *shape) {
    const field_local *local = table_find(&c->locals, node->name, strlen(node->name));
    if (local && local->meaning.shape) *shape = *local->meaning.shape;
    if (local) return read_slot(c, TERM_LOCAL, local->meaning.type, node->where, local->slot);
    field_definition *definition = field_find_value(c->compiler, c->site.types, c->site.values, node->name);
    if (!definition) return refuse_name(c, node);
    return definition->space == SPACE_CONSTANT ? read_constant(c, node, definition)
                                               : read_definition(c, node, definition, shape);
}

static field_term *check_name(field_checker *c, const field_syntax *node) {
    field_shape shape;
    field_term *term = read_name(c, node, &shape);
    if (term->type) return term;
    term = field_refuse(c, node->where, "E_TYPE", "`%s` is a field, not a value", node->name);
    diag_hint(c->diags, "read an element with sample(%s) or at(%s, address)", node->name, node->name);
    return term;
}

field_term *field_check_field(field_checker *c, const field_syntax *node, field_shape *shape) {
    *shape = (field_shape){.element = &field_unknown};
    field_term *term = node->kind == SYNTAX_NAME ? read_name(c, node, shape) : field_check(c, node);
    if (term->type && !field_is_unknown(term))
        return field_refuse(c, node->where, "E_TYPE", "a port is needed here, but this is %s", field_a(c, term->type));
    return field_is_refused(shape) ? field_invalid(c, node->where) : term;
}

bool field_find_variant(field_checker *c, const field_syntax *node, const field_definition **variant) {
    const field_syntax *head = node->first, *link = head->next;
    if (head->kind != SYNTAX_NAME || link->op != TOKEN_DOT) return false;
    if (table_find(&c->locals, head->name, strlen(head->name))
        || field_find_own(c->site.values, SPACE_VALUE, head->name))
        return false;
    field_definition *type = field_find_type(c->site.types, head->name);
    if (!type) return false;
    field_meaning meaning = field_resolve_definition(c->compiler, type);
    *variant = field_find_own(meaning.variants, SPACE_VALUE, link->name);
    if (meaning.variants && !*variant)
        field_refuse_unknown(c->compiler, meaning.variants, SPACE_VALUE, "variant", link->where,
                             (text_suggestion){.wanted = link->name});
    else if (!meaning.variants && meaning.type != &field_unknown)
        field_refuse(c, head->where, "E_TYPE", "`%s` is not an enum", head->name);
    return true;
}

static field_term *check_link(field_checker *c, field_term *value, const field_syntax *link) {
    if (link->op == TOKEN_DOT) return field_check_member(c, value, link);
    return link->op == TOKEN_OPEN_BRACKET ? field_check_index(c, value, link) : field_check_binary(c, value, link);
}

static field_term *check_chain(field_checker *c, const field_syntax *node) {
    enum { LINKS_PER_STATEMENT = 4 };
    const field_syntax *link = node->first->next;
    const field_definition *variant;
    field_term *value;
    if (field_find_variant(c, node, &variant)) {
        value = variant ? field_constant(c, IR_I32, variant->number, node->where) : field_invalid(c, node->where);
        link = link->next;
    } else {
        value = field_check(c, node->first);
    }
    // A long chain becomes a list of statements, so that its term is not as deep as it is long.
    field_terms statements = {0};
    for (uint32_t count = 1; link; link = link->next, count++) {
        if (count % LINKS_PER_STATEMENT == 0 && value->kind != TERM_LITERAL) value = field_keep(c, &statements, value);
        value = check_link(c, value, link);
    }
    return statements.count ? field_new_block(c, value->type, node->where, statements, value) : value;
}

static field_term *check_kind(field_checker *c, const field_syntax *node, field_position position) {
    switch (node->kind) {
    case SYNTAX_NUMBER: return field_check_number(c, node);
    case SYNTAX_BOOL: return field_constant(c, IR_BOOL, node->op == TOKEN_TRUE, node->where);
    case SYNTAX_NAME: return check_name(c, node);
    case SYNTAX_CALL: return field_check_call(c, node);
    case SYNTAX_UNARY: return field_check_unary(c, node);
    case SYNTAX_CHAIN: return check_chain(c, node);
    case SYNTAX_ARRAY:
    case SYNTAX_REPEAT:
    case SYNTAX_EACH: return field_check_array(c, node);
    case SYNTAX_REPLACE: return field_check_replacement(c, node);
    case SYNTAX_STRUCT: return field_check_struct(c, node);
    case SYNTAX_MATCH: return field_check_match(c, node, position);
    default: return field_check_flow(c, node, position);
    }
}

field_term *field_check_at(field_checker *c, const field_syntax *node, field_position position) {
    c->compiler->term_nesting++;
    field_term *term = check_kind(c, node, position);
    c->compiler->term_nesting--;
    return term;
}

field_term *field_check(field_checker *c, const field_syntax *node) {
    field_term *term = field_check_at(c, node, (field_position){0});
    return term->type != &field_no_value
               ? term
               : field_refuse(c, node->where, "E_TYPE", "a value is needed here, and this gives none");
}

field_term *field_check_as(field_checker *c, const field_syntax *node, const field_type *type, const char *role) {
    return field_coerce(c, field_check(c, node), type, role);
}
