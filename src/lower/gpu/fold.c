// fold.c: a task adds the pairs of one band to its totals, a pair for each thread at a time. Pairs that share a cell
// must go in order, so they bid for it with their thread numbers, and the least wins the round. Where a few rounds do
// not settle it, the winner walks the batch and adds all the pairs of its cell, at the speed of a plain loop.
#include "lower/gpu/bands.h"

enum {
    MOST_LANES = 1024,
    BIDS_PER_LANE = 4, // cells that share a bid only cost each other a round
    SINGLE_ROUNDS = 8,
    MOST_HELD_BYTES = 64 << 10,
    STRIDE = 8,
    NO_CELL = -1,
};

typedef struct {
    const bands *all;
    lowering *lowered;
    team threads;
    ir_builder *b;
    uint32_t lanes;
    lower_records totals;
    ir_value *first_total;        // of this band
    const ir_array *least, *most; // bids
    lower_records batch;
    const ir_array *starts;  // of the segments, among the pairs of a run of tiles
    const ir_array *sources; // for each segment, what to add to such a number for the pair's place in the run
} folder;

static ir_list amounts_of(ir_list pair) { return (ir_list){pair.items + 1, pair.count - 1, 0}; }

static ir_value *total_index(const folder *self, ir_value *cell) {
    return ir_binary(self->b, IR_ADD, self->first_total, ir_convert(self->b, self->first_total->type, cell));
}

static ir_list load_totals(const folder *self, ir_value *cell) {
    return lower_load_all(self->lowered, self->totals, total_index(self, cell));
}

static void store_totals(const folder *self, ir_value *cell, ir_list totals) {
    ir_list stored = {0};
    VEC_EACH (total, totals)
        VEC_PUSH(self->b->memory, &stored,
                 self->all->sum->is_stored ? ir_unary(self->b, IR_CANONICAL, *total) : *total);
    lower_store_all(self->lowered, self->totals, total_index(self, cell), stored.items);
}

static ir_value *bid_of(const folder *self, ir_value *cell) {
    return ir_binary_int(self->b, IR_AND, cell, self->lanes * BIDS_PER_LANE - 1);
}

static void place_bid(const folder *self, ir_combine how, ir_value *cell, ir_value *bids) {
    ir_region if_bidding = ir_begin_if(self->b, bids);
    lower_atomic(self->b, IR_VOID, how, how == IR_COMBINE_MIN ? self->least : self->most, bid_of(self, cell),
                 self->threads.thread);
    ir_end(self->b, if_bidding);
}

// Of neighbours that wait for one cell, only the first and the last need to bid.
static ir_value *ends_run(const folder *self, ir_value *cell, ir_value *waits, int side) {
    ir_builder *b = self->b;
    ir_value *own = self->threads.thread,
             *other = lower_clamp(b, ir_binary_int(b, IR_ADD, own, side), ir_i32(b, self->lanes));
    ir_value *differs = ir_binary(b, IR_NE, ir_load(b, self->batch.arrays[0], other, 0), cell);
    return ir_binary(b, IR_AND, waits, ir_binary(b, IR_OR, differs, ir_binary(b, IR_EQ, other, own)));
}

// Opens a round, and gives the thread that has won the pair's bid.
static ir_value *bid(const folder *self, ir_value *cell, ir_value *waits, bool for_all) {
    ir_builder *b = self->b;
    ir_until(b, ir_not(b, lower_vote(b, waits)));
    place_bid(self, IR_COMBINE_MIN, cell, for_all ? ends_run(self, cell, waits, -1) : waits);
    if (for_all) place_bid(self, IR_COMBINE_MAX, cell, ends_run(self, cell, waits, 1));
    lower_barrier(b);
    return ir_load(b, self->least, bid_of(self, cell), 0);
}

// Returns whether the pair still waits. A loser may see the bid before or after it is cleared, and loses either way.
static ir_value *add_singly(const folder *self, ir_list pair, ir_value *count) {
    ir_builder *b = self->b;
    ir_value *cell = pair.items[0], *is_real = ir_binary_int(b, IR_NE, cell, NO_CELL);
    ir_region rounds = lower_begin_bounded_loop(b, count);
    ir_value *waits = ir_carry(b, rounds, is_real);
    ir_value *wins = ir_binary(b, IR_EQ, bid(self, cell, waits, false), self->threads.thread);
    ir_region if_won = ir_begin_if(b, wins);
    store_totals(self, cell,
                 lower_combine_all(self->lowered, IR_COMBINE_SUM, load_totals(self, cell), amounts_of(pair)));
    ir_store(b, self->least, bid_of(self, cell), ir_i32(b, INT32_MAX));
    ir_end(b, if_won);
    ir_yield(b, ir_binary(b, IR_AND, waits, ir_not(b, wins)));
    return ir_end(b, rounds)[0];
}

// Returns how many pairs the cell had. They are taken in aligned strides, whose loads are wide and wait together.
static ir_value *walk_batch(const folder *self, ir_value *cell) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    ir_value *first = ir_binary_int(b, IR_UDIV, self->threads.thread, STRIDE);
    ir_value *last = ir_binary_int(b, IR_UDIV, ir_load(b, self->most, bid_of(self, cell), 0), STRIDE);
    ir_list totals = load_totals(self, cell),
            nothing = lower_identities(lowered, self->all->sum->totals, IR_COMBINE_SUM);
    ir_region each = lower_begin_bounded_loop(b, ir_binary_int(b, IR_ADD, ir_binary(b, IR_SUB, last, first), 1));
    totals = lower_carry_all(lowered, each, totals);
    ir_value *count = ir_carry(b, each, ir_i32(b, 0)), *stride = ir_binary(b, IR_ADD, first, ir_region_index(each));
    for (int i = 0; i < STRIDE; i++) {
        ir_list pair = lower_load_all(lowered, self->batch, lower_scaled(b, stride, STRIDE, ir_i32(b, i)));
        ir_value *is_same = ir_binary(b, IR_EQ, pair.items[0], cell);
        totals = lower_combine_all(lowered, IR_COMBINE_SUM, totals,
                                   lower_select_all(lowered, is_same, amounts_of(pair), nothing));
        count = ir_select(b, is_same, ir_binary_int(b, IR_ADD, count, 1), count);
    }
    lower_yield_all(lowered, totals);
    ir_yield(b, count);
    totals.items = ir_end(b, each);
    store_totals(self, cell, totals);
    return totals.items[totals.count];
}

// Returns whether any cell had more pairs than single rounds would settle.
static ir_value *add_by_cell(const folder *self, ir_value *cell, ir_value *waits) {
    ir_builder *b = self->b;
    ir_region rounds = lower_begin_bounded_loop(b, ir_i32(b, self->lanes + 1));
    waits = ir_carry(b, rounds, waits);
    ir_value *was_crowded = ir_carry(b, rounds, ir_bool(b, false));
    ir_value *winner = bid(self, cell, waits, true), *wins = ir_binary(b, IR_EQ, winner, self->threads.thread);
    ir_value *served = ir_load(b, self->batch.arrays[0], ir_binary_int(b, IR_AND, winner, self->lanes - 1), 0);
    ir_region if_won = ir_begin_if(b, wins);
    ir_yield(b, ir_binary(b, IR_LE, ir_i32(b, SINGLE_ROUNDS / 2), walk_batch(self, cell)));
    ir_else(b, if_won);
    ir_yield(b, ir_bool(b, false));
    ir_value *is_crowded = lower_vote(b, ir_end(b, if_won)[0]);
    if_won = ir_begin_if(b, wins);
    ir_store(b, self->least, bid_of(self, cell), ir_i32(b, INT32_MAX));
    ir_store(b, self->most, bid_of(self, cell), ir_i32(b, 0));
    ir_end(b, if_won);
    ir_yield(b, ir_binary(b, IR_AND, waits, ir_binary(b, IR_NE, served, cell)));
    ir_yield(b, ir_binary(b, IR_OR, was_crowded, is_crowded));
    return ir_end(b, rounds)[1];
}

// This thread's pair in a batch of a run of tiles that has `count` of them.
static ir_list fetch_pair(const folder *self, ir_value *run, ir_value *batch, ir_value *count) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    ir_value *number = lower_scaled(b, batch, self->lanes, self->threads.thread), *segment = ir_i32(b, 0);
    ir_region if_real = ir_begin_if(b, ir_binary(b, IR_LT, number, count));
    for (uint32_t step = self->lanes / 2; step; step /= 2) {
        ir_value *later = ir_binary_int(b, IR_ADD, segment, step);
        segment = ir_select(b, ir_binary(b, IR_LE, ir_load(b, self->starts, later, 0), number), later, segment);
    }
    ir_value *place = ir_convert(b, IR_I64, ir_binary(b, IR_ADD, ir_load(b, self->sources, segment, 0), number));
    ir_value *index = lower_scaled(b, ir_convert(b, IR_I64, run), (int64_t)self->lanes * self->all->tile, place);
    ir_list pair = lower_load_all(
        lowered, lower_records_in(lowered, lower_buffer_array(lowered, self->all->pairs, self->all->pair)), index);
    lower_yield_all(lowered, pair);
    ir_else(b, if_real);
    VEC_EACH (scalar, pair) ir_yield(b, ir_int(b, (*scalar)->type, NO_CELL));
    pair.items = ir_end(b, if_real);
    return pair;
}

// Each thread lists the band's segment in one tile of the run. Returns how many pairs they have.
static ir_value *list_segments(folder *self, ir_value *run) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    ir_value *own = self->threads.thread, *tiles = lower_pass(lowered, self->all->host_tiles, IR_I64);
    ir_value *tile = ir_convert(b, IR_I64, lower_scaled(b, run, self->lanes, own));
    ir_value *index =
        ir_binary(b, IR_ADD, ir_binary(b, IR_MUL, lower_task(lowered, IR_I64), tiles), lower_clamp(b, tile, tiles));
    ir_value *segment = ir_load(b, lower_buffer_array(lowered, self->all->segments, ir_layout_of(IR_I32)), index, 0);
    ir_value *length = ir_select(b, ir_binary(b, IR_LT, tile, tiles),
                                 ir_binary_int(b, IR_AND, segment, (1 << SEGMENT_BITS) - 1), ir_i32(b, 0));
    ir_list end = team_running_totals(&self->threads, IR_COMBINE_SUM, lower_list_of(lowered, length));
    team_totals lengths = team_combine_subgroups(&self->threads, IR_COMBINE_SUM, end);
    ir_value *start = ir_binary(b, IR_SUB, ir_binary(b, IR_ADD, lengths.earlier.items[0], end.items[0]), length);
    ir_value *source = lower_scaled(b, own, self->all->tile, ir_binary_int(b, IR_USHR, segment, SEGMENT_BITS));
    ir_store(b, self->starts, own, start);
    ir_store(b, self->sources, own, ir_binary(b, IR_SUB, source, start));
    lower_barrier(b);
    return lengths.all.items[0];
}

// After a crowded batch the next is likely to be one too, and skips the single rounds.
static void fold_run(folder *self, ir_value *run) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    ir_value *count = list_segments(self, run);
    ir_list pair = fetch_pair(self, run, ir_i32(b, 0), count);
    ir_region batches = lower_begin_bounded_loop(b, lower_divide_up(b, count, ir_i32(b, self->lanes)));
    pair = lower_carry_all(lowered, batches, pair);
    ir_value *was_crowded = ir_carry(b, batches, ir_bool(b, false));
    ir_list next = fetch_pair(self, run, ir_binary_int(b, IR_ADD, ir_region_index(batches), 1), count);
    ir_value *waits = add_singly(self, pair, ir_select(b, was_crowded, ir_i32(b, 0), ir_i32(b, SINGLE_ROUNDS)));
    ir_list waiting = {COPY_ARRAY(lowered->memory, ir_value *, pair.items, pair.count), pair.count, 0};
    waiting.items[0] = ir_select(b, waits, pair.items[0], ir_i32(b, NO_CELL));
    lower_store_all(lowered, self->batch, self->threads.thread, waiting.items);
    ir_value *is_crowded = add_by_cell(self, pair.items[0], waits);
    lower_yield_all(lowered, next);
    ir_yield(b, is_crowded);
    ir_end(b, batches);
}

static void visit_cells(folder *self, ir_value *host_cells, bool finishes) {
    lowering *lowered = self->lowered;
    const ordered_sum *sum = self->all->sum;
    ir_builder *b = self->b;
    ir_value *host_trips = lower_divide_up(&lowered->host, host_cells, ir_i64(&lowered->host, self->lanes));
    ir_region each = lower_begin_bounded_loop(b, lower_pass(lowered, host_trips, IR_I32));
    ir_value *cell = lower_scaled(b, ir_region_index(each), self->lanes, self->threads.thread);
    ir_value *address = bands_address(self->all, lower_task(lowered, IR_I32), cell);
    ir_region if_real = ir_begin_if(b, ir_binary(b, IR_LT, address, lower_pass(lowered, sum->host_cells, IR_I64)));
    if (finishes)
        sum->finish(sum, address, load_totals(self, cell));
    else
        lower_store_all(lowered, self->totals, total_index(self, cell), sum->start(sum, address).items);
    ir_end(b, if_real);
    ir_end(b, each);
}

static void begin_band(folder *self) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    self->threads = team_begin(lowered, self->lanes);
    self->least = lower_shared(lowered, IR_I32, self->lanes * BIDS_PER_LANE);
    self->most = lower_shared(lowered, IR_I32, self->lanes * BIDS_PER_LANE);
    self->batch = lower_shared_records(lowered, self->all->pair, self->lanes);
    self->starts = lower_shared(lowered, IR_I32, self->lanes);
    self->sources = lower_shared(lowered, IR_I32, self->lanes);
    for (uint32_t i = 0; i < BIDS_PER_LANE; i++) {
        ir_value *index = ir_binary_int(b, IR_ADD, self->threads.thread, (int64_t)i * self->lanes);
        ir_store(b, self->least, index, ir_i32(b, INT32_MAX));
        ir_store(b, self->most, index, ir_i32(b, 0));
    }
}

static void end_band(folder *self, ir_value *host_cells, ir_value *host_runs) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b, *host = &lowered->host;
    visit_cells(self, host_cells, false);
    ir_value *count = lower_divide_up(host, self->all->host_tiles, ir_i64(host, self->lanes));
    ir_region runs = ir_begin_loop(b, lower_pass(lowered, count, IR_I32));
    fold_run(self, ir_region_index(runs));
    ir_end(b, runs);
    lower_barrier(b);
    visit_cells(self, host_cells, true);
    team_end(&self->threads, ir_select(host, host_runs, ir_i64(host, BANDS), ir_i64(host, 0)));
}

// Half of the workgroup's memory is for the bids, the batch and the segments, and half for the totals if they fit.
void bands_fold(const bands *all) {
    lowering *lowered = all->lowered;
    ir_builder *b = &lowered->code, *host = &lowered->host;
    ir_layout totals = all->sum->totals;
    uint32_t room = MIN(lowered->target->shared_bytes / 2, MOST_HELD_BYTES), capacity = MAX(room / totals.bytes, 1);
    uint32_t lane_bytes = (2 * BIDS_PER_LANE + 4) * sizeof(int32_t) + all->pair.bytes;
    folder self = {.all = all, .lowered = lowered, .b = b, .lanes = MOST_LANES};
    while (self.lanes > TEAM_SUBGROUP && (self.lanes > lowered->target->most_lanes || self.lanes * lane_bytes > room))
        self.lanes /= 2;
    ir_value *granule = ir_binary(host, IR_SHL, ir_i64(host, 1), all->host_granule);
    ir_value *cells = lower_round_up(host, lower_divide_up(host, all->sum->host_cells, ir_i64(host, BANDS)), granule);
    ir_value *fits = ir_binary_int(host, IR_LE, cells, capacity);

    begin_band(&self);
    self.totals = lower_shared_records(lowered, totals, capacity);
    self.first_total = ir_i32(b, 0);
    end_band(&self, cells, fits);

    ir_value *spilled = ir_select(host, fits, ir_i64(host, 0), ir_binary_int(host, IR_MUL, cells, BANDS));
    uint32_t buffer = lower_temporary(lowered, totals, spilled);
    begin_band(&self);
    self.totals = lower_records_in(lowered, lower_buffer_array(lowered, buffer, totals));
    self.first_total = ir_binary(b, IR_MUL, lower_task(lowered, IR_I64), lower_pass(lowered, cells, IR_I64));
    end_band(&self, cells, ir_not(host, fits));
}
