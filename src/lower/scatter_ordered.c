// scatter_ordered.c: a block's pairs are computed in vectors and listed, and the list is folded one pair at a time.
// Where folding is the work, the target is dealt out in bands: each task reads every element and keeps the pairs of its
// own band. Where the body is, or the target is small, tasks take blocks of elements and fold their lists in turn.
#include "lower/scatter.h"

enum {
    LIST_BYTES = 16 << 10,
    BAND_SHIFT = 10, // bands alternate in runs of 2^10 elements, so that skewed and sorted addresses still spread
    MOST_BANDS = 8,
    HEAVY_BODY = 120,
};

typedef struct {
    uint32_t block;
    const ir_array *length, *addresses;
    lower_records amounts;
    ir_value *band, *band_mask; // NULL without bands
} pair_list;

static void take(scatter *self, ir_value *inside, ir_value *address, ir_list amounts) {
    const pair_list *list = self->context;
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    if (list->band) {
        ir_value *band = ir_binary(b, IR_AND, ir_binary_int(b, IR_USHR, address, BAND_SHIFT), list->band_mask);
        inside = ir_binary(b, IR_AND, inside, ir_binary(b, IR_EQ, band, list->band));
    }
    ir_region if_mine = ir_begin_if(b, inside);
    if (self->stage->kernel->emits) {
        // No list is long enough, but then the order cannot show either.
        for (uint32_t i = 0; i < amounts.count; i++)
            lower_accumulate(lowered, scatter_totals(self), address, i, self->how, amounts.items[i]);
    } else {
        ir_value *position = lower_append(lowered, list->length);
        ir_store(b, list->addresses, position, address);
        lower_store_all(lowered, list->amounts, position, amounts.items);
    }
    ir_end(b, if_mine);
}

static void list_pairs(scatter *self, lower_range elements) {
    const pair_list *list = self->context;
    lower_store_once(self->lowered, list->length, ir_i32(&self->lowered->code, 0));
    lower_walk_range(&self->walk, elements.first, elements.end);
}

static void fold_list(const scatter *self) {
    const pair_list *list = self->context;
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    ir_region each = lower_begin_in_order(lowered, ir_i32(b, 0), ir_load(b, list->length, ir_i32(b, 0), 0));
    ir_value *address = ir_load(b, list->addresses, ir_region_index(each), 0);
    ir_list amounts = lower_load_all(lowered, list->amounts, ir_region_index(each));
    if (self->how == IR_COMBINE_LAST)
        lower_store_all(lowered, lower_records_in(lowered, scatter_totals(self)), address, amounts.items);
    else
        for (uint32_t i = 0; i < amounts.count; i++)
            lower_accumulate(lowered, scatter_totals(self), address, i, self->how, amounts.items[i]);
    ir_end(b, each);
}

static void fold_in_bands(scatter *self, pair_list *list, ir_value *count) {
    lowering *lowered = self->lowered;
    ir_builder *host = &lowered->host, *b = &lowered->code;
    int64_t most = 1 << (31 - __builtin_clz(MIN(lowered->target->workers, MOST_BANDS)));
    ir_value *is_short = ir_binary_int(host, IR_LT, count, (int64_t)(LOWER_LEAST_TASK_COST / self->walk.cost));
    ir_value *bands = ir_select(host, is_short, ir_i64(host, 1), ir_i64(host, most));
    list->band = lower_task(lowered, IR_I32);
    list->band_mask = ir_binary_int(b, IR_SUB, lower_pass(lowered, bands, IR_I32), 1);
    ir_value *host_blocks = lower_divide_up(host, count, ir_i64(host, list->block));
    ir_region blocks = ir_begin_loop(b, lower_pass(lowered, host_blocks, IR_I32));
    list_pairs(self,
               lower_nth_range(b, ir_region_index(blocks), ir_i32(b, list->block), lower_pass(lowered, count, IR_I32)));
    if (!self->stage->kernel->emits) fold_list(self);
    ir_end(b, blocks);
    lower_end_launch(lowered, bands);
}

static void fold_in_turn(scatter *self, const pair_list *list, ir_value *count) {
    lowering *lowered = self->lowered;
    ir_value *block = ir_i64(&lowered->host, list->block);
    list_pairs(self, lower_task_range(lowered, block, count, IR_I32));
    ir_emit(&lowered->code, (ir_value){.op = IR_WAIT_TURN}, NULL, 0);
    fold_list(self);
    ir_emit(&lowered->code, (ir_value){.op = IR_PASS_TURN}, NULL, 0);
    lower_end_launch(lowered, lower_divide_up(&lowered->host, count, block));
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

    pair_list list = {.block = lower_block_size(LIST_BYTES / (self->totals.bytes + 4), self->walk.cost)};
    list.length = lower_shared(lowered, IR_I32, 1);
    list.addresses = lower_shared(lowered, IR_I32, list.block);
    list.amounts = lower_shared_records(lowered, self->totals, list.block);
    self->take = take;
    self->context = &list;
    ir_value *count = lower_host_count(lowered, stage->domain);
    bool is_small = lowered->planned->graph->extents.items[stage->target_extent].small;
    if (!stage->kernel->emits && (is_small || self->walk.cost > HEAVY_BODY))
        fold_in_turn(self, &list, count);
    else
        fold_in_bands(self, &list, count);
    if (!self->is_direct) scatter_walk_target(self, finish_totals);
}
