// rings.h: where the rows of a chain's inner fields lie in a task's memory.
#pragma once

#include "plan/plan.h"

// Row y of a field is row first_row + y % depth.
typedef struct {
    uint32_t first_row, depth;
} ring_place;

typedef struct {
    ring_place *places; // per field
    uint32_t rows, column_bytes;
} ring_layout;

// For stages that each compute `stride` rows at a move.
ring_layout rings_lay_out(arena *memory, const plan *planned, const plan_step *step, uint32_t stride);
