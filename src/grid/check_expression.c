// check_expression.c: the expressions that a kernel or helper may have, and the refusal of those that it may not.
#include "grid/checker.h"

#include <string.h>

static grid_term *check_value(grid_checker *c, const grid_node *node) { return grid_as_value(c, grid_check(c, node)); }

grid_term *grid_check_as(grid_checker *c, const grid_node *node, grid_type type, const char *role) {
    return grid_expect_type(c, grid_check(c, node), type, role);
}

static grid_term *refuse_construct(grid_checker *c, source_span where, const char *what) {
    diag_error(c->diags, where, "E_KERNEL", "%s cannot have %s", c->place == GRID_IN_HELPER ? "a helper" : "a kernel",
               what);
    return grid_refused(c, where);
}

static grid_term *refuse_in_launch(grid_checker *c, source_span where, const char *what) {
    diag_error(c->diags, where, "E_KERNEL",
               "a grid or a `pre` may use only parameters, `.len` and `group_size`, not %s", what);
    return grid_refused(c, where);
}

static grid_term *check_name(grid_checker *c, const grid_node *name) {
    grid_local *local = grid_find_local(c, name->name);
    if (!local) return grid_is_intrinsic(name->name) ? grid_check_intrinsic(c, name, NULL) : grid_refuse_name(c, name);
    if (grid_is_array(local)) {
        diag_error(c->diags, name->where, "E_KERNEL_TYPE", "`%s` is an array, not a scalar", name->name);
        diag_hint(c->diags, "take an element, or its `.len`");
        return grid_refused(c, name->where);
    }
    grid_term *term = grid_new_term(c, GRID_TERM_LOCAL, local->type, name->where);
    term->local = local;
    return term;
}

static grid_term *start_steps(grid_checker *c, grid_term *first, source_span where) {
    first = grid_as_value(c, first);
    grid_term *steps = grid_new_term(c, GRID_TERM_STEPS, first->type, where);
    steps->is_flexible = first->is_flexible;
    VEC_PUSH(c->memory, &steps->operands, first);
    return steps;
}

static grid_term *check_prefix(grid_checker *c, const grid_node *node, grid_operation operation) {
    grid_term *steps = start_steps(c, grid_check(c, node->value), node->where);
    grid_add_step(c, steps, operation, (grid_terms){0}, node->where);
    return steps;
}

static grid_term *check_chain(grid_checker *c, const grid_node *chain) {
    grid_term *steps = start_steps(c, grid_check(c, chain->value), chain->where);
    VEC_EACH (link, chain->items) {
        grid_terms right = {0};
        VEC_PUSH(c->memory, &right, check_value(c, (*link)->value));
        grid_add_step(c, steps, (grid_operation)(*link)->op, right, (*link)->where);
    }
    return steps;
}

static bool is_member(const grid_node *suffix, const char *name) {
    return suffix->kind == GRID_NODE_MEMBER && strcmp(suffix->name, name) == 0;
}

static bool is_array_suffix(const grid_node *suffix) {
    return suffix->kind == GRID_NODE_INDEX || is_member(suffix, "len")
           || (suffix->kind == GRID_NODE_MEMBER && grid_is_atomic(suffix->name));
}

static grid_term *check_array_use(grid_checker *c, grid_local *array, const grid_node *suffix, source_span where) {
    bool is_length = is_member(suffix, "len");
    if (is_length && !grid_check_arity(c, suffix, 0)) return grid_refused(c, where);
    if (!is_length && c->place == GRID_IN_LAUNCH) return refuse_in_launch(c, where, "an element");
    if (!is_length && suffix->kind == GRID_NODE_MEMBER) return grid_check_atomic(c, array, suffix, where);
    grid_term *term =
        grid_new_term(c, is_length ? GRID_TERM_LENGTH : GRID_TERM_LOAD, is_length ? GRID_INT : array->type, where);
    term->local = array;
    if (!is_length) VEC_PUSH(c->memory, &term->operands, grid_check_as(c, suffix->value, GRID_INT, "an index"));
    return term;
}

// What a name and the suffix after it mean together, or NULL if the suffix is one for a value.
static grid_term *check_qualified(grid_checker *c, const grid_node *name, const grid_node *suffix) {
    grid_local *local = grid_find_local(c, name->name);
    source_span where = source_join(name->where, suffix->where);
    if (local && grid_is_array(local)) {
        if (is_array_suffix(suffix)) return check_array_use(c, local, suffix, where);
        if (suffix->kind == GRID_NODE_MEMBER && grid_is_method(suffix->name)) return NULL;
        diag_error(c->diags, suffix->where, "E_KERNEL", "in a kernel an array has only `[i]`, `.len` and the atomics");
        return grid_refused(c, where);
    }
    bool is_axis = is_member(suffix, "x") || is_member(suffix, "y") || is_member(suffix, "z");
    return !local && is_axis && grid_is_intrinsic(name->name) ? grid_check_intrinsic(c, name, suffix) : NULL;
}

static bool check_method(grid_checker *c, grid_term *steps, const grid_node *suffix) {
    if (steps->type == GRID_INVALID) return false;
    if (is_array_suffix(suffix))
        return diag_error(c->diags, suffix->where, "E_KERNEL_TYPE", "this needs a slice or a shared array, not %s",
                          grid_type_name(steps->type));
    if (suffix->kind == GRID_NODE_APPLY)
        return diag_error(c->diags, suffix->where, "E_KERNEL", "a kernel can call only a helper, by its name");
    grid_operation method;
    if (!grid_find_method(c, suffix, &method)) return false;
    grid_terms arguments = {0};
    VEC_EACH (argument, suffix->items) VEC_PUSH(c->memory, &arguments, check_value(c, *argument));
    grid_add_step(c, steps, method, arguments, suffix->where);
    return true;
}

bool grid_is_shared_array(const grid_node *node) {
    return node->kind == GRID_NODE_POSTFIX && node->value->kind == GRID_NODE_NAME
           && strcmp(node->value->name, "shared") == 0 && node->items.count == 2
           && node->items.items[0]->kind == GRID_NODE_INDEX && node->items.items[1]->kind == GRID_NODE_APPLY;
}

static grid_term *check_postfix(grid_checker *c, const grid_node *node) {
    if (grid_is_shared_array(node)) {
        diag_error(c->diags, node->where, "E_KERNEL_SHARED", "a shared array must be given a name: `t = shared[T](n)`");
        return grid_refused(c, node->where);
    }
    grid_term *first =
        node->value->kind == GRID_NODE_NAME ? check_qualified(c, node->value, node->items.items[0]) : NULL;
    size_t next = first ? 1 : 0;
    if (next == node->items.count) return first;
    grid_term *steps = start_steps(c, first ? first : grid_check(c, node->value), node->where);
    for (; next < node->items.count; next++)
        if (!check_method(c, steps, node->items.items[next])) return grid_refused(c, node->where);
    return steps;
}

static grid_term *check_barrier(grid_checker *c, const grid_node *call) {
    if (c->place == GRID_IN_HELPER) return refuse_construct(c, call->where, "a barrier");
    if (!grid_check_arity(c, call, 0)) return grid_refused(c, call->where);
    c->barriers++;
    c->routine->in_lockstep = true;
    return grid_new_term(c, GRID_TERM_BARRIER, GRID_UNIT, call->where);
}

// `barrier` is a free name: a function may have it, but not take the barrier away from a kernel.
static bool calls_barrier(const grid_checker *c, const grid_node *call, const grid_function *function) {
    return strcmp(call->name, "barrier") == 0 && (!function || (c->place == GRID_IN_BODY && !call->items.count));
}

static grid_term *check_call(grid_checker *c, const grid_node *call) {
    if (c->place == GRID_IN_LAUNCH) return refuse_in_launch(c, call->where, "a call");
    if (c->has_host_rules && grid_find_local(c, call->name)) return refuse_construct(c, call->where, "lambdas");
    const grid_function *function = grid_find_function(c->module, call->name);
    if (calls_barrier(c, call, function)) return check_barrier(c, call);
    if (!function || function->declaration->kind == GRID_KERNEL) return grid_refuse_name(c, call);
    grid_routine *callee = grid_want_helper(c, function->declaration, call->where);
    if (callee->result == GRID_INVALID || !grid_check_arity(c, call, callee->parameters.count))
        return grid_refused(c, call->where);
    grid_term *term = grid_new_term(c, GRID_TERM_CALL, callee->result, call->where);
    term->callee = callee;
    for (size_t i = 0; i < call->items.count; i++)
        VEC_PUSH(c->memory, &term->operands,
                 grid_check_as(c, call->items.items[i], callee->parameters.items[i]->type, "the argument"));
    VEC_PUSH(c->memory, &c->routine->calls, term);
    return term;
}

static grid_term *check_if(grid_checker *c, const grid_node *node) {
    grid_term *choice = grid_new_term(c, GRID_TERM_IF, GRID_UNIT, node->where);
    VEC_EACH (arm, node->items) {
        VEC_PUSH(c->memory, &choice->operands, grid_check_as(c, (*arm)->value, GRID_BOOL, "a condition"));
        grid_term *body = grid_check(c, (*arm)->body);
        VEC_PUSH(c->memory, &choice->operands, node->body ? body : grid_as_statement(c, body));
    }
    VEC_PUSH(c->memory, &choice->operands,
             node->body ? grid_check(c, node->body) : grid_new_term(c, GRID_TERM_BLOCK, GRID_UNIT, node->where));
    grid_join_branches(c, choice);
    return choice;
}

static grid_term *check_kind(grid_checker *c, const grid_node *node) {
    switch (node->kind) {
    case GRID_NODE_INTEGER:
    case GRID_NODE_FLOAT:
    case GRID_NODE_BOOL: return grid_check_literal(c, node);
    case GRID_NODE_NAME: return check_name(c, node);
    case GRID_NODE_CALL: return check_call(c, node);
    case GRID_NODE_NEGATE: return check_prefix(c, node, GRID_DO_NEGATE);
    case GRID_NODE_NOT: return check_prefix(c, node, GRID_DO_NOT);
    case GRID_NODE_CHAIN: return check_chain(c, node);
    case GRID_NODE_POSTFIX: return check_postfix(c, node);
    case GRID_NODE_IF: return check_if(c, node);
    case GRID_NODE_BLOCK: return grid_check_block(c, node);
    case GRID_NODE_ASSIGN: return grid_check_assignment(c, node);
    case GRID_NODE_FOR: return grid_check_loop(c, node);
    case GRID_NODE_TUPLE:
        if (node->items.count) return refuse_construct(c, node->where, "tuples");
        return grid_new_term(c, GRID_TERM_BLOCK, GRID_UNIT, node->where);
    case GRID_NODE_STRING: return refuse_construct(c, node->where, "strings");
    case GRID_NODE_LIST: return refuse_construct(c, node->where, "lists");
    case GRID_NODE_RECORD: return refuse_construct(c, node->where, "records");
    case GRID_NODE_LAMBDA: return refuse_construct(c, node->where, "lambdas");
    case GRID_NODE_PAR: return refuse_construct(c, node->where, "`par`");
    case GRID_NODE_WITH: return refuse_construct(c, node->where, "`with`");
    case GRID_NODE_BORROW: return refuse_construct(c, node->where, "borrows");
    case GRID_NODE_RANGE: return refuse_construct(c, node->where, "a range outside a `for`");
    case GRID_NODE_WHILE: return refuse_construct(c, node->where, "`while`, only `for` over a range");
    default: UNREACHABLE(); // the other kinds are parts of these
    }
}

grid_term *grid_check(grid_checker *c, const grid_node *node) {
    size_t barriers = c->barriers;
    grid_term *term = check_kind(c, node);
    term->has_barrier = c->barriers != barriers;
    return term;
}
