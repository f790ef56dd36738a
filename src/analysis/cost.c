// cost.c: the estimates.
#include "analysis/cost.h"

#include "analysis/interval.h"

enum { GUESSED_TRIPS = 64, MOST_TRIPS = 1 << 16, MOST_COST = 1 << 30 };

uint64_t ir_op_cost(const ir_value *op) {
    switch (op->op) {
    case IR_DIV:
    case IR_REM:
    case IR_UDIV:
    case IR_UREM: return ir_is_const(op->operands[1]) ? 5 : 16;
    case IR_FDIV:
    case IR_SQRT: return 8;
    case IR_MUL_OVERFLOWS:
    case IR_MULHI:
    case IR_UMULHI:
    case IR_READ: return 4;
    case IR_ATOMIC:
    case IR_ACCUMULATE:
    case IR_EMIT: return 32;
    case IR_STORE: return op->operand_count;
    case IR_PARAM:
    case IR_BITCAST: return 0;
    default: return 1;
    }
}

uint64_t ir_block_cost(const ir_block *block) {
    uint64_t cost = 0;
    VEC_EACH (item, block->code) {
        const ir_value *op = *item;
        cost += ir_op_cost(op);
        if (op->op == IR_IF) cost += (op->rare ? 0 : ir_block_cost(op->blocks[0])) + ir_block_cost(op->blocks[1]);
        if (op->op != IR_LOOP) continue;
        const ir_value *count = op->operands[0];
        int64_t trips = ir_is_const(count) ? MAX(0, MIN(count->constant.i, MOST_TRIPS)) : GUESSED_TRIPS;
        cost += (uint64_t)trips * ir_block_cost(op->blocks[0]);
    }
    return MIN(cost, MOST_COST);
}

static bool counts_trips(const ir_value *value) {
    if (value->op == IR_CONVERT) value = value->operands[0];
    if (value->op == IR_ADD && ir_is_const(value->operands[1])) value = value->operands[0];
    return ir_is_trip(value);
}

// Whether the first is a square or a length, and the second just keeps it from 0.
static bool is_size_and_margin(const ir_value *size, const ir_value *margin) {
    return ir_is_const(margin) && interval_float_floor(margin) < 1e-5 && interval_float_floor(size) >= 0;
}

ir_odds ir_odds_in_loop(const ir_value *condition) {
    ir_value *const *operands = condition->operands;
    ir_odds of_equality = condition->op == IR_NE || condition->op == IR_FNE ? IR_NEARLY_ALWAYS : IR_NEARLY_NEVER;
    switch (condition->op) {
    case IR_EQ:
    case IR_NE: return counts_trips(operands[0]) || counts_trips(operands[1]) ? of_equality : IR_EVEN_ODDS;
    case IR_FEQ:
    case IR_FNE: return is_size_and_margin(operands[0], operands[1]) ? of_equality : IR_EVEN_ODDS;
    case IR_FLT:
    case IR_FLE:
        if (is_size_and_margin(operands[0], operands[1])) return IR_NEARLY_NEVER;
        return is_size_and_margin(operands[1], operands[0]) ? IR_NEARLY_ALWAYS : IR_EVEN_ODDS;
    default: return IR_EVEN_ODDS;
    }
}
