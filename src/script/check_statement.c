// check_statement.c: blocks, branches, loops, patterns and assignments.
#include "script/checker.h"

static void check_tuple_pattern(script_checker *self, const grid_node *pattern, script_type *type, bool is_mutable) {
    size_t count = pattern->items.count;
    script_type **items = NEW_ARRAY(self->memory, script_type *, count);
    for (size_t i = 0; i < count; i++) items[i] = script_unknown(self->types);
    bool fits = script_agree(self, pattern->where, script_tuple_of(self->types, items, count), type)
                || diag_error(self->diags, pattern->where, "E_TYPE_MISMATCH", "this needs a tuple of %zu, not %s",
                              count, script_named(self, type));
    fits &= script_resolve(type)->kind != SCRIPT_INVALID;
    for (size_t i = 0; i < count; i++)
        script_check_pattern(self, pattern->items.items[i], fits ? items[i] : script_refused(self), is_mutable);
}

void script_check_pattern(script_checker *self, const grid_node *pattern, script_type *type, bool is_mutable) {
    script_note_of(self, pattern)->type = type;
    if (pattern->kind == GRID_NODE_NAME)
        script_declare(self, pattern, type, is_mutable);
    else
        check_tuple_pattern(self, pattern, type, is_mutable);
}

static void check_let(script_checker *self, const grid_node *node) {
    script_check_pattern(self, node->target, script_check_value(self, node->value), node->is_mutable);
    script_variable *variable = script_note_of(self, node->target)->variable;
    if (variable && !node->is_mutable && node->value->kind == GRID_NODE_LAMBDA) variable->lambda = node->value;
}

void script_check_update(script_checker *self, const grid_node *update, script_type *whole) {
    script_type *place = whole;
    VEC_EACH (step, update->items) place = script_check_path_step(self, *step, place);
    script_check_value(self, update->value);
    script_expect(self, update->value, place, "the new value");
}

static void check_assign(script_checker *self, const grid_node *node) {
    const grid_node *target = node->target;
    script_type *whole = script_check_value(self, target);
    const script_variable *variable = script_note_of(self, target)->variable;
    bool is_buffer = script_resolve(whole)->kind == SCRIPT_BUFFER && node->items.count;
    if (variable && variable->is_mutable) {
        script_check_reach(self, target->where, variable);
    } else if (script_resolve(whole)->kind != SCRIPT_INVALID && !is_buffer) {
        diag_error(self->diags, target->where, "E_KERNEL_WRITE", "`%s` is not a var, so it cannot be assigned",
                   target->name);
        diag_hint(self->diags, "declare it with `var %s = ...`", target->name);
    }
    script_check_update(self, node, whole);
    self->effects |= SCRIPT_ASSIGNS;
}

static void check_loop(script_checker *self, const grid_node *node) {
    size_t scope = self->scope.count;
    if (node->kind == GRID_NODE_FOR) {
        script_type *list = script_check_value(self, node->value);
        script_check_pattern(self, node->target, script_element_of(self, node->value->where, list, "`for`"), false);
    } else {
        script_check_as(self, node->value, SCRIPT_BOOL, "a condition");
    }
    script_check_statement(self, node->body);
    script_leave_scope(self, scope);
    self->effects |= SCRIPT_REPEATS;
}

// `result` is the type that the branches must share, or NULL if their values are not used.
static void check_branch(script_checker *self, const grid_node *body, script_type *result) {
    if (!result) {
        script_check_statement(self, body);
        return;
    }
    script_check_value(self, body);
    script_expect(self, body, result, "this branch, like those before it,");
}

static script_type *check_if(script_checker *self, const grid_node *node, bool is_used) {
    script_type *result = is_used && node->body ? script_unknown(self->types) : NULL;
    VEC_EACH (arm, node->items) {
        script_check_as(self, (*arm)->value, SCRIPT_BOOL, "a condition");
        check_branch(self, (*arm)->body, result);
    }
    if (node->body) check_branch(self, node->body, result);
    return result ? result : script_plain(self, SCRIPT_UNIT);
}

static script_type *check_block(script_checker *self, const grid_node *node, bool is_used) {
    size_t scope = self->scope.count, unused = node->items.count - is_used;
    for (size_t i = 0; i < unused; i++) script_check_statement(self, node->items.items[i]);
    script_type *type = is_used ? script_check_value(self, node->items.items[unused]) : script_plain(self, SCRIPT_UNIT);
    script_leave_scope(self, scope);
    return type;
}

script_type *script_check_control(script_checker *self, const grid_node *node, bool is_used) {
    switch (node->kind) {
    case GRID_NODE_IF: return check_if(self, node, is_used);
    case GRID_NODE_BLOCK: return check_block(self, node, is_used);
    case GRID_NODE_LET: check_let(self, node); break;
    case GRID_NODE_ASSIGN: check_assign(self, node); break;
    case GRID_NODE_FOR:
    case GRID_NODE_WHILE: check_loop(self, node); break;
    default: UNREACHABLE();
    }
    return script_plain(self, SCRIPT_UNIT);
}

void script_check_statement(script_checker *self, const grid_node *node) {
    if (node->kind == GRID_NODE_IF || node->kind == GRID_NODE_BLOCK)
        script_note_of(self, node)->type = script_check_control(self, node, false);
    else
        script_check_value(self, node);
}
