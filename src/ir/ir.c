// ir.c: small questions about a function, which never change it.
#include "ir/ir.h"

ir_scalar ir_combine_identity(ir_combine combine, ir_type type) {
    if (combine == IR_COMBINE_SUM) return ir_is_float(type) ? ir_make_real(type, -0.0) : ir_make_int(type, 0);
    if (ir_is_float(type)) return ir_canonical_nan(type);
    return ir_make_int(type, combine == IR_COMBINE_MIN ? ir_type_max(type) : ir_type_min(type));
}

ir_op ir_combine_op(ir_combine combine, ir_type type) {
    switch (combine) {
    case IR_COMBINE_SUM: return ir_is_float(type) ? IR_FADD : IR_ADD;
    case IR_COMBINE_MIN: return ir_is_float(type) ? IR_FMIN : IR_MIN;
    case IR_COMBINE_MAX: return ir_is_float(type) ? IR_FMAX : IR_MAX;
    case IR_COMBINE_LAST:
    case IR_COMBINE_CAS: break;
    }
    UNREACHABLE();
}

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

ir_scalar ir_combine_identity_of(ir_combine combine, ir_storage storage) {
    if (storage != IR_AS_U32) return ir_combine_identity(combine, ir_storages[storage].stored);
    return ir_make_int(IR_I32, combine == IR_COMBINE_MIN ? -1 : 0);
}
