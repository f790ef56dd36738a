// permute.h: a `last` scatter to ranks. No two addresses are equal, and they cover the target up to their count, so
// each value is simply stored.
#pragma once

#include "lower/walk.h"

// Stores the computed scalars of an element of the output, if it has one at that address.
void permute_store(lowering *self, const plan_stage *stage, ir_value *address, ir_value *const *computed);
// For stored ranks, on a GPU. A CPU does better with its lists of pairs, which it prefetches.
void permute_by_ranks(lowering *self, const plan_stage *stage);
// For ranks that were never stored: runs the body in their order. The buffer `order` holds the element that has each.
void permute_by_order(lowering *self, const plan_stage *stage, uint32_t order);
// Gives their starting values to the elements beyond the last rank.
void permute_rest(lowering *self, const plan_stage *stage);
