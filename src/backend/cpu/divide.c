// divide.c: integer quotients and remainders, which no vector unit has. A zero divisor counts as 1.
#include "backend/cpu/emit.h"

static LLVMValueRef equals(const cpu_emitter *e, LLVMValueRef x, int64_t number) {
    return LLVMBuildICmp(e->b, LLVMIntEQ, x, cpu_int_like(x, number), "");
}

static bool is_signed_division(ir_op op) { return op == IR_DIV || op == IR_REM; }

// A double holds any quotient of 32 bits with room to spare. A reciprocal that is a little too large never falls short
// of a whole quotient, nor reaches the next.
static LLVMValueRef divide_in_doubles(const cpu_emitter *e, ir_op op, LLVMValueRef x, LLVMValueRef y) {
    LLVMOpcode widen = is_signed_division(op) ? LLVMSIToFP : LLVMUIToFP;
    LLVMValueRef dividend = LLVMBuildCast(e->b, widen, x, cpu_like(x, cpu_scalar_type(e, IR_F64)), "");
    LLVMValueRef divisor = LLVMBuildCast(e->b, widen, y, cpu_like(y, cpu_scalar_type(e, IR_F64)), ""), quotient;
    if (cpu_is_vector(y)) {
        quotient = LLVMBuildFDiv(e->b, dividend, divisor, "");
    } else {
        LLVMValueRef reciprocal = LLVMBuildFDiv(e->b, cpu_real_like(divisor, 1 + 0x1p-50), divisor, "");
        quotient = LLVMBuildFMul(e->b, dividend, cpu_splat(e, reciprocal, e->lanes), "");
    }
    return LLVMBuildCast(e->b, is_signed_division(op) ? LLVMFPToSI : LLVMFPToUI, quotient, LLVMTypeOf(x), "");
}

static LLVMValueRef divide_plainly(const cpu_emitter *e, ir_op op, LLVMValueRef x, LLVMValueRef y) {
    return LLVMBuildBinOp(e->b, is_signed_division(op) ? LLVMSDiv : LLVMUDiv, x, y, "");
}

static LLVMValueRef is_below_power(const cpu_emitter *e, LLVMValueRef x, unsigned bits) {
    return LLVMBuildICmp(e->b, LLVMIntULT, x, cpu_int_like(x, (int64_t)1 << bits), "");
}

// Below 2^50 a quotient in doubles is off by at most 1, which the remainder shows. Others are divided lane by lane.
static LLVMValueRef divide_longs(const cpu_emitter *e, ir_op op, LLVMValueRef x, LLVMValueRef y, LLVMValueRef each_y) {
    LLVMBuilderRef b = e->b;
    LLVMValueRef zero = cpu_int_like(x, 0),
                 is_negative = LLVMBuildICmp(b, is_signed_division(op) ? LLVMIntSLT : LLVMIntULT, x, zero, "");
    LLVMValueRef size = LLVMBuildSelect(b, is_negative, LLVMBuildNeg(b, x, ""), x, "");
    LLVMValueRef divisor = LLVMBuildSIToFP(b, y, cpu_like(y, cpu_scalar_type(e, IR_F64)), "");
    LLVMValueRef reciprocal = LLVMBuildFDiv(b, cpu_real_like(divisor, 1), divisor, "");
    LLVMValueRef rough = LLVMBuildFMul(b, LLVMBuildUIToFP(b, size, cpu_vector_type(e, IR_F64), ""),
                                       cpu_is_vector(y) ? reciprocal : cpu_splat(e, reciprocal, e->lanes), "");
    LLVMValueRef suits = LLVMBuildAnd(b, is_below_power(e, each_y, 62),
                                      LLVMBuildFCmp(b, LLVMRealOLT, rough, cpu_real_like(rough, 0x1p50), ""), "");
    cpu_branch branch = cpu_fork(e, cpu_all_active(e, suits), CPU_EITHER);
    LLVMValueRef guess = LLVMBuildFPToSI(b, rough, LLVMTypeOf(x), "");
    LLVMValueRef rest = LLVMBuildSub(b, size, LLVMBuildMul(b, guess, each_y, ""), "");
    LLVMValueRef is_over = LLVMBuildICmp(b, LLVMIntSLT, rest, zero, ""),
                 is_under = LLVMBuildICmp(b, LLVMIntSGE, rest, each_y, "");
    guess = LLVMBuildAdd(b, guess, LLVMBuildSExt(b, is_over, LLVMTypeOf(x), ""), "");
    guess = LLVMBuildSub(b, guess, LLVMBuildSExt(b, is_under, LLVMTypeOf(x), ""), "");
    guess = LLVMBuildSelect(b, is_negative, LLVMBuildNeg(b, guess, ""), guess, "");
    cpu_fork_else(e, &branch);
    LLVMValueRef exact = divide_plainly(e, op, x, each_y);
    cpu_join(e, &branch);
    return cpu_merge(e, &branch, guess, exact);
}

static LLVMValueRef find_quotient(const cpu_emitter *e, ir_op op, LLVMValueRef x, LLVMValueRef y, LLVMValueRef each_y) {
    if (!cpu_is_vector(x)) return divide_plainly(e, op, x, y);
    if (cpu_element_bits(x) == 32 && !LLVMIsConstant(y)) return divide_in_doubles(e, op, x, y);
    bool is_shift = LLVMIsAConstantInt(y) && __builtin_popcountll(LLVMConstIntGetZExtValue(y)) == 1;
    bool converts = cpu_element_bits(x) == 64 && e->target->isa == CPU_ISA_AVX512;
    return converts && !is_shift ? divide_longs(e, op, x, y, each_y) : divide_plainly(e, op, x, each_y);
}

LLVMValueRef cpu_divide(const cpu_emitter *e, ir_op op, LLVMValueRef x, LLVMValueRef y) {
    bool is_signed = is_signed_division(op), is_mixed = cpu_is_vector(x) && !cpu_is_vector(y);
    LLVMValueRef negates = equals(e, y, -1), is_trivial = equals(e, y, 0);
    if (is_signed) is_trivial = LLVMBuildOr(e->b, is_trivial, negates, "");
    y = LLVMBuildSelect(e->b, is_trivial, cpu_int_like(y, 1), y, "");
    LLVMValueRef each_y = is_mixed ? cpu_splat(e, y, e->lanes) : y;
    LLVMValueRef quotient = find_quotient(e, op, x, y, each_y);
    if (op == IR_REM || op == IR_UREM) return LLVMBuildSub(e->b, x, LLVMBuildMul(e->b, quotient, each_y, ""), "");
    return is_signed ? LLVMBuildSelect(e->b, negates, LLVMBuildNeg(e->b, quotient, ""), quotient, "") : quotient;
}
