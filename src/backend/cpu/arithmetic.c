// arithmetic.c: the pure ops, on scalars and vectors alike. What LLVM leaves undefined (a zero divisor, a long shift, a
// conversion out of range) or defines otherwise (minimum and maximum) is spelt out.
#include "backend/cpu/emit.h"

static LLVMValueRef pick(const cpu_emitter *e, LLVMValueRef condition, LLVMValueRef yes, LLVMValueRef no) {
    return LLVMBuildSelect(e->b, condition, yes, no, "");
}

static LLVMValueRef as_type(const cpu_emitter *e, LLVMValueRef x, ir_type type) {
    return LLVMBuildBitCast(e->b, x, cpu_like(x, cpu_scalar_type(e, type)), "");
}

static ir_type bits_type(ir_type type) { return ir_type_bits(type) == 64 ? IR_I64 : IR_I32; }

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

static LLVMValueRef compare_reals(const cpu_emitter *e, LLVMRealPredicate how, LLVMValueRef *v) {
    return cpu_from_condition(e, LLVMBuildFCmp(e->b, how, v[0], v[1], ""));
}

static LLVMValueRef overflows(const cpu_emitter *e, const char *name, LLVMValueRef *v) {
    return cpu_from_condition(e, LLVMBuildExtractValue(e->b, cpu_overloaded(e, name, v, 2), 1, ""));
}

// In vectors, as a sign bit: those of many checks then merge with one op each, and are compared only once.
static LLVMValueRef sum_overflows(const cpu_emitter *e, bool adds, LLVMValueRef *v) {
    if (!cpu_is_vector(v[0])) return overflows(e, adds ? "llvm.sadd.with.overflow" : "llvm.ssub.with.overflow", v);
    LLVMValueRef result = LLVMBuildBinOp(e->b, adds ? LLVMAdd : LLVMSub, v[0], v[1], "");
    LLVMValueRef signs = LLVMBuildAnd(e->b, LLVMBuildXor(e->b, v[0], result, ""),
                                      LLVMBuildXor(e->b, v[1], adds ? result : v[0], ""), "");
    return compare(e, LLVMIntSLT, (LLVMValueRef[]){signs, cpu_int_like(signs, 0)});
}

// In integers, because LLVM feels free to swap one NaN for another.
static LLVMValueRef is_nan_bits(const cpu_emitter *e, ir_type type, LLVMValueRef bits) {
    LLVMValueRef magnitude = LLVMBuildAnd(e->b, bits, cpu_int_like(bits, ir_type_max(bits_type(type))), "");
    int64_t infinity = type == IR_F32 ? 0x7F800000 : 0x7FF0000000000000;
    return LLVMBuildICmp(e->b, LLVMIntSGT, magnitude, cpu_int_like(bits, infinity), "");
}

enum {
    DEEPEST_LOOK = 4,
    CURRENT_ROUNDING = 4,
    LARGEST_BRANCHING = 1024 /* values of a launch; more blocks would slow LLVM down */
};

static bool is_avx512_float(const cpu_emitter *e, LLVMValueRef x) {
    return e->target->isa == CPU_ISA_AVX512 && LLVMTypeOf(x) == LLVMVectorType(cpu_scalar_type(e, IR_F32), 16);
}

// For each class of value, vfixupimmps has a digit that says whether it is kept (1) or gives way (0).
static LLVMValueRef canonical_by_fixing(const cpu_emitter *e, LLVMValueRef x) {
    enum { KEEP_ALL_BUT_NANS = 0x11111100 };
    LLVMValueRef args[] = {cpu_splat(e, cpu_constant(e, IR_F32, ir_canonical_nan(IR_F32)), e->lanes),
                           x,
                           cpu_splat(e, cpu_i32(e, KEEP_ALL_BUT_NANS), e->lanes),
                           cpu_i32(e, 0),
                           LLVMConstAllOnes(cpu_int_type(e, 16)),
                           cpu_i32(e, CURRENT_ROUNDING)};
    return cpu_intrinsic(e, "llvm.x86.avx512.mask.fixupimm.ps.512", NULL, 0, args, COUNT_OF(args));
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

static LLVMValueRef canonical(const cpu_emitter *e, ir_type type, LLVMValueRef x) {
    if (is_avx512_float(e, x)) return canonical_by_fixing(e, x);
    if (!cpu_is_vector(x) && e->value_count <= LARGEST_BRANCHING) return canonical_by_branch(e, type, x);
    LLVMValueRef bits = as_type(e, x, bits_type(type));
    return as_type(e, pick(e, is_nan_bits(e, type, bits), cpu_int_like(bits, ir_canonical_nan(type).i), bits), type);
}

// vrangeps has our rules for zeros and for quiet NaNs.
static LLVMValueRef bound_by_range(const cpu_emitter *e, bool is_min, const LLVMValueRef *v, const bool *is_quiet) {
    enum { KEEP_SIGN = 4 };
    LLVMValueRef x = is_quiet[0] ? v[0] : canonical_by_fixing(e, v[0]),
                 y = is_quiet[1] ? v[1] : canonical_by_fixing(e, v[1]);
    LLVMValueRef args[] = {
        x, y, cpu_i32(e, KEEP_SIGN | !is_min), x, LLVMConstAllOnes(cpu_int_type(e, 16)), cpu_i32(e, CURRENT_ROUNDING)};
    return cpu_intrinsic(e, "llvm.x86.avx512.mask.range.ps.512", NULL, 0, args, COUNT_OF(args));
}

// Equal operands can differ only as zeros do, which merging their bits settles.
static LLVMValueRef bound(const cpu_emitter *e, bool is_min, ir_type type, LLVMValueRef x, LLVMValueRef y) {
    if (is_avx512_float(e, x)) return bound_by_range(e, is_min, (LLVMValueRef[]){x, y}, (bool[]){false, false});
    LLVMRealPredicate wins = is_min ? LLVMRealOLT : LLVMRealOGT;
    LLVMValueRef or_y = pick(e, LLVMBuildFCmp(e->b, wins, x, y, ""), x, y);
    LLVMValueRef merged = LLVMBuildBinOp(e->b, is_min ? LLVMOr : LLVMAnd, as_type(e, x, bits_type(type)),
                                         as_type(e, y, bits_type(type)), "");
    LLVMValueRef ordered = pick(e, LLVMBuildFCmp(e->b, LLVMRealOEQ, x, y, ""), as_type(e, merged, type), or_y);
    return pick(e, LLVMBuildFCmp(e->b, LLVMRealUNO, y, y, ""), x, ordered);
}

// Right but for what is too large, and perhaps a NaN. x86 gives the least integer for all that does not fit.
static LLVMValueRef truncate_from_below(const cpu_emitter *e, ir_type to, LLVMValueRef x) {
    LLVMTypeRef type = cpu_like(x, cpu_scalar_type(e, to));
    if (to == IR_I32 && is_avx512_float(e, x)) {
        LLVMValueRef args[] = {x, LLVMConstNull(type), LLVMConstAllOnes(cpu_int_type(e, 16)),
                               cpu_i32(e, CURRENT_ROUNDING)};
        return cpu_intrinsic(e, "llvm.x86.avx512.mask.cvttps2dq.512", NULL, 0, args, COUNT_OF(args));
    }
    LLVMValueRef least = cpu_real_like(x, (double)ir_type_min(to));
    return LLVMBuildFPToSI(e->b, pick(e, LLVMBuildFCmp(e->b, LLVMRealOGT, x, least, ""), x, least), type, "");
}

static LLVMValueRef saturate(const cpu_emitter *e, ir_type to, LLVMValueRef x) {
    LLVMValueRef whole = truncate_from_below(e, to, x), beyond = cpu_real_like(x, -(double)ir_type_min(to));
    whole = pick(e, LLVMBuildFCmp(e->b, LLVMRealORD, x, x, ""), whole, cpu_int_like(whole, 0));
    return pick(e, LLVMBuildFCmp(e->b, LLVMRealOGE, x, beyond, ""), cpu_int_like(whole, ir_type_max(to)), whole);
}

static LLVMValueRef convert(const cpu_emitter *e, ir_type from, ir_type to, LLVMValueRef x) {
    LLVMTypeRef type = cpu_like(x, cpu_scalar_type(e, to));
    if (ir_is_float(from)) return ir_is_float(to) ? LLVMBuildFPCast(e->b, x, type, "") : saturate(e, to, x);
    if (from == IR_BOOL) x = cpu_to_condition(e, x);
    if (ir_is_float(to)) return LLVMBuildCast(e->b, from == IR_BOOL ? LLVMUIToFP : LLVMSIToFP, x, type, "");
    return LLVMBuildIntCast2(e->b, x, type, from != IR_BOOL, "");
}

static LLVMValueRef to_half(const cpu_emitter *e, LLVMValueRef x) {
    LLVMValueRef half = LLVMBuildFPTrunc(e->b, x, cpu_like(x, LLVMHalfTypeInContext(e->context)), "");
    LLVMValueRef bits = LLVMBuildBitCast(e->b, half, cpu_like(x, cpu_int_type(e, 16)), "");
    bits = LLVMBuildZExt(e->b, bits, cpu_like(x, cpu_int_type(e, 32)), "");
    return pick(e, is_nan_bits(e, IR_F32, as_type(e, x, IR_I32)), cpu_int_like(bits, 0x7E00), bits);
}

static LLVMValueRef from_half(const cpu_emitter *e, LLVMValueRef x) {
    LLVMValueRef bits = LLVMBuildTrunc(e->b, x, cpu_like(x, cpu_int_type(e, 16)), "");
    LLVMValueRef half = LLVMBuildBitCast(e->b, bits, cpu_like(x, LLVMHalfTypeInContext(e->context)), "");
    return LLVMBuildFPExt(e->b, half, cpu_like(x, cpu_scalar_type(e, IR_F32)), "");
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
    case IR_MUL_OVERFLOWS: return overflows(e, "llvm.smul.with.overflow", v);
    case IR_FADD: return LLVMBuildFAdd(b, v[0], v[1], "");
    case IR_FSUB: return LLVMBuildFSub(b, v[0], v[1], "");
    case IR_FMUL: return LLVMBuildFMul(b, v[0], v[1], "");
    case IR_FDIV: return LLVMBuildFDiv(b, v[0], v[1], "");
    case IR_FMA: return cpu_overloaded(e, "llvm.fma", v, 3);
    case IR_FMIN: return bound(e, true, from, v[0], v[1]);
    case IR_FMAX: return bound(e, false, from, v[0], v[1]);
    case IR_FNEG: return LLVMBuildFNeg(b, v[0], "");
    case IR_FABS: return cpu_overloaded(e, "llvm.fabs", v, 1);
    case IR_SQRT: return cpu_overloaded(e, "llvm.sqrt", v, 1);
    case IR_FLOOR: return cpu_overloaded(e, "llvm.floor", v, 1);
    case IR_CEIL: return cpu_overloaded(e, "llvm.ceil", v, 1);
    case IR_TRUNC: return cpu_overloaded(e, "llvm.trunc", v, 1);
    case IR_RINT: return cpu_overloaded(e, "llvm.rint", v, 1);
    case IR_CANONICAL: return canonical(e, from, v[0]);
    case IR_FEQ: return compare_reals(e, LLVMRealOEQ, v);
    case IR_FNE: return compare_reals(e, LLVMRealUNE, v);
    case IR_FLT: return compare_reals(e, LLVMRealOLT, v);
    case IR_FLE: return compare_reals(e, LLVMRealOLE, v);
    case IR_SELECT: return pick(e, cpu_to_condition(e, v[0]), v[1], v[2]);
    case IR_CONVERT: return convert(e, from, to, v[0]);
    case IR_ZERO_EXTEND: return LLVMBuildZExtOrBitCast(b, v[0], cpu_like(v[0], cpu_scalar_type(e, to)), "");
    case IR_BITCAST: return as_type(e, v[0], to);
    case IR_TO_HALF: return to_half(e, v[0]);
    case IR_FROM_HALF: return from_half(e, v[0]); IR_OTHER_OPS(AS_UNREACHABLE) break;
    }
    UNREACHABLE();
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
static bool is_quiet(const cpu_emitter *e, const ir_value *value, int depth) {
    if (value->op == IR_FMIN || value->op == IR_FMAX) return cpu_varies(e, value);
    if (value->op == IR_CONVERT) return !ir_is_float(value->operands[0]->type);
    if (!rounds(value->op) || depth == DEEPEST_LOOK) return value->op == IR_SQRT;
    for (size_t i = 0; i < 2; i++) {
        const ir_value *own = value->operands[i], *other = value->operands[!i];
        bool is_no_identity = ir_is_const(own) ? i || value->op != IR_FSUB : is_opaque(e, own, depth);
        if (!is_no_identity && !is_quiet(e, other, depth + 1)) return false;
    }
    return true;
}

static LLVMValueRef compute_part(const cpu_emitter *e, const ir_value *op, LLVMValueRef *v) {
    if (e->narrow_bits) return cpu_compute_narrow(e, op, v);
    if ((op->op == IR_FMIN || op->op == IR_FMAX) && is_avx512_float(e, v[0]))
        return bound_by_range(e, op->op == IR_FMIN, v,
                              (bool[]){is_quiet(e, op->operands[0], 0), is_quiet(e, op->operands[1], 0)});
    return cpu_compute(e, op->op, op->operands[0]->type, op->type, v);
}

static bool stays_scalar(const cpu_emitter *e, const ir_value *op, size_t operand) {
    bool is_division = op->op == IR_DIV || op->op == IR_REM || op->op == IR_UDIV || op->op == IR_UREM;
    return !cpu_varies(e, op->operands[operand]) && (operand ? is_division : op->op == IR_SELECT);
}

static void emit_parts(const cpu_emitter *e, const ir_value *op, unsigned first, unsigned end) {
    LLVMValueRef v[3] = {0};
    ir_type from = op->operands[0]->type;
    if (!cpu_varies(e, op)) {
        if (first) return;
        for (size_t i = 0; i < op->operand_count; i++) v[i] = cpu_scalar(e, op->operands[i]);
        e->values[op->id].scalar = cpu_compute(e, op->op, from, op->type, v);
        return;
    }
    cpu_lanes *parts = first ? e->values[op->id].parts : cpu_define_parts(e, op);
    for (unsigned part = first; part < end; part++) {
        if (cpu_emit_known(e, op, part, &parts[part]) || cpu_find_pattern(e, op, part, &parts[part])) continue;
        for (size_t i = 0; i < op->operand_count; i++)
            v[i] = stays_scalar(e, op, i) ? cpu_scalar(e, op->operands[i]) : cpu_vector(e, op->operands[i], part);
        parts[part].vector = compute_part(e, op, v);
    }
}

// A few parts at a time: enough to overlap their latencies, and not so many that their temporaries leave the registers.
size_t cpu_emit_pure_run(const cpu_emitter *e, ir_value *const *ops, size_t count) {
    enum { PARTS_TOGETHER = 4 };
    size_t run = 0;
    while (run < count && ir_is_pure(ops[run]->op) && !cpu_is_agreed_test(e, ops[run])) run++;
    for (unsigned first = 0; first < e->parts; first += PARTS_TOGETHER)
        for (size_t i = 0; i < run; i++) emit_parts(e, ops[i], first, MIN(first + PARTS_TOGETHER, e->parts));
    return run;
}
