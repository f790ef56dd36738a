// sweep.h: launches in which each task needs the total of all the tasks before it.
#pragma once

#include "lower/gpu/team.h"

typedef struct sweep sweep;
struct sweep {
    lowering *lowered;
    const plan_stage *stage;
    ir_layout layout; // of a total
    ir_combine how;
    uint32_t depth; // see team_element()
    uint32_t lanes; // chosen by sweep_all(), which may lessen the depth
    bool is_steady; // no task takes much longer than another
    // Gives, in the last lane of each subgroup, the total of the subgroup's elements. It may be called for two
    // launches.
    ir_list (*measure)(sweep *);
    // Follows measure() in one launch, with the total of all elements before the subgroup's.
    void (*finish)(sweep *, ir_list earlier);
    void *context;
    team threads;
};

void sweep_all(sweep *self);
// The place of a thread's nth element, or of the last if `is_real` does not hold.
lower_place sweep_place(const sweep *self, uint32_t nth, ir_value **is_real);

// A task that never starts, after a failure or a cancellation, must not hold up those that look back at it for ever:
// their loop ends, and the check raises the flag.
ir_region sweep_begin_looks(ir_builder *b);
void sweep_check_found(ir_builder *b, ir_value *is_found);
