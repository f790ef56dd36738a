// gpu.c: picks a GPU's lowering for a step, or refuses the step.
#include "lower/walk.h"

enum { LANES = 256 };

void lower_for_gpu(lowering *self, const plan_step *step) {
    const plan_stage *stage = step->stages.items[0];
    self->lanes = MIN(LANES, self->target->most_lanes);
    if (step->tiling || stage->kernel->mode != IR_MODE_MAP)
        self->step->refusal = "only maps run on a GPU";
    else
        lower_map(self, stage);
}
