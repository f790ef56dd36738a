// queue.c: gathers jobs into batches, and runs a batch when it is full or its results are wanted.
#include "runtime/queue.h"

#include "runtime/compiled.h"
#include "runtime/interpret.h"
#include "runtime/offload.h"
#include "runtime/scout.h"

#include <stdlib.h>
#include <string.h>

// Enough for a plan to see a long chain, and few enough that a repeated node needs constant memory.
enum { BATCH_JOBS = 128 };

struct queue {
    session shared;
    diag_list pending; // the failure of a job that worked in place
};

typedef struct {
    queue *self;
    const job *work;
    diag_list *diags;
} call;

typedef struct {
    runtime *owner;
    arena *memory;
    queue *made;
} creation;

static bool create(void *context) {
    creation *request = context;
    arena *memory = request->memory = arena_new(NULL);
    const char *trace = getenv("ISOBIT_GPU_TRACE");
    queue *self = NEW(memory, queue);
    self->shared.owner = request->owner;
    self->shared.memory = self->shared.jobs.memory = memory;
    self->shared.traces = trace && !strcmp(trace, "1");
    request->made = self;
    return true;
}

queue *queue_new(runtime *owner, diag_list *diags) {
    creation request = {.owner = owner};
    if (diag_guard(diags, create, &request)) return request.made;
    arena_free(request.memory);
    return NULL;
}

void queue_free(queue *self) {
    if (!self) return;
    offload_close(&self->shared);
    batch_clear(&self->shared.jobs);
    diag_clear(&self->pending);
    buffer_pool_give(runtime_buffer_pool(self->shared.owner), self->shared.scratch);
    arena_free(self->shared.memory);
}

static bool run_batch(queue *self, diag_list *diags) {
    session *shared = &self->shared;
    if (!session_clear_flag(shared, diags)) return false;
    if (!shared->jobs.graph.nodes.count) return true;
    batch_seal(&shared->jobs);
    bool ok = runtime_cpu(shared->owner) ? compiled_run_batch(shared, diags) : interpret_batch(shared, diags);
    ok = scout_finish(shared, ok, diags);
    offload_note_borrowed(shared);
    batch_clear(&shared->jobs);
    return ok;
}

static bool works_in_place(const job *work) {
    for (size_t i = 0; i < work->kernel->ports.count; i++)
        if (work->kernel->ports.items[i].kind == IR_PORT_MEMORY && work->in[i].memory == work->out[i].memory)
            return true;
    return false;
}

static bool submit(void *context) {
    call *request = context;
    queue *self = request->self;
    size_t waiting = self->shared.jobs.graph.nodes.count;
    bool in_place = works_in_place(request->work);
    if ((in_place ? waiting > 0 : waiting == BATCH_JOBS) && !run_batch(self, request->diags)) return false;
    batch_add(&self->shared.jobs, request->work);
    // What is overwritten cannot be run again from the start, so it is a batch by itself.
    if (in_place && !run_batch(self, &self->pending)) batch_clear(&self->shared.jobs);
    return true;
}

static bool finish(void *context) {
    call *request = context;
    return run_batch(request->self, request->diags) && offload_finish(&request->self->shared, request->diags);
}

static bool perform(bool (*action)(void *), call request) {
    queue *self = request.self;
    if (self->pending.count) {
        diag_move(request.diags, &self->pending);
    } else if (diag_guard(request.diags, action, &request)) {
        return true;
    }
    scout_finish(&self->shared, false, request.diags); // if memory ran out in the middle of a batch
    offload_abandon(&self->shared);
    batch_clear(&self->shared.jobs);
    return false;
}

bool queue_submit(queue *self, const job *work, diag_list *diags) { return perform(submit, (call){self, work, diags}); }
bool queue_finish(queue *self, diag_list *diags) { return perform(finish, (call){self, NULL, diags}); }

void queue_cancel(queue *self) {
    self->shared.cancelled_by_caller = true;
    session_cancel(&self->shared);
}

void queue_resume(queue *self) {
    self->shared.cancelled_by_caller = false;
    self->shared.cancelled = false;
}

void queue_observe(queue *self, void (*observe)(void *context, const queue_report *report), void *context) {
    self->shared.observe = observe;
    self->shared.observer = context;
}
