// streams.c: follows each address in an innermost loop from trip to trip, and from an element to its neighbour.
#include "analysis/streams.h"

#include "analysis/affine.h"
#include "analysis/uniform.h"

typedef struct {
    const bool *varies;
    bool *is_inner;
    bool *differs; // by id: between neighbours in a row, as a row's number or a quotient mostly does not
    const ir_value *loop;
    ir_stream found;
    bool is_ragged; // elements run some loop through memory of their own for different lengths
} stream_search;

static bool note_course(const ir_value *op, void *context) {
    stream_search *self = context;
    bool is_in_slice = (op->op == IR_LOAD || op->op == IR_STORE) && op->array->space == IR_SPACE_BUFFER;
    if (op->op != IR_READ && !is_in_slice) return false;
    ir_trip_query along = {ir_is_marked, self->is_inner, .may_be_clamped = true, .may_descend = true};
    bool moves = false, differs = false, slides = false;
    for (size_t axis = 0; axis < (is_in_slice ? 1 : op->operand_count); axis++) {
        const ir_value *place = op->operands[axis];
        moves |= self->is_inner[place->id];
        differs |= self->differs[place->id];
        slides |= self->varies[place->id] && ir_follows_trip(place, along);
    }
    if (!moves || !differs) return false;
    const ir_value *x = op->operands[0];
    bool is_own_row = ir_follows_trip(x, along) && (!self->differs[x->id] || ir_has_stride(self->differs, x));
    ir_stream own = {self->loop, is_own_row ? IR_ALONG_ROW : slides ? IR_IN_WINDOW : IR_DOWN_COLUMN};
    if (self->varies[self->loop->id] && own.course != IR_IN_WINDOW)
        self->is_ragged = true;
    else if (!self->found.loop || own.course > self->found.course)
        self->found = own;
    return false;
}

static bool note_difference(const ir_value *op, void *context) {
    bool *differs = context;
    differs[op->id] = op->op == IR_ELEMENT || op->op == IR_LANE || (op->op == IR_COORD && !op->index);
    for (size_t i = 0; i < op->operand_count && op->op != IR_DIV; i++) differs[op->id] |= differs[op->operands[i]->id];
    VEC_EACH (result, op->results) differs[(*result)->id] = true;
    return false;
}

static bool search_loop(const ir_value *op, void *context) {
    stream_search *self = context;
    if (!ir_is_innermost_loop(op)) return false;
    self->loop = op;
    ir_mark_inside(op, self->is_inner);
    return ir_any(op->blocks[0], note_course, self);
}

ir_stream ir_find_stream(arena *memory, const ir_function *function) {
    stream_search self = {.varies = ir_find_varying(memory, function),
                          .is_inner = NEW_ARRAY(memory, bool, function->value_count),
                          .differs = NEW_ARRAY(memory, bool, function->value_count)};
    ir_any(&function->body, note_difference, self.differs);
    ir_any(&function->body, search_loop, &self);
    return self.is_ragged && self.found.course == IR_IN_WINDOW ? (ir_stream){0} : self.found;
}
