// trip_tables.h: what a loop computes from its trip and the params alone, such as the weights of a blur, is the same
// for every element. If it is dear, a task computes it once, in vectors, and the loop loads it.
#pragma once

#include "passes/rewrite.h"

typedef struct {
    const ir_value *loop;
    const bool *is_repeated; // by id: a task may compute it more than once
    uint32_t *costs;         // by id: 0 unless the value is in the loop and depends on nothing else that is repeated
    ir_list kept;
    const ir_array **arrays; // for each that is kept
} trip_tables;

// `costs` is scratch memory for all of a function's loops, zero at first.
trip_tables trip_tables_find(arena *memory, const ir_value *loop, const bool *is_repeated, uint32_t *costs);
// Fills the tables for up to `most_trips`, at the end of a block that the task runs once.
void trip_tables_fill(trip_tables *self, rewriter *r, ir_block *once, uint32_t most_trips);
// In a copy of the loop, after an op of its body: replaces the values of that op which are kept.
void trip_tables_load(const trip_tables *self, rewriter *r, const ir_value *op);
