// guess.c: in a loop over taps, or at a computed offset, no interval can show that a clamp, a wrap or a choice by
// position is idle, but one scalar test can. The index then has a likely pattern, which a load tries first.
#include "analysis/affine.h"
#include "backend/cpu/ends.h"

#include <string.h>

// Far enough beyond any I32 to compare as the bound does, and near enough to add to.
static LLVMValueRef tamed(const cpu_emitter *e, LLVMValueRef bound, int64_t least, int64_t most) {
    LLVMValueRef wide = LLVMBuildSExt(e->b, bound, cpu_int_type(e, 64), "");
    if (wide != bound) return wide;
    wide = cpu_overloaded(e, "llvm.smax", (LLVMValueRef[]){wide, cpu_int_like(wide, least)}, 2);
    return cpu_overloaded(e, "llvm.smin", (LLVMValueRef[]){wide, cpu_int_like(wide, most)}, 2);
}

LLVMValueRef cpu_lies_between(const cpu_emitter *e, const cpu_lanes *pattern, unsigned part, LLVMValueRef low,
                              LLVMValueRef high) {
    interval reach = cpu_reach_of_parts(e, pattern, part);
    LLVMValueRef base = LLVMBuildSExt(e->b, pattern->base, cpu_int_type(e, 64), "");
    low = low ? tamed(e, low, INT32_MIN, UINT32_MAX) : cpu_int_like(base, INT32_MIN);
    high = high ? tamed(e, high, -(int64_t)UINT32_MAX, INT32_MAX) : cpu_int_like(base, INT32_MAX);
    return LLVMBuildAnd(
        e->b, LLVMBuildICmp(e->b, LLVMIntSGE, base, LLVMBuildSub(e->b, low, cpu_int_like(base, reach.low), ""), ""),
        LLVMBuildICmp(e->b, LLVMIntSLE, base, LLVMBuildSub(e->b, high, cpu_int_like(base, reach.high), ""), ""), "");
}

// Whether a bound leaves all lanes as they are.
static LLVMValueRef is_idle_bound(const cpu_emitter *e, ir_op op, const cpu_lanes *x, LLVMValueRef bound,
                                  unsigned part) {
    if (op == IR_MIN || op == IR_MAX)
        return cpu_lies_between(e, x, part, op == IR_MAX ? bound : NULL, op == IR_MIN ? bound : NULL);
    LLVMValueRef divisor = cpu_overloaded(e, "llvm.smax", (LLVMValueRef[]){bound, cpu_int_like(bound, 0)}, 2);
    return cpu_lies_between(e, x, part, cpu_i32(e, 0), LLVMBuildSub(e->b, divisor, cpu_int_like(divisor, 1), ""));
}

static LLVMValueRef both(const cpu_emitter *e, LLVMValueRef first, LLVMValueRef second) {
    return first && second ? LLVMBuildAnd(e->b, first, second, "") : first ? first : second;
}

static const cpu_lanes *likeliest(const cpu_lanes *lanes) { return lanes->likely ? lanes->likely : lanes; }

static bool rises(const cpu_emitter *e, const cpu_lanes *lanes) {
    return lanes->offsets && lanes->offsets[0] < lanes->offsets[e->lanes - 1];
}

// Arms that differ only in their bases, as in a wrap, are both likely. At a mirror, only the one that rises is.
static void guess_choice(const cpu_emitter *e, const ir_value *op, unsigned part, const cpu_lanes *v,
                         cpu_lanes *result) {
    const cpu_lanes *yes = likeliest(&v[1]), *no = likeliest(&v[2]);
    cpu_verdict verdict;
    if ((!rises(e, yes) && !rises(e, no)) || !cpu_guess_verdict(e, op->operands[0], part, &verdict)) return;
    cpu_lanes *found = COPY_ARRAY(e->memory, cpu_lanes, rises(e, no) ? no : yes, 1);
    LLVMValueRef guard;
    if (yes->offsets && no->offsets && !memcmp(yes->offsets, no->offsets, e->lanes * sizeof *no->offsets)) {
        LLVMValueRef distance = LLVMBuildSub(e->b, yes->base, no->base, "");
        *found = cpu_moved_by(e, *no, LLVMBuildSelect(e->b, verdict.outcome, distance, cpu_int_like(distance, 0), ""));
        found->fixed = NULL;
        guard = both(e, v[1].guard, v[2].guard);
    } else if (rises(e, no)) {
        guard = both(e, v[2].guard, LLVMBuildNot(e->b, verdict.outcome, ""));
    } else {
        guard = both(e, v[1].guard, verdict.outcome);
    }
    result->likely = found;
    result->guard = both(e, guard, verdict.is_agreed);
}

// A halved position, as in enlarging a picture. Each trip adds whole vectors, so one test of the base holds for all.
static void guess_halving(const cpu_emitter *e, const ir_value *op, unsigned part, const cpu_lanes *x,
                          cpu_lanes *result) {
    const cpu_lanes *whole = likeliest(x);
    int shift = ir_halvings(op);
    if (!whole->offsets || op->type != IR_I32 || !shift || shift > __builtin_ctz(e->lanes)) return;
    int32_t *offsets = NEW_ARRAY(e->memory, int32_t, e->lanes);
    for (unsigned lane = 0; lane < e->lanes; lane++) offsets[lane] = whole->offsets[lane] >> shift;
    cpu_lanes *found = NEW(e->memory, cpu_lanes);
    *found =
        cpu_moved_by(e, cpu_with_offsets(e, IR_I32, offsets), LLVMBuildAShr(e->b, whole->base, cpu_i32(e, shift), ""));
    LLVMValueRef lost = LLVMBuildAnd(e->b, whole->base, cpu_i32(e, (1 << shift) - 1), "");
    result->likely = found;
    result->guard = both(
        e, x->guard, both(e, LLVMBuildIsNull(e->b, lost, ""), cpu_lies_between(e, whole, part, cpu_i32(e, 0), NULL)));
}

void cpu_guess_pattern(const cpu_emitter *e, const ir_value *op, unsigned part, const cpu_lanes *v, cpu_lanes *result) {
    // The guard of a remainder holds only between 0 and a positive divisor, where flooring changes nothing.
    if (ir_floored_remainder(op)) result->likely = v[2].likely, result->guard = v[2].guard;
    if ((e->loop == e->outer_loop && e->is_rare) || !ir_is_integer(op->type) || e->narrow_bits) return;
    cpu_guess_shift(e, op, part, result);
    if (op->op == IR_SELECT && !result->likely) guess_choice(e, op, part, v, result);
    guess_halving(e, op, part, &v[0], result);
    cpu_lanes likely[3] = {*likeliest(&v[0]), *likeliest(&v[1])};
    if (op->operand_count > 2 || !likely[0].offsets || (op->operand_count == 2 && !likely[1].offsets)) return;
    LLVMValueRef guard = both(e, v[0].guard, v[1].guard);
    cpu_lanes *found = NEW(e->memory, cpu_lanes);
    bool is_bound = op->op == IR_MIN || op->op == IR_MAX || op->op == IR_REM || op->op == IR_UREM;
    if (is_bound && !cpu_varies(e, op->operands[1])) {
        *found = likely[0];
        guard = both(e, guard, is_idle_bound(e, op->op, found, v[1].base, part));
    } else if (!guard || !cpu_follow_pattern(e, op, likely, found)) {
        return;
    }
    result->likely = found;
    result->guard = guard;
}
