// workload.c: a block as a tree of its loops, whose counts are worked out where they depend only on the run.
#include "analysis/workload.h"

#include "analysis/cost.h"

enum { GUESSED_TRIPS = 32, MOST_TRIPS_BEFORE_EXIT = 256 };

static void add_block(arena *memory, ir_workload *self, const ir_block *block) {
    VEC_EACH (item, block->code) {
        const ir_value *op = *item;
        self->straight += (double)ir_op_cost(op);
        self->may_exit |= op->op == IR_UNTIL;
        for (size_t arm = op->rare; op->op == IR_IF && arm < 2; arm++) add_block(memory, self, op->blocks[arm]);
        if (op->op != IR_LOOP) continue;
        ir_workload *loop = ir_workload_new(memory, op->blocks[0]);
        loop->count = op->operands[0];
        VEC_PUSH(memory, &self->loops, loop);
    }
}

ir_workload *ir_workload_new(arena *memory, const ir_block *block) {
    ir_workload *self = NEW(memory, ir_workload);
    self->straight = 1;
    add_block(memory, self, block);
    return self;
}

static bool evaluate(const ir_value *value, unsigned depth, ir_oracle *ask, void *context, ir_scalar *result) {
    if (ir_is_const(value)) {
        *result = value->constant;
        return true;
    }
    if (!ir_is_pure(value->op)) return ask(value, context, result);
    ir_scalar operands[3] = {0};
    for (size_t i = 0; i < value->operand_count; i++)
        if (!depth || !evaluate(value->operands[i], depth - 1, ask, context, &operands[i])) return false;
    *result = ir_eval(value->op, value->operands[0]->type, value->type, operands[0], operands[1], operands[2]);
    return true;
}

double ir_workload_ops(const ir_workload *self, ir_oracle *ask, void *context) {
    double ops = self->straight;
    VEC_EACH (loop, self->loops) {
        ir_scalar count;
        int64_t trips =
            evaluate((*loop)->count, IR_DEEPEST_COUNT, ask, context, &count) ? MAX(count.i, 0) : GUESSED_TRIPS;
        if ((*loop)->may_exit) trips = MIN(trips, MOST_TRIPS_BEFORE_EXIT);
        ops += (double)trips * ir_workload_ops(*loop, ask, context);
    }
    return ops;
}
