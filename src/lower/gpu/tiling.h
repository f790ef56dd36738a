// tiling.h: a large extent is cut into tiles, of which each thread takes a block, so that it has several loads under
// way and shares what they have in common.
#pragma once

#include "lower/gpu/gpu.h"

enum { GPU_LOOPING_LANES = 64 }; // of a workgroup whose threads run long: a few thousand then reach most processors

typedef struct {
    uint32_t width, height, lanes;
    lower_block block;
    bool has_rows, gathers;
    bool is_brick;    // a thread's rows lie in successive planes of a volume, and so share what they read of those
    bool may_overlap; // an element may run twice, so the last tile on each axis can move back to end at the edge
} tiling;

uint32_t tiling_flat_lanes(const lower_walk *walk); // of a workgroup with one element for each thread
// `has_window` says that neighbouring elements load much the same in a loop, though in different trips.
tiling tiling_choose(const lower_walk *walk, uint32_t flat_lanes, bool has_window);
tiling tiling_with_side(tiling tiles, uint32_t side); // of a thread's block in a square
static inline bool tiling_is_deep(tiling tiles) { return tiles.block.columns * tiles.block.rows > 1; }
static inline bool tiling_has_squares(tiling tiles) { return tiles.block.staged_bytes && tiling_is_deep(tiles); }

// In the setup, what tiles have run: the elements before `end`, but for the last `margin` of each row.
typedef struct {
    ir_value *end, *margin, *row_length;
} tiled_part;
// Writes launches for tiles of that kind, of which at most one runs.
tiled_part tiling_launch(const lower_walk *walk, tiling tiles, ir_value *host_count);
