// speculate.c: in a long loop with a light body, the branch that may end it costs as much as an op, and waits as long
// as several. So trips go in bursts with one branch for all. Those past the end are harmless, since they only compute,
// and the burst that holds the end is run again trip by trip.
#include "analysis/cost.h"
#include "lower/variant.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

enum {
    LEAD = 16, // trips that go one by one, since most loops that end early end by then
    BURST = 8,
    HEAVIEST_TRIP = 16,
    FEWEST_TRIPS = 64,
};

static bool is_worth_it(const ir_value *op) {
    if (op->op != IR_LOOP || (ir_is_const(op->operands[0]) && op->operands[0]->constant.i < FEWEST_TRIPS)) return false;
    const ir_block *body = op->blocks[0];
    VEC_EACH (inner, body->code)
        if (!ir_is_pure((*inner)->op) && (*inner)->op != IR_UNTIL) return false;
    return ir_contains(body, IR_UNTIL) && ir_block_cost(body) <= HEAVIEST_TRIP;
}

// What a loop carries, followed by how many trips it has made.
typedef ir_list progress;

static ir_value *trips_of(progress so_far) { return so_far.items[so_far.count - 1]; }

// With `ends`, the trip adds its reasons to end to that instead of acting on them.
static progress run_trip(rewriter *r, const ir_block *body, progress so_far, ir_value **ends) {
    rewrite_set(r, body->args.items[0], trips_of(so_far));
    rewrite_set_all(r, (ir_list){body->args.items + 1, body->args.count - 1, 0}, so_far.items);
    VEC_EACH (op, body->code) {
        if (ends && (*op)->op == IR_UNTIL)
            *ends = ir_binary(r->b, IR_OR, *ends, rewrite_get(r, (*op)->operands[0]));
        else
            rewrite_copy(r, *op);
    }
    progress next = {0};
    VEC_EACH (yielded, body->yields) VEC_PUSH(r->b->memory, &next, rewrite_get(r, *yielded));
    VEC_PUSH(r->b->memory, &next, ir_binary_int(r->b, IR_ADD, trips_of(so_far), 1));
    return next;
}

// A burst in which the loop would end counts for nothing.
static progress run_bursts(rewriter *r, const ir_block *body, progress so_far, ir_value *count, int length) {
    ir_builder *b = r->b;
    ir_region loop = ir_begin_loop(b, count);
    VEC_EACH (value, so_far) ir_carry(b, loop, *value);
    so_far.items = b->block->args.items + 1;
    ir_value *ends = ir_bool(b, false);
    for (int trip = 0; trip < length; trip++) so_far = run_trip(r, body, so_far, length > 1 ? &ends : NULL);
    if (length > 1) ir_until(b, ends);
    VEC_EACH (value, so_far) ir_yield(b, *value);
    so_far.items = ir_end(b, loop);
    return so_far;
}

static bool run_in_bursts(rewriter *r, const ir_value *op) {
    if (!is_worth_it(op)) return false;
    ir_builder *b = r->b;
    const ir_block *body = op->blocks[0];
    ir_value *count = ir_binary_int(b, IR_MAX, rewrite_get(r, op->operands[0]), 0);
    progress so_far = {0};
    for (size_t i = 1; i < op->operand_count; i++) VEC_PUSH(b->memory, &so_far, rewrite_get(r, op->operands[i]));
    VEC_PUSH(b->memory, &so_far, ir_int(b, count->type, 0));
    ir_value *lead = ir_binary_int(b, IR_MIN, count, LEAD);
    so_far = run_bursts(r, body, so_far, lead, 1);

    ir_region if_long = ir_begin_if(b, ir_binary(b, IR_EQ, trips_of(so_far), lead));
    progress later =
        run_bursts(r, body, so_far, ir_binary_int(b, IR_UDIV, ir_binary(b, IR_SUB, count, lead), BURST), BURST);
    later = run_bursts(r, body, later,
                       ir_binary_int(b, IR_MIN, ir_binary(b, IR_SUB, count, trips_of(later)), BURST - 1), 1);
    VEC_EACH (value, later) ir_yield(b, *value);
    ir_else(b, if_long);
    VEC_EACH (value, so_far) ir_yield(b, *value);
    return rewrite_set_all(r, op->results, ir_end(b, if_long));
}

static bool has_candidate(const ir_value *op, void *context) {
    (void)context;
    return is_worth_it(op);
}

const ir_function *lower_speculate(arena *memory, const ir_function *code) {
    if (!ir_any(&code->body, has_candidate, NULL)) return code;
    ir_builder b = ir_builder_new(memory);
    rewriter r = rewrite_begin(&b, code, run_in_bursts, NULL);
    return ir_optimize(memory, rewrite_whole(&r));
}
