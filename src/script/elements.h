// elements.h: between the host's Int and F64 and the scalars that kernels work on.
#pragma once

#include "grid/module.h"

static inline size_t script_element_bytes(grid_type type) { return type == GRID_INT || type == GRID_F64 ? 8 : 4; }
static inline bool script_is_real(grid_type type) { return type == GRID_F32 || type == GRID_F64; }

// The value as a kernel's scalar. False if it is an integer that does not fit.
bool script_narrow(grid_type type, ir_scalar value, ir_scalar *narrow);
// Gives the index of the first value that does not fit, or else `count`.
size_t script_store_elements(grid_type type, void *elements, const ir_scalar *values, size_t count);
void script_load_elements(grid_type type, const void *elements, ir_scalar *values, size_t count);
// Adds them in order, as the host's type. Gives the index of the one that overflows the total so far, or else `count`.
size_t script_sum_elements(grid_type type, const void *elements, size_t count, ir_scalar *total);
