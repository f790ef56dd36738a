// interval.h: the least and the greatest value that an integer or a Bool can have.
#pragma once

#include "ir/ir.h"

typedef struct {
    int64_t low, high;
} interval;

static inline interval interval_of_type(ir_type type) {
    return type == IR_BOOL  ? (interval){0, 1}
           : type == IR_I32 ? (interval){INT32_MIN, INT32_MAX}
                            : (interval){INT64_MIN, INT64_MAX};
}
static inline bool interval_within(interval inner, interval outer) {
    return outer.low <= inner.low && inner.high <= outer.high;
}
static inline interval interval_union(interval a, interval b) {
    return (interval){MIN(a.low, b.low), MAX(a.high, b.high)};
}

// The whole type if the bounds do not fit it, since the value may then have wrapped.
interval interval_fit(ir_type type, __int128 low, __int128 high);
// What a pure op gives for operands in x, y and z. Floats have their type's interval, which means nothing.
interval interval_of_op(const ir_value *op, interval x, interval y, interval z);
interval interval_of_load(const ir_value *load);
interval interval_of_storage(ir_storage storage); // as stored
// From the last few ops that lead to a value, with nothing known of params or positions.
interval interval_at_best(const ir_value *value);
// Whether the low bits of the result depend only on those of the operands.
static inline bool interval_op_is_modular(ir_op op) {
    return op == IR_ADD || op == IR_SUB || op == IR_MUL || op == IR_AND || op == IR_OR || op == IR_XOR
           || op == IR_SELECT;
}
// A number that a float is never below, from the last few ops likewise. It may still be a NaN.
double interval_float_floor(const ir_value *value);
