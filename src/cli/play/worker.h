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

// The end of the frame sends an event, which wakes the window's loop.
void worker_start(worker *self);
// True once for each frame, when it has ended.
bool worker_poll(worker *self);
// Cancels the frame under way and waits for it. It may have succeeded all the same.
void worker_interrupt(worker *self);
