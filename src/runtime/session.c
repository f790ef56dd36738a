// session.c: the flag, the scratch memory, and reports on launches.
#include "runtime/session.h"

#include "lower/failure_key.h"

#include <stdio.h>
#include <time.h>

double session_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void session_report(const session *self, const queue_report *report, const char *reason) {
    // The one thing that the library prints, and only when the environment asks for it.
    if (self->traces)
        (void)fprintf(stderr, "isobit: %s ran on %s%s%s\n", report->name, report->backend, reason ? ": " : "",
                      reason ? reason : "");
    if (self->observe) self->observe(self->observer, report);
}

void session_cancel(session *self) {
    atomic_store(&self->cancelled, true);
    atomic_store(&self->status.key, LOWER_KEY_CANCELLED);
}

bool session_report_cancelled(diag_list *diags) { return diag_fail(diags, DIAG_CANCELLED, "cancelled"); }

// In this order, a cancellation is either seen here or left in the key for the launches to see.
bool session_clear_flag(session *self, diag_list *diags) {
    if (atomic_load(&self->status.key) != LOWER_KEY_CLEAN) atomic_store(&self->status.key, LOWER_KEY_CLEAN);
    return !atomic_load(&self->cancelled) || session_report_cancelled(diags);
}

void *session_scratch(session *self, size_t bytes, diag_list *diags) {
    if (self->scratch && bytes <= self->scratch_bytes) return self->scratch;
    buffer_pool_give(runtime_buffer_pool(self->owner), self->scratch);
    self->scratch_bytes = bytes;
    return self->scratch = buffer_pool_take(runtime_buffer_pool(self->owner), bytes, diags);
}
