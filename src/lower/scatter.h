// scatter.h: what the ways of lowering a scatter share. Pairs are folded into totals, which are the computed scalars
// of the target, except that an integer sum is kept wider: an I32 in an I64, an I64 as its low and high halves in two.
#pragma once

#include "lower/updates.h"

typedef struct scatter scatter;
struct scatter {
    lowering *lowered;
    const plan_stage *stage;
    ir_combine how;
    uint32_t axes;       // of the target
    ir_layout totals;    // of one element of the target
    uint32_t most_pairs; // of one element; 0 if there may be too many to list
    bool is_direct;      // the totals are what the output stores
    uint32_t buffer;     // of the totals
    lower_walk walk;     // over the source
    // Takes a pair that lies inside the target if `inside` holds.
    void (*take)(scatter *, ir_value *inside, ir_value *address, ir_list amounts);
    void *context;
};

// The totals of an element of the target before any pair.
ir_list scatter_start(const scatter *self, const lower_place *place);
// Checks that the totals fit, and stores the element of the output.
void scatter_finish(const scatter *self, const lower_place *place, ir_list totals);
// A launch that calls visit() for each element of the target, with this scatter as the walk's context.
void scatter_walk_target(scatter *self, void (*visit)(const lower_walk *, lower_place *));
static inline const ir_array *scatter_totals(const scatter *self) {
    return lower_buffer_array(self->lowered, self->buffer, self->totals);
}

// A list that folds this scatter's pairs into its totals, in the current launch.
static inline update_list scatter_list(const scatter *self) {
    return update_list_new(&self->walk, scatter_totals(self), self->how, self->most_pairs);
}

// For a small target and an order that cannot show: each task folds into a copy of its own.
void scatter_privately(scatter *self);
// For any scatter: the pairs of one element of the target are folded in order.
void scatter_in_order(scatter *self);
void scatter_on_gpu(scatter *self, bool adds_floats);
