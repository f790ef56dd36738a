// trip_ends.c: a value that is linear in the trip, and wraps at neither end, lies between its two ends throughout.
// So does it pass any check that admits one range of numbers.
#include "lower/trip_ends.h"

enum { DEEPEST = 10 }; // narrowing has put conversions between the ops of an index

typedef enum { IRREGULAR, FIXED, LINEAR } course;

static const ir_value *trip_of(trip_ends self) { return self.loop->blocks[0]->args.items[0]; }

static ir_op overflow_test(ir_op op) {
    return op == IR_ADD ? IR_ADD_OVERFLOWS : op == IR_SUB ? IR_SUB_OVERFLOWS : op == IR_MUL ? IR_MUL_OVERFLOWS : op;
}

static course course_of(trip_ends self, const ir_value *value, int depth);

// LINEAR if just one operand is, and the others are fixed.
static course course_of_operands(trip_ends self, const ir_value *op, int depth) {
    course all = FIXED;
    for (size_t i = 0; i < op->operand_count; i++) {
        course own = course_of(self, op->operands[i], depth + 1);
        if (own == IRREGULAR || (own == LINEAR && all == LINEAR)) return IRREGULAR;
        all = MAX(all, own);
    }
    return all;
}

static course course_of(trip_ends self, const ir_value *value, int depth) {
    if (!self.is_inner[value->id]) return FIXED;
    if (value == trip_of(self)) return LINEAR;
    if (!ir_is_pure(value->op) || depth > DEEPEST) return IRREGULAR;
    course operands = course_of_operands(self, value, depth);
    bool stays_linear =
        overflow_test(value->op) != value->op || (value->op == IR_CONVERT && ir_is_integer(value->type));
    return operands == LINEAR && !stays_linear ? IRREGULAR : operands;
}

bool trip_ends_is_linear(trip_ends self, const ir_value *value) { return course_of(self, value, 0) == LINEAR; }

ir_value *trip_ends_index_at(trip_ends self, rewriter *r, const ir_value *index, ir_value *trip) {
    if (!self.is_inner[index->id]) return rewrite_get(r, index);
    if (index == trip_of(self)) return trip;
    ir_value *operands[3];
    for (size_t i = 0; i < index->operand_count; i++)
        operands[i] = trip_ends_index_at(self, r, index->operands[i], trip);
    return ir_emit(r->b, *index, operands, index->operand_count);
}

static bool admits_one_range(trip_ends self, const ir_value *failed, int depth) {
    if (course_of(self, failed, depth) == FIXED) return true;
    if (depth > DEEPEST) return false;
    switch (failed->op) {
    case IR_OR:
        return admits_one_range(self, failed->operands[0], depth + 1)
               && admits_one_range(self, failed->operands[1], depth + 1);
    case IR_ULE: // an index against a length, which is not negative
        return course_of(self, failed->operands[0], depth) == FIXED
               && course_of_operands(self, failed, depth) == LINEAR;
    case IR_LT:
    case IR_LE:
    case IR_ADD_OVERFLOWS:
    case IR_SUB_OVERFLOWS:
    case IR_MUL_OVERFLOWS: return course_of_operands(self, failed, depth) == LINEAR;
    default: return false;
    }
}

bool trip_ends_decide(trip_ends self, const ir_value *op) {
    return op->op == IR_CHECK && admits_one_range(self, ir_unguarded(op->operands[0]), 0);
}

typedef struct {
    trip_ends ends;
    rewriter *r;
    ir_value *trip, *may_fail;
} probe;

static void doubt(probe *self, ir_value *condition) {
    self->may_fail = ir_binary(self->r->b, IR_OR, self->may_fail, condition);
}

// A sum with a small trip cannot wrap and come back into an array, so an index that is one needs no test for that.
static ir_value *in_trip(probe *self, const ir_value *value, bool is_index) {
    if (!self->ends.is_inner[value->id]) return rewrite_get(self->r, value);
    if (value == trip_of(self->ends)) return self->trip;
    ir_builder *b = self->r->b;
    ir_value *operands[3] = {0};
    bool adds_trip = false;
    for (size_t i = 0; i < value->operand_count; i++) {
        operands[i] = in_trip(self, value->operands[i], value->op == IR_ULE);
        adds_trip |= value->op == IR_ADD && value->operands[i] == trip_of(self->ends);
    }
    ir_value *result = ir_emit(b, (ir_value){.op = value->op, .type = value->type}, operands, value->operand_count);
    if (course_of(self->ends, value, 0) != LINEAR || (is_index && adds_trip)) return result;
    doubt(self, value->op == IR_CONVERT ? ir_binary(b, IR_NE, ir_convert(b, operands[0]->type, result), operands[0])
                                        : ir_binary(b, overflow_test(value->op), operands[0], operands[1]));
    return result;
}

ir_value *trip_ends_may_fail(trip_ends self, rewriter *r) {
    ir_value *count = rewrite_get(r, self.loop->operands[0]);
    ir_value *trips[] = {ir_int(r->b, count->type, 0), ir_binary_int(r->b, IR_SUB, count, 1)};
    probe at = {self, r, .may_fail = ir_bool(r->b, false)};
    VEC_EACH (op, self.loop->blocks[0]->code)
        for (size_t i = 0; i < COUNT_OF(trips) && trip_ends_decide(self, *op); i++) {
            at.trip = trips[i];
            doubt(&at, in_trip(&at, ir_unguarded((*op)->operands[0]), false));
        }
    return at.may_fail;
}
