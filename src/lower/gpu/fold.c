// fold.c: a task adds the pairs of one band to its totals, a pair for each thread at a time. Pairs that share a cell
// must go in order, so they bid for it with their thread numbers, and the least wins the round. Where a few rounds do
// not settle it, a winner takes its whole stretch of neighbours in the same cell, as sorted addresses have; and where
// that does not either, runs.c adds all the pairs of the busiest cells. That takes so many registers that only half of
// the bands could run at once, so for a large target a light launch comes first, and leaves only the crowded bands.
#include "lower/gpu/band_run.h"
#include "lower/gpu/busy.h"
#include "lower/gpu/runs.h"

enum {
    MOST_LANES = 1024,
    BIDS_PER_LANE = 4, // cells that share a bid only cost each other a round
    SINGLE_ROUNDS = 8,
    STRETCH_ROUNDS = 3,
    MOST_HELD_BYTES = 64 << 10,
    RESIDENTS = 2, // so that all bands run at once
};

// How a batch was settled. The next is likely to be the same, and skips the rounds before that kind.
enum { BY_SINGLES, BY_STRETCHES, BY_RUNS };

typedef struct {
    const bands *all;
    lowering *lowered;
    team threads;
    ir_builder *b;
    uint32_t lanes;
    bool is_light; // it has no rounds of runs, and gives up a band that needs one
    lower_records totals;
    ir_value *first_total; // of this band
    const ir_array *bids;
    cell_runs runs;
    band_run listed;
} folder;

static ir_list amounts_of(ir_list pair) { return (ir_list){pair.items + 1, pair.count - 1, 0}; }

static ir_value *total_index(const folder *self, ir_value *cell) {
    return ir_binary(self->b, IR_ADD, self->first_total, ir_convert(self->b, self->first_total->type, cell));
}

static ir_list load_totals(const void *context, ir_value *cell) {
    const folder *self = context;
    return lower_load_all(self->lowered, self->totals, total_index(self, cell));
}

static void store_totals(const void *context, ir_value *cell, ir_list totals) {
    const folder *self = context;
    ir_list stored = {0};
    VEC_EACH (total, totals)
        VEC_PUSH(self->b->memory, &stored,
                 self->all->sum->is_stored ? ir_unary(self->b, IR_CANONICAL, *total) : *total);
    lower_store_all(self->lowered, self->totals, total_index(self, cell), stored.items);
}

static ir_value *bid_of(const folder *self, ir_value *cell) {
    return ir_binary_int(self->b, IR_AND, cell, self->lanes * BIDS_PER_LANE - 1);
}

// Returns whether this thread has won. A loser may see the bid before or after it is cleared, and loses either way.
static ir_value *bid(const folder *self, ir_value *cell, ir_value *bids) {
    ir_builder *b = self->b;
    ir_region if_bidding = ir_begin_if(b, bids);
    lower_atomic(b, IR_VOID, IR_COMBINE_MIN, self->bids, bid_of(self, cell), self->threads.thread);
    ir_end(b, if_bidding);
    lower_barrier(b);
    return ir_binary(b, IR_EQ, ir_load(b, self->bids, bid_of(self, cell), 0), self->threads.thread);
}

// Returns whether the pair still waits, and whether any does.
static ir_value **add_singly(const folder *self, ir_list pair, ir_value *waits, ir_value *any_waits, ir_value *count) {
    ir_builder *b = self->b;
    ir_value *cell = pair.items[0];
    ir_region rounds = lower_begin_bounded_loop(b, count);
    waits = ir_carry(b, rounds, waits);
    ir_until(b, ir_not(b, ir_carry(b, rounds, any_waits)));
    ir_value *wins = bid(self, cell, waits);
    ir_region if_won = ir_begin_if(b, wins);
    store_totals(self, cell,
                 lower_combine_all(self->lowered, IR_COMBINE_SUM, load_totals(self, cell), amounts_of(pair)));
    ir_store(b, self->bids, bid_of(self, cell), ir_i32(b, INT32_MAX));
    ir_end(b, if_won);
    waits = ir_binary(b, IR_AND, waits, ir_not(b, wins));
    ir_yield(b, waits);
    ir_yield(b, lower_vote(b, waits));
    return ir_end(b, rounds);
}

// Returns the same two, and whether this thread added a long stretch.
static ir_value **add_stretches(const folder *self, ir_list pair, ir_value *waits) {
    ir_builder *b = self->b;
    ir_value *cell = pair.items[0], *own = self->threads.thread;
    runs_show(&self->runs, ir_select(b, waits, cell, ir_i32(b, NO_CELL)), amounts_of(pair));
    lower_barrier(b);
    ir_region rounds = lower_begin_bounded_loop(b, lower_opaque(self->lowered, STRETCH_ROUNDS));
    waits = ir_carry(b, rounds, waits);
    ir_until(b, ir_not(b, ir_carry(b, rounds, ir_bool(b, true))));
    ir_value *was_long = ir_carry(b, rounds, ir_bool(b, false));
    ir_value *before = runs_shown_cell(&self->runs, ir_binary_int(b, IR_MAX, ir_binary_int(b, IR_SUB, own, 1), 0));
    ir_value *is_first = ir_binary(b, IR_OR, ir_binary_int(b, IR_EQ, own, 0), ir_binary(b, IR_NE, before, cell));
    ir_region if_won = ir_begin_if(b, bid(self, cell, ir_binary(b, IR_AND, waits, is_first)));
    ir_yield(b, ir_binary(b, IR_LE, ir_i32(b, SINGLE_ROUNDS / 2), runs_add_neighbours(&self->runs, cell)));
    ir_store(b, self->bids, bid_of(self, cell), ir_i32(b, INT32_MAX));
    ir_else(b, if_won);
    ir_yield(b, ir_bool(b, false));
    ir_value *is_long = ir_end(b, if_won)[0];
    lower_barrier(b);
    waits = ir_binary_int(b, IR_NE, runs_shown_cell(&self->runs, own), NO_CELL);
    ir_yield(b, waits);
    ir_yield(b, lower_vote(b, waits));
    ir_yield(b, ir_binary(b, IR_OR, was_long, is_long));
    return ir_end(b, rounds);
}

// Single rounds take the rare cells that each round of runs leaves. Returns the batch's kind.
static ir_value *add_crowded(const folder *self, ir_list pair, ir_value **left) {
    ir_builder *b = self->b;
    ir_region turns = lower_begin_bounded_loop(b, ir_i32(b, self->lanes));
    ir_value *waits = ir_carry(b, turns, left[0]);
    ir_until(b, ir_not(b, ir_carry(b, turns, left[1])));
    ir_value *kind = ir_carry(b, turns, left[2]);
    ir_value *is_long = runs_add(&self->runs, pair.items[0], amounts_of(pair), &waits);
    ir_value *any_waits = lower_vote(b, waits);
    left = add_singly(self, pair, waits, any_waits, lower_opaque(self->lowered, SINGLE_ROUNDS));
    ir_yield(b, left[0]);
    ir_yield(b, left[1]);
    ir_yield(b, ir_select(b, is_long, ir_i32(b, BY_RUNS), kind));
    return ir_end(b, turns)[2];
}

static ir_value *add_batch(const folder *self, ir_list pair, ir_value *last_kind) {
    ir_builder *b = self->b;
    ir_value *rounds =
        ir_select(b, ir_binary_int(b, IR_EQ, last_kind, BY_SINGLES), ir_i32(b, SINGLE_ROUNDS), ir_i32(b, 0));
    ir_value **left = add_singly(self, pair, ir_binary_int(b, IR_NE, pair.items[0], NO_CELL), ir_bool(b, true), rounds);
    ir_region if_tried = ir_begin_if(b, ir_binary(b, IR_AND, left[1], ir_binary_int(b, IR_NE, last_kind, BY_RUNS)));
    ir_value **after = add_stretches(self, pair, left[0]);
    ir_yield(b, after[0]);
    ir_yield(b, after[1]);
    ir_yield(b, ir_select(b, lower_vote(b, after[2]), ir_i32(b, BY_STRETCHES), ir_i32(b, BY_SINGLES)));
    ir_else(b, if_tried);
    ir_yield(b, left[0]);
    ir_yield(b, left[1]);
    ir_yield(b, ir_i32(b, BY_SINGLES));
    left = ir_end(b, if_tried);
    return self->is_light ? ir_select(b, left[1], ir_i32(b, BY_RUNS), left[2]) : add_crowded(self, pair, left);
}

static ir_value *gives_up(const folder *self, ir_value *kind) {
    return self->is_light ? ir_binary_int(self->b, IR_EQ, kind, BY_RUNS) : ir_bool(self->b, false);
}

// This thread's pair in a batch of the listed run.
static ir_list fetch_pair(const folder *self, ir_value *batch) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    ir_value *number = lower_scaled(b, batch, self->lanes, self->threads.thread);
    ir_region if_real = ir_begin_if(b, ir_binary(b, IR_LT, number, self->listed.count));
    ir_value *index = band_run_find(&self->listed, number);
    ir_list pair = lower_load_all(
        lowered, lower_records_in(lowered, lower_buffer_array(lowered, self->all->pairs, self->all->pair)), index);
    lower_yield_all(lowered, pair);
    ir_else(b, if_real);
    VEC_EACH (scalar, pair) ir_yield(b, ir_int(b, (*scalar)->type, NO_CELL));
    pair.items = ir_end(b, if_real);
    return pair;
}

// Returns the kind of the last batch.
static ir_value *fold_run(folder *self, ir_value *run, ir_value *last_kind) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    band_run_list(&self->listed, lower_task(lowered, IR_I32), run);
    ir_list pair = fetch_pair(self, ir_i32(b, 0));
    ir_region batches = lower_begin_bounded_loop(b, lower_divide_up(b, self->listed.count, ir_i32(b, self->lanes)));
    pair = lower_carry_all(lowered, batches, pair);
    last_kind = ir_carry(b, batches, last_kind);
    ir_until(b, gives_up(self, last_kind));
    ir_list next = fetch_pair(self, ir_binary_int(b, IR_ADD, ir_region_index(batches), 1));
    ir_value *kind = add_batch(self, pair, last_kind);
    lower_yield_all(lowered, next);
    ir_yield(b, kind);
    return ir_end(b, batches)[pair.count];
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
    self->bids = lower_shared(lowered, IR_I32, self->lanes * BIDS_PER_LANE);
    self->runs = runs_begin(&self->threads, self->all->sum->totals);
    self->runs.load = load_totals;
    self->runs.store = store_totals;
    self->runs.context = self;
    self->listed = band_run_begin(self->all, &self->threads);
    for (uint32_t i = 0; i < BIDS_PER_LANE; i++)
        ir_store(b, self->bids, ir_binary_int(b, IR_ADD, self->threads.thread, (int64_t)i * self->lanes),
                 ir_i32(b, INT32_MAX));
}

// Those of this band have no pairs in it, and their totals are complete.
static void take_busy_totals(folder *self) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    const bands *all = self->all;
    lower_barrier(b);
    for (uint32_t first = 0; first < MOST_BUSY_CELLS; first += self->lanes) {
        ir_value *slot = ir_binary_int(b, IR_ADD, self->threads.thread, first);
        ir_region if_taken = ir_begin_if(b, ir_binary(b, IR_LT, slot, busy_count(all)));
        ir_value *address =
            ir_load(b, lower_buffer_array(lowered, all->busy->addresses, ir_layout_of(IR_I32)), slot, 0);
        band_place place = bands_locate(b, address, bands_granule(all));
        ir_region if_own = ir_begin_if(b, ir_binary(b, IR_EQ, place.band, lower_task(lowered, IR_I32)));
        const ir_array *totals = lower_buffer_array(lowered, all->busy->totals, all->sum->totals);
        store_totals(self, place.cell, lower_load_all(lowered, lower_records_in(lowered, totals), slot));
        ir_end(b, if_own);
        ir_end(b, if_taken);
    }
}

// Returns whether it gave up.
static ir_value *fold_band(folder *self, ir_value *host_cells) {
    ir_builder *b = self->b;
    visit_cells(self, host_cells, false);
    if (self->all->busy) take_busy_totals(self);
    ir_region runs = ir_begin_loop(b, band_run_total(&self->listed));
    ir_value *kind = ir_carry(b, runs, ir_i32(b, BY_SINGLES));
    ir_until(b, gives_up(self, kind));
    ir_yield(b, fold_run(self, ir_region_index(runs), kind));
    ir_value *has_given_up = gives_up(self, ir_end(b, runs)[0]);
    lower_barrier(b);
    ir_region if_whole = ir_begin_if(b, ir_not(b, has_given_up));
    visit_cells(self, host_cells, true);
    ir_end(b, if_whole);
    return has_given_up;
}

static void end_band(folder *self, ir_value *host_runs) {
    ir_builder *host = &self->lowered->host;
    team_end(&self->threads, ir_select(host, host_runs, ir_i64(host, BANDS), ir_i64(host, 0)));
}

static void fold_in_workgroups(folder *self, uint32_t capacity, ir_value *host_cells, ir_value *host_fits) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b, *host = &lowered->host;
    ir_value *is_large = ir_binary(host, IR_LT, ir_i64(host, PLAN_SMALL_ELEMENTS), self->all->sum->host_cells);
    uint32_t left = lower_temporary(lowered, ir_layout_of(IR_I32), ir_i64(host, BANDS));
    for (int launch = 0; launch < 2; launch++) {
        self->is_light = launch == 0;
        begin_band(self);
        self->totals = lower_shared_records(lowered, self->all->sum->totals, capacity);
        self->first_total = ir_i32(b, 0);
        const ir_array *is_left = lower_buffer_array(lowered, left, ir_layout_of(IR_I32));
        if (self->is_light) {
            team_share_with(&self->threads, self->totals.count == 1 ? RESIDENTS : 0);
            ir_value *has_given_up = fold_band(self, host_cells);
            ir_region leader = team_begin_leader(&self->threads);
            ir_store(b, is_left, lower_task(lowered, IR_I32), ir_convert(b, IR_I32, has_given_up));
            ir_end(b, leader);
        } else {
            ir_value *is_done = ir_binary_int(b, IR_EQ, ir_load(b, is_left, lower_task(lowered, IR_I32), 0), 0);
            is_done = ir_binary(b, IR_AND, is_done, ir_binary_int(b, IR_NE, lower_pass(lowered, is_large, IR_I32), 0));
            ir_region if_left = ir_begin_if(b, ir_not(b, is_done));
            fold_band(self, host_cells);
            ir_end(b, if_left);
        }
        end_band(self, self->is_light ? ir_binary(host, IR_AND, host_fits, is_large) : host_fits);
    }
}

// Half of the workgroup's memory is for the bids, the runs and the segments, and half for the totals if they fit.
void bands_fold(const bands *all) {
    lowering *lowered = all->lowered;
    ir_builder *b = &lowered->code, *host = &lowered->host;
    ir_layout totals = all->sum->totals;
    uint32_t room = lowered->target->shared_bytes / 2, capacity = MAX(MIN(room, MOST_HELD_BYTES) / totals.bytes, 1);
    size_t lane_bytes = (BIDS_PER_LANE + 4) * sizeof(int32_t);
    folder self = {.all = all, .lowered = lowered, .b = b, .lanes = MOST_LANES};
    while (self.lanes > TEAM_SUBGROUP
           && (self.lanes > lowered->target->most_lanes
               || self.lanes * lane_bytes + runs_bytes(totals, self.lanes) > room))
        self.lanes /= 2;
    ir_value *granule = ir_binary(host, IR_SHL, ir_i64(host, 1), all->host_granule);
    ir_value *cells = lower_round_up(host, lower_divide_up(host, all->sum->host_cells, ir_i64(host, BANDS)), granule);
    ir_value *fits = ir_binary_int(host, IR_LE, cells, capacity);

    fold_in_workgroups(&self, capacity, cells, fits);

    ir_value *spilled = ir_select(host, fits, ir_i64(host, 0), ir_binary_int(host, IR_MUL, cells, BANDS));
    uint32_t buffer = lower_temporary(lowered, totals, spilled);
    begin_band(&self);
    self.totals = lower_records_in(lowered, lower_buffer_array(lowered, buffer, totals));
    self.first_total = ir_binary(b, IR_MUL, lower_task(lowered, IR_I64), lower_pass(lowered, cells, IR_I64));
    fold_band(&self, cells);
    end_band(&self, ir_not(host, fits));
}
