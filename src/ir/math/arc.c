// arc.c: asin, acos, atan and atan2. Each is some quarter turns plus or minus an odd polynomial of a small argument.
#include "ir/math/functions.h"

// `count` is 0, 1 or 2.
static ir_value *add_quarter_turns(math_builder m, ir_value *count, ir_value *x) {
    return fused(m, count, real(m, m.format->half_pi[0]), fused(m, count, real(m, m.format->half_pi[1]), x));
}

static ir_value *one_if(math_builder m, ir_value *condition) { return pick(m, condition, real(m, 1), real(m, 0)); }

// asin |x| or, where `steep`, acos |x| = 2 asin sqrt((1 - |x|) / 2).
typedef struct {
    ir_value *steep, *angle;
} arc;

static arc arc_of(math_builder m, ir_value *x) {
    ir_value *size = absolute(m, x);
    // Past 1 / 2, so that the doubled angle stays below 1, where its last place is no larger than asin's.
    ir_value *steep = above(m, size, 0.5625);
    ir_value *folded = fused(m, size, real(m, -0.5), real(m, 0.5));
    ir_value *sine = pick(m, steep, ir_unary(m.b, IR_SQRT, folded), size);
    ir_value *angle = math_evaluate_odd(m, &m.format->asin, sine, pick(m, steep, folded, times(m, x, x)));
    return (arc){steep, pick(m, steep, plus(m, angle, angle), angle)};
}

// pi / 2 - x where `condition` holds, else x.
static ir_value *complement_if(math_builder m, ir_value *condition, ir_value *x) {
    return pick(m, condition, add_quarter_turns(m, real(m, 1), negated(m, x)), x);
}

ir_value *math_asin(math_builder m, ir_value *x) {
    arc a = arc_of(m, x);
    return times_sign_of(m, complement_if(m, a.steep, a.angle), x);
}

ir_value *math_acos(math_builder m, ir_value *x) {
    arc a = arc_of(m, x);
    ir_value *turns = pick(m, a.steep, pick(m, below(m, x, 0), real(m, 2), real(m, 0)), real(m, 1));
    return add_quarter_turns(m, turns, times_sign_of(m, pick(m, a.steep, a.angle, negated(m, a.angle)), x));
}

static ir_value *atan_to_one(math_builder m, ir_value *x) {
    return math_evaluate_odd(m, &m.format->atan, x, times(m, x, x));
}

ir_value *math_atan(math_builder m, ir_value *x) {
    ir_value *size = absolute(m, x);
    ir_value *steep = above(m, size, 1);
    ir_value *angle = atan_to_one(m, pick(m, steep, over(m, real(m, 1), size), size));
    return times_sign_of(m, complement_if(m, steep, angle), x);
}

// small / large, but 0 for two zeros and 1 for two infinities.
static ir_value *slope(math_builder m, ir_value *small, ir_value *large) {
    ir_value *quotient = over(m, small, large);
    ir_region undefined = begin_rare(m, ir_binary(m.b, IR_FNE, quotient, quotient));
    otherwise(m, undefined, pick(m, same(m, small, large), one_if(m, above(m, small, 0)), quotient));
    return finish(m, undefined, quotient);
}

ir_value *math_atan2(math_builder m, ir_value *y, ir_value *x) {
    ir_value *run = absolute(m, x), *rise = absolute(m, y);
    ir_value *steep = less(m, run, rise);
    ir_value *angle = atan_to_one(m, slope(m, pick(m, steep, run, rise), pick(m, steep, rise, run)));
    ir_value *leftwards = ir_binary_int(m.b, IR_LT, to_bits(m, x), 0);
    ir_value *turns = pick(m, steep, real(m, 1), pick(m, leftwards, real(m, 2), real(m, 0)));
    ir_value *offset = times_sign_of(m, pick(m, steep, negated(m, angle), angle), x);
    return times_sign_of(m, add_quarter_turns(m, turns, offset), y);
}
