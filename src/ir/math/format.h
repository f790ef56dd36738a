// format.h: all that differs between the F32 and the F64 version of a library function.
#pragma once

#include "ir/ops.h"

// Every coefficient is exact in its format.
typedef struct {
    int count, wide_count;
    double terms[21]; // lowest first
    double lows[2];   // second words of the first `wide_count` terms
} math_polynomial;

typedef struct {
    ir_type real, integer; // of one width
    int width, fraction_bits, bias;

    // Sums of words, largest first.
    double ln2[2], half_pi[2];
    double half_pi_down[3]; // each rounded down, so all are positive

    const ir_scalar *two_over_pi; // a zero word, then the bits of the fraction
    uint32_t two_over_pi_length;

    math_polynomial exp;       // e^x = 1 + x P(x)                       |x| <= ln(2) / 2
    math_polynomial exp2;      // 2^x = 1 + x P(x)                       |x| <= 1 / 2
    math_polynomial sinh;      // sinh(x) = x + x^3 P(x^2)               |x| <= ln(2) / 2
    math_polynomial cosh;      // cosh(x) = 1 + x^2 P(x^2)               |x| <= ln(2) / 2
    math_polynomial tanh;      // tanh(x) = x + x^3 P(x^2)               |x| <= 13 / 16
    math_polynomial log;       // log(1 + x) = x + x^2 P(x)              sqrt(1 / 2) <= 1 + x <= sqrt(2)
    math_polynomial log2;      // log2(1 + x) = x + x P(x)               likewise
    math_polynomial log2_wide; // log2((1 + x) / (1 - x)) = x P(x^2)     likewise for the quotient
    math_polynomial sin;       // sin(x) = x + x^3 P(x^2)                |x| <= 0.8, a little over pi / 4
    math_polynomial cos;       // cos(x) = 1 + x^2 P(x^2)                likewise
    math_polynomial asin;      // asin(x) = x + x^3 P(x^2)               |x| <= 9 / 16
    math_polynomial atan;      // atan(x) = x + x^3 P(x^2)               |x| <= 1
} math_format;

extern const math_format math_f32, math_f64;
