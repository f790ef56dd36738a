// walk.h: shares an extent's elements among tasks, and visits a task's elements in order.
#pragma once

#include "lower/element.h"
#include "lower/share.h"

typedef struct lower_walk lower_walk;
struct lower_walk {
    lowering *lowered;
    const ir_function *body;
    uint32_t extent, axes;
    plan_extent class;
    ir_type type; // of positions
    bool by_rows, in_order, is_one_task;
    bool splits_rows;      // into an interior, in whole and aligned vectors, and its two borders
    bool aligns_columns;   // rather than elements
    bool rows_share_loads; // in a loop, so that several rows are best run together
    int64_t turned_rows;   // or as many as read from one line of the cache, unless 0
    int64_t stacked_rows;  // how many are, unless 0
    int64_t margin;
    const ir_value *divisor; // see lower_place
    uint64_t cost;           // of an element
    ir_value *is_done;       // in the setup: whether an earlier launch has done the work. May be NULL
    uint32_t gathered_bytes; // of a GPU's workgroup memory, which a visit would like for each element of a tile
    void (*visit)(const lower_walk *, lower_place *place);
    void *context;
};

// The way to walk that suits a body. The caller sets visit().
lower_walk lower_walk_for(lowering *self, const ir_function *body, uint32_t extent, uint32_t axes, ir_type type);
void lower_walk_range(const lower_walk *walk, ir_value *first, ir_value *end);
// Part of one row, whose first element has the number `start`. `place` has the coordinates other than x.
void lower_walk_row(const lower_walk *walk, lower_place place, ir_value *start, ir_value *first, ir_value *end);
// Likewise, but on to the end of the last vector, beyond the row if need be.
void lower_walk_vectors(const lower_walk *walk, lower_place place, ir_value *start, lower_range span);
// Writes a whole launch, or two of which one runs, that visits every element of the extent.
void lower_walk_all(lower_walk *walk);
void lower_walk_all_on_gpu(const lower_walk *walk);
