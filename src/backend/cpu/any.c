// any.c: whether a condition holds for some active lane. It mostly joins tests for overflow, which seldom hold, so a
// cheap filter goes first where there is one: a scalar test of the least and the greatest value that lanes can have.
#include "backend/cpu/ends.h"

enum { DEEPEST = 128, WIDEST_KNOWN_RANGE = 1 << 24 };

// What has been joined so far, in the cheapest form for each.
typedef struct {
    LLVMValueRef scalar;
    LLVMValueRef signs[2]; // of I32s and of I64s, or NULL
    cpu_mask lanes;
} disjunction;

typedef struct {
    const cpu_emitter *e;
    disjunction exact, filter;
    ir_list filtered; // the tests that cannot hold unless the filter does
} search;

static void join(const cpu_emitter *e, LLVMValueRef *joined, LLVMValueRef more) {
    *joined = *joined ? LLVMBuildOr(e->b, *joined, more, "") : more;
}

static void join_signs(const cpu_emitter *e, disjunction *self, unsigned part, LLVMValueRef signs) {
    join(e, &self->signs[cpu_element_bits(signs) == 64],
         cpu_blend(e, e->mask.parts[part], signs, cpu_int_like(signs, 0)));
}

static LLVMValueRef outcome(const cpu_emitter *e, disjunction self) {
    for (unsigned part = 0; self.lanes.parts[0] && part < e->parts; part++)
        self.lanes.parts[part] = cpu_mask_and(e, e->mask.parts[part], self.lanes.parts[part]);
    if (self.lanes.parts[0]) join(e, &self.scalar, cpu_any_active(e, &self.lanes));
    for (size_t i = 0; i < COUNT_OF(self.signs); i++) {
        if (!self.signs[i]) continue;
        LLVMValueRef negative = LLVMBuildICmp(e->b, LLVMIntSLT, self.signs[i], cpu_int_like(self.signs[i], 0), "");
        join(e, &self.scalar, LLVMBuildIsNotNull(e->b, cpu_mask_bits(e, cpu_from_condition(e, negative)), ""));
    }
    return self.scalar ? self.scalar : LLVMConstNull(cpu_int_type(e, 1));
}

// What passes such a test lies in one range, so the lanes between two that pass it do too.
static void filter_ends(search *self, const ir_value *op, cpu_ends ends) {
    const cpu_emitter *e = self->e;
    join(e, &self->filter.scalar, LLVMBuildICmp(e->b, LLVMIntSGT, ends.low, ends.high, ""));
    join(e, &self->filter.scalar, cpu_test_at(e, op, ends.low));
    join(e, &self->filter.scalar, cpu_test_at(e, op, ends.high));
}

static bool filter_by_pattern(search *self, const ir_value *op, size_t side) {
    const cpu_emitter *e = self->e;
    const cpu_lanes *parts = e->values[op->operands[side]->id].parts;
    for (unsigned part = 0; part < e->parts; part++)
        if (!parts[part].offsets) return false;
    for (unsigned part = 0; part < e->parts; part++) filter_ends(self, op, cpu_ends_of(e, &parts[part], part));
    return true;
}

static bool filter_by_interval(search *self, const ir_value *op, size_t side) {
    interval range = self->e->intervals[op->operands[side]->id];
    if (!ir_tests_overflow(op->op) || !interval_within(range, (interval){-WIDEST_KNOWN_RANGE, WIDEST_KNOWN_RANGE}))
        return false;
    LLVMValueRef model = cpu_scalar(self->e, op->operands[1 - side]);
    filter_ends(self, op, (cpu_ends){cpu_int_like(model, range.low), cpu_int_like(model, range.high)});
    return true;
}

// Not negative, and with as many bits as the number has beside its sign.
static LLVMValueRef magnitude(const cpu_emitter *e, LLVMValueRef number) {
    LLVMValueRef sign = LLVMBuildAShr(e->b, number, cpu_int_like(number, cpu_element_bits(number) - 1), "");
    return LLVMBuildXor(e->b, number, sign, "");
}

// A product fits if its factors together have few enough bits.
static bool filter_by_bits(search *self, const ir_value *op, size_t side) {
    if (op->op != IR_MUL_OVERFLOWS) return false;
    const cpu_emitter *e = self->e;
    ir_type type = op->operands[0]->type;
    LLVMValueRef factor = magnitude(e, cpu_scalar(e, op->operands[1 - side])), all = NULL;
    int width = ir_type_bits(type);
    LLVMValueRef bits =
        LLVMBuildSub(e->b, cpu_int_like(factor, width), cpu_compute(e, IR_CLZ, type, type, &factor), "");
    LLVMValueRef limit = LLVMBuildLShr(e->b, cpu_int_like(factor, (int64_t)1 << (width - 2)), bits, "");
    LLVMValueRef most = LLVMBuildSub(e->b, limit, cpu_int_like(limit, 1), "");
    for (unsigned part = 0; part < e->parts; part++)
        join(e, &all, magnitude(e, cpu_vector(e, op->operands[side], part)));
    join(e, &self->filter.signs[type == IR_I64], LLVMBuildSub(e->b, cpu_splat(e, most, e->lanes), all, ""));
    return true;
}

static bool filter(search *self, const ir_value *op) {
    const cpu_emitter *e = self->e;
    if (!cpu_varies(e, op)) {
        join(e, &self->filter.scalar, cpu_scalar(e, op));
        return true;
    }
    bool bounds_index =
        op->op == IR_ULE && !cpu_varies(e, op->operands[0]) && e->intervals[op->operands[0]->id].low >= 0;
    if (!ir_tests_overflow(op->op) && op->op != IR_LT && op->op != IR_LE && !bounds_index) return false;
    size_t side = cpu_varies(e, op->operands[1]);
    return !cpu_varies(e, op->operands[1 - side])
           && (filter_by_pattern(self, op, side) || filter_by_interval(self, op, side)
               || filter_by_bits(self, op, side));
}

static void search_for(search *self, const ir_value *condition, int depth) {
    const cpu_emitter *e = self->e;
    if (!cpu_varies(e, condition)) {
        join(e, &self->exact.scalar, cpu_scalar(e, condition));
    } else if (condition->op == IR_OR && depth < DEEPEST && e->uses[condition->id] == 1) {
        search_for(self, condition->operands[0], depth + 1);
        search_for(self, condition->operands[1], depth + 1);
    } else if (filter(self, ir_unguarded(condition))) {
        VEC_PUSH(e->memory, &self->filtered, (ir_value *)condition);
    } else if (condition->op == IR_ADD_OVERFLOWS || condition->op == IR_SUB_OVERFLOWS) {
        for (unsigned part = 0; part < e->parts; part++)
            join_signs(e, &self->exact, part,
                       cpu_overflow_signs(e, condition->op == IR_ADD_OVERFLOWS,
                                          cpu_vector(e, condition->operands[0], part),
                                          cpu_vector(e, condition->operands[1], part)));
    } else {
        for (unsigned part = 0; part < e->parts; part++)
            join(e, &self->exact.lanes.parts[part], cpu_vector(e, condition, part));
    }
}

// A frozen operand keeps LLVM from sharing the test with the unused one on the usual path.
static LLVMValueRef test_filtered(const cpu_emitter *e, ir_list tests) {
    disjunction all = {0};
    VEC_EACH (test, tests)
        for (unsigned part = 0; part < e->parts; part++) {
            ir_value *const *operands = (*test)->operands;
            LLVMValueRef v[] = {LLVMBuildFreeze(e->b, cpu_vector(e, operands[0], part), ""),
                                LLVMBuildFreeze(e->b, cpu_vector(e, operands[1], part), "")};
            join(e, &all.lanes.parts[part], cpu_compute(e, (*test)->op, operands[0]->type, IR_BOOL, v));
        }
    return outcome(e, all);
}

LLVMValueRef cpu_holds_for_any(const cpu_emitter *e, const ir_value *condition) {
    search self = {.e = e};
    search_for(&self, condition, 0);
    LLVMValueRef holds = outcome(e, self.exact);
    if (!self.filtered.count) return holds;
    cpu_branch branch = cpu_fork(e, outcome(e, self.filter), CPU_UNLIKELY);
    LLVMValueRef also = LLVMBuildOr(e->b, holds, test_filtered(e, self.filtered), "");
    cpu_join(e, &branch);
    return cpu_merge(e, &branch, also, holds);
}
