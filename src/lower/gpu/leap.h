// leap.h: what adding a piece of floats, one after another, does to a total, found without knowing the total.
//
// While a total stays between two neighbouring powers of two, each sum is rounded to the same grid. It then moves by a
// number of steps that depends only on the float that is added and, in a tie, on whether the total is even or odd. So
// one even total and one odd one, from the middle of that binade, stand for all the others that do not leave it. A
// piece has a leap for each of 32 binades, from just above its largest float. Further up, a Float total no longer
// moves.
#pragma once

#include "lower/gpu/team.h"

// A leap is a list of integers that are as wide as the floats.
enum {
    LEAP_EVEN, // the steps from an even total to the end
    LEAP_ODD,
    LEAP_LOW, // the farthest that it strays
    LEAP_HIGH,
    LEAP_LEAST, // the bits of the extreme floats
    LEAP_MOST,
    LEAP_PARTS
};

ir_layout leap_layout(arena *memory, ir_type real);

// The extremes of some floats are two integers that are combined by their maximum.
ir_list leap_extremes_of(lowering *lowered, ir_value *real);
// This lane's leap over `count` floats in workgroup memory, which is a multiple of 16.
ir_list leap_measure(const team *threads, const ir_array *reals, ir_value *start, uint32_t count, ir_list extremes);

ir_value *leap_lane(ir_builder *b, ir_value *total); // whose leap is the one for that total
// What the leap adds to the bits of an even total and of an odd one, if they have the sign and the binade of this one.
ir_list leap_moves(lowering *lowered, ir_list leap, ir_value *total);
ir_list leap_chain(lowering *lowered, ir_list earlier, ir_list later); // the moves of two pieces together
ir_value *leap_apply(ir_builder *b, ir_list moves, ir_value *total);
ir_value *leap_holds(ir_builder *b, ir_list leap, ir_value *total); // whether that gives the sum
