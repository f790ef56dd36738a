// rank_tiles.c: moves a task's pairs on a GPU. A tile is first sorted by its digit in workgroup memory, half a digit at
// a time, so that neighbouring threads write neighbouring places. Each thread counts and moves a run of its own, which
// keeps the order of equal digits without atomics or shuffles. A run's length is odd, so threads use different banks.
#include "lower/gpu/gpu.h"
#include "lower/rank.h"

enum { HALF_BITS = RANK_GPU_DIGIT_BITS / 2, HALVES = 1 << HALF_BITS, RUN = RANK_GPU_TILE / RANK_GPU_LANES };

typedef struct {
    const radix_sort *sort;
    lowering *lowered;
    ir_builder *b;
    lower_records pairs, spare;
    const ir_array *counts; // by half digit, then by thread
    const ir_array *sums;   // of the HALVES counts from thread * HALVES on
    ir_value *length;
} tile;

static ir_region begin_threads(const tile *self) {
    return ir_begin_foreach(self->b, ir_i32(self->b, 0), ir_i32(self->b, RANK_GPU_LANES));
}

// Counts each pair of a thread's run and, if the counts are places by now, moves it there.
static void visit_run(const tile *self, ir_value *thread, int64_t shift, bool moves) {
    ir_builder *b = self->b;
    ir_value *first = ir_binary_int(b, IR_MUL, thread, RUN);
    ir_region run = ir_begin_loop(b, ir_binary_int(b, IR_MIN, ir_binary(b, IR_SUB, self->length, first), RUN));
    ir_list pair = lower_load_all(self->lowered, self->pairs, ir_binary(b, IR_ADD, first, ir_region_index(run)));
    ir_value *half =
        ir_binary_int(b, IR_AND, ir_binary_int(b, IR_USHR, rank_digit(self->sort, pair.items[0]), shift), HALVES - 1);
    ir_value *slot = lower_scaled(b, half, RANK_GPU_LANES, thread), *before = ir_load(b, self->counts, slot, 0);
    ir_store(b, self->counts, slot, ir_binary_int(b, IR_ADD, before, 1));
    if (moves) lower_store_all(self->lowered, self->spare, before, pair.items);
    ir_end(b, run);
}

// Returns `sum` plus `count` numbers from `first` on. If `leaves_places`, each is replaced with the sum before it.
static ir_value *add_up(const tile *self, const ir_array *numbers, ir_value *first, ir_value *count, ir_value *sum,
                        bool leaves_places) {
    ir_builder *b = self->b;
    ir_region loop = ir_begin_loop(b, count);
    ir_value *before = ir_carry(b, loop, sum), *slot = ir_binary(b, IR_ADD, first, ir_region_index(loop));
    ir_yield(b, ir_binary(b, IR_ADD, before, ir_load(b, numbers, slot, 0)));
    if (leaves_places) ir_store(b, numbers, slot, before);
    return ir_end(b, loop)[0];
}

static void turn_counts_to_places(const tile *self) {
    ir_builder *b = self->b;
    ir_value *zero = ir_i32(b, 0), *halves = ir_i32(b, HALVES);
    ir_region each = begin_threads(self);
    ir_value *thread = ir_region_index(each);
    ir_store(b, self->sums, thread,
             add_up(self, self->counts, ir_binary(b, IR_MUL, thread, halves), halves, zero, false));
    ir_end(b, each);
    each = begin_threads(self);
    thread = ir_region_index(each);
    ir_value *before = add_up(self, self->sums, zero, thread, zero, false);
    add_up(self, self->counts, ir_binary(b, IR_MUL, thread, halves), halves, before, true);
    ir_end(b, each);
}

static void sort_by_half(tile *self, int64_t shift) {
    ir_builder *b = self->b;
    ir_region each = begin_threads(self);
    for (int64_t half = 0; half < HALVES; half++)
        ir_store(b, self->counts, ir_binary_int(b, IR_ADD, ir_region_index(each), half * RANK_GPU_LANES), ir_i32(b, 0));
    visit_run(self, ir_region_index(each), shift, false);
    ir_end(b, each);
    turn_counts_to_places(self);
    each = begin_threads(self);
    visit_run(self, ir_region_index(each), shift, true);
    ir_end(b, each);
    lower_records sorted = self->spare;
    self->spare = self->pairs;
    self->pairs = sorted;
}

static ir_value *digit_at(const tile *self, ir_value *slot) {
    return rank_digit(self->sort, ir_load(self->b, self->pairs.arrays[0], lower_clamp(self->b, slot, self->length), 0));
}

// Takes the slot at which each digit's pairs begin from its cursor, or adds the one at which they end.
static void move_cursors(const tile *self, const ir_array *cursors, bool at_ends) {
    ir_builder *b = self->b;
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), self->length);
    ir_value *slot = ir_region_index(each), *beside = ir_binary_int(b, IR_ADD, slot, at_ends ? 1 : -1),
             *digit = digit_at(self, slot);
    ir_value *differs = ir_binary(b, IR_NE, digit, digit_at(self, beside));
    ir_region if_edge = ir_begin_if(b, ir_binary(b, IR_OR, differs, ir_binary(b, IR_EQ, beside, self->length)));
    ir_store(b, cursors, digit,
             ir_binary(b, at_ends ? IR_ADD : IR_SUB, ir_load(b, cursors, digit, 0), at_ends ? beside : slot));
    ir_end(b, if_edge);
    ir_end(b, each);
}

void rank_move_tiles(const radix_sort *self, const ir_array *cursors) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    tile current = {.sort = self, .lowered = lowered, .b = b};
    current.pairs = lower_shared_records(lowered, self->pair, RANK_GPU_TILE);
    current.spare = lower_shared_records(lowered, self->pair, RANK_GPU_TILE);
    current.counts = lower_shared(lowered, IR_I32, HALVES * RANK_GPU_LANES);
    current.sums = lower_shared(lowered, IR_I32, RANK_GPU_LANES);
    ir_value *count = ir_binary(b, IR_SUB, self->mine.end, self->mine.first);
    ir_region tiles = ir_begin_loop(b, lower_divide_up(b, count, ir_i32(b, RANK_GPU_TILE)));
    ir_value *first = lower_scaled(b, ir_region_index(tiles), RANK_GPU_TILE, self->mine.first);
    current.length = ir_binary_int(b, IR_MIN, ir_binary(b, IR_SUB, self->mine.end, first), RANK_GPU_TILE);

    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), current.length);
    ir_list pair = rank_load_pair(self, ir_binary(b, IR_ADD, first, ir_region_index(each)));
    lower_store_all(lowered, current.pairs, ir_region_index(each), pair.items);
    ir_end(b, each);
    sort_by_half(&current, 0);
    sort_by_half(&current, HALF_BITS);
    move_cursors(&current, cursors, false);
    each = ir_begin_foreach(b, ir_i32(b, 0), current.length);
    pair = lower_load_all(lowered, current.pairs, ir_region_index(each));
    rank_store_pair(
        self, pair,
        ir_binary(b, IR_ADD, ir_load(b, cursors, rank_digit(self, pair.items[0]), 0), ir_region_index(each)));
    ir_end(b, each);
    move_cursors(&current, cursors, true);
    ir_end(b, tiles);
}
