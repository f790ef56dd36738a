// plan.h: how a graph's nodes become steps: what is fused or tiled, and which fields are ever written.
//
// A plan's functions are bound to the graph: a PARAM, or a PARAMS array, numbers the graph's scalars, and a READ, a PUT
// or a BUFFER array its fields. Extents have become params, and on rows ELEMENT has become COORD.
#pragma once

#include "plan/graph.h"

typedef VEC(uint32_t) plan_numbers;

// The count if it is not among them.
static inline uint32_t plan_place_among(plan_numbers all, uint32_t number) {
    uint32_t place = 0;
    while (place < all.count && all.items[place] != number) place++;
    return place;
}

// How kernels other than grid kernels see a field.
typedef struct {
    ir_layout layout;
    uint32_t axes, extent;
} plan_shape;

// The axes of a tile: along its rows, the slowest one, down which it moves, and the remaining one of a volume.
enum { PLAN_ALONG, PLAN_DOWN, PLAN_ACROSS, PLAN_TILED_AXES = PLAN_ACROSS /* of a flat tile */ };
// Between a field's axes and a tile's, either way.
static inline uint32_t plan_tile_axis(uint32_t axes, uint32_t axis) {
    return axes == IR_MAX_AXES && axis ? IR_MAX_AXES - axis : axis;
}

// How far beyond a tile, on one axis, a stage has to compute.
typedef struct {
    int32_t low, high;
} plan_reach;

// One node, with the maps that were fused into it.
typedef struct plan_stage {
    const ir_kernel *kernel;
    uint32_t node, domain;
    plan_numbers nodes; // all that it runs, in order
    // The body of a map yields the stored scalars of `outputs`. In the other modes `encode` does.
    plan_numbers outputs;
    const ir_function *body, *merge, *initial, *encode;
    const ir_function *start; // of a scatter: yields the computed scalars of an element of the target
    uint32_t target_extent;
    // Of a scatter that compacts: the prefix whose counts, plus the offset, are its addresses. Of one that sorts: the
    // rank.
    const struct plan_stage *ranking;
    int32_t rank_offset;
    // Where a sort's values travel with their keys: one yields a record, key first; the other takes it to the value.
    const ir_function *packing, *unpacking;
    bool permutes;        // a `last` scatter that sends each element to its stored rank
    const char *obstacle; // why a map was not fused into its reader, or NULL
    const char *untiled;  // why no chain starts with it

    // In a chain:
    plan_reach reach[IR_MAX_AXES];
    plan_numbers reads, params; // its fields and its scalars, in order of use
    bool resembles;             // its body is that of the stage before, on rings that are alike, with any scalars
} plan_stage;

static inline bool plan_sorts(const plan_stage *stage) {
    return stage->ranking && stage->ranking->kernel->mode == IR_MODE_RANK;
}

// The latest rows of a field that never leaves its chain.
typedef struct {
    uint32_t depth;  // 0 for any other field
    int32_t oldest;  // the first row, from the output's, that is still read
    uint32_t margin; // the farthest offset along a row
    int32_t mask;    // if not 0, no scalar has other bits than these
    bool wraps;      // along a row
    ir_layout layout;
} plan_ring;

typedef struct {
    plan_ring *rings;      // per field
    uint32_t column_bytes; // of all the rings
    plan_reach reach[IR_MAX_AXES];
    bool wraps_rows, wraps_across; // all the reads that go down, or across, do
    bool whole_rows;
} plan_tiling;

typedef struct {
    uint32_t from, to;
} plan_copy;

typedef struct {
    VEC(plan_stage *) stages;
    const plan_tiling *tiling; // if there are several stages
    VEC(plan_copy) copies;     // of memories, made before the step runs
    const char *name, *notes;
} plan_step;

typedef struct {
    arena *memory;
    const plan_graph *graph; // only while the plan is being made and lowered
    bool is_plain, is_for_gpu;
    plan_shape *shapes; // per field
    VEC(plan_step) steps;
} plan;

// A plain plan has at most one node in a step, so that it finds the first failure; any other only shows that there is
// one.
typedef enum { PLAN_PLAIN, PLAN_FOR_CPU, PLAN_FOR_GPU } plan_kind;
plan *plan_new(arena *memory, const plan_graph *graph, plan_kind kind);

// Whether a read is of the very element that a walk over this domain is at.
bool plan_reads_own_element(const plan *self, const ir_value *read, const ir_kernel *kernel, uint32_t domain);
// A NaN needs to be canonical only where it is stored for good.
static inline ir_value *plan_unstored(ir_value *scalar) {
    return scalar->op == IR_CANONICAL ? scalar->operands[0] : scalar;
}
ir_layout plan_layout_of(arena *memory, ir_list values); // at full width
