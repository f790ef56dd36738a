// affine.h: addresses as an element's own position plus an offset, which is how a stencil is recognised.
#pragma once

#include "ir/ir.h"

typedef struct {
    uint32_t axis;
    int64_t offset;
    // Not NULL if the sum is taken modulo this value, with enough multiples of it added to cover a small offset.
    const ir_value *period;
} ir_shift;

// The REM in a remainder with the divisor's sign: r != 0 && (r ^ divisor) < 0 ? r + divisor : r. Else NULL.
const ir_value *ir_floored_remainder(const ir_value *value);
// Whether the value is a COORD plus a small constant, and perhaps wrapped.
bool ir_match_shift(const ir_value *value, ir_shift *shift);
// k if the op divides a number that is not negative by a constant 2^k, and else 0.
int ir_halvings(const ir_value *op);
// Whether the op is select(bound < x, x, bound), as a clamp that drops NaNs is written.
bool ir_is_lower_bound(const ir_value *op);
// Whether each coordinate of a read is the plain COORD of its axis.
bool ir_reads_own_position(const ir_value *read);
// Whether it is that plus a constant on this axis, unwrapped.
bool ir_reads_at_offset(const ir_value *read, uint32_t axis, int64_t *offset);
typedef struct {
    bool (*changes)(const ir_value *, const void *context); // from one trip of a loop to the next
    const void *context;
    bool may_be_clamped, may_descend;
} ir_trip_query;
// Whether an index is that loop's counter plus what does not change, so that its trips walk along memory.
bool ir_follows_trip(const ir_value *index, ir_trip_query query);
// Whether the block has no more of that array than one load and, after it, one store, at one index.
bool ir_is_lone_access(const ir_block *body, const ir_value *access);
// By id, the reads of a row that the function has met before, as a later row of the same field.
const bool *ir_find_trailing_reads(arena *memory, const ir_function *function);
// How near to either end of a row an element has to be, for the function to treat it differently. 0 if it does not.
int64_t ir_row_margin(const ir_function *function);
