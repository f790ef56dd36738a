// typing.c: the types of literals and operations. Types flow up from the leaves. A term whose type only literals decide
// stays flexible until it meets a type, which is then passed down to them: once, so the work is linear.
#include "grid/checker.h"

#include <math.h>
#include <string.h>

typedef struct {
    const char *text;
    size_t arguments;
    grid_type_set takes;
    grid_type result; // GRID_INVALID for that of the operands
} operation_info;

static operation_info describe(grid_operation operation) {
#define AS_INFO(id, text, arguments, takes, result) {text, arguments, GRID_TAKES_##takes, result},
    static const operation_info operations[] = {GRID_OPERATIONS(AS_INFO)};
    if (operation < GRID_DO_LIBRARY) return operations[operation];
    const ir_math_info *function = &ir_math_functions[operation - GRID_DO_LIBRARY];
    return (operation_info){function->name, function->arity - 1, GRID_TAKES_FLOATS, GRID_INVALID};
}

grid_term *grid_new_term(grid_checker *c, grid_term_kind kind, grid_type type, source_span where) {
    grid_term *term = NEW(c->memory, grid_term);
    *term = (grid_term){.kind = kind, .type = type, .where = where};
    c->routine->terms++;
    c->routine->operations +=
        kind == GRID_TERM_STEP || kind == GRID_TERM_LOAD || kind == GRID_TERM_IF || kind >= GRID_TERM_SHARED;
    return term;
}

grid_term *grid_refused(grid_checker *c, source_span where) {
    c->routine->refused = true;
    return grid_new_term(c, GRID_TERM_REFUSED, GRID_INVALID, where);
}

static bool integer_fits(__int128 value, grid_type type) {
    if (type == GRID_INT) return value >= INT64_MIN && value <= INT64_MAX;
    if (type == GRID_I32) return value >= INT32_MIN && value <= INT32_MAX;
    if (type == GRID_U32) return value >= 0 && value <= UINT32_MAX;
    __uint128_t significand = value < 0 ? -(__uint128_t)value : (__uint128_t)value;
    while (significand && significand % 2 == 0) significand /= 2;
    return significand >> (type == GRID_F32 ? 24 : 53) == 0;
}

// Why the literal cannot have the type, or NULL.
static const char *literal_fault(const grid_node *literal, grid_type type) {
    bool is_float = grid_type_in(type, GRID_TAKES_FLOATS);
    if (!grid_type_in(type, GRID_TAKES_NUMBERS)) return "is a number, not";
    if (literal->kind == GRID_NODE_INTEGER)
        return integer_fits(literal->integer, type) ? NULL : is_float ? "is not exact as" : "is out of range for";
    if (!is_float) return "is a float, not";
    int category = type == GRID_F32 ? fpclassify(literal->narrow) : fpclassify(literal->real);
    if (category == FP_INFINITE || (category == FP_ZERO && !literal->is_zero)) return "is out of range for";
    return category == FP_SUBNORMAL && type == GRID_F32 ? "is subnormal as" : NULL;
}

static void check_literal_fits(grid_checker *c, const grid_term *term) {
    const char *fault = literal_fault(term->literal, term->type);
    if (fault)
        diag_error(c->diags, term->where, "E_KERNEL_TYPE", "this literal %s %s", fault, grid_type_name(term->type));
}

grid_term *grid_check_literal(grid_checker *c, const grid_node *literal) {
    grid_term *term = grid_new_term(c, GRID_TERM_LITERAL, GRID_BOOL, literal->where);
    term->literal = literal;
    if (literal->kind == GRID_NODE_BOOL) return term;
    term->type = literal->kind == GRID_NODE_INTEGER ? GRID_INT : c->default_float;
    term->is_flexible = true;
    if (c->has_host_rules) grid_settle(c, term, term->type);
    return term;
}

static void check_operand_type(grid_checker *c, const grid_term *step, grid_type type) {
    operation_info info = describe(step->operation);
    if (type == GRID_INVALID || grid_type_in(type, info.takes)) return;
    diag_error(c->diags, step->where, "E_KERNEL_TYPE", "%s has no %s`%s%s`", grid_type_name(type),
               step->operation == GRID_DO_NEGATE ? "unary " : "", step->operation >= GRID_DO_ABS ? "." : "", info.text);
    if (info.takes == GRID_TAKES_FLOATS && type != GRID_BOOL)
        diag_hint(c->diags, "convert it with `.to_f32` or `.to_f64`");
    if (info.takes == GRID_TAKES_NUMBERS && info.arguments == 0) diag_hint(c->diags, "write `if b then 1 else 0`");
}

void grid_settle(grid_checker *c, grid_term *term, grid_type type) {
    if (!term->is_flexible) return;
    term->is_flexible = false;
    term->type = type;
    if (term->kind == GRID_TERM_LITERAL && type != GRID_INVALID) check_literal_fits(c, term);
    if (term->kind == GRID_TERM_STEP) check_operand_type(c, term, type);
    // Conditions and statements are settled already, so only the operands that give the value are reached.
    VEC_EACH (operand, term->operands) grid_settle(c, *operand, type);
}

static void hint_conversion(grid_checker *c, const char *what, grid_type from, grid_type to) {
    if (!grid_type_in(from, GRID_TAKES_NUMBERS) || !grid_type_in(to, GRID_TAKES_NUMBERS)) return;
    for (grid_operation conversion = GRID_DO_TO_INT; conversion <= GRID_DO_TO_F64; conversion++)
        if (describe(conversion).result == to)
            diag_hint(c->diags, "convert %s with `.%s`", what, describe(conversion).text);
}

static const grid_term *last_statement(const grid_term *term) {
    while ((term->kind == GRID_TERM_BLOCK || term->kind == GRID_TERM_IF) && term->operands.count)
        term = term->operands.items[term->kind == GRID_TERM_IF ? 1 : term->operands.count - 1];
    return term;
}

grid_term *grid_as_value(grid_checker *c, grid_term *term) {
    if (term->type != GRID_UNIT) return term;
    if (last_statement(term)->kind == GRID_TERM_ATOMIC)
        diag_error(c->diags, last_statement(term)->where, "E_KERNEL", "an atomic is a statement, and has no value");
    else
        diag_error(c->diags, term->where, "E_KERNEL_TYPE", "a value is needed here, and this has none");
    return grid_refused(c, term->where);
}

grid_term *grid_expect_type(grid_checker *c, grid_term *term, grid_type type, const char *role) {
    term = grid_as_value(c, term);
    grid_settle(c, term, type);
    if (term->type == type || term->type == GRID_INVALID || type == GRID_INVALID) return term;
    source_span where = term->kind == GRID_TERM_BLOCK ? last_statement(term)->where : term->where;
    diag_error(c->diags, where, "E_KERNEL_TYPE", "%s must be %s, but this is %s", role, grid_type_name(type),
               grid_type_name(term->type));
    hint_conversion(c, "it", term->type, type);
    return grid_refused(c, term->where);
}

// The type that several terms must share.
typedef struct {
    grid_type type, clash; // `clash` is a second type, if there is one
    bool is_flexible;
} meeting;

static void meet(meeting *so_far, const grid_term *term) {
    if (term->is_flexible) {
        if (so_far->is_flexible && term->type != GRID_INT) so_far->type = term->type;
    } else if (so_far->is_flexible || term->type == GRID_INVALID) {
        *so_far = (meeting){.type = term->type};
    } else if (so_far->type != GRID_INVALID && so_far->type != term->type) {
        so_far->clash = term->type;
    }
}

static meeting start_meeting(const grid_term *first) {
    return (meeting){.type = first->type, .is_flexible = first->is_flexible};
}

void grid_join_branches(grid_checker *c, grid_term *choice) {
    grid_terms parts = choice->operands;
    meeting common = start_meeting(parts.items[1]);
    for (size_t i = 3; i < parts.count; i += 2) meet(&common, parts.items[i]);
    meet(&common, parts.items[parts.count - 1]);
    if (common.clash)
        diag_error(c->diags, choice->where, "E_KERNEL_TYPE", "one branch is %s and another %s",
                   grid_type_name(common.type), grid_type_name(common.clash));
    choice->type = common.clash ? GRID_INVALID : common.type;
    choice->is_flexible = true;
    if (!common.is_flexible) grid_settle(c, choice, choice->type);
}

static void refuse_mixture(grid_checker *c, const grid_term *step, meeting common) {
    diag_error(c->diags, step->where, "E_KERNEL_TYPE", "`%s` has %s on the left and %s on the right",
               describe(step->operation).text, grid_type_name(common.type), grid_type_name(common.clash));
    if (grid_type_in(common.clash, GRID_TAKES_FLOATS) && grid_type_in(common.type, GRID_TAKES_INTEGERS))
        hint_conversion(c, "the left", common.type, common.clash);
    else
        hint_conversion(c, "the right", common.clash, common.type);
}

void grid_add_step(grid_checker *c, grid_term *steps, grid_operation operation, grid_terms arguments,
                   source_span where) {
    grid_term *step = grid_new_term(c, GRID_TERM_STEP, GRID_INVALID, where);
    step->operation = operation;
    step->operands = arguments;
    step->is_flexible = true;
    meeting common = start_meeting(steps);
    VEC_EACH (argument, arguments) meet(&common, *argument);
    if (common.clash) refuse_mixture(c, step, common);
    grid_type operands = common.clash ? GRID_INVALID : common.type;
    grid_type result = describe(operation).result;
    if (!common.is_flexible || result) {
        grid_settle(c, steps, operands);
        grid_settle(c, step, operands);
    }
    steps->type = step->type = result ? result : operands;
    VEC_PUSH(c->memory, &steps->operands, step);
}

static grid_operation find_method(const char *name) {
    grid_operation method = GRID_DO_ABS;
    while ((int)method < GRID_OPERATION_COUNT && strcmp(describe(method).text, name) != 0) method++;
    return method;
}

bool grid_is_method(const char *name) { return (int)find_method(name) < GRID_OPERATION_COUNT; }

bool grid_check_arity(grid_checker *c, const grid_node *call, size_t wanted) {
    return call->items.count == wanted
           || diag_error(c->diags, call->where, "E_ARITY", "`%s` takes %zu argument%s, not %zu", call->name, wanted,
                         wanted == 1 ? "" : "s", call->items.count);
}

bool grid_find_method(grid_checker *c, const grid_node *member, grid_operation *found) {
    *found = find_method(member->name);
    if ((int)*found < GRID_OPERATION_COUNT) return grid_check_arity(c, member, describe(*found).arguments);
    diag_error(c->diags, member->where, "E_KERNEL", "a kernel has no method `.%s`", member->name);
    text_suggestion suggestion = {.wanted = member->name};
    for (int method = GRID_DO_ABS; method < GRID_OPERATION_COUNT; method++)
        text_suggest(&suggestion, describe(method).text);
    return suggestion.best && diag_hint(c->diags, "did you mean `.%s`?", suggestion.best);
}
