// plan.h: how a graph's nodes become steps: what is fused or tiled, and which fields are ever written.
//
// A plan's functions are bound to the graph: a PARAM, or a PARAMS array, numbers the graph's scalars, and a READ, a PUT
// or a BUFFER array its fields. Extents have become params, and on rows ELEMENT has become COORD.
#pragma once

#include "plan/graph.h"

typedef VEC(uint32_t) plan_numbers;

// How kernels other than grid kernels see a field.
typedef struct {
    ir_layout layout;
    uint32_t axes, extent;
} plan_shape;

// One node, with the maps that were fused into it.
typedef struct {
    const ir_kernel *kernel;
    uint32_t node, domain;
    plan_numbers nodes; // all that it runs, in order
    // The body of a map yields the stored scalars of `outputs`. In the other modes `encode` does.
    plan_numbers outputs;
    const ir_function *body, *merge, *initial, *encode;
    const ir_function *start; // of a scatter: yields the computed scalars of an element of the target
    uint32_t target_extent;
    const char *obstacle; // why a map was not fused into its reader, or NULL
} plan_stage;

typedef struct {
    uint32_t from, to;
} plan_copy;

typedef struct {
    VEC(plan_stage *) stages;
    VEC(plan_copy) copies; // of memories, made before the step runs
    const char *name, *notes;
} plan_step;

typedef struct {
    arena *memory;
    const plan_graph *graph; // only while the plan is being made and lowered
    bool is_plain;
    plan_shape *shapes; // per field
    VEC(plan_step) steps;
} plan;

// A plain plan has at most one node in a step, so that it finds the first failure; any other only shows that there is
// one.
plan *plan_new(arena *memory, const plan_graph *graph, bool is_plain);

// Whether a read is of the very element that a walk over this domain is at.
bool plan_reads_own_element(const plan *self, const ir_value *read, const ir_kernel *kernel, uint32_t domain);
