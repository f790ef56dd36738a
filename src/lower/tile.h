// tile.h: a chain of stencils while its launch is being written.
#pragma once

#include "lower/tile_cut.h"

typedef struct {
    lowering *lowered;
    const plan_step *step;
    const plan_tiling *tiling;
    tile_cut cut;
    table arrays; // by part and storage

    lower_run run; // the stages that share the code being written
    table numbers;
    ir_value *at[IR_MAX_AXES]; // the row that it computes, down and across; on an axis that wraps it may lie outside
    lower_range needed;        // of its columns
} tile;

// A number that may differ between the stages of the run. It is loaded once, at the top of their loop.
typedef int64_t tile_property(const tile *self, const plan_stage *stage, size_t which);
ir_value *tile_look_up(tile *self, tile_property *property, size_t which);

static inline bool tile_wraps(const tile *self, uint32_t axis) {
    return axis == PLAN_DOWN ? self->tiling->wraps_rows : self->tiling->wraps_across;
}

bool tile_read_ring(rewriter *r, tile *self, const lower_place *place, const ir_value *read); // if it is of one
void tile_store_rings(tile *self, const lower_place *place, ir_list scalars); // the outputs of an inner stage
void tile_fill_ghosts(tile *self, lower_range columns); // of those, once these columns of a row are stored
