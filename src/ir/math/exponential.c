// exponential.c: exp, exp2 and the hyperbolic functions. Each splits off a power of two, takes a polynomial of the
// rest, and scales that. A NaN passes through the polynomial, so it needs no test.
#include "ir/math/functions.h"

static ir_value *biased_shift(math_builder m) { return real(m, rounding_shift(m) + m.format->bias); }

static math_exponent unshift(math_builder m, ir_value *shifted) {
    return (math_exponent){minus(m, shifted, biased_shift(m)), to_bits(m, shifted)};
}

math_exponent math_round_product(math_builder m, ir_value *x, ir_value *y) {
    return unshift(m, fused(m, x, y, biased_shift(m)));
}

static ir_value *power_of_two(math_builder m, ir_value *biased) {
    return from_bits(m, ir_binary_int(m.b, IR_SHL, biased, m.format->fraction_bits));
}

static ir_value *exponent_as_integer(math_builder m, math_exponent n) {
    return ir_binary(m.b, IR_SUB, n.biased, to_bits(m, biased_shift(m)));
}

ir_value *math_is_far(math_builder m, math_exponent n) { return above(m, absolute(m, n.whole), m.format->bias - 1); }

ir_value *math_scale_near(math_builder m, ir_value *x, math_exponent n) {
    return times(m, x, power_of_two(m, n.biased));
}

// In two halves, each of which is a normal number. Only the second multiplication rounds.
ir_value *math_scale_far(math_builder m, ir_value *x, math_exponent n) {
    ir_value *half = ir_binary_int(m.b, IR_SHR, exponent_as_integer(m, n), 1);
    ir_value *first = power_of_two(m, ir_binary_int(m.b, IR_ADD, half, m.format->bias));
    ir_value *second = power_of_two(m, ir_binary(m.b, IR_SUB, n.biased, half));
    ir_value *scaled = times(m, times(m, x, first), second);
    double huge = 1.5 * m.format->bias;
    return pick(m, above(m, n.whole, huge), real(m, INFINITY), pick(m, below(m, n.whole, -huge), real(m, 0), scaled));
}

static ir_value *scale(math_builder m, ir_value *x, math_exponent n) {
    ir_region far = begin_rare(m, math_is_far(m, n));
    otherwise(m, far, math_scale_far(m, x, n));
    return finish(m, far, math_scale_near(m, x, n));
}

// x = n ln(2) + rest
typedef struct {
    math_exponent n;
    ir_value *rest;
} reduced;

static reduced reduce(math_builder m, ir_value *x) {
    math_exponent n = math_round_product(m, x, real(m, M_LOG2E));
    ir_value *exact = fused(m, n.whole, real(m, -m.format->ln2[0]), x);
    return (reduced){n, fused(m, n.whole, real(m, -m.format->ln2[1]), exact)};
}

static ir_value *exp_fraction(math_builder m, ir_value *x) {
    return fused(m, math_evaluate(m, &m.format->exp, x), x, real(m, 1));
}

ir_value *math_exp2_fraction(math_builder m, ir_value *x) {
    return fused(m, math_evaluate(m, &m.format->exp2, x), x, real(m, 1));
}

ir_value *math_exp(math_builder m, ir_value *x) {
    reduced parts = reduce(m, x);
    return scale(m, exp_fraction(m, parts.rest), parts.n);
}

ir_value *math_exp2(math_builder m, ir_value *x) {
    math_exponent n = unshift(m, plus(m, x, biased_shift(m)));
    return scale(m, math_exp2_fraction(m, minus(m, x, n.whole)), n);
}

// (e^x + sign e^-x) / 2 for x >= 0. With q = sign 4^-n / 2, that is 2^n ((1/2 + q) cosh(rest) + (1/2 - q) sinh(rest)),
// which needs no division and does not cancel near zero.
static ir_value *hyperbolic(math_builder m, ir_value *x, double sign) {
    reduced parts = reduce(m, x);
    ir_value *n = ir_binary_int(m.b, IR_MIN, exponent_as_integer(m, parts.n), m.format->width / 2); // q is idle beyond
    ir_value *fall = ir_binary_int(m.b, IR_SHL, n, m.format->fraction_bits + 1);
    ir_value *q = from_bits(m, ir_binary(m.b, IR_SUB, to_bits(m, real(m, sign / 2)), fall));
    math_pair cosh_factor = math_exact_sum(m, real(m, 0.5), q);

    ir_value *square = times(m, parts.rest, parts.rest);
    ir_value *cosh_tail = times(m, square, math_evaluate(m, &m.format->cosh, square));
    ir_value *sinh_rest = math_evaluate_odd(m, &m.format->sinh, parts.rest, square);
    ir_value *tail = fused(m, cosh_factor.high, cosh_tail, cosh_factor.low);
    tail = fused(m, minus(m, real(m, 0.5), q), sinh_rest, tail);
    return scale(m, plus(m, cosh_factor.high, tail), parts.n);
}

ir_value *math_sinh(math_builder m, ir_value *x) { return times_sign_of(m, hyperbolic(m, absolute(m, x), -1), x); }

ir_value *math_cosh(math_builder m, ir_value *x) { return hyperbolic(m, absolute(m, x), 1); }

// 1 - 2 / (e^2x + 1), and a polynomial where that would cancel.
ir_value *math_tanh(math_builder m, ir_value *x) {
    const double saturated = 20; // the result is 1 from here on
    ir_value *size = absolute(m, x);
    size = pick(m, above(m, size, saturated), real(m, saturated), size);
    reduced parts = reduce(m, plus(m, size, size));
    ir_value *divisor = fused(m, exp_fraction(m, parts.rest), power_of_two(m, parts.n.biased), real(m, 1));
    ir_value *large = minus(m, real(m, 1), over(m, real(m, 2), divisor));
    ir_value *small = math_evaluate_odd(m, &m.format->tanh, size, times(m, size, size));
    return times_sign_of(m, pick(m, below(m, size, 0.8125), small, large), x);
}
