// folds.h: loops whose trips only add terms to totals, by ops for which the order of the terms cannot show.
#pragma once

#include "base/table.h"
#include "ir/ir.h"

typedef struct {
    ir_op *ops;     // for each carried value
    bool *can_fail; // likewise, by overflow
    table depends;  // what comes from a total so far
} ir_fold;

// Returns false unless the loop is one, but for such overflows, and has no loop in it.
bool ir_find_fold(arena *memory, const ir_value *loop, ir_fold *fold);
// The term, if this op adds one to a total, subtracts it, or tests whether either overflows; else NULL.
// Sets `total` to that one's place.
const ir_value *ir_fold_summand(const ir_fold *fold, const ir_value *op, size_t *total);
