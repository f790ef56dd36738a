// logarithm.c: log, log2 and pow. Each starts from x = 2^exponent (1 + fraction), with 1 + fraction between sqrt(1/2)
// and sqrt(2). Zero, infinity and NaN become an exponent of -inf, inf and NaN, which the common path carries through.
#include "ir/math/functions.h"

typedef struct {
    ir_value *exponent, *fraction;
} factors;

// Of a positive normal number. The fraction is in range for any bits.
static factors factor_normal(math_builder m, ir_value *x) {
    ir_value *lowest = to_bits(m, real(m, M_SQRT1_2));
    ir_value *distance = ir_binary(m.b, IR_SUB, to_bits(m, x), lowest);
    ir_value *exponent = ir_binary_int(m.b, IR_SHR, distance, m.format->fraction_bits);
    ir_value *mantissa = from_bits(m, ir_binary(m.b, IR_ADD, fraction_of(m, distance), lowest));
    // By way of I32, since AVX2 cannot convert an I64.
    return (factors){ir_convert(m.b, m.format->real, ir_convert(m.b, IR_I32, exponent)),
                     minus(m, mantissa, real(m, 1))};
}

static factors factor_any(math_builder m, ir_value *x) {
    int lift = m.format->fraction_bits;
    ir_value *tiny = below(m, x, least_normal(m));
    factors parts = factor_normal(m, pick(m, tiny, times(m, x, real(m, ldexp(1, lift))), x));
    ir_value *offset = pick(m, tiny, real(m, -lift), real(m, 0));
    offset = pick(m, below(m, x, INFINITY), offset, x);
    offset = pick(m, above(m, x, 0), offset, pick(m, equals(m, x, 0), real(m, -INFINITY), real(m, NAN)));
    return (factors){plus(m, parts.exponent, offset), parts.fraction};
}

// Anything but a positive normal number.
static ir_value *is_unusual(math_builder m, ir_value *x) {
    ir_value *least = to_bits(m, real(m, least_normal(m)));
    ir_value *span = ir_binary(m.b, IR_SUB, to_bits(m, real(m, INFINITY)), least);
    return ir_binary(m.b, IR_ULE, span, ir_binary(m.b, IR_SUB, to_bits(m, x), least));
}

static void yield_factors(math_builder m, factors parts) {
    ir_yield(m.b, parts.exponent);
    ir_yield(m.b, parts.fraction);
}

static factors factor(math_builder m, ir_value *x, ir_value *unusual, bool ignore_sign) {
    ir_region choice = begin_rare(m, unusual);
    yield_factors(m, factor_any(m, ignore_sign ? absolute(m, x) : x));
    ir_else(m.b, choice);
    yield_factors(m, factor_normal(m, x));
    ir_value **results = ir_end(m.b, choice);
    return (factors){results[0], results[1]};
}

ir_value *math_log(math_builder m, ir_value *x) {
    factors parts = factor(m, x, is_unusual(m, x), false);
    ir_value *f = parts.fraction;
    ir_value *of_mantissa = fused(m, times(m, f, f), math_evaluate(m, &m.format->log, f), f);
    return fused(m, parts.exponent, real(m, m.format->ln2[0]), of_mantissa);
}

static ir_value *log2_mantissa(math_builder m, ir_value *fraction) {
    return fused(m, fraction, math_evaluate(m, &m.format->log2, fraction), fraction);
}

ir_value *math_log2(math_builder m, ir_value *x) {
    factors parts = factor(m, x, is_unusual(m, x), false);
    return plus(m, parts.exponent, log2_mantissa(m, parts.fraction));
}

// 1 + f = (1 + s) / (1 - s) for s = f / (2 + f), whose series falls fast enough that few terms need two words.
static math_pair log2_wide(math_builder m, factors parts) {
    ir_value *f = parts.fraction;
    ir_value *reciprocal = over(m, real(m, 1), plus(m, f, real(m, 2)));
    ir_value *s = times(m, f, reciprocal);
    ir_value *residue = fused(m, negated(m, s), f, fused(m, s, real(m, -2), f));
    math_pair of_mantissa = math_evaluate_wide(m, &m.format->log2_wide, (math_pair){s, times(m, residue, reciprocal)});
    math_pair sum = math_exact_sum(m, parts.exponent, of_mantissa.high);
    return (math_pair){sum.high, plus(m, sum.low, of_mantissa.low)};
}

// log2(x) as a pair, and roughly as one number, which alone is right when it is infinite.
typedef struct {
    math_pair pair;
    ir_value *rough;
} logarithm;

static void yield_logarithm(math_builder m, math_pair pair, ir_value *rough) {
    ir_yield(m.b, pair.high);
    ir_yield(m.b, pair.low);
    ir_yield(m.b, rough);
}

// y multiplies the logarithm's error, so a small one, such as a gamma, can do with the plain polynomial.
static logarithm log2_for_power(math_builder m, factors parts, ir_value *y) {
    ir_region choice = ir_begin_if(m.b, below(m, absolute(m, y), 2.5));
    ir_value *of_mantissa = log2_mantissa(m, parts.fraction);
    yield_logarithm(m, (math_pair){parts.exponent, of_mantissa}, plus(m, parts.exponent, of_mantissa));
    ir_else(m.b, choice);
    math_pair wide = log2_wide(m, parts);
    yield_logarithm(m, wide, wide.high);
    ir_value **results = ir_end(m.b, choice);
    return (logarithm){{results[0], results[1]}, results[2]};
}

static ir_value *is_whole(math_builder m, ir_value *x) { return same(m, ir_unary(m.b, IR_TRUNC, x), x); }

// From 2^(y log2 |x|) to C's pow.
static ir_value *apply_special_cases(math_builder m, ir_value *x, ir_value *y, ir_value *magnitude) {
    ir_value *whole = is_whole(m, y);
    ir_value *odd = both(m, whole, ir_not(m.b, is_whole(m, times(m, y, real(m, 0.5)))));
    ir_value *result = pick(m, odd, times_sign_of(m, magnitude, x), magnitude);
    ir_value *finite_negative = both(m, below(m, x, 0), above(m, x, -INFINITY));
    result = pick(m, both(m, finite_negative, ir_not(m.b, whole)), real(m, NAN), result);
    ir_value *base = pick(m, equals(m, absolute(m, y), INFINITY), absolute(m, x), x);
    return pick(m, either(m, equals(m, y, 0), equals(m, base, 1)), real(m, 1), result);
}

static ir_value *general_power(math_builder m, ir_value *x, ir_value *y) {
    ir_value *unusual = is_unusual(m, x);
    logarithm of_x = log2_for_power(m, factor(m, x, unusual, true), y);
    math_exponent n = math_round_product(m, y, of_x.rough);
    ir_value *rest = fused(m, y, of_x.pair.low, fused(m, y, of_x.pair.high, negated(m, n.whole)));
    ir_value *mantissa = math_exp2_fraction(m, rest);

    // A root of a normal number is never far, so for a constant y < 1 only the test of x remains.
    ir_value *y_size = absolute(m, y);
    ir_value *far = both(m, above(m, y_size, 0.98), math_is_far(m, n));
    ir_region special = begin_rare(m, either(m, either(m, unusual, far), ir_not(m.b, below(m, y_size, INFINITY))));
    otherwise(m, special, apply_special_cases(m, x, y, math_scale_far(m, mantissa, n)));
    return finish(m, special, math_scale_near(m, mantissa, n));
}

ir_value *math_pow(math_builder m, ir_value *x, ir_value *y) {
    // People expect the first two powers to be exact, and a constant y leaves nothing else of this function.
    ir_value *squared = equals(m, y, 2);
    ir_region simple = ir_begin_if(m.b, either(m, squared, equals(m, y, 1)));
    otherwise(m, simple, pick(m, squared, times(m, x, x), x));
    // Black pixels are too common for the rare path, so a 1 goes through in their place.
    ir_value *zero = both(m, ir_binary_int(m.b, IR_EQ, to_bits(m, x), 0), above(m, y, 0));
    ir_value *power = general_power(m, pick(m, zero, real(m, 1), x), y);
    return finish(m, simple, pick(m, zero, real(m, 0), power));
}
