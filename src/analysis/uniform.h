// uniform.h: which values may differ between the elements that run together.
#pragma once

#include "ir/ir.h"

// A flag for each id. A value that does not vary is the same for all the elements that reach it together.
// The flag of a loop or an if says whether those elements may part ways in it.
const bool *ir_find_varying(arena *memory, const ir_function *function);
// Revises `varies` inside one loop, supposing that the ops marked in `is_agreed` give one value for all elements.
// Marking the loop supposes that of its count.
void ir_find_varying_again(const ir_value *loop, const uint32_t *uses, const bool *is_agreed, bool *varies);
// Revises `varies` inside a loop with no loop in it, for its trips running at once.
void ir_vary_trips(const ir_value *loop, bool *varies);
bool ir_varies_within(const bool *varies, const ir_value *region); // anything in it, or that it gives
// Whether neighbouring elements are far apart, as far as the form of the index tells.
bool ir_has_stride(const bool *varies, const ir_value *index);
// Whether a value that varies is a foreach's index, plus or minus values that do not.
bool ir_is_consecutive(const bool *varies, const ir_value *index);
// For each id, how many operands and yields are that value.
const uint32_t *ir_count_uses(arena *memory, const ir_function *function);
