// inner_groups.c: a grid kernel tests its position against the ends of its data, which most groups are far from. One
// scalar test, on the bounds of those positions, sends such a group to a copy with neither the masks nor the checks.
#include "analysis/lanes.h"
#include "lower/variant.h"
#include "passes/rewrite.h"

enum { LARGEST_BODY = 400, DEEPEST = 8, WIDEST_MARGIN = 32 };

typedef struct {
    ir_value *low, *high; // I64s
} bounds;

typedef enum { UNDECIDED, FAILS, HOLDS } outcome;

typedef struct {
    bool *is_inner, *moves; // by id: made in the foreach; differs from group to group
    outcome *outcomes;
    ir_lanes lanes;
    rewriter *r;
    ir_value *is_far; // from the ends, by all the tests so far
    bool in_copy;
} splitter;

static bool is_bounded(const splitter *self, const ir_value *value, int depth) {
    if (!self->is_inner[value->id] || ir_lanes_know(&self->lanes, value)) return value->type == IR_I32;
    return (value->op == IR_ADD || value->op == IR_SUB || value->op == IR_MUL) && depth < DEEPEST
           && is_bounded(self, value->operands[0], depth + 1) && is_bounded(self, value->operands[1], depth + 1);
}

static void require(splitter *self, ir_op test, ir_value *left, ir_value *right) {
    self->is_far = ir_binary(self->r->b, IR_AND, self->is_far, ir_binary(self->r->b, test, left, right));
}

static bounds bounds_of_lanes(const splitter *self, const ir_value *value) {
    const ir_scalar *scalars = ir_lanes_evaluate(&self->lanes, value);
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (size_t lane = 0; lane < self->lanes.count; lane++)
        low = MIN(low, scalars[lane].i), high = MAX(high, scalars[lane].i);
    return (bounds){ir_i64(self->r->b, low), ir_i64(self->r->b, high)};
}

// They hold where `is_far` does, which therefore rules out wrapping, and negative factors.
static bounds bounds_of(splitter *self, const ir_value *value) {
    ir_builder *b = self->r->b;
    if (ir_lanes_know(&self->lanes, value)) return bounds_of_lanes(self, value);
    if (!self->is_inner[value->id]) {
        ir_value *itself = ir_convert(b, IR_I64, rewrite_get(self->r, value));
        return (bounds){itself, itself};
    }
    bounds x = bounds_of(self, value->operands[0]), y = bounds_of(self, value->operands[1]);
    if (value->op == IR_SUB) y = (bounds){y.high, y.low};
    if (value->op == IR_MUL) require(self, IR_LE, ir_i64(b, 0), ir_binary(b, IR_MIN, x.low, y.low));
    bounds result = {ir_binary(b, value->op, x.low, y.low), ir_binary(b, value->op, x.high, y.high)};
    require(self, IR_LE, ir_i64(b, INT32_MIN), result.low);
    require(self, IR_LE, result.high, ir_i64(b, INT32_MAX));
    return result;
}

// A position is expected above a small constant, and below anything else.
static bool decide_test(const ir_value *op, void *context) {
    splitter *self = context;
    bool is_unsigned = op->op == IR_ULT || op->op == IR_ULE, is_strict = op->op == IR_LT || op->op == IR_ULT;
    if (!is_unsigned && !is_strict && op->op != IR_LE) return false;
    size_t side = self->moves[op->operands[1]->id];
    const ir_value *position = op->operands[side], *end = op->operands[!side];
    if (!self->moves[position->id] || self->moves[end->id] || self->is_inner[end->id] || !is_bounded(self, position, 0))
        return false;
    bool is_below = is_unsigned || !ir_is_const(end) || end->constant.i > WIDEST_MARGIN, holds = is_below != side;
    bounds own = bounds_of(self, position);
    ir_value *limit = bounds_of(self, end).low;
    if (is_unsigned) require(self, IR_LE, ir_i64(self->r->b, 0), own.low);
    require(self, is_strict == holds ? IR_LT : IR_LE, is_below ? own.high : limit, is_below ? limit : own.low);
    self->outcomes[op->id] = holds ? HOLDS : FAILS;
    return false;
}

static bool split_group(rewriter *r, const ir_value *foreach) {
    splitter *self = r->context;
    self->lanes = ir_lanes_of(r->b->memory, foreach);
    if (!self->lanes.count || ir_size(foreach->blocks[0]) > LARGEST_BODY) return false;
    ir_mark_inside(foreach, self->is_inner);
    self->is_far = ir_bool(r->b, true);
    ir_any(foreach->blocks[0], decide_test, self);
    if (ir_is_const(self->is_far)) return false;
    ir_region choice = ir_begin_if(r->b, self->is_far);
    self->in_copy = true;
    rewrite_copy(r, foreach);
    self->in_copy = false;
    ir_else(r->b, choice);
    rewrite_copy(r, foreach);
    ir_end(r->b, choice);
    return true;
}

static bool split_op(rewriter *r, const ir_value *op) {
    const splitter *self = r->context;
    if (op->op == IR_FOREACH) return split_group(r, op);
    return self->in_copy && self->outcomes[op->id]
           && rewrite_set(r, op, ir_bool(r->b, self->outcomes[op->id] == HOLDS));
}

static bool note_moving(const ir_value *op, void *context) {
    bool *moves = context;
    moves[op->id] = op->op == IR_TASK;
    for (size_t i = 0; i < op->operand_count; i++) moves[op->id] |= moves[op->operands[i]->id];
    return false;
}

ir_function *lower_split_inner_groups(arena *memory, const ir_function *code) {
    splitter self = {.is_inner = NEW_ARRAY(memory, bool, code->value_count),
                     .moves = NEW_ARRAY(memory, bool, code->value_count),
                     .outcomes = NEW_ARRAY(memory, outcome, code->value_count)};
    ir_any(&code->body, note_moving, self.moves);
    ir_builder b = ir_builder_new(memory);
    rewriter r = rewrite_begin(&b, code, split_op, &self);
    self.r = &r;
    return rewrite_whole(&r);
}
