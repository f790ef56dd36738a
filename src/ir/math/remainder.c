// remainder.c: C's fmod, which is always exact. It works on magnitudes and takes the sign of x at the end.
#include "ir/math/functions.h"

// Exact while the format has every whole number up to the quotient. Rounding can make the quotient one too large, but
// never too small, and the difference is representable either way.
static ir_value *short_remainder(math_builder m, ir_value *x, ir_value *y, ir_value *quotient) {
    ir_value *rest = fused(m, negated(m, ir_unary(m.b, IR_TRUNC, quotient)), y, x);
    return pick(m, below(m, rest, 0), plus(m, rest, y), rest);
}

// Long division, by y times a power of two that falls by nearly a mantissa each trip.
static ir_value *long_remainder(math_builder m, ir_value *x, ir_value *y) {
    ir_builder *b = m.b;
    int fraction_bits = m.format->fraction_bits, stride = fraction_bits - 1;
    ir_value *normal = pick(m, below(m, y, least_normal(m)), times(m, y, real(m, ldexp(1, fraction_bits))), y);
    ir_value *normal_bits = to_bits(m, normal);

    ir_region loop = ir_begin_loop(b, ir_i32(b, 2 * m.format->bias / stride + 2));
    ir_value *rest = ir_carry(b, loop, x);
    ir_until(b, ir_not(b, ir_binary(b, IR_FLE, normal, rest)));
    ir_value *binade = ir_binary(b, IR_AND, to_bits(m, rest), to_bits(m, real(m, INFINITY)));
    binade = ir_binary_int(b, IR_SUB, binade, (int64_t)stride << fraction_bits);
    ir_value *scaled = ir_binary(b, IR_OR, binade, fraction_of(m, normal_bits));
    ir_value *divisor = from_bits(m, ir_binary(b, IR_MAX, scaled, normal_bits));
    rest = finish(m, loop, short_remainder(m, rest, divisor, over(m, rest, divisor)));

    // What is left to do: a subnormal y, and NaN for a y that is zero or NaN.
    return pick(m, less(m, rest, y), rest, short_remainder(m, rest, y, over(m, rest, y)));
}

ir_value *math_fmod(math_builder m, ir_value *x, ir_value *y) {
    ir_value *dividend = absolute(m, x), *divisor = absolute(m, y);
    ir_value *quotient = over(m, dividend, divisor);
    ir_value *too_long = above(m, quotient, ldexp(1, m.format->fraction_bits));
    ir_region choice = begin_rare(m, either(m, too_long, equals(m, divisor, INFINITY)));
    otherwise(m, choice, long_remainder(m, dividend, divisor));
    return times_sign_of(m, finish(m, choice, short_remainder(m, dividend, divisor, quotient)), x);
}
