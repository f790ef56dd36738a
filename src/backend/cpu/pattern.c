// pattern.c: follows integers that are one scalar plus a constant for each lane. Such an index makes an access a few
// wide loads and a shuffle: consecutive elements, strides, and the lane ^ k of an exchange.
#include "backend/cpu/emit.h"

enum { LARGEST_NUDGE = 64, MOST_ALIGNMENT = 1 << 30, DEEPEST_ALIGNMENT = 4 };

static const int32_t no_offsets[CPU_MOST_LANES];

static uint64_t alignment_of(uint64_t number) {
    return number ? MIN(number & -number, MOST_ALIGNMENT) : MOST_ALIGNMENT;
}

static uint64_t find_alignment(const ir_value *value, int depth) {
    if (ir_is_const(value)) return alignment_of(value->constant.u);
    if (!ir_is_pure(value->op) || !ir_is_integer(value->operands[0]->type) || depth > DEEPEST_ALIGNMENT) return 1;
    uint64_t first = find_alignment(value->operands[0], depth + 1);
    if (value->op == IR_CONVERT) return first;
    if (value->op == IR_MUL) return alignment_of(first * find_alignment(value->operands[1], depth + 1));
    return value->op == IR_ADD || value->op == IR_SUB ? MIN(first, find_alignment(value->operands[1], depth + 1)) : 1;
}

uint64_t cpu_known_alignment(const ir_value *value) { return find_alignment(value, 0); }

static void complete(const cpu_emitter *e, cpu_lanes *lanes) {
    LLVMValueRef offsets = cpu_int_vector(e, LLVMTypeOf(lanes->base), lanes->offsets, e->lanes);
    lanes->vector = LLVMBuildAdd(e->b, cpu_splat(e, lanes->base, e->lanes), offsets, "");
    lanes->is_near = true;
    for (unsigned lane = 1; lane < e->lanes; lane++)
        lanes->is_near &= (uint32_t)(lanes->offsets[lane] - lanes->offsets[lane - 1]) <= 1;
}

cpu_lanes cpu_consecutive(const cpu_emitter *e, LLVMValueRef base, unsigned part, uint64_t alignment) {
    cpu_lanes lanes = {
        .base = base, .offsets = cpu_counting(e, (int32_t)(part * e->lanes), 1, e->lanes), .alignment = alignment};
    complete(e, &lanes);
    return lanes;
}

cpu_lanes cpu_with_offsets(const cpu_emitter *e, ir_type type, const int32_t *offsets) {
    cpu_lanes lanes = {
        .base = LLVMConstNull(cpu_scalar_type(e, type)), .offsets = offsets, .alignment = MOST_ALIGNMENT};
    complete(e, &lanes);
    return lanes;
}

cpu_lanes cpu_moved_by(const cpu_emitter *e, cpu_lanes pattern, LLVMValueRef distance) {
    pattern.base = LLVMBuildAdd(e->b, pattern.base, distance, "");
    if (pattern.fixed) pattern.fixed = LLVMBuildAdd(e->b, pattern.fixed, distance, "");
    pattern.alignment = 1;
    complete(e, &pattern);
    return pattern;
}

static cpu_lanes lanes_of(const cpu_emitter *e, const ir_value *value, unsigned part) {
    if (cpu_varies(e, value)) return e->values[value->id].parts[part];
    return (cpu_lanes){
        .base = cpu_scalar(e, value), .offsets = no_offsets, .alignment = cpu_known_alignment(value), .is_near = true};
}

// Whether each offset only fills bits that are zero in the base.
static bool is_below(const cpu_emitter *e, const cpu_lanes *lanes, uint64_t bound) {
    for (unsigned lane = 0; lane < e->lanes; lane++)
        if ((uint64_t)(int64_t)lanes->offsets[lane] >= bound) return false;
    return true;
}

bool cpu_is_flat(const cpu_emitter *e, const cpu_lanes *lanes) {
    for (unsigned lane = 1; lanes->offsets && lane < e->lanes; lane++)
        if (lanes->offsets[lane] != lanes->offsets[0]) return false;
    return lanes->offsets;
}

LLVMValueRef cpu_first_lane(const cpu_emitter *e, const cpu_lanes *lanes) {
    return lanes->offsets[0] ? LLVMBuildAdd(e->b, lanes->base, cpu_int_like(lanes->base, lanes->offsets[0]), "")
                             : lanes->base;
}

static bool set_offsets(const cpu_emitter *e, ir_op op, const int32_t *x, const int32_t *y, int64_t each_y,
                        cpu_lanes *result) {
    int32_t *offsets = NEW_ARRAY(e->memory, int32_t, e->lanes);
    for (unsigned lane = 0; lane < e->lanes; lane++) {
        ir_scalar right = {.i = y ? y[lane] : each_y};
        int64_t offset = ir_eval(op, IR_I64, IR_I64, (ir_scalar){.i = x[lane]}, right, right).i;
        if (offset < -CPU_LARGEST_OFFSET || offset > CPU_LARGEST_OFFSET) return false;
        offsets[lane] = (int32_t)offset;
    }
    result->offsets = offsets;
    return true;
}

static bool with_constant(const cpu_emitter *e, const ir_value *op, cpu_lanes x, LLVMValueRef *bases,
                          cpu_lanes *result) {
    int64_t y = op->operands[1]->constant.i, low_bits = (int64_t)x.alignment - 1;
    bool is_short_shift = y >= 0 && y < 31, is_disjoint = is_below(e, &x, x.alignment);
    switch (op->op) {
    case IR_ADD:
        bases[1] = cpu_int_like(bases[1], 0);
        result->alignment = x.alignment;
        return set_offsets(e, IR_ADD, x.offsets, NULL, y, result);
    case IR_MUL:
        result->alignment = alignment_of(x.alignment * alignment_of((uint64_t)y));
        return y >= -CPU_LARGEST_OFFSET && y <= CPU_LARGEST_OFFSET
               && set_offsets(e, IR_MUL, x.offsets, NULL, y, result);
    case IR_SHL:
        result->alignment = is_short_shift ? alignment_of(x.alignment << y) : 1;
        return is_short_shift && set_offsets(e, IR_SHL, x.offsets, NULL, y, result);
    case IR_SHR:
    case IR_USHR:
        result->alignment = is_short_shift ? MAX(x.alignment >> y, 1) : 1;
        return is_short_shift && is_disjoint && set_offsets(e, IR_USHR, x.offsets, NULL, y, result);
    case IR_AND:
    case IR_OR:
    case IR_XOR:
        bases[1] = cpu_int_like(bases[1], y & ~low_bits);
        if (op->op == IR_AND && !(y & ~low_bits)) bases[0] = bases[1];
        result->alignment = x.alignment;
        return is_disjoint && set_offsets(e, op->op, x.offsets, NULL, y & low_bits, result);
    default: return false;
    }
}

static bool find_offsets(const cpu_emitter *e, const ir_value *op, const cpu_lanes *v, LLVMValueRef *bases,
                         cpu_lanes *result) {
    if (!v[0].offsets) return false;
    for (size_t i = 1; i < op->operand_count; i++)
        if (!v[i].offsets) return false;
    // A small constant goes into the offsets, so that the reads of a stencil share their base.
    const ir_value *last = op->operands[op->operand_count - 1];
    bool is_nudge = op->op == IR_ADD && ir_is_const(last) && last->constant.u + LARGEST_NUDGE <= 2 * LARGEST_NUDGE
                    && (v[0].alignment < e->lanes || v[1].alignment < v[0].alignment);
    if ((op->op == IR_ADD && !is_nudge) || op->op == IR_SUB) {
        result->alignment = MIN(v[0].alignment, v[1].alignment);
        return set_offsets(e, op->op, v[0].offsets, v[1].offsets, 0, result);
    }
    // Widening would be wrong where the lanes wrap, which the elements never do.
    if (op->op == IR_CONVERT && (op->operands[0]->type == IR_I64 || op->operands[0] == e->element)) {
        *result = v[0];
        return true;
    }
    if (op->operand_count == 2 && ir_is_const(op->operands[1]) && with_constant(e, op, v[0], bases, result))
        return true;
    // Any op at all, if each operand is the same in every lane of this part.
    for (size_t i = 0; i < op->operand_count; i++) {
        if (!cpu_is_flat(e, &v[i])) return false;
        bases[i] = cpu_first_lane(e, &v[i]);
    }
    *result = (cpu_lanes){.offsets = no_offsets, .alignment = 1};
    return true;
}

static bool stays_near(const cpu_emitter *e, const ir_value *op, const cpu_lanes *v) {
    switch (op->op) {
    case IR_SELECT:
        return v[1].is_near && v[2].is_near && (cpu_varies(e, op->operands[1]) || cpu_varies(e, op->operands[2]));
    case IR_CONVERT:
    case IR_FLOOR: return v[0].is_near;
    case IR_ADD:
    case IR_FADD:
    case IR_FMUL:
    case IR_MIN:
    case IR_MAX:
    case IR_FMIN:
    case IR_FMAX: return v[0].is_near && v[1].is_near;
    case IR_SUB:
    case IR_FSUB:
    case IR_FDIV:
    case IR_DIV:
    case IR_UDIV:
    case IR_REM:
    case IR_UREM:
    case IR_SHR:
    case IR_USHR:
    case IR_AND: return v[0].is_near && !cpu_varies(e, op->operands[1]);
    default: return false;
    }
}

// The counter stays apart through additions of what does not contain it.
static LLVMValueRef find_fixed(const cpu_emitter *e, const ir_value *op, const cpu_lanes *v,
                               const LLVMValueRef *bases) {
    bool adds = op->op == IR_ADD, narrows = op->op == IR_CONVERT && op->type == IR_I32;
    if (!adds && !narrows && op->op != IR_SUB) return NULL;
    LLVMValueRef operands[] = {v[0].fixed ? v[0].fixed : bases[0], v[1].fixed ? v[1].fixed : bases[1]};
    bool has_counter_once = v[0].fixed ? !v[1].fixed : adds && v[1].fixed;
    return has_counter_once ? cpu_compute(e, op->op, op->operands[0]->type, op->type, operands) : NULL;
}

bool cpu_follow_pattern(const cpu_emitter *e, const ir_value *op, const cpu_lanes *v, cpu_lanes *result) {
    LLVMValueRef bases[3] = {v[0].base, v[1].base, v[2].base};
    cpu_lanes found = {0};
    if (!ir_is_integer(op->type) || !find_offsets(e, op, v, bases, &found)) return false;
    found.base = cpu_compute(e, op->op, op->operands[0]->type, op->type, bases);
    found.fixed = found.offsets == no_offsets ? NULL : find_fixed(e, op, v, bases);
    complete(e, &found);
    *result = found;
    return true;
}

interval cpu_offset_range(const cpu_emitter *e, const cpu_lanes *lanes) {
    interval range = {lanes->offsets[0], lanes->offsets[0]};
    for (unsigned lane = 1; lane < e->lanes; lane++)
        range = (interval){MIN(range.low, lanes->offsets[lane]), MAX(range.high, lanes->offsets[lane])};
    return range;
}

interval cpu_reach_of_parts(const cpu_emitter *e, const cpu_lanes *lanes, unsigned part) {
    interval own = cpu_offset_range(e, lanes);
    return (interval){own.low - part * e->lanes, own.high + (e->parts - 1 - part) * e->lanes};
}

bool cpu_find_pattern(const cpu_emitter *e, const ir_value *op, unsigned part, cpu_lanes *result) {
    if (op->type == IR_BOOL) return false;
    cpu_lanes v[3] = {0};
    for (size_t i = 0; i < op->operand_count; i++) v[i] = lanes_of(e, op->operands[i], part);
    if (cpu_follow_pattern(e, op, v, result)) return true;
    cpu_guess_pattern(e, op, part, v, result);
    result->is_near = stays_near(e, op, v);
    if (op->op == IR_ADD && v[0].packed_by && !cpu_varies(e, op->operands[1])) {
        result->packed_by = v[0].packed_by;
        result->base = LLVMBuildAdd(e->b, v[0].base, v[1].base, "");
    }
    return false;
}
