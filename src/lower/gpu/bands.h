// bands.h: what the launches of an ordered sum share. The cells are dealt out to bands by a hash, so that skewed
// and sorted addresses still spread. One launch sorts each tile of pairs by band, stably; in the last a task
// folds one band, taking its segment from each tile in turn. A cell that has a good share of all the pairs would keep
// its band's task busy long after the others, so it gets a further band to itself, which many tasks add.
#pragma once

#include "lower/gpu/bins.h"
#include "lower/gpu/ordered.h"

enum { BAND_BITS = BIN_BITS, BANDS = 1 << BAND_BITS, SEGMENT_BITS = BIN_HALF_BITS, NO_CELL = -1 };

typedef struct busy_cells busy_cells;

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

uint32_t bands_count_of_type(ir_layout layout, size_t end, ir_type type); // among the scalars before `end`
