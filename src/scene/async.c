// async.c: runs a node on a thread and a queue of its own. A run starts when the frame that asks for it commits, and
// what it computes, the state of a sub-scene included, counts only when a later frame that takes it commits.
// A ticket whose run is missing (after a load, a reload, a pause or a fork) is started by the next frame that polls it.
#include "base/float_mode.h"
#include "base/thread.h"
#include "scene/graph.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

// How long a frame that waits for a run may take to notice that it has been cancelled.
enum { WAIT_NANOSECONDS = 10 * 1000 * 1000, NANOSECONDS = 1000 * 1000 * 1000 };

typedef struct {
    scene_frame frame;
    scene_node *node;
} async_run;

bool scene_async_has_ticket(const scene_node *node) {
    const scene_async *async = node->async;
    for (uint32_t i = 0; i < node->port_count; i++)
        if (node->ports[i].source && !async->inputs[i].memory) return false;
    return async->setting.memory && ir_extent_count(async->setting.extent) == 1;
}

bool scene_async_prepare(scene_frame *frame, scene_node *node) {
    for (uint32_t i = 0; i < node->port_count; i++)
        if (!scene_keep(frame, &node->in[i])) return false;
    ir_layout layout = node->async->setting_layout;
    buffer *setting = buffer_new(frame->owner, layout.bytes, frame->diags);
    scene_move(&node->async->next_setting, &(job_field){setting, {{1, 1, 1}}});
    char *record = setting ? buffer_host(setting, BUFFER_WRITE, frame->diags) : NULL;
    if (!record) return false;
    memset(record, 0, layout.bytes);
    for (uint32_t i = 0; i < layout.count; i++) {
        ir_scalar value = i + 1 < layout.count ? node->graph->values.scalars[i] : (ir_scalar){.i = frame->number};
        ir_store_scalar(layout.parts[i].storage, record + layout.parts[i].offset, value);
    }
    return true;
}

static bool run_ticket(void *context) {
    async_run *run = context;
    scene_node *node = run->node;
    scene_async *async = node->async;
    ir_layout layout = async->setting_layout;
    const char *record = scene_read(&run->frame, async->setting, false);
    if (!record) return false;
    for (uint32_t i = 0; i < layout.count; i++)
        async->values.scalars[i] = ir_load_scalar(layout.parts[i].storage, record + layout.parts[i].offset);
    run->frame.number = async->values.scalars[layout.count - 1].i;
    for (uint32_t i = 0; i < node->port_count; i++) scene_hold(&node->in[i], async->inputs[i]);
    return scene_run_node(&run->frame, node, &async->values);
}

static void *run_thread(void *context) {
    scene_node *node = context;
    scene_async *async = node->async;
    float_mode_enter();
    async_run run = {
        {async->owner, async->jobs, &async->cancelled, .realtime = async->realtime, .diags = &async->failure}, node};
    scene_attempt(&run.frame, run_ticket, &run);
    async->cause = run.frame.failed_run;
    return NULL;
}

static bool start(scene_node *node, bool realtime, diag_list *diags) {
    scene_async *async = node->async;
    if (!async->jobs && !(async->jobs = queue_new(async->owner, diags))) return false;
    queue_resume(async->jobs);
    atomic_store(&async->cancelled, false);
    async->realtime = realtime;
    async->process = getpid();
    int error = thread_start(&async->thread, NULL, run_thread, node);
    if (error)
        return diag_fail(diags, DIAG_MEMORY, "cannot start a thread for node %s: %s", node->name, strerror(error));
    async->status = ASYNC_RUNNING;
    return true;
}

void scene_async_commit_start(const scene_frame *frame, scene_node *node) {
    for (uint32_t i = 0; i < node->port_count; i++) scene_move(&node->async->inputs[i], &node->in[i]);
    scene_move(&node->async->setting, &node->async->next_setting);
    diag_list ignored = {0}; // a commit cannot fail, and the next frame will try again
    start(node, frame->realtime, &ignored);
    diag_clear(&ignored);
}

static void forget_run(scene_node *node) {
    diag_clear(&node->async->failure);
    node->async->status = ASYNC_IDLE;
    scene_roll_back_node(node);
}

// A forked child lacks the thread, and may have caught it halfway through anything: what it was using is abandoned.
static void recover_from_fork(scene_node *node) {
    scene_async *async = node->async;
    if (async->status != ASYNC_RUNNING || async->process == getpid()) return;
    async->jobs = NULL;
    async->failure = (diag_list){0};
    forget_run(node);
}

static bool join_briefly(pthread_t thread) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += WAIT_NANOSECONDS;
    deadline.tv_sec += deadline.tv_nsec / NANOSECONDS;
    deadline.tv_nsec %= NANOSECONDS;
    return !pthread_timedjoin_np(thread, NULL, &deadline);
}

static bool look_for_end(scene_frame *frame, scene_async *async) {
    if (frame->realtime) {
        if (!pthread_tryjoin_np(async->thread, NULL)) async->status = ASYNC_FINISHED;
        return true;
    }
    while (!join_briefly(async->thread))
        if (!scene_check_cancelled(frame)) return false;
    async->status = ASYNC_FINISHED;
    return true;
}

bool scene_async_poll(scene_frame *frame, scene_node *node, bool *finished) {
    scene_async *async = node->async;
    recover_from_fork(node);
    if (async->status == ASYNC_IDLE && !start(node, frame->realtime, frame->diags)) return false;
    if (async->status == ASYNC_RUNNING && !look_for_end(frame, async)) return false;
    *finished = async->status == ASYNC_FINISHED;
    if (!*finished || !async->failure.count) return true;
    // The ticket stays for now: if an earlier job's failure wins, the next frame must meet this one again.
    diag_move(frame->diags, &async->failure);
    frame->failed_run = node;
    forget_run(node);
    return false;
}

static void stop(scene_node *node) {
    scene_async *async = node->async;
    recover_from_fork(node);
    if (async->status == ASYNC_IDLE) return;
    if (async->status == ASYNC_RUNNING) {
        atomic_store(&async->cancelled, true);
        queue_cancel(async->jobs);
        pthread_join(async->thread, NULL);
    }
    forget_run(node);
}

void scene_async_discard(scene_node *node) {
    stop(node);
    for (uint32_t i = 0; i < node->port_count; i++) scene_drop(&node->async->inputs[i]);
    scene_drop(&node->async->setting);
}

void scene_async_pause(scene_graph *graph) {
    SCENE_EACH_NODE (node, graph) {
        if (node->async) stop(node);
        if (node->inner) scene_async_pause(node->inner);
    }
}

// From the outside in, since a run may start those inside it.
void scene_async_pause_around(scene_node *node) {
    if (!node) return;
    scene_async_pause_around(node->graph->placer);
    if (node->async) stop(node);
}
