// notation.h: short names for building formulas in either format, private to this folder.
// Only pure ops are nested in a call's arguments, so the order in which C builds them changes no result.
#pragma once

#include "ir/builder.h"
#include "ir/math/format.h"

#include <math.h>

typedef struct {
    ir_builder *b;
    const math_format *format;
} math_builder;

static inline ir_value *real(math_builder m, double value) { return ir_real(m.b, m.format->real, value); }
static inline ir_value *plus(math_builder m, ir_value *x, ir_value *y) { return ir_binary(m.b, IR_FADD, x, y); }
static inline ir_value *minus(math_builder m, ir_value *x, ir_value *y) { return ir_binary(m.b, IR_FSUB, x, y); }
static inline ir_value *times(math_builder m, ir_value *x, ir_value *y) { return ir_binary(m.b, IR_FMUL, x, y); }
static inline ir_value *over(math_builder m, ir_value *x, ir_value *y) { return ir_binary(m.b, IR_FDIV, x, y); }
static inline ir_value *fused(math_builder m, ir_value *x, ir_value *y, ir_value *z) { return ir_fma(m.b, x, y, z); }
static inline ir_value *negated(math_builder m, ir_value *x) { return ir_unary(m.b, IR_FNEG, x); }
static inline ir_value *absolute(math_builder m, ir_value *x) { return ir_unary(m.b, IR_FABS, x); }

static inline ir_value *less(math_builder m, ir_value *x, ir_value *y) { return ir_binary(m.b, IR_FLT, x, y); }
static inline ir_value *below(math_builder m, ir_value *x, double bound) { return less(m, x, real(m, bound)); }
static inline ir_value *above(math_builder m, ir_value *x, double bound) { return less(m, real(m, bound), x); }
static inline ir_value *same(math_builder m, ir_value *x, ir_value *y) { return ir_binary(m.b, IR_FEQ, x, y); }
static inline ir_value *equals(math_builder m, ir_value *x, double value) { return same(m, x, real(m, value)); }
static inline ir_value *both(math_builder m, ir_value *x, ir_value *y) { return ir_binary(m.b, IR_AND, x, y); }
static inline ir_value *either(math_builder m, ir_value *x, ir_value *y) { return ir_binary(m.b, IR_OR, x, y); }
static inline ir_value *pick(math_builder m, ir_value *condition, ir_value *yes, ir_value *no) {
    return ir_select(m.b, condition, yes, no);
}

static inline ir_value *integer(math_builder m, int64_t value) { return ir_int(m.b, m.format->integer, value); }
static inline ir_value *to_bits(math_builder m, ir_value *x) { return ir_cast(m.b, IR_BITCAST, m.format->integer, x); }
static inline ir_value *from_bits(math_builder m, ir_value *x) { return ir_cast(m.b, IR_BITCAST, m.format->real, x); }
static inline ir_value *low_bits(math_builder m, ir_value *bits, int count) {
    return ir_binary_int(m.b, IR_AND, bits, ((int64_t)1 << count) - 1);
}
static inline ir_value *fraction_of(math_builder m, ir_value *bits) {
    return low_bits(m, bits, m.format->fraction_bits);
}
static inline double least_normal(math_builder m) { return ldexp(1, 1 - m.format->bias); }

// -x if the top bit of `bits` is set, else x.
static inline ir_value *flip_sign(math_builder m, ir_value *x, ir_value *bits) {
    ir_value *sign = ir_binary(m.b, IR_AND, bits, to_bits(m, real(m, -0.0)));
    return from_bits(m, ir_binary(m.b, IR_XOR, to_bits(m, x), sign));
}
static inline ir_value *times_sign_of(math_builder m, ir_value *x, ir_value *source) {
    return flip_sign(m, x, to_bits(m, source));
}

// Adding this to a number of moderate size rounds it to a whole one, which the sum's low bits then hold.
static inline double rounding_shift(math_builder m) { return ldexp(1.5, m.format->fraction_bits); }

// An `if` of one value: begin, build the first arm, otherwise(its value), build the second, finish(its value).
static inline ir_region begin_rare(math_builder m, ir_value *condition) {
    ir_region choice = ir_begin_if(m.b, condition);
    choice.op->rare = true;
    return choice;
}
static inline void otherwise(math_builder m, ir_region choice, ir_value *first) {
    ir_yield(m.b, first);
    ir_else(m.b, choice);
}
static inline ir_value *finish(math_builder m, ir_region choice, ir_value *second) {
    ir_yield(m.b, second);
    return ir_end(m.b, choice)[0];
}
