// bins.h: a stable sort of a workgroup's items into as many bins as it has threads. Each subgroup takes a run of the
// items, 32 at a time, and has a counter of its own for each bin; their running totals say where each item goes.
#pragma once

#include "lower/gpu/team.h"

enum { BIN_BITS = 8, BINS = 1 << BIN_BITS };
enum { BIN_NONE = 2 * BINS - 1, BIN_HALF_BITS = 16 };
_Static_assert((int)BINS == GPU_LANES, "a thread looks after one bin's counters");

typedef struct {
    team *threads;
    const ir_array *counters;
    // There are twice as many bins, and BIN_NONE stands for no item. The upper ones count in the upper halves of the
    // same counters, so there must be fewer than 2^15 items.
    bool is_doubled;
} bins;

bins bins_begin(team *threads, bool is_doubled);
// Counts an item. Gives its counter as it was before it.
ir_value *bins_take(const bins *self, ir_value *bin);
void bins_count(const bins *self, ir_value *bin); // the same, where that is not wanted
ir_value *bins_counter(const bins *self, ir_value *bin);

typedef struct {
    ir_value *start, *length; // of this thread's bin; if doubled, of its two
    ir_value *total, *in_lower_bins;
} bins_segment;
// Once all are counted: turns each counter into the position of its first item. A barrier has to follow.
bins_segment bins_place(const bins *self);
