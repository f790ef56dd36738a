// scatter_private.c: a few long tasks each fold into their own copy of the totals; a second launch merges the copies.
#include "lower/scatter.h"

#include "analysis/interval.h"
#include "lower/ways.h"

enum {
    COPIES_PER_WORKER = 4,
    PAIRS_PER_TOTAL = 4, // fewer would not repay a further copy
    LARGEST_NARROW_AMOUNT = 256,
};

typedef struct {
    ir_value *host_copies, *host_pitch, *host_cells;
    update_list list;
} copies;

static bool has_large_amount(const ir_value *op, void *context) {
    const scatter *self = context;
    for (size_t i = self->axes; op->op == IR_EMIT && i < op->operand_count; i++)
        if (op->operands[i]->type != IR_I32
            || !interval_within(interval_at_best(op->operands[i]),
                                (interval){-LARGEST_NARROW_AMOUNT, LARGEST_NARROW_AMOUNT}))
            return true;
    return false;
}

// The most elements whose sums are sure to fit 32 bits, or 0 if the amounts may be large.
static int64_t longest_narrow_share(scatter *self) {
    if (self->how != IR_COMBINE_SUM || !self->most_pairs || ir_any(&self->stage->body->body, has_large_amount, self))
        return 0;
    return INT32_MAX / LARGEST_NARROW_AMOUNT / self->most_pairs / LOWER_GRANULE * LOWER_GRANULE;
}

static void convert_all(ir_builder *b, ir_list scalars, ir_layout layout) {
    for (size_t i = 0; i < scalars.count; i++)
        scalars.items[i] = ir_convert(b, ir_stored_type(layout, i), scalars.items[i]);
}

// A single scalar is sooner folded into a spare total than taken out of its vector.
static void take(scatter *self, ir_value *inside, ir_value *address, ir_list amounts) {
    copies *all = self->context;
    ir_builder *b = &self->lowered->code;
    if (amounts.count == 1 && self->most_pairs) {
        address = ir_select(b, inside, address, lower_pass(self->lowered, all->host_cells, IR_I32));
        inside = ir_bool(b, true);
    }
    convert_all(b, amounts, self->totals);
    update_list_add(&all->list, inside, address, amounts);
}

static void merge_copies(const lower_walk *walk, lower_place *place) {
    const scatter *self = walk->context;
    const copies *all = self->context;
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    ir_list totals = scatter_start(self, place);
    ir_region each = ir_begin_loop(b, lower_pass(lowered, all->host_copies, IR_I32));
    ir_value *copy = ir_binary(b, IR_MUL, ir_region_index(each), lower_pass(lowered, all->host_pitch, IR_I32));
    ir_list amounts = lower_load_all(lowered, lower_records_in(lowered, scatter_totals(self)),
                                     ir_binary(b, IR_ADD, copy, place->element));
    for (size_t i = 0; i < totals.count; i++)
        ir_yield(b, lower_combine(b, self->how, ir_carry(b, each, totals.items[i]),
                                  ir_convert(b, totals.items[i]->type, amounts.items[i])));
    totals.items = ir_end(b, each);
    scatter_finish(self, place, totals);
}

void scatter_privately(scatter *self) {
    lowering *lowered = self->lowered;
    ir_builder *host = &lowered->host, *b = &lowered->code;
    ir_value *count = lower_host_count(lowered, self->stage->domain);
    ir_value *cells = lower_host_count(lowered, self->stage->target_extent);
    ir_value *share = lower_divide_up(host, count, ir_i64(host, (int64_t)lowered->target->workers * COPIES_PER_WORKER));
    share = ir_binary(host, IR_MAX, share, ir_binary_int(host, IR_MUL, cells, PAIRS_PER_TOTAL));
    share = ir_binary(host, IR_MAX, share, lower_host_least(lowered, self->walk.cost, self->walk.body, 1));
    share = lower_round_up(host, share, ir_i64(host, LOWER_GRANULE));
    int64_t narrow_share = longest_narrow_share(self);
    if (narrow_share) {
        share = ir_binary_int(host, IR_MIN, share, narrow_share);
        self->totals = plan_layout_of(lowered->memory, self->stage->start->body.yields);
    }
    ways spread =
        ways_choose(lowered, self->totals, self->how, self->most_pairs, ir_binary_int(host, IR_ADD, cells, 1), share);
    copies all = {.host_copies = lower_divide_up(host, count, share),
                  .host_pitch = ir_binary(host, IR_MUL, spread.host_count, spread.host_pitch),
                  .host_cells = cells};
    self->buffer = lower_temporary(lowered, self->totals, ir_binary(host, IR_MUL, all.host_copies, all.host_pitch));
    all.list = scatter_list(self);
    self->take = take;
    self->context = &all;

    ir_value *first = ir_binary(b, IR_MUL, lower_task(lowered, IR_I32), lower_pass(lowered, all.host_pitch, IR_I32));
    ways_run(spread, &all.list, first, lower_task_range(lowered, share, count, IR_I32));
    lower_note(lowered, "each task keeps a private tally");
    lower_end_launch(lowered, all.host_copies);
    scatter_walk_target(self, merge_copies);
}
