// bands.h: what the launches of an ordered sum share. The cells are dealt out to bands by a hash, so that skewed
// and sorted addresses still spread. One launch sorts each tile of pairs by band, stably; in the last a task
// folds one band, taking its segment from each tile in turn. A cell that has a good share of all the pairs would keep
// its band's task busy long after the others, so it gets a further band to itself, which many tasks add.
#pragma once

#include "lower/gpu/bins.h"
#include "lower/gpu/ordered.h"

enum { BAND_BITS = BIN_BITS, BANDS = 1 << BAND_BITS, SEGMENT_BITS = BIN_HALF_BITS, NO_CELL = -1 };
enum { MOST_BUSY_CELLS = 170 };

// A busy cell has a slot, and its band is BANDS plus that.
typedef struct {
    ir_value *host_are_sought;  // 0 or 1; the rest are buffers
    uint32_t findings;          // see busy.c
    uint32_t table;             // by a hash of an address, that of a busy cell and its slot
    uint32_t addresses, totals; // by slot
    uint32_t amounts[IR_F64
                     + 1]; // by type: a row for each scalar of that type, in which busy pairs have their sorted places
} busy_cells;

typedef struct {
    const ordered_sum *sum;
    lowering *lowered;
    uint32_t tile;  // pairs
    ir_layout pair; // a cell's number within its band, then the amounts
    ir_value *host_tiles;
    ir_value *host_granule; // a band's cells come in runs of two to this power
    uint32_t pairs;         // buffers: the sorted tiles
    uint32_t segments;      // for each band and tile, the start above SEGMENT_BITS of length
    const busy_cells *busy; // NULL if none are looked for
} bands;

typedef struct {
    ir_value *band, *cell; // I32s
} band_place;
band_place bands_locate(ir_builder *b, ir_value *address, ir_value *granule);
ir_value *bands_granule(const bands *self);                                 // an I32
ir_value *bands_address(const bands *self, ir_value *band, ir_value *cell); // an I64
void bands_fold(const bands *all);
// One launch instead of those, if the pairs are few. Gives, in the setup, whether it runs; NULL if there is none.
ir_value *ordered_add_few(const ordered_sum *sum, ir_layout pair);

static inline ir_type bands_type_of(ir_layout layout, size_t part) {
    return ir_storages[layout.parts[part].storage].stored;
}
uint32_t bands_count_of_type(ir_layout layout, size_t end, ir_type type); // among the scalars before `end`

const busy_cells *busy_find(const bands *all); // a launch, before the sort
ir_value *busy_count(const bands *all);
ir_value *busy_granule(const bands *all, ir_value *planned);
ir_value *busy_band_or(const bands *all, ir_value *address, ir_value *band);
// In the sort, stores the amounts of a pair that has this position in the task's tile.
void busy_store(const bands *all, ir_value *position, ir_list amounts);
void busy_add(const bands *all); // launches that bring the slots' totals to their ends

// A band's pairs in a run of tiles, one tile for each thread.
typedef struct {
    const bands *all;
    team *threads;
    const ir_array *starts;  // of the segments, among those pairs
    const ir_array *sources; // for each segment, what to add to such a number for the pair's place in the run
    ir_value *run, *count;
    bool counts_skipped;
    ir_value *skipped; // if so, the run's pairs in earlier bands
} band_run;
band_run band_run_begin(const bands *all, team *threads);
ir_value *band_run_total(const band_run *self);                    // how many runs there are
void band_run_list(band_run *self, ir_value *band, ir_value *run); // has barriers
ir_value *band_run_find(const band_run *self, ir_value *number);   // its index among the sorted pairs, an I64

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
