// lower.h: a plan's step as launches. Back ends see only these, and know nothing of modes or scenes.
//
// A launch's function is one task. Outside its foreach regions it computes only values that the whole task shares, and
// stores nothing. What one foreach stores, a later one may load.
//
// On a GPU a task is a workgroup of `lanes` threads, which all run what is outside a foreach alike. A foreach at once
// deals its elements to the threads in turn, and one in order runs on the first thread. A barrier stands only in a
// foreach over exactly the workgroup. There is no ACCUMULATE, and tasks take no turns.
#pragma once

#include "analysis/facts.h"
#include "lower/target.h"
#include "plan/plan.h"

typedef struct {
    uint32_t scalar; // of the graph, or PLAN_NONE if `setup` computes it
    ir_type type;
} lower_param;

typedef struct {
    uint32_t field; // or PLAN_NONE for a temporary
    uint32_t bytes; // of a temporary: the param that holds its size
    bool read, written;
} lower_buffer;

// When and how the loops of a GPU's threads load.
typedef enum {
    LOWER_AS_NEEDED, // but ahead in a tile's loops of varying length
    LOWER_CACHED,    // not even there, since neighbours have loaded the same
    LOWER_AHEAD,     // there are too few threads to hide the wait for a load
    LOWER_FAR_AHEAD, // and their loops are long enough to repay more code
    LOWER_TURNED,    // each walks along a row of its own; see lower_turn_rows()
} lower_loading;

// On a GPU a foreach with a `part` is a tile with rows of that length, and each thread runs a block of it.
typedef struct {
    uint32_t columns, rows;
    uint32_t staged_bytes; // of workgroup memory, for what a loop loads
    bool has_helpers;      // several threads run each element; see lower_share_trips()
    bool splits_at_ends;   // see lower_split_inner_tiles()
    lower_loading loading; // which needs no tile
} lower_block;

typedef struct {
    const ir_function *code;
    uint32_t tasks; // the param that holds their number; with none, the launch is skipped and never compiled
    uint32_t lanes; // the threads of a task on a GPU; 0 on a CPU
    lower_block block;
    const char *notes;    // for `explain`: lines, each with its end
    bool is_out_of_order; // a task may come to an element before it has come to all earlier ones
} lower_launch;

typedef struct {
    VEC(lower_param) params;
    VEC(lower_buffer) buffers;
    VEC(lower_launch) launches;
    // Runs on the host. From the other params it yields, in order, those without a scalar.
    const ir_function *setup;
    const char *notes;       // for `explain`, or NULL
    const char *refusal;     // why the target cannot run the step, of which nothing else may then be used; or NULL
    const ir_kernel *kernel; // of the last stage
    uint32_t node;
} lower_step;

lower_step *lower(arena *kept, const plan *planned, const plan_step *step, const lower_target *target);

typedef enum {
    LOWER_FLAG,  // a failed check only flags the launch, which then stops
    LOWER_EXACT, // it records its key, its site and its operands
    // For a grid kernel that overwrites its input. If no thread can fail after it has changed what it read, a failed
    // one records just its key, and can be run again alone. Otherwise this is LOWER_EXACT.
    LOWER_IN_PLACE,
} lower_checking;

// A launch for one set of facts, with no check left in it, and on a CPU no barrier.
typedef struct {
    const ir_function *code;
    lower_checking checking;
    VEC(const ir_value *) checks; // by the site number that a failure records
    bool has_long_loops;          // inside an element, as far as the facts show
} lower_variant;

lower_variant lower_variant_new(arena *memory, const lower_step *step, const lower_launch *launch, const ir_fact *facts,
                                lower_checking checking);

// The element or thread of a failure's key. `domain` is the extent that the step walked.
ir_failure lower_failure_at(const lower_step *step, ir_extent domain, int64_t key);
