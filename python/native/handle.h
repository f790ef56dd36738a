// handle.h: what a Scene and a Module share: a context, and a handle of the library that threads take turns to use.
// The GIL guards every member, so a turn that nobody else wants costs no atomic operation.
#pragma once

#include "interrupt.h"

#include <pthread.h>
#include <semaphore.h>

typedef struct {
    isobit_context *context;
    interrupt_watch watch; // its `work` is the library's handle
    void (*resume)(void *work);
    bool is_taken, is_cancelled, was_interrupted;
    pthread_t holder;
    unsigned process; // how many forks lay behind the process in which the turn was taken
    unsigned waiters;
    sem_t handed_over;
} handle;

void handle_set_up(void);

// Opens the context of a zeroed handle, from a constructor's arguments.
bool handle_open(handle *self, PyObject *backend, PyObject *threads);
// Whether a thread that a fork left behind was using it. Then nothing in it may be touched, even to free it.
bool handle_is_abandoned(const handle *self);
void handle_close(handle *self);

// Waits for this thread's turn.
bool handle_take(handle *self);
// Ends the turn, and runs Python's handler if Ctrl-C stopped a call. True if that raised nothing, which leaves
// Cancelled.
bool handle_leave(handle *self);
// Within a turn, runs work(argument) without the GIL, and raises its failure.
bool handle_call(handle *self, isobit_status (*work)(void *argument), void *argument);
// Cancels the turn under way, if there is one.
void handle_cancel(handle *self);

// Runs the compiler without the GIL, on a program as the library takes it. `path` and `source` may each be None.
typedef isobit_status handle_compiler(handle *self, const char *path, const char *text);
bool handle_compile(handle *self, handle_compiler *compile, PyObject *path, PyObject *source);
bool handle_require_program(PyObject *path, PyObject *source); // false, raised, if both are None

// Both raise an error that names the argument. The text lasts as long as the object.
const char *handle_text(PyObject *value, subject what);
PyObject *handle_path(PyObject *value); // as bytes
