// permute.c: the launches of a scatter to ranks.
#include "lower/permute.h"

#include "lower/gpu/gpu.h"

typedef struct {
    const plan_stage *stage;
    uint32_t order;
    ir_value *rank; // of the current element, unless that is to be read
} permutation;

void permute_store(lowering *self, const plan_stage *stage, ir_value *address, ir_value *const *computed) {
    ir_value *inside;
    lower_address(self, stage->target_extent, &address, 1, &inside);
    ir_region if_inside = ir_begin_if(&self->code, inside);
    lower_place place = lower_place_at(self, stage->target_extent, 1, address);
    lower_store_outputs(self, stage, address, lower_inline(&place, stage->encode, computed).items);
    ir_end(&self->code, if_inside);
}

static bool send_pair(rewriter *r, const ir_value *op) {
    const lower_place *place = r->context;
    const permutation *self = place->context;
    if (op->op == IR_READ)
        return self->rank && op->index == self->stage->ranking->outputs.items[0] && rewrite_set(r, op, self->rank);
    if (op->op != IR_EMIT) return false;
    ir_value **pair = rewrite_operands(r, op);
    permute_store(place->lowered, self->stage, pair[0], pair + 1);
    return true;
}

static void send_element(const lower_walk *walk, lower_place *place) {
    const permutation *self = place->context = walk->context;
    place->hook = send_pair;
    lower_inline(place, self->stage->body, NULL);
}

static void gather_element(const lower_walk *walk, lower_place *place) {
    permutation *self = walk->context;
    lowering *lowered = walk->lowered;
    ir_builder *b = &lowered->code;
    self->rank = place->element;
    ir_value *element = ir_load(b, lower_buffer_array(lowered, self->order, ir_layout_of(IR_I32)), self->rank, 0);
    element = lower_clamp(b, element, lower_side(lowered, walk->extent, 0, IR_I32)); // idle, but intervals learn that
    lower_place source = lower_place_at(lowered, walk->extent, 1, element);
    source.jumps = true;
    send_element(walk, &source);
}

static void fill_element(const lower_walk *walk, lower_place *place) {
    const plan_stage *stage = ((const permutation *)walk->context)->stage;
    lowering *lowered = walk->lowered;
    ir_builder *b = &lowered->code;
    ir_region if_beyond =
        ir_begin_if(b, ir_binary(b, IR_LE, lower_side(lowered, stage->domain, 0, IR_I32), place->element));
    permute_store(lowered, stage, place->element, lower_inline(place, stage->start, NULL).items);
    ir_end(b, if_beyond);
}

void permute_by_order(lowering *self, const plan_stage *stage, uint32_t order) {
    lower_walk walk = lower_walk_for(self, stage->body, stage->domain, 1, IR_I32);
    walk.visit = gather_element;
    walk.context = &(permutation){.stage = stage, .order = order};
    walk.divisor = NULL; // the body does not run where the walk is
    walk.splits_rows = walk.rows_share_loads = false;
    lower_walk_all(&walk);
}

void permute_rest(lowering *self, const plan_stage *stage) {
    if (stage->target_extent == stage->domain) return;
    lower_walk walk = lower_walk_for(self, stage->start, stage->target_extent, 1, IR_I32);
    walk.visit = fill_element;
    walk.context = &(permutation){.stage = stage};
    walk.is_done =
        ir_binary(&self->host, IR_LE, lower_host_count(self, walk.extent), lower_host_count(self, stage->domain));
    lower_walk_all(&walk);
}

void permute_by_ranks(lowering *self, const plan_stage *stage) {
    lower_walk walk = lower_walk_for(self, stage->body, stage->domain, 1, IR_I32);
    walk.visit = send_element;
    walk.context = &(permutation){.stage = stage};
    self->step->notes = "addresses are ranks, so values are simply stored";
    lower_walk_all(&walk);
    permute_rest(self, stage);
}
