// tally.h: the one slice of a grid kernel's atomics, updated without locks where that can be done.
#pragma once

#include "lower/updates.h"

typedef struct {
    const plan_stage *stage;
    const lower_walk *walk; // whose visits pass their ops to tally_take()
    // Of a kernel in lockstep: runs whole groups, instead of the walk.
    void (*run_groups)(const lower_walk *, lower_range threads);
    int64_t granule; // of a task's threads

    const ir_value *atomic;
    const ir_array *copy; // that stands in for the slice in the current launch, or NULL
    update_list *updates; // likewise
    ir_value *length;
} tally;

// Writes the launches that suit the kernel. Returns, in the setup, whether one of them runs.
ir_value *tally_launch(tally *self);
bool tally_take(const tally *self, rewriter *r, const ir_value *op);
