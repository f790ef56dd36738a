// rank_ranges.c: a pass of the radix sort on a CPU. A task counts a range of records, and later moves them one by one.
#include "lower/rank.h"

enum {
    DIGIT_BITS = 11, // the places that are being filled, a cache line each, stay in the second-level cache
    DIGITS = 1 << DIGIT_BITS,
    TASKS_PER_WORKER = 4,
    LEAST_SHARE = 1 << 15,
    MOST_SHARE = 1 << 22,
};

static void divide(radix_sort *self) {
    ir_builder *host = &self->lowered->host;
    ir_value *tasks = ir_i64(host, (int64_t)self->lowered->target->workers * TASKS_PER_WORKER);
    ir_value *share = ir_binary_int(host, IR_MAX, lower_divide_up(host, self->host_count, tasks), LEAST_SHARE);
    self->host_share = ir_binary_int(host, IR_MIN, share, MOST_SHARE);
    self->tile = 1;
}

static ir_region begin_digits(ir_builder *b) { return ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, DIGITS)); }

static lower_range own_range(const radix_sort *self) {
    return lower_task_range(self->lowered, self->host_share, self->host_count, IR_I32);
}

static void count_range(const radix_sort *self, const radix_pass *pass, const ir_array *tally, bool is_first) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    lower_range mine = own_range(self);
    ir_region single = lower_begin_single(lowered);
    ir_region each = lower_begin_bounded_loop(b, ir_binary(b, IR_SUB, mine.end, mine.first));
    ir_list extremes = lower_carry_all(lowered, each, rank_no_extremes(self));
    ir_value *place = ir_binary(b, IR_ADD, mine.first, ir_region_index(each));
    ir_value *key = (is_first ? rank_first_record(self, pass, place) : rank_load(self, pass, place, 0)).items[0];
    lower_atomic(b, IR_VOID, IR_COMBINE_SUM, tally, rank_digit(self, pass, key), ir_i32(b, 1));
    lower_yield_all(lowered, rank_widen(self, extremes, key));
    ir_value **found = ir_end(b, each);
    if (is_first) lower_store_all(lowered, rank_extremes(self), lower_task(lowered, IR_I32), found);
    ir_end(b, single);
}

static void launch_count(radix_sort *self, bool is_first) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    const ir_array *tally = lower_shared(lowered, IR_I32, DIGITS);
    radix_pass pass = rank_begin_count(self, is_first);
    ir_region each = begin_digits(b);
    ir_store(b, tally, ir_region_index(each), ir_i32(b, 0));
    ir_end(b, each);
    count_range(self, &pass, tally, is_first);
    each = begin_digits(b);
    ir_store(b, rank_counts(self), rank_slot(self, lower_task(lowered, IR_I32), ir_region_index(each)),
             ir_load(b, tally, ir_region_index(each), 0));
    ir_end(b, each);
    rank_end_launch(self, &pass, self->host_tasks);
}

// Replaces `count` counts, `stride` apart, with the sum of those before each. Returns the sum of all.
static ir_value *sum_before(const radix_sort *self, ir_value *first, int64_t stride, ir_value *count) {
    ir_builder *b = &self->lowered->code;
    ir_region loop = ir_begin_loop(b, count);
    ir_value *sum = ir_carry(b, loop, ir_i32(b, 0)), *slot = lower_scaled(b, ir_region_index(loop), stride, first);
    ir_value *own = ir_load(b, rank_counts(self), slot, 0);
    ir_store(b, rank_counts(self), slot, sum);
    ir_yield(b, ir_binary(b, IR_ADD, sum, own));
    return ir_end(b, loop)[0];
}

static void combine_extremes(const radix_sort *self) {
    lowering *lowered = self->lowered;
    ir_region rows = lower_begin_bounded_loop(&lowered->code, rank_row_of_all(self));
    ir_list so_far = lower_carry_all(lowered, rows, rank_no_extremes(self));
    ir_list own = lower_load_all(lowered, rank_extremes(self), ir_region_index(rows));
    lower_yield_all(lowered, lower_combine_all(lowered, IR_COMBINE_MIN, so_far, own));
    ir_value **all = ir_end(&lowered->code, rows);
    lower_store_all(lowered, rank_extremes(self), rank_row_of_all(self), all);
}

// Leaves in the row of all where each digit starts.
static void launch_places(radix_sort *self, bool is_first) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    radix_pass pass = rank_begin_places(self, is_first);
    ir_value *all = rank_row_of_all(self);
    ir_region each = begin_digits(b);
    ir_value *total = sum_before(self, ir_region_index(each), DIGITS, all);
    ir_store(b, rank_counts(self), rank_slot(self, all, ir_region_index(each)), total);
    ir_end(b, each);
    each = lower_begin_single(lowered);
    sum_before(self, rank_slot(self, all, ir_i32(b, 0)), 1, ir_i32(b, DIGITS));
    if (is_first) combine_extremes(self);
    ir_end(b, each);
    rank_end_launch(self, &pass, ir_binary_int(&lowered->host, IR_MIN, self->host_tasks, 1));
}

static void launch_counting(radix_sort *self, bool is_first) {
    launch_count(self, is_first);
    launch_places(self, is_first);
}

static void move_range(const radix_sort *self, const radix_pass *pass, const ir_array *cursors, bool is_first) {
    ir_builder *b = &self->lowered->code;
    lower_range mine = own_range(self);
    ir_region each = lower_begin_in_order(self->lowered, mine.first, mine.end);
    ir_value *from = ir_region_index(each);
    ir_list record = is_first ? rank_first_record(self, pass, from) : rank_load(self, pass, from, 0);
    ir_value *next = lower_accumulate(self->lowered, cursors, rank_digit(self, pass, record.items[0]), 0,
                                      IR_COMBINE_SUM, ir_i32(b, 1));
    ir_value *place = ir_binary_int(b, IR_SUB, next, 1);
    ir_region if_last = ir_begin_if(b, pass->is_last);
    rank_deliver(self, pass, record, place);
    ir_else(b, if_last);
    rank_store(self, pass, record, place);
    ir_end(b, if_last);
    ir_end(b, each);
}

static void launch_move(radix_sort *self) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    const ir_array *cursors = lower_shared(lowered, IR_I32, DIGITS);
    radix_pass pass = rank_begin_move(self);
    ir_region each = begin_digits(b);
    ir_value *digit = ir_region_index(each);
    ir_value *start = ir_load(b, rank_counts(self), rank_slot(self, rank_row_of_all(self), digit), 0);
    ir_value *before = ir_load(b, rank_counts(self), rank_slot(self, lower_task(lowered, IR_I32), digit), 0);
    ir_store(b, cursors, digit, ir_binary(b, IR_ADD, start, before));
    ir_end(b, each);
    ir_region if_first = ir_begin_if(b, pass.is_first);
    move_range(self, &pass, cursors, true);
    ir_else(b, if_first);
    move_range(self, &pass, cursors, false);
    ir_end(b, if_first);
    rank_end_launch(self, &pass, self->host_tasks);
}

const radix_method rank_by_ranges = {DIGIT_BITS, divide, launch_counting, launch_move};
