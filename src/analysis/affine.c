// affine.c: matches sums of a position, constants and multiples of a period, in any grouping.
#include "analysis/affine.h"

#include "base/table.h"

#include <stdlib.h>

enum { LARGEST_OFFSET = 64, DEEPEST_SUM = 6 };

typedef struct {
    const ir_value *period;
    int coords, periods;
    uint32_t axis;
    int64_t offset;
} sum;

static bool add_terms(sum *total, const ir_value *value, int depth) {
    if (value == total->period) {
        total->periods++;
    } else if (value->op == IR_COORD) {
        total->coords++;
        total->axis = value->index;
    } else if (ir_is_const(value)) {
        if (value->constant.i < -LARGEST_OFFSET || value->constant.i > LARGEST_OFFSET) return false;
        total->offset += value->constant.i;
    } else if (value->op == IR_SUB && ir_is_const(value->operands[1])) {
        sum taken = {0};
        if (depth == DEEPEST_SUM || !add_terms(&taken, value->operands[1], depth)) return false;
        total->offset -= taken.offset;
        return add_terms(total, value->operands[0], depth + 1);
    } else {
        return value->op == IR_ADD && depth < DEEPEST_SUM && add_terms(total, value->operands[0], depth + 1)
               && add_terms(total, value->operands[1], depth + 1);
    }
    return true;
}

static bool is_op(const ir_value *value, ir_op op, const ir_value *first, const ir_value *second) {
    return value->op == op && value->operands[0] == first && value->operands[1] == second;
}

const ir_value *ir_floored_remainder(const ir_value *value) {
    if (value->op != IR_SELECT || value->operands[2]->op != IR_REM || value->operands[0]->op != IR_AND) return NULL;
    const ir_value *remainder = value->operands[2], *divisor = remainder->operands[1];
    const ir_value *is_left = value->operands[0]->operands[0], *is_opposite = value->operands[0]->operands[1];
    bool matches = is_op(value->operands[1], IR_ADD, remainder, divisor) && is_left->op == IR_NE
                   && is_left->operands[0] == remainder && ir_is_int(is_left->operands[1], 0)
                   && is_opposite->op == IR_LT && is_op(is_opposite->operands[0], IR_XOR, remainder, divisor)
                   && ir_is_int(is_opposite->operands[1], 0);
    return matches ? remainder : NULL;
}

bool ir_match_shift(const ir_value *value, ir_shift *shift) {
    if (!ir_is_integer(value->type)) return false;
    const ir_value *floored = ir_floored_remainder(value);
    if (floored) value = floored;
    sum total = {.period = value->op == IR_REM ? value->operands[1] : NULL};
    if (!add_terms(&total, total.period ? value->operands[0] : value, 0) || total.coords != 1) return false;
    if (total.period && total.offset < 0 && !total.periods && !floored) return false;
    *shift = (ir_shift){total.axis, total.offset, total.period};
    return llabs(total.offset) <= LARGEST_OFFSET;
}

bool ir_reads_own_position(const ir_value *read) {
    for (uint32_t axis = 0; axis < read->operand_count; axis++)
        if (read->operands[axis]->op != IR_COORD || read->operands[axis]->index != axis) return false;
    return true;
}

bool ir_reads_at_offset(const ir_value *read, uint32_t axis, int64_t *offset) {
    ir_shift shift;
    if (!ir_match_shift(read->operands[axis], &shift) || shift.axis != axis || shift.period) return false;
    *offset = shift.offset;
    return true;
}

// A number that rises with the row's place in memory.
static bool find_row(const ir_value *op, int64_t *row) {
    *row = 0;
    if (op->op != IR_READ || op->operand_count < 2) return false;
    for (uint32_t axis = op->operand_count - 1; axis; axis--) {
        ir_shift shift;
        if (!ir_match_shift(op->operands[axis], &shift) || shift.axis != axis) return false;
        *row = *row * (2 * LARGEST_OFFSET + 1) + shift.offset;
    }
    return true;
}

typedef struct {
    arena *memory;
    table leaders; // by field: its read of the latest row
    bool *trails;
} row_order;

// Reads in an arm or a loop may not run, so they lead nothing.
static void note_leader(row_order *self, const ir_value *op) {
    int64_t row, latest;
    if (!find_row(op, &row)) return;
    void **leader = table_slot(self->memory, &self->leaders, &op->index, sizeof op->index);
    if (!*leader || (find_row(*leader, &latest) && latest < row)) *leader = (void *)op;
}

static bool note_trailing(const ir_value *op, void *context) {
    row_order *self = context;
    int64_t row, latest;
    const ir_value *leader = find_row(op, &row) ? table_find(&self->leaders, &op->index, sizeof op->index) : NULL;
    self->trails[op->id] = leader && find_row(leader, &latest) && row < latest;
    return false;
}

const bool *ir_find_trailing_reads(arena *memory, const ir_function *function) {
    row_order self = {memory, .trails = NEW_ARRAY(memory, bool, function->value_count)};
    VEC_EACH (op, function->body.code) note_leader(&self, *op);
    ir_any(&function->body, note_trailing, &self);
    return self.trails;
}

static bool widen_margin(const ir_value *op, void *context) {
    int64_t *margin = context;
    ir_shift shift;
    if ((op->op == IR_ADD || op->op == IR_REM) && ir_match_shift(op, &shift) && shift.axis == 0)
        *margin = MAX(*margin, llabs(shift.offset));
    return false;
}

int64_t ir_row_margin(const ir_function *function) {
    int64_t margin = 0;
    ir_any(&function->body, widen_margin, &margin);
    return margin;
}

int ir_halvings(const ir_value *op) {
    bool shifts = op->op == IR_SHR || op->op == IR_USHR;
    if ((!shifts && op->op != IR_DIV && op->op != IR_UDIV) || !ir_is_const(op->operands[1])) return 0;
    int64_t by = op->operands[1]->constant.i;
    if (shifts) return (int)(by & (ir_type_bits(op->type) - 1));
    return by > 0 && !(by & (by - 1)) ? __builtin_ctzll((uint64_t)by) : 0;
}

bool ir_is_lower_bound(const ir_value *op) {
    if (op->op != IR_SELECT) return false;
    const ir_value *test = op->operands[0];
    return test->op == IR_FLT && test->operands[0] == op->operands[2] && test->operands[1] == op->operands[1];
}

bool ir_follows_trip(const ir_value *index, ir_trip_query query) {
    for (int depth = 0; depth <= DEEPEST_SUM; depth++) {
        if (index->op == IR_CONVERT && index->type == IR_I64 && index->operands[0]->op == IR_ARG)
            index = index->operands[0];
        if (index->op == IR_ARG) return !index->index && query.changes(index, query.context);
        bool clamps = index->op == IR_MIN || index->op == IR_MAX;
        if (index->op != IR_ADD && !(clamps ? query.may_be_clamped : index->op == IR_SUB && query.may_descend)) break;
        bool is_first = query.changes(index->operands[0], query.context);
        if (is_first == query.changes(index->operands[1], query.context)) break;
        index = index->operands[!is_first];
    }
    return false;
}

static bool touches_elsewhere(const ir_value *op, void *context) {
    const ir_value *access = context;
    return ir_has_array(op->op) && op->array == access->array && op != access
           && (op->operands[0] != access->operands[0] || op->op == access->op
               || (op->op == IR_STORE) != (op->id > access->id));
}

bool ir_is_lone_access(const ir_block *body, const ir_value *access) {
    return !ir_any(body, touches_elsewhere, (void *)access);
}
