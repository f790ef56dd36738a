// jam.h: a thread's elements of a tile, as copies of the foreach's body that advance together.
#pragma once

#include "lower/lower.h"
#include "passes/rewrite.h"

typedef struct jam jam;

typedef struct {
    rewriter copying;
    jam *whole;
    ir_value *column, *row; // in the tile
} jam_copy;

struct jam {
    const lower_launch *launch;
    rewriter *outer; // has the values from outside the foreach
    const bool *varies;
    const ir_value *slot; // the foreach's index
    uint32_t width, height;
    ir_value *thread;
    VEC(jam_copy) copies;
    bool has_staged; // there is workgroup memory for one loop
};

typedef enum { JAM_COLUMN = 1, JAM_ROW = 2 } jam_axis;
// Which of the two the op takes from the foreach's index; 0 if neither.
jam_axis jam_axis_of(const jam *self, const ir_value *op);

void jam_op(jam *self, const ir_value *op);
// Trips `first` and up of a loop, from and to the carried values of all the copies. Calls step() for each op.
ir_list jam_trips(jam *self, const ir_value *loop, ir_value *first, ir_value *count, ir_list carried,
                  void (*step)(jam *, const ir_value *op, ir_value *trip, void *context), void *context);

// Runs the first trips of the loop with its shared loads in workgroup memory. Returns how many, and updates `carried`.
ir_value *jam_stage_loop(jam *tile, const ir_value *loop, ir_list *carried);
