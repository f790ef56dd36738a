// turn_batches.c: one turned loop. While a batch is computed, the next is on its way into registers.
#include "lower/gpu/turn.h"
#include "lower/trip_ends.h"

enum { NO_ROW = -1 }; // where that of a thread that is shut out starts

static ir_value *index_at(rewriter *r, const turned_loop *turned, const turned_row *own, ir_value *trip) {
    trip_ends loop = {turned->loop, ((const turner *)r->context)->is_inner};
    return trip_ends_index_at(loop, r, own->access->operands[0], trip);
}

// A thread that is shut out takes the rows that an active one loads, so that loads need no test.
static void lend_rows(rewriter *r, const turned_loop *turned, shelf lender) {
    const turner *self = r->context;
    ir_builder *b = r->b;
    ir_value *zero = ir_i32(b, 0), *is_idle = ir_not(b, self->is_active);
    ir_region if_any = ir_begin_if(b, lower_vote(b, is_idle));
    ir_region if_first = ir_begin_if(b, ir_binary(b, IR_EQ, self->thread, zero));
    shelf_store(b, lender, zero, zero);
    ir_end(b, if_first);
    lower_barrier(b);
    lower_atomic(b, IR_VOID, IR_COMBINE_MAX, lender.words, ir_i32(b, lender.first),
                 ir_select(b, is_idle, zero, self->thread));
    lower_barrier(b);
    ir_region if_idle = ir_begin_if(b, is_idle);
    VEC_EACH (own, turned->rows)
        if (own->access->op == IR_LOAD && !own->is_common)
            shelf_store(b, own->starts, self->thread, shelf_load(b, own->starts, shelf_load(b, lender, zero)));
    ir_end(b, if_idle);
    lower_barrier(b);
    ir_end(b, if_any);
}

static void publish_starts(rewriter *r, turned_loop *turned) {
    const turner *self = r->context;
    ir_builder *b = r->b;
    shelves room = self->room;
    VEC_EACH (own, turned->rows) {
        own->block = shelf_take(&room, own->type, own->is_common ? turned->batch : self->lanes * (turned->batch + 1));
        own->start = index_at(r, turned, own, ir_int(b, turned->count->type, 0));
        if (own->is_common) continue;
        own->starts = shelf_take(&room, own->start->type, self->lanes);
        shelf_store(b, own->starts, self->thread,
                    ir_select(b, self->is_active, own->start, ir_int(b, own->start->type, NO_ROW)));
    }
    shelf stand_in = shelf_take(&room, IR_I32, 1);
    lend_rows(r, turned, stand_in);
}

// Rows are one word longer than a batch, so that their owners use different banks.
static ir_value *cell_of(ir_builder *b, const turned_loop *turned, const turned_row *own, ir_value *owner,
                         ir_value *phase) {
    return own->is_common ? phase : lower_scaled(b, owner, turned->batch + 1, phase);
}

// A thread moves one trip of a batch, for as many neighbouring rows as a batch has trips.
typedef struct {
    ir_value *phase, *first_owner; // I32s
    ir_value *trip, *is_due;
} mover;

static mover mover_in(rewriter *r, const turned_loop *turned, ir_value *batch) {
    const turner *self = r->context;
    ir_builder *b = r->b;
    ir_value *phase = ir_binary_int(b, IR_AND, self->thread, turned->batch - 1);
    ir_value *trip = lower_scaled(b, batch, turned->batch, ir_convert(b, batch->type, phase));
    return (mover){phase, ir_binary_int(b, IR_AND, self->thread, -(int64_t)turned->batch), trip,
                   ir_binary(b, IR_ULT, trip, turned->count)};
}

static uint32_t fetched_by_each(const turned_loop *turned, const turned_row *own) {
    return own->access->op == IR_STORE ? 0 : own->is_common ? 1 : turned->batch;
}

static ir_value *moved_cell(ir_builder *b, const turned_loop *turned, const turned_row *own, mover moving,
                            uint32_t nth) {
    return lower_sum(b, cell_of(b, turned, own, moving.first_owner, moving.phase),
                     ir_i32(b, nth * (turned->batch + 1)));
}

static ir_value *moved_start(rewriter *r, const turned_row *own, mover moving, uint32_t nth) {
    return own->is_common ? own->start
                          : shelf_load(r->b, own->starts, ir_binary_int(r->b, IR_ADD, moving.first_owner, nth));
}

static ir_value *moved_index(rewriter *r, const turned_loop *turned, const turned_row *own, mover moving,
                             ir_value *start) {
    ir_value *distance = ir_binary(r->b, IR_SUB, index_at(r, turned, own, moving.trip), own->start);
    return ir_binary(r->b, IR_ADD, start, distance);
}

static ir_value **fetch_batch(rewriter *r, const turned_loop *turned, mover moving, ir_list held) {
    ir_builder *b = r->b;
    ir_region if_due = ir_begin_if(b, moving.is_due);
    VEC_EACH (own, turned->rows)
        for (uint32_t nth = 0; nth < fetched_by_each(turned, own); nth++) {
            ir_value *index = moved_index(r, turned, own, moving, moved_start(r, own, moving, nth));
            ir_yield(b, ir_load(b, rewrite_array(r, own->access->array), index, own->access->part));
        }
    ir_else(b, if_due);
    VEC_EACH (value, held) ir_yield(b, *value);
    return ir_end(b, if_due);
}

static void hold_batch(rewriter *r, const turned_loop *turned, mover moving, ir_list held) {
    ir_builder *b = r->b;
    size_t next = 0;
    VEC_EACH (own, turned->rows)
        for (uint32_t nth = 0; next < held.count && nth < fetched_by_each(turned, own); nth++) {
            ir_value *is_first = ir_binary_int(b, IR_EQ, moving.first_owner, 0);
            ir_region if_own = ir_begin_if(b, own->is_common ? is_first : ir_bool(b, true));
            shelf_store(b, own->block, moved_cell(b, turned, own, moving, nth), held.items[next++]);
            ir_end(b, if_own);
        }
}

static void store_batch(rewriter *r, const turned_loop *turned, mover moving) {
    ir_builder *b = r->b;
    ir_region if_due = ir_begin_if(b, moving.is_due);
    VEC_EACH (own, turned->rows)
        for (uint32_t nth = 0; own->access->op == IR_STORE && nth < turned->batch; nth++) {
            ir_value *value = shelf_load(b, own->block, moved_cell(b, turned, own, moving, nth));
            ir_value *start = moved_start(r, own, moving, nth), *index = moved_index(r, turned, own, moving, start);
            ir_region if_row = ir_begin_if(b, ir_binary_int(b, IR_NE, start, NO_ROW));
            ir_store(b, rewrite_array(r, own->access->array), index, value);
            ir_end(b, if_row);
        }
    ir_end(b, if_due);
}

static ir_value **run_trips(rewriter *r, turned_loop *turned, ir_value *batch, ir_value **carried) {
    turner *self = r->context;
    ir_builder *b = r->b;
    ir_value *first = ir_binary_int(b, IR_MUL, batch, turned->batch);
    ir_value *count = ir_binary_int(b, IR_MIN, ir_binary(b, IR_SUB, turned->count, first), turned->batch);
    count = ir_select(b, ir_binary_int(b, IR_LT, batch, 0), ir_i32(b, 0), ir_convert(b, IR_I32, count));
    ir_region trips = rewrite_open_trips(r, turned->loop, first, count, carried);
    turned->phase = ir_region_index(trips);
    self->current = turned;
    rewrite_block(r, turned->loop->blocks[0]);
    self->current = NULL;
    return ir_end(b, trips);
}

// The first round only fetches.
static ir_value **run_in_batches(rewriter *r, turned_loop *turned, ir_value **carried) {
    ir_builder *b = r->b;
    const ir_value *loop = turned->loop;
    publish_starts(r, turned);
    ir_value *batches = lower_batches(b, turned->count, turned->batch);
    ir_region rounds = ir_begin_loop(b, ir_binary_int(b, IR_ADD, batches, 1));
    for (size_t i = 0; i < loop->results.count; i++) carried[i] = ir_carry(b, rounds, carried[i]);
    ir_list held = {0};
    VEC_EACH (own, turned->rows)
        for (uint32_t nth = 0; nth < fetched_by_each(turned, own); nth++)
            VEC_PUSH(b->memory, &held, ir_carry(b, rounds, ir_int(b, own->type, 0)));
    ir_value *batch = ir_binary_int(b, IR_SUB, ir_region_index(rounds), 1);
    mover moving = mover_in(r, turned, batch);
    ir_region if_due = ir_begin_if(b, moving.is_due);
    hold_batch(r, turned, moving, held);
    ir_end(b, if_due);
    lower_barrier(b);
    held.items = fetch_batch(r, turned, mover_in(r, turned, ir_region_index(rounds)), held);
    carried = run_trips(r, turned, batch, carried);
    lower_barrier(b);
    store_batch(r, turned, moving);
    for (size_t i = 0; i < loop->results.count; i++) ir_yield(b, carried[i]);
    VEC_EACH (value, held) ir_yield(b, *value);
    carried = ir_end(b, rounds);
    lower_barrier(b);
    return carried;
}

bool turn_loop(rewriter *r, turned_loop *turned) {
    ir_builder *b = r->b;
    const ir_value *loop = turned->loop;
    turned->count = ir_binary_int(b, IR_MAX, rewrite_get(r, loop->operands[0]), 0);
    ir_value *is_first = ir_bool(b, true);
    if (turned->repeater)
        is_first = ir_binary_int(b, IR_EQ, rewrite_get(r, turned->repeater->blocks[0]->args.items[0]), 0);
    ir_region if_moved =
        ir_begin_if(b, ir_binary(b, IR_OR, is_first, lower_is_at_least(b, turned->count, turned->batch + 1)));
    for (int is_kept = 0; is_kept < 2; is_kept++) {
        ir_value **carried = rewrite_operands(r, loop) + 1;
        turned->is_kept = is_kept;
        if (is_kept) ir_else(b, if_moved);
        carried = is_kept ? run_trips(r, turned, ir_int(b, turned->count->type, 0), carried)
                          : run_in_batches(r, turned, carried);
        for (size_t i = 0; i < loop->results.count; i++) ir_yield(b, carried[i]);
    }
    return rewrite_set_all(r, loop->results, ir_end(b, if_moved));
}

bool turn_access(rewriter *r, const ir_value *op) {
    const turner *self = r->context;
    VEC_EACH (own, self->current->rows) {
        if (own->access != op || (own->is_common && self->current->is_kept)) continue;
        ir_value *cell = cell_of(r->b, self->current, own, self->thread, self->current->phase);
        if (op->op == IR_LOAD) return rewrite_set(r, op, shelf_load(r->b, own->block, cell));
        shelf_store(r->b, own->block, cell, rewrite_get(r, op->operands[1]));
        return true;
    }
    return false;
}
