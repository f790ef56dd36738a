// queue.h: runs jobs as if one after another. Jobs wait in the queue so that it can plan them together: an output that
// only other jobs still refer to may never be written at all. So release what you no longer need before finishing.
// A queue serves one thread at a time, and remembers its plans by kernel: free it before the kernels.
#pragma once

#include "ir/failure.h"
#include "runtime/buffer.h"

typedef struct {
    buffer *memory;
    ir_extent extent;
} job_field;

typedef struct {
    const ir_kernel *kernel;
    ir_occasion occasion; // its node's name must last as long as the queue
    ir_extent domain;     // what is walked. A reduce's is not empty; a grid kernel's comes from its `launch`
    const ir_scalar *params;
    // Per param, whether it is worth compiling in. May be NULL; else it lasts, unchanged, as long as the queue.
    const bool *fixed;
    // Both are indexed by port. An input has `in`, an output `out`, a memory both. Every `out` is a new buffer, except
    // that a &mut slice whose `out` is its `in` is updated in place.
    const job_field *in, *out;
} job;

typedef struct queue queue;

queue *queue_new(runtime *owner, diag_list *diags);
void queue_free(queue *self); // accepts NULL; drops the jobs that have not run

// Copies the job and retains its buffers. It may run earlier jobs, so it can report their failure as queue_finish()
// does. A job that works in place may run at once, but its own failure waits for the next call.
bool queue_submit(queue *self, const job *work, diag_list *diags);
// Runs all that is left. After a failure the queue is empty and usable, and the outputs of its jobs are unspecified.
bool queue_finish(queue *self, diag_list *diags);

// Makes the running call, and later ones, fail with DIAG_CANCELLED until queue_resume(). Safe from any thread and from
// a signal handler.
void queue_cancel(queue *self);
void queue_resume(queue *self);

// One launch that has run.
typedef struct {
    const char *name; // the nodes in it, or the kernel
    const char *backend;
    const char *plan;  // lines for `explain`: what was fused, the checks left, why it ran where it did
    size_t bytes_kept; // written to buffers that outlive the launch
    double seconds;
} queue_report;
// While `observe` is not NULL, it is called after each launch; the report lasts for that call.
void queue_observe(queue *self, void (*observe)(void *context, const queue_report *report), void *context);
