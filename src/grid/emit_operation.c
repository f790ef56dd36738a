// emit_operation.c: the meaning of each operator and method. A U32 is an I32 of the same bits.
#include "grid/emitter.h"

static const char overflow[] = "integer overflow";

static bool is_float(grid_type type) { return grid_type_in(type, GRID_TAKES_FLOATS); }

static ir_value *widen(ir_builder *b, grid_type type, ir_value *x) {
    return type == GRID_U32 ? ir_cast(b, IR_ZERO_EXTEND, IR_I64, x) : ir_convert(b, IR_I64, x);
}

static int64_t least(grid_type type) { return type == GRID_U32 ? 0 : ir_type_min(grid_ir_type(type)); }

static int64_t greatest(grid_type type) { return type == GRID_U32 ? UINT32_MAX : ir_type_max(grid_ir_type(type)); }

static ir_value *narrow(ir_builder *b, source_span where, grid_type type, ir_value *wide) {
    ir_check_range(b, where, wide, least(type), greatest(type), grid_type_name(type));
    return ir_convert(b, grid_ir_type(type), wide);
}

// Both bounds are zero or powers of two, so either float holds them exactly. A NaN is inside neither.
static ir_value *truncate(ir_builder *b, source_span where, grid_type to, ir_value *x) {
    ir_value *whole = ir_unary(b, IR_TRUNC, x);
    ir_value *above = ir_binary(b, IR_FLE, ir_real(b, x->type, (double)least(to)), whole);
    ir_value *below = ir_binary(b, IR_FLT, whole, ir_real(b, x->type, (double)((uint64_t)greatest(to) + 1)));
    const char *detail = text_format(b->memory, "the float is NaN or does not fit %s", grid_type_name(to));
    ir_check(b, ir_not(b, ir_binary(b, IR_AND, above, below)), (ir_site){overflow, detail, where}, NULL, NULL);
    return ir_convert(b, grid_ir_type(to), to == GRID_U32 ? ir_convert(b, IR_I64, x) : x);
}

ir_value *grid_emit_conversion(ir_builder *b, source_span where, grid_type from, grid_type to, ir_value *x) {
    if (from == to) return x;
    if (is_float(to)) return ir_convert(b, grid_ir_type(to), from == GRID_U32 ? widen(b, from, x) : x);
    return is_float(from) ? truncate(b, where, to, x) : narrow(b, where, to, widen(b, from, x));
}

// An integer that orders as the host's floats do.
static ir_value *total_order_key(ir_builder *b, ir_value *x) {
    return ir_flip_negative(b, ir_cast(b, IR_BITCAST, IR_I64, ir_unary(b, IR_CANONICAL, x)));
}

static ir_value *compare(grid_emitter *e, grid_operation operation, grid_type type, ir_value *x, ir_value *y) {
    static const ir_op signed_ops[] = {IR_EQ, IR_NE, IR_LT, IR_LE, IR_LT, IR_LE};
    static const ir_op unsigned_ops[] = {IR_EQ, IR_NE, IR_ULT, IR_ULE, IR_ULT, IR_ULE};
    static const ir_op float_ops[] = {IR_FEQ, IR_FNE, IR_FLT, IR_FLE, IR_FLT, IR_FLE};
    if (type == GRID_F64 && e->has_host_rules) {
        x = total_order_key(&e->b, x);
        y = total_order_key(&e->b, y);
    }
    ir_op op = (ir_is_float(x->type) ? float_ops
                : type == GRID_U32   ? unsigned_ops
                                     : signed_ops)[operation - GRID_DO_EQUAL];
    return operation >= GRID_DO_GREATER ? ir_binary(&e->b, op, y, x) : ir_binary(&e->b, op, x, y);
}

static ir_value *choose(grid_emitter *e, grid_operation operation, grid_type type, ir_value *x, ir_value *y) {
    if (type == GRID_INT || type == GRID_I32) return ir_binary(&e->b, operation == GRID_DO_MIN ? IR_MIN : IR_MAX, x, y);
    return ir_select(&e->b, compare(e, operation == GRID_DO_MIN ? GRID_DO_LESS : GRID_DO_GREATER, type, x, y), x, y);
}

static ir_site arithmetic_site(const grid_term *step, const char *message) {
    static const char *const details[] = {"{0} + {1}", "{0} - {1}", "{0} * {1}", "{0} / {1}", "{0} % {1}"};
    return (ir_site){message, details[step->operation - GRID_DO_ADD], step->where};
}

// A division that only a zero divisor can make fail.
static ir_value *divide(ir_builder *b, const grid_term *step, ir_op op, ir_value *x, ir_value *y) {
    ir_value *shown_x = widen(b, step->type, x);
    ir_value *shown_y = widen(b, step->type, y);
    ir_check(b, ir_binary_int(b, IR_EQ, y, 0), arithmetic_site(step, "division by zero"), shown_x, shown_y);
    return ir_binary(b, op, x, y);
}

// A product of two U32s may wrap to a negative I64, which is out of range too.
static ir_value *unsigned_arithmetic(ir_builder *b, const grid_term *step, ir_op op, ir_value *x, ir_value *y) {
    if (op == IR_DIV || op == IR_REM) return divide(b, step, op == IR_DIV ? IR_UDIV : IR_UREM, x, y);
    x = widen(b, GRID_U32, x);
    y = widen(b, GRID_U32, y);
    ir_value *result = ir_binary(b, op, x, y);
    ir_check(b, ir_binary(b, IR_ULT, ir_i64(b, UINT32_MAX), result), arithmetic_site(step, overflow), x, y);
    return ir_convert(b, IR_I32, result);
}

static ir_value *arithmetic(ir_builder *b, const grid_term *step, ir_value *x, ir_value *y) {
    static const ir_op integer_ops[] = {IR_ADD, IR_SUB, IR_MUL, IR_DIV, IR_REM};
    static const ir_op float_ops[COUNT_OF(integer_ops)] = {IR_FADD, IR_FSUB, IR_FMUL, IR_FDIV};
    if (is_float(step->type)) return ir_binary(b, float_ops[step->operation - GRID_DO_ADD], x, y);
    ir_op op = integer_ops[step->operation - GRID_DO_ADD];
    if (step->type == GRID_U32) return unsigned_arithmetic(b, step, op, x, y);
    if (step->type == GRID_I32 && op == IR_REM) return divide(b, step, op, x, y);
    return ir_checked(b, step->where, op, x, y);
}

static ir_value *negate_integer(ir_builder *b, const grid_term *step, ir_value *x) {
    ir_site site = {overflow, step->operation == GRID_DO_ABS ? "({0}).abs" : "-({0})", step->where};
    ir_check(b, ir_binary_int(b, IR_EQ, x, least(step->type)), site, x, NULL);
    return ir_binary(b, IR_SUB, ir_int(b, x->type, 0), x);
}

// Zero unless the count is less than the width.
static ir_value *shift_bits(ir_builder *b, ir_op op, ir_value *x, ir_value *count) {
    ir_value *in_range = ir_binary_int(b, IR_ULT, count, ir_type_bits(x->type));
    return ir_select(b, in_range, ir_binary(b, op, x, count), ir_int(b, x->type, 0));
}

static ir_value *shift(ir_builder *b, const grid_term *step, ir_op op, ir_value *x, ir_value *count) {
    if (step->type == GRID_U32 && op == IR_USHR) return shift_bits(b, op, x, count);
    x = widen(b, step->type, x);
    return narrow(b, step->where, step->type, shift_bits(b, op, x, widen(b, step->type, count)));
}

static ir_value *library(grid_emitter *e, const grid_term *step, ir_value *const *operands) {
    uint32_t before = e->b.function->value_count;
    ir_value *result = ir_math(&e->b, (ir_math_function)(step->operation - GRID_DO_LIBRARY), operands);
    grid_count_operations(e, e->b.function->value_count - before);
    return result;
}

ir_value *grid_emit_operation(grid_emitter *e, const grid_term *step, grid_type type, ir_value *const *operands) {
    ir_builder *b = &e->b;
    ir_value *x = operands[0], *y = operands[1];
    switch (step->operation) {
    case GRID_DO_OR:
    case GRID_DO_AND: UNREACHABLE(); // they may skip an operand, so they are control flow
    case GRID_DO_EQUAL:
    case GRID_DO_NOT_EQUAL:
    case GRID_DO_LESS:
    case GRID_DO_LESS_EQUAL:
    case GRID_DO_GREATER:
    case GRID_DO_GREATER_EQUAL: return compare(e, step->operation, type, x, y);
    case GRID_DO_ADD:
    case GRID_DO_SUBTRACT:
    case GRID_DO_MULTIPLY:
    case GRID_DO_DIVIDE:
    case GRID_DO_REMAINDER: return arithmetic(b, step, x, y);
    case GRID_DO_NEGATE: return is_float(type) ? ir_unary(b, IR_FNEG, x) : negate_integer(b, step, x);
    case GRID_DO_NOT: return ir_not(b, x);
    case GRID_DO_ABS:
        return is_float(type) ? ir_unary(b, IR_FABS, x) : ir_binary(b, IR_MAX, x, negate_integer(b, step, x));
    case GRID_DO_MIN:
    case GRID_DO_MAX: return choose(e, step->operation, type, x, y);
    case GRID_DO_SHL: return shift(b, step, IR_SHL, x, y);
    case GRID_DO_SHR: return shift(b, step, IR_USHR, x, y);
    case GRID_DO_BAND: return ir_binary(b, IR_AND, x, y);
    case GRID_DO_BOR: return ir_binary(b, IR_OR, x, y);
    case GRID_DO_BXOR: return ir_binary(b, IR_XOR, x, y);
    case GRID_DO_SQRT: return ir_unary(b, IR_SQRT, x);
    case GRID_DO_FLOOR: return ir_unary(b, IR_FLOOR, x);
    case GRID_DO_CEIL: return ir_unary(b, IR_CEIL, x);
    case GRID_DO_ROUND: return ir_round_away(b, x);
    case GRID_DO_FMA: return ir_fma(b, x, y, operands[2]);
    case GRID_DO_TO_INT:
    case GRID_DO_TO_I32:
    case GRID_DO_TO_U32:
    case GRID_DO_TO_F32:
    case GRID_DO_TO_F64: return grid_emit_conversion(b, step->where, type, step->type, x);
    case GRID_DO_LIBRARY: break;
    }
    return library(e, step, operands);
}
