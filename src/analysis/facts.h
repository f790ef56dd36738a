// facts.h: what intervals prove about a launch, given its real params. Facts say how ops may be rewritten, never what
// a param is, so launches of very different sizes mostly prove the same ones and share their code.
#pragma once

#include "analysis/interval.h"

typedef uint16_t ir_fact;
enum {
    IR_FACT_FALSE = 1 << 0, // of a Bool, or of a check's condition
    IR_FACT_TRUE = 1 << 1,
    IR_FACT_IS_FIRST = 1 << 2, // a minimum, maximum or remainder that gives that operand
    IR_FACT_IS_SECOND = 1 << 3,
    IR_FACT_UNSIGNED = 1 << 4, // a division with no negative operand
    IR_FACT_QUOTIENT_IS_1 = 1 << 5,
    IR_FACT_QUOTIENT_BELOW_3 = 1 << 6,
    IR_FACT_FITS_32 = 1 << 7,     // an op on I64s that gives the same on I32s; an index; bounds; a carried value
    IR_FACT_NEVER_RUNS = 1 << 8,  // the block of a loop or foreach, in which every fact holds
    IR_FACT_BRIEF = 1 << 9,       // a loop that ends soon enough to need no look at the flag
    IR_FACT_SATURATES = 1 << 10,  // as IR_FACT_FITS_32, with operands that come from floats converted to I32s at once
    IR_FACT_BY_BYTE = 1 << 11,    // see IR_BY_BYTE
    IR_FACT_MANY_TRIPS = 1 << 12, // see IR_MANY_TRIPS
};

static inline bool ir_is_long_from_float(const ir_value *value) {
    return value->op == IR_CONVERT && value->type == IR_I64 && ir_is_float(value->operands[0]->type);
}

// Fills one fact set and one interval for each id. Allocates nothing.
void ir_find_facts(const ir_function *function, const ir_scalar *params, int64_t tasks, interval *intervals,
                   ir_fact *facts);
// The intervals that hold whatever the params are.
const interval *ir_find_intervals(arena *memory, const ir_function *function);
