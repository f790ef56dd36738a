// rank_tiles.c: a pass of the radix sort on a GPU, in which a thread looks after a digit. A task moves one tile: it
// sorts it in workgroup memory, so that neighbouring threads write neighbouring places. To know where, it needs each
// digit's count in the tiles before. Where tasks may wait it looks back for that, and each move counts for the next.
// Otherwise a launch counts first: each of its tasks takes a run of tiles, and notes how far it had got at each. The
// last tile is padded with a key whose every digit is the greatest, so the padding stays behind the records.
#include "lower/gpu/bins.h"
#include "lower/gpu/sweep.h"
#include "lower/rank.h"

enum {
    DEEPEST = 32,
    DEEPEST_WHEN_SMALL = 4,
    RESIDENTS = 2,
    COUNTING_TASKS_PER_WORKER = 16,
    OTHER_SHARED_BYTES = 11 * BINS * sizeof(int32_t), // counters, offsets, and a tally or what stands in for shuffles
    TILES_PER_LOOK = 4,
};

// Looking back, a tile's count is a word that needs no fence and only grows: 0, then its own count plus one, then this
// bit and the count so far.
#define INCLUDES_EARLIER INT32_MIN

static bool looks_back(const radix_sort *self) { return self->lowered->target->tasks_may_wait; }

static uint32_t depth_of(const radix_sort *self) { return self->tile / GPU_LANES; }

static ir_value *host_tiles_in(const radix_sort *self, ir_value *host_records) {
    return lower_divide_up(&self->lowered->host, host_records, ir_i64(&self->lowered->host, self->tile));
}

// Memory is slow to take parts of its sectors, so a digit should have many bytes in a tile, written in whole records.
static void divide(radix_sort *self) {
    lowering *lowered = self->lowered;
    ir_builder *host = &lowered->host;
    while (self->record.bytes & (self->record.bytes - 1)) self->record.bytes++;
    bool is_small = lowered->planned->graph->extents.items[self->stage->domain].small;
    uint32_t depth = lower_gpu_depth(lowered, is_small ? DEEPEST_WHEN_SMALL : DEEPEST, 0, self->record.bytes / 2);
    while (depth > 1 && depth * GPU_LANES * self->record.bytes + OTHER_SHARED_BYTES > lowered->target->shared_bytes)
        depth /= 2;
    self->tile = depth * GPU_LANES;
    ir_value *tiles = host_tiles_in(self, self->host_count);
    ir_value *run =
        lower_divide_up(host, tiles, ir_i64(host, (int64_t)lowered->target->workers * COUNTING_TASKS_PER_WORKER));
    self->host_share = ir_binary_int(host, IR_MUL, ir_binary_int(host, IR_MAX, run, 1), self->tile);
    self->tile_counts = lower_temporary(lowered, ir_layout_of(IR_I32), ir_binary_int(host, IR_MUL, tiles, BINS));
    if (looks_back(self)) self->next_counts = lower_temporary(lowered, ir_layout_of(IR_I32), ir_i64(host, BINS));
}

static const ir_array *tile_counts(const radix_sort *self) {
    static const ir_part unsigned_word = {IR_AS_U32, 0};
    return lower_buffer_array(self->lowered, self->tile_counts, (ir_layout){&unsigned_word, 1, sizeof(int32_t)});
}

static const ir_array *next_counts(const radix_sort *self) {
    return lower_buffer_array(self->lowered, self->next_counts, ir_layout_of(IR_I32));
}

static lower_range own_run(const radix_sort *self) {
    return lower_task_range(self->lowered, host_tiles_in(self, self->host_share), host_tiles_in(self, self->host_count),
                            IR_I32);
}

typedef struct {
    const radix_sort *sort;
    radix_pass pass;
    team threads;
    ir_list records[DEEPEST]; // of the thread
    const ir_array *tally;
} tile;

// Where the thread's nth record lies in its tile.
static ir_value *own_slot(const tile *self, uint32_t nth) {
    ir_builder *b = self->threads.b;
    ir_value *first =
        lower_scaled(b, self->threads.subgroup, (int64_t)depth_of(self->sort) * TEAM_SUBGROUP, self->threads.lane);
    return ir_binary_int(b, IR_ADD, first, (int64_t)nth * TEAM_SUBGROUP);
}

// If there are `extremes`, this is the count, and they are widened.
static void load_first(tile *self, ir_value *number, ir_list *extremes) {
    const radix_sort *sort = self->sort;
    ir_builder *b = self->threads.b;
    ir_value *first = ir_binary_int(b, IR_MUL, number, sort->tile);
    ir_value *last = ir_binary_int(b, IR_SUB, lower_pass(sort->lowered, sort->host_count, IR_I32), 1);
    ir_value *last_slot = ir_binary(b, IR_SUB, last, first), *padding = ir_int(b, sort->key, -1);
    for (uint32_t nth = 0; nth < depth_of(sort); nth++) {
        ir_value *slot = ir_binary(b, IR_MIN, own_slot(self, nth), last_slot);
        self->records[nth] = rank_first_record(sort, &self->pass, ir_binary(b, IR_ADD, first, slot));
    }
    for (uint32_t nth = 0; nth < depth_of(sort); nth++) {
        ir_value **key = &self->records[nth].items[0];
        if (extremes) *extremes = rank_widen(sort, *extremes, *key);
        *key = ir_select(b, ir_binary(b, IR_LE, own_slot(self, nth), last_slot), *key, padding);
    }
}

static void load_later(tile *self, ir_value *number) {
    ir_builder *b = self->threads.b;
    ir_value *first = lower_scaled(b, number, self->sort->tile, own_slot(self, 0));
    for (uint32_t nth = 0; nth < depth_of(self->sort); nth++)
        self->records[nth] = rank_load(self->sort, &self->pass, first, (int64_t)nth * TEAM_SUBGROUP);
}

static ir_value *digit_of(const tile *self, ir_list record) {
    return rank_digit(self->sort, &self->pass, record.items[0]);
}

static void begin_tally(tile *self) {
    self->tally = lower_shared(self->sort->lowered, IR_I32, BINS);
    ir_store(self->threads.b, self->tally, self->threads.thread, ir_i32(self->threads.b, 0));
}

// Counts the digits that lie so many bits above the pass's.
static void tally_keys(const tile *self, int64_t above) {
    ir_builder *b = self->threads.b;
    for (uint32_t nth = 0; nth < depth_of(self->sort); nth++) {
        ir_value *key = ir_binary_int(b, IR_USHR, self->records[nth].items[0], above);
        lower_atomic(b, IR_VOID, IR_COMBINE_SUM, self->tally, rank_digit(self->sort, &self->pass, key), ir_i32(b, 1));
    }
}

static ir_value *own_tally(const tile *self) { return ir_load(self->threads.b, self->tally, self->threads.thread, 0); }

static void end_launch(tile *self, ir_value *host_tasks) {
    ir_end(self->threads.b, self->threads.each);
    rank_end_launch(self->sort, &self->pass, host_tasks);
}

static void store_extremes(tile *self, ir_value *row, ir_list own) {
    team *threads = &self->threads;
    own = team_running_totals(threads, IR_COMBINE_MIN, own);
    ir_list all = team_combine_subgroups(threads, IR_COMBINE_MIN, own).all;
    ir_region leader = team_begin_leader(threads);
    lower_store_all(threads->lowered, rank_extremes(self->sort), row, all.items);
    ir_end(threads->b, leader);
}

static void launch_count(radix_sort *sort, bool is_first) {
    lowering *lowered = sort->lowered;
    ir_builder *b = &lowered->code;
    tile self = {.sort = sort, .pass = rank_begin_count(sort, is_first)};
    lower_range mine = own_run(sort);
    self.threads = team_begin(lowered, GPU_LANES);
    ir_value *digit = self.threads.thread, *task = lower_task(lowered, IR_I32);
    begin_tally(&self);

    ir_region tiles = lower_begin_bounded_loop(b, ir_binary(b, IR_SUB, mine.end, mine.first));
    ir_list extremes = lower_carry_all(lowered, tiles, rank_no_extremes(sort));
    ir_value *number = ir_binary(b, IR_ADD, mine.first, ir_region_index(tiles));
    if (is_first)
        load_first(&self, number, &extremes);
    else
        load_later(&self, number);
    ir_store(b, tile_counts(sort), rank_slot(sort, number, digit), looks_back(sort) ? ir_i32(b, 0) : own_tally(&self));
    lower_barrier(b);
    tally_keys(&self, 0);
    lower_barrier(b);
    lower_yield_all(lowered, extremes);
    extremes.items = ir_end(b, tiles);

    ir_store(b, rank_counts(sort), rank_slot(sort, task, digit), own_tally(&self));
    if (is_first) store_extremes(&self, task, extremes);
    end_launch(&self, sort->host_tasks);
}

// A task takes one digit's counts, and leaves their sum in the row of all.
static void launch_places(radix_sort *sort, bool is_first) {
    lowering *lowered = sort->lowered;
    ir_builder *b = &lowered->code, *host = &lowered->host;
    tile self = {.sort = sort, .pass = rank_begin_places(sort, is_first)};
    self.threads = team_begin(lowered, GPU_LANES);
    ir_value *rows = rank_row_of_all(sort), *digit = lower_task(lowered, IR_I32), *total;
    ir_region runs = lower_begin_bounded_loop(b, lower_divide_up(b, rows, ir_i32(b, GPU_LANES)));
    ir_value *so_far = ir_carry(b, runs, ir_i32(b, 0));
    ir_list extremes = lower_carry_all(lowered, runs, rank_no_extremes(sort));
    ir_value *row = lower_scaled(b, ir_region_index(runs), GPU_LANES, self.threads.thread);
    ir_value *is_real = ir_binary(b, IR_LT, row, rows);
    row = lower_clamp(b, row, rows);
    ir_list own_extremes = lower_load_all(lowered, rank_extremes(sort), row);
    ir_value *slot = rank_slot(sort, row, digit);
    ir_value *own = ir_select(b, is_real, ir_load(b, rank_counts(sort), slot, 0), ir_i32(b, 0));
    ir_value *before = ir_binary(b, IR_ADD, so_far, team_sum_before(&self.threads, own, &total));
    ir_region if_real = ir_begin_if(b, is_real);
    ir_store(b, rank_counts(sort), slot, before);
    ir_end(b, if_real);
    ir_yield(b, ir_binary(b, IR_ADD, so_far, total));
    lower_yield_all(lowered, lower_combine_all(lowered, IR_COMBINE_MIN, extremes, own_extremes));
    ir_value **found = ir_end(b, runs);

    ir_region leader = team_begin_leader(&self.threads);
    ir_store(b, rank_counts(sort), rank_slot(sort, rows, digit), found[0]);
    if (looks_back(sort)) ir_store(b, next_counts(sort), digit, ir_i32(b, 0));
    ir_end(b, leader);
    extremes.items = found + 1;
    if (is_first) store_extremes(&self, rows, extremes); // every task alike
    end_launch(&self, ir_binary_int(host, IR_MUL, ir_binary_int(host, IR_MIN, sort->host_tasks, 1), BINS));
}

// Between two moves that look back.
static void launch_clearing(radix_sort *sort) {
    lowering *lowered = sort->lowered;
    ir_builder *b = &lowered->code;
    tile self = {.sort = sort, .pass = rank_begin_count(sort, false)};
    lower_range mine = own_run(sort);
    self.threads = team_begin(lowered, GPU_LANES);
    ir_value *digit = self.threads.thread, *zero = ir_i32(b, 0);
    ir_region tiles = lower_begin_bounded_loop(b, ir_binary(b, IR_SUB, mine.end, mine.first));
    ir_store(b, tile_counts(sort), rank_slot(sort, ir_binary(b, IR_ADD, mine.first, ir_region_index(tiles)), digit),
             zero);
    ir_end(b, tiles);
    ir_region if_first = ir_begin_if(b, ir_binary(b, IR_EQ, mine.first, zero));
    ir_store(b, rank_counts(sort), rank_slot(sort, rank_row_of_all(sort), digit),
             ir_load(b, next_counts(sort), digit, 0));
    ir_store(b, next_counts(sort), digit, zero);
    ir_end(b, if_first);
    end_launch(&self, sort->host_tasks);
}

static void launch_counting(radix_sort *sort, bool is_first) {
    if (looks_back(sort) && !is_first) {
        launch_clearing(sort);
        return;
    }
    launch_count(sort, is_first);
    launch_places(sort, is_first);
}

static void yield_records(const tile *self) {
    for (uint32_t nth = 0; nth < depth_of(self->sort); nth++) lower_yield_all(self->sort->lowered, self->records[nth]);
}

static void load_either(tile *self, ir_value *number) {
    ir_builder *b = self->threads.b;
    ir_region if_first = ir_begin_if(b, self->pass.is_first);
    load_first(self, number, NULL);
    yield_records(self);
    ir_else(b, if_first);
    load_later(self, number);
    yield_records(self);
    ir_value **scalars = ir_end(b, if_first);
    for (size_t nth = 0; nth < depth_of(self->sort); nth++)
        self->records[nth].items = scalars + nth * self->sort->record.count;
}

static ir_value *counted_before(const tile *self, ir_value *number) {
    const radix_sort *sort = self->sort;
    ir_builder *b = self->threads.b;
    ir_value *digit = self->threads.thread;
    ir_value *run = lower_task_cell(sort->lowered, host_tiles_in(sort, sort->host_share)).row;
    ir_value *before_run = ir_load(b, rank_counts(sort), rank_slot(sort, run, digit), 0);
    return ir_binary(b, IR_ADD, before_run, ir_load(b, tile_counts(sort), rank_slot(sort, number, digit), 0));
}

static void publish(const tile *self, ir_value *number, ir_value *word) {
    lower_atomic(self->threads.b, IR_VOID, IR_COMBINE_MAX, tile_counts(self->sort),
                 rank_slot(self->sort, number, self->threads.thread), word);
}

// Adds what the tiles before `end` have published, up to the first gap. Yields the next `end`, the sum, and whether
// that is whole.
static void look_once(const tile *self, ir_value *end, ir_value *sum) {
    ir_builder *b = self->threads.b;
    ir_value *words[TILES_PER_LOOK], *goes_on = ir_bool(b, true), *is_whole = ir_bool(b, false);
    for (int i = 0; i < TILES_PER_LOOK; i++) {
        ir_value *number = ir_binary_int(b, IR_MAX, ir_binary_int(b, IR_SUB, end, i + 1), 0);
        words[i] = ir_load(b, tile_counts(self->sort), rank_slot(self->sort, number, self->threads.thread), 0);
        words[i]->index = IR_FRESH;
    }
    for (int i = 0; i < TILES_PER_LOOK; i++) {
        ir_value *includes = ir_binary_int(b, IR_LT, words[i], 0);
        ir_value *count = ir_select(b, includes, ir_binary_int(b, IR_XOR, words[i], INCLUDES_EARLIER),
                                    ir_binary_int(b, IR_SUB, words[i], 1));
        ir_value *adds = ir_binary(b, IR_AND, goes_on, ir_binary_int(b, IR_NE, words[i], 0));
        sum = ir_select(b, adds, ir_binary(b, IR_ADD, sum, count), sum);
        end = ir_select(b, adds, ir_binary_int(b, IR_SUB, end, 1), end);
        is_whole = ir_binary(b, IR_OR, is_whole, ir_binary(b, IR_AND, adds, includes));
        is_whole = ir_binary(b, IR_OR, is_whole, ir_binary_int(b, IR_EQ, end, 0));
        goes_on = ir_binary(b, IR_AND, adds, ir_not(b, is_whole));
    }
    ir_yield(b, end);
    ir_yield(b, sum);
    ir_yield(b, is_whole);
}

static ir_value *look_back(const tile *self, ir_value *number, ir_value *own) {
    ir_builder *b = self->threads.b;
    ir_value *is_first = ir_binary_int(b, IR_EQ, number, 0);
    ir_region looks = sweep_begin_looks(b);
    ir_value *end = ir_carry(b, looks, number), *sum = ir_carry(b, looks, ir_i32(b, 0));
    ir_until(b, ir_carry(b, looks, is_first));
    look_once(self, end, sum);
    ir_value **found = ir_end(b, looks);
    sweep_check_found(b, found[2]);
    publish(self, number, ir_binary_int(b, IR_OR, ir_binary(b, IR_ADD, found[1], own), INCLUDES_EARLIER));
    return found[1];
}

static void write_tile(const tile *self, lower_records sorted, const ir_array *offsets, bool is_last) {
    const radix_sort *sort = self->sort;
    ir_builder *b = self->threads.b;
    for (uint32_t first = 0; first < sort->tile; first += GPU_LANES) {
        ir_value *slot = ir_binary_int(b, IR_ADD, self->threads.thread, first);
        ir_list record = lower_load_all(sort->lowered, sorted, slot);
        ir_value *place = ir_binary(b, IR_ADD, ir_load(b, offsets, digit_of(self, record), 0), slot);
        if (is_last)
            rank_deliver(sort, &self->pass, record, place);
        else
            rank_store(sort, &self->pass, record, place);
    }
}

// Gives this thread's digit's part of the sorted tile, and has published its length if others will look for it.
static bins_segment sort_tile(tile *self, ir_value *number, lower_records sorted) {
    const radix_sort *sort = self->sort;
    lowering *lowered = sort->lowered;
    ir_builder *b = self->threads.b;
    bins digits = bins_begin(&self->threads, false);
    for (uint32_t nth = 0; nth < depth_of(sort); nth++) bins_count(&digits, digit_of(self, self->records[nth]));
    bins_segment own = bins_place(&digits);
    if (looks_back(sort)) publish(self, number, ir_binary_int(b, IR_ADD, own.length, 1));
    lower_barrier(b);
    // Digits are cheaper to find again than to keep in registers, which the compiler would do if it knew them alike.
    if (lowered->target->has_shuffles)
        self->pass.shift =
            team_shuffle(&self->threads, lower_list_of(lowered, self->pass.shift), ir_i32(b, 0)).items[0];
    if (looks_back(sort)) tally_keys(self, BIN_BITS);
    for (const ir_list *record = self->records; record < self->records + depth_of(sort); record++)
        lower_store_all(lowered, sorted, bins_take(&digits, digit_of(self, *record)), record->items);
    return own;
}

static void launch_move(radix_sort *sort) {
    lowering *lowered = sort->lowered;
    ir_builder *b = &lowered->code;
    tile self = {.sort = sort, .pass = rank_begin_move(sort)};
    self.threads = team_begin(lowered, GPU_LANES);
    team_share_with(&self.threads, RESIDENTS);
    lower_records sorted = lower_shared_records(lowered, sort->record, sort->tile);
    const ir_array *offsets = lower_shared(lowered, IR_I32, BINS); // from a slot of the sorted tile to its place
    ir_value *number = lower_task(lowered, IR_I32), *digit = self.threads.thread, *total;
    load_either(&self, number);
    ir_value *in_all = ir_load(b, rank_counts(sort), rank_slot(sort, rank_row_of_all(sort), digit), 0);
    ir_value *before = looks_back(sort) ? NULL : counted_before(&self, number);
    ir_value *start = team_sum_before(&self.threads, in_all, &total);
    if (looks_back(sort)) begin_tally(&self);

    bins_segment own = sort_tile(&self, number, sorted);
    if (!before) before = look_back(&self, number, own.length); // as late as can be, so that it seldom waits
    ir_store(b, offsets, digit, ir_binary(b, IR_SUB, ir_binary(b, IR_ADD, start, before), own.start));
    lower_barrier(b);
    if (looks_back(sort)) lower_atomic(b, IR_VOID, IR_COMBINE_SUM, next_counts(sort), digit, own_tally(&self));

    ir_region if_last = ir_begin_if(b, self.pass.is_last);
    write_tile(&self, sorted, offsets, true);
    ir_else(b, if_last);
    write_tile(&self, sorted, offsets, false);
    ir_end(b, if_last);
    end_launch(&self, host_tiles_in(sort, sort->host_count));
}

const radix_method rank_by_tiles = {BIN_BITS, divide, launch_counting, launch_move};
