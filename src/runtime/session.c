// session.c: reports on launches.
#include "runtime/session.h"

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

bool session_report_cancelled(diag_list *diags) { return diag_fail(diags, DIAG_CANCELLED, "cancelled"); }
