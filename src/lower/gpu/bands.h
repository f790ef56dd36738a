// bands.h: what the two launches of an ordered sum share. The cells are dealt out to bands by a hash, so that skewed
// and sorted addresses still spread. The first launch sorts each tile of pairs by band, stably; in the second a task
// folds one band, taking its segment from each tile in turn.
#pragma once

#include "lower/gpu/bins.h"
#include "lower/gpu/ordered.h"

enum { BAND_BITS = BIN_BITS, BANDS = 1 << BAND_BITS, SEGMENT_BITS = 16 };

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
