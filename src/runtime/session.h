// session.h: what all the ways of running a batch share, for as long as their queue lives.
#pragma once

#include "backend/backend.h"
#include "runtime/batch.h"

typedef struct {
    runtime *owner;
    arena *memory;
    batch jobs;
    atomic_bool cancelled;
    launch_status status;
    bool traces; // ISOBIT_GPU_TRACE
    void (*observe)(void *context, const queue_report *report);
    void *observer;
} session;

static inline bool session_is_watched(const session *self) { return self->traces || self->observe; }
double session_clock(void);
// Tells the observer and the trace of a launch. `reason` says why it ran again or elsewhere, and may be NULL.
void session_report(const session *self, const queue_report *report, const char *reason);
bool session_report_cancelled(diag_list *diags);
