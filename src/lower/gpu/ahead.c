// ahead.c: a loop that each thread runs for a length of its own, through memory of its own, as over a row of a sparse
// matrix. Trip by trip, all threads together would keep more lines open than the cache has. So trips go in bursts that
// start with all their loads, and the registers which that takes leave fewer threads to share the cache.
// Where a launch has few threads, any loop waits for its loads, and goes in bursts too.
// Only a load that its trip was sure to make is made early, and of what the loop changes only an element that
// it updates in place, with the next trip at another.
#include "analysis/affine.h"
#include "analysis/uniform.h"
#include "lower/gpu/gpu.h"
#include "lower/gpu/terms.h"
#include "lower/trip_ends.h"
#include "lower/variant.h"
#include "passes/passes.h"

enum {
    LONGEST_BURST = 64,
    USUAL_BURST = 16,
    SHORTEST_BURST = 4,
    MOST_HELD_BYTES = 320,
    MOST_BURST_OPS = 1000,
    RESIDENTS = 2
};
enum { MOST_LOOPS = 8 }; // of a launch, so that its code stays in proportion

typedef struct {
    arena *memory;
    const ir_function *code;
    lower_loading loading;
    const bool *varies;
    bool *is_late;  // by id: it depends on what a loop carries, or acts
    bool *is_early; // by id: it loads, or a load needs it
    bool *follows_trip;
    bool *is_inner;  // by id: it is part of an innermost loop
    trip_ends loop;  // the one that is being planned
    ir_list updated; // its loads from what it then stores to
    uint32_t bursts; // loops that have them
} planner;

typedef struct {
    planner *whole;
    uint32_t bytes;
    bool follows_trip, walks;
} survey;

static bool survey_op(const ir_value *op, void *context) {
    survey *found = context;
    planner *self = found->whole;
    for (size_t i = 0; i < op->operand_count; i++) found->follows_trip |= self->follows_trip[op->operands[i]->id];
    bool is_input = op->op == IR_LOAD && op->array->space == IR_SPACE_BUFFER;
    found->bytes += is_input ? ir_type_bits(op->type) / 8 : 0;
    found->walks |= is_input && self->varies[op->id] && found->follows_trip;
    return false;
}

static bool need_operands(const ir_value *op, void *context) {
    planner *self = context;
    for (size_t i = 0; i < op->operand_count; i++) self->is_early[op->operands[i]->id] = true;
    for (size_t arm = 0; arm < 2 && op->blocks[arm]; arm++)
        VEC_EACH (yielded, op->blocks[arm]->yields) self->is_early[(*yielded)->id] = true;
    return false;
}

static bool note_update(const ir_value *op, void *context) {
    planner *self = context;
    const ir_block *body = self->loop.loop->blocks[0];
    if (op->op == IR_LOAD && op->array->space == IR_SPACE_BUFFER && op->index != IR_FRESH
        && !lower_only_reads(body, op->array) && trip_ends_is_linear(self->loop, op->operands[0])
        && ir_is_lone_access(body, op))
        VEC_PUSH(self->memory, &self->updated, (ir_value *)op);
    return false;
}

// Marks the loop's early ops. Returns the trips of a burst, or 0 if it is no such loop.
static uint32_t plan_burst(planner *self, const ir_value *loop) {
    const ir_block *body = loop->blocks[0];
    const ir_value *count = loop->operands[0];
    bool waits = self->varies[count->id] || (self->loading != LOWER_AS_NEEDED && !ir_is_const(count));
    if (!waits || !ir_is_innermost_loop(loop) || ir_contains(body, IR_UNTIL)) return 0;
    if (ir_size(body) * SHORTEST_BURST > MOST_BURST_OPS) return 0;
    ir_mark_inside(loop, self->is_inner);
    self->loop = (trip_ends){loop, self->is_inner};
    self->updated.count = 0;
    ir_any(body, note_update, self);
    terms_mark_late(self->code, loop, self->updated, self->is_late);
    self->follows_trip[body->args.items[0]->id] = true;
    uint32_t bytes = 0, trips = self->loading == LOWER_FAR_AHEAD ? LONGEST_BURST : USUAL_BURST;
    bool walks = false;
    VEC_EACH (op, body->code) {
        survey found = {.whole = self};
        ir_any_in(*op, survey_op, &found);
        self->follows_trip[(*op)->id] = found.follows_trip;
        VEC_EACH (result, (*op)->results) self->follows_trip[(*result)->id] = found.follows_trip;
        if (self->is_late[(*op)->id]) continue;
        self->is_early[(*op)->id] = found.bytes;
        bytes += found.bytes;
        walks |= found.walks;
    }
    for (size_t i = body->code.count; i--;) {
        const ir_value *op = body->code.items[i];
        VEC_EACH (result, op->results) self->is_early[op->id] |= self->is_early[(*result)->id];
        if (self->is_early[op->id]) ir_any_in(op, need_operands, self);
    }
    while (trips * bytes > MOST_HELD_BYTES || trips * ir_size(body) > MOST_BURST_OPS) trips /= 2;
    return walks && trips >= SHORTEST_BURST ? trips : 0;
}

static ir_value **finish_trip(rewriter *r, const ir_block *body, ir_value *is_real, ir_value **carried) {
    const planner *self = r->context;
    ir_list args = {body->args.items + 1, body->args.count - 1, 0};
    rewrite_set_all(r, args, carried);
    ir_region if_real = ir_begin_if(r->b, is_real);
    VEC_EACH (op, body->code)
        if (!self->is_early[(*op)->id]) rewrite_copy(r, *op);
    VEC_EACH (yielded, body->yields) ir_yield(r->b, rewrite_get(r, *yielded));
    ir_else(r->b, if_real);
    for (size_t i = 0; i < args.count; i++) ir_yield(r->b, carried[i]);
    return ir_end(r->b, if_real);
}

static ir_value **run_rest(rewriter *r, const ir_value *loop, ir_value *first, ir_value *count, ir_value **carried) {
    ir_region rest = rewrite_open_trips(r, loop, first, ir_binary(r->b, IR_SUB, count, first), carried);
    rest.op->part = IR_BOUNDED;
    rewrite_block(r, loop->blocks[0]);
    return ir_end(r->b, rest);
}

// A linear index that moves at all is new in every trip.
static ir_value *updates_move(rewriter *r, ir_type type) {
    const planner *self = r->context;
    ir_value *all_move = ir_bool(r->b, true);
    VEC_EACH (load, self->updated) {
        ir_value *first = trip_ends_index_at(self->loop, r, (*load)->operands[0], ir_int(r->b, type, 0));
        ir_value *second = trip_ends_index_at(self->loop, r, (*load)->operands[0], ir_int(r->b, type, 1));
        all_move = ir_binary(r->b, IR_AND, all_move, ir_binary(r->b, IR_NE, first, second));
    }
    return all_move;
}

// Where all threads have one count, bursts are whole and test nothing, and a plain loop takes what they leave.
static bool run_in_bursts(rewriter *r, const ir_value *loop, uint32_t length) {
    const planner *self = r->context;
    ir_builder *b = r->b;
    const ir_block *body = loop->blocks[0];
    ir_value **operands = rewrite_operands(r, loop), *all = ir_binary_int(b, IR_MAX, operands[0], 0);
    ir_value *count = ir_select(b, updates_move(r, all->type), all, ir_int(b, all->type, 0));
    bool are_whole = !self->varies[loop->operands[0]->id];
    ir_region bursts =
        ir_begin_loop(b, are_whole ? ir_binary_int(b, IR_UDIV, count, length) : lower_batches(b, count, length));
    ir_value **carried = operands + 1, *first = ir_binary_int(b, IR_MUL, ir_region_index(bursts), length);
    for (size_t i = 0; i < loop->results.count; i++) carried[i] = ir_carry(b, bursts, carried[i]);
    ir_value *left = ir_convert(b, IR_I32, ir_binary_int(b, IR_MIN, ir_binary(b, IR_SUB, count, first), length));
    rewriter trips[LONGEST_BURST];
    ir_value *is_real[LONGEST_BURST];
    for (uint32_t i = 0; i < length; i++) {
        trips[i] = rewrite_fork(r);
        rewrite_set(&trips[i], body->args.items[0], ir_binary_int(b, IR_ADD, first, i));
        is_real[i] = i && !are_whole ? ir_binary(b, IR_LT, ir_i32(b, i), left) : ir_bool(b, true);
    }
    VEC_EACH (op, body->code)
        for (uint32_t i = 0; i < length && self->is_early[(*op)->id]; i++) lower_copy_if(&trips[i], *op, is_real[i]);
    for (uint32_t i = 0; i < length; i++) carried = finish_trip(&trips[i], body, is_real[i], carried);
    for (size_t i = 0; i < loop->results.count; i++) ir_yield(b, carried[i]);
    carried = ir_end(b, bursts);
    if (are_whole) count = ir_binary_int(b, IR_AND, count, -(int64_t)length);
    if (are_whole || self->updated.count) carried = run_rest(r, loop, count, all, carried);
    return rewrite_set_all(r, loop->results, carried);
}

static bool rewrite_loops(rewriter *r, const ir_value *op) {
    planner *self = r->context;
    if (op->op == IR_FOREACH) {
        ir_region each = rewrite_open(r, op);
        rewrite_block(r, op->blocks[0]);
        if (self->bursts) each.op->part = RESIDENTS;
        rewrite_close(r, op, each);
        return true;
    }
    uint32_t length = op->op == IR_LOOP && self->bursts < MOST_LOOPS ? plan_burst(self, op) : 0;
    self->bursts += length > 0;
    return length && run_in_bursts(r, op, length);
}

const ir_function *lower_load_ahead(arena *memory, const ir_function *code, const lower_launch *launch) {
    if (launch->block.loading == LOWER_CACHED || !ir_contains(&code->body, IR_LOOP)
        || ir_contains(&code->body, IR_BARRIER) || ir_contains(&code->body, IR_SHUFFLE))
        return code;
    ir_builder b = ir_builder_new(memory);
    planner self = {.memory = memory,
                    .code = code,
                    .loading = launch->block.loading,
                    .varies = ir_find_varying(memory, code),
                    .is_late = NEW_ARRAY(memory, bool, code->value_count),
                    .is_early = NEW_ARRAY(memory, bool, code->value_count),
                    .is_inner = NEW_ARRAY(memory, bool, code->value_count),
                    .follows_trip = NEW_ARRAY(memory, bool, code->value_count)};
    rewriter r = rewrite_begin(&b, code, rewrite_loops, &self);
    const ir_function *made = rewrite_whole(&r);
    return self.bursts ? ir_optimize(memory, made) : code;
}
