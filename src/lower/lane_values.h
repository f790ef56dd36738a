// lane_values.h: what a group's body computes from the lane alone is the same in every group, so a task computes it
// once and keeps it in shared arrays: a table of twiddles, a permutation.
#pragma once

#include "lower/element.h"

typedef struct {
    const ir_function *body;
    uint32_t *costs; // by id: of a value that depends on no more than the lane, with all that it needs; else UINT32_MAX
    const ir_array **kept; // by id
} lane_values;

// Computes and stores them for `width` lanes, which may be those of several groups.
lane_values lane_values_keep(lowering *lowered, const ir_function *body, uint32_t group_size, uint32_t width);
// For a rewriter of the same body. Returns whether the op's value is kept, and if so loads it.
bool lane_values_load(const lane_values *self, rewriter *r, const ir_value *op, ir_value *slot);
