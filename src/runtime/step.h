// step.h: one step of a plan, ready to run again and again.
#pragma once

#include "runtime/variants.h"

typedef struct {
    variant_set variants;
    const variant *chosen; // for the current integer params, or NULL
} step_launch;

typedef struct {
    const lower_step *lowered;
    const char *name, *notes;
    plan_copy *copies;
    size_t copy_count;
    plan_numbers last_uses; // fields of the batch's own that no later step needs
    ir_machine *setup;
    bool is_sized; // for the integers in `params`
    ir_scalar *params, *derived;
    void **addresses; // per buffer
    step_launch *launches;
} step;

step step_new(arena *memory, const plan *planned, const plan_step *source, const lower_target *target,
              lower_checking checking);
// False after reporting an error. A failed check is no error here: it is left in the session's status, and `flagged`
// is set to the variant that put it there. `reason` is for the trace.
bool step_run(session *owner, step *self, const char *reason, const variant **flagged, diag_list *diags);
