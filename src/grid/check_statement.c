// check_statement.c: the statements of a kernel or helper.
#include "grid/checker.h"

#include <string.h>

static const struct {
    const char *name;
    ir_combine combine;
} atomics[] = {
    {"atomic_add", IR_COMBINE_SUM},
    {"atomic_min", IR_COMBINE_MIN},
    {"atomic_max", IR_COMBINE_MAX},
    {"atomic_cas", IR_COMBINE_CAS},
};

static size_t find_atomic(const char *method) {
    size_t index = 0;
    while (index < COUNT_OF(atomics) && strcmp(method, atomics[index].name) != 0) index++;
    return index;
}

bool grid_is_atomic(const char *method) { return find_atomic(method) < COUNT_OF(atomics); }

static grid_term *new_statement(grid_checker *c, grid_term_kind kind, grid_local *local, source_span where) {
    grid_term *term = grid_new_term(c, kind, GRID_UNIT, where);
    term->local = local;
    return term;
}

grid_term *grid_as_statement(grid_checker *c, grid_term *term) {
    grid_settle(c, term, term->type);
    if (term->type == GRID_UNIT) return term;
    grid_term *block = grid_new_term(c, GRID_TERM_BLOCK, GRID_UNIT, term->where);
    block->has_barrier = term->has_barrier;
    if (term->kind == GRID_TERM_BLOCK)
        block->operands = term->operands;
    else
        VEC_PUSH(c->memory, &block->operands, term);
    return block;
}

// Brings the names of a pattern into scope. A tuple is refused, but its names are known afterwards.
static grid_local *define(grid_checker *c, const grid_node *pattern, grid_local_kind kind, grid_type type) {
    if (pattern->kind == GRID_NODE_TUPLE) {
        diag_error(c->diags, pattern->where, "E_KERNEL", "a kernel or helper cannot have tuples");
        VEC_EACH (item, pattern->items) define(c, *item, kind, GRID_INVALID);
        return NULL;
    }
    grid_local *local = grid_new_local(c, pattern, kind, type);
    grid_enter_local(c, local);
    return local;
}

static grid_type check_shared_element(grid_checker *c, const grid_node *name) {
    grid_type type = name->kind == GRID_NODE_NAME ? grid_type_named(name->name) : GRID_INVALID;
    if (grid_type_in(type, GRID_TAKES_NUMBERS)) return type;
    diag_error(c->diags, name->where, "E_KERNEL_TYPE", "a shared array holds Int, I32, U32, F32 or F64");
    return GRID_INVALID;
}

static grid_term *check_shared(grid_checker *c, const grid_node *let, bool at_top_level) {
    grid_type element = check_shared_element(c, let->value->items.items[0]->value);
    grid_nodes arguments = let->value->items.items[1]->items;
    grid_term *term = new_statement(c, GRID_TERM_SHARED, NULL, let->value->where);
    if (!at_top_level)
        diag_error(c->diags, term->where, "E_KERNEL_SHARED", "a shared array must stand at the top level of a kernel");
    else if (let->is_mutable)
        diag_error(c->diags, let->where, "E_KERNEL_SHARED", "a shared array needs no `var`");
    else if (arguments.count != 1)
        diag_error(c->diags, term->where, "E_KERNEL_SHARED", "a shared array takes one argument, its length");
    else
        VEC_PUSH(c->memory, &term->operands, grid_check_as(c, arguments.items[0], GRID_INT, "a length"));
    term->local = define(c, let->target, GRID_LOCAL_SHARED, element);
    c->routine->in_lockstep = true;
    return term;
}

static grid_term *check_let(grid_checker *c, const grid_node *let) {
    size_t barriers = c->barriers;
    grid_term *value = grid_as_value(c, grid_check(c, let->value));
    grid_settle(c, value, value->type);
    grid_local *local =
        define(c, let->target, let->is_mutable ? GRID_LOCAL_VARIABLE : GRID_LOCAL_IMMUTABLE, value->type);
    grid_term *term = new_statement(c, GRID_TERM_LET, local, let->where);
    term->has_barrier = c->barriers != barriers;
    VEC_PUSH(c->memory, &term->operands, value);
    return term;
}

static grid_term *check_line(grid_checker *c, const grid_node *block, const grid_node *line) {
    if (line->kind != GRID_NODE_LET) return grid_check(c, line);
    if (!grid_is_shared_array(line->value)) return check_let(c, line);
    return check_shared(c, line, c->place == GRID_IN_BODY && block == c->routine->declaration->body);
}

grid_term *grid_check_block(grid_checker *c, const grid_node *block) {
    grid_term *term = grid_new_term(c, GRID_TERM_BLOCK, GRID_UNIT, block->where);
    size_t outer = c->scope.count;
    for (size_t i = 0; i < block->items.count; i++) {
        grid_term *line = check_line(c, block, block->items.items[i]);
        if (i + 1 < block->items.count) grid_settle(c, line, line->type);
        term->type = line->type;
        term->is_flexible = line->is_flexible;
        VEC_PUSH(c->memory, &term->operands, line);
    }
    grid_leave_locals(c, outer);
    return term;
}

static void check_elements_writable(grid_checker *c, const grid_local *array, source_span where) {
    if (array->kind != GRID_LOCAL_SLICE) return;
    diag_error(c->diags, where, "E_KERNEL_WRITE", "`%s` is read-only", array->name);
    if (array->type != GRID_INVALID) diag_hint(c->diags, "declare it as `&mut [%s]`", grid_type_name(array->type));
}

static grid_term *check_store(grid_checker *c, grid_local *array, const grid_node *assignment) {
    const grid_node *index = assignment->items.items[0];
    grid_term *term = new_statement(c, GRID_TERM_STORE, array, source_join(assignment->target->where, index->where));
    check_elements_writable(c, array, term->where);
    VEC_PUSH(c->memory, &term->operands, grid_check_as(c, index->value, GRID_INT, "an index"));
    VEC_PUSH(c->memory, &term->operands, grid_check_as(c, assignment->value, array->type, "the element"));
    return term;
}

static void refuse_target(grid_checker *c, const grid_local *local, const grid_node *assignment) {
    const grid_node *name = assignment->target;
    grid_nodes path = assignment->items;
    if (!local && !grid_is_intrinsic(name->name)) {
        grid_refuse_name(c, name);
    } else if (!local || !path.count) {
        diag_error(c->diags, name->where, "E_KERNEL_WRITE", "`%s` is not a `var`, so it cannot be assigned",
                   name->name);
        if (local && local->kind == GRID_LOCAL_PARAMETER) diag_hint(c->diags, "copy the parameter into a `var`");
        if (local && grid_is_array(local)) diag_hint(c->diags, "assign its elements");
        if (local && local->kind == GRID_LOCAL_IMMUTABLE) diag_note(c->diags, local->where, "it is defined here");
    } else if (path.items[path.count - 1]->kind == GRID_NODE_MEMBER) {
        diag_error(c->diags, assignment->where, "E_KERNEL", "a kernel or helper cannot have records");
    } else if (local->type != GRID_INVALID) {
        diag_error(c->diags, path.items[path.count - 1]->where, "E_KERNEL_TYPE",
                   "this needs a slice or a shared array, not %s", grid_type_name(local->type));
    }
}

grid_term *grid_check_assignment(grid_checker *c, const grid_node *assignment) {
    grid_local *local = grid_find_local(c, assignment->target->name);
    grid_nodes path = assignment->items;
    if (local && grid_is_array(local) && path.count == 1 && path.items[0]->kind == GRID_NODE_INDEX)
        return check_store(c, local, assignment);
    bool is_variable = local && local->kind == GRID_LOCAL_VARIABLE && !path.count;
    if (!is_variable) refuse_target(c, local, assignment);
    grid_term *value = grid_check_as(c, assignment->value, is_variable ? local->type : GRID_INVALID, "the new value");
    if (!is_variable) return grid_refused(c, assignment->where);
    grid_term *term = new_statement(c, GRID_TERM_ASSIGN, local, assignment->where);
    VEC_PUSH(c->memory, &term->operands, value);
    return term;
}

grid_term *grid_check_atomic(grid_checker *c, grid_local *array, const grid_node *member, source_span where) {
    grid_term *term = new_statement(c, GRID_TERM_ATOMIC, array, where);
    term->combine = atomics[find_atomic(member->name)].combine;
    check_elements_writable(c, array, where);
    bool adds = term->combine == IR_COMBINE_SUM;
    grid_type type = array->type;
    if (type != GRID_INVALID && type != GRID_I32 && type != GRID_U32 && !(adds && type == GRID_F32))
        diag_error(c->diags, where, "E_KERNEL_TYPE", "`.%s` works on %s, not on %s", member->name,
                   adds ? "I32, U32 and F32" : "I32 and U32", grid_type_name(type));
    if (!grid_check_arity(c, member, term->combine == IR_COMBINE_CAS ? 3 : 2)) return term;
    VEC_PUSH(c->memory, &term->operands, grid_check_as(c, member->items.items[0], GRID_INT, "an index"));
    for (size_t i = 1; i < member->items.count; i++)
        VEC_PUSH(c->memory, &term->operands, grid_check_as(c, member->items.items[i], type, "the operand"));
    return term;
}

grid_term *grid_check_loop(grid_checker *c, const grid_node *loop) {
    grid_term *term = new_statement(c, GRID_TERM_FOR, NULL, loop->value->where);
    bool has_range = loop->value->kind == GRID_NODE_RANGE;
    if (has_range) {
        VEC_PUSH(c->memory, &term->operands, grid_check_as(c, loop->value->value, GRID_INT, "a bound"));
        VEC_PUSH(c->memory, &term->operands, grid_check_as(c, loop->value->end, GRID_INT, "a bound"));
    } else {
        diag_error(c->diags, loop->value->where, "E_KERNEL", "in a kernel or helper `for` needs a range, `a..b`");
    }
    size_t outer = c->scope.count;
    term->local = define(c, loop->target, GRID_LOCAL_IMMUTABLE, has_range ? GRID_INT : GRID_INVALID);
    VEC_PUSH(c->memory, &term->operands, grid_as_statement(c, grid_check(c, loop->body)));
    grid_leave_locals(c, outer);
    return term;
}
