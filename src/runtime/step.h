// step.h: one step of a plan, ready to run again and again.
#pragma once

#include "runtime/variants.h"

typedef struct {
    variant_set variants;
    const variant *chosen; // for the current integer params, or NULL
} step_launch;

typedef struct {
    const lower_step *lowered;
    const runtime_device *place;
    const char *name, *notes;
    const char *obstacle; // why it is not on the GPU, with the rest of its plan; or NULL
    plan_copy *copies;
    size_t copy_count;
    plan_numbers last_uses; // fields of the batch's own that no later step needs
    ir_machine *setup;
    bool is_in_parts; // it works in place, and its launches only share out the threads
    bool is_last;     // of its schedule
    bool is_sized;    // for the integers in `params`
    ir_scalar *params, *derived;
    void **addresses; // per buffer; blocks on a GPU
    step_launch *launches;
} step;

step step_new(arena *memory, const plan_step *source, const lower_step *lowered, const runtime_device *place,
              lower_checking checking);
static inline bool step_is_on_gpu(const step *self) { return self->place->target.is_gpu; }
// Sizes the step for the session's batch, and compiles what that needs. Comes before each run.
bool step_prepare(session *owner, step *self, diag_list *diags);
// False after reporting an error. A failed check is no error here. On the CPU it is left in the session's status, and
// `flagged` is set to the variant that put it there; a GPU only queues the launches. `reason` is for the trace.
bool step_run(session *owner, step *self, const char *reason, const variant **flagged, diag_list *diags);
