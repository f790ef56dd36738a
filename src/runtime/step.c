// step.c: gives a step its params and memory, and runs its launches. Unless an integer has changed since the last run,
// nothing is sized, analysed or chosen again.
#include "runtime/step.h"

#include <string.h>

step step_new(arena *memory, const plan *planned, const plan_step *source, const lower_target *target,
              lower_checking checking) {
    const lower_step *lowered = lower(memory, planned, source, target);
    step self = {.lowered = lowered,
                 .name = source->name,
                 .notes = lowered->notes ? text_format(memory, "%s\n%s", source->notes, lowered->notes) : source->notes,
                 .copies = source->copies.items,
                 .copy_count = source->copies.count,
                 .setup = ir_machine_new(memory, lowered->setup),
                 .params = NEW_ARRAY(memory, ir_scalar, lowered->params.count),
                 .derived = NEW_ARRAY(memory, ir_scalar, lowered->setup->body.yields.count),
                 .addresses = NEW_ARRAY(memory, void *, lowered->buffers.count),
                 .launches = NEW_ARRAY(memory, step_launch, lowered->launches.count)};
    for (size_t i = 0; i < lowered->launches.count; i++)
        self.launches[i].variants =
            (variant_set){memory, lowered, &lowered->launches.items[i], checking, {0}, NULL, NULL};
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

static bool choose_variants(session *owner, step *self, diag_list *diags) {
    for (size_t i = 0; i < self->lowered->launches.count; i++) {
        step_launch *launch = &self->launches[i];
        if (launch->chosen || self->params[launch->variants.launch->tasks].i <= 0) continue;
        launch->chosen = variant_choose(owner, &launch->variants, self->params, diags);
        if (!launch->chosen) return false;
    }
    return true;
}

static bool make_copies(const batch *jobs, const step *self, diag_list *diags) {
    for (size_t i = 0; i < self->copy_count; i++)
        if (!batch_copy(jobs, self->copies[i].from, self->copies[i].to, diags)) return false;
    return true;
}

static bool find_memory(session *owner, step *self, size_t *bytes, diag_list *diags) {
    for (size_t i = 0; i < self->lowered->buffers.count; i++) {
        lower_buffer wanted = self->lowered->buffers.items[i];
        if (wanted.field == PLAN_NONE) {
            self->addresses[i] =
                buffer_pool_take(runtime_buffer_pool(owner->owner), self->params[wanted.bytes].u, diags);
        } else {
            buffer *memory = owner->jobs.buffers.items[wanted.field];
            self->addresses[i] = buffer_host(memory, wanted.written ? BUFFER_UPDATE : BUFFER_READ, diags);
            *bytes += buffer_bytes(memory);
        }
        if (!self->addresses[i]) return false;
    }
    return true;
}

static void release_temporaries(session *owner, step *self) {
    for (size_t i = 0; i < self->lowered->buffers.count; i++) {
        if (self->lowered->buffers.items[i].field == PLAN_NONE)
            buffer_pool_give(runtime_buffer_pool(owner->owner), self->addresses[i]);
        self->addresses[i] = NULL;
    }
}

static bool run_launches(session *owner, step *self, size_t bytes, const variant **flagged, diag_list *diags) {
    const runtime_device *chosen = runtime_chosen_device(owner->owner);
    for (size_t i = 0; i < self->lowered->launches.count; i++) {
        const variant *launched = self->launches[i].chosen;
        if (!launched) continue;
        launch_args args = {self->params[self->lowered->launches.items[i].tasks].i,
                            self->params,
                            self->addresses,
                            bytes,
                            NULL,
                            &owner->status};
        args.scratch = session_scratch(
            owner, chosen->driver->scratch_bytes(chosen->handle, launched->compiled, args.tasks), diags);
        int64_t before = atomic_load(&owner->status.key);
        if (!args.scratch || !chosen->driver->run(chosen->handle, launched->compiled, &args, diags)) return false;
        if (atomic_load(&owner->status.key) != before) *flagged = launched;
    }
    return true;
}

static const char *explain(arena *memory, const step *self, const char *device) {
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
                (long long)tasks, device);
    return text_string(&lines);
}

static void report(session *owner, const step *self, double seconds, const char *reason) {
    arena *scratch = arena_new(owner->memory);
    const runtime_device *chosen = runtime_chosen_device(owner->owner);
    queue_report ran = {.name = self->name, .backend = chosen->driver->name, .seconds = seconds};
    VEC_EACH (used, self->lowered->buffers)
        if (used->written && used->field != PLAN_NONE)
            ran.bytes_kept += buffer_bytes(owner->jobs.buffers.items[used->field]);
    ran.plan = explain(scratch, self, chosen->target.description);
    session_report(owner, &ran, reason);
    arena_free(scratch);
}

bool step_run(session *owner, step *self, const char *reason, const variant **flagged, diag_list *diags) {
    set_params(self, owner->jobs.graph.scalars.items);
    if (!choose_variants(owner, self, diags)) return false;
    bool is_watched = session_is_watched(owner);
    double start = is_watched ? session_clock() : 0;
    size_t bytes = 0;
    bool ok = make_copies(&owner->jobs, self, diags) && find_memory(owner, self, &bytes, diags)
              && run_launches(owner, self, bytes, flagged, diags);
    release_temporaries(owner, self);
    if (ok && is_watched) report(owner, self, session_clock() - start, reason);
    VEC_EACH (field, self->last_uses) buffer_discard(owner->jobs.buffers.items[*field]);
    return ok;
}
