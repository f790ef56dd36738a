// planner.h: the phases of making a plan, and what they share.
#pragma once

#include "ir/builder.h"
#include "plan/plan.h"

typedef struct {
    plan *made;
    arena *memory;
    const plan_graph *graph;
    plan_stage **stages;    // per node; NULL once it has been dropped, or fused into another
    plan_stage **producers; // per field; NULL for one that comes from outside
} planner;

// A node as a stage of its own. The stages of earlier nodes must exist.
plan_stage *plan_bind(planner *self, uint32_t node);
// Drops the outputs and the nodes that nothing needs, and fuses maps into their readers.
void plan_fuse(planner *self);
// Makes a prefix the ranking of the only stage that reads it, if the two are a compaction.
bool plan_compact(planner *self, plan_stage *prefix, plan_stage *scatter);
// Likewise a rank, if that stage sends each element to its place.
bool plan_sort(planner *self, plan_stage *rank, plan_stage *scatter);
bool plan_permutes(const planner *self, const plan_stage *stage); // see plan_stage
// Whether a stage is a `last` scatter into rows, and has no ranking yet.
static inline bool plan_replaces_rows(const plan_stage *stage) {
    const ir_kernel *kernel = stage->kernel;
    return kernel->mode == IR_MODE_SCATTER && kernel->combine == IR_COMBINE_LAST
           && kernel->ports.items[kernel->target].axes == 1 && !stage->ranking;
}
// Returns how many of the stages, from the first, make a chain. Sets its tiling if several do, or for a GPU one
// stencil.
size_t plan_tile(planner *self, plan_stage **stages, size_t count, const plan_tiling **tiling);

// Calls visit() on each READ of a stage; `function` is the one that it stands in.
typedef void plan_read_visitor(void *context, const plan_stage *stage, const ir_function *function,
                               const ir_value *read);
void plan_each_read(const plan_stage *stage, plan_read_visitor *visit, void *context);
// Calls visit() on each field that a stage needs whole: its slices and memories.
typedef void plan_field_visitor(void *context, uint32_t field);
void plan_each_whole_input(const planner *self, const plan_stage *stage, plan_field_visitor *visit, void *context);
// Where the scalars of one of a map's outputs start among those that its body yields.
size_t plan_first_yield(const plan *self, const plan_stage *stage, uint32_t field);

// divisions.c, for the body of a grid kernel with one axis
const ir_function *plan_share_divisions(arena *memory, const ir_function *body);
