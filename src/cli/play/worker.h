// worker.h: runs frames on a thread of its own, so that the window answers however long one takes.
#pragma once

#include "cli/run/program.h"

#include <pthread.h>
#include <semaphore.h>

typedef struct {
    program *source; // NULL until the thread exists
    pthread_t thread;
    sem_t started, finished;
    bool is_busy; // the scene is the worker's for as long as this is true
    // Of the last frame.
    isobit_status status;
    const char *error;
    double seconds;
} worker;

bool worker_open(worker *self, program *source);
void worker_close(worker *self);

void worker_start(worker *self);
// Sleeps for at most this long. True once for each frame, as soon as it has ended.
bool worker_wait(worker *self, double seconds);
// Cancels the frame under way and waits for it. It may have succeeded all the same.
void worker_interrupt(worker *self);
