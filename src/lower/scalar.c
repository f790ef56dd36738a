// scalar.c: runs a foreach in order where vectors would only slow it down: where little else happens than loads from
// scattered places, which a vector has to make one by one anyway, and for its idle lanes too.
// So too where it moves records of so many scalars that their vectors would take minutes to compile.
#include "analysis/cost.h"
#include "analysis/uniform.h"
#include "lower/variant.h"
#include "passes/rewrite.h"

// How many simple scalar ops take as long as one lane of a gather, in a loop whose lanes leave at different trips.
enum { OPS_PER_GATHERED_LANE = 14 };
enum { LONGEST_PLAIN_RECORD = 32, MOST_SCALARS_MOVED = 400 }; // of longer records, by one element

typedef struct {
    const bool *varies;
    bool *is_scattered; // by id: it depends on data that varies
    uint64_t gathers, ops, moved;
} census;

static bool take_census(const ir_value *op, void *context) {
    census *self = context;
    bool is_scattered = op->op == IR_LOAD && self->varies[op->id];
    for (size_t i = 0; i < op->operand_count; i++) is_scattered |= self->is_scattered[op->operands[i]->id];
    self->is_scattered[op->id] = is_scattered;
    VEC_EACH (result, op->results) self->is_scattered[(*result)->id] = self->varies[(*result)->id];
    if (op->op == IR_LOOP)
        VEC_EACH (arg, op->blocks[0]->args) self->is_scattered[(*arg)->id] = self->varies[(*arg)->id];
    return false;
}

static bool count_op(const ir_value *op, void *context) {
    census *self = context;
    self->gathers +=
        op->op == IR_LOAD && op->array->space == IR_SPACE_BUFFER && self->is_scattered[op->operands[0]->id];
    self->ops += ir_op_cost(op);
    return false;
}

static bool count_in_diverging_loop(const ir_value *op, void *context) {
    census *self = context;
    if (op->op == IR_LOOP && self->varies[op->operands[0]->id]) ir_any(op->blocks[0], count_op, self);
    return false;
}

static bool mostly_gathers(census *self, const ir_block *body) {
    self->gathers = self->ops = 0;
    ir_any(body, take_census, self);
    ir_any(body, count_in_diverging_loop, self);
    return self->gathers * OPS_PER_GATHERED_LANE > self->ops;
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

static bool choose_order(rewriter *r, const ir_value *op) {
    if (op->op != IR_FOREACH || ir_contains(op->blocks[0], IR_BARRIER) || ir_contains(op->blocks[0], IR_SHUFFLE))
        return false;
    if (!moves_long_records(r->context, op->blocks[0]) && !mostly_gathers(r->context, op->blocks[0])) return false;
    ir_value in_order = *op;
    in_order.index = IR_IN_ORDER;
    rewrite_copy(r, &in_order);
    return true;
}

const ir_function *lower_choose_scalar(arena *memory, const ir_function *code) {
    census self = {.varies = ir_find_varying(memory, code), .is_scattered = NEW_ARRAY(memory, bool, code->value_count)};
    if (!ir_contains(&code->body, IR_LOOP) && !moves_long_records(&self, &code->body)) return code;
    ir_builder b = ir_builder_new(memory);
    rewriter r = rewrite_begin(&b, code, choose_order, &self);
    return rewrite_whole(&r);
}
