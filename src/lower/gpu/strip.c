// strip.c: a long loop with a short body becomes a loop over brief ones, so that only the outer looks at the flag.
#include "analysis/cost.h"
#include "lower/gpu/gpu.h"
#include "lower/variant.h"

enum { MOST_TRIPS = 1024, COST_BETWEEN_LOOKS = 1 << 16 };

static bool has_unknown_count(const ir_value *op, void *context) {
    (void)context;
    return op->op == IR_FOREACH || (op->op == IR_LOOP && !(op->index && ir_is_const(op->operands[0])));
}

// Yields the results of the strip, then whether it ended early.
static void run_strip(rewriter *r, const ir_value *op, ir_value *first, ir_value *count, ir_value **carried) {
    ir_builder *b = r->b;
    ir_region strip = rewrite_open_trips(r, op, first, count, carried);
    strip.op->index = true;
    ir_carry(b, strip, ir_int(b, count->type, 0));
    rewrite_block(r, op->blocks[0]);
    ir_yield(b, ir_binary_int(b, IR_ADD, ir_region_index(strip), 1));
    ir_value **results = ir_end(b, strip);
    for (size_t i = 0; i < op->results.count; i++) ir_yield(b, results[i]);
    ir_yield(b, ir_binary(b, IR_LT, results[op->results.count], count));
}

static bool strip_loop(rewriter *r, const ir_value *op) {
    if (op->op != IR_LOOP || ir_is_brief_loop(op) || ir_any(op->blocks[0], has_unknown_count, NULL)) return false;
    int64_t trips = MOST_TRIPS;
    for (uint64_t cost = ir_block_cost(op->blocks[0]); trips > 1 && cost * trips > COST_BETWEEN_LOOKS;) trips /= 2;
    if (trips == 1) return false;

    ir_builder *b = r->b;
    ir_value **operands = rewrite_operands(r, op), *count = ir_binary_int(b, IR_MAX, operands[0], 0);
    ir_region strips = ir_begin_loop(b, lower_batches(b, count, trips));
    for (size_t i = 1; i < op->operand_count; i++) operands[i] = ir_carry(b, strips, operands[i]);
    ir_value *has_ended = ir_carry(b, strips, ir_bool(b, false));
    if (ir_ends_early(op->blocks[0])) ir_until(b, has_ended);
    ir_value *first = ir_binary_int(b, IR_MUL, ir_region_index(strips), trips);
    run_strip(r, op, first, ir_binary_int(b, IR_MIN, ir_binary(b, IR_SUB, count, first), trips), operands + 1);
    return rewrite_set_all(r, op->results, ir_end(b, strips));
}

ir_function *lower_strip_loops(arena *memory, const ir_function *code) {
    ir_builder b = ir_builder_new(memory);
    rewriter r = rewrite_begin(&b, code, strip_loop, NULL);
    return rewrite_whole(&r);
}
