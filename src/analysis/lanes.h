// lanes.h: what a foreach with constant bounds, such as that over a group's lanes, computes from its index alone.
#pragma once

#include "base/table.h"
#include "ir/ir.h"

enum { IR_MOST_LANES = 1024 };

typedef struct {
    arena *memory;
    size_t count;
    table values;
} ir_lanes;

// The count is 0 unless the foreach runs at once, from 0 to a constant of at most IR_MOST_LANES.
ir_lanes ir_lanes_of(arena *memory, const ir_value *foreach);
bool ir_lanes_know(const ir_lanes *lanes, const ir_value *value);
const ir_scalar *ir_lanes_evaluate(const ir_lanes *lanes, const ir_value *known); // a scalar for each lane
// Whether this loads from a shared array at a known index, with neighbouring lanes too far apart to share a vector.
bool ir_lanes_spread(const ir_lanes *lanes, const ir_value *op);
