// bands.h: what the two launches of an ordered sum share. The cells are dealt out to bands by a hash, so that skewed
// and sorted addresses still spread. The first launch sorts each tile of pairs by band, stably; in the second a task
// folds one band, taking its segment from each tile in turn.
#pragma once

#include "lower/gpu/bins.h"
#include "lower/gpu/ordered.h"

enum { BAND_BITS = BIN_BITS, BANDS = 1 << BAND_BITS, SEGMENT_BITS = 16, NO_CELL = -1 };

typedef struct {
    const ordered_sum *sum;
    lowering *lowered;
    uint32_t tile;  // pairs
    ir_layout pair; // a cell's number within its band, then the amounts
    ir_value *host_tiles;
    ir_value *host_granule; // a band's cells come in runs of two to this power
    uint32_t pairs;         // buffers: the sorted tiles
    uint32_t segments;      // for each band and tile, the start above SEGMENT_BITS of length
} bands;

ir_value *bands_address(const bands *self, ir_value *band, ir_value *cell); // an I64
void bands_fold(const bands *all);
// One launch instead of those, if the pairs are few. Gives, in the setup, whether it runs; NULL if there is none.
ir_value *ordered_add_few(const ordered_sum *sum, ir_layout pair);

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
