// scalar.c: runs a foreach in order where vectors would only slow it down: where little else happens than loads from
// scattered places, which a vector has to make one by one anyway, and for its idle lanes too.
// So too where it moves records of so many scalars that their vectors would take minutes to compile.
#include "analysis/cost.h"
#include "analysis/uniform.h"
#include "lower/variant.h"
#include "passes/rewrite.h"

// How many simple scalar ops take as long as one lane of a gather, in a loop whose lanes leave at different trips.
enum { OPS_PER_GATHERED_LANE = 14 };
// Likewise where no lane idles, for a gather and the transposing of the lists that its index and its weight come from.
enum { OPS_PER_LISTED_LANE = 20, SHORTEST_LIST = 5 };
enum { LONGEST_PLAIN_RECORD = 32, MOST_SCALARS_MOVED = 400 }; // of longer records, by one element

typedef struct {
    const bool *varies;
    bool *is_scattered; // by id: it depends on data that varies
    bool *is_strided;   // by id: it is far apart in neighbouring lanes
    bool *is_listed;    // by id: it depends on a list that the element has to itself
    uint64_t gathers, listed, ops, moved;
} census;

static void follow_lists(census *self, const ir_value *op) {
    if (!self->varies[op->id]) return;
    if (op->op == IR_LOAD) {
        bool is_long = op->array->layout.count >= SHORTEST_LIST
                       && ir_storages[op->array->layout.parts[op->part].storage].bytes >= 4;
        self->is_listed[op->id] = is_long || self->is_strided[op->operands[0]->id];
        return;
    }
    const ir_value *factor = op->op == IR_MUL ? op->operands[1] : NULL;
    bool keeps_stride = op->op == IR_ADD || op->op == IR_MIN || op->op == IR_MAX || op->op == IR_CONVERT;
    self->is_strided[op->id] =
        factor && !self->is_scattered[op->id] && (!ir_is_const(factor) || factor->constant.i >= SHORTEST_LIST);
    for (size_t i = 0; i < op->operand_count; i++) {
        self->is_strided[op->id] |= keeps_stride && self->is_strided[op->operands[i]->id];
        self->is_listed[op->id] |= self->is_listed[op->operands[i]->id];
    }
}

static bool take_census(const ir_value *op, void *context) {
    census *self = context;
    bool is_scattered = op->op == IR_LOAD && self->varies[op->id];
    for (size_t i = 0; i < op->operand_count; i++) is_scattered |= self->is_scattered[op->operands[i]->id];
    self->is_scattered[op->id] = is_scattered;
    follow_lists(self, op);
    VEC_EACH (result, op->results) self->is_scattered[(*result)->id] = self->varies[(*result)->id];
    if (op->op == IR_LOOP)
        VEC_EACH (arg, op->blocks[0]->args) self->is_scattered[(*arg)->id] = self->varies[(*arg)->id];
    return false;
}

static bool count_op(const ir_value *op, void *context) {
    census *self = context;
    bool is_load = op->op == IR_LOAD && op->array->space == IR_SPACE_BUFFER;
    self->gathers += is_load && self->is_scattered[op->operands[0]->id];
    self->listed += is_load && op->array->layout.count == 1 && self->is_listed[op->operands[0]->id];
    self->ops += ir_op_cost(op);
    return false;
}

static bool count_in_diverging_loop(const ir_value *op, void *context) {
    census *self = context;
    if (op->op == IR_LOOP && self->varies[op->operands[0]->id]) ir_any(op->blocks[0], count_op, self);
    return false;
}

static bool count_in_loop(const ir_value *op, void *context) {
    if (op->op == IR_LOOP) ir_any(op->blocks[0], count_op, context);
    return false;
}

static bool mostly_gathers(census *self, const ir_block *body) {
    self->gathers = self->ops = 0;
    ir_any(body, take_census, self);
    ir_any(body, count_in_diverging_loop, self);
    if (self->gathers * OPS_PER_GATHERED_LANE > self->ops) return true;
    self->listed = self->ops = 0;
    ir_any(body, ir_contains(body, IR_LOOP) ? count_in_loop : count_op, self);
    return self->listed * OPS_PER_LISTED_LANE > self->ops;
}

static bool count_moved(const ir_value *op, void *context) {
    census *self = context;
    if (!ir_has_array(op->op) || op->array->layout.count <= LONGEST_PLAIN_RECORD || !self->varies[op->id]) return false;
    self->moved += op->op == IR_STORE ? op->array->layout.count : 1;
    return self->moved > MOST_SCALARS_MOVED;
}

static bool moves_long_records(census *self, const ir_block *block) {
    self->moved = 0;
    return ir_any(block, count_moved, self);
}

static bool is_better_in_order(const ir_value *op, void *context) {
    if (op->op != IR_FOREACH || ir_contains(op->blocks[0], IR_BARRIER) || ir_contains(op->blocks[0], IR_SHUFFLE))
        return false;
    return moves_long_records(context, op->blocks[0]) || mostly_gathers(context, op->blocks[0]);
}

static bool choose_order(rewriter *r, const ir_value *op) {
    if (!is_better_in_order(op, r->context)) return false;
    ir_value in_order = *op;
    in_order.index = IR_IN_ORDER;
    rewrite_copy(r, &in_order);
    return true;
}

const ir_function *lower_choose_scalar(arena *memory, const ir_function *code) {
    census self = {.varies = ir_find_varying(memory, code),
                   .is_scattered = NEW_ARRAY(memory, bool, code->value_count),
                   .is_strided = NEW_ARRAY(memory, bool, code->value_count),
                   .is_listed = NEW_ARRAY(memory, bool, code->value_count)};
    if (!ir_any(&code->body, is_better_in_order, &self)) return code;
    ir_builder b = ir_builder_new(memory);
    rewriter r = rewrite_begin(&b, code, choose_order, &self);
    return rewrite_whole(&r);
}
