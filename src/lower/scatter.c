// scatter.c: pairs and totals, and the choice of how to fold them.
#include "lower/scatter.h"

enum { MOST_PRIVATE_BYTES = 64 }; // of an element's totals

static bool is_exact_sum(const scatter *self, ir_type type) {
    return self->how == IR_COMBINE_SUM && ir_is_integer(type);
}

static ir_list widen(const scatter *self, ir_value *const *computed) {
    ir_builder *b = &self->lowered->code;
    ir_list amounts = {0};
    for (size_t i = 0; i < self->stage->start->body.yields.count; i++) {
        ir_value *scalar = computed[i];
        if (!is_exact_sum(self, scalar->type)) {
            // A sum is made canonical as it is stored; the other ways only ever pick one of their operands.
            bool is_stored = self->is_direct && self->how != IR_COMBINE_SUM && ir_is_float(scalar->type);
            VEC_PUSH(b->memory, &amounts, is_stored ? ir_unary(b, IR_CANONICAL, scalar) : scalar);
        } else if (scalar->type == IR_I32) {
            VEC_PUSH(b->memory, &amounts, ir_convert(b, IR_I64, scalar));
        } else {
            VEC_PUSH(b->memory, &amounts, ir_binary_int(b, IR_AND, scalar, UINT32_MAX));
            VEC_PUSH(b->memory, &amounts, ir_binary_int(b, IR_SHR, scalar, 32));
        }
    }
    return amounts;
}

static void check_fits_32(const scatter *self, ir_value *wide) {
    ir_builder *b = &self->lowered->code;
    ir_value *changes = ir_binary(b, IR_NE, ir_convert(b, IR_I64, ir_convert(b, IR_I32, wide)), wide);
    ir_check(b, changes, ir_scatter_total_site(self->stage->kernel), NULL, NULL);
}

static ir_value *narrow_total(const scatter *self, ir_type type, ir_value *const *totals) {
    ir_builder *b = &self->lowered->code;
    if (type == IR_I32) {
        check_fits_32(self, totals[0]);
        return ir_convert(b, IR_I32, totals[0]);
    }
    ir_value *high = ir_binary(b, IR_ADD, totals[1], ir_binary_int(b, IR_USHR, totals[0], 32));
    check_fits_32(self, high);
    ir_value *low = ir_binary_int(b, IR_AND, totals[0], UINT32_MAX);
    return ir_binary(b, IR_OR, ir_binary_int(b, IR_SHL, high, 32), low);
}

ir_list scatter_start(const scatter *self, const lower_place *place) {
    return widen(self, lower_inline(place, self->stage->start, NULL).items);
}

void scatter_finish(const scatter *self, const lower_place *place, ir_list totals) {
    lowering *lowered = self->lowered;
    lower_origin(lowered, ir_i32(&lowered->code, 1), place->element);
    ir_list computed = {0};
    ir_value **total = totals.items;
    VEC_EACH (scalar, self->stage->start->body.yields) {
        ir_type type = (*scalar)->type;
        VEC_PUSH(lowered->memory, &computed, is_exact_sum(self, type) ? narrow_total(self, type, total) : *total);
        total += is_exact_sum(self, type) && type == IR_I64 ? 2 : 1;
    }
    lower_store_outputs(lowered, self->stage, place->element,
                        lower_inline(place, self->stage->encode, computed.items).items);
}

void scatter_walk_target(scatter *self, void (*visit)(const lower_walk *, lower_place *)) {
    lower_walk walk = lower_walk_for(self->lowered, self->stage->start, self->stage->target_extent, self->axes, IR_I32);
    walk.visit = visit;
    walk.context = self;
    lower_walk_all(&walk);
}

static bool take_emitted(rewriter *r, const ir_value *op) {
    if (op->op != IR_EMIT) return false;
    scatter *self = ((const lower_place *)r->context)->context;
    ir_value **operands = rewrite_operands(r, op), *inside;
    ir_value *address = lower_address(self->lowered, self->stage->target_extent, operands, self->axes, &inside);
    self->take(self, inside, address, widen(self, operands + self->axes));
    return true;
}

static void visit_source(const lower_walk *walk, lower_place *place) {
    scatter *self = place->context = walk->context;
    place->hook = take_emitted;
    lower_origin(self->lowered, ir_i32(&self->lowered->code, 0), place->element);
    lower_inline(place, self->stage->body, NULL);
}

static ir_layout layout_of_totals(const scatter *self) {
    VEC(ir_storage) storages = {0};
    VEC_EACH (scalar, self->stage->start->body.yields) {
        ir_type type = (*scalar)->type;
        bool is_wide = is_exact_sum(self, type);
        for (int half = 0; half < (is_wide && type == IR_I64 ? 2 : 1); half++)
            VEC_PUSH(self->lowered->memory, &storages, ir_full_storage(is_wide ? IR_I64 : type));
    }
    return ir_layout_new(self->lowered->memory, storages.items, storages.count);
}

void lower_scatter(lowering *self, const plan_stage *stage) {
    plan_shape output = self->planned->shapes[stage->outputs.items[0]];
    scatter folding = {.lowered = self, .stage = stage, .how = stage->kernel->combine, .axes = output.axes};
    folding.totals = layout_of_totals(&folding);
    folding.walk = lower_walk_for(self, stage->body, stage->domain, stage->kernel->axes, IR_I32);
    folding.most_pairs = update_list_count(stage->body, IR_EMIT);
    folding.walk.visit = visit_source;
    folding.walk.context = &folding;

    bool order_shows = folding.how == IR_COMBINE_LAST;
    VEC_EACH (scalar, stage->start->body.yields)
        order_shows |= folding.how == IR_COMBINE_SUM && ir_is_float((*scalar)->type);
    if (self->target->is_gpu) {
        scatter_on_gpu(&folding, order_shows && folding.how == IR_COMBINE_SUM);
        return;
    }
    bool is_small = self->planned->graph->extents.items[stage->target_extent].small;
    if (!order_shows && is_small && folding.totals.bytes <= MOST_PRIVATE_BYTES) {
        scatter_privately(&folding);
        return;
    }
    folding.is_direct = ir_layout_equal(folding.totals, output.layout);
    scatter_in_order(&folding);
}
