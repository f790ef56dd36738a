// clamps.c: where elements run one by one, as the rows of a sparse matrix or the steps of a scan do, an address is
// tested before it is clamped. Most are inside, and a branch is one instruction for the clamp's five.
#include "backend/cpu/emit.h"

enum { DEEPEST_ADDRESS = 4 };

// What min(max(x, 0), last) clamps, or NULL.
static const ir_value *clamped_by(const ir_value *op) {
    bool matches = op->op == IR_MIN && op->operands[0]->op == IR_MAX && ir_is_int(op->operands[0]->operands[1], 0);
    return matches ? op->operands[0]->operands[0] : NULL;
}

static void mark_clamps(cpu_emitter *e, const ir_value *address, int depth) {
    if (clamped_by(address)) e->values[address->id].is_idle_clamp = true;
    for (size_t i = 0; i < 2 && (address->op == IR_ADD || address->op == IR_MUL) && depth < DEEPEST_ADDRESS; i++)
        mark_clamps(e, address->operands[i], depth + 1);
}

static bool mark_clamps_of_load(const ir_value *op, void *context) {
    if (op->op == IR_LOAD) mark_clamps(context, op->operands[0], 0);
    return false;
}

void cpu_find_idle_clamps(cpu_emitter *e, const ir_block *body) { ir_any(body, mark_clamps_of_load, e); }

LLVMValueRef cpu_clamp_by_branch(const cpu_emitter *e, const ir_value *op) {
    LLVMValueRef x = cpu_scalar(e, clamped_by(op)), last = cpu_scalar(e, op->operands[1]), zero = cpu_int_like(x, 0);
    LLVMValueRef length = LLVMBuildAdd(e->b, last, cpu_int_like(last, 1), "");
    length = cpu_compute(e, IR_MAX, op->type, op->type, (LLVMValueRef[]){length, zero});
    cpu_branch branch = cpu_fork(e, LLVMBuildICmp(e->b, LLVMIntULT, x, length, ""), CPU_LIKELY);
    cpu_fork_else(e, &branch);
    LLVMValueRef clamped =
        cpu_compute(e, IR_MIN, op->type, op->type, (LLVMValueRef[]){cpu_scalar(e, op->operands[0]), last});
    cpu_join(e, &branch);
    return cpu_merge(e, &branch, x, clamped);
}
