// sharing.c: one walk notes, for each value, whether it depends on the column, the row and the trip of a loop.
#include "analysis/sharing.h"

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
