// terms.h: what a trip of a loop can compute before the trips ahead of it have run.
#pragma once

#include "ir/ir.h"

// Marks, by id, the loop's ops that depend on what it carries, or act. The rest only compute, and read inputs,
// or make the loads in `apart`, which no earlier trip changes.
void terms_mark_late(const ir_function *code, const ir_value *loop, ir_list apart, bool *is_late);

typedef struct {
    const ir_value *loop;
    ir_list terms;                  // the values that the early ops of a trip hand to the late ones
    uint64_t early_cost, late_cost; // the second with that of handing them over
} loop_terms;

// Of the function's only innermost loop, if all threads run it alike; otherwise `loop` is NULL. Marks `is_late`.
loop_terms terms_find(arena *memory, const ir_function *code, bool *is_late);
