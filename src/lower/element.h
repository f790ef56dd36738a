// element.h: inlines a plan's function into a launch, for one element at a known place.
#pragma once

#include "lower/lowering.h"
#include "passes/rewrite.h"

// Stages that resemble each other, as the trips of one loop around the first's body.
typedef struct {
    plan_stage *const *stages;
    size_t count;
    ir_region loop;
    table params; // those that differ are loaded once, at the top of the loop
} lower_run;

typedef struct {
    lowering *lowered;
    uint32_t extent; // of which this is an element, or PLAN_NONE if it may lie outside
    uint32_t axes;
    ir_value *element, *coords[IR_MAX_AXES];
    bool is_in_row;       // of the extent, even if it lies beyond that row's ends
    bool spans_rows;      // its vector does, since they are short, and can load under a mask
    bool is_at_border;    // of a row that runs in vectors
    bool jumps;           // at the end of a short span, so that what lies after it in memory is not wanted
    const bool *trailing; // by the ids of the function that is being inlined, or NULL
    // Where rows were made by dividing the one coordinate by what only params decide: that op's operand and its
    // results.
    const ir_value *divisor;
    ir_value *quotient, *remainder;
    lower_run *run; // or NULL
    // Deals with the ops of a mode, and may override any other. Finds this place as the rewriter's context.
    rewrite_hook *hook;
    void *context;
} lower_place;

ir_list lower_inline(const lower_place *place, const ir_function *function, ir_value *const *args);

// Sets the coordinates from the element's number. The last axis is unbounded.
void lower_find_coords(lower_place *place, uint32_t extent);
ir_value *lower_clamp(ir_builder *b, ir_value *coord, ir_value *side);
// The same, of a coordinate inside plus an offset, which can leave on only one side.
ir_value *lower_clamp_moved(ir_builder *b, ir_value *moved, int64_t offset, ir_value *side);
// The number of the element at these coordinates, and whether they are all inside the extent.
ir_value *lower_address(lowering *self, uint32_t extent, ir_value *const *coords, uint32_t axes, ir_value **inside);
// Stores the outputs of a stage, from their stored scalars.
void lower_store_outputs(lowering *self, const plan_stage *stage, ir_value *element, ir_value *const *scalars);
