// share.h: how many items a task takes, and which.
#pragma once

#include "lower/lowering.h"

// Costs are those of analysis/cost.h. A task below the least is not worth another thread's while.
enum { LOWER_LEAST_TASK_COST = 1 << 18, LOWER_MOST_TASK_COST = 1 << 24 };

enum { LOWER_GRANULE = 64 }; // elements: whole vectors, and whole cache lines

typedef struct {
    ir_value *first, *end; // in the launch
} lower_range;

// In the setup: the fewest items that are worth a task, if each runs the body `size` times. `cost` is that of an item,
// but the body's loops may prove longer than it guesses.
ir_value *lower_host_least(lowering *self, uint64_t cost, const ir_function *body, int64_t size);
ir_value *lower_guessed_least(lowering *self, uint64_t cost); // the same by the cost alone
// In the setup: how many items a task should take, as a multiple of `granule`.
ir_value *lower_host_share(lowering *self, ir_value *count, uint64_t cost, ir_value *least, ir_value *granule);
// An integer of a body as it is for the first element, or NULL if it depends on data. In the setup it is an I64.
ir_value *lower_host_number(lowering *self, const ir_value *value);
ir_value *lower_number(lowering *self, const ir_value *value);
// Whole granules, at least one, and otherwise no more than `most` elements.
uint32_t lower_block_size(uint32_t most, uint64_t cost);
// In the setup: the block of a task that takes a turn, which costs enough to want few. It is at most `most`.
ir_value *lower_host_turn(lowering *self, ir_value *count, uint32_t most, uint64_t cost);
// The `number`th run of `size` items among `count`.
lower_range lower_nth_range(ir_builder *b, ir_value *number, ir_value *size, ir_value *count);
lower_range lower_task_range(lowering *self, ir_value *host_share, ir_value *host_count, ir_type type);
