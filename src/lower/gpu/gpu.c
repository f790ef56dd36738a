// gpu.c: picks a GPU's lowering for a step.
#include "lower/gpu/gpu.h"

#include "lower/permute.h"

enum {
    MOST_BYTES_A_THREAD = 128,
    DEPTH_WITHOUT_SHUFFLES = 2, // where each element adds barriers, which compile slowly
};

uint32_t lower_gpu_depth(const lowering *self, uint32_t most, size_t ops, size_t bytes) {
    uint32_t depth = self->target->has_shuffles ? most : MIN(most, DEPTH_WITHOUT_SHUFFLES);
    while (depth > 1 && (depth * ops > GPU_MOST_OPS_A_THREAD || depth * bytes > MOST_BYTES_A_THREAD)) depth /= 2;
    return depth;
}

typedef struct {
    const plan *planned;
    size_t bytes;
} widest_record;

static bool note_record(const ir_value *op, void *context) {
    widest_record *found = context;
    if (op->op == IR_READ) found->bytes = MAX(found->bytes, found->planned->shapes[op->index].layout.bytes);
    return false;
}

size_t lower_widest_read(const lowering *self, const ir_function *body) {
    widest_record found = {self->planned, 1};
    ir_any(&body->body, note_record, &found);
    return found.bytes;
}

lower_place lower_place_at(lowering *self, uint32_t extent, uint32_t axes, ir_value *element) {
    lower_place place = {.lowered = self, .extent = extent, .axes = axes, .element = element};
    lower_find_coords(&place, extent);
    return place;
}

// Every thread does this, so it multiplies by a reciprocal, which is exact for all numbers below 2^31.
lower_cell lower_cell_of(lowering *self, ir_value *number, ir_value *host_across) {
    ir_builder *b = &self->code, *host = &self->host;
    host_across = lower_clamp(host, ir_binary_int(host, IR_SUB, host_across, 1), ir_i64(host, INT32_MAX));
    ir_value *shift = ir_binary(host, IR_SUB, ir_i64(host, 31 + 64), ir_unary(host, IR_CLZ, host_across));
    host_across = ir_binary_int(host, IR_ADD, host_across, 1);
    ir_value *factor = lower_divide_up(host, ir_binary(host, IR_SHL, ir_i64(host, 1), shift), host_across);
    ir_value *across = lower_pass(self, host_across, IR_I32);
    ir_value *product =
        ir_binary(b, IR_MUL, ir_cast(b, IR_ZERO_EXTEND, IR_I64, number), lower_pass(self, factor, IR_I64));
    ir_value *row = ir_convert(b, IR_I32, ir_binary(b, IR_USHR, product, lower_pass(self, shift, IR_I64)));
    ir_value *column = ir_binary(b, IR_SUB, number, ir_binary(b, IR_MUL, row, across));
    // Idle bounds, for intervals. The maximum comes last, so that a read's clamp makes no chain of minima: see ptx.c.
    return (lower_cell){ir_binary_int(b, IR_MAX, ir_binary(b, IR_MIN, column, ir_binary_int(b, IR_SUB, across, 1)), 0),
                        row};
}

lower_cell lower_task_cell(lowering *self, ir_value *host_across) {
    return lower_cell_of(self, lower_task(self, IR_I32), host_across);
}

lower_place lower_place_within(lowering *self, uint32_t extent, uint32_t axes, ir_value *element) {
    if (element->type != IR_I32) return lower_place_at(self, extent, axes, element);
    lower_place place = {.lowered = self, .extent = extent, .axes = axes, .element = element, .coords = {element}};
    for (uint32_t axis = 0; axis + 1 < axes; axis++) {
        lower_cell cell = lower_cell_of(self, place.coords[axis], lower_host_side(self, extent, axis));
        place.coords[axis] = cell.column;
        place.coords[axis + 1] = cell.row;
    }
    return place;
}

static ir_value *without_constant(ir_value *x, uint64_t *constants) {
    for (; x->op == IR_ADD && ir_is_const(x->operands[1]); x = x->operands[0]) *constants += x->operands[1]->constant.u;
    return x;
}

ir_value *lower_sum(ir_builder *b, ir_value *x, ir_value *y) {
    uint64_t constants = 0;
    x = without_constant(x, &constants);
    y = without_constant(y, &constants);
    ir_value *rest = ir_binary(b, IR_ADD, x, y);
    return constants ? ir_binary_int(b, IR_ADD, rest, (int64_t)constants) : rest;
}

bool lower_leave_together(rewriter *r, const ir_value *until) {
    ir_until(r->b, lower_vote(r->b, rewrite_get(r, until->operands[0])));
    return true;
}

ir_value *lower_copy_foreach(rewriter *r, const ir_value *foreach, ir_value **thread) {
    ir_region each = rewrite_open(r, foreach);
    *thread = ir_region_index(each);
    rewrite_block(r, foreach->blocks[0]);
    *thread = NULL;
    rewrite_close(r, foreach, each);
    return each.op;
}

void lower_copy_if(rewriter *r, const ir_value *op, ir_value *condition) {
    if (ir_is_pure(op->op)) {
        rewrite_as_is(r, op);
        return;
    }
    ir_list given = op->type == IR_VOID ? op->results : (ir_list){(ir_value **)&op, 1, 0};
    ir_region choice = ir_begin_if(r->b, condition);
    rewrite_as_is(r, op);
    VEC_EACH (value, given) ir_yield(r->b, rewrite_get(r, *value));
    ir_else(r->b, choice);
    VEC_EACH (value, given) ir_yield(r->b, ir_int(r->b, (*value)->type, 0));
    rewrite_set_all(r, given, ir_end(r->b, choice));
}

static bool is_wide_atomic(const ir_value *op, void *context) {
    (void)context;
    return op->op == IR_ATOMIC && op->operands[1]->type == IR_I64;
}

static void lower_stage(lowering *self, const plan_stage *stage) {
    switch (stage->kernel->mode) {
    case IR_MODE_MAP: lower_gpu_map(self, stage); break;
    case IR_MODE_GROUP: lower_gpu_group(self, stage); break;
    case IR_MODE_REDUCE: lower_gpu_reduce(self, stage); break;
    case IR_MODE_SCAN:
        self->lanes = 1;
        (ir_scans_lines(stage->kernel) ? lower_lines : lower_scan)(self, stage);
        break;
    case IR_MODE_PREFIX: lower_gpu_prefix(self, stage); break;
    case IR_MODE_SCATTER: (stage->ranking ? lower_gpu_compaction : lower_scatter)(self, stage); break;
    case IR_MODE_RANK: lower_rank(self, stage); break;
    case IR_MODE_GRID: lower_gpu_grid(self, stage); break;
    }
}

void lower_for_gpu(lowering *self, const plan_step *step) {
    self->lanes = GPU_LANES;
    if (step->tiling)
        lower_gpu_chain(self, step);
    else if (plan_sorts(step->stages.items[0]))
        lower_rank(self, step->stages.items[0]);
    else if (step->stages.items[0]->permutes)
        permute_by_ranks(self, step->stages.items[0]);
    else
        lower_stage(self, step->stages.items[0]);
    VEC_EACH (launch, self->step->launches)
        if (!self->target->has_wide_atomics && ir_any(&launch->code->body, is_wide_atomic, NULL))
            self->step->refusal = "the device has no 64-bit atomics";
}
