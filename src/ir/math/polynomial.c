// polynomial.c: evaluates polynomials, in one word or two. The order of the steps is part of every function's bits.
#include "ir/math/functions.h"

// Above this many terms, one more multiplication is worth a chain of half the length.
enum { LONGEST_CHAIN = 6 };

static ir_value *horner(math_builder m, const double *terms, int count, ir_value *x) {
    ir_value *sum = real(m, terms[count - 1]);
    for (int i = count - 2; i >= 0; i--) sum = fused(m, sum, x, real(m, terms[i]));
    return sum;
}

// Horner's rule in x^2, on two terms at a time.
static ir_value *horner_in_pairs(math_builder m, const double *terms, int count, ir_value *x) {
    ir_value *square = times(m, x, x);
    int top = count - 2 - count % 2;
    ir_value *sum = horner(m, terms + top, count - top, x);
    for (int i = top - 2; i >= 0; i -= 2) sum = fused(m, sum, square, horner(m, terms + i, 2, x));
    return sum;
}

static ir_value *evaluate(math_builder m, const double *terms, int count, ir_value *x) {
    if (count <= LONGEST_CHAIN) return horner(m, terms, count, x);
    // The lowest term comes last and alone, so that only one rounding is at the result's own scale.
    return fused(m, horner_in_pairs(m, terms + 1, count - 1, x), x, real(m, terms[0]));
}

ir_value *math_evaluate(math_builder m, const math_polynomial *p, ir_value *x) {
    return evaluate(m, p->terms, p->count, x);
}

ir_value *math_evaluate_odd(math_builder m, const math_polynomial *p, ir_value *x, ir_value *square) {
    // Only -0 added to -0 gives -0, so the cube of a zero has to be +0 where a negative number multiplies it.
    ir_value *cube = p->terms[0] < 0 ? fused(m, x, square, real(m, 0)) : times(m, x, square);
    return fused(m, cube, math_evaluate(m, p, square), x);
}

math_pair math_exact_sum(math_builder m, ir_value *large, ir_value *small) {
    ir_value *sum = plus(m, large, small);
    return (math_pair){sum, plus(m, minus(m, large, sum), small)};
}

// y.low may be NULL.
static math_pair wide_product(math_builder m, math_pair x, math_pair y) {
    ir_value *high = times(m, x.high, y.high);
    ir_value *low = fused(m, x.low, y.high, fused(m, x.high, y.high, negated(m, high)));
    return (math_pair){high, y.low ? fused(m, x.high, y.low, low) : low};
}

math_pair math_evaluate_wide(math_builder m, const math_polynomial *p, math_pair x) {
    math_pair square = wide_product(m, x, x);
    math_pair sum = {evaluate(m, p->terms + p->wide_count, p->count - p->wide_count, square.high), NULL};
    for (int i = p->wide_count - 1; i >= 0; i--) {
        math_pair product = wide_product(m, square, sum);
        sum = math_exact_sum(m, real(m, p->terms[i]), product.high);
        sum.low = plus(m, sum.low, plus(m, product.low, real(m, p->lows[i])));
    }
    return wide_product(m, x, sum);
}
