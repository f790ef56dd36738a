// routines.c: checks kernels, helpers and mapped lambdas: their signatures here, and then their bodies. A call needs
// only a signature, so helpers wait in a list and no chain of calls deepens the stack.
#include "grid/checker.h"

#include <string.h>

// GRID_INVALID for any other type, and for NULL.
static grid_type scalar_type(const grid_node *type) {
    grid_type named = type && type->kind == GRID_NODE_TYPE && !type->items.count ? grid_type_named(type->name) : 0;
    return named == GRID_UNIT ? GRID_INVALID : named;
}

bool grid_is_device_only(const grid_declaration *function) {
    VEC_EACH (parameter, function->parameters)
        if (grid_host_lacks(scalar_type((*parameter)->value))) return true;
    return grid_host_lacks(scalar_type(function->result));
}

static grid_routine *new_routine(grid_checker *c, const grid_declaration *declaration) {
    grid_routine *routine = NEW(c->memory, grid_routine);
    *routine = (grid_routine){.name = declaration->name, .where = declaration->where, .declaration = declaration};
    return routine;
}

static void enter_routine(grid_checker *c, grid_routine *routine, grid_place place) {
    c->routine = routine;
    c->place = place;
    c->names = (table){0};
    c->scope.count = 0;
    bool has_f32 = false, has_f64 = false;
    VEC_EACH (parameter, routine->parameters) {
        has_f32 |= (*parameter)->type == GRID_F32;
        has_f64 |= (*parameter)->type == GRID_F64;
        grid_enter_local(c, *parameter);
    }
    c->default_float = c->has_host_rules || (has_f64 && !has_f32) ? GRID_F64 : GRID_F32;
}

static grid_local *check_kernel_parameter(grid_checker *c, const grid_node *parameter) {
    const grid_node *type = parameter->value;
    grid_local *local = grid_new_local(c, parameter, GRID_LOCAL_PARAMETER, scalar_type(type));
    if (type->kind == GRID_NODE_BORROW && type->value->kind == GRID_NODE_LIST) {
        local->kind = type->is_mutable ? GRID_LOCAL_MUTABLE_SLICE : GRID_LOCAL_SLICE;
        local->type = scalar_type(type->value->items.items[0]);
        if (grid_type_in(local->type, GRID_TAKES_NUMBERS)) return local;
        local->type = GRID_INVALID;
        diag_error(c->diags, type->where, "E_KERNEL_SIG", "a slice holds Int, I32, U32, F32 or F64");
    } else if (local->type == GRID_INVALID) {
        diag_error(c->diags, type->where, "E_KERNEL_SIG",
                   "a kernel takes scalars (Int, I32, U32, F32, F64, Bool) and slices, `&[T]` or `&mut [T]`");
    }
    return local;
}

static void check_kernel_signature(grid_checker *c, grid_routine *kernel) {
    const grid_declaration *declaration = kernel->declaration;
    VEC_EACH (parameter, declaration->parameters)
        VEC_PUSH(c->memory, &kernel->parameters, check_kernel_parameter(c, *parameter));
    if (declaration->result) {
        diag_error(c->diags, declaration->result->where, "E_KERNEL_SIG", "a kernel has no result");
        diag_hint(c->diags, "write it to a `&mut` slice");
    }
    VEC_EACH (effect, declaration->effects)
        if (strcmp((*effect)->name, "dev") != 0)
            diag_error(c->diags, (*effect)->where, "E_KERNEL_EFFECT", "a kernel may have no effect but `dev`");
}

// Leaves the kernel without axes if it does not say how many it has.
static void check_axes(grid_checker *c, grid_routine *kernel) {
    static const char *const names[] = {"grid", "grid2", "grid3"};
    static const char *const forms[] = {"threads, group", "w, h, gw, gh", "w, h, d, gw, gh, gd"};
    const grid_node *grid = kernel->declaration->grid;
    for (uint32_t axes = 1; grid && axes <= IR_MAX_AXES; axes++) {
        if (strcmp(grid->name, names[axes - 1]) != 0) continue;
        if (grid->items.count == 2 * (size_t)axes)
            kernel->axes = axes;
        else
            diag_error(c->diags, grid->where, "E_KERNEL_GRID", "the form is `@%s(%s)`", grid->name, forms[axes - 1]);
        return;
    }
    diag_error(c->diags, grid ? grid->where : kernel->where, "E_KERNEL_GRID",
               "a kernel needs `@grid(threads, group)`, `@grid2` or `@grid3` after its parameters");
}

static void check_group(grid_checker *c, grid_routine *kernel) {
    uint32_t threads = 1;
    for (uint32_t axis = 0; axis < IR_MAX_AXES; axis++) {
        kernel->group[axis] = 1;
        if (axis >= kernel->axes) continue;
        const grid_node *side = kernel->declaration->grid->items.items[kernel->axes + axis];
        if (side->kind == GRID_NODE_INTEGER && side->integer >= 1 && side->integer <= IR_MAX_GROUP)
            kernel->group[axis] = (uint32_t)side->integer;
        else
            diag_error(c->diags, side->where, "E_KERNEL_GRID", "a group's size must be a literal from 1 to %d",
                       IR_MAX_GROUP);
        threads *= kernel->group[axis];
    }
    if (threads > IR_MAX_GROUP)
        diag_error(c->diags, kernel->declaration->grid->where, "E_KERNEL_GRID",
                   "a group has at most %d threads, and this one has %u", IR_MAX_GROUP, threads);
}

static void check_launch(grid_checker *c, grid_routine *kernel) {
    const grid_declaration *declaration = kernel->declaration;
    check_axes(c, kernel);
    check_group(c, kernel);
    for (uint32_t axis = 0; axis < kernel->axes; axis++)
        VEC_PUSH(c->memory, &kernel->counts,
                 grid_check_as(c, declaration->grid->items.items[axis], GRID_INT, "a count of threads"));
    VEC_EACH (condition, declaration->preconditions)
        VEC_PUSH(c->memory, &kernel->preconditions, grid_check_as(c, *condition, GRID_BOOL, "a `pre`"));
}

static void check_kernel_body(grid_checker *c, grid_routine *kernel) {
    c->place = GRID_IN_BODY;
    kernel->body = grid_check(c, kernel->declaration->body);
    if (kernel->body->type == GRID_UNIT || kernel->body->type == GRID_INVALID || kernel->declaration->result) return;
    grid_terms lines = kernel->body->operands;
    const grid_term *last = kernel->body->kind == GRID_TERM_BLOCK ? lines.items[lines.count - 1] : kernel->body;
    diag_error(c->diags, last->where, "E_KERNEL_TYPE", "a kernel has no result, but it ends in a value of type %s",
               grid_type_name(last->type));
    diag_hint(c->diags, "store it with `:=`");
}

grid_routine *grid_check_kernel(grid_checker *c, const grid_declaration *kernel) {
    size_t errors = c->diags->count;
    grid_routine *routine = new_routine(c, kernel);
    check_kernel_signature(c, routine);
    enter_routine(c, routine, GRID_IN_LAUNCH);
    check_launch(c, routine);
    check_kernel_body(c, routine);
    routine->refused |= c->diags->count != errors;
    return routine;
}

grid_routine *grid_check_lambda(grid_checker *c, const grid_node *lambda, const grid_host_scope *host) {
    size_t errors = c->diags->count;
    grid_routine *routine = new_routine(c, &(grid_declaration){.name = "map", .where = lambda->where});
    routine->declaration = NULL;
    VEC_PUSH(c->memory, &routine->parameters, grid_new_local(c, lambda->target, GRID_LOCAL_PARAMETER, GRID_INT));
    enter_routine(c, routine, GRID_IN_HELPER);
    c->host = host;
    routine->body = grid_as_value(c, grid_check(c, lambda->body));
    c->host = NULL;
    routine->result = routine->body->type;
    routine->refused |= c->diags->count != errors;
    return routine;
}

static void explain_helper(grid_checker *c, const grid_routine *helper, source_span called_at) {
    if (grid_is_device_only(helper->declaration))
        diag_hint(c->diags, "`%s` is a helper, since it has a scalar F32, I32 or U32", helper->name);
    else
        diag_note(c->diags, called_at, "`%s` is a helper, since it is called here", helper->name);
}

// Leaves the helper without a result if any of its signature is refused.
static void check_helper_signature(grid_checker *c, grid_routine *helper, source_span called_at) {
    const grid_declaration *declaration = helper->declaration;
    size_t errors = c->diags->count;
    VEC_EACH (parameter, declaration->parameters) {
        grid_type type = scalar_type((*parameter)->value);
        VEC_PUSH(c->memory, &helper->parameters, grid_new_local(c, *parameter, GRID_LOCAL_PARAMETER, type));
        if (type != GRID_INVALID) continue;
        diag_error(c->diags, (*parameter)->value->where, "E_KERNEL_SIG", "a helper takes only scalars");
        explain_helper(c, helper, called_at);
    }
    if (scalar_type(declaration->result) == GRID_INVALID) {
        diag_error(c->diags, declaration->result ? declaration->result->where : helper->where, "E_KERNEL_SIG",
                   "a helper must have a scalar result");
        explain_helper(c, helper, called_at);
    }
    if (declaration->effects.count) {
        diag_error(c->diags, declaration->effects.items[0]->where, "E_KERNEL_EFFECT", "a helper may have no effects");
        explain_helper(c, helper, called_at);
    }
    helper->refused = c->diags->count != errors;
    if (!helper->refused) helper->result = scalar_type(declaration->result);
}

grid_routine *grid_want_helper(grid_checker *c, const grid_declaration *function, source_span called_at) {
    void **slot = table_slot(c->memory, &c->helpers_by_name, function->name, strlen(function->name));
    if (*slot) return *slot;
    grid_routine *helper = *slot = new_routine(c, function);
    VEC_PUSH(c->memory, &c->helpers, helper);
    check_helper_signature(c, helper, called_at);
    return helper;
}

void grid_check_helpers(grid_checker *c) {
    for (size_t i = 0; i < c->helpers.count; i++) {
        grid_routine *helper = c->helpers.items[i];
        if (helper->refused) continue;
        size_t errors = c->diags->count;
        enter_routine(c, helper, GRID_IN_HELPER);
        helper->body = grid_check_as(c, helper->declaration->body, helper->result, "the result");
        helper->refused |= c->diags->count != errors;
    }
}
