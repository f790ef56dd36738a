// inner_groups.c: a grid kernel tests its position against the ends of its data, which most groups are far from. One
// scalar test, on the bounds of those positions, sends such a group to a copy with neither the masks nor the checks.
// A clamp is such a test too.
#include "analysis/lanes.h"
#include "lower/variant.h"
#include "passes/rewrite.h"

#include <string.h>

enum { DEEPEST = 8, WIDEST_MARGIN = 32, MOST_DEMANDS = 64 };

typedef struct {
    size_t largest_body, fewest_tests;
    bool with_trips; // one test on those is worth any number of others
} policy;

// The constant stands apart, so that the tests of a stencil's many neighbours become one.
typedef struct {
    ir_value *base; // an I64
    int64_t offset;
} bound;

typedef struct {
    bound low, high;
} bounds;

typedef struct {
    bound lesser;
    ir_value *greater;
} demand;

typedef enum { UNDECIDED, FAILS, HOLDS, GIVES_FIRST, GIVES_SECOND } outcome;

typedef struct {
    bool *is_inner, *moves; // by id: made in the foreach; differs from group to group
    outcome *outcomes;
    ir_lanes lanes;
    rewriter *r;
    policy rules;
    bounds *known; // by id
    ir_value *zero;
    VEC(demand) demands; // which a group that is far from the ends meets
    size_t tests;
    bool in_copy;
} splitter;

static const ir_value *without_clamps(const splitter *self, const ir_value *value) {
    while (self->outcomes[value->id] >= GIVES_FIRST) value = value->operands[self->outcomes[value->id] - GIVES_FIRST];
    return value;
}

static bool is_bounded(const splitter *self, const ir_value *value, int depth) {
    value = without_clamps(self, value);
    if (!self->is_inner[value->id] || ir_lanes_know(&self->lanes, value)) return value->type == IR_I32;
    if (ir_is_trip(value)) return self->rules.with_trips && is_bounded(self, value->owner->operands[0], depth + 1);
    return (value->op == IR_ADD || value->op == IR_SUB || value->op == IR_MUL) && depth < DEEPEST
           && is_bounded(self, value->operands[0], depth + 1) && is_bounded(self, value->operands[1], depth + 1);
}

static bound constant(const splitter *self, int64_t number) { return (bound){self->zero, number}; }
static ir_value *value_of(ir_builder *b, bound x) { return ir_binary_int(b, IR_ADD, x.base, x.offset); }

static void require(splitter *self, bound lesser, bound greater, bool is_strict) {
    lesser.offset += is_strict - greater.offset;
    VEC_EACH (made, self->demands) {
        if (made->lesser.base != lesser.base || made->greater != greater.base) continue;
        made->lesser.offset = MAX(made->lesser.offset, lesser.offset);
        return;
    }
    VEC_PUSH(self->r->b->memory, &self->demands, (demand){lesser, greater.base});
}

static bounds bounds_of_lanes(const splitter *self, const ir_value *value) {
    const ir_scalar *scalars = ir_lanes_evaluate(&self->lanes, value);
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (size_t lane = 0; lane < self->lanes.count; lane++)
        low = MIN(low, scalars[lane].i), high = MAX(high, scalars[lane].i);
    return (bounds){constant(self, low), constant(self, high)};
}

static bound combine(const splitter *self, ir_op op, bound x, bound y) {
    ir_builder *b = self->r->b;
    if (op == IR_MUL) return (bound){ir_binary(b, op, value_of(b, x), value_of(b, y)), 0};
    return (bound){y.base == self->zero ? x.base : ir_binary(b, op, x.base, y.base),
                   op == IR_ADD ? x.offset + y.offset : x.offset - y.offset};
}

static bounds bounds_of(splitter *self, const ir_value *value);

// They hold where the demands are met, which therefore rule out wrapping, and negative factors.
static bounds find_bounds(splitter *self, const ir_value *value) {
    if (ir_is_const(value)) return (bounds){constant(self, value->constant.i), constant(self, value->constant.i)};
    if (ir_lanes_know(&self->lanes, value)) return bounds_of_lanes(self, value);
    if (!self->is_inner[value->id]) {
        bound itself = {ir_convert(self->r->b, IR_I64, rewrite_get(self->r, value)), 0};
        return (bounds){itself, itself};
    }
    if (ir_is_trip(value))
        return (bounds){constant(self, 0),
                        combine(self, IR_SUB, bounds_of(self, value->owner->operands[0]).high, constant(self, 1))};
    bounds x = bounds_of(self, value->operands[0]), y = bounds_of(self, value->operands[1]);
    if (value->op == IR_SUB) y = (bounds){y.high, y.low};
    if (value->op == IR_MUL) require(self, constant(self, 0), x.low, false);
    if (value->op == IR_MUL) require(self, constant(self, 0), y.low, false);
    bounds result = {combine(self, value->op, x.low, y.low), combine(self, value->op, x.high, y.high)};
    require(self, constant(self, INT32_MIN), result.low, false);
    require(self, result.high, constant(self, INT32_MAX), false);
    return result;
}

static bounds bounds_of(splitter *self, const ir_value *value) {
    value = without_clamps(self, value);
    if (!self->known[value->id].low.base) self->known[value->id] = find_bounds(self, value);
    return self->known[value->id];
}

static bool is_at_trip(const splitter *self, const ir_value *value) {
    value = without_clamps(self, value);
    if (!self->is_inner[value->id] || ir_lanes_know(&self->lanes, value)) return false;
    return ir_is_trip(value) || is_at_trip(self, value->operands[0]) || is_at_trip(self, value->operands[1]);
}

// A position is expected above a small constant, and below anything else.
static bool decide_test(const ir_value *op, void *context) {
    splitter *self = context;
    bool is_unsigned = op->op == IR_ULT || op->op == IR_ULE, is_strict = op->op == IR_LT || op->op == IR_ULT;
    bool is_clamp = op->op == IR_MIN || op->op == IR_MAX;
    if (!is_unsigned && !is_strict && op->op != IR_LE && !is_clamp) return false;
    size_t side = self->moves[op->operands[1]->id];
    const ir_value *position = op->operands[side], *end = op->operands[!side];
    if (!self->moves[position->id] || self->moves[end->id] || self->is_inner[end->id] || !is_bounded(self, position, 0))
        return false;
    bool is_below = is_unsigned || !ir_is_const(end) || end->constant.i > WIDEST_MARGIN;
    if (is_clamp) is_below = op->op == IR_MIN;
    bool holds = is_below != side;
    bounds own = bounds_of(self, position);
    bound limit = bounds_of(self, end).low;
    if (is_unsigned) require(self, constant(self, 0), own.low, false);
    require(self, is_below ? own.high : limit, is_below ? limit : own.low, is_strict == holds && !is_clamp);
    self->tests += is_at_trip(self, position) ? self->rules.fewest_tests : 1;
    self->outcomes[op->id] = is_clamp ? GIVES_FIRST + side : holds ? HOLDS : FAILS;
    return self->demands.count > MOST_DEMANDS;
}

static bool split_group(rewriter *r, const ir_value *foreach) {
    splitter *self = r->context;
    self->lanes = ir_lanes_of(r->b->memory, foreach);
    if (!self->lanes.count || ir_size(foreach->blocks[0]) > self->rules.largest_body) return false;
    ir_mark_inside(foreach, self->is_inner);
    memset(self->known, 0, r->source->value_count * sizeof *self->known);
    self->demands.count = self->tests = 0;
    ir_any(foreach->blocks[0], decide_test, self);
    if (self->tests < self->rules.fewest_tests) return false;
    ir_value *is_far = ir_bool(r->b, true);
    VEC_EACH (each, self->demands)
        is_far = ir_binary(r->b, IR_AND, is_far, ir_binary(r->b, IR_LE, value_of(r->b, each->lesser), each->greater));
    ir_region choice = ir_begin_if(r->b, is_far);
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
    outcome decided = self->in_copy ? self->outcomes[op->id] : UNDECIDED;
    if (decided >= GIVES_FIRST) return rewrite_set(r, op, rewrite_get(r, without_clamps(self, op)));
    return decided && rewrite_set(r, op, ir_bool(r->b, decided == HOLDS));
}

static bool note_moving(const ir_value *op, void *context) {
    bool *moves = context;
    moves[op->id] = op->op == IR_TASK;
    for (size_t i = 0; i < op->operand_count; i++) moves[op->id] |= moves[op->operands[i]->id];
    return false;
}

static ir_function *split(arena *memory, const ir_function *code, policy rules) {
    splitter self = {.rules = rules,
                     .known = NEW_ARRAY(memory, bounds, code->value_count),
                     .is_inner = NEW_ARRAY(memory, bool, code->value_count),
                     .moves = NEW_ARRAY(memory, bool, code->value_count),
                     .outcomes = NEW_ARRAY(memory, outcome, code->value_count)};
    ir_any(&code->body, note_moving, self.moves);
    ir_builder b = ir_builder_new(memory);
    rewriter r = rewrite_begin(&b, code, split_op, &self);
    self.r = &r;
    self.zero = ir_i64(&b, 0);
    return rewrite_whole(&r);
}

ir_function *lower_split_inner_groups(arena *memory, const ir_function *code) {
    return split(memory, code, (policy){.largest_body = 400, .fewest_tests = 1});
}

// Each thread makes the test, which a few clamps would not repay.
ir_function *lower_split_inner_tiles(arena *memory, const ir_function *code) {
    return split(memory, code, (policy){.largest_body = 600, .fewest_tests = 12, .with_trips = true});
}
