// ordered.h: sums that round as if their pairs were added one after another.
#pragma once

#include "lower/gpu/gpu.h"

typedef struct {
    ir_value *inside, *address; // an integer of either width
    ir_list amounts;
} lower_pair;

typedef struct ordered_sum ordered_sum;
struct ordered_sum {
    lowering *lowered;
    ir_value *host_pairs, *host_cells;
    ir_layout totals; // of one cell
    size_t ops;       // of pair_at()
    bool is_stored;   // finish() stores totals as they are, so each sum has to make its NaN canonical
    bool may_be_few;  // pairs, each so cheap that every task could compute them all
    bool may_be_many; // so many that one cell could have too many for one task
    bool has_loop;    // in pair_at()
    // Numbers and addresses are I64s.
    lower_pair (*pair_at)(const ordered_sum *, ir_value *number);
    ir_list (*start)(const ordered_sum *, ir_value *address);
    void (*finish)(const ordered_sum *, ir_value *address, ir_list totals);
    void *context;
};

void lower_ordered_sum(const ordered_sum *sum);
