// ir.c: small questions about a function, which never change it.
#include "ir/ir.h"

bool ir_any_in(const ir_value *op, bool (*visit)(const ir_value *, void *), void *context) {
    if (visit(op, context)) return true;
    for (size_t i = 0; i < COUNT_OF(op->blocks); i++)
        if (op->blocks[i] && ir_any(op->blocks[i], visit, context)) return true;
    return false;
}

bool ir_any(const ir_block *block, bool (*visit)(const ir_value *, void *), void *context) {
    VEC_EACH (op, block->code)
        if (ir_any_in(*op, visit, context)) return true;
    return false;
}

static bool has_op(const ir_value *value, void *op) { return value->op == *(ir_op *)op; }

bool ir_contains(const ir_block *block, ir_op op) { return ir_any(block, has_op, &op); }

static bool count_op(const ir_value *value, void *count) {
    (void)value;
    ++*(size_t *)count;
    return false;
}

size_t ir_size(const ir_block *block) {
    size_t count = 0;
    ir_any(block, count_op, &count);
    return count;
}

static bool mark(const ir_value *op, void *context) {
    bool *marks = context;
    marks[op->id] = true;
    VEC_EACH (result, op->results) marks[(*result)->id] = true;
    if (op->blocks[0])
        VEC_EACH (arg, op->blocks[0]->args) marks[(*arg)->id] = true;
    return false;
}

void ir_mark_inside(const ir_value *region, bool *marks) {
    VEC_EACH (arg, region->blocks[0]->args) marks[(*arg)->id] = true;
    ir_any(region->blocks[0], mark, marks);
}
