// integer.c: the integers that are needed while types are checked: lengths, a group's size, patterns and variants.
// They are literals and constants with `+ - * / %`, computed as literals are.
#include "field/term.h"

#include <string.h>

typedef struct {
    field_compiler *compiler;
    field_type_site site;
    const char *what;
} folder;

static bool refuse_computed(const folder *self, const field_syntax *node) {
    return diag_error(self->compiler->diags, node->where, "E_TYPE", "%s must be an integer literal or `const`",
                      self->what);
}

static bool fold_name(const folder *self, const field_syntax *node, field_literal *out) {
    const field_scope *scope = self->site.scope;
    bool is_hidden = (self->site.locals && table_find(self->site.locals, node->name, strlen(node->name)))
                     || (scope->kernel && field_find_own(scope, SPACE_VALUE, node->name));
    field_definition *found = is_hidden ? NULL : field_find_value(self->compiler, self->site, NULL, node->name);
    if (!found) return refuse_computed(self, node);
    const field_param *constant = field_resolve_constant(self->compiler, found);
    if (!constant->initial) return false;
    *out = (field_literal){.integer = constant->initial->i};
    return (constant->type->kind == FIELD_SCALAR && ir_is_integer(constant->type->scalar))
           || refuse_computed(self, node);
}

static bool fold(const folder *self, const field_syntax *node, field_literal *out) {
    diag_list *diags = self->compiler->diags;
    if (node->kind == SYNTAX_NAME) return fold_name(self, node, out);
    if (field_is_number(node))
        return field_read_number(self->compiler->scratch, node, out, diags)
               && (out->fixed == IR_VOID || refuse_computed(self, node));
    if (node->kind == SYNTAX_UNARY && node->op == TOKEN_MINUS)
        return fold(self, node->first, out) && field_negate_literal(out, node->where, diags);
    if (node->kind != SYNTAX_CHAIN) return refuse_computed(self, node);
    if (!fold(self, node->first, out)) return false;
    for (const field_syntax *link = node->first->next; link; link = link->next) {
        field_literal right = {0};
        if (!field_is_arithmetic(link->op)) return refuse_computed(self, node);
        if (!fold(self, link->first, &right) || !field_combine_literals(out, link, right, diags)) return false;
    }
    return true;
}

bool field_read_integer(field_compiler *compiler, field_type_site site, const field_syntax *node, const char *what,
                        int64_t *out) {
    folder self = {compiler, site, what};
    field_literal literal = {0};
    if (!fold(&self, node, &literal)) return false;
    *out = literal.integer;
    return !literal.is_float || refuse_computed(&self, node);
}
