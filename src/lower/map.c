// map.c: each element by itself.
#include "lower/walk.h"

static void visit(const lower_walk *walk, lower_place *place) {
    const plan_stage *stage = walk->context;
    lower_origin(walk->lowered, ir_i32(&walk->lowered->code, 0), place->element);
    lower_store_outputs(walk->lowered, stage, place->element, lower_inline(place, stage->body, NULL).items);
}

void lower_map(lowering *self, const plan_stage *stage) {
    lower_walk walk = lower_walk_for(self, stage->body, stage->domain, stage->kernel->axes, IR_I32);
    walk.visit = visit;
    walk.context = (void *)stage;
    lower_walk_all(&walk);
}
