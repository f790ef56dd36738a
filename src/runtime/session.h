// session.h: what all the ways of running a batch share, for as long as their queue lives.
#pragma once

#include "backend/backend.h"
#include "base/table.h"
#include "runtime/batch.h"

typedef struct compiled_graph compiled_graph;

typedef struct {
    runtime *owner;
    arena *memory;
    batch jobs;
    atomic_bool cancelled;
    launch_status status;
    void *scratch;
    size_t scratch_bytes;

    arena *compiled;        // holds the plans and their code
    table graphs, programs; // by signature; by text
    compiled_graph *latest;

    bool traces; // ISOBIT_GPU_TRACE
    void (*observe)(void *context, const queue_report *report);
    void *observer;
} session;

static inline bool session_is_watched(const session *self) { return self->traces || self->observe; }
double session_clock(void);
// Tells the observer and the trace of a launch. `reason` says why it ran again or elsewhere, and may be NULL.
void session_report(const session *self, const queue_report *report, const char *reason);
bool session_report_cancelled(diag_list *diags);
// Readies the status for launches, unless the work has been cancelled.
bool session_clear_flag(session *self, diag_list *diags);
void *session_scratch(session *self, size_t bytes, diag_list *diags); // valid until the next call
