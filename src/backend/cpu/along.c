// along.c: a fold that has no lanes of its own, with a trip in each lane. The lanes keep totals of their own, which
// meet at the end.
#include "analysis/folds.h"
#include "analysis/order_free.h"
#include "analysis/uniform.h"
#include "backend/cpu/emit.h"

enum { MOST_PARTS = 4, LARGEST_INTERLEAVED = 160 }; // ops, in all parts together

typedef struct {
    const ir_value *loop;
    const ir_op *ops;
    LLVMValueRef *totals;     // a vector for each carried value
    LLVMValueRef count, done; // I64s
} folding;

static const ir_value *carried_of(const folding *self, size_t i) { return self->loop->blocks[0]->args.items[i + 1]; }

static LLVMValueRef join(const cpu_emitter *e, const folding *self, size_t i, LLVMValueRef x, LLVMValueRef y) {
    ir_type type = carried_of(self, i)->type;
    return cpu_compute(e, self->ops[i], type, type, (LLVMValueRef[]){x, y});
}

static LLVMValueRef nothing(const cpu_emitter *e, const folding *self, size_t i) {
    ir_type type = carried_of(self, i)->type;
    return cpu_broadcast(e, type, cpu_constant(e, type, ir_order_free_identity(self->ops[i], type)));
}

// Runs for as long as all of a trip's lanes exist or, if masked, while any does.
static void fold_vectors(cpu_emitter *e, folding *self, unsigned parts, bool is_masked) {
    const ir_block *body = self->loop->blocks[0];
    size_t count = self->loop->results.count * parts;
    int64_t step = (int64_t)parts * e->lanes;
    LLVMValueRef last = LLVMBuildSub(e->b, self->count, cpu_int_like(self->count, is_masked ? 1 : step), "");
    LLVMValueRef *phis = NEW_ARRAY(e->memory, LLVMValueRef, count);
    for (size_t i = 0; i < count; i++) phis[i] = i % parts ? nothing(e, self, i / parts) : self->totals[i / parts];
    cpu_cycle cycle = cpu_begin_cycle(e);
    e->parts = parts;
    e->loop = e->outer_loop = &cycle;
    e->may_look_ahead = parts > 1;
    e->done = self->done = cpu_open_phi(e, &cycle, self->done);
    for (size_t i = 0; i < count; i++)
        cpu_set_slot(e, carried_of(self, i / parts), i % parts, phis[i] = cpu_open_phi(e, &cycle, phis[i]));
    cpu_continue_if(e, &cycle, LLVMBuildICmp(e->b, LLVMIntSLE, self->done, last, ""));

    const ir_value *trip = body->args.items[0];
    LLVMValueRef first = LLVMBuildTrunc(e->b, self->done, cpu_scalar_type(e, trip->type), "");
    cpu_number_lanes(e, trip, first, cpu_int_like(first, 0), (uint64_t)step);
    if (is_masked) cpu_mask_lanes_below(e, LLVMBuildSub(e->b, self->count, self->done, ""));
    cpu_emit_block(e, body);
    for (size_t i = 0; i < count; i++) {
        LLVMValueRef next = cpu_vector(e, body->yields.items[i / parts], i % parts);
        cpu_close_phi(e, phis[i], cpu_blend(e, e->mask.parts[i % parts], next, phis[i]));
    }
    cpu_close_phi(e, self->done, LLVMBuildNSWAdd(e->b, self->done, cpu_int_like(self->done, step), ""));
    cpu_end_cycle(e, &cycle);
    e->mask = (cpu_mask){0};
    for (size_t i = 0; i < count; i++)
        self->totals[i / parts] = i % parts ? join(e, self, i / parts, self->totals[i / parts], phis[i]) : phis[i];
}

static LLVMValueRef join_lanes(const cpu_emitter *e, const folding *self, size_t i) {
    LLVMValueRef lanes = self->totals[i];
    for (unsigned half = e->lanes / 2; half; half /= 2) {
        int32_t *picks = cpu_counting(e, (int32_t)half, 1, e->lanes);
        for (unsigned lane = half; lane < e->lanes; lane++) picks[lane] = -1;
        lanes = join(e, self, i, lanes, cpu_shuffle(e, lanes, NULL, picks, e->lanes));
    }
    LLVMValueRef first = LLVMBuildExtractElement(e->b, lanes, cpu_i32(e, 0), "");
    return carried_of(self, i)->type == IR_BOOL ? LLVMBuildIsNotNull(e->b, first, "") : first;
}

bool cpu_emit_fold(cpu_emitter *outer, const ir_value *loop) {
    ir_fold fold;
    if (loop->part != IR_FOLDS || ir_varies_within(outer->varies, loop) || !ir_find_fold(outer->memory, loop, &fold))
        return false;
    bool *varies = COPY_ARRAY(outer->memory, bool, outer->varies, outer->value_count);
    ir_vary_trips(loop, varies);
    cpu_emitter along = *outer, *e = &along;
    e->varies = varies;
    e->in_vectors = true;
    e->is_rare = e->may_stream = false;
    e->mask = (cpu_mask){0};
    e->agreeing = NULL;
    e->element = loop->blocks[0]->args.items[0];

    LLVMValueRef count = LLVMBuildSExtOrBitCast(e->b, cpu_scalar(e, loop->operands[0]), cpu_int_type(e, 64), "");
    folding self = {loop, fold.ops, NEW_ARRAY(e->memory, LLVMValueRef, loop->results.count), NULL,
                    cpu_int_like(count, 0)};
    self.count = cpu_compute(e, IR_MAX, IR_I64, IR_I64, (LLVMValueRef[]){count, self.done});
    for (size_t i = 0; i < loop->results.count; i++) self.totals[i] = nothing(e, &self, i);
    unsigned parts = MOST_PARTS;
    while (parts > 1 && parts * ir_size(loop->blocks[0]) > LARGEST_INTERLEAVED) parts /= 2;
    if (parts > 1) fold_vectors(e, &self, parts, false);
    fold_vectors(e, &self, 1, false);
    fold_vectors(e, &self, 1, true);
    for (size_t i = 0; i < loop->results.count; i++)
        e->values[loop->results.items[i]->id].scalar =
            join(e, &self, i, cpu_scalar(e, loop->operands[i + 1]), join_lanes(e, &self, i));
    return true;
}
