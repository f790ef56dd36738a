// busy.h: the cells that have a good share of an ordered sum's pairs. Each has a slot, and its band is BANDS plus that.
#pragma once

#include "lower/gpu/bands.h"

enum { MOST_BUSY_CELLS = 170 };

struct busy_cells {
    ir_value *host_are_sought;    // 0 or 1; the rest are buffers
    uint32_t findings;            // see busy.c
    uint32_t table;               // by a hash of an address, that of a busy cell and its slot
    uint32_t addresses, totals;   // by slot
    uint32_t amounts[IR_F64 + 1]; // by type: a row for each such scalar, with the pairs in their sorted places
};

const busy_cells *busy_find(const bands *all); // a launch, before the sort
ir_value *busy_count(const bands *all);
ir_value *busy_granule(const bands *all, ir_value *planned);
ir_value *busy_band_or(const bands *all, ir_value *address, ir_value *band);
// In the sort, stores the amounts of a pair that has this position in the task's tile.
void busy_store(const bands *all, ir_value *position, ir_list amounts);
void busy_add(const bands *all); // launches that bring the slots' totals to their ends
