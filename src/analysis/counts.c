// counts.c: follows each loop's count back to params.
#include "analysis/counts.h"

#include "analysis/workload.h"

enum { DEEPEST_COUNT = 5 };
_Static_assert((int)DEEPEST_COUNT <= (int)IR_DEEPEST_COUNT, "the host must be able to work out what is from params");

typedef struct {
    arena *memory;
    size_t param_count;
    bool *counts;
} finder;

static bool is_from_params(const ir_value *value, int depth) {
    if (value->op == IR_PARAM || ir_is_const(value)) return ir_is_integer(value->type);
    if (!ir_is_pure(value->op) || ir_is_float(value->type) || depth == DEEPEST_COUNT) return false;
    for (size_t i = 0; i < value->operand_count; i++)
        if (!is_from_params(value->operands[i], depth + 1)) return false;
    return true;
}

bool ir_is_from_params(const ir_value *value) { return is_from_params(value, 0); }

static void mark_params(finder *self, const ir_value *value) {
    for (size_t i = 0; i < value->operand_count; i++) mark_params(self, value->operands[i]);
    if (value->op != IR_PARAM) return;
    if (!self->counts) self->counts = NEW_ARRAY(self->memory, bool, self->param_count);
    self->counts[value->index] = true;
}

static bool visit(const ir_value *op, void *self) {
    if (op->op == IR_LOOP && ir_is_from_params(op->operands[0])) mark_params(self, op->operands[0]);
    return false;
}

const bool *ir_find_counting_params(arena *memory, const ir_kernel *kernel) {
    finder self = {memory, kernel->params.count, NULL};
    ir_any(&kernel->body->body, visit, &self);
    return self.counts;
}
