// progress.c: a thread draws the line, so that it also moves during one long frame.
#include "cli/system/progress.h"

#include "cli/system/clock.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { QUIET_MICROSECONDS = 700 * 1000, REDRAW_MICROSECONDS = 200 * 1000 };

static struct {
    bool started, enabled; // only the main thread uses these
    pthread_mutex_t lock;  // guards the rest
    bool wanted, drawn;
    const char *unit;
    int64_t done, total;
    double start;
} line = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void draw(void) {
    double elapsed = clock_seconds() - line.start;
    char text[128];
    if (line.total <= 1) {
        snprintf(text, sizeof text, "running, %.0f s", elapsed);
    } else {
        int length = snprintf(text, sizeof text, "%s %" PRId64 " of %" PRId64 ", %.0f s", line.unit, line.done + 1,
                              line.total, elapsed);
        if (line.done > 0)
            snprintf(text + length, sizeof text - (size_t)length, ", %.0f s left",
                     elapsed / (double)line.done * (double)(line.total - line.done));
    }
    fprintf(stderr, "\r%s\033[K", text);
    line.drawn = true;
}

static void *keep_drawing(void *unused) {
    for (usleep(QUIET_MICROSECONDS);; usleep(REDRAW_MICROSECONDS)) {
        pthread_mutex_lock(&line.lock);
        if (line.wanted) draw();
        pthread_mutex_unlock(&line.lock);
    }
    return unused;
}

static bool start_drawing(void) {
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0)) return false;
    pthread_t thread;
    return pthread_create(&thread, NULL, keep_drawing, NULL) == 0 && pthread_detach(thread) == 0;
}

void progress_show(const char *unit, int64_t done, int64_t total) {
    if (!line.started) line.enabled = start_drawing();
    line.started = true;
    if (!line.enabled) return;
    pthread_mutex_lock(&line.lock);
    if (done == 0) line.start = clock_seconds();
    line.unit = unit;
    line.done = done;
    line.total = total;
    line.wanted = true;
    pthread_mutex_unlock(&line.lock);
}

static void set_wanted(bool wanted) {
    if (!line.enabled) return;
    pthread_mutex_lock(&line.lock);
    line.wanted = wanted;
    if (line.drawn) fputs("\r\033[K", stderr);
    line.drawn = false;
    pthread_mutex_unlock(&line.lock);
}

void progress_forgo(void) { line.started = true; }

void progress_hide(void) { set_wanted(false); }

void progress_restore(void) { set_wanted(true); }
