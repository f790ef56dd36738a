// masks.c: which lanes are active, and branches.
#include "backend/cpu/emit.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

LLVMValueRef cpu_to_condition(const cpu_emitter *e, LLVMValueRef bools) {
    if (cpu_element_bits(bools) == 1) return bools;
    return LLVMBuildICmp(e->b, LLVMIntSLT, bools, LLVMConstNull(LLVMTypeOf(bools)), "");
}

LLVMValueRef cpu_from_condition(const cpu_emitter *e, LLVMValueRef condition) {
    return cpu_is_vector(condition) ? LLVMBuildSExtOrBitCast(e->b, condition, cpu_vector_type(e, IR_BOOL), "")
                                    : condition;
}

LLVMValueRef cpu_mask_and(const cpu_emitter *e, LLVMValueRef mask, LLVMValueRef bools) {
    return mask ? LLVMBuildAnd(e->b, mask, bools, "") : bools;
}

LLVMValueRef cpu_mask_or_all(const cpu_emitter *e, LLVMValueRef mask) {
    return mask ? mask : LLVMConstAllOnes(cpu_vector_type(e, IR_BOOL));
}

static LLVMValueRef packed(const cpu_emitter *e, LLVMValueRef mask) {
    return LLVMBuildBitCast(e->b, cpu_to_condition(e, cpu_mask_or_all(e, mask)), cpu_int_type(e, e->lanes), "");
}

LLVMValueRef cpu_mask_bits(const cpu_emitter *e, LLVMValueRef mask) {
    return LLVMBuildZExt(e->b, packed(e, mask), cpu_int_type(e, 32), "");
}

LLVMValueRef cpu_all_active(const cpu_emitter *e, LLVMValueRef mask) {
    LLVMValueRef bits = packed(e, mask);
    return LLVMBuildICmp(e->b, LLVMIntEQ, bits, LLVMConstAllOnes(LLVMTypeOf(bits)), "");
}

LLVMValueRef cpu_any_active(const cpu_emitter *e, const cpu_mask *mask) {
    LLVMValueRef any = cpu_mask_or_all(e, mask->parts[0]);
    for (unsigned part = 1; part < e->parts; part++)
        any = LLVMBuildOr(e->b, any, cpu_mask_or_all(e, mask->parts[part]), "");
    LLVMValueRef bits = packed(e, any);
    return LLVMBuildICmp(e->b, LLVMIntNE, bits, LLVMConstNull(LLVMTypeOf(bits)), "");
}

LLVMValueRef cpu_blend(const cpu_emitter *e, LLVMValueRef mask, LLVMValueRef active, LLVMValueRef inactive) {
    return mask ? LLVMBuildSelect(e->b, cpu_to_condition(e, mask), active, inactive, "") : active;
}

LLVMBasicBlockRef cpu_new_block(const cpu_emitter *e) {
    return LLVMAppendBasicBlockInContext(e->context, e->function, "");
}

static void branch_to(const cpu_emitter *e, LLVMValueRef condition, LLVMBasicBlockRef yes, LLVMBasicBlockRef no,
                      cpu_odds odds) {
    LLVMValueRef branch = LLVMBuildCondBr(e->b, condition, yes, no);
    if (odds == CPU_EITHER) return;
    static const char name[] = "branch_weights";
    LLVMMetadataRef weights[] = {LLVMMDStringInContext2(e->context, name, strlen(name)),
                                 LLVMValueAsMetadata(cpu_i32(e, odds == CPU_LIKELY ? 1000 : 1)),
                                 LLVMValueAsMetadata(cpu_i32(e, odds == CPU_LIKELY ? 1 : 1000))};
    cpu_annotate(e, branch, "prof", weights, COUNT_OF(weights));
}

cpu_branch cpu_fork(const cpu_emitter *e, LLVMValueRef condition, cpu_odds odds) {
    LLVMBasicBlockRef first = cpu_new_block(e);
    cpu_branch branch = {.second = cpu_new_block(e), .join = cpu_new_block(e)};
    branch_to(e, condition, first, branch.second, odds);
    LLVMPositionBuilderAtEnd(e->b, first);
    return branch;
}

static LLVMBasicBlockRef leave_for(const cpu_emitter *e, LLVMBasicBlockRef target, LLVMBasicBlockRef next) {
    LLVMBasicBlockRef left = LLVMGetInsertBlock(e->b);
    LLVMBuildBr(e->b, target);
    LLVMPositionBuilderAtEnd(e->b, next);
    return left;
}

void cpu_fork_else(const cpu_emitter *e, cpu_branch *branch) {
    branch->ends[0] = leave_for(e, branch->join, branch->second);
}

void cpu_join(const cpu_emitter *e, cpu_branch *branch) {
    if (!branch->ends[0]) cpu_fork_else(e, branch);
    branch->ends[1] = leave_for(e, branch->join, branch->join);
}

LLVMValueRef cpu_merge(const cpu_emitter *e, cpu_branch *branch, LLVMValueRef first, LLVMValueRef second) {
    LLVMValueRef phi = LLVMBuildPhi(e->b, LLVMTypeOf(first), "");
    LLVMAddIncoming(phi, (LLVMValueRef[]){first, second}, branch->ends, 2);
    return phi;
}

cpu_cycle cpu_begin_cycle(const cpu_emitter *e) {
    cpu_cycle cycle = {.head = cpu_new_block(e), .exit = cpu_new_block(e)};
    cycle.before = leave_for(e, cycle.head, cycle.head);
    return cycle;
}

LLVMValueRef cpu_open_phi(const cpu_emitter *e, cpu_cycle *cycle, LLVMValueRef initial) {
    LLVMValueRef phi = LLVMBuildPhi(e->b, LLVMTypeOf(initial), "");
    LLVMAddIncoming(phi, &initial, &cycle->before, 1);
    return phi;
}

void cpu_continue_if(const cpu_emitter *e, const cpu_cycle *cycle, LLVMValueRef condition) {
    LLVMBasicBlockRef rest = cpu_new_block(e);
    branch_to(e, condition, rest, cycle->exit, CPU_EITHER);
    LLVMPositionBuilderAtEnd(e->b, rest);
}

void cpu_close_phi(const cpu_emitter *e, LLVMValueRef phi, LLVMValueRef next) {
    LLVMAddIncoming(phi, &next, (LLVMBasicBlockRef[]){LLVMGetInsertBlock(e->b)}, 1);
}

// A short loop that straddles two cache lines takes the processor's front end twice as long.
static void align_loop(const cpu_emitter *e, LLVMValueRef back_edge) {
    static const char name[] = "llvm.loop.align";
    LLVMMetadataRef option[] = {LLVMMDStringInContext2(e->context, name, strlen(name)),
                                LLVMValueAsMetadata(cpu_i32(e, CPU_CACHE_LINE))};
    LLVMMetadataRef itself = LLVMTemporaryMDNode(e->context, NULL, 0);
    LLVMMetadataRef items[] = {itself, LLVMMDNodeInContext2(e->context, option, COUNT_OF(option))};
    LLVMMetadataReplaceAllUsesWith(
        itself, LLVMValueAsMetadata(cpu_annotate(e, back_edge, "llvm.loop", items, COUNT_OF(items))));
}

void cpu_end_cycle(const cpu_emitter *e, const cpu_cycle *cycle) {
    LLVMBasicBlockRef last = leave_for(e, cycle->head, cycle->exit);
    align_loop(e, LLVMGetBasicBlockTerminator(last));
}
