// cost.h: rough work, in units of one simple op on one element. It steers choices and never affects a result.
#pragma once

#include "ir/ir.h"

uint64_t ir_op_cost(const ir_value *op); // without its blocks
uint64_t ir_block_cost(const ir_block *block);
// Of a check's condition, the test for overflow that it implies, if there is one: the rest is the guard of a flattened
// arm, which may hold often. Otherwise the condition itself.
const ir_value *ir_unguarded(const ir_value *failed);
