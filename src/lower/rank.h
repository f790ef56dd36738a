// rank.h: one pass of the radix sort, as the launch that moves its pairs sees it.
#pragma once

#include "lower/walk.h"

typedef struct {
    lowering *lowered;
    const plan_stage *stage;
    ir_layout pair; // a key, and the number of its element
    uint32_t digit_bits;
    uint32_t pairs, counts, control; // buffers
    ir_value *host_count, *host_share, *host_tasks;

    // In the current launch:
    lower_range mine;
    ir_value *from, *to; // the halves of `pairs`
    ir_value *shift, *is_last;
} radix_sort;

ir_list rank_load_pair(const radix_sort *self, ir_value *place);
ir_value *rank_digit(const radix_sort *self, ir_value *key);
// Stores a pair for the next pass or, in the last, its place as its element's rank.
void rank_store_pair(const radix_sort *self, ir_list pair, ir_value *place);

// Moves the task's pairs on a GPU. `cursors` holds the next free place for each digit.
enum { RANK_GPU_LANES = 128, RANK_GPU_TILE = 7 * RANK_GPU_LANES, RANK_GPU_DIGIT_BITS = 8 };
void rank_move_tiles(const radix_sort *self, const ir_array *cursors);
