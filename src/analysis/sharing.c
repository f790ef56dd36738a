// sharing.c: one walk notes, for each value, whether it depends on the column, the row and the trip of a loop.
#include "analysis/sharing.h"

#include "analysis/affine.h"
#include "analysis/uniform.h"

enum { ON_COLUMN = 1, ON_ROW = 2, ON_TRIP = 4, ON_DIVISION = 8 };
enum { DEEPEST_TERM = 3 };

typedef struct {
    uint8_t *depends; // by id
    const ir_value *divisor, *found;
} dependence;

static unsigned dependence_of(const dependence *self, const ir_value *op) {
    if (op->op == IR_COORD) return self->divisor ? ON_COLUMN | ON_ROW : op->index ? ON_ROW : ON_COLUMN;
    if (op->op == IR_ELEMENT || op->op == IR_LANE || op->op == IR_GROUP) return ON_COLUMN | ON_ROW;
    if ((op->op == IR_DIV || op->op == IR_REM) && op->operands[0]->op == IR_COORD && op->operands[1] == self->divisor)
        return ON_DIVISION | (op->op == IR_DIV ? ON_ROW : ON_COLUMN);
    unsigned depends = 0;
    for (size_t i = 0; i < op->operand_count; i++) depends |= self->depends[op->operands[i]->id];
    return depends;
}

// What the address of a field or a slice depends on, if the op has one.
static unsigned note_dependence(const dependence *self, const ir_value *op) {
    self->depends[op->id] = (uint8_t)dependence_of(self, op);
    VEC_EACH (result, op->results) self->depends[(*result)->id] = ON_COLUMN | ON_ROW;
    if (op->op == IR_LOOP)
        VEC_EACH (arg, op->blocks[0]->args) self->depends[(*arg)->id] = (*arg)->index ? ON_COLUMN | ON_ROW : ON_TRIP;
    if (op->op == IR_READ) return self->depends[op->id];
    return ir_has_array(op->op) && op->array->space == IR_SPACE_BUFFER ? self->depends[op->operands[0]->id] : 0;
}

static bool is_shared_load(const ir_value *op, void *context) {
    return (note_dependence(context, op) & ~ON_DIVISION) == (ON_COLUMN | ON_TRIP);
}

static bool has_divided_address(const ir_value *op, void *context) {
    return note_dependence(context, op) & ON_DIVISION;
}

bool ir_addresses_by_division(arena *memory, const ir_function *function, const ir_value *divisor) {
    return ir_any(&function->body, has_divided_address,
                  &(dependence){NEW_ARRAY(memory, uint8_t, function->value_count), divisor, NULL});
}

bool ir_rows_share_loads(arena *memory, const ir_function *function, const ir_value *divisor) {
    return ir_any(&function->body, is_shared_load,
                  &(dependence){NEW_ARRAY(memory, uint8_t, function->value_count), divisor, NULL});
}

// Which of these an index has among its terms: a multiple of the column, and the row by itself.
static unsigned turned_terms(const dependence *self, const ir_value *index, int depth) {
    unsigned depends = self->depends[index->id] & ~ON_DIVISION;
    if (depends == (index->op == IR_MUL ? ON_COLUMN : ON_ROW) && index->op != IR_ADD) return depends;
    if ((index->op != IR_ADD && index->op != IR_SUB) || depth == DEEPEST_TERM) return 0;
    return turned_terms(self, index->operands[0], depth + 1) | turned_terms(self, index->operands[1], depth + 1);
}

static bool goes_down_column(const ir_value *op, void *context) {
    dependence *self = context;
    bool has_address = note_dependence(self, op);
    self->found = op;
    if (op->op != IR_READ)
        return has_address && op->op != IR_ATOMIC && turned_terms(self, op->operands[0], 0) == (ON_COLUMN | ON_ROW);
    return op->operand_count == 2 && self->depends[op->operands[0]->id] == ON_ROW
           && self->depends[op->operands[1]->id] == ON_COLUMN;
}

const ir_value *ir_find_turned_access(arena *memory, const ir_function *function, const ir_value *divisor) {
    dependence self = {NEW_ARRAY(memory, uint8_t, function->value_count), divisor, NULL};
    return ir_any(&function->body, goes_down_column, &self) ? self.found : NULL;
}

static bool is_common_load(const ir_value *op, void *context) { return note_dependence(context, op) == ON_TRIP; }

bool ir_elements_share_loads(arena *memory, const ir_function *function) {
    return ir_any(&function->body, is_common_load,
                  &(dependence){NEW_ARRAY(memory, uint8_t, function->value_count), NULL, NULL});
}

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
    if (op->op != IR_LOOP || ir_contains(op->blocks[0], IR_LOOP)) return false;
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
