// functions.h: what the files of this folder offer each other.
#pragma once

#include "ir/math/notation.h"

// polynomial.c
ir_value *math_evaluate(math_builder m, const math_polynomial *p, ir_value *x);
// x + x^3 P(x^2), which keeps the sign of a zero.
ir_value *math_evaluate_odd(math_builder m, const math_polynomial *p, ir_value *x, ir_value *square);

// The unevaluated sum of two numbers.
typedef struct {
    ir_value *high, *low;
} math_pair;
math_pair math_exact_sum(math_builder m, ir_value *large, ir_value *small); // `large` may also be zero
// x P(x^2), to nearly two words.
math_pair math_evaluate_wide(math_builder m, const math_polynomial *p, math_pair x);

// exponential.c
typedef struct {
    ir_value *whole;  // a whole number, as a float
    ir_value *biased; // an integer whose low bits are `whole` plus the format's bias, unless that is huge
} math_exponent;
math_exponent math_round_product(math_builder m, ir_value *x, ir_value *y);
ir_value *math_exp2_fraction(math_builder m, ir_value *x); // for |x| <= 1 / 2
// x * 2^n, for an x near 1. The first form needs an n that is not far; the second ignores x where n is huge.
ir_value *math_is_far(math_builder m, math_exponent n);
ir_value *math_scale_near(math_builder m, ir_value *x, math_exponent n);
ir_value *math_scale_far(math_builder m, ir_value *x, math_exponent n);
ir_value *math_exp(math_builder m, ir_value *x);
ir_value *math_exp2(math_builder m, ir_value *x);
ir_value *math_sinh(math_builder m, ir_value *x);
ir_value *math_cosh(math_builder m, ir_value *x);
ir_value *math_tanh(math_builder m, ir_value *x);

// logarithm.c
ir_value *math_log(math_builder m, ir_value *x);
ir_value *math_log2(math_builder m, ir_value *x);
ir_value *math_pow(math_builder m, ir_value *x, ir_value *y);

// circular.c
ir_value *math_sin(math_builder m, ir_value *x);
ir_value *math_cos(math_builder m, ir_value *x);
ir_value *math_tan(math_builder m, ir_value *x);

// arc.c
ir_value *math_asin(math_builder m, ir_value *x);
ir_value *math_acos(math_builder m, ir_value *x);
ir_value *math_atan(math_builder m, ir_value *x);
ir_value *math_atan2(math_builder m, ir_value *y, ir_value *x);

// remainder.c
ir_value *math_fmod(math_builder m, ir_value *x, ir_value *y);
