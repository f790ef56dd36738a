// patch.h: consecutive stages of a chain as one launch. A task holds a patch of every field in registers: a subgroup
// spans its width, with a few columns for each lane, and the subgroups lie above one another. Each stage computes the
// whole patch; what is wrong near its edges is the halo, which other tasks own. Of a field with one axis, each
// subgroup has a patch to itself, a strip of one row.
#pragma once

#include "lower/gpu/team.h"

enum {
    PATCH_RESIDENTS = 2, // so that one task loads while another computes
    PATCH_LARGEST_OFFSET = 8,
    PATCH_SMALL = (1 << 12) - 1,
    PATCH_MOST_COLUMNS = 4,
    PATCH_LONE_ROWS = 8,                         // of a stage that is a launch by itself
    PATCH_SUBGROUPS = GPU_LANES / TEAM_SUBGROUP, // twice as many in a volume, whose threads have fewer rows
    PATCH_MOST_ROWS = PLAN_NARROW_SIDE / PATCH_SUBGROUPS,
};

// The planes of a field that are held, counted from the one that the last stage computes.
typedef struct {
    int32_t oldest, newest;
} patch_ring;

typedef struct {
    plan_stage *const *stages;
    size_t count;
    const plan_tiling *tiling;
    const size_t *last_reader; // per field, counted from the chain's first stage
    size_t first;              // likewise
    const bool *is_held;       // per field: whether every read of it in the chain is at a constant offset
    bool is_last;              // of its chain, so that others may see what it stores
    uint32_t columns, rows;    // of a thread
    uint32_t subgroups;
    uint32_t halo[IR_MAX_AXES];
    bool wraps[IR_MAX_AXES];
    patch_ring *planes;   // per field; NULL unless they are volumes
    bool has_steady_loop; // which spares tests, a barrier, and most of the moves that turn the rings
} patch_shape;

static inline uint32_t patch_width(const patch_shape *shape) { return shape->columns * TEAM_SUBGROUP; }
static inline bool patch_is_strip(const patch_shape *shape) { return shape->stages[0]->kernel->axes == 1; }

// Whether the outputs of the `nth` stage go to memory: it is the last, or a later launch reads one.
static inline bool patch_stores(const patch_shape *shape, size_t nth) {
    VEC_EACH (field, shape->stages[nth]->outputs)
        if (shape->last_reader[*field] >= shape->first + shape->count) return true;
    return nth + 1 == shape->count;
}

static inline uint32_t patch_storing_stages(const patch_shape *shape) {
    uint32_t count = 1;
    for (size_t nth = 0; nth + 1 < shape->count; nth++) count += patch_stores(shape, nth);
    return count;
}

// By id, the checks of a stage that cannot fail, given what the plan knows of the inner fields. Unless `assumes_small`
// is NULL, the I32s of other held fields are taken to lie in 0..PATCH_SMALL, and it tells whether that settled any.
const bool *patch_settle_checks(arena *memory, const patch_shape *shape, const plan_stage *stage, bool *assumes_small);

void lower_patches(lowering *lowered, const patch_shape *shape);

// The chain in one workgroup, for a small extent. Gives, in the setup, whether that launch runs; NULL if there is none.
ir_value *lower_whole_chain(lowering *lowered, const plan_step *step, const size_t *last_reader);
