// lane_values.c: finds such values among the ops that always run, and keeps those dearer than a load.
#include "lower/lane_values.h"

#include "analysis/cost.h"
#include "analysis/uniform.h"

#define OF_THE_ELEMENT UINT32_MAX

enum { CHEAPEST_KEPT = 8, MOST_KEPT_BYTES = 24 << 10 };

typedef struct {
    lane_values found;
    const bool *varies;
    bool *is_wanted; // by id: used by an op that depends on more than the lane
    ir_value *slot, *lane;
    uint32_t width, bytes;
} keeper;

static uint32_t cost_of(const keeper *self, const ir_value *op) {
    if (!ir_is_pure(op->op) && op->op != IR_READ && op->op != IR_LANE && op->op != IR_PARAM) return OF_THE_ELEMENT;
    uint64_t cost = op->op == IR_READ ? CHEAPEST_KEPT : ir_op_cost(op);
    for (size_t i = 0; i < op->operand_count; i++) {
        uint32_t own = ir_is_const(op->operands[i]) ? 0 : self->found.costs[op->operands[i]->id];
        if (own == OF_THE_ELEMENT) return own;
        cost += own;
    }
    return self->varies[op->id] ? (uint32_t)MIN(cost, CHEAPEST_KEPT) : 0;
}

static bool note_wanted(const ir_value *op, void *context) {
    keeper *self = context;
    // The lane of an exchange stays in sight, so that it can become shuffles.
    for (size_t i = op->op == IR_EXCHANGE; self->found.costs[op->id] == OF_THE_ELEMENT && i < op->operand_count; i++)
        self->is_wanted[op->operands[i]->id] = true;
    return false;
}

static bool keep_op(rewriter *r, const ir_value *op) {
    const lower_place *place = r->context;
    keeper *self = place->context;
    if (op->op == IR_LANE) return rewrite_set(r, op, self->lane);
    if (self->found.costs[op->id] == OF_THE_ELEMENT) return true;
    uint32_t bytes = self->width * ir_layout_of(op->type).bytes;
    if (self->found.kept[op->id] || !self->is_wanted[op->id] || self->found.costs[op->id] < CHEAPEST_KEPT
        || self->bytes + bytes > MOST_KEPT_BYTES)
        return false;
    self->bytes += bytes;
    self->found.kept[op->id] = lower_shared(place->lowered, op->type, self->width);
    rewrite_op(r, op);
    ir_store(r->b, self->found.kept[op->id], self->slot, rewrite_get(r, op));
    return true;
}

lane_values lane_values_keep(lowering *lowered, const ir_function *body, uint32_t group_size, uint32_t width) {
    ir_builder *b = &lowered->code;
    keeper self = {.found = {body, NEW_ARRAY(b->memory, uint32_t, body->value_count),
                             NEW_ARRAY(b->memory, const ir_array *, body->value_count)},
                   .varies = ir_find_varying(b->memory, body),
                   .is_wanted = NEW_ARRAY(b->memory, bool, body->value_count),
                   .width = width};
    for (size_t id = 0; id < body->value_count; id++) self.found.costs[id] = OF_THE_ELEMENT;
    VEC_EACH (op, body->body.code) self.found.costs[(*op)->id] = cost_of(&self, *op);
    ir_any(&body->body, note_wanted, &self);

    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, width));
    each.op->rare = true;
    self.slot = ir_region_index(each);
    self.lane = ir_binary_int(b, IR_UREM, self.slot, group_size);
    lower_inline(&(lower_place){.lowered = lowered, .extent = PLAN_NONE, .hook = keep_op, .context = &self}, body,
                 NULL);
    ir_end(b, each);
    return self.found;
}

bool lane_values_load(const lane_values *self, rewriter *r, const ir_value *op, ir_value *slot) {
    return self->kept && r->source == self->body && self->kept[op->id]
           && rewrite_set(r, op, ir_load(r->b, self->kept[op->id], slot, 0));
}
