// order_free.c: each scalar must be one exact, associative and commutative op on its own two arguments.
#include "analysis/order_free.h"

#include "analysis/interval.h"

static bool joins(const ir_function *merge, const ir_value *op, size_t scalar) {
    const ir_value *left = merge->body.args.items[scalar];
    const ir_value *right = merge->body.args.items[merge->body.yields.count + scalar];
    return op->operand_count == 2
           && ((op->operands[0] == left && op->operands[1] == right)
               || (op->operands[0] == right && op->operands[1] == left));
}

bool ir_is_order_free(ir_op op) {
    return op == IR_ADD || op == IR_MIN || op == IR_MAX || op == IR_FMIN || op == IR_FMAX || op == IR_AND || op == IR_OR
           || op == IR_XOR;
}

static bool cannot_fail(const ir_function *merge, const ir_value *check, ir_list leaf, int64_t count) {
    const ir_value *test = check->operands[0];
    for (size_t i = 0; i < leaf.count && test->op == IR_ADD_OVERFLOWS; i++) {
        if (!joins(merge, test, i) || merge->body.yields.items[i]->op != IR_ADD) continue;
        int64_t most = ir_type_max(leaf.items[i]->type) / count;
        return interval_within(interval_at_best(leaf.items[i]), (interval){-most, most});
    }
    return false;
}

const ir_op *ir_order_free_ops(arena *memory, const ir_function *merge, ir_list leaf, int64_t count) {
    ir_op *ops = NEW_ARRAY(memory, ir_op, leaf.count);
    for (size_t i = 0; i < leaf.count; i++) {
        const ir_value *merged = merge->body.yields.items[i];
        if (!ir_is_order_free(merged->op) || !joins(merge, merged, i)) return NULL;
        ops[i] = merged->op;
    }
    VEC_EACH (op, merge->body.code)
        if (!ir_is_pure((*op)->op) && !((*op)->op == IR_CHECK && cannot_fail(merge, *op, leaf, count))) return NULL;
    return ops;
}

ir_scalar ir_order_free_identity(ir_op op, ir_type type) {
    if (op == IR_MIN || op == IR_FMIN) return ir_combine_identity(IR_COMBINE_MIN, type);
    if (op == IR_MAX || op == IR_FMAX) return ir_combine_identity(IR_COMBINE_MAX, type);
    return (ir_scalar){.i = op != IR_AND ? 0 : type == IR_BOOL ? 1 : -1};
}
