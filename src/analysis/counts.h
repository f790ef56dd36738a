// counts.h: which params decide how often a loop runs.
#pragma once

#include "ir/kernel.h"

// Whether it is computed, in a few steps and without floats, from nothing but integer params and constants.
bool ir_is_from_params(const ir_value *value);
// Per param, whether some loop's count is computed from it and from nothing but params and constants. NULL if none is.
const bool *ir_find_counting_params(arena *memory, const ir_kernel *kernel);
