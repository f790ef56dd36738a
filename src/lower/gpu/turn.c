// turn.c: chooses the loops to turn, and brings all threads to them. Those that a condition shuts out come along, with
// their own accesses guarded.
#include "lower/gpu/turn.h"

#include "analysis/affine.h"
#include "analysis/uniform.h"
#include "lower/variant.h"
#include "passes/passes.h"

enum { SHORTEST_BATCH = 8, MOST_TRIP_BYTES = 32 };
enum { MOST_LOOPS = 6, MOST_ROWS = 8 }; // of a launch and of a loop, so that code and memory stay in proportion

// Whether the index is the thread's own start plus what is the same for all threads.
static bool moves_alike(const turner *self, const ir_value *index) {
    while (self->varies[index->id] && (index->op == IR_ADD || index->op == IR_SUB))
        index = index->operands[!self->is_inner[index->operands[0]->id]];
    return !self->varies[index->id];
}

static bool can_be_moved(const turner *self, const ir_block *body, const ir_value *op) {
    if ((op->op != IR_LOAD && op->op != IR_STORE) || op->array->space != IR_SPACE_BUFFER) return false;
    const ir_value *index = op->operands[0];
    bool only_reads = lower_only_reads(body, op->array), varies = self->varies[index->id];
    ir_trip_query query = {ir_is_marked, self->is_inner, .may_be_clamped = only_reads, .may_descend = true};
    if (!ir_follows_trip(index, query) || !moves_alike(self, index)) return false;
    if (varies && !ir_has_stride(self->varies, index)) return false;
    return only_reads || (varies && op->array->layout.count == 1 && ir_is_lone_access(body, op));
}

static void plan_loop(turner *self, const ir_value *loop) {
    const ir_block *body = loop->blocks[0];
    const ir_value *count = loop->operands[0];
    if (ir_ends_early(body) || (ir_is_const(count) && count->constant.i < GPU_FEWEST_TURNED_TRIPS)) return;
    ir_mark_inside(loop, self->is_inner);
    turned_loop turned = {.loop = loop, .batch = self->lanes};
    uint32_t trip_bytes = 0;
    VEC_EACH (item, body->code) {
        const ir_value *op = *item;
        if (turned.rows.count == MOST_ROWS) break;
        if (!can_be_moved(self, body, op)) continue;
        turned_row found = {.access = op,
                            .type = op->op == IR_LOAD ? op->type : op->operands[1]->type,
                            .is_common = !self->varies[op->operands[0]->id]};
        uint32_t bytes = trip_bytes + (found.is_common ? 0 : shelf_bytes(found.type));
        if (bytes > MOST_TRIP_BYTES) continue;
        trip_bytes = bytes;
        VEC_PUSH(self->memory, &turned.rows, found);
    }
    if (!trip_bytes) return;
    while (turned.batch * trip_bytes > self->batch_bytes && turned.batch > SHORTEST_BATCH) turned.batch /= 2;
    self->plans[loop->id] = COPY_ARRAY(self->memory, turned_loop, &turned, 1);
    self->loops++;
}

// Whether the trips of the outer loop all walk the same rows, and leave them as they are.
static bool repeats_rows(const turner *self, const ir_value *outer, const turned_loop *turned) {
    bool *is_in_outer = NEW_ARRAY(self->memory, bool, self->value_count);
    ir_mark_inside(outer, is_in_outer);
    VEC_EACH (own, turned->rows) {
        if (own->is_common) continue;
        if (!lower_only_reads(outer->blocks[0], own->access->array)) return false;
        for (const ir_value *index = own->access->operands[0]; index->operand_count == 2;) {
            size_t moving = !self->is_inner[index->operands[0]->id];
            if (is_in_outer[index->operands[!moving]->id]) return false;
            index = index->operands[moving];
        }
    }
    return !is_in_outer[turned->loop->operands[0]->id];
}

static void plan_loops(turner *self, const ir_block *block) {
    VEC_EACH (item, block->code) {
        const ir_value *op = *item;
        uint32_t before = self->loops;
        if (before == MOST_LOOPS || (op->op == IR_LOOP && self->varies[op->id])) continue;
        if (ir_is_innermost_loop(op)) plan_loop(self, op);
        for (size_t arm = 0; arm < 2 && op->blocks[arm]; arm++) plan_loops(self, op->blocks[arm]);
        if (op->op != IR_LOOP || self->loops != before + 1) continue;
        VEC_EACH (inner, op->blocks[0]->code) {
            turned_loop *turned = self->plans[(*inner)->id];
            if (turned && repeats_rows(self, op, turned)) turned->repeater = op;
        }
    }
}

static bool is_planned(const ir_value *op, void *context) { return ((const turner *)context)->plans[op->id]; }

// What is the same for all threads is safe for all, once one of them is active.
static bool run_arms_together(rewriter *r, const ir_value *op) {
    turner *self = r->context;
    ir_builder *b = r->b;
    ir_value *was_active = self->is_active, *condition = rewrite_get(r, op->operands[0]), **given[2];
    for (size_t arm = 0; arm < 2; arm++) {
        const ir_block *block = op->blocks[arm];
        self->is_active = ir_binary(b, IR_AND, was_active, arm ? ir_not(b, condition) : condition);
        ir_region if_any = ir_begin_if(b, block->code.count ? lower_vote(b, self->is_active) : ir_bool(b, true));
        rewrite_block(r, block);
        ir_else(b, if_any);
        VEC_EACH (result, op->results) ir_yield(b, ir_int(b, (*result)->type, 0));
        given[arm] = ir_end(b, if_any);
    }
    self->is_active = was_active;
    for (size_t i = 0; i < op->results.count; i++)
        rewrite_set(r, op->results.items[i], ir_select(b, condition, given[0][i], given[1][i]));
    return true;
}

static bool does_more_than_compute(const ir_value *op, void *context) {
    (void)context;
    return !ir_is_pure(op->op) && op->op != IR_IF;
}

static bool run_if_active(rewriter *r, const ir_value *op) {
    const turner *self = r->context;
    lower_copy_if(r, op, ir_any_in(op, does_more_than_compute, NULL) ? self->is_active : ir_bool(r->b, true));
    return true;
}

static bool turn_op(rewriter *r, const ir_value *op) {
    turner *self = r->context;
    if (op->op == IR_FOREACH) return lower_copy_foreach(r, op, &self->thread);
    if (!self->thread || ir_is_pure(op->op)) return false;
    if (self->current && turn_access(r, op)) return true;
    if (self->plans[op->id]) return turn_loop(r, self->plans[op->id]);
    if (op->op == IR_UNTIL) return lower_leave_together(r, op);
    bool varies = self->varies[op->id];
    if (op->op == IR_IF && varies && ir_any_in(op, is_planned, self)) return run_arms_together(r, op);
    return (varies || (!op->blocks[0] && ir_ops[op->op].acts)) && run_if_active(r, op);
}

const ir_function *lower_turn_rows(arena *memory, const ir_function *code, const lower_launch *launch) {
    ir_builder b = ir_builder_new(memory);
    turner self = {.memory = memory,
                   .value_count = code->value_count,
                   .lanes = launch->lanes,
                   .batch_bytes = launch->block.staged_bytes / launch->lanes,
                   .varies = ir_find_varying(memory, code),
                   .is_inner = NEW_ARRAY(memory, bool, code->value_count),
                   .plans = NEW_ARRAY(memory, turned_loop *, code->value_count),
                   .is_active = ir_bool(&b, true)};
    plan_loops(&self, &code->body);
    if (!self.loops) return code;
    self.room = shelves_new(&b);
    rewriter r = rewrite_begin(&b, code, turn_op, &self);
    return ir_optimize(memory, rewrite_whole(&r));
}
