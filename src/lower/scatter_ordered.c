// scatter_ordered.c: two ways to use every core and still fold the pairs of each element of the target in order.
// Where folding is the work, the target is dealt out in bands: each task reads every element and keeps the pairs of its
// own band. Where the body is, or the target is too short for bands, tasks take blocks of elements and fold their lists
// in turn, at the price of moving the target from cache to cache.
#include "lower/scatter.h"

static void take(scatter *self, ir_value *inside, ir_value *address, ir_list amounts) {
    update_list_add(self->context, inside, address, amounts);
}

static void fold_in_bands(scatter *self, ir_value *runs) {
    lowering *lowered = self->lowered;
    update_list list = scatter_list(self);
    list.is_far = !lowered->planned->graph->extents.items[self->stage->target_extent].small;
    update_list_launch_bands(self->context = &list, lower_host_count(lowered, self->stage->target_extent), runs);
}

static void fold_in_turn(scatter *self, ir_value *count, ir_value *runs) {
    lowering *lowered = self->lowered;
    update_list list = scatter_list(self);
    self->context = &list;
    ir_value *block = ir_i64(&lowered->host, list.block);
    update_list_fill(&list, lower_task_range(lowered, block, count, IR_I32));
    ir_emit(&lowered->code, (ir_value){.op = IR_WAIT_TURN}, NULL, 0);
    update_list_fold(&list);
    ir_emit(&lowered->code, (ir_value){.op = IR_PASS_TURN}, NULL, 0);
    lower_note(lowered, "tasks fold their pairs in turn");
    lower_end_launch(lowered, ir_select(&lowered->host, runs, lower_divide_up(&lowered->host, count, block),
                                        ir_i64(&lowered->host, 0)));
}

static void start_totals(const lower_walk *walk, lower_place *place) {
    const scatter *self = walk->context;
    ir_list totals = scatter_start(self, place);
    if (self->is_direct)
        scatter_finish(self, place, totals);
    else
        lower_store_all(self->lowered, lower_records_in(self->lowered, scatter_totals(self)), place->element,
                        totals.items);
}

static void finish_totals(const lower_walk *walk, lower_place *place) {
    const scatter *self = walk->context;
    lower_records totals = lower_records_in(self->lowered, scatter_totals(self));
    scatter_finish(self, place, lower_load_all(self->lowered, totals, place->element));
}

void scatter_in_order(scatter *self) {
    lowering *lowered = self->lowered;
    const plan_stage *stage = self->stage;
    self->buffer = self->is_direct
                       ? lower_field_buffer(lowered, stage->outputs.items[0])
                       : lower_temporary(lowered, self->totals, lower_host_count(lowered, stage->target_extent));
    scatter_walk_target(self, start_totals);
    self->take = take;

    ir_value *count = lower_host_count(lowered, stage->domain);
    ir_builder *host = &lowered->host;
    ir_value *takes_turns =
        ir_bool(host, self->most_pairs && self->walk.cost > (uint64_t)UPDATE_LIST_HEAVY_BODY * self->most_pairs);
    if (self->most_pairs && !takes_turns->constant.i
        && lowered->planned->graph->extents.items[stage->target_extent].small)
        takes_turns = ir_binary_int(host, IR_LT, lower_host_count(lowered, stage->target_extent),
                                    UPDATE_LIST_FEWEST_BANDED_CELLS);
    if (!ir_is_int(takes_turns, false)) fold_in_turn(self, count, takes_turns);
    if (!ir_is_int(takes_turns, true)) fold_in_bands(self, ir_not(host, takes_turns));
    if (!self->is_direct) scatter_walk_target(self, finish_totals);
}
