// walk.h: shares an extent's elements among tasks, and visits a task's elements in order.
#pragma once

#include "lower/element.h"

// Costs are those of analysis/cost.h. A task below the least is not worth another thread's while.
enum { LOWER_LEAST_TASK_COST = 1 << 18, LOWER_MOST_TASK_COST = 1 << 24 };

enum { LOWER_GRANULE = 64 }; // elements: whole vectors, and whole cache lines

typedef struct {
    ir_value *first, *end; // in the launch
} lower_range;

typedef struct lower_walk lower_walk;
struct lower_walk {
    lowering *lowered;
    const ir_function *body;
    uint32_t extent, axes;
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

// In the setup: how many items a task should take, as a multiple of `granule`.
ir_value *lower_host_share(lowering *self, ir_value *count, uint64_t cost, ir_value *granule);
// Whole granules, at least one, and otherwise no more than `most` elements.
uint32_t lower_block_size(uint32_t most, uint64_t cost);
// In the setup: the block of a task that takes a turn, which costs enough to want few. It is at most `most`.
ir_value *lower_host_turn(lowering *self, ir_value *count, uint32_t most, uint64_t cost);
// The `number`th run of `size` items among `count`.
lower_range lower_nth_range(ir_builder *b, ir_value *number, ir_value *size, ir_value *count);
lower_range lower_task_range(lowering *self, ir_value *host_share, ir_value *host_count, ir_type type);
