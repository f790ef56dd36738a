// worker.c: the viewer's second thread. The two semaphores hand the scene, and the worker's members, back and forth.
#include "cli/play/worker.h"

#include "cli/system/clock.h"
#include "cli/system/report.h"

#include <math.h>
#include <string.h>

static void await(sem_t *signal) {
    while (sem_wait(signal) != 0) continue;
}

static void *work(void *argument) {
    worker *self = argument;
    for (await(&self->started); self->is_busy; await(&self->started)) {
        double start = clock_seconds();
        self->status = isobit_scene_run(self->source->scene);
        self->seconds = clock_seconds() - start;
        self->error = isobit_error(self->source->context);
        sem_post(&self->finished);
    }
    return NULL;
}

bool worker_open(worker *self, program *source) {
    *self = (worker){.source = source};
    sem_init(&self->started, 0, 0);
    sem_init(&self->finished, 0, 0);
    int fault = pthread_create(&self->thread, NULL, work, self);
    if (fault) self->source = NULL;
    return !fault || report_error("cannot start a thread: %s", strerror(fault));
}

void worker_close(worker *self) {
    if (!self->source) return;
    if (self->is_busy) worker_interrupt(self);
    sem_post(&self->started);
    pthread_join(self->thread, NULL);
    self->source = NULL;
}

void worker_start(worker *self) {
    self->is_busy = true;
    sem_post(&self->started);
}

bool worker_wait(worker *self, double seconds) {
    double whole, part = modf(clock_seconds() + fmax(seconds, 0), &whole);
    struct timespec deadline = {(time_t)whole, (long)(part * 1e9)};
    if (sem_clockwait(&self->finished, CLOCK_MONOTONIC, &deadline) != 0) return false;
    self->is_busy = false;
    return true;
}

void worker_interrupt(worker *self) {
    isobit_scene_cancel(self->source->scene);
    await(&self->finished);
    self->is_busy = false;
    isobit_scene_resume(self->source->scene);
}
