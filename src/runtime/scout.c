// scout.c: a watcher thread sleeps until a batch is overdue, and then lets an interpreter thread make a trial of it.
// A trial reads the batch's inputs and writes only memory of its own. Each starts afresh, and lasts longer than the one
// before, so any failure is found within a constant multiple of the interpreter's time.
#include "runtime/scout.h"

#include "base/float_mode.h"
#include "base/thread.h"
#include "runtime/interpret.h"

#include <math.h>
#include <unistd.h>

static const double first_wait_seconds = 0.5;
static const double trial_share = 1.0 / 64; // of the time so far, which doubles from trial to trial

struct scout {
    session *watched;
    pid_t process; // that has the threads
    pthread_t watcher;
    bool can_join;

    pthread_mutex_t lock; // for what follows
    pthread_cond_t changed;
    bool is_awake, is_watching, is_in_trial;
    double since, due;
    diag_list failure; // the trial's own while there is one
};

typedef struct {
    scout *owner;
    session own;
    diag_list diags;
} trial;

static bool loads_what_it_writes(const ir_value *op, void *context) {
    const ir_kernel *kernel = context;
    return op->op == IR_LOAD && op->array->space == IR_SPACE_BUFFER
           && kernel->ports.items[op->array->index].kind == IR_PORT_MEMORY;
}

static bool can_be_repeated(const plan_graph *graph) {
    const ir_kernel *kernel = graph->nodes.items->kernel; // a job that works in place is alone
    VEC_EACH (port, graph->ports)
        if (port->in == port->out) return !ir_any(&kernel->body->body, loads_what_it_writes, (void *)kernel);
    return true;
}

// An input is borrowed, so that the trial cannot discard it. One that only a GPU has would wait for the launch.
static buffer *stand_in(trial *self, buffer *real, bool is_written) {
    if (is_written) return buffer_new(self->own.owner, buffer_bytes(real), &self->diags);
    void *data = buffer_bytes_to_download(real) ? NULL : buffer_host(real, BUFFER_READ, &self->diags);
    return data ? buffer_borrow(self->own.owner, data, buffer_bytes(real), NULL, NULL, &self->diags) : NULL;
}

static void release_buffer(void *memory) { buffer_release(memory); }

static bool interpret_copy(void *context) {
    trial *self = context;
    const batch *real = &self->owner->watched->jobs;
    arena *memory = self->own.memory = arena_new(NULL);
    bool *is_written = NEW_ARRAY(memory, bool, real->buffers.count);
    VEC_EACH (port, real->graph.ports)
        if (port->out != PLAN_NONE) is_written[port->out] = true;
    self->own.jobs = *real;
    buffer **buffers = self->own.jobs.buffers.items = NEW_ARRAY(memory, buffer *, real->buffers.count);
    for (size_t i = 0; i < real->buffers.count; i++) {
        if (!(buffers[i] = stand_in(self, real->buffers.items[i], is_written[i]))) return false;
        arena_defer(memory, release_buffer, buffers[i]);
    }
    return interpret_batch(&self->own, &self->diags);
}

static void *run_trial(void *context) {
    trial *self = context;
    float_mode_enter();
    diag_guard(&self->diags, interpret_copy, self);
    arena_free(self->own.memory);
    if (self->diags.kind == DIAG_RUN) {
        diag_move(&self->owner->failure, &self->diags);
        session_cancel(self->owner->watched);
    }
    diag_clear(&self->diags);
    return NULL;
}

static void wait_until(scout *self, double time) {
    struct timespec deadline = {(time_t)time, (long)((time - floor(time)) * 1e9)};
    pthread_cond_clockwait(&self->changed, &self->lock, CLOCK_MONOTONIC, &deadline);
}

static void hold_trial(scout *self) {
    double now = session_clock(), waited = now - self->since, end = now + waited * trial_share;
    self->due = now + waited;
    trial held = {self, {.owner = self->watched->owner}, {0}};
    pthread_t thread;
    if (self->failure.count || !can_be_repeated(&self->watched->jobs.graph)) return;
    if (thread_start(&thread, NULL, run_trial, &held)) return;
    self->is_in_trial = true;
    while (self->is_watching && session_clock() < end) wait_until(self, end);
    session_cancel(&held.own);
    pthread_join(thread, NULL);
    self->is_in_trial = false;
    pthread_cond_broadcast(&self->changed);
}

// It outlasts a batch by the first wait, so a stream of short batches only moves `due`, and wakes nobody.
static void *watch(void *context) {
    scout *self = context;
    pthread_mutex_lock(&self->lock);
    for (;;) {
        if (session_clock() < self->due)
            wait_until(self, self->due);
        else if (self->is_watching)
            hold_trial(self);
        else
            break;
    }
    self->is_awake = false;
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void join_watcher(scout *self) {
    if (self->can_join) pthread_join(self->watcher, NULL);
    self->can_join = false;
}

static void dismiss(void *resource) {
    scout *self = resource;
    if (self->process != getpid()) return;
    pthread_mutex_lock(&self->lock);
    self->due = 0;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    join_watcher(self);
}

// A forked child lacks the watcher, which may have held the lock.
static scout *scout_of(session *owner) {
    if (!owner->scout) {
        scout *made = NEW(owner->memory, scout);
        arena_defer(owner->memory, dismiss, made);
        owner->scout = made;
    }
    pid_t process = getpid();
    if (owner->scout->process != process)
        *owner->scout = (scout){owner, process, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    return owner->scout;
}

// Without a thread to be had, the batch goes unwatched.
void scout_watch(session *owner) {
    if (owner->is_scouted) return;
    scout *self = scout_of(owner);
    pthread_mutex_lock(&self->lock);
    owner->is_scouted = self->is_watching = true;
    self->since = session_clock();
    if (self->due > self->since + first_wait_seconds) pthread_cond_broadcast(&self->changed);
    self->due = self->since + first_wait_seconds;
    if (!self->is_awake) {
        join_watcher(self);
        self->is_awake = self->can_join = !thread_start(&self->watcher, NULL, watch, self);
    }
    pthread_mutex_unlock(&self->lock);
}

bool scout_finish(session *owner, bool ok, diag_list *diags) {
    if (!owner->is_scouted) return ok;
    scout *self = owner->scout;
    pthread_mutex_lock(&self->lock);
    owner->is_scouted = self->is_watching = false;
    if (self->is_in_trial) pthread_cond_broadcast(&self->changed);
    while (self->is_in_trial) pthread_cond_wait(&self->changed, &self->lock);
    pthread_mutex_unlock(&self->lock);
    if (!self->failure.count) return ok;
    owner->cancelled = false;
    if (owner->cancelled_by_caller) owner->cancelled = true; // in this order, a call that comes meanwhile is not lost
    diag_clear(diags);
    diag_move(diags, &self->failure);
    return false;
}
