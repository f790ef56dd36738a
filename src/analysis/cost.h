// cost.h: rough work, in units of one simple op on one element. It steers choices and never affects a result.
#pragma once

#include "ir/ir.h"

uint64_t ir_op_cost(const ir_value *op); // without its blocks
uint64_t ir_block_cost(const ir_block *block);

// How often a condition that each trip of a loop tests will hold, as far as its form tells.
typedef enum { IR_EVEN_ODDS, IR_NEARLY_NEVER, IR_NEARLY_ALWAYS } ir_odds;
ir_odds ir_odds_in_loop(const ir_value *condition);
