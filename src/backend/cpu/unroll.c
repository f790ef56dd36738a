// unroll.c: the lanes of a group are few enough to be written out, vector by vector. What they compute from their
// numbers alone is then constant, so a vector runs only its own side of a choice, and a fixed order is fixed shuffles.
#include "backend/cpu/emit.h"

enum { MOST_UNROLLED_OPS = 640, UNROLLING_BUDGET = 3200 }; // of one foreach, in all its vectors; of a launch

typedef struct {
    const cpu_emitter *e;
    const ir_lanes *known;
    bool decides, spreads;
    size_t ops; // that remain
} survey;

// Within a vector a mask does as well as a constant.
static bool decides_whole_vectors(const survey *self, const ir_value *condition) {
    if (!ir_lanes_know(self->known, condition)) return false;
    const ir_scalar *outcomes = ir_lanes_evaluate(self->known, condition);
    size_t mixed = 0, lanes = self->e->lanes;
    for (size_t first = 0; first < self->known->count; first += lanes) {
        size_t ones = 0;
        for (size_t lane = 0; lane < lanes; lane++) ones += outcomes[first + lane].u;
        mixed += ones && ones < lanes;
    }
    return 2 * mixed * lanes < self->known->count;
}

// A rotation, say, in which some vector wraps around.
static bool loads_unevenly(const survey *self, const ir_value *op) {
    if (op->op != IR_LOAD || op->array->space != IR_SPACE_SHARED || !ir_lanes_know(self->known, op->operands[0]))
        return false;
    const ir_scalar *places = ir_lanes_evaluate(self->known, op->operands[0]);
    size_t lanes = self->e->lanes;
    for (size_t lane = lanes; lane < self->known->count; lane++)
        if (places[lane].u - places[lane - lane % lanes].u != places[lane % lanes].u - places[0].u) return true;
    return false;
}

static bool survey_op(const ir_value *op, void *context) {
    survey *self = context;
    if (!cpu_varies(self->e, op) || ir_lanes_know(self->known, op)) return false;
    self->spreads |= ir_lanes_spread(self->known, op);
    self->decides |= (op->op == IR_IF || op->op == IR_SELECT) && decides_whole_vectors(self, op->operands[0]);
    self->decides |= loads_unevenly(self, op);
    return ++self->ops > MOST_UNROLLED_OPS;
}

bool cpu_unrolls(cpu_emitter *e, const ir_lanes *known, const ir_block *body, unsigned *parts) {
    size_t vectors = known->count / e->lanes;
    if (vectors < 2 || known->count % e->lanes) return false;
    survey found = {.e = e, .known = known};
    ir_any(body, survey_op, &found);
    size_t ops = found.ops * vectors;
    if (ops > MOST_UNROLLED_OPS || !(found.spreads || (found.decides && e->unrolled_ops + ops <= UNROLLING_BUDGET)))
        return false;
    e->unrolled_ops += ops;
    *parts = found.spreads ? (unsigned)MIN(vectors & -vectors, CPU_MOST_PARTS) : 1;
    return true;
}

bool cpu_emit_known(const cpu_emitter *e, const ir_value *op, unsigned part, cpu_lanes *result) {
    if (!e->known || !ir_lanes_know(e->known, op)) return false;
    const ir_scalar *scalars =
        ir_lanes_evaluate(e->known, op) + LLVMConstIntGetZExtValue(e->done) + (size_t)part * e->lanes;
    LLVMValueRef constants[CPU_MOST_LANES];
    int32_t *offsets = NEW_ARRAY(e->memory, int32_t, e->lanes);
    bool is_pattern = ir_is_integer(op->type);
    for (unsigned lane = 0; lane < e->lanes; lane++) {
        constants[lane] = cpu_constant(e, op->type, scalars[lane]);
        offsets[lane] = (int32_t)scalars[lane].i;
        is_pattern &= scalars[lane].i >= -CPU_LARGEST_OFFSET && scalars[lane].i <= CPU_LARGEST_OFFSET;
    }
    LLVMValueRef vector = LLVMConstVector(constants, e->lanes);
    *result = is_pattern ? cpu_with_offsets(e, op->type, offsets)
                         : (cpu_lanes){.vector = op->type == IR_BOOL ? cpu_from_condition(e, vector) : vector};
    return true;
}
