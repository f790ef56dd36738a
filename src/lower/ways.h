// ways.h: neighbouring elements often count into one cell, as in the flat parts of a picture, and each addition would
// wait for the one before. So a short private target of integer sums stands several times, and elements take its ways
// by turns.
#pragma once

#include "lower/updates.h"

typedef struct {
    ir_value *host_count; // a power of two
    ir_value *host_pitch; // in records
} ways;

// For a task that folds the pairs of `host_elements` into `host_cells` records. The rest is as in its list.
ways ways_choose(lowering *self, ir_layout totals, ir_combine how, uint32_t most_pairs, ir_value *host_cells,
                 ir_value *host_elements);
// Clears the ways, which start at `first` in the list's target, folds the elements' pairs, and sums into the first way.
void ways_run(ways self, update_list *list, ir_value *first, lower_range elements);
