// settle.c: intervals over a stage's body, from the ranges of what it reads. A launch's own intervals would lose those
// in shuffles, memory and loops.
#include "lower/gpu/patch.h"

typedef struct {
    const patch_shape *shape;
    bool assumes_small;
    interval *ranges; // by id
    bool *is_settled;
    size_t settled;
} prover;

static interval range_of(const prover *self, const ir_value *value) {
    return ir_is_const(value) || value->op == IR_RESULT ? interval_at_best(value) : self->ranges[value->id];
}

static interval range_of_read(const prover *self, const ir_value *read) {
    const plan_ring *ring = &self->shape->tiling->rings[read->index];
    if (ring->mask) return (interval){0, ring->mask};
    if (ring->depth) return interval_of_storage(ring->layout.parts[read->part].storage);
    bool is_small = self->assumes_small && read->type == IR_I32 && self->shape->is_held[read->index];
    return is_small ? (interval){0, PATCH_SMALL} : interval_of_type(read->type);
}

static bool prove_op(const ir_value *op, void *context) {
    prover *self = context;
    interval operands[3] = {0};
    for (size_t i = 0; i < MIN(op->operand_count, COUNT_OF(operands)); i++)
        operands[i] = range_of(self, op->operands[i]);
    self->ranges[op->id] = ir_is_pure(op->op)  ? interval_of_op(op, operands[0], operands[1], operands[2])
                           : op->op == IR_READ ? range_of_read(self, op)
                                               : interval_of_type(op->type);
    self->settled += self->is_settled[op->id] = op->op == IR_CHECK && !operands[0].high;
    return false;
}

static prover prove(arena *memory, const patch_shape *shape, const ir_function *body, bool assumes_small) {
    prover self = {shape, assumes_small, NEW_ARRAY(memory, interval, body->value_count),
                   NEW_ARRAY(memory, bool, body->value_count), 0};
    ir_any(&body->body, prove_op, &self);
    return self;
}

const bool *patch_settle_checks(arena *memory, const patch_shape *shape, const plan_stage *stage, bool *assumes_small) {
    prover known = prove(memory, shape, stage->body, false);
    if (!assumes_small) return known.is_settled;
    prover assumed = prove(memory, shape, stage->body, true);
    *assumes_small = assumed.settled > known.settled;
    return assumed.is_settled;
}
