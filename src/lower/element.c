// element.c: positions, params and fields as values, loads and stores.
// Every access that this makes is safe whatever the indices are, so an element may run on after a failed check.
#include "lower/element.h"

#include "analysis/affine.h"

#include <stdlib.h>

enum { MOST_NEARBY_LOADS = 4 };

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

ir_value *lower_clamp_moved(ir_builder *b, ir_value *moved, int64_t offset, ir_value *side) {
    if (offset > 0) return ir_binary(b, IR_MIN, moved, ir_binary_int(b, IR_SUB, side, 1));
    return offset < 0 ? ir_binary_int(b, IR_MAX, moved, 0) : moved;
}

ir_value *lower_address(lowering *self, uint32_t extent, ir_value *const *coords, uint32_t axes, ir_value **inside) {
    ir_builder *b = &self->code;
    ir_value *address = ir_int(b, coords[0]->type, 0), *all_inside = ir_bool(b, true);
    for (uint32_t axis = axes; axis--;) {
        ir_value *side = lower_side(self, extent, axis, address->type);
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

static bool reads_small_field(const lowering *self, const ir_value *read) {
    return self->planned->graph->extents.items[self->planned->shapes[read->index].extent].small;
}

static ir_value *load_field(const lower_place *place, const ir_value *read, ir_value *address) {
    lowering *self = place->lowered;
    ir_value *load = ir_load(&self->code, lower_field(self, read->index), address, read->part);
    bool trails = place->trailing && place->trailing[read->id];
    if (!reads_small_field(self, read) && !place->jumps && !trails) load->index = IR_STREAMED;
    return load;
}

// In a vector that reaches over the end of a row, the lanes inside still load consecutive elements, and those outside
// all load the one at the end.
static ir_value *load_neighbour(const lower_place *place, const ir_value *read, ir_value **coords, bool is_ahead) {
    lowering *self = place->lowered;
    ir_builder *b = &self->code;
    uint32_t extent = self->planned->shapes[read->index].extent;
    ir_value *last = ir_binary_int(b, IR_SUB, lower_side(self, extent, 0, IR_I32), 1), *x = coords[0];
    ir_value *end = coords[0] = is_ahead ? last : ir_i32(b, 0);
    ir_value *at_end = load_field(place, read, lower_address(self, extent, coords, read->operand_count, NULL));
    coords[0] = x;
    ir_value *address = lower_address(self, extent, coords, read->operand_count, NULL);
    ir_region if_inside = ir_begin_if(b, is_ahead ? ir_binary(b, IR_ULE, x, end) : ir_binary(b, IR_LE, end, x));
    ir_yield(b, load_field(place, read, address));
    ir_else(b, if_inside);
    ir_yield(b, at_end);
    return ir_end(b, if_inside)[0];
}

// A read at small offsets from the element, of which those on the axes before `axis` are in the address already.
typedef struct {
    int64_t offsets[IR_MAX_AXES];
    uint32_t axis;
    ir_value *address, *stride;
} nearby;

static bool is_nearby(const ir_value *read, nearby *found) {
    int64_t loads = 1;
    for (uint32_t axis = 0; axis < read->operand_count; axis++) {
        if (!ir_reads_at_offset(read, axis, &found->offsets[axis])) return false;
        loads *= llabs(found->offsets[axis]) + 1;
    }
    return loads <= MOST_NEARBY_LOADS;
}

// Where a vector holds several rows, the lanes that a clamp holds back equally far still load consecutive elements.
static ir_value *load_nearby(const lower_place *place, const ir_value *read, nearby rest) {
    if (rest.axis == place->axes) return load_field(place, read, rest.address);
    ir_builder *b = &place->lowered->code;
    int64_t offset = rest.offsets[rest.axis];
    ir_value *side = lower_side(place->lowered, place->extent, rest.axis, IR_I32);
    nearby inside = rest;
    inside.axis++;
    inside.address = ir_binary(b, IR_ADD, rest.address, ir_binary_int(b, IR_MUL, rest.stride, offset));
    inside.stride = ir_binary(b, IR_MUL, rest.stride, side);
    if (!offset) return load_nearby(place, read, inside);
    ir_region if_inside =
        ir_begin_if(b, ir_binary(b, IR_ULT, ir_binary_int(b, IR_ADD, place->coords[rest.axis], offset), side));
    ir_yield(b, load_nearby(place, read, inside));
    ir_else(b, if_inside);
    rest.offsets[rest.axis] += offset < 0 ? 1 : -1;
    ir_yield(b, load_nearby(place, read, rest));
    return ir_end(b, if_inside)[0];
}

static ir_value *lower_read(rewriter *r, const lower_place *place, const ir_value *read) {
    lowering *self = place->lowered;
    plan_shape shape = self->planned->shapes[read->index];
    bool is_alike = shape.extent == place->extent && read->operand_count == place->axes;
    if (is_alike && ir_reads_own_position(read)) return load_field(place, read, place->element);
    nearby near = {.address = place->element, .stride = ir_i32(r->b, 1)};
    bool is_one_scalar = is_alike && shape.layout.count == 1; // records are dear to load under a mask
    if (is_one_scalar && place->spans_rows && is_nearby(read, &near)) return load_nearby(place, read, near);
    int64_t along = 0, offset;
    bool is_neighbour = place->is_at_border && is_one_scalar && ir_reads_at_offset(read, 0, &along) && along;
    ir_value **coords = rewrite_operands(r, read);
    for (uint32_t axis = is_neighbour; axis < read->operand_count; axis++) {
        ir_value *side = lower_side(self, shape.extent, axis, IR_I32);
        coords[axis] = axis && place->is_in_row && is_alike && ir_reads_at_offset(read, axis, &offset)
                           ? lower_clamp_moved(r->b, coords[axis], offset, side)
                           : lower_clamp(r->b, coords[axis], side);
    }
    if (is_neighbour) return load_neighbour(place, read, coords, along > 0);
    ir_value *load = load_field(place, read, lower_address(self, shape.extent, coords, read->operand_count, NULL));
    if (reads_small_field(self, read) && !self->target->is_gpu) load->index = IR_CLAMPED;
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

static ir_value *read_param(const rewriter *r, const lower_place *place, const ir_value *param) {
    lower_run *run = place->run;
    if (!run || r->source != run->stages[0]->body) return lower_scalar(place->lowered, param->index, param->type);
    ir_builder b = *r->b;
    uint32_t which = plan_place_among(run->stages[0]->params, param->index);
    void **known = table_slot(b.memory, &run->params, &which, sizeof which);
    if (*known) return *known;
    plan_numbers scalars = {0};
    bool differ = false;
    for (size_t i = 0; i < run->count; i++) {
        VEC_PUSH(b.memory, &scalars, run->stages[i]->params.items[which]);
        differ |= scalars.items[i] != param->index;
    }
    if (!differ) return lower_scalar(place->lowered, param->index, param->type);
    b.block = run->loop.op->blocks[0];
    return *known =
               ir_load(&b, lower_scalar_table(place->lowered, scalars, param->type), ir_region_index(run->loop), 0);
}

static bool lower_op(rewriter *r, const ir_value *op) {
    const lower_place *place = r->context;
    if (place->hook && place->hook(r, op)) return true;
    switch (op->op) {
    case IR_PARAM: return rewrite_set(r, op, read_param(r, place, op));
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
    lower_place own = *place;
    own.trailing = place->is_in_row ? ir_find_trailing_reads(place->lowered->memory, function) : NULL;
    rewriter r = rewrite_begin(&place->lowered->code, function, lower_op, &own);
    return rewrite_call(&r, args);
}
