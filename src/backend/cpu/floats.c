// floats.c: the ops on floats whose NaNs, zeros or ends LLVM would treat in ways of its own.
#include "backend/cpu/floats.h"

#include "base/text.h"

enum {
    CURRENT_ROUNDING = 4,
    LARGEST_BRANCHING = 1024, // values of a launch; more blocks would slow LLVM down
    DEEPEST_LOOK = 4,
};

static LLVMValueRef pick(const cpu_emitter *e, LLVMValueRef condition, LLVMValueRef yes, LLVMValueRef no) {
    return LLVMBuildSelect(e->b, condition, yes, no, "");
}

static LLVMValueRef as_type(const cpu_emitter *e, LLVMValueRef x, ir_type type) {
    return LLVMBuildBitCast(e->b, x, cpu_like(x, cpu_scalar_type(e, type)), "");
}

// In integers, because LLVM feels free to swap one NaN for another.
static LLVMValueRef is_nan_bits(const cpu_emitter *e, ir_type type, LLVMValueRef bits) {
    LLVMValueRef magnitude = LLVMBuildAnd(e->b, bits, cpu_int_like(bits, ir_type_max(ir_integer_like(type))), "");
    int64_t infinity = type == IR_F32 ? 0x7F800000 : 0x7FF0000000000000;
    return LLVMBuildICmp(e->b, LLVMIntSGT, magnitude, cpu_int_like(bits, infinity), "");
}

static bool is_avx512(const cpu_emitter *e, ir_type type, LLVMValueRef x) {
    return e->target->isa == CPU_ISA_AVX512 && LLVMTypeOf(x) == LLVMVectorType(cpu_scalar_type(e, type), 16);
}

// An unmasked instruction of AVX-512 on its `count` operands. Doubles fill two registers.
static LLVMValueRef call_avx512(const cpu_emitter *e, const char *name, ir_type type, const LLVMValueRef *operands,
                                size_t count) {
    unsigned lanes = 512 / ir_type_bits(type), registers = e->lanes / lanes;
    LLVMValueRef results[2], args[6];
    name = text_format(e->memory, "llvm.x86.avx512.mask.%s.%s.512", name, type == IR_F32 ? "ps" : "pd");
    args[count] = LLVMConstAllOnes(cpu_int_type(e, lanes));
    args[count + 1] = cpu_i32(e, CURRENT_ROUNDING);
    for (unsigned nth = 0; nth < registers; nth++) {
        const int32_t *picks = cpu_counting(e, (int32_t)(nth * lanes), 1, lanes);
        for (size_t i = 0; i < count; i++)
            args[i] = registers > 1 && cpu_is_vector(operands[i]) ? cpu_shuffle(e, operands[i], NULL, picks, lanes)
                                                                  : operands[i];
        results[nth] = cpu_intrinsic(e, name, NULL, 0, args, count + 2);
    }
    return cpu_concatenate(e, results, registers);
}

// For each class of value, vfixupimm has a digit that says whether it is kept (1) or gives way (0).
static LLVMValueRef canonical_by_fixing(const cpu_emitter *e, ir_type type, LLVMValueRef x) {
    enum { KEEP_ALL_BUT_NANS = 0x11111100 };
    LLVMValueRef digits = cpu_constant(e, ir_integer_like(type), (ir_scalar){.i = KEEP_ALL_BUT_NANS});
    LLVMValueRef operands[] = {cpu_splat(e, cpu_constant(e, type, ir_canonical_nan(type)), e->lanes), x,
                               cpu_splat(e, digits, e->lanes), cpu_i32(e, 0)};
    return call_avx512(e, "fixupimm", type, operands, COUNT_OF(operands));
}

static bool may_branch(const cpu_emitter *e, LLVMValueRef x) {
    return !cpu_is_vector(x) && e->value_count <= LARGEST_BRANCHING;
}

// A branch keeps a scalar in its register, and off the path of whatever follows. The load hides the NaN from LLVM.
static LLVMValueRef canonical_by_branch(const cpu_emitter *e, ir_type type, LLVMValueRef x) {
    cpu_branch branch = cpu_fork(e, LLVMBuildFCmp(e->b, LLVMRealUNO, x, x, ""), CPU_UNLIKELY);
    LLVMValueRef nan = cpu_constant(e, type, ir_canonical_nan(type));
    LLVMValueRef opaque = cpu_load(e, LLVMTypeOf(nan), cpu_constant_array(e, "nan", &nan, 1));
    LLVMSetVolatile(opaque, true);
    cpu_join(e, &branch);
    return cpu_merge(e, &branch, opaque, x);
}

LLVMValueRef cpu_canonical(const cpu_emitter *e, ir_type type, LLVMValueRef x) {
    if (is_avx512(e, type, x)) return canonical_by_fixing(e, type, x);
    if (may_branch(e, x)) return canonical_by_branch(e, type, x);
    LLVMValueRef bits = as_type(e, x, ir_integer_like(type));
    return as_type(e, pick(e, is_nan_bits(e, type, bits), cpu_int_like(bits, ir_canonical_nan(type).i), bits), type);
}

// vrange has our rules for zeros and for quiet NaNs.
static LLVMValueRef bound_by_range(const cpu_emitter *e, bool is_min, ir_type type, const LLVMValueRef *v,
                                   const bool *is_quiet) {
    enum { KEEP_SIGN = 4 };
    LLVMValueRef x = is_quiet[0] ? v[0] : canonical_by_fixing(e, type, v[0]),
                 y = is_quiet[1] ? v[1] : canonical_by_fixing(e, type, v[1]);
    LLVMValueRef operands[] = {x, y, cpu_i32(e, KEEP_SIGN | !is_min), x};
    return call_avx512(e, "range", type, operands, COUNT_OF(operands));
}

// Equal operands can differ only as zeros do, which merging their bits settles.
static LLVMValueRef settle_bound(const cpu_emitter *e, bool is_min, ir_type type, const LLVMValueRef *v,
                                 LLVMValueRef or_y) {
    LLVMValueRef x = v[0], y = v[1];
    LLVMValueRef merged = LLVMBuildBinOp(e->b, is_min ? LLVMOr : LLVMAnd, as_type(e, x, ir_integer_like(type)),
                                         as_type(e, y, ir_integer_like(type)), "");
    LLVMValueRef ordered = pick(e, LLVMBuildFCmp(e->b, LLVMRealOEQ, x, y, ""), as_type(e, merged, type), or_y);
    return pick(e, LLVMBuildFCmp(e->b, LLVMRealUNO, y, y, ""), x, ordered);
}

// Behind a branch, ties and NaNs do not hold up a scalar's running maximum.
LLVMValueRef cpu_bound(const cpu_emitter *e, bool is_min, ir_type type, const LLVMValueRef *v, const bool *is_quiet) {
    LLVMValueRef x = v[0], y = v[1];
    if (is_avx512(e, type, x)) return bound_by_range(e, is_min, type, v, is_quiet);
    LLVMValueRef or_y = pick(e, LLVMBuildFCmp(e->b, is_min ? LLVMRealOLT : LLVMRealOGT, x, y, ""), x, y);
    if (e->in_vectors || !may_branch(e, x)) return settle_bound(e, is_min, type, v, or_y);
    cpu_branch branch = cpu_fork(e, LLVMBuildFCmp(e->b, LLVMRealUEQ, x, y, ""), CPU_UNLIKELY);
    LLVMValueRef settled = settle_bound(e, is_min, type, v, y);
    cpu_join(e, &branch);
    return cpu_merge(e, &branch, settled, or_y);
}

// Right but for what is too large, and perhaps a NaN. x86 gives the least integer for all that does not fit.
static LLVMValueRef truncate_from_below(const cpu_emitter *e, ir_type to, LLVMValueRef x) {
    LLVMTypeRef type = cpu_like(x, cpu_scalar_type(e, to));
    if (to == IR_I32 && is_avx512(e, IR_F32, x)) {
        LLVMValueRef args[] = {x, LLVMConstNull(type), LLVMConstAllOnes(cpu_int_type(e, 16)),
                               cpu_i32(e, CURRENT_ROUNDING)};
        return cpu_intrinsic(e, "llvm.x86.avx512.mask.cvttps2dq.512", NULL, 0, args, COUNT_OF(args));
    }
    LLVMValueRef least = cpu_real_like(x, (double)ir_type_min(to));
    return LLVMBuildFPToSI(e->b, pick(e, LLVMBuildFCmp(e->b, LLVMRealOGT, x, least, ""), x, least), type, "");
}

LLVMValueRef cpu_saturate(const cpu_emitter *e, ir_type to, LLVMValueRef x) {
    LLVMValueRef whole = truncate_from_below(e, to, x), beyond = cpu_real_like(x, -(double)ir_type_min(to));
    whole = pick(e, LLVMBuildFCmp(e->b, LLVMRealORD, x, x, ""), whole, cpu_int_like(whole, 0));
    return pick(e, LLVMBuildFCmp(e->b, LLVMRealOGE, x, beyond, ""), cpu_int_like(whole, ir_type_max(to)), whole);
}

LLVMValueRef cpu_to_half(const cpu_emitter *e, LLVMValueRef x) {
    LLVMValueRef half = LLVMBuildFPTrunc(e->b, x, cpu_like(x, LLVMHalfTypeInContext(e->context)), "");
    LLVMValueRef bits = LLVMBuildBitCast(e->b, half, cpu_like(x, cpu_int_type(e, 16)), "");
    bits = LLVMBuildZExt(e->b, bits, cpu_like(x, cpu_int_type(e, 32)), "");
    return pick(e, is_nan_bits(e, IR_F32, as_type(e, x, IR_I32)), cpu_int_like(bits, 0x7E00), bits);
}

LLVMValueRef cpu_from_half(const cpu_emitter *e, LLVMValueRef x) {
    LLVMValueRef bits = LLVMBuildTrunc(e->b, x, cpu_like(x, cpu_int_type(e, 16)), "");
    LLVMValueRef half = LLVMBuildBitCast(e->b, bits, cpu_like(x, LLVMHalfTypeInContext(e->context)), "");
    return LLVMBuildFPExt(e->b, half, cpu_like(x, cpu_scalar_type(e, IR_F32)), "");
}

static bool rounds(ir_op op) { return op == IR_FADD || op == IR_FSUB || op == IR_FMUL || op == IR_FDIV; }

// Whether LLVM cannot find it to be a constant, not even in some lanes or on some path.
static bool is_opaque(const cpu_emitter *e, const ir_value *value, int depth) {
    if (value->op == IR_LOAD) return value->array->space != IR_SPACE_TABLE && !e->is_written[value->array->id];
    if (!rounds(value->op) || depth == DEEPEST_LOOK) return value->op == IR_PARAM;
    return is_opaque(e, value->operands[0], depth + 1) || is_opaque(e, value->operands[1], depth + 1);
}

// An op that rounds gives no signalling NaN, unless LLVM finds one operand to be an identity and hands on the other.
// Of the constants that are identities, ir_simplify() has left only the zero in -0 - x.
static bool gives_quiet(const cpu_emitter *e, const ir_value *value, int depth) {
    if (value->op == IR_FMIN || value->op == IR_FMAX) return cpu_varies(e, value);
    if (value->op == IR_CONVERT) return !ir_is_float(value->operands[0]->type);
    if (!rounds(value->op) || depth == DEEPEST_LOOK) return value->op == IR_SQRT;
    for (size_t i = 0; i < 2; i++) {
        const ir_value *own = value->operands[i], *other = value->operands[!i];
        bool is_no_identity = ir_is_const(own) ? i || value->op != IR_FSUB : is_opaque(e, own, depth);
        if (!is_no_identity && !gives_quiet(e, other, depth + 1)) return false;
    }
    return true;
}

bool cpu_is_quiet(const cpu_emitter *e, const ir_value *value) { return gives_quiet(e, value, 0); }
