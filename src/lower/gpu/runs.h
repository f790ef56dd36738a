// runs.h: rounds of a fold for cells that have many pairs in a batch.
#pragma once

#include "lower/gpu/bands.h"

typedef struct {
    team *threads;
    ir_layout totals;
    const ir_array *cells, *bounds;      // for each slot; its first stride lies above SEGMENT_BITS of their number
    const ir_array *counts;              // for each slot and subgroup
    const ir_array *top;                 // how many strides are taken
    const ir_array *scalars[IR_F64 + 1]; // by type, one row for each
    ir_list (*load)(const void *context, ir_value *cell);
    void (*store)(const void *context, ir_value *cell, ir_list totals);
    const void *context;
} cell_runs;

enum { RUNS_STRIDE = 16 }; // a run is whole strides, whose loads are wide and wait together
// Adds floats in workgroup memory to a total, in order. A further stride must follow them.
ir_value *runs_add_strides(lowering *lowered, ir_value *total, const ir_array *scalars, ir_value *start,
                           ir_value *strides);
size_t runs_bytes(ir_layout totals, uint32_t lanes);   // of workgroup memory
cell_runs runs_begin(team *threads, ir_layout totals); // the caller sets the last three members
// Adds all the waiting pairs of at least one cell, and updates `waits`. Returns whether a cell had many. A barrier must
// come before and after.
ir_value *runs_add(const cell_runs *self, ir_value *cell, ir_list amounts, ir_value **waits);
// Between such rounds its memory can show each thread's pair. Then a thread can add its own and those of the same cell
// that follow it at once, which leaves NO_CELL in their places. That returns how many there were.
void runs_show(const cell_runs *self, ir_value *cell, ir_list amounts);
ir_value *runs_shown_cell(const cell_runs *self, ir_value *thread);
ir_value *runs_add_neighbours(const cell_runs *self, ir_value *cell);
