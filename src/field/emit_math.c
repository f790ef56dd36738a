// emit_math.c: operators and the builtins that work on each component by itself. The order of operations in each is
// part of the language: it fixes the result to the bit.
#include "field/emit.h"

#include <math.h>

ir_value *field_scalars_equal(ir_builder *b, ir_value *x, ir_value *y) {
    return ir_binary(b, ir_is_float(x->type) ? IR_FEQ : IR_EQ, x, y);
}

static ir_value *either(ir_builder *b, ir_op on_floats, ir_op on_integers, ir_value *x, ir_value *y) {
    return ir_binary(b, ir_is_float(x->type) ? on_floats : on_integers, x, y);
}

static ir_value *arithmetic(ir_builder *b, source_span where, ir_op on_floats, ir_op on_integers, ir_value *x,
                            ir_value *y) {
    return ir_is_float(x->type) ? ir_binary(b, on_floats, x, y) : ir_checked(b, where, on_integers, x, y);
}

static ir_value *negate(ir_builder *b, source_span where, ir_value *x) {
    return ir_is_float(x->type) ? ir_unary(b, IR_FNEG, x) : ir_checked(b, where, IR_SUB, ir_int(b, x->type, 0), x);
}

static ir_value *apply_operator(ir_builder *b, const field_syntax *sign, ir_value *x, ir_value *y) {
    switch (sign->op) {
    case TOKEN_NOT: return ir_not(b, x);
    case TOKEN_PLUS: return arithmetic(b, sign->where, IR_FADD, IR_ADD, x, y);
    case TOKEN_MINUS:
        return sign->kind == SYNTAX_UNARY ? negate(b, sign->where, x)
                                          : arithmetic(b, sign->where, IR_FSUB, IR_SUB, x, y);
    case TOKEN_STAR: return arithmetic(b, sign->where, IR_FMUL, IR_MUL, x, y);
    case TOKEN_SLASH: return arithmetic(b, sign->where, IR_FDIV, IR_DIV, x, y);
    case TOKEN_PERCENT: return ir_is_float(x->type) ? ir_fmod(b, x, y) : ir_checked(b, sign->where, IR_REM, x, y);
    case TOKEN_SHIFT_LEFT: return ir_binary(b, IR_SHL, x, y);
    case TOKEN_SHIFT_RIGHT: return ir_binary(b, IR_SHR, x, y);
    case TOKEN_SHIFT_ZEROS: return ir_binary(b, IR_USHR, x, y);
    case TOKEN_AMPERSAND: return ir_binary(b, IR_AND, x, y);
    case TOKEN_CARET: return ir_binary(b, IR_XOR, x, y);
    case TOKEN_BAR: return ir_binary(b, IR_OR, x, y);
    case TOKEN_LESS: return either(b, IR_FLT, IR_LT, x, y);
    case TOKEN_GREATER: return either(b, IR_FLT, IR_LT, y, x);
    case TOKEN_AT_MOST: return either(b, IR_FLE, IR_LE, x, y);
    case TOKEN_AT_LEAST: return either(b, IR_FLE, IR_LE, y, x);
    case TOKEN_UNEQUAL: return either(b, IR_FNE, IR_NE, x, y);
    default: UNREACHABLE();
    }
}

static field_value by_component(field_emitter *e, const field_syntax *sign, const field_type *type, field_value left,
                                field_value right) {
    if (!field_is_long_array(type)) {
        ir_value **scalars = field_new_scalars(e, type->scalar_count);
        for (uint32_t i = 0; i < type->scalar_count; i++)
            scalars[i] = apply_operator(e->b, sign, field_component(left, i), field_component(right, i));
        return (field_value){.type = type, .scalars = scalars};
    }
    const field_view *view = field_new_view(e, type);
    ir_region loop = ir_begin_loop(e->b, ir_i32(e->b, type->length));
    ir_value *index = ir_region_index(loop);
    if (left.type->length) left = field_item_value(e, left, index);
    if (right.type->length) right = field_item_value(e, right, index);
    field_store_item(e, view, index, by_component(e, sign, type->item, left, right));
    ir_end(e->b, loop);
    return field_view_value(e, view);
}

field_value field_emit_operator(field_emitter *e, const field_term *term, const field_value *operands) {
    field_token_kind op = term->sign->op;
    field_value left = operands[0], right = operands[term->count - 1];
    if (op == TOKEN_EQUAL) return field_scalar_value(e, field_equal(e, left, right));
    if (op == TOKEN_UNEQUAL && left.type->length)
        return field_scalar_value(e, ir_not(e->b, field_equal(e, left, right)));
    bool has_matrix = left.type->kind == FIELD_MATRIX || right.type->kind == FIELD_MATRIX;
    if (op == TOKEN_STAR && has_matrix && left.type->length && right.type->length)
        return field_emit_product(e, term->type, left, right);
    return by_component(e, term->sign, term->type, left, right);
}

ir_value *field_clamp(ir_builder *b, ir_value *x, ir_value *low, ir_value *high) {
    return either(b, IR_FMIN, IR_MIN, either(b, IR_FMAX, IR_MAX, x, low), high);
}

ir_value *field_mix(ir_builder *b, ir_value *from, ir_value *to, ir_value *t) {
    return ir_binary(b, IR_FADD, from, ir_binary(b, IR_FMUL, ir_binary(b, IR_FSUB, to, from), t));
}

ir_value *field_floored_remainder(ir_builder *b, ir_value *remainder, ir_value *divisor) {
    ir_value *is_left = ir_binary_int(b, IR_NE, remainder, 0);
    ir_value *is_opposite = ir_binary_int(b, IR_LT, ir_binary(b, IR_XOR, remainder, divisor), 0);
    ir_value *moves = ir_binary(b, IR_AND, is_left, is_opposite);
    return ir_select(b, moves, ir_binary(b, IR_ADD, remainder, divisor), remainder);
}

ir_value *field_bits(ir_builder *b, ir_value *real) {
    return ir_cast(b, IR_BITCAST, ir_integer_like(real->type), ir_unary(b, IR_CANONICAL, real));
}

static ir_value *modulo(ir_builder *b, source_span where, ir_value *x, ir_value *y) {
    if (!ir_is_float(x->type)) return field_floored_remainder(b, ir_checked(b, where, IR_REM, x, y), y);
    return ir_binary(b, IR_FSUB, x, ir_binary(b, IR_FMUL, y, ir_unary(b, IR_FLOOR, ir_binary(b, IR_FDIV, x, y))));
}

static ir_value *saturate(ir_builder *b, ir_value *x) {
    ir_value *zero = ir_int(b, x->type, 0);
    return field_clamp(b, x, zero, ir_int(b, x->type, 1));
}

static ir_value *smoothstep(ir_builder *b, ir_value *low, ir_value *high, ir_value *x) {
    ir_value *rise = ir_binary(b, IR_FSUB, x, low);
    ir_value *t = saturate(b, ir_binary(b, IR_FDIV, rise, ir_binary(b, IR_FSUB, high, low)));
    ir_value *square = ir_binary(b, IR_FMUL, t, t), *twice = ir_binary_int(b, IR_FMUL, t, 2);
    return ir_binary(b, IR_FMUL, square, ir_binary(b, IR_FSUB, ir_int(b, t->type, 3), twice));
}

static ir_value *absolute(ir_builder *b, source_span where, ir_value *x) {
    if (ir_is_float(x->type)) return ir_unary(b, IR_FABS, x);
    ir_check(b, ir_binary_int(b, IR_EQ, x, ir_type_min(x->type)), (ir_site){"integer overflow", "abs({0})", where}, x,
             NULL);
    return ir_binary(b, IR_MAX, x, ir_binary(b, IR_SUB, ir_int(b, x->type, 0), x));
}

static ir_value *sign_of(ir_builder *b, ir_value *x) {
    ir_value *zero = ir_int(b, x->type, 0), *one = ir_int(b, x->type, 1), *minus_one = ir_int(b, x->type, -1);
    if (!ir_is_float(x->type)) return field_clamp(b, x, minus_one, one);
    ir_value *if_not_above = ir_select(b, ir_binary(b, IR_FLT, x, zero), minus_one, zero);
    return ir_select(b, ir_binary(b, IR_FLT, zero, x), one, if_not_above);
}

static ir_value *rotate(ir_builder *b, ir_op forwards, ir_op backwards, ir_value *x, ir_value *count) {
    ir_value *moved = ir_binary(b, forwards, x, count);
    return ir_binary(b, IR_OR, moved, ir_binary(b, backwards, x, ir_binary(b, IR_SUB, ir_int(b, x->type, 0), count)));
}

static ir_value *apply_builtin(ir_builder *b, const field_term *term, ir_value *x, ir_value *y, ir_value *z) {
    switch (term->builtin) {
    case BUILTIN_FLOOR: return ir_unary(b, IR_FLOOR, x);
    case BUILTIN_CEIL: return ir_unary(b, IR_CEIL, x);
    case BUILTIN_TRUNC: return ir_unary(b, IR_TRUNC, x);
    case BUILTIN_ROUND: return ir_unary(b, IR_RINT, x);
    case BUILTIN_SQRT: return ir_unary(b, IR_SQRT, x);
    case BUILTIN_FMA: return ir_fma(b, x, y, z);
    case BUILTIN_SATURATE: return saturate(b, x);
    case BUILTIN_FRACT: return ir_binary(b, IR_FSUB, x, ir_unary(b, IR_FLOOR, x));
    case BUILTIN_MIX: return field_mix(b, x, y, z);
    case BUILTIN_STEP: return ir_convert(b, x->type, ir_binary(b, IR_FLE, x, y));
    case BUILTIN_SMOOTHSTEP: return smoothstep(b, x, y, z);
    case BUILTIN_RADIANS: return ir_binary(b, IR_FMUL, x, ir_real(b, x->type, 0.017453292519943295769));
    case BUILTIN_DEGREES: return ir_binary(b, IR_FMUL, x, ir_real(b, x->type, 57.295779513082320877));
    case BUILTIN_ISNAN: return ir_binary(b, IR_FNE, x, x);
    case BUILTIN_ISINF: return ir_binary(b, IR_FEQ, ir_unary(b, IR_FABS, x), ir_real(b, x->type, INFINITY));
    case BUILTIN_ABS: return absolute(b, term->where, x);
    case BUILTIN_MIN: return either(b, IR_FMIN, IR_MIN, x, y);
    case BUILTIN_MAX: return either(b, IR_FMAX, IR_MAX, x, y);
    case BUILTIN_CLAMP: return field_clamp(b, x, y, z);
    case BUILTIN_SIGN: return sign_of(b, x);
    case BUILTIN_MOD: return modulo(b, term->where, x, y);
    case BUILTIN_ADD_WRAP: return ir_binary(b, IR_ADD, x, y);
    case BUILTIN_SUB_WRAP: return ir_binary(b, IR_SUB, x, y);
    case BUILTIN_MUL_WRAP: return ir_binary(b, IR_MUL, x, y);
    case BUILTIN_MULHI: return ir_binary(b, IR_MULHI, x, y);
    case BUILTIN_UMULHI: return ir_binary(b, IR_UMULHI, x, y);
    case BUILTIN_UDIV: return ir_checked(b, term->where, IR_UDIV, x, y);
    case BUILTIN_UREM: return ir_checked(b, term->where, IR_UREM, x, y);
    case BUILTIN_ULT: return ir_binary(b, IR_ULT, x, y);
    case BUILTIN_POPCOUNT: return ir_unary(b, IR_POPCOUNT, x);
    case BUILTIN_CLZ: return ir_unary(b, IR_CLZ, x);
    case BUILTIN_CTZ: return ir_unary(b, IR_CTZ, x);
    case BUILTIN_BITS: return field_bits(b, x);
    case BUILTIN_FROM_BITS: return ir_cast(b, IR_BITCAST, term->type->scalar, x);
    case BUILTIN_ROTL: return rotate(b, IR_SHL, IR_USHR, x, y);
    case BUILTIN_ROTR: return rotate(b, IR_USHR, IR_SHL, x, y);
    default: UNREACHABLE();
    }
}

field_value field_emit_math(field_emitter *e, const field_term *term, const field_value *arguments) {
    ir_value **scalars = field_new_scalars(e, term->type->scalar_count);
    for (uint32_t i = 0; i < term->type->scalar_count; i++) {
        ir_value *operands[3];
        for (uint32_t k = 0; k < COUNT_OF(operands); k++)
            operands[k] = field_component(arguments[MIN(k, term->count - 1)], i);
        scalars[i] = term->kind == TERM_LIBRARY ? ir_math(e->b, term->library, operands)
                                                : apply_builtin(e->b, term, operands[0], operands[1], operands[2]);
    }
    return (field_value){.type = term->type, .scalars = scalars};
}
