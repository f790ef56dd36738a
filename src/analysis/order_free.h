// order_free.h: merges whose tree cannot show, so that values may be merged in any order.
#pragma once

#include "ir/ir.h"

bool ir_is_order_free(ir_op op); // exact, associative and commutative
// The op that merges each scalar, if any `count` of these leaves give the same bits in any order and cannot fail.
// Otherwise NULL.
const ir_op *ir_order_free_ops(arena *memory, const ir_function *merge, ir_list leaf, int64_t count);
ir_scalar ir_order_free_identity(ir_op op, ir_type type);
