// element.c: positions, params and fields as values, loads and stores.
// Every access that this makes is safe whatever the indices are, so an element may run on after a failed check.
#include "lower/element.h"

#include "analysis/affine.h"

void lower_find_coords(lower_place *place, uint32_t extent) {
    ir_builder *b = &place->lowered->code;
    ir_value *rest = place->element;
    for (uint32_t axis = 0; axis + 1 < place->axes; axis++) {
        ir_value *side = lower_side(place->lowered, extent, axis, rest->type);
        place->coords[axis] = ir_binary(b, IR_REM, rest, side);
        rest = ir_binary(b, IR_DIV, rest, side);
    }
    place->coords[place->axes - 1] = rest;
}

ir_value *lower_clamp(ir_builder *b, ir_value *coord, ir_value *side) {
    ir_value *last = ir_binary_int(b, IR_SUB, side, 1);
    return ir_binary(b, IR_MIN, ir_binary_int(b, IR_MAX, coord, 0), last);
}

ir_value *lower_address(lowering *self, uint32_t extent, ir_value *const *coords, uint32_t axes, ir_value **inside) {
    ir_builder *b = &self->code;
    ir_value *address = ir_i32(b, 0), *all_inside = ir_bool(b, true);
    for (uint32_t axis = axes; axis--;) {
        ir_value *side = lower_side(self, extent, axis, IR_I32);
        address = ir_binary(b, IR_ADD, ir_binary(b, IR_MUL, address, side), coords[axis]);
        all_inside = ir_binary(b, IR_AND, all_inside, ir_binary(b, IR_ULT, coords[axis], side));
    }
    if (inside) *inside = all_inside;
    return address;
}

void lower_store_outputs(lowering *self, const plan_stage *stage, ir_value *element, ir_value *const *scalars) {
    VEC_EACH (field, stage->outputs) {
        lower_store_field(self, *field, element, scalars);
        scalars += self->planned->shapes[*field].layout.count;
    }
}

static ir_value *lower_read(rewriter *r, const lower_place *place, const ir_value *read) {
    lowering *self = place->lowered;
    uint32_t extent = self->planned->shapes[read->index].extent;
    ir_value *address = place->element;
    if (extent != place->extent || read->operand_count != place->axes || !ir_reads_own_position(read)) {
        ir_value **coords = rewrite_operands(r, read);
        for (uint32_t axis = 0; axis < read->operand_count; axis++)
            coords[axis] = lower_clamp(r->b, coords[axis], lower_side(self, extent, axis, IR_I32));
        address = lower_address(self, extent, coords, read->operand_count, NULL);
    }
    ir_value *load = ir_load(r->b, lower_field(self, read->index), address, read->part);
    if (!self->planned->graph->extents.items[extent].small && !place->jumps) load->index = IR_STREAMED;
    return load;
}

static void lower_put(rewriter *r, lowering *self, const ir_value *put) {
    plan_shape shape = self->planned->shapes[put->index];
    ir_value **operands = rewrite_operands(r, put), *inside;
    ir_value *address = lower_address(self, shape.extent, operands, shape.axes, &inside);
    ir_region if_inside = ir_begin_if(r->b, inside);
    lower_store_field(self, put->index, address, operands + shape.axes);
    ir_end(r->b, if_inside);
}

// Slices and shared arrays are guarded by their checks instead, in checks.c.
static bool lower_access(rewriter *r, lowering *self, const ir_value *op) {
    ir_array array = *op->array;
    if (array.space == IR_SPACE_BUFFER)
        r->arrays[array.id] = lower_buffer_array(self, lower_field_buffer(self, array.index), array.layout);
    if (array.space == IR_SPACE_BUFFER && op->op == IR_LOAD) {
        rewrite_with(r, op, rewrite_operands(r, op))->index = IR_STREAMED;
        return true;
    }
    if (array.space == IR_SPACE_BUFFER || array.space == IR_SPACE_SHARED) return false;
    if (array.space == IR_SPACE_PARAMS && !r->arrays[array.id]) {
        array.index = lower_scalar_run(self, array.index, array.length, op->type);
        r->arrays[array.id] = ir_array_new(r->b, array);
    }
    ir_value **operands = rewrite_operands(r, op);
    operands[0] = lower_clamp(r->b, operands[0], ir_int(r->b, operands[0]->type, array.length));
    return rewrite_with(r, op, operands);
}

static bool divides_into_rows(const lower_place *place, const ir_value *op) {
    return place->divisor && op->operands[0]->op == IR_COORD && op->operands[1] == place->divisor;
}

static bool lower_op(rewriter *r, const ir_value *op) {
    const lower_place *place = r->context;
    if (place->hook && place->hook(r, op)) return true;
    switch (op->op) {
    case IR_PARAM: return rewrite_set(r, op, lower_scalar(place->lowered, op->index, op->type));
    case IR_ELEMENT: return rewrite_set(r, op, place->element);
    case IR_COORD:
        return rewrite_set(r, op, op->index < place->axes ? place->coords[op->index] : ir_int(r->b, op->type, 0));
    case IR_DIV: return divides_into_rows(place, op) && rewrite_set(r, op, place->quotient);
    case IR_REM: return divides_into_rows(place, op) && rewrite_set(r, op, place->remainder);
    case IR_READ: return rewrite_set(r, op, lower_read(r, place, op));
    case IR_PUT: lower_put(r, place->lowered, op); return true;
    default: return ir_has_array(op->op) && lower_access(r, place->lowered, op);
    }
}

ir_list lower_inline(const lower_place *place, const ir_function *function, ir_value *const *args) {
    rewriter r = rewrite_begin(&place->lowered->code, function, lower_op, (void *)place);
    return rewrite_call(&r, args);
}
