// circular.c: sin, cos and tan, from the sine and cosine of what is left after whole quarter turns. Up to their last
// few ops the three are the same straight code, so a kernel that takes several of one angle pays for it once.
#include "ir/math/functions.h"

// x = quadrant pi / 2 + rest. Only the quadrant's two low bits count.
typedef struct {
    ir_value *quadrant, *rest;
} angle;

// Cody and Waite's reduction, with pi / 2 in three words. They are all positive, so a -0 stays one.
static angle reduce_moderate(math_builder m, ir_value *x) {
    ir_value *shift = real(m, rounding_shift(m));
    ir_value *shifted = fused(m, x, real(m, M_2_PI), shift);
    ir_value *turns = minus(m, shifted, shift);
    ir_value *rest = x;
    for (int i = 0; i < 3; i++) rest = fused(m, turns, real(m, -m.format->half_pi_down[i]), rest);
    return (angle){to_bits(m, shifted), rest};
}

// Calls share one table. The search is short, so that building stays linear however many arrays there are.
static const ir_array *two_over_pi_table(math_builder m) {
    const ir_function *function = m.b->function;
    for (size_t age = 1; age <= MIN(function->arrays.count, 64); age++) {
        const ir_array *array = function->arrays.items[function->arrays.count - age];
        if (array->table == m.format->two_over_pi) return array;
    }
    return ir_array_new(m.b, (ir_array){.space = IR_SPACE_TABLE,
                                        .layout = ir_layout_of(m.format->integer),
                                        .length = m.format->two_over_pi_length,
                                        .table = m.format->two_over_pi});
}

// Three words of 2 / pi, from the bit that the last bit of x turns into a half turn. Earlier ones give whole turns.
static void load_window(math_builder m, ir_value *x_bits, ir_value *window[3]) {
    const math_format *format = m.format;
    const ir_array *table = two_over_pi_table(m);
    ir_value *exponent = ir_binary_int(m.b, IR_USHR, x_bits, format->fraction_bits);
    ir_value *start = ir_binary_int(m.b, IR_ADD, exponent, format->width - 2 - format->bias - format->fraction_bits);
    start = ir_binary_int(m.b, IR_MAX, start, 0); // inside the table for any x
    ir_value *index = ir_convert(m.b, IR_I32, ir_binary_int(m.b, IR_USHR, start, __builtin_ctz(format->width)));
    ir_value *complement = ir_binary_int(m.b, IR_XOR, start, -1); // shifts count modulo the width
    ir_value *word = ir_load(m.b, table, index, 0);
    for (int i = 0; i < 3; i++) {
        ir_value *next = ir_load(m.b, table, ir_binary_int(m.b, IR_ADD, index, i + 1), 0);
        ir_value *incoming = ir_binary(m.b, IR_USHR, ir_binary_int(m.b, IR_USHR, next, 1), complement);
        window[i] = ir_binary(m.b, IR_OR, ir_binary(m.b, IR_SHL, word, start), incoming);
        word = next;
    }
}

static ir_value *scaled_integer(math_builder m, ir_value *bits, int exponent) {
    return times(m, ir_convert(m.b, m.format->real, bits), real(m, ldexp(1, exponent)));
}

// Takes quarter turns in two integer words, with the point after the top two bits, and gives the distance from the
// nearest whole number in radians. The fraction is cut into three pieces that convert exactly.
static ir_value *fraction_in_radians(math_builder m, ir_value *high, ir_value *low) {
    int width = m.format->width, half = width / 2, cut = width / 4;
    ir_value *top = ir_binary_int(m.b, IR_SHR, ir_binary_int(m.b, IR_SHL, high, 2), cut + 2);
    ir_value *middle = ir_binary(m.b, IR_OR, ir_binary_int(m.b, IR_SHL, low_bits(m, high, cut), half),
                                 ir_binary_int(m.b, IR_USHR, low, half));
    math_pair sum =
        math_exact_sum(m, scaled_integer(m, top, 2 - width + cut), scaled_integer(m, middle, 2 - width - half));
    sum.low = plus(m, sum.low, scaled_integer(m, low_bits(m, low, half), 2 - 2 * width));
    ir_value *half_pi = real(m, m.format->half_pi[0]);
    ir_value *tail = fused(m, sum.high, real(m, m.format->half_pi[1]), times(m, sum.low, half_pi));
    return fused(m, sum.high, half_pi, tail);
}

// Payne and Hanek's reduction. Two words of product leave a whole mantissa even for the float that is nearest to a
// multiple of pi / 2, which cancels 30 bits in F32 and 62 in F64.
static angle reduce_huge(math_builder m, ir_value *x) {
    ir_builder *b = m.b;
    ir_value *bits = to_bits(m, absolute(m, x));
    ir_value *mantissa = ir_binary_int(b, IR_OR, fraction_of(m, bits), (int64_t)1 << m.format->fraction_bits);
    ir_value *window[3];
    load_window(m, bits, window);
    ir_value *partial = ir_binary(b, IR_MUL, mantissa, window[1]);
    ir_value *low = ir_binary(b, IR_ADD, partial, ir_binary(b, IR_UMULHI, mantissa, window[2]));
    ir_value *high =
        ir_binary(b, IR_ADD, ir_binary(b, IR_MUL, mantissa, window[0]), ir_binary(b, IR_UMULHI, mantissa, window[1]));
    high = ir_binary(b, IR_ADD, high, ir_convert(b, m.format->integer, ir_binary(b, IR_ULT, low, partial)));

    ir_value *rounded = ir_binary_int(b, IR_ADD, high, (int64_t)1 << (m.format->width - 3));
    ir_value *quadrant = ir_binary_int(b, IR_USHR, rounded, m.format->width - 2);
    quadrant = pick(m, below(m, x, 0), ir_binary(b, IR_SUB, integer(m, 0), quadrant), quadrant);
    ir_value *rest = times_sign_of(m, fraction_in_radians(m, high, low), x);
    return (angle){quadrant, fused(m, x, real(m, 0), rest)}; // NaN for an infinity
}

// What an angle gives, up to its sign.
typedef struct {
    ir_value *sine, *cosine;
} magnitudes;

static magnitudes evaluate(math_builder m, angle a) {
    ir_value *square = times(m, a.rest, a.rest);
    ir_value *sine = math_evaluate_odd(m, &m.format->sin, a.rest, square);
    ir_value *cosine = fused(m, square, math_evaluate(m, &m.format->cos, square), real(m, 1));
    ir_value *even = ir_binary_int(m.b, IR_EQ, low_bits(m, a.quadrant, 1), 0);
    return (magnitudes){pick(m, even, sine, cosine), pick(m, even, cosine, sine)};
}

static ir_value *flip_on_bit(math_builder m, ir_value *x, ir_value *bits, int bit) {
    return flip_sign(m, x, ir_binary_int(m.b, IR_SHL, bits, m.format->width - 1 - bit));
}

static ir_value *sine_of(math_builder m, angle a) { return flip_on_bit(m, evaluate(m, a).sine, a.quadrant, 1); }

static ir_value *cosine_of(math_builder m, angle a) {
    return flip_on_bit(m, evaluate(m, a).cosine, ir_binary_int(m.b, IR_ADD, a.quadrant, 1), 1);
}

static ir_value *tangent_of(math_builder m, angle a) {
    magnitudes sides = evaluate(m, a);
    return flip_on_bit(m, over(m, sides.sine, sides.cosine), a.quadrant, 0);
}

static ir_value *circular(math_builder m, ir_value *x, ir_value *(*function)(math_builder, angle)) {
    // Beyond this the last word of pi / 2 adds a rounding error of its own.
    double limit = m.format->real == IR_F32 ? 0x1p17 : 0x1p30;
    ir_value *usual = function(m, reduce_moderate(m, x));
    ir_region huge = begin_rare(m, above(m, absolute(m, x), limit));
    otherwise(m, huge, function(m, reduce_huge(m, x)));
    return finish(m, huge, usual);
}

ir_value *math_sin(math_builder m, ir_value *x) { return circular(m, x, sine_of); }

ir_value *math_cos(math_builder m, ir_value *x) { return circular(m, x, cosine_of); }

ir_value *math_tan(math_builder m, ir_value *x) { return circular(m, x, tangent_of); }
