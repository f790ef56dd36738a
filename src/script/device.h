// device.h: where one module's launches go, from a script or from the caller. It holds the trap of a queued launch
// until something synchronizes. It serves one thread at a time, under a memory guard.
#pragma once

#include "grid/module.h"
#include "runtime/queue.h"

#include <stdatomic.h>

typedef struct {
    arena *memory;
    runtime *owner;
    queue *jobs;
    bool needs_sync; // a job has been submitted since the last script_sync()
    diag_list pending;
    atomic_bool cancelled;
    table launchers;     // by kernel
    text_buffer message; // of the trap being worded
} script_device;

// It ends with the arena, which must be before its kernels and its runtime do. NULL after reporting why.
script_device *script_device_new(arena *memory, runtime *owner, diag_list *diags);
void script_device_cancel(script_device *self); // safe from any thread and from a signal handler
void script_device_resume(script_device *self);

// Queues a job, unless a trap is pending. Neither this nor the next fails for a trap: they hold it.
bool script_submit(script_device *self, const job *work, diag_list *diags);
bool script_wait_idle(script_device *self, diag_list *diags);
// Waits, and raises the pending trap.
bool script_sync(script_device *self, diag_list *diags);
// After a failure: waits, and if a launch failed before it, puts that failure in its place. Returns false.
bool script_prefer_pending(script_device *self, diag_list *diags);

typedef struct {
    source_span where;
    const char *kind, *name; // "kernel", "fn" or "test", and which
    const char *detail;      // may be NULL
} script_place;

// Reports the message, then "  at FILE:LINE:COLUMN, in KIND NAME: DETAIL". Returns false.
bool script_trap(script_device *self, diag_list *diags, script_place place, const char *format, ...) PRINTF_LIKE(4);
// The trap for an element that does not fit; `holder` is a parameter or a builtin.
bool script_trap_element(script_device *self, diag_list *diags, script_place place, const char *holder, grid_type type,
                         size_t index, int64_t value);

// With unspecified elements. NULL after reporting why.
buffer *script_buffer_new(script_device *self, grid_type element, size_t count, diag_list *diags);
