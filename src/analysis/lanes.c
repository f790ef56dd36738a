// lanes.c: finds the known values in one walk, and evaluates only those that are asked for.
#include "analysis/lanes.h"

enum { DEEPEST = 64, NARROWEST_SPREAD = 4 };

typedef struct {
    uint32_t depth;
    ir_scalar *scalars;
} known_value;

static known_value *find(const ir_lanes *self, const ir_value *value) {
    return table_find(&self->values, &value->id, sizeof value->id);
}

static void remember(ir_lanes *self, const ir_value *value, uint32_t depth) {
    known_value *known = NEW(self->memory, known_value);
    known->depth = depth;
    *table_slot(self->memory, &self->values, &value->id, sizeof value->id) = known;
}

static bool note_op(const ir_value *op, void *context) {
    if (!ir_is_pure(op->op) && (op->op != IR_LOAD || op->array->space != IR_SPACE_TABLE)) return false;
    uint32_t depth = 0;
    for (size_t i = 0; i < op->operand_count; i++) {
        if (ir_is_const(op->operands[i])) continue;
        const known_value *operand = find(context, op->operands[i]);
        if (!operand || operand->depth == DEEPEST) return false;
        depth = MAX(depth, operand->depth);
    }
    remember(context, op, depth + 1);
    return false;
}

ir_lanes ir_lanes_of(arena *memory, const ir_value *foreach) {
    ir_lanes self = {.memory = memory};
    const ir_value *end = foreach->operands[1];
    if (foreach->index == IR_IN_ORDER || !ir_is_int(foreach->operands[0], 0) || !ir_is_const(end)
        || end->constant.u > IR_MOST_LANES)
        return self;
    self.count = end->constant.u;
    remember(&self, foreach->blocks[0]->args.items[0], 0);
    ir_any(foreach->blocks[0], note_op, &self);
    return self;
}

bool ir_lanes_know(const ir_lanes *lanes, const ir_value *value) { return !ir_is_const(value) && find(lanes, value); }

static ir_scalar evaluate(const ir_value *op, const ir_scalar *v, size_t lane) {
    if (op->op == IR_ARG) return (ir_scalar){.u = lane};
    if (op->op == IR_LOAD) return op->array->table[v[0].u < op->array->length ? v[0].u : 0]; // outside, it is idle
    return ir_eval(op->op, op->operands[0]->type, op->type, v[0], v[1], v[2]);
}

const ir_scalar *ir_lanes_evaluate(const ir_lanes *lanes, const ir_value *known) {
    known_value *found = find(lanes, known);
    if (found->scalars) return found->scalars;
    const ir_scalar *operands[3] = {0};
    for (size_t i = 0; i < known->operand_count; i++)
        if (!ir_is_const(known->operands[i])) operands[i] = ir_lanes_evaluate(lanes, known->operands[i]);
    found->scalars = NEW_ARRAY(lanes->memory, ir_scalar, lanes->count);
    for (size_t lane = 0; lane < lanes->count; lane++) {
        ir_scalar v[3] = {0};
        for (size_t i = 0; i < known->operand_count; i++)
            v[i] = operands[i] ? operands[i][lane] : known->operands[i]->constant;
        found->scalars[lane] = evaluate(known, v, lane);
    }
    return found->scalars;
}

bool ir_lanes_spread(const ir_lanes *lanes, const ir_value *op) {
    if (op->op != IR_LOAD || op->array->space != IR_SPACE_SHARED || !ir_lanes_know(lanes, op->operands[0]))
        return false;
    const ir_scalar *places = ir_lanes_evaluate(lanes, op->operands[0]);
    size_t jumps = 0;
    for (size_t lane = 1; lane < lanes->count; lane++) {
        uint64_t apart = places[lane].u - places[lane - 1].u;
        jumps += MIN(apart, -apart) >= NARROWEST_SPREAD;
    }
    return 2 * jumps > lanes->count;
}
