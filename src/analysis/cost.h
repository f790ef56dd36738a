// cost.h: rough work, in units of one simple op on one element. It steers choices and never affects a result.
#pragma once

#include "ir/ir.h"

uint64_t ir_op_cost(const ir_value *op); // without its blocks
uint64_t ir_block_cost(const ir_block *block);
