// trip_ends.h: checks in a loop that pass in every trip if they pass in the first and the last.
#pragma once

#include "passes/rewrite.h"

typedef struct {
    const ir_value *loop;
    const bool *is_inner; // by id: it is part of the loop
} trip_ends;

bool trip_ends_is_linear(trip_ends self, const ir_value *value); // in the trip
// An index as it is in any trip. What of it is part of the loop must be pure, or the loop's counter.
ir_value *trip_ends_index_at(trip_ends self, rewriter *r, const ir_value *index, ir_value *trip);

bool trip_ends_decide(trip_ends self, const ir_value *op);
// Written before the loop, whose count must be small: false only if all those checks pass in all trips.
ir_value *trip_ends_may_fail(trip_ends self, rewriter *r);
