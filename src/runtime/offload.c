// offload.c: a batch that overwrites nothing is waited for at its end, and can be run again. A job that works in place
// stays queued if its flag can only mean a trap, in a thread that has changed nothing that it read: that one thread is
// then interpreted for the text. Any other that may raise the flag has its slices backed up, and is waited for.
#include "runtime/offload.h"

#include "runtime/interpret.h"
#include "runtime/placement.h"

enum { MOST_QUEUED = 256 }; // launches between two waits

static void forget_queued(session *self) {
    for (size_t i = 0; i < self->queued_count; i++) batch_clear(&self->queued.items[i].job);
    self->queued_count = 0;
}

// Takes over the session's batch, and leaves it one that is empty.
static void remember(session *self, const step *only) {
    if (self->queued_count == self->queued.count)
        VEC_PUSH(self->memory, &self->queued, (queued_job){.job = {.memory = self->memory}});
    offload_note_borrowed(self);
    queued_job *slot = &self->queued.items[self->queued_count++];
    batch empty = slot->job;
    *slot = (queued_job){self->jobs, only->lowered, gpu_launch_count(self->flag)};
    self->jobs = empty;
}

static bool report_trap(session *self, gpu_verdict verdict, diag_list *diags) {
    const queued_job *failed = self->queued.items;
    while (failed->launch < verdict.launch) failed++;
    ir_extent domain = failed->job.extents.items[failed->job.graph.nodes.items->domain];
    return interpret_trap(self, &failed->job, lower_failure_at(failed->lowered, domain, verdict.key).element, diags)
           && diag_fail(diags, DIAG_RUN, "dev: the GPU failed while running %s", failed->lowered->kernel->name);
}

bool offload_settle(session *self, diag_list *diags) {
    if (!self->flag) return true;
    gpu_verdict verdict;
    bool ok = gpu_collect(self->flag, &self->cancelled, &verdict, diags)
              && (!verdict.launch || report_trap(self, verdict, diags));
    forget_queued(self);
    return ok;
}

// Whatever the launches so far have raised or met with no longer matters.
static void drain(session *self) {
    diag_list ignored = {0};
    if (self->flag) gpu_collect(self->flag, &self->cancelled, &(gpu_verdict){0}, &ignored);
    diag_clear(&ignored);
    forget_queued(self);
}

static bool build_programs(session *self, const schedule *steps, diag_list *diags) {
    arena *scratch = NULL;
    VEC(const program *) unbuilt = {0};
    VEC_EACH (next, *steps) {
        for (size_t i = 0; step_is_on_gpu(next) && i < next->lowered->launches.count; i++) {
            const variant *chosen = next->launches[i].chosen;
            if (!chosen || gpu_is_built(chosen->compiled)) continue;
            if (!scratch) scratch = arena_new(self->memory);
            VEC_PUSH(scratch, &unbuilt, chosen->compiled);
        }
    }
    bool ok = !scratch || gpu_build(scratch, unbuilt.items, unbuilt.count, diags);
    arena_free(scratch);
    return ok;
}

static bool must_move(const session *self, const step *next, const lower_buffer *used) {
    return used->field != PLAN_NONE
           && buffer_bytes_to_upload(self->jobs.buffers.items[used->field], next->place->handle);
}

// A copy waits for the queue and cannot be cancelled, so all come before the first launch.
static bool bring_inputs(session *self, const schedule *steps, diag_list *diags) {
    VEC_EACH (next, *steps) {
        if (!step_is_on_gpu(next)) continue;
        VEC_EACH (used, next->lowered->buffers)
            if (must_move(self, next, used)
                && !(offload_settle(self, diags)
                     && buffer_device(self->jobs.buffers.items[used->field], next->place->handle, BUFFER_READ, diags)))
                return false;
    }
    return true;
}

static offload_outcome conclude(session *self, diag_list *diags) {
    gpu_verdict verdict;
    if (!gpu_collect(self->flag, &self->cancelled, &verdict, diags)) return OFFLOAD_FAILED;
    return verdict.launch ? OFFLOAD_FLAGGED : OFFLOAD_DONE;
}

static offload_outcome run_steps(session *self, const schedule *steps, diag_list *diags) {
    VEC_EACH (next, *steps) {
        offload_outcome so_far = step_is_on_gpu(next) ? OFFLOAD_DONE : conclude(self, diags);
        if (so_far != OFFLOAD_DONE) return so_far;
        const variant *flagged = NULL;
        if (!step_run(self, next, NULL, &flagged, diags)) return OFFLOAD_FAILED;
        if (flagged) { // also by a cancellation, which the rerun reports
            drain(self);
            return OFFLOAD_FLAGGED;
        }
    }
    return conclude(self, diags);
}

typedef struct {
    bool may_flag, doubts, replays;
} risk;

static risk assess(const session *self, const step *only) {
    risk found = {.replays = only->is_in_parts};
    for (size_t i = 0; i < only->lowered->launches.count; i++) {
        const variant *chosen = only->launches[i].chosen;
        if (!chosen) continue;
        found.doubts |= gpu_doubts(chosen->compiled);
        found.may_flag |= chosen->sites.count || found.doubts;
        found.replays &= !chosen->sites.count || chosen->checking == LOWER_IN_PLACE;
    }
    const int64_t *side = self->jobs.extents.items[self->jobs.graph.nodes.items->domain].side;
    found.replays &= !found.doubts && (double)side[0] * (double)side[1] * (double)side[2] < GPU_MOST_KEY;
    return found;
}

static void give_block(void *block) { gpu_give(block); }

typedef struct {
    gpu_block *slice, *saved;
    size_t bytes;
} backup;
typedef VEC(backup) backups;

// A slice that is only stored to needs none, unless flushing may have misled a thread: the rerun stores the same.
static bool back_up(session *self, const step *only, bool doubts, arena *scratch, backups *made, diag_list *diags) {
    device *gpu = only->place->handle;
    VEC_EACH (used, only->lowered->buffers) {
        if (used->field == PLAN_NONE || !used->written || !(used->read || doubts)) continue;
        buffer *memory = self->jobs.buffers.items[used->field];
        backup own = {buffer_device(memory, gpu, BUFFER_READ, diags), NULL, buffer_bytes(memory)};
        if (!own.slice || !(own.saved = gpu_take(gpu, own.bytes, diags))) return false;
        arena_defer(scratch, give_block, own.saved);
        VEC_PUSH(scratch, made, own);
        if (!gpu_copy(own.saved, own.slice, own.bytes, self->flag, diags)) return false;
    }
    return true;
}

static offload_outcome run_backed_up(session *self, const schedule *steps, bool doubts, diag_list *diags) {
    if (!offload_settle(self, diags)) return OFFLOAD_FAILED;
    arena *scratch = arena_new(self->memory);
    backups made = {0};
    offload_outcome outcome =
        back_up(self, steps->items, doubts, scratch, &made, diags) ? run_steps(self, steps, diags) : OFFLOAD_FAILED;
    VEC_EACH (own, made)
        if (outcome == OFFLOAD_FLAGGED && !gpu_copy(own->slice, own->saved, own->bytes, NULL, diags))
            outcome = OFFLOAD_FAILED;
    arena_free(scratch);
    return outcome;
}

static offload_outcome run_in_place(session *self, const schedule *steps, bool waits, diag_list *diags) {
    step *only = steps->items;
    risk found = assess(self, only);
    if (found.may_flag && !found.replays) return run_backed_up(self, steps, found.doubts, diags);
    if (!step_run(self, only, NULL, &(const variant *){NULL}, diags)) return OFFLOAD_FAILED;
    if (found.may_flag) remember(self, only);
    waits |= gpu_launch_count(self->flag) >= MOST_QUEUED;
    return !waits || offload_settle(self, diags) ? OFFLOAD_DONE : OFFLOAD_FAILED;
}

static bool make_flag(session *self, diag_list *diags) {
    if (self->flag) return true;
    arena_free(self->gpu_memory);
    self->gpu_memory = arena_new(self->memory);
    return (self->flag = gpu_flag_new(self->gpu_memory, runtime_gpu(self->owner)->handle, diags));
}

static offload_outcome attempt(session *self, compiled_graph *graph, schedule *steps, diag_list *diags) {
    bool is_timed = placement_wants_time(graph, true), is_queued = graph->works_in_place && steps->count;
    if (!make_flag(self, diags) || ((is_timed || !is_queued) && !offload_settle(self, diags))
        || !schedule_prepare(self, steps, diags) || !build_programs(self, steps, diags)
        || !bring_inputs(self, steps, diags))
        return OFFLOAD_FAILED;
    double start = is_timed ? session_clock() : 0;
    offload_outcome outcome = is_queued ? run_in_place(self, steps, is_timed, diags) : run_steps(self, steps, diags);
    if (is_timed && outcome == OFFLOAD_DONE) placement_note_time(graph, true, session_clock() - start);
    return outcome;
}

static void discard_outputs(const batch *jobs) {
    VEC_EACH (port, jobs->graph.ports)
        if (port->out != PLAN_NONE && port->out != port->in) buffer_discard(jobs->buffers.items[port->out]);
}

// Under `auto`, what the device has no room for moves to the CPU. An earlier job's trap still comes first.
static offload_outcome recover(session *self, compiled_graph *graph, diag_list *why, diag_list *diags) {
    if (!graph->works_in_place) drain(self);
    if (!offload_settle(self, diags)) return OFFLOAD_FAILED;
    if (why->kind == DIAG_MEMORY && runtime_is_automatic(self->owner)) {
        placement_note_no_room(graph);
        return OFFLOAD_DECLINED;
    }
    diag_move(diags, why);
    return OFFLOAD_FAILED;
}

static bool check_demand(const session *self, const schedule *steps, diag_list *diags) {
    VEC_EACH (next, *steps)
        if (next->obstacle && gpu_is_demanded())
            return diag_fail(diags, DIAG_BACKEND, "ISOBIT_GPU is `only`, and %s cannot run on %s: %s", next->name,
                             runtime_gpu(self->owner)->driver->name, next->obstacle);
    return true;
}

offload_outcome offload_run(session *self, compiled_graph *graph, const char **reason, diag_list *diags) {
    schedule *steps = schedule_find(self, graph, SCHEDULE_GPU);
    if (!check_demand(self, steps, diags)) return OFFLOAD_FAILED;
    if (graph->works_in_place && steps->count && (*reason = steps->items->obstacle)) return OFFLOAD_DECLINED;
    diag_list why = {0};
    offload_outcome outcome = attempt(self, graph, steps, &why);
    if (outcome == OFFLOAD_FAILED) outcome = recover(self, graph, &why, diags);
    if (outcome == OFFLOAD_DECLINED) *reason = "the GPU is out of memory";
    if (outcome != OFFLOAD_DONE) discard_outputs(&self->jobs);
    diag_clear(&why);
    return outcome;
}

static bool is_listed(const session *self, const buffer *memory) {
    VEC_EACH (listed, self->away)
        if (*listed == memory) return true;
    return false;
}

void offload_note_borrowed(session *self) {
    VEC_EACH (memory, self->jobs.buffers) {
        if (!buffer_is_away(*memory) || is_listed(self, *memory)) continue;
        VEC_PUSH(self->memory, &self->away, *memory);
        buffer_retain(*memory);
    }
}

static bool return_borrowed(session *self, diag_list *diags) {
    bool ok = true;
    VEC_EACH (memory, self->away) {
        ok &= buffer_return(*memory, diags);
        buffer_release(*memory);
    }
    self->away.count = 0;
    return ok;
}

bool offload_finish(session *self, diag_list *diags) {
    return offload_settle(self, diags) && return_borrowed(self, diags);
}

void offload_abandon(session *self) {
    drain(self);
    diag_list ignored = {0};
    return_borrowed(self, &ignored);
    diag_clear(&ignored);
}

void offload_close(session *self) {
    arena_free(self->gpu_memory); // before the programs that it may still be running
    forget_queued(self);
    VEC_EACH (memory, self->away) buffer_release(*memory);
}
