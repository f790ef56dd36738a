// short_loops.c: a loop whose count comes from data, as over a row of a sparse matrix, is mostly short and in bounds.
// Where a test before it shows both, a copy runs that neither watches the flag nor checks what just counts along.
#include "lower/variant.h"
#include "passes/rewrite.h"

enum { LARGEST_BODY = 120, MOST_TRIPS = 512, FEW_TRIPS = 4, MOST_COPIES = 4 };

typedef struct {
    const ir_value *loop; // that is being copied
    bool *is_inner;       // by id: it is part of such a loop
    bool may_split;
    size_t copies;
} splitter;

// The other operand, if one is the loop's trip and that one is the same in all trips.
static const ir_value *beside_trip(const splitter *self, const ir_value *op) {
    const ir_value *trip = self->loop->blocks[0]->args.items[0];
    for (size_t i = 0; i < 2; i++)
        if (op->operands[i] == trip && !self->is_inner[op->operands[!i]->id]) return op->operands[!i];
    return NULL;
}

// Whether a check that passes in the first and the last of a few trips passes in all.
static bool counts_along(const splitter *self, const ir_value *check) {
    const ir_value *failed = check->operands[0];
    if (failed->op == IR_ADD_OVERFLOWS) return beside_trip(self, failed);
    if (failed->op != IR_ULE || self->is_inner[failed->operands[0]->id]) return false;
    const ir_value *index = failed->operands[1]; // against a length, which is too short for it to wrap unseen
    return index == self->loop->blocks[0]->args.items[0] || (index->op == IR_ADD && beside_trip(self, index));
}

static ir_value *in_trip(rewriter *r, const ir_value *value, ir_value *trip) {
    const splitter *self = r->context;
    if (!self->is_inner[value->id]) return rewrite_get(r, value);
    if (value->op == IR_ARG) return trip;
    ir_value *left = in_trip(r, value->operands[0], trip);
    return ir_binary(r->b, value->op, left, in_trip(r, value->operands[1], trip));
}

static ir_value *needs_whole_loop(rewriter *r, const splitter *self) {
    ir_builder *b = r->b;
    ir_value *count = rewrite_get(r, self->loop->operands[0]);
    ir_value *ends[] = {ir_int(b, count->type, 0), ir_binary_int(b, IR_SUB, count, 1)};
    ir_value *needs = ir_binary(b, IR_LT, ir_int(b, count->type, MOST_TRIPS), count);
    VEC_EACH (op, self->loop->blocks[0]->code)
        for (size_t i = 0; i < COUNT_OF(ends) && (*op)->op == IR_CHECK && counts_along(self, *op); i++)
            needs = ir_binary(b, IR_OR, needs, in_trip(r, (*op)->operands[0], ends[i]));
    return needs;
}

static void copy_as_arm(rewriter *r, const ir_value *loop, bool is_short) {
    splitter *self = r->context;
    ir_region copy = rewrite_open(r, loop);
    copy.op->index = is_short;
    VEC_EACH (op, loop->blocks[0]->code)
        if (!is_short || (*op)->op != IR_CHECK || !counts_along(self, *op)) rewrite_op(r, *op);
    VEC_EACH (yielded, loop->blocks[0]->yields) ir_yield(r->b, rewrite_get(r, *yielded));
    ir_value **results = rewrite_close(r, loop, copy);
    for (size_t i = 0; i < loop->results.count; i++) ir_yield(r->b, results[i]);
}

static bool needs_company(const ir_value *op, void *context) {
    (void)context;
    return op->op == IR_LOOP || op->op == IR_BARRIER || op->op == IR_SHUFFLE;
}

static bool split_loop(rewriter *r, const ir_value *loop) {
    splitter *self = r->context;
    const ir_block *body = loop->blocks[0];
    if (self->copies == MOST_COPIES || ir_size(body) > LARGEST_BODY || ir_any(body, needs_company, NULL)) return false;
    self->loop = loop;
    ir_mark_inside(loop, self->is_inner);
    bool gains = false;
    VEC_EACH (op, body->code) gains |= (*op)->op == IR_CHECK && counts_along(self, *op);
    if (!gains) return false;
    self->copies++;
    ir_region choice = ir_begin_if(r->b, needs_whole_loop(r, self));
    choice.op->rare = true;
    copy_as_arm(r, loop, false);
    ir_else(r->b, choice);
    copy_as_arm(r, loop, true);
    return rewrite_set_all(r, loop->results, ir_end(r->b, choice));
}

// A brief loop counts on those inside it to watch the flag, unless it has only a few trips.
static bool split_op(rewriter *r, const ir_value *op) {
    splitter *self = r->context;
    if (op->op != IR_LOOP && op->op != IR_FOREACH) return false;
    bool may_split = self->may_split, is_brief = op->op == IR_LOOP && (op->index || op->part == IR_BOUNDED);
    if (op->op == IR_LOOP && may_split && !is_brief && split_loop(r, op)) return true;
    self->may_split =
        op->op == IR_FOREACH
        || (may_split && (!is_brief || (ir_is_const(op->operands[0]) && op->operands[0]->constant.i <= FEW_TRIPS)));
    rewrite_copy(r, op);
    self->may_split = may_split;
    return true;
}

ir_function *lower_split_short_loops(arena *memory, const ir_function *code) {
    splitter self = {.is_inner = NEW_ARRAY(memory, bool, code->value_count)};
    ir_builder b = ir_builder_new(memory);
    rewriter r = rewrite_begin(&b, code, split_op, &self);
    return rewrite_whole(&r);
}
