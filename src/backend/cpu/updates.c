// updates.c: what lanes must do in order: atomics, accumulations and failures. Into one place they are a scan across
// the vector; otherwise the lanes take turns.
#include "backend/cpu/records.h"
#include "lower/failure_key.h"

typedef void lane_action(cpu_emitter *e, const ir_value *op, LLVMValueRef *operands);

static void act_for_lane(cpu_emitter *e, const ir_value *op, lane_action *act, const LLVMValueRef *spills,
                         LLVMValueRef lane) {
    LLVMValueRef operands[CPU_SPILL_SLOTS];
    for (size_t i = 0; i < op->operand_count; i++)
        operands[i] = spills[i] ? cpu_spilled_lane(e, spills[i], cpu_scalar_type(e, op->operands[i]->type), lane)
                                : cpu_scalar(e, op->operands[i]);
    act(e, op, operands);
}

static void act_for_active_lanes(cpu_emitter *e, const ir_value *op, lane_action *act, const LLVMValueRef *spills,
                                 LLVMValueRef mask) {
    LLVMValueRef all = cpu_mask_bits(e, mask);
    cpu_cycle cycle = cpu_begin_cycle(e);
    LLVMValueRef left = cpu_open_phi(e, &cycle, all);
    cpu_continue_if(e, &cycle, LLVMBuildIsNotNull(e->b, left, ""));
    act_for_lane(e, op, act, spills, cpu_compute(e, IR_CTZ, IR_I32, IR_I32, &left));
    cpu_close_phi(e, left, LLVMBuildAnd(e->b, left, LLVMBuildSub(e->b, left, cpu_i32(e, 1), ""), ""));
    cpu_end_cycle(e, &cycle);
}

// What an idle lane can be given so that its update changes nothing, or NULL.
static LLVMValueRef harmless_operand(const cpu_emitter *e, const ir_value *op, size_t operand) {
    ir_type type = op->operands[operand]->type;
    if (op->op == IR_FAIL || op->index != IR_COMBINE_SUM || ir_is_float(op->operands[1]->type)) return NULL;
    return LLVMConstNull(cpu_vector_type(e, type));
}

// A straight run over all lanes beats a loop over the active ones, whose end cannot be predicted, unless those are few.
static void act_lane_by_lane(cpu_emitter *e, const ir_value *op, lane_action *act, bool is_hot) {
    LLVMValueRef spills[CPU_SPILL_SLOTS] = {0};
    if (!e->in_vectors || !cpu_varies(e, op)) {
        act_for_lane(e, op, act, spills, NULL);
        return;
    }
    for (unsigned part = 0; part < e->parts; part++) {
        LLVMValueRef mask = e->mask.parts[part], bits = cpu_mask_bits(e, mask);
        bool pads = is_hot && mask && harmless_operand(e, op, 0);
        for (unsigned i = 0; i < op->operand_count; i++) {
            LLVMValueRef vector = cpu_vector(e, op->operands[i], part);
            if (pads) vector = cpu_blend(e, mask, vector, harmless_operand(e, op, i));
            spills[i] = pads || cpu_varies(e, op->operands[i]) ? cpu_spill(e, vector, i) : NULL;
        }
        LLVMValueRef enough = cpu_i32(e, !is_hot ? e->lanes + 1 : pads ? e->lanes / 4 : e->lanes);
        cpu_branch branch =
            cpu_fork(e, LLVMBuildICmp(e->b, LLVMIntUGE, cpu_compute(e, IR_POPCOUNT, IR_I32, IR_I32, &bits), enough, ""),
                     CPU_EITHER);
        for (unsigned lane = 0; is_hot && lane < e->lanes; lane++) act_for_lane(e, op, act, spills, cpu_i32(e, lane));
        cpu_fork_else(e, &branch);
        act_for_active_lanes(e, op, act, spills, mask);
        cpu_join(e, &branch);
    }
}

static LLVMValueRef place_of(cpu_emitter *e, const ir_value *op, LLVMValueRef index) {
    cpu_access access = cpu_access_to(e, op->array);
    return cpu_byte_offset(e, cpu_record_at(e, &access, index), access.layout.parts[op->part].offset);
}

static LLVMValueRef combine(const cpu_emitter *e, const ir_value *op, LLVMValueRef earlier, LLVMValueRef later) {
    ir_type type = op->operands[1]->type;
    LLVMValueRef operands[] = {earlier, later};
    if (ir_orders_unsigned(op))
        return cpu_overloaded(e, op->index == IR_COMBINE_MIN ? "llvm.umin" : "llvm.umax", operands, 2);
    return cpu_compute(e, ir_combine_op(op->index, type), type, type, operands);
}

// A sum that is a NaN is mended off the path, which a chain of updates to one place would otherwise wait on.
static void update_plainly(cpu_emitter *e, const ir_value *op, LLVMValueRef *operands) {
    ir_type type = op->operands[1]->type;
    LLVMValueRef place = place_of(e, op, operands[0]), old = cpu_load(e, cpu_scalar_type(e, type), place);
    LLVMValueRef updated =
        op->index == IR_COMBINE_CAS
            ? LLVMBuildSelect(e->b, LLVMBuildICmp(e->b, LLVMIntEQ, old, operands[1], ""), operands[2], old, "")
            : combine(e, op, old, operands[1]);
    cpu_store(e, updated, place);
    e->values[op->id].scalar = updated;
    if (!ir_is_float(type) || op->index != IR_COMBINE_SUM) return;
    cpu_branch branch = cpu_fork(e, LLVMBuildFCmp(e->b, LLVMRealUNO, updated, updated, ""), CPU_UNLIKELY);
    LLVMSetVolatile(cpu_store(e, cpu_constant(e, type, ir_canonical_nan(type)), place), true);
    cpu_join(e, &branch);
}

static void update_atomically(cpu_emitter *e, const ir_value *op, LLVMValueRef *operands) {
    LLVMValueRef place = place_of(e, op, operands[0]);
    LLVMAtomicOrdering order = LLVMAtomicOrderingMonotonic;
    if (op->index == IR_COMBINE_CAS) {
        LLVMBuildAtomicCmpXchg(e->b, place, operands[1], operands[2], order, order, false);
        return;
    }
    LLVMAtomicRMWBinOp how = op->index == IR_COMBINE_SUM ? LLVMAtomicRMWBinOpAdd
                             : op->index == IR_COMBINE_MIN
                                 ? (ir_orders_unsigned(op) ? LLVMAtomicRMWBinOpUMin : LLVMAtomicRMWBinOpMin)
                                 : (ir_orders_unsigned(op) ? LLVMAtomicRMWBinOpUMax : LLVMAtomicRMWBinOpMax);
    LLVMBuildAtomicRMW(e->b, how, place, operands[1], order, false);
}

// A lock costs as much as twenty plain updates, so a launch that has only one worker does without.
static void update_shared(cpu_emitter *e, const ir_value *op, LLVMValueRef *operands) {
    cpu_branch branch = cpu_fork(
        e, cpu_load_stored(e, IR_AS_BOOL, cpu_byte_offset(e, e->call, offsetof(cpu_call, is_alone))), CPU_EITHER);
    update_plainly(e, op, operands);
    cpu_fork_else(e, &branch);
    update_atomically(e, op, operands);
    cpu_join(e, &branch);
}

static LLVMValueRef scan_lanes(const cpu_emitter *e, const ir_value *op, LLVMValueRef values, LLVMValueRef mask) {
    ir_type type = op->operands[1]->type;
    LLVMValueRef nothing = cpu_splat(
        e, cpu_constant(e, type, ir_combine_identity_of(op->index, op->array->layout.parts[op->part].storage)),
        e->lanes);
    values = cpu_blend(e, mask, values, nothing);
    for (unsigned reach = 1; reach < e->lanes; reach *= 2)
        values = combine(
            e, op, cpu_shuffle(e, nothing, values, cpu_counting(e, (int32_t)(e->lanes - reach), 1, e->lanes), e->lanes),
            values);
    return values;
}

// Only the scalar total is carried from vector to vector, so that their scans overlap.
static void accumulate_in_one_place(cpu_emitter *e, const ir_value *op) {
    LLVMValueRef place = place_of(e, op, cpu_scalar(e, op->operands[0])),
                 total = cpu_load(e, cpu_scalar_type(e, op->operands[1]->type), place);
    bool counts = op->index == IR_COMBINE_SUM && op->operands[1]->type == IR_I32 && ir_is_int(op->operands[1], 1);
    cpu_lanes *parts = cpu_define_parts(e, op);
    for (unsigned part = 0; part < e->parts; part++) {
        LLVMValueRef mask = e->mask.parts[part],
                     scanned = scan_lanes(e, op, cpu_vector(e, op->operands[1], part), mask), own;
        parts[part].vector = combine(e, op, cpu_splat(e, total, e->lanes), scanned);
        if (counts) {
            LLVMValueRef first = LLVMBuildAdd(e->b, total, cpu_i32(e, 1), "");
            parts[part] = mask ? (cpu_lanes){.vector = parts[part].vector, .base = first, .packed_by = mask}
                               : cpu_consecutive(e, first, 0, 1);
            own = cpu_compute(e, IR_POPCOUNT, IR_I32, IR_I32, (LLVMValueRef[]){cpu_mask_bits(e, mask)});
        } else {
            own = LLVMBuildExtractElement(e->b, scanned, cpu_i32(e, e->lanes - 1), "");
        }
        total = combine(e, op, total, own);
    }
    cpu_store(e, total, place);
}

static bool has_distinct_places(cpu_emitter *e, const ir_value *op) {
    for (unsigned part = 0; part < e->parts; part++) {
        cpu_access access = cpu_access_of(e, op, part);
        cpu_span span;
        if (!cpu_find_span(e, &access, &span) || !span.is_in_order || access.words > 1 || !access.is_scratch)
            return false;
    }
    return true;
}

// Scratch memory has slack around it, but a part with no active lane may point anywhere.
static void update_in_vectors(cpu_emitter *e, const ir_value *op) {
    for (unsigned part = 0; part < e->parts; part++) {
        cpu_access access = cpu_access_of(e, op, part);
        cpu_branch branch = cpu_fork(e, LLVMBuildIsNotNull(e->b, cpu_mask_bits(e, access.mask), ""), CPU_LIKELY);
        LLVMValueRef place = cpu_span_address(e, &access, access.index.offsets[0]);
        LLVMValueRef amounts = cpu_vector(e, op->operands[1], part), old = cpu_load(e, LLVMTypeOf(amounts), place);
        cpu_store(e, cpu_blend(e, access.mask, combine(e, op, old, amounts), old), place);
        cpu_join(e, &branch);
    }
}

// A slice with float atomics has only one task, and a shared array is a task's own.
void cpu_emit_update(cpu_emitter *e, const ir_value *op) {
    bool is_contended =
        op->op == IR_ATOMIC && op->array->space == IR_SPACE_BUFFER && !ir_is_float(op->operands[1]->type);
    bool ignores_order =
        op->op == IR_ATOMIC && !is_contended && op->index != IR_COMBINE_CAS && !ir_is_float(op->operands[1]->type);
    if ((op->op == IR_ACCUMULATE || ignores_order) && cpu_varies(e, op) && !cpu_varies(e, op->operands[0]))
        accumulate_in_one_place(e, op);
    else if (ignores_order && cpu_varies(e, op) && has_distinct_places(e, op))
        update_in_vectors(e, op);
    else if (is_contended)
        act_lane_by_lane(e, op, update_shared, false);
    else
        act_lane_by_lane(e, op, update_plainly, true);
}

static void report_failure(cpu_emitter *e, const ir_value *op, LLVMValueRef *operands) {
    for (size_t i = 0; i < op->operand_count; i++)
        operands[i] = LLVMBuildSExtOrBitCast(e->b, operands[i], cpu_int_type(e, 64), "");
    cpu_call_back(e, offsetof(cpu_call, fail), operands, op->operand_count);
}

// A call would cost the loop around it its registers, so a bare flag is raised in place.
void cpu_emit_fail(cpu_emitter *e, const ir_value *op) {
    if (ir_is_int(op->operands[0], LOWER_KEY_FLAGGED))
        LLVMBuildAtomicRMW(e->b, LLVMAtomicRMWBinOpMin, e->least, cpu_scalar(e, op->operands[0]),
                           LLVMAtomicOrderingMonotonic, false);
    else
        act_lane_by_lane(e, op, report_failure, false);
    if (op->index != IR_ENDS_TASK) return;
    LLVMBuildRetVoid(e->b);
    LLVMPositionBuilderAtEnd(e->b, cpu_new_block(e));
}
