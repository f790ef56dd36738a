// tile_cut.h: the shape of a chain's tiles, and which one a task has. Axes are the plan's: PLAN_ALONG, PLAN_DOWN,
// PLAN_ACROSS.
#pragma once

#include "lower/rings.h"
#include "lower/walk.h"

enum { TILE_DEEP_STAGES = 4 };

typedef struct {
    uint32_t domain, axes;
    bool is_small;   // enough to stay in the cache
    uint32_t stride; // the rows, or planes, that each stage computes at a move
    ring_layout rings;
    uint32_t most_slot; // the elements that one row, or plane, of a ring may need
    ir_value *host_tasks;

    // In the launch:
    ir_value *sides[IR_MAX_AXES];
    lower_range own[IR_MAX_AXES];
    ir_value *slot, *pitch; // the elements of a ring's row or plane; of a row
    ir_value *origin;       // what the position at the start of a slot comes to, in those
} tile_cut;

tile_cut tile_cut_new(lowering *lowered, const plan_step *step);
