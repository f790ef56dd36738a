// folds.c: where an element does little but fold a row of its own, as for a dot product of integers, or fill one,
// the vectors run along that row instead of across the elements, which then run in order. Needs the loops' marks.
// A sum that is checked is taken without its checks, beside the weight of its terms. If that is too small for any order
// of them to overflow, it stands; otherwise the loop runs again as it was written.
#include "analysis/folds.h"

#include "analysis/affine.h"
#include "analysis/cost.h"
#include "analysis/uniform.h"
#include "lower/variant.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

#include <string.h>

enum {
    LARGEST_FOLD = 96,
    MOST_FOLDS = 8,               // of a launch
    MOST_OTHER_OPS = 80,          // of an element, since they will be scalar
    MOST_WEIGHED_TRIPS = 1 << 24, // so that weights cannot wrap
};

typedef struct {
    arena *memory;
    const bool *varies;
    bool *is_inner;                 // by id: it is part of a loop that may be a fold
    bool *is_chosen;                // by id: a foreach that is to run in order, or a fold in one
    const ir_value *foreach, *loop; // that are being looked at
    size_t count;
    ir_fold fold;             // that is being copied without its checks
    const ir_array **weights; // then, a variable for each of its totals
    const ir_value *tested;   // and the last test for overflow
    const ir_block *tested_in;
} folder;

static bool follows_trip(const folder *self, const ir_value *index, bool may_be_clamped) {
    return ir_follows_trip(index, (ir_trip_query){ir_is_marked, self->is_inner, may_be_clamped, false});
}

static bool touches_elsewhere(const ir_value *op, void *context) {
    const ir_value *store = context;
    return ir_has_array(op->op) && op->array == store->array && op->operands[0] != store->operands[0];
}

static bool loads_from(const ir_value *op, void *array) { return op->op == IR_LOAD && op->array == array; }

// A check beside an update in place may need the exact form, whose loops stay scalar.
static bool stores_to_own_place(const folder *self, const ir_value *store) {
    const ir_block *element = self->foreach->blocks[0];
    return store->array->space == IR_SPACE_BUFFER && follows_trip(self, store->operands[0], false)
           && !ir_any(self->loop->blocks[0], touches_elsewhere, (void *)store)
           && !(ir_contains(element, IR_CHECK) && ir_any(element, loads_from, (void *)store->array));
}

static bool resists_vectors(const ir_value *op, void *context) {
    const folder *self = context;
    if (op->op == IR_STORE) return !stores_to_own_place(self, op);
    if (op->op != IR_LOAD) return !ir_is_pure(op->op) && op->op != IR_IF && op->op != IR_CHECK;
    const ir_value *index = op->operands[0];
    return op->array->space == IR_SPACE_LOCAL || (self->is_inner[index->id] && !follows_trip(self, index, true));
}

// A foreach that comes in blocks shares its rows, which repays transposing them if they are of words.
static bool walks_own_row(const ir_value *op, void *context) {
    const folder *self = context;
    return ir_has_array(op->op) && self->is_inner[op->operands[0]->id] && ir_has_stride(self->varies, op->operands[0])
           && (!self->foreach->part || op->array->layout.bytes < 4);
}

static bool suits_vectors(folder *self, const ir_value *op) {
    if (op->op != IR_LOOP || op->part != IR_MANY_TRIPS || self->count == MOST_FOLDS) return false;
    const ir_block *body = op->blocks[0];
    if (ir_contains(body, IR_LOOP) || ir_size(body) > LARGEST_FOLD) return false;
    self->loop = op;
    ir_mark_inside(op, self->is_inner);
    return !ir_any(body, resists_vectors, self) && ir_find_fold(self->memory, op, &(ir_fold){0});
}

static void choose(folder *self, const ir_value *loop) {
    self->is_chosen[loop->id] = true;
    self->count++;
}

// Chooses the block's folds along rows. Returns the cost of the rest, of which a loop without one is too much.
static uint64_t choose_row_folds(folder *self, const ir_block *block) {
    uint64_t cost = 0;
    VEC_EACH (item, block->code) {
        const ir_value *op = *item;
        size_t before = self->count;
        if (op->op == IR_BARRIER || op->op == IR_SHUFFLE) return MOST_OTHER_OPS + 1;
        if (suits_vectors(self, op) && ir_any(op->blocks[0], walks_own_row, self)) {
            choose(self, op);
            continue;
        }
        cost += ir_op_cost(op);
        for (size_t i = 0; i < 2 && op->blocks[i]; i++) cost += choose_row_folds(self, op->blocks[i]);
        if (op->op == IR_LOOP && self->count == before) return MOST_OTHER_OPS + 1;
    }
    return cost;
}

static bool choose_if_scalar(const ir_value *op, void *context) {
    folder *self = context;
    if (suits_vectors(self, op) && !ir_varies_within(self->varies, op)) choose(self, op);
    return false;
}

static bool unchoose(const ir_value *op, void *is_chosen) { return ((bool *)is_chosen)[op->id] = false; }

// A fold that would be scalar anyway has nothing to lose.
static bool choose_in_foreach(const ir_value *op, void *context) {
    folder *self = context;
    if (op->op != IR_FOREACH) return false;
    size_t before = self->count;
    self->foreach = op;
    self->is_chosen[op->id] = choose_row_folds(self, op->blocks[0]) <= MOST_OTHER_OPS && self->count > before;
    if (self->is_chosen[op->id]) return false;
    ir_any_in(op, unchoose, self->is_chosen);
    self->count = before;
    ir_any(op->blocks[0], choose_if_scalar, self);
    return false;
}

// An I64 that is at least the size of the number, in units of which its type holds 2^31.
static ir_value *weight_of(ir_builder *b, ir_value *number) {
    ir_value *size = ir_binary(b, IR_MAX, number, ir_binary(b, IR_SUB, ir_int(b, number->type, 0), number));
    if (number->type == IR_I32) return ir_cast(b, IR_ZERO_EXTEND, IR_I64, size);
    return ir_binary_int(b, IR_ADD, ir_binary_int(b, IR_USHR, size, 32), 1);
}

// Every term counts, since one that wraps freely may lead a checked one to overflow. A sum follows its test, if any.
static bool weigh_instead(rewriter *r, const ir_value *op) {
    folder *self = r->context;
    ir_builder *b = r->b;
    size_t total;
    const ir_value *term = ir_fold_summand(&self->fold, op, &total), *test = self->tested;
    if (!term || !self->fold.can_fail[total]) return false;
    bool is_test = op->type == IR_BOOL;
    bool is_weighed = test && self->tested_in == b->block && test->operands[0] == op->operands[0]
                      && test->operands[1] == op->operands[1];
    self->tested = is_test ? op : NULL;
    self->tested_in = b->block;
    if (!is_weighed) {
        ir_value *so_far = ir_load(b, self->weights[total], ir_i32(b, 0), 0);
        ir_store(b, self->weights[total], ir_i32(b, 0),
                 ir_binary(b, IR_ADD, so_far, weight_of(b, rewrite_get(r, term))));
    }
    return is_test && rewrite_set(r, op, ir_bool(b, false));
}

static ir_value **copy_loop(rewriter *r, const ir_value *loop, uint32_t mark) {
    ir_region copy = rewrite_open(r, loop);
    copy.op->part = mark;
    rewrite_block(r, loop->blocks[0]);
    return rewrite_close(r, loop, copy);
}

static void copy_weighing(rewriter *r, const ir_value *loop) {
    folder *self = r->context;
    ir_builder *b = r->b;
    size_t count = loop->results.count;
    self->weights = NEW_ARRAY(self->memory, const ir_array *, count);
    for (size_t i = 0; i < count; i++) {
        self->weights[i] = ir_local(b, IR_I64, 1);
        ir_value *initial = rewrite_get(r, loop->operands[i + 1]);
        ir_store(b, self->weights[i], ir_i32(b, 0), self->fold.can_fail[i] ? weight_of(b, initial) : ir_i64(b, 0));
    }
    ir_value **totals = copy_loop(r, loop, IR_FOLDS), *trips = rewrite_get(r, loop->operands[0]);
    ir_value *is_heavy = ir_binary(b, IR_LT, ir_int(b, trips->type, MOST_WEIGHED_TRIPS), trips);
    for (size_t i = 0; i < count; i++) {
        ir_value *weight = ir_load(b, self->weights[i], ir_i32(b, 0), 0);
        is_heavy = ir_binary(b, IR_OR, is_heavy, ir_binary(b, IR_LT, ir_i64(b, INT32_MAX), weight));
    }
    self->weights = NULL;
    ir_region choice = ir_begin_if(b, is_heavy);
    choice.op->rare = true;
    ir_value **checked = copy_loop(r, loop, 0);
    for (size_t i = 0; i < count; i++) ir_yield(b, checked[i]);
    ir_else(b, choice);
    for (size_t i = 0; i < count; i++) ir_yield(b, totals[i]);
    rewrite_set_all(r, loop->results, ir_end(b, choice));
}

static bool turn_op(rewriter *r, const ir_value *op) {
    folder *self = r->context;
    if (self->weights) return weigh_instead(r, op);
    if (!self->is_chosen[op->id]) return false;
    if (op->op == IR_FOREACH) {
        ir_value in_order = *op;
        in_order.index = IR_IN_ORDER;
        rewrite_copy(r, &in_order);
    } else if (ir_find_fold(self->memory, op, &self->fold) && memchr(self->fold.can_fail, true, op->results.count)) {
        copy_weighing(r, op);
    } else {
        copy_loop(r, op, IR_FOLDS);
    }
    return true;
}

static bool has_many_trips(const ir_value *op, void *context) {
    (void)context;
    return op->op == IR_LOOP && op->part == IR_MANY_TRIPS;
}

const ir_function *lower_turn_folds(arena *memory, const ir_function *code) {
    if (!ir_any(&code->body, has_many_trips, NULL)) return code;
    const ir_function *simple = ir_optimize(memory, code);
    folder self = {.memory = memory,
                   .varies = ir_find_varying(memory, simple),
                   .is_inner = NEW_ARRAY(memory, bool, simple->value_count),
                   .is_chosen = NEW_ARRAY(memory, bool, simple->value_count)};
    ir_any(&simple->body, choose_in_foreach, &self);
    if (!self.count) return code;
    ir_builder b = ir_builder_new(memory);
    rewriter r = rewrite_begin(&b, simple, turn_op, &self);
    return rewrite_whole(&r);
}
