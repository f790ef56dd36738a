// offload.h: runs a sealed batch on the session's GPU, and keeps track of what is still queued there.
#pragma once

#include "runtime/schedule.h"

// After either of the last two, the batch's buffers are as they were, and the CPU has to run it.
typedef enum {
    OFFLOAD_DONE,   // or, for a job that works in place, perhaps only queued
    OFFLOAD_FAILED, // it or an earlier job, as reported
    OFFLOAD_FLAGGED,
    OFFLOAD_DECLINED, // for the `reason` given
} offload_outcome;
offload_outcome offload_run(session *self, compiled_graph *graph, const char **reason, diag_list *diags);

// Waits for the queued jobs, and reports the trap of the first that has failed.
bool offload_settle(session *self, diag_list *diags);
void offload_note_borrowed(session *self); // after a batch has run, wherever
// Settles, and returns borrowed memory to its owner.
bool offload_finish(session *self, diag_list *diags);
void offload_abandon(session *self); // the same after a failure, reporting nothing
void offload_close(session *self);
