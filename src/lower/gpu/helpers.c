// helpers.c: where elements are few and their loop is dear, several threads run each one. They all do the same, but in
// that loop each computes the terms of other trips, and all then take the terms in order from workgroup memory.
#include "analysis/uniform.h"
#include "lower/gpu/gpu.h"
#include "lower/gpu/shelf.h"
#include "lower/gpu/terms.h"
#include "lower/variant.h"
#include "passes/passes.h"

enum { USUAL_DEPTH = 4, DEEPEST = 16 };
enum { MOST_EARLY_COST = 256, MOST_TERMS = 32 }; // of the trips that a thread has under way
enum { DEEP_RESIDENTS = 16 };                    // the compiler would aim for more, and make loads wait for registers
enum { PADDING = 4 };                            // words, which keep the terms of four trips one load

typedef struct {
    loop_terms loop;
    const bool *varies, *is_late;
    ir_value *thread;
    uint32_t depth, round; // trips: of a thread, and of all an element's threads
    shelf *shelves;        // for each term
} crew;

// Elements are further apart than a round is long, so that they use different banks.
static ir_value *cell_of(ir_builder *b, const crew *self, ir_value *phase) {
    return lower_scaled(b, ir_binary_int(b, IR_UDIV, self->thread, GPU_HELPERS), self->round + PADDING, phase);
}

// A trip beyond the last repeats that one, and is not looked at.
static void compute_terms(rewriter *r, const crew *self, ir_value *first, ir_value *count) {
    ir_builder *b = r->b;
    const ir_block *body = self->loop.loop->blocks[0];
    ir_value *own = ir_binary_int(b, IR_UREM, self->thread, GPU_HELPERS), *last = ir_binary_int(b, IR_SUB, count, 1);
    rewriter trips[DEEPEST];
    for (uint32_t i = 0; i < self->depth; i++) {
        ir_value *phase = ir_binary(b, IR_MIN, ir_binary_int(b, IR_ADD, own, (int64_t)i * GPU_HELPERS), last);
        trips[i] = rewrite_fork(r);
        trips[i].hook = NULL;
        rewrite_set(&trips[i], body->args.items[0], ir_binary(b, IR_ADD, first, ir_convert(b, first->type, phase)));
    }
    VEC_EACH (op, body->code)
        for (uint32_t i = 0; i < self->depth && !self->is_late[(*op)->id]; i++) rewrite_copy(&trips[i], *op);
    lower_barrier(b); // the round before may still be reading
    for (uint32_t i = 0; i < self->depth; i++)
        for (size_t term = 0; term < self->loop.terms.count; term++)
            shelf_store(b, self->shelves[term],
                        cell_of(b, self, ir_binary_int(b, IR_ADD, own, (int64_t)i * GPU_HELPERS)),
                        rewrite_get(&trips[i], self->loop.terms.items[term]));
    lower_barrier(b);
}

// Yields what the loop carries after them.
static void take_terms(rewriter *r, const crew *self, ir_value *first, ir_value *count, ir_value **carried) {
    ir_builder *b = r->b;
    const ir_block *body = self->loop.loop->blocks[0];
    ir_region trips = rewrite_open_trips(r, self->loop.loop, first, count, carried);
    ir_value *phase = ir_region_index(trips);
    for (size_t term = 0; term < self->loop.terms.count; term++)
        rewrite_set(r, self->loop.terms.items[term], shelf_load(b, self->shelves[term], cell_of(b, self, phase)));
    VEC_EACH (op, body->code)
        if (self->is_late[(*op)->id]) rewrite_copy(r, *op);
    VEC_EACH (yielded, body->yields) ir_yield(b, rewrite_get(r, *yielded));
    carried = ir_end(b, trips);
    for (size_t i = 1; i < body->args.count; i++) ir_yield(b, *carried++);
}

static bool run_in_rounds(rewriter *r, const ir_value *loop) {
    const crew *self = r->context;
    ir_builder *b = r->b;
    ir_value **carried = rewrite_operands(r, loop) + 1, *all = ir_binary_int(b, IR_MAX, carried[-1], 0);
    ir_region rounds = ir_begin_loop(b, lower_batches(b, all, self->round));
    for (size_t i = 0; i < loop->results.count; i++) carried[i] = ir_carry(b, rounds, carried[i]);
    ir_value *first = ir_binary_int(b, IR_MUL, ir_region_index(rounds), self->round);
    ir_value *count = ir_convert(b, IR_I32, ir_binary_int(b, IR_MIN, ir_binary(b, IR_SUB, all, first), self->round));
    compute_terms(r, self, first, count);
    take_terms(r, self, first, count, carried);
    return rewrite_set_all(r, loop->results, ir_end(b, rounds));
}

static bool share_op(rewriter *r, const ir_value *op) {
    crew *self = r->context;
    if (op == self->loop.loop) return run_in_rounds(r, op);
    if (op->op == IR_UNTIL) return lower_leave_together(r, op);
    if (op->op == IR_FOREACH) {
        lower_copy_foreach(r, op, &self->thread)->part = self->depth > USUAL_DEPTH ? DEEP_RESIDENTS : 0;
        return true;
    }
    if (!self->varies[op->id]) return false;
    rewrite_as_is(r, op);
    return true;
}

const ir_function *lower_share_trips(arena *memory, const ir_function *code, const lower_launch *launch) {
    bool *is_late = NEW_ARRAY(memory, bool, code->value_count);
    crew self = {.loop = terms_find(memory, code, is_late),
                 .varies = ir_find_varying(memory, code),
                 .is_late = is_late,
                 .depth = launch->block.loading == LOWER_FAR_AHEAD ? DEEPEST : USUAL_DEPTH};
    if (!self.loop.loop) return code;
    while (self.depth > 1 && self.depth * self.loop.early_cost > MOST_EARLY_COST) self.depth /= 2;
    while (self.depth * self.loop.terms.count > MOST_TERMS) self.depth /= 2;
    self.round = self.depth * GPU_HELPERS;
    ir_builder b = ir_builder_new(memory);
    shelves room = shelves_new(&b);
    self.shelves = NEW_ARRAY(memory, shelf, self.loop.terms.count);
    for (size_t i = 0; i < self.loop.terms.count; i++)
        self.shelves[i] =
            shelf_take(&room, self.loop.terms.items[i]->type, launch->lanes / GPU_HELPERS * (self.round + PADDING));
    rewriter r = rewrite_begin(&b, code, share_op, &self);
    return ir_optimize(memory, rewrite_whole(&r));
}
