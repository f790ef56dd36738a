// arithmetic.c: one pure op, on scalars and vectors alike. What LLVM would leave undefined is spelt out.
#include "backend/cpu/floats.h"

static LLVMValueRef multiply_high(const cpu_emitter *e, bool is_signed, LLVMValueRef x, LLVMValueRef y) {
    unsigned bits = cpu_element_bits(x);
    LLVMTypeRef wide = cpu_like(x, cpu_int_type(e, 2 * bits));
    LLVMValueRef product = LLVMBuildMul(e->b, LLVMBuildIntCast2(e->b, x, wide, is_signed, ""),
                                        LLVMBuildIntCast2(e->b, y, wide, is_signed, ""), "");
    return LLVMBuildTrunc(e->b, LLVMBuildLShr(e->b, product, cpu_int_like(product, bits), ""), LLVMTypeOf(x), "");
}

static LLVMValueRef shift(const cpu_emitter *e, LLVMOpcode opcode, LLVMValueRef x, LLVMValueRef count) {
    return LLVMBuildBinOp(e->b, opcode, x, LLVMBuildAnd(e->b, count, cpu_int_like(count, cpu_element_bits(x) - 1), ""),
                          "");
}

static LLVMValueRef compare(const cpu_emitter *e, LLVMIntPredicate how, LLVMValueRef *v) {
    return cpu_from_condition(e, LLVMBuildICmp(e->b, how, v[0], v[1], ""));
}

// For AArch64, LLVM would take `x > 0 ? x : 0` for a maximum, which differs for a signalling NaN.
static LLVMValueRef compare_reals(const cpu_emitter *e, LLVMRealPredicate how, LLVMValueRef *v) {
    LLVMValueRef hidden[] = {v[0], v[1]};
    for (size_t i = 0; e->target->isa == CPU_ISA_NEON && i < COUNT_OF(hidden); i++)
        hidden[i] = LLVMBuildFreeze(e->b, v[i], "");
    return cpu_from_condition(e, LLVMBuildFCmp(e->b, how, hidden[0], hidden[1], ""));
}

static LLVMValueRef overflows(const cpu_emitter *e, const char *name, LLVMValueRef *v) {
    return cpu_from_condition(e, LLVMBuildExtractValue(e->b, cpu_overloaded(e, name, v, 2), 1, ""));
}

// LLVM does not see that one instruction of AVX-512 can do this.
LLVMValueRef cpu_overflow_signs(const cpu_emitter *e, bool adds, LLVMValueRef x, LLVMValueRef y) {
    enum { X = 0xF0, Y = 0xCC, RESULT = 0xAA }; // the truth tables of its operands
    LLVMValueRef result = LLVMBuildBinOp(e->b, adds ? LLVMAdd : LLVMSub, x, y, "");
    if (e->target->isa != CPU_ISA_AVX512 || LLVMTypeOf(x) != LLVMVectorType(cpu_int_type(e, 32), 16))
        return LLVMBuildAnd(e->b, LLVMBuildXor(e->b, x, result, ""), LLVMBuildXor(e->b, y, adds ? result : x, ""), "");
    LLVMValueRef args[] = {x, y, result, cpu_i32(e, (X ^ RESULT) & (Y ^ (adds ? RESULT : X)))};
    return cpu_intrinsic(e, "llvm.x86.avx512.pternlog.d.512", NULL, 0, args, COUNT_OF(args));
}

// In vectors, as a sign bit: those of many checks then merge with one op each, and are compared only once.
static LLVMValueRef sum_overflows(const cpu_emitter *e, bool adds, LLVMValueRef *v) {
    if (!cpu_is_vector(v[0])) return overflows(e, adds ? "llvm.sadd.with.overflow" : "llvm.ssub.with.overflow", v);
    LLVMValueRef signs = cpu_overflow_signs(e, adds, v[0], v[1]);
    return compare(e, LLVMIntSLT, (LLVMValueRef[]){signs, cpu_int_like(signs, 0)});
}

// Of I64s: with AVX-512, by the product in doubles; otherwise unless both factors would fit an I32.
static LLVMValueRef product_may_overflow(const cpu_emitter *e, LLVMValueRef *v) {
    if (e->target->isa == CPU_ISA_AVX512) {
        LLVMTypeRef real = cpu_like(v[0], cpu_scalar_type(e, IR_F64));
        LLVMValueRef product =
            LLVMBuildFMul(e->b, LLVMBuildSIToFP(e->b, v[0], real, ""), LLVMBuildSIToFP(e->b, v[1], real, ""), "");
        LLVMValueRef size = cpu_overloaded(e, "llvm.fabs", &product, 1);
        return compare_reals(e, LLVMRealOGE, (LLVMValueRef[]){size, cpu_real_like(size, 0x1p62)});
    }
    LLVMValueRef bias = cpu_int_like(v[0], -(int64_t)INT32_MIN);
    LLVMValueRef both = LLVMBuildOr(e->b, LLVMBuildAdd(e->b, v[0], bias, ""), LLVMBuildAdd(e->b, v[1], bias, ""), "");
    return compare(e, LLVMIntUGT, (LLVMValueRef[]){both, cpu_int_like(both, UINT32_MAX)});
}

// Not by the intrinsic: for AArch64, LLVM 19 makes a mask's bits from its product instead of from its flags.
static LLVMValueRef high_half_differs(const cpu_emitter *e, LLVMValueRef *v) {
    LLVMValueRef signs = LLVMBuildAShr(e->b, LLVMBuildMul(e->b, v[0], v[1], ""), cpu_int_like(v[0], 31), "");
    return compare(e, LLVMIntNE, (LLVMValueRef[]){multiply_high(e, true, v[0], v[1]), signs});
}

// No instruction gives the high halves of a vector's products of I64s, so the full test goes lane by lane.
static LLVMValueRef product_overflows(const cpu_emitter *e, LLVMValueRef *v) {
    static const char name[] = "llvm.smul.with.overflow";
    if (!cpu_is_vector(v[0])) return overflows(e, name, v);
    if (cpu_element_bits(v[0]) < 64) return high_half_differs(e, v);
    LLVMValueRef doubted = cpu_mask_bits(e, product_may_overflow(e, v));
    cpu_branch branch = cpu_fork(e, LLVMBuildIsNotNull(e->b, doubted, ""), CPU_UNLIKELY);
    LLVMValueRef exact = overflows(e, name, v);
    cpu_join(e, &branch);
    return cpu_merge(e, &branch, exact, LLVMConstNull(LLVMTypeOf(exact)));
}

static LLVMValueRef convert(const cpu_emitter *e, ir_type from, ir_type to, LLVMValueRef x) {
    LLVMTypeRef type = cpu_like(x, cpu_scalar_type(e, to));
    if (ir_is_float(from)) return ir_is_float(to) ? LLVMBuildFPCast(e->b, x, type, "") : cpu_saturate(e, to, x);
    if (from == IR_BOOL) x = cpu_to_condition(e, x);
    if (ir_is_float(to)) return LLVMBuildCast(e->b, from == IR_BOOL ? LLVMUIToFP : LLVMSIToFP, x, type, "");
    return LLVMBuildIntCast2(e->b, x, type, from != IR_BOOL, "");
}

static LLVMValueRef count_zeros(const cpu_emitter *e, const char *name, LLVMValueRef x) {
    return cpu_overloaded(e, name, (LLVMValueRef[]){x, LLVMConstNull(cpu_int_type(e, 1))}, 2);
}

#define AS_UNREACHABLE(id, ...) case IR_##id:

LLVMValueRef cpu_compute(const cpu_emitter *e, ir_op op, ir_type from, ir_type to, LLVMValueRef *v) {
    LLVMBuilderRef b = e->b;
    switch (op) {
    case IR_ADD: return LLVMBuildAdd(b, v[0], v[1], "");
    case IR_SUB: return LLVMBuildSub(b, v[0], v[1], "");
    case IR_MUL: return LLVMBuildMul(b, v[0], v[1], "");
    case IR_DIV:
    case IR_REM:
    case IR_UDIV:
    case IR_UREM: return cpu_divide(e, op, v[0], v[1]);
    case IR_MULHI: return multiply_high(e, true, v[0], v[1]);
    case IR_UMULHI: return multiply_high(e, false, v[0], v[1]);
    case IR_MIN: return cpu_overloaded(e, "llvm.smin", v, 2);
    case IR_MAX: return cpu_overloaded(e, "llvm.smax", v, 2);
    case IR_AND: return LLVMBuildAnd(b, v[0], v[1], "");
    case IR_OR: return LLVMBuildOr(b, v[0], v[1], "");
    case IR_XOR: return LLVMBuildXor(b, v[0], v[1], "");
    case IR_SHL: return shift(e, LLVMShl, v[0], v[1]);
    case IR_SHR: return shift(e, LLVMAShr, v[0], v[1]);
    case IR_USHR: return shift(e, LLVMLShr, v[0], v[1]);
    case IR_POPCOUNT: return cpu_overloaded(e, "llvm.ctpop", v, 1);
    case IR_CLZ: return count_zeros(e, "llvm.ctlz", v[0]);
    case IR_CTZ: return count_zeros(e, "llvm.cttz", v[0]);
    case IR_EQ: return compare(e, LLVMIntEQ, v);
    case IR_NE: return compare(e, LLVMIntNE, v);
    case IR_LT: return compare(e, LLVMIntSLT, v);
    case IR_LE: return compare(e, LLVMIntSLE, v);
    case IR_ULT: return compare(e, LLVMIntULT, v);
    case IR_ULE: return compare(e, LLVMIntULE, v);
    case IR_ADD_OVERFLOWS: return sum_overflows(e, true, v);
    case IR_SUB_OVERFLOWS: return sum_overflows(e, false, v);
    case IR_MUL_OVERFLOWS: return product_overflows(e, v);
    case IR_FADD: return LLVMBuildFAdd(b, v[0], v[1], "");
    case IR_FSUB: return LLVMBuildFSub(b, v[0], v[1], "");
    case IR_FMUL: return LLVMBuildFMul(b, v[0], v[1], "");
    case IR_FDIV: return LLVMBuildFDiv(b, v[0], v[1], "");
    case IR_FMA: return cpu_overloaded(e, "llvm.fma", v, 3);
    case IR_FMIN:
    case IR_FMAX: return cpu_bound(e, op == IR_FMIN, from, v, (bool[]){false, false});
    case IR_FNEG: return LLVMBuildFNeg(b, v[0], "");
    case IR_FABS: return cpu_overloaded(e, "llvm.fabs", v, 1);
    case IR_SQRT: return cpu_overloaded(e, "llvm.sqrt", v, 1);
    case IR_FLOOR: return cpu_overloaded(e, "llvm.floor", v, 1);
    case IR_CEIL: return cpu_overloaded(e, "llvm.ceil", v, 1);
    case IR_TRUNC: return cpu_overloaded(e, "llvm.trunc", v, 1);
    case IR_RINT: return cpu_overloaded(e, "llvm.rint", v, 1);
    case IR_CANONICAL: return cpu_canonical(e, from, v[0]);
    case IR_FEQ: return compare_reals(e, LLVMRealOEQ, v);
    case IR_FNE: return compare_reals(e, LLVMRealUNE, v);
    case IR_FLT: return compare_reals(e, LLVMRealOLT, v);
    case IR_FLE: return compare_reals(e, LLVMRealOLE, v);
    case IR_SELECT: return LLVMBuildSelect(b, cpu_to_condition(e, v[0]), v[1], v[2], "");
    case IR_CONVERT: return convert(e, from, to, v[0]);
    case IR_ZERO_EXTEND: return LLVMBuildZExtOrBitCast(b, v[0], cpu_like(v[0], cpu_scalar_type(e, to)), "");
    case IR_BITCAST: return LLVMBuildBitCast(b, v[0], cpu_like(v[0], cpu_scalar_type(e, to)), "");
    case IR_TO_HALF: return cpu_to_half(e, v[0]);
    case IR_FROM_HALF: return cpu_from_half(e, v[0]); IR_OTHER_OPS(AS_UNREACHABLE) break;
    }
    UNREACHABLE();
}
