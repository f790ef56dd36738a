// trip_tables.c: finds such values among the ops that every trip runs. What then has no use is left to ir_prune().
#include "lower/trip_tables.h"

#include "analysis/cost.h"

enum { CHEAPEST_KEPT = 12, MOST_KEPT = 8 };

static const ir_value *trip_of(const trip_tables *self) { return self->loop->blocks[0]->args.items[0]; }

static bool is_available(const trip_tables *self, const ir_value *value) {
    return ir_is_const(value) || !self->is_repeated[value->id] || self->costs[value->id];
}

static uint32_t price_block(const trip_tables *self, const ir_block *block);

// One more than the work that leads to the op, up to what makes it worth keeping; 0 if it needs more than the trip.
static uint32_t price(const trip_tables *self, const ir_value *op) {
    if (!ir_is_pure(op->op) && op->op != IR_IF) return 0;
    uint32_t cost = 1 + (uint32_t)ir_op_cost(op);
    for (size_t i = 0; i < op->operand_count; i++) {
        if (!is_available(self, op->operands[i])) return 0;
        cost += MAX(self->costs[op->operands[i]->id], 1) - 1;
    }
    for (size_t arm = 0; op->op == IR_IF && arm < 2; arm++) {
        uint32_t own = price_block(self, op->blocks[arm]);
        if (!own) return 0;
        cost += own;
    }
    return MIN(cost, CHEAPEST_KEPT + 1);
}

static uint32_t note_price(const trip_tables *self, const ir_value *op) {
    uint32_t cost = self->costs[op->id] = price(self, op);
    VEC_EACH (result, op->results) self->costs[(*result)->id] = cost;
    return cost;
}

static uint32_t price_block(const trip_tables *self, const ir_block *block) {
    uint32_t dearest = 1;
    VEC_EACH (op, block->code) {
        uint32_t cost = note_price(self, *op);
        if (!cost) return 0;
        dearest = MAX(dearest, cost);
    }
    VEC_EACH (yielded, block->yields)
        if (!is_available(self, *yielded)) return 0;
    return dearest;
}

static bool is_yielded(const ir_block *block, const ir_value *value) {
    VEC_EACH (yielded, block->yields)
        if (*yielded == value) return true;
    return false;
}

static bool uses(const ir_value *op, void *value) {
    for (size_t i = 0; i < op->operand_count; i++)
        if (op->operands[i] == value) return true;
    return op->op == IR_IF && (is_yielded(op->blocks[0], value) || is_yielded(op->blocks[1], value));
}

static void keep_if_wanted(trip_tables *self, arena *memory, ir_value *value) {
    if (self->costs[value->id] <= CHEAPEST_KEPT || self->kept.count == MOST_KEPT) return;
    const ir_block *body = self->loop->blocks[0];
    bool is_wanted = is_yielded(body, value);
    VEC_EACH (op, body->code) is_wanted = is_wanted || (!self->costs[(*op)->id] && ir_any_in(*op, uses, value));
    if (is_wanted) VEC_PUSH(memory, &self->kept, value);
}

// A count that was narrowed just before its loop is still the same for the whole task.
static const ir_value *count_of(const trip_tables *self) {
    const ir_value *count = self->loop->operands[0];
    return count->op == IR_CONVERT && self->is_repeated[count->id] ? count->operands[0] : count;
}

trip_tables trip_tables_find(arena *memory, const ir_value *loop, const bool *is_repeated, uint32_t *costs) {
    trip_tables self = {.loop = loop, .is_repeated = is_repeated, .costs = costs};
    if (!is_available(&self, count_of(&self))) return self;
    costs[trip_of(&self)->id] = 1;
    VEC_EACH (op, loop->blocks[0]->code) note_price(&self, *op);
    VEC_EACH (op, loop->blocks[0]->code) {
        if (ir_is_pure((*op)->op)) keep_if_wanted(&self, memory, *op);
        VEC_EACH (result, (*op)->results) keep_if_wanted(&self, memory, *result);
    }
    return self;
}

void trip_tables_fill(trip_tables *self, rewriter *r, ir_block *once, uint32_t most_trips) {
    if (!self->kept.count) return;
    ir_builder *b = r->b;
    ir_block *here = b->block;
    b->block = once;
    ir_value *count = ir_convert(b, trip_of(self)->type, rewrite_get(r, count_of(self)));
    ir_region each = ir_begin_foreach(b, ir_int(b, count->type, 0), ir_binary_int(b, IR_MIN, count, most_trips));
    each.op->rare = true;
    rewrite_set(r, trip_of(self), ir_region_index(each));
    VEC_EACH (op, self->loop->blocks[0]->code)
        if (self->costs[(*op)->id]) rewrite_copy(r, *op);
    self->arrays = NEW_ARRAY(b->memory, const ir_array *, self->kept.count);
    for (size_t i = 0; i < self->kept.count; i++) {
        self->arrays[i] = ir_shared(b, ir_layout_of(self->kept.items[i]->type), most_trips);
        ir_store(b, self->arrays[i], ir_region_index(each), rewrite_get(r, self->kept.items[i]));
    }
    ir_end(b, each);
    b->block = here;
}

void trip_tables_load(const trip_tables *self, rewriter *r, const ir_value *op) {
    for (size_t i = 0; i < self->kept.count; i++) {
        const ir_value *value = self->kept.items[i];
        if ((value->op == IR_RESULT ? value->owner : value) != op) continue;
        ir_value *loaded = ir_load(r->b, self->arrays[i], rewrite_get(r, trip_of(self)), 0);
        loaded->index = IR_GUARDED;
        rewrite_set(r, value, loaded);
    }
}
