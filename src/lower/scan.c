// scan.c: one task with one loop, which carries the previous result.
#include "lower/element.h"

void lower_scan(lowering *self, const plan_stage *stage) {
    ir_builder *b = &self->code;
    ir_value *zero = ir_i32(b, 0);
    lower_place place = {.lowered = self, .extent = PLAN_NONE, .axes = 1, .element = zero, .coords = {zero}};
    ir_region single = lower_begin_single(self);
    lower_origin(self, zero, ir_i32(b, -1));
    ir_list value = lower_inline(&place, stage->initial, NULL);

    ir_region steps = ir_begin_loop(b, lower_side(self, stage->domain, 0, IR_I32));
    VEC_EACH (scalar, value) *scalar = ir_carry(b, steps, *scalar);
    place.extent = stage->domain;
    place.element = place.coords[0] = ir_region_index(steps);
    lower_origin(self, zero, place.element);
    value = lower_inline(&place, stage->body, value.items);
    lower_store_outputs(self, stage, place.element, lower_inline(&place, stage->encode, value.items).items);
    VEC_EACH (scalar, value) ir_yield(b, *scalar);
    ir_end(b, steps);
    ir_end(b, single);
    lower_end_launch(self, ir_i64(&self->host, 1));
}
