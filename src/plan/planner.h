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

// Calls visit() on each READ of a stage; `function` is the one that it stands in.
typedef void plan_read_visitor(void *context, const plan_stage *stage, const ir_function *function,
                               const ir_value *read);
void plan_each_read(const plan_stage *stage, plan_read_visitor *visit, void *context);
// Where the scalars of one of a map's outputs start among those that its body yields.
size_t plan_first_yield(const plan *self, const plan_stage *stage, uint32_t field);
// A NaN needs to be canonical only where it is stored for good.
static inline ir_value *plan_unstored(ir_value *scalar) {
    return scalar->op == IR_CANONICAL ? scalar->operands[0] : scalar;
}
const char *plan_node_name(const plan_graph *graph, uint32_t node);
