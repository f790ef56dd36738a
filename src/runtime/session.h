// session.h: what all the ways of running a batch share, for as long as their queue lives.
#pragma once

#include "backend/backend.h"
#include "base/table.h"
#include "lower/lower.h"
#include "runtime/batch.h"

typedef struct compiled_graph compiled_graph;
typedef struct scout scout;

// A grid kernel that a GPU has queued, and whose trap may still have to be reported.
typedef struct {
    batch job;
    const lower_step *lowered;
    uint32_t launch; // the number of its last
} queued_job;

typedef struct {
    runtime *owner;
    arena *memory;
    batch jobs;
    atomic_bool cancelled;           // by the caller or by the scout
    atomic_bool cancelled_by_caller; // until it resumes
    launch_status status;
    void *scratch;
    size_t scratch_bytes;
    scout *scout;    // NULL until a launch has long loops
    bool is_scouted; // the current batch

    arena *compiled;        // holds the plans and their code
    table graphs, programs; // by signature; by text
    compiled_graph *latest;

    arena *gpu_memory;      // holds the flag
    gpu_flag *flag;         // NULL until a GPU is used
    VEC(queued_job) queued; // those past `queued_count` only keep their arrays for reuse
    size_t queued_count;
    VEC(buffer *) away; // borrowed buffers with copies elsewhere; one reference each

    // For `auto`:
    const char *choice;          // why the batch runs where it does, or NULL
    double forgone_seconds;      // that the GPU would have saved, since it was last used
    compiled_graph *last_on_gpu; // the latest batch's, if it ran there
    size_t downloaded_bytes;     // by then

    bool traces; // ISOBIT_GPU_TRACE
    void (*observe)(void *context, const queue_report *report);
    void *observer;
} session;

static inline bool session_is_watched(const session *self) { return self->traces || self->observe; }
double session_clock(void);
// Tells the observer and the trace of a launch. `reason` says why it ran again or elsewhere, and may be NULL.
void session_report(const session *self, const queue_report *report, const char *reason);
void session_cancel(session *self); // from any thread, or a signal handler
bool session_report_cancelled(diag_list *diags);
// Readies the status for launches, unless the work has been cancelled.
bool session_clear_flag(session *self, diag_list *diags);
void *session_scratch(session *self, size_t bytes, diag_list *diags); // valid until the next call
