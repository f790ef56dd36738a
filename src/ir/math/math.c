// math.c: the library's entry points, which choose the format from the operands.
#include "ir/math/math.h"

#include "ir/math/functions.h"

#define AS_INFO(id, name, arity) [IR_MATH_##id] = {name, arity},
const ir_math_info ir_math_functions[IR_MATH_COUNT] = {IR_MATH_FUNCTIONS(AS_INFO)};

static math_builder builder_for(ir_builder *b, const ir_value *x) {
    return (math_builder){b, x->type == IR_F32 ? &math_f32 : &math_f64};
}

ir_value *ir_math(ir_builder *b, ir_math_function function, ir_value *const *operands) {
    ir_value *x = operands[0];
    math_builder m = builder_for(b, x);
    switch (function) {
    case IR_MATH_SIN: return math_sin(m, x);
    case IR_MATH_COS: return math_cos(m, x);
    case IR_MATH_TAN: return math_tan(m, x);
    case IR_MATH_ASIN: return math_asin(m, x);
    case IR_MATH_ACOS: return math_acos(m, x);
    case IR_MATH_ATAN: return math_atan(m, x);
    case IR_MATH_ATAN2: return math_atan2(m, x, operands[1]);
    case IR_MATH_SINH: return math_sinh(m, x);
    case IR_MATH_COSH: return math_cosh(m, x);
    case IR_MATH_TANH: return math_tanh(m, x);
    case IR_MATH_EXP: return math_exp(m, x);
    case IR_MATH_EXP2: return math_exp2(m, x);
    case IR_MATH_LOG: return math_log(m, x);
    case IR_MATH_LOG2: return math_log2(m, x);
    case IR_MATH_POW: return math_pow(m, x, operands[1]);
    case IR_MATH_INVERSESQRT: return over(m, real(m, 1), ir_unary(b, IR_SQRT, x));
    case IR_MATH_COUNT: break;
    }
    UNREACHABLE();
}

ir_value *ir_fmod(ir_builder *b, ir_value *x, ir_value *y) { return math_fmod(builder_for(b, x), x, y); }

// Adding the last number below 1 / 2 carries a tie upwards by rounding, and nothing less than a tie.
ir_value *ir_round_away(ir_builder *b, ir_value *x) {
    math_builder m = builder_for(b, x);
    ir_value *nearly_half = real(m, 0.5 - ldexp(0.25, -m.format->fraction_bits));
    return ir_unary(b, IR_TRUNC, plus(m, x, times_sign_of(m, nearly_half, x)));
}
