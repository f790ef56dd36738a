// share.c: a task is as small as is worth a thread's while, so that uneven elements even out.
#include "lower/share.h"

#include "analysis/workload.h"

enum { TASKS_PER_WORKER = 16 };

// As it is for the first element, or NULL if it depends on more than that and on integer params.
static ir_value *from_params(lowering *self, ir_builder *b, const ir_value *value, int depth) {
    if (ir_is_float(value->type) || depth > IR_DEEPEST_COUNT) return NULL;
    if (ir_is_const(value)) return ir_const(b, value->type, value->constant);
    if (value->op == IR_COORD || value->op == IR_ELEMENT) return ir_int(b, value->type, 0);
    if (value->op == IR_PARAM)
        return ir_convert(b, value->type,
                          (b == &self->host ? lower_host_scalar : lower_scalar)(self, value->index, value->type));
    ir_value *operands[3];
    for (size_t i = 0; ir_is_pure(value->op) && i < value->operand_count; i++)
        if (!(operands[i] = from_params(self, b, value->operands[i], depth + 1))) return NULL;
    ir_value shape = {.op = value->op, .type = value->type};
    return ir_is_pure(value->op) ? ir_emit(b, shape, operands, value->operand_count) : NULL;
}

ir_value *lower_host_number(lowering *self, const ir_value *value) {
    ir_value *number = from_params(self, &self->host, value, 0);
    return number ? ir_convert(&self->host, IR_I64, number) : NULL;
}

ir_value *lower_number(lowering *self, const ir_value *value) { return from_params(self, &self->code, value, 0); }

static ir_value *up_to_a_task(ir_builder *b, ir_value *number) {
    return ir_binary_int(b, IR_MIN, ir_binary_int(b, IR_MAX, number, 0), LOWER_LEAST_TASK_COST);
}

// A loop counts once if the setup does not know its count, or if it may end early.
static ir_value *cost_in_setup(lowering *self, const ir_workload *work) {
    ir_builder *b = &self->host;
    ir_value *cost = ir_i64(b, (int64_t)work->straight);
    VEC_EACH (loop, work->loops) {
        ir_value *trips = (*loop)->may_exit ? NULL : lower_host_number(self, (*loop)->count);
        trips = trips ? up_to_a_task(b, trips) : ir_i64(b, 1);
        cost = ir_binary(b, IR_ADD, cost, ir_binary(b, IR_MUL, trips, cost_in_setup(self, *loop)));
    }
    return up_to_a_task(b, cost);
}

static ir_value *items_worth_a_task(ir_builder *b, ir_value *cost) {
    return ir_binary_int(b, IR_ADD, ir_binary(b, IR_DIV, ir_i64(b, LOWER_LEAST_TASK_COST), cost), 1);
}

ir_value *lower_host_least(lowering *self, uint64_t cost, const ir_function *body, int64_t size) {
    ir_builder *b = &self->host;
    ir_value *known = ir_binary_int(b, IR_MUL, cost_in_setup(self, ir_workload_new(self->memory, &body->body)), size);
    return items_worth_a_task(b, ir_binary_int(b, IR_MAX, known, (int64_t)cost));
}

ir_value *lower_guessed_least(lowering *self, uint64_t cost) {
    return items_worth_a_task(&self->host, ir_i64(&self->host, (int64_t)cost));
}

ir_value *lower_host_share(lowering *self, ir_value *count, uint64_t cost, ir_value *least, ir_value *granule) {
    ir_builder *b = &self->host;
    ir_value *even = lower_divide_up(b, count, ir_i64(b, (int64_t)self->target->workers * TASKS_PER_WORKER));
    ir_value *share = ir_binary_int(b, IR_MIN, even, (int64_t)(LOWER_MOST_TASK_COST / cost));
    return lower_round_up(b, ir_binary(b, IR_MAX, share, least), granule);
}

uint32_t lower_block_size(uint32_t most, uint64_t cost) {
    return (uint32_t)MAX(1, MIN(most, LOWER_MOST_TASK_COST / cost) / LOWER_GRANULE) * LOWER_GRANULE;
}

ir_value *lower_host_turn(lowering *self, ir_value *count, uint32_t most, uint64_t cost) {
    ir_value *share =
        lower_host_share(self, count, cost, lower_guessed_least(self, cost), ir_i64(&self->host, LOWER_GRANULE));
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
