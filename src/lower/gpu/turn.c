// turn.c: a loop in which each thread walks along a row of its own, so that no two touch one line of the cache. Trips
// go in batches. The workgroup moves a batch of each row in turn, with neighbouring threads at neighbouring trips, and
// the row's owner finds it in workgroup memory. While a batch is computed, the next is on its way into registers.
// Only what every trip accesses is moved, so nothing new is touched.
// All threads must take part, so those that a condition shuts out come along, with their own accesses guarded.
#include "analysis/affine.h"
#include "analysis/uniform.h"
#include "lower/gpu/gpu.h"
#include "lower/variant.h"
#include "passes/passes.h"

enum { SHORTEST_BATCH = 8, MOST_TRIP_BYTES = 32 };
enum { MOST_LOOPS = 6, MOST_ROWS = 8 }; // of a launch and of a loop, so that code and memory stay in proportion
enum { NO_ROW = -1 };                   // where that of a thread that is shut out starts

// Values of one type in workgroup memory. Those of 64 bits have their high halves apart from their low ones.
typedef struct {
    ir_type type;
    uint32_t first, length;
} shelf;

typedef struct {
    const ir_value *access;
    ir_type type;
    bool is_common; // one row for all threads
    shelf starts, block;
    ir_value *start;
} row;

typedef struct {
    const ir_value *loop;
    VEC(row) rows;
    uint32_t bytes; // of a trip
    uint32_t batch;
    ir_value *count, *phase;
} turned_loop;

typedef struct {
    arena *memory;
    uint32_t lanes, batch_bytes, loops;
    const bool *varies;
    bool *is_inner;      // by id: it is part of an innermost loop
    turned_loop **plans; // by id
    const turned_loop *current;
    ir_value *thread, *is_active;
    ir_array *room; // in workgroup memory, which each loop takes from its start
} turner;

static uint32_t word_bytes(ir_type type) { return ir_type_bits(type) == 64 ? 8 : 4; }

// Whether the index is the thread's own start plus what is the same for all threads.
static bool moves_alike(const turner *self, const ir_value *index) {
    while (self->varies[index->id] && (index->op == IR_ADD || index->op == IR_SUB))
        index = index->operands[!self->is_inner[index->operands[0]->id]];
    return !self->varies[index->id];
}

static bool can_be_moved(const turner *self, const ir_block *body, const ir_value *op) {
    if ((op->op != IR_LOAD && op->op != IR_STORE) || op->array->space != IR_SPACE_BUFFER) return false;
    const ir_value *index = op->operands[0];
    bool only_reads = lower_only_reads(body, op->array), varies = self->varies[index->id];
    ir_trip_query query = {ir_is_marked, self->is_inner, .may_be_clamped = only_reads, .may_descend = true};
    if (!ir_follows_trip(index, query) || !moves_alike(self, index)) return false;
    if (varies && !ir_has_stride(self->varies, index)) return false;
    return only_reads || (varies && op->array->layout.count == 1 && ir_is_lone_access(body, op));
}

static void plan_loop(turner *self, const ir_value *loop) {
    const ir_block *body = loop->blocks[0];
    const ir_value *count = loop->operands[0];
    if (ir_ends_early(body) || (ir_is_const(count) && count->constant.i < GPU_FEWEST_TURNED_TRIPS)) return;
    ir_mark_inside(loop, self->is_inner);
    turned_loop turned = {.loop = loop, .batch = self->lanes};
    VEC_EACH (item, body->code) {
        const ir_value *op = *item;
        if (turned.rows.count == MOST_ROWS) break;
        if (!can_be_moved(self, body, op)) continue;
        row found = {.access = op,
                     .type = op->op == IR_LOAD ? op->type : op->operands[1]->type,
                     .is_common = !self->varies[op->operands[0]->id]};
        uint32_t bytes = turned.bytes + (found.is_common ? 0 : word_bytes(found.type));
        if (found.type == IR_BOOL || bytes > MOST_TRIP_BYTES) continue;
        turned.bytes = bytes;
        VEC_PUSH(self->memory, &turned.rows, found);
    }
    if (!turned.bytes) return;
    while (turned.batch * turned.bytes > self->batch_bytes && turned.batch > SHORTEST_BATCH) turned.batch /= 2;
    self->plans[loop->id] = COPY_ARRAY(self->memory, turned_loop, &turned, 1);
    self->loops++;
}

static void plan_loops(turner *self, const ir_block *block) {
    VEC_EACH (item, block->code) {
        const ir_value *op = *item;
        if (self->loops == MOST_LOOPS || (op->op == IR_LOOP && self->varies[op->id])) continue;
        if (op->op == IR_LOOP && !ir_contains(op->blocks[0], IR_LOOP)) plan_loop(self, op);
        for (size_t arm = 0; arm < 2 && op->blocks[arm]; arm++) plan_loops(self, op->blocks[arm]);
    }
}

static bool is_planned(const ir_value *op, void *context) { return ((const turner *)context)->plans[op->id]; }

static shelf take_shelf(ir_type type, uint32_t length, uint32_t *used) {
    shelf taken = {type, *used, length};
    *used += length * word_bytes(type) / 4;
    return taken;
}

static ir_value *load_cell(rewriter *r, shelf from, ir_value *cell) {
    const turner *self = r->context;
    ir_builder *b = r->b;
    ir_value *bits = ir_load(b, self->room, lower_sum(b, cell, ir_i32(b, from.first)), 0);
    if (word_bytes(from.type) == 8) {
        ir_value *high = ir_load(b, self->room, lower_sum(b, cell, ir_i32(b, from.first + from.length)), 0);
        bits = ir_binary(b, IR_OR, ir_cast(b, IR_ZERO_EXTEND, IR_I64, bits),
                         ir_binary_int(b, IR_SHL, ir_convert(b, IR_I64, high), 32));
    }
    return ir_is_float(from.type) ? ir_cast(b, IR_BITCAST, from.type, bits) : bits;
}

static void store_cell(rewriter *r, shelf to, ir_value *cell, ir_value *value) {
    const turner *self = r->context;
    ir_builder *b = r->b;
    if (ir_is_float(to.type)) value = ir_cast(b, IR_BITCAST, to.type == IR_F64 ? IR_I64 : IR_I32, value);
    for (uint32_t half = 0; half < word_bytes(to.type) / 4; half++)
        ir_store(b, self->room, lower_sum(b, cell, ir_i32(b, to.first + half * to.length)),
                 ir_convert(b, IR_I32, ir_binary_int(b, IR_USHR, value, 32L * half)));
}

// The index in another trip.
static ir_value *index_at(rewriter *r, const ir_value *index, ir_value *trip) {
    const turner *self = r->context;
    if (ir_is_const(index) || !self->is_inner[index->id]) return rewrite_get(r, index);
    if (index->op == IR_ARG) return trip;
    ir_value *operands[2];
    for (size_t i = 0; i < index->operand_count; i++) operands[i] = index_at(r, index->operands[i], trip);
    return ir_emit(r->b, *index, operands, index->operand_count);
}

// A thread that is shut out takes the rows that an active one loads, so that loads need no test.
static void lend_rows(rewriter *r, const turned_loop *turned, shelf lender) {
    const turner *self = r->context;
    ir_builder *b = r->b;
    ir_value *zero = ir_i32(b, 0), *is_idle = ir_not(b, self->is_active);
    ir_region if_any = ir_begin_if(b, lower_vote(b, is_idle));
    ir_region if_first = ir_begin_if(b, ir_binary(b, IR_EQ, self->thread, zero));
    store_cell(r, lender, zero, zero);
    ir_end(b, if_first);
    lower_barrier(b);
    lower_atomic(b, IR_VOID, IR_COMBINE_MAX, self->room, ir_i32(b, lender.first),
                 ir_select(b, is_idle, zero, self->thread));
    lower_barrier(b);
    ir_region if_idle = ir_begin_if(b, is_idle);
    VEC_EACH (own, turned->rows)
        if (own->access->op == IR_LOAD && !own->is_common)
            store_cell(r, own->starts, self->thread, load_cell(r, own->starts, load_cell(r, lender, zero)));
    ir_end(b, if_idle);
    lower_barrier(b);
    ir_end(b, if_any);
}

static void publish_starts(rewriter *r, turned_loop *turned) {
    const turner *self = r->context;
    ir_builder *b = r->b;
    uint32_t used = 0;
    VEC_EACH (own, turned->rows) {
        own->block = take_shelf(own->type, own->is_common ? turned->batch : self->lanes * (turned->batch + 1), &used);
        own->start = index_at(r, own->access->operands[0], ir_int(b, turned->count->type, 0));
        if (!own->is_common) own->starts = take_shelf(own->start->type, self->lanes, &used);
        if (!own->is_common)
            store_cell(r, own->starts, self->thread,
                       ir_select(b, self->is_active, own->start, ir_int(b, own->start->type, NO_ROW)));
    }
    shelf stand_in = take_shelf(IR_I32, 1, &used);
    self->room->length = MAX(self->room->length, used);
    lend_rows(r, turned, stand_in);
}

// Rows are one word longer than a batch, so that their owners use different banks.
static ir_value *cell_of(ir_builder *b, const turned_loop *turned, const row *own, ir_value *owner, ir_value *phase) {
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

static uint32_t moved_by_each(const turned_loop *turned, const row *own) { return own->is_common ? 1 : turned->batch; }

static ir_value *moved_cell(ir_builder *b, const turned_loop *turned, const row *own, mover moving, uint32_t nth) {
    return lower_sum(b, cell_of(b, turned, own, moving.first_owner, moving.phase),
                     ir_i32(b, nth * (turned->batch + 1)));
}

static ir_value *moved_start(rewriter *r, const row *own, mover moving, uint32_t nth) {
    return own->is_common ? own->start
                          : load_cell(r, own->starts, ir_binary_int(r->b, IR_ADD, moving.first_owner, nth));
}

static ir_value *moved_index(rewriter *r, const row *own, mover moving, ir_value *start) {
    ir_value *distance = ir_binary(r->b, IR_SUB, index_at(r, own->access->operands[0], moving.trip), own->start);
    return ir_binary(r->b, IR_ADD, start, distance);
}

static ir_value **fetch_batch(rewriter *r, const turned_loop *turned, mover moving, ir_list held) {
    ir_builder *b = r->b;
    ir_region if_due = ir_begin_if(b, moving.is_due);
    VEC_EACH (own, turned->rows)
        for (uint32_t nth = 0; own->access->op == IR_LOAD && nth < moved_by_each(turned, own); nth++) {
            ir_value *index = moved_index(r, own, moving, moved_start(r, own, moving, nth));
            ir_yield(b, ir_load(b, rewrite_array(r, own->access->array), index, own->access->part));
        }
    ir_else(b, if_due);
    VEC_EACH (value, held) ir_yield(b, *value);
    return ir_end(b, if_due);
}

static void hold_batch(rewriter *r, const turned_loop *turned, mover moving, ir_value *const *held) {
    ir_builder *b = r->b;
    VEC_EACH (own, turned->rows)
        for (uint32_t nth = 0; own->access->op == IR_LOAD && nth < moved_by_each(turned, own); nth++) {
            ir_value *is_first = ir_binary_int(b, IR_EQ, moving.first_owner, 0);
            ir_region if_own = ir_begin_if(b, own->is_common ? is_first : ir_bool(b, true));
            store_cell(r, own->block, moved_cell(b, turned, own, moving, nth), *held++);
            ir_end(b, if_own);
        }
}

static void store_batch(rewriter *r, const turned_loop *turned, mover moving) {
    ir_builder *b = r->b;
    ir_region if_due = ir_begin_if(b, moving.is_due);
    VEC_EACH (own, turned->rows)
        for (uint32_t nth = 0; own->access->op == IR_STORE && nth < turned->batch; nth++) {
            ir_value *value = load_cell(r, own->block, moved_cell(b, turned, own, moving, nth));
            ir_value *start = moved_start(r, own, moving, nth), *index = moved_index(r, own, moving, start);
            ir_region if_row = ir_begin_if(b, ir_binary_int(b, IR_NE, start, NO_ROW));
            ir_store(b, rewrite_array(r, own->access->array), index, value);
            ir_end(b, if_row);
        }
    ir_end(b, if_due);
}

static ir_value **run_trips(rewriter *r, turned_loop *turned, ir_value *batch, ir_value **carried) {
    turner *self = r->context;
    ir_builder *b = r->b;
    const ir_block *body = turned->loop->blocks[0];
    ir_value *first = ir_binary_int(b, IR_MUL, batch, turned->batch);
    ir_value *count = ir_binary_int(b, IR_MIN, ir_binary(b, IR_SUB, turned->count, first), turned->batch);
    ir_region trips =
        ir_begin_loop(b, ir_select(b, ir_binary_int(b, IR_LT, batch, 0), ir_i32(b, 0), ir_convert(b, IR_I32, count)));
    turned->phase = ir_region_index(trips);
    rewrite_set(r, body->args.items[0], ir_binary(b, IR_ADD, first, ir_convert(b, first->type, turned->phase)));
    for (size_t i = 1; i < body->args.count; i++) rewrite_set(r, body->args.items[i], ir_carry(b, trips, *carried++));
    self->current = turned;
    rewrite_block(r, body);
    self->current = NULL;
    return ir_end(b, trips);
}

// The first round only fetches.
static bool run_in_batches(rewriter *r, turned_loop *turned) {
    ir_builder *b = r->b;
    const ir_value *loop = turned->loop;
    ir_value **carried = rewrite_operands(r, loop) + 1;
    turned->count = ir_binary_int(b, IR_MAX, carried[-1], 0);
    publish_starts(r, turned);
    ir_value *batches =
        ir_binary_int(b, IR_UDIV, ir_binary_int(b, IR_ADD, turned->count, turned->batch - 1), turned->batch);
    ir_region rounds = ir_begin_loop(b, ir_binary_int(b, IR_ADD, batches, 1));
    for (size_t i = 0; i < loop->results.count; i++) carried[i] = ir_carry(b, rounds, carried[i]);
    ir_list held = {0};
    VEC_EACH (own, turned->rows)
        for (uint32_t nth = 0; own->access->op == IR_LOAD && nth < moved_by_each(turned, own); nth++)
            VEC_PUSH(b->memory, &held, ir_carry(b, rounds, ir_int(b, own->type, 0)));
    ir_value *batch = ir_binary_int(b, IR_SUB, ir_region_index(rounds), 1);
    mover moving = mover_in(r, turned, batch);
    ir_region if_due = ir_begin_if(b, moving.is_due);
    hold_batch(r, turned, moving, held.items);
    ir_end(b, if_due);
    lower_barrier(b);
    held.items = fetch_batch(r, turned, mover_in(r, turned, ir_region_index(rounds)), held);
    carried = run_trips(r, turned, batch, carried);
    lower_barrier(b);
    store_batch(r, turned, moving);
    for (size_t i = 0; i < loop->results.count; i++) ir_yield(b, carried[i]);
    VEC_EACH (value, held) ir_yield(b, *value);
    rewrite_set_all(r, loop->results, ir_end(b, rounds));
    lower_barrier(b);
    return true;
}

static bool use_block(rewriter *r, const ir_value *op) {
    const turner *self = r->context;
    VEC_EACH (own, self->current->rows) {
        if (own->access != op) continue;
        ir_value *cell = cell_of(r->b, self->current, own, self->thread, self->current->phase);
        if (op->op == IR_LOAD) return rewrite_set(r, op, load_cell(r, own->block, cell));
        store_cell(r, own->block, cell, rewrite_get(r, op->operands[1]));
        return true;
    }
    return false;
}

// What is the same for all threads is safe for all, once one of them is active.
static bool run_arms_together(rewriter *r, const ir_value *op) {
    turner *self = r->context;
    ir_builder *b = r->b;
    ir_value *was_active = self->is_active, *condition = rewrite_get(r, op->operands[0]), **given[2];
    for (size_t arm = 0; arm < 2; arm++) {
        const ir_block *block = op->blocks[arm];
        self->is_active = ir_binary(b, IR_AND, was_active, arm ? ir_not(b, condition) : condition);
        ir_region if_any = ir_begin_if(b, block->code.count ? lower_vote(b, self->is_active) : ir_bool(b, true));
        rewrite_block(r, block);
        ir_else(b, if_any);
        VEC_EACH (result, op->results) ir_yield(b, ir_int(b, (*result)->type, 0));
        given[arm] = ir_end(b, if_any);
    }
    self->is_active = was_active;
    for (size_t i = 0; i < op->results.count; i++)
        rewrite_set(r, op->results.items[i], ir_select(b, condition, given[0][i], given[1][i]));
    return true;
}

static bool does_more_than_compute(const ir_value *op, void *context) {
    (void)context;
    return !ir_is_pure(op->op) && op->op != IR_IF;
}

static bool run_if_active(rewriter *r, const ir_value *op) {
    const turner *self = r->context;
    rewrite_hook *hook = r->hook;
    r->hook = NULL;
    lower_copy_if(r, op, ir_any_in(op, does_more_than_compute, NULL) ? self->is_active : ir_bool(r->b, true));
    r->hook = hook;
    return true;
}

static bool turn_op(rewriter *r, const ir_value *op) {
    turner *self = r->context;
    if (op->op == IR_FOREACH) {
        ir_region each = rewrite_open(r, op);
        self->thread = ir_region_index(each);
        rewrite_block(r, op->blocks[0]);
        self->thread = NULL;
        rewrite_close(r, op, each);
        return true;
    }
    if (!self->thread || ir_is_pure(op->op)) return false;
    if (self->current && use_block(r, op)) return true;
    if (self->plans[op->id]) return run_in_batches(r, self->plans[op->id]);
    if (op->op == IR_UNTIL) { // threads may see the flag at different times
        ir_until(r->b, lower_vote(r->b, rewrite_get(r, op->operands[0])));
        return true;
    }
    bool varies = self->varies[op->id];
    if (op->op == IR_IF && varies && ir_any_in(op, is_planned, self)) return run_arms_together(r, op);
    return (varies || (!op->blocks[0] && ir_ops[op->op].acts)) && run_if_active(r, op);
}

const ir_function *lower_turn_rows(arena *memory, const ir_function *code, const lower_launch *launch) {
    ir_builder b = ir_builder_new(memory);
    turner self = {.memory = memory,
                   .lanes = launch->lanes,
                   .batch_bytes = launch->block.staged_bytes / launch->lanes,
                   .varies = ir_find_varying(memory, code),
                   .is_inner = NEW_ARRAY(memory, bool, code->value_count),
                   .plans = NEW_ARRAY(memory, turned_loop *, code->value_count),
                   .is_active = ir_bool(&b, true)};
    plan_loops(&self, &code->body);
    if (!self.loops) return code;
    self.room = ir_shared(&b, ir_layout_of(IR_I32), 1);
    rewriter r = rewrite_begin(&b, code, turn_op, &self);
    return ir_optimize(memory, rewrite_whole(&r));
}
