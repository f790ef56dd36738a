// ends.c: a test of a pattern against a scalar, decided for all lanes by its least and its greatest.
#include "backend/cpu/ends.h"

enum { DEEPEST_LOGIC = 3 };

cpu_ends cpu_ends_of(const cpu_emitter *e, const cpu_lanes *pattern, unsigned part) {
    interval reach = cpu_reach_of_parts(e, pattern, part);
    return (cpu_ends){LLVMBuildAdd(e->b, pattern->base, cpu_int_like(pattern->base, reach.low), ""),
                      LLVMBuildAdd(e->b, pattern->base, cpu_int_like(pattern->base, reach.high), "")};
}

LLVMValueRef cpu_test_at(const cpu_emitter *e, const ir_value *test, LLVMValueRef position) {
    size_t side = cpu_varies(e, test->operands[1]);
    LLVMValueRef operands[2];
    operands[side] = position;
    operands[!side] = cpu_scalar(e, test->operands[!side]);
    return cpu_compute(e, test->op, test->operands[0]->type, IR_BOOL, operands);
}

// If an order has one outcome at both ends of a range that does not wrap, it has that outcome all along.
cpu_verdict cpu_test_ends(const cpu_emitter *e, const ir_value *test, cpu_ends ends) {
    LLVMBuilderRef b = e->b;
    if (test->op == IR_EQ || test->op == IR_NE) {
        LLVMValueRef other = cpu_scalar(e, test->operands[cpu_varies(e, test->operands[0])]);
        LLVMValueRef is_outside = LLVMBuildICmp(b, LLVMIntUGT, LLVMBuildSub(b, other, ends.low, ""),
                                                LLVMBuildSub(b, ends.high, ends.low, ""), "");
        return (cpu_verdict){cpu_int_like(is_outside, test->op == IR_NE), is_outside};
    }
    LLVMIntPredicate in_order = test->op == IR_LT || test->op == IR_LE ? LLVMIntSLE : LLVMIntULE;
    LLVMValueRef outcome = cpu_test_at(e, test, ends.low);
    LLVMValueRef is_same = LLVMBuildICmp(b, LLVMIntEQ, outcome, cpu_test_at(e, test, ends.high), "");
    return (cpu_verdict){outcome, LLVMBuildAnd(b, LLVMBuildICmp(b, in_order, ends.low, ends.high, ""), is_same, "")};
}

static bool guess_verdict(const cpu_emitter *e, const ir_value *test, unsigned part, int depth, cpu_verdict *verdict) {
    if (!cpu_varies(e, test)) {
        *verdict = (cpu_verdict){cpu_scalar(e, test), LLVMConstAllOnes(cpu_int_type(e, 1))};
        return true;
    }
    if (test->op == IR_AND || test->op == IR_OR || test->op == IR_XOR) {
        cpu_verdict sides[2];
        for (size_t i = 0; i < COUNT_OF(sides); i++)
            if (depth == DEEPEST_LOGIC || !guess_verdict(e, test->operands[i], part, depth + 1, &sides[i]))
                return false;
        verdict->outcome =
            cpu_compute(e, test->op, IR_BOOL, IR_BOOL, (LLVMValueRef[]){sides[0].outcome, sides[1].outcome});
        verdict->is_agreed = LLVMBuildAnd(e->b, sides[0].is_agreed, sides[1].is_agreed, "");
        return true;
    }
    if (!ir_compares_integers(test->op) || cpu_varies(e, test->operands[0]) == cpu_varies(e, test->operands[1]))
        return false;
    const cpu_lanes *lanes = &e->values[test->operands[cpu_varies(e, test->operands[1])]->id].parts[part];
    if (!lanes->offsets && !lanes->likely) return false;
    *verdict = cpu_test_ends(e, test, cpu_ends_of(e, lanes->offsets ? lanes : lanes->likely, part));
    if (!lanes->offsets) verdict->is_agreed = LLVMBuildAnd(e->b, verdict->is_agreed, lanes->guard, "");
    return true;
}

bool cpu_guess_verdict(const cpu_emitter *e, const ir_value *test, unsigned part, cpu_verdict *verdict) {
    return guess_verdict(e, test, part, 0, verdict);
}
