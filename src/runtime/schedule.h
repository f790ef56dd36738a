// schedule.h: the plans that a session has made, as steps that are ready to run.
#pragma once

#include "runtime/step.h"

typedef VEC(step) schedule;

typedef enum {
    SCHEDULE_FAST,  // on the CPU
    SCHEDULE_PLAIN, // on the CPU, node by node and with exact checks
    SCHEDULE_GPU,   // but for the steps that have an obstacle
    SCHEDULE_KINDS,
} schedule_kind;

struct compiled_graph {
    const uint64_t *signature;
    size_t words;
    bool works_in_place;
    schedule *schedules[SCHEDULE_KINDS];
    struct placement *placed; // what `auto` has learnt of it, or NULL
};

// Whether schedule_find_graph() may forget all plans first. Nothing of them may then be queued.
bool schedule_is_crowded(const session *self);
// Both are for the session's sealed batch, and make what they do not find.
compiled_graph *schedule_find_graph(session *self);
schedule *schedule_find(session *self, compiled_graph *graph, schedule_kind kind);
bool schedule_prepare(session *self, schedule *steps, diag_list *diags); // each step
