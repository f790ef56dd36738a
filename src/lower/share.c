// share.c: a task is as small as is worth a thread's while, so that uneven elements even out.
#include "lower/share.h"

#include "analysis/cost.h"

enum { TASKS_PER_WORKER = 16, DEEPEST_COUNT = 6 };

// As it is for the first element, or NULL if it depends on more than that and on integer params.
static ir_value *in_setup(lowering *self, const ir_value *value, int depth) {
    ir_builder *b = &self->host;
    if (ir_is_float(value->type) || depth > DEEPEST_COUNT) return NULL;
    if (ir_is_const(value)) return ir_const(b, value->type, value->constant);
    if (value->op == IR_COORD || value->op == IR_ELEMENT) return ir_int(b, value->type, 0);
    if (value->op == IR_PARAM) return ir_convert(b, value->type, lower_host_scalar(self, value->index, value->type));
    ir_value *operands[3];
    for (size_t i = 0; ir_is_pure(value->op) && i < value->operand_count; i++)
        if (!(operands[i] = in_setup(self, value->operands[i], depth + 1))) return NULL;
    ir_value shape = {.op = value->op, .type = value->type};
    return ir_is_pure(value->op) ? ir_emit(b, shape, operands, value->operand_count) : NULL;
}

static ir_value *up_to_a_task(ir_builder *b, ir_value *number) {
    return ir_binary_int(b, IR_MIN, ir_binary_int(b, IR_MAX, number, 0), LOWER_LEAST_TASK_COST);
}

// Of the loops whose counts the setup knows. One that may end early is left to the guess.
static ir_value *cost_of_loops(lowering *self, const ir_block *block) {
    ir_builder *b = &self->host;
    ir_value *cost = ir_i64(b, 0);
    VEC_EACH (item, block->code) {
        const ir_value *op = *item;
        for (size_t arm = op->rare; op->op == IR_IF && arm < 2; arm++)
            cost = ir_binary(b, IR_ADD, cost, cost_of_loops(self, op->blocks[arm]));
        if (op->op != IR_LOOP) continue;
        ir_value *trips = ir_ends_early(op->blocks[0]) ? NULL : in_setup(self, op->operands[0], 0);
        ir_value *trip =
            ir_binary_int(b, IR_MAX, cost_of_loops(self, op->blocks[0]), (int64_t)ir_block_cost(op->blocks[0]));
        trips = trips ? up_to_a_task(b, ir_convert(b, IR_I64, trips)) : ir_i64(b, 1);
        cost = ir_binary(b, IR_ADD, cost, up_to_a_task(b, ir_binary(b, IR_MUL, trips, up_to_a_task(b, trip))));
    }
    return cost;
}

static ir_value *items_worth_a_task(ir_builder *b, ir_value *cost) {
    return ir_binary_int(b, IR_ADD, ir_binary(b, IR_DIV, ir_i64(b, LOWER_LEAST_TASK_COST), cost), 1);
}

ir_value *lower_host_least(lowering *self, uint64_t cost, const ir_function *body, int64_t size) {
    ir_builder *b = &self->host;
    ir_value *of_loops = ir_binary_int(b, IR_MUL, cost_of_loops(self, &body->body), size);
    return items_worth_a_task(b, ir_binary_int(b, IR_MAX, of_loops, (int64_t)cost));
}

ir_value *lower_host_share(lowering *self, ir_value *count, uint64_t cost, ir_value *least, ir_value *granule) {
    ir_builder *b = &self->host;
    ir_value *even = lower_divide_up(b, count, ir_i64(b, (int64_t)self->target->workers * TASKS_PER_WORKER));
    ir_value *share = ir_binary_int(b, IR_MIN, even, (int64_t)(LOWER_MOST_TASK_COST / cost));
    share = ir_binary(b, IR_MAX, share, least ? least : items_worth_a_task(b, ir_i64(b, (int64_t)cost)));
    return lower_round_up(b, share, granule);
}

uint32_t lower_block_size(uint32_t most, uint64_t cost) {
    return (uint32_t)MAX(1, MIN(most, LOWER_MOST_TASK_COST / cost) / LOWER_GRANULE) * LOWER_GRANULE;
}

ir_value *lower_host_turn(lowering *self, ir_value *count, uint32_t most, uint64_t cost) {
    ir_value *share = lower_host_share(self, count, cost, NULL, ir_i64(&self->host, LOWER_GRANULE));
    return ir_binary_int(&self->host, IR_MIN,
                         ir_binary_int(&self->host, IR_MAX, share, lower_block_size(most / 4, cost)), most);
}

lower_range lower_nth_range(ir_builder *b, ir_value *number, ir_value *size, ir_value *count) {
    // In 64 bits, since the last run may reach beyond the largest I32.
    ir_value *wide_size = ir_convert(b, IR_I64, size);
    ir_value *first = ir_binary(b, IR_MUL, ir_convert(b, IR_I64, number), wide_size);
    ir_value *end = ir_binary(b, IR_MIN, ir_binary(b, IR_ADD, first, wide_size), ir_convert(b, IR_I64, count));
    return (lower_range){ir_convert(b, count->type, first), ir_convert(b, count->type, end)};
}

lower_range lower_task_range(lowering *self, ir_value *host_share, ir_value *host_count, ir_type type) {
    ir_value *share = lower_pass(self, host_share, IR_I64), *count = lower_pass(self, host_count, type);
    return lower_nth_range(&self->code, lower_task(self, IR_I64), share, count);
}
