// rank.h: a radix sort, as its launches see it. A record is a key and what travels with it. In each pass tasks
// count the digits of their ranges, the counts become places, and the records move there in order.
#pragma once

#include "lower/walk.h"

typedef struct radix_sort radix_sort;

// What differs between a CPU and a GPU.
typedef struct {
    uint32_t digit_bits;
    void (*divide)(radix_sort *); // sets `tile` and `host_share`, and may pad the record
    // Before the first pass it also finds the extremes.
    void (*launch_counting)(radix_sort *, bool is_first);
    void (*launch_move)(radix_sort *);
} radix_method;
extern const radix_method rank_by_ranges, rank_by_tiles;

struct radix_sort {
    lowering *lowered;
    const radix_method *method;
    const plan_stage *stage; // the rank, or the scatter that sorts by it
    const ir_function *body; // yields a record, or its key if that travels with its element's number
    ir_layout record;
    ir_type key;
    bool is_listed; // the body is too heavy to run twice, so a launch of its own has stored the records
    uint32_t tile;  // each half of `records` has room for a whole number of these; a power of two
    ir_value *host_count, *host_half;
    ir_value *host_share, *host_tasks; // of the counting

    // Buffers:
    uint32_t records, counts;
    uint32_t extremes; // in rows like those of `counts`
    uint32_t to_count, to_move, order;
    uint32_t tile_counts, next_counts; // on a GPU
};

// In the launch. A record holds its key less `base`.
typedef struct {
    bool has_checked; // an earlier launch has run the body's checks
    ir_value *is_first, *is_last;
    ir_value *from, *to; // the halves of `records`
    ir_value *base, *shift;
    ir_region needed;
} radix_pass;

// Each opens the region that runs only if the pass is needed.
radix_pass rank_begin_count(const radix_sort *self, bool is_first);
radix_pass rank_begin_places(const radix_sort *self, bool is_first);
radix_pass rank_begin_move(const radix_sort *self);
void rank_end_launch(const radix_sort *self, const radix_pass *pass, ir_value *host_tasks);

ir_list rank_first_record(const radix_sort *self, const radix_pass *pass, ir_value *element);
ir_list rank_load(const radix_sort *self, const radix_pass *pass, ir_value *place, int64_t ahead); // in a later pass
ir_value *rank_digit(const radix_sort *self, const radix_pass *pass, ir_value *key);
void rank_store(const radix_sort *self, const radix_pass *pass, ir_list record, ir_value *place); // for the next pass
// In the last pass, instead. `place` may be that of padding.
void rank_deliver(const radix_sort *self, const radix_pass *pass, ir_list record, ir_value *place);

// `counts` has a row of digits for each task, and one more for all of them.
const ir_array *rank_counts(const radix_sort *self);
ir_value *rank_row_of_all(const radix_sort *self);
ir_value *rank_slot(const radix_sort *self, ir_value *row, ir_value *digit);

// Extremes are the least key and the least complement of one, so that both combine by minimum.
ir_list rank_no_extremes(const radix_sort *self);
ir_list rank_widen(const radix_sort *self, ir_list extremes, ir_value *key);
lower_records rank_extremes(const radix_sort *self);

// On a GPU, one launch instead of the passes, if the keys are few. Gives, in the setup, whether it runs.
ir_value *rank_few_keys(const radix_sort *sort);
