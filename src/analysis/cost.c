// cost.c: the estimates.
#include "analysis/cost.h"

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
