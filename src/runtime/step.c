// step.c: gives a step its params and memory, and runs its launches. Unless an integer has changed since the last run,
// nothing is sized, analysed or chosen again.
#include "runtime/step.h"

#include "lower/failure_key.h"
#include "runtime/scout.h"

#include <string.h>

step step_new(arena *memory, const plan_step *source, const lower_step *lowered, const runtime_device *place,
              lower_checking checking) {
    step self = {.lowered = lowered,
                 .place = place,
                 .name = text_format(memory, "%s", source->name),
                 .notes = lowered->notes ? text_format(memory, "%s\n%s", source->notes, lowered->notes)
                                         : text_format(memory, "%s", source->notes),
                 .copies = COPY_ARRAY(memory, plan_copy, source->copies.items, source->copies.count),
                 .copy_count = source->copies.count,
                 .setup = ir_machine_new(memory, lowered->setup),
                 .params = NEW_ARRAY(memory, ir_scalar, lowered->params.count),
                 .derived = NEW_ARRAY(memory, ir_scalar, lowered->setup->body.yields.count),
                 .addresses = NEW_ARRAY(memory, void *, lowered->buffers.count),
                 .launches = NEW_ARRAY(memory, step_launch, lowered->launches.count)};
    for (size_t i = 0; i < lowered->launches.count; i++)
        self.launches[i].variants =
            (variant_set){memory, lowered, &lowered->launches.items[i], place, .checking = checking};
    self.is_in_parts = checking == LOWER_IN_PLACE;
    VEC_EACH (used, lowered->buffers) self.is_in_parts &= used->field != PLAN_NONE;
    return self;
}

static void set_params(step *self, const ir_scalar *scalars) {
    const lower_step *lowered = self->lowered;
    for (size_t i = 0; i < lowered->params.count; i++) {
        lower_param param = lowered->params.items[i];
        if (param.scalar == PLAN_NONE) continue;
        self->is_sized &= ir_is_float(param.type) || self->params[i].u == scalars[param.scalar].u;
        self->params[i] = scalars[param.scalar];
    }
    if (self->is_sized) return;
    ir_failure none;
    ir_machine_call(self->setup, &(ir_bindings){.params = self->params}, NULL, self->derived, &none);
    const ir_scalar *derived = self->derived;
    for (size_t i = 0; i < lowered->params.count; i++)
        if (lowered->params.items[i].scalar == PLAN_NONE) self->params[i] = *derived++;
    for (size_t i = 0; i < lowered->launches.count; i++) self->launches[i].chosen = NULL;
    self->is_sized = true;
}

bool step_prepare(session *owner, step *self, diag_list *diags) {
    set_params(self, owner->jobs.graph.scalars.items);
    for (size_t i = 0; i < self->lowered->launches.count; i++) {
        step_launch *launch = &self->launches[i];
        if (launch->chosen || self->params[launch->variants.launch->tasks].i <= 0) continue;
        launch->chosen = variant_choose(owner, &launch->variants, self->params, diags);
        if (!launch->chosen) return false;
    }
    return true;
}

static bool copy_on_gpu(session *owner, const step *self, plan_copy copy, diag_list *diags) {
    buffer **buffers = owner->jobs.buffers.items;
    gpu_block *from = buffer_device(buffers[copy.from], self->place->handle, BUFFER_READ, diags);
    gpu_block *to = from ? buffer_device(buffers[copy.to], self->place->handle, BUFFER_WRITE, diags) : NULL;
    return to && gpu_copy(to, from, buffer_bytes(buffers[copy.to]), owner->flag, diags);
}

static bool make_copies(session *owner, const step *self, diag_list *diags) {
    for (const plan_copy *copy = self->copies; copy < self->copies + self->copy_count; copy++)
        if (step_is_on_gpu(self) ? !copy_on_gpu(owner, self, *copy, diags)
                                 : !batch_copy(&owner->jobs, copy->from, copy->to, diags))
            return false;
    return true;
}

static void *take_temporary(session *owner, const step *self, size_t bytes, diag_list *diags) {
    if (step_is_on_gpu(self)) return gpu_take(self->place->handle, bytes, diags);
    return buffer_pool_take(runtime_buffer_pool(owner->owner), bytes, diags);
}

static void *reach_field(const step *self, buffer *memory, buffer_access access, diag_list *diags) {
    if (step_is_on_gpu(self)) return buffer_device(memory, self->place->handle, access, diags);
    return buffer_host(memory, access, diags);
}

static bool find_memory(session *owner, step *self, size_t *bytes, diag_list *diags) {
    for (size_t i = 0; i < self->lowered->buffers.count; i++) {
        lower_buffer wanted = self->lowered->buffers.items[i];
        if (wanted.field == PLAN_NONE) {
            self->addresses[i] = take_temporary(owner, self, self->params[wanted.bytes].u, diags);
        } else {
            buffer *memory = owner->jobs.buffers.items[wanted.field];
            self->addresses[i] = reach_field(self, memory, wanted.written ? BUFFER_UPDATE : BUFFER_READ, diags);
            *bytes += buffer_bytes(memory);
        }
        if (!self->addresses[i]) return false;
    }
    return true;
}

static void release_temporaries(session *owner, step *self) {
    for (size_t i = 0; i < self->lowered->buffers.count; i++) {
        void *memory = self->addresses[i];
        self->addresses[i] = NULL;
        if (self->lowered->buffers.items[i].field != PLAN_NONE) continue;
        if (step_is_on_gpu(self))
            gpu_give(memory);
        else
            buffer_pool_give(runtime_buffer_pool(owner->owner), memory);
    }
}

static bool runs_last(const step *self, size_t launch) {
    while (++launch < self->lowered->launches.count)
        if (self->launches[launch].chosen) return false;
    return self->is_last;
}

// A job that works in place on a GPU may stay queued when its batch has gone.
static bool may_hide_failure(const session *owner, const step *self) {
    for (size_t i = 0; i < self->lowered->launches.count; i++) {
        const variant *chosen = self->launches[i].chosen;
        if (!chosen || !chosen->has_long_loops || (step_is_on_gpu(self) && chosen->checking != LOWER_FLAG)) continue;
        if (chosen->sites.count || owner->jobs.graph.nodes.count > 1) return true;
    }
    return false;
}

// Tasks stop at an earlier failure and leave their results unwritten, which a sort would go on to use as indices. So
// after a failure, launches run only to look for one that comes before it.
static bool has_nothing_left_to_find(const session *owner, const step *self, size_t next) {
    int64_t key = atomic_load(&owner->status.key);
    if (key < 0 || key == LOWER_KEY_CLEAN) return false;
    for (size_t i = next; i < self->lowered->launches.count; i++)
        if (self->launches[i].chosen && self->launches[i].chosen->sites.count) return false;
    return true;
}

static bool run_launches(session *owner, step *self, size_t bytes, const variant **flagged, diag_list *diags) {
    const backend *driver = self->place->driver;
    bool has_checked = false; // in an earlier launch
    for (size_t i = 0; i < self->lowered->launches.count; i++) {
        const variant *launched = self->launches[i].chosen;
        if (!launched) continue;
        if (has_nothing_left_to_find(owner, self, i)) break;
        launch_args args = {.tasks = self->params[self->lowered->launches.items[i].tasks].i,
                            .params = self->params,
                            .buffers = self->addresses,
                            .bytes = bytes,
                            .status = &owner->status,
                            .flag = owner->flag,
                            .is_joined = self->is_in_parts && launched->sites.count && has_checked,
                            .is_last = runs_last(self, i)};
        has_checked |= launched->sites.count > 0;
        if (driver->scratch_bytes) {
            size_t wanted = driver->scratch_bytes(self->place->handle, launched->compiled, args.tasks);
            if (!(args.scratch = session_scratch(owner, wanted, diags))) return false;
        }
        int64_t before = atomic_load(&owner->status.key);
        if (!driver->run(self->place->handle, launched->compiled, &args, diags)) return false;
        if (atomic_load(&owner->status.key) != before) *flagged = launched;
    }
    return true;
}

static const char *explain(arena *memory, const step *self, const char *why) {
    text_buffer lines = {.memory = memory};
    text_printf(&lines, "%s\n", self->notes);
    size_t checks = 0;
    int64_t tasks = 0;
    bool is_wide = false;
    for (size_t i = 0; i < self->lowered->launches.count; i++) {
        const variant *chosen = self->launches[i].chosen;
        if (!chosen) continue;
        text_append(&lines, self->lowered->launches.items[i].notes);
        checks += chosen->sites.count;
        is_wide |= chosen->has_wide_indices;
        tasks = MAX(tasks, self->params[self->lowered->launches.items[i].tasks].i);
    }
    text_printf(&lines, "indices: %d bits\nchecks left: %zu\ntasks: %lld, on %s", is_wide ? 64 : 32, checks,
                (long long)tasks, self->place->target.description);
    if (why) text_printf(&lines, "\nwhy there: %s", why);
    return text_string(&lines);
}

static void report(session *owner, const step *self, double seconds, const char *reason) {
    arena *scratch = arena_new(owner->memory);
    queue_report ran = {.name = self->name, .backend = self->place->driver->name, .seconds = seconds};
    VEC_EACH (used, self->lowered->buffers)
        if (used->written && used->field != PLAN_NONE)
            ran.bytes_kept += buffer_bytes(owner->jobs.buffers.items[used->field]);
    ran.plan = explain(scratch, self, reason ? reason : owner->choice);
    session_report(owner, &ran, reason);
    arena_free(scratch);
}

// An observer wants the step's own time, and a GPU has only queued it.
static bool wait_if_observed(session *owner, const step *self, diag_list *diags) {
    return !owner->observe || !step_is_on_gpu(self) || gpu_wait(owner->flag, &owner->cancelled, diags);
}

bool step_run(session *owner, step *self, const char *reason, const variant **flagged, diag_list *diags) {
    bool is_watched = session_is_watched(owner);
    double start = is_watched ? session_clock() : 0;
    size_t bytes = 0;
    if (may_hide_failure(owner, self)) scout_watch(owner); // first, since it may leave through the memory guard
    bool ok = make_copies(owner, self, diags) && find_memory(owner, self, &bytes, diags)
              && run_launches(owner, self, bytes, flagged, diags) && wait_if_observed(owner, self, diags);
    release_temporaries(owner, self);
    if (ok && is_watched) report(owner, self, session_clock() - start, reason ? reason : self->obstacle);
    VEC_EACH (field, self->last_uses) buffer_discard(owner->jobs.buffers.items[*field]);
    return ok;
}
