// scatter_private.c: a few long tasks each fold into their own copy of the totals; a second launch merges the copies.
#include "lower/scatter.h"

enum {
    COPIES_PER_WORKER = 4,
    PAIRS_PER_TOTAL = 4, // fewer would not repay a further copy
    COPY_ALIGNMENT = 16, // in records: copies share no cache line
};

typedef struct {
    ir_value *host_copies, *host_pitch;
    update_list list;
    ir_value *first_total; // of this task's copy
} copies;

// A single scalar is sooner folded into a spare total than taken out of its vector.
static void take(scatter *self, ir_value *inside, ir_value *address, ir_list amounts) {
    copies *all = self->context;
    ir_builder *b = &self->lowered->code;
    if (amounts.count == 1 && self->most_pairs) {
        address = ir_select(b, inside, address,
                            ir_binary_int(b, IR_SUB, lower_pass(self->lowered, all->host_pitch, IR_I32), 1));
        inside = ir_bool(b, true);
    }
    update_list_add(&all->list, inside, ir_binary(b, IR_ADD, all->first_total, address), amounts);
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
        ir_yield(b, lower_combine(b, self->how, ir_carry(b, each, totals.items[i]), amounts.items[i]));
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
    share = ir_binary_int(host, IR_MAX, share, (int64_t)(LOWER_LEAST_TASK_COST / self->walk.cost) + 1);
    share = lower_round_up(host, share, ir_i64(host, LOWER_GRANULE));
    copies all = {.host_copies = lower_divide_up(host, count, share),
                  .host_pitch =
                      lower_round_up(host, ir_binary_int(host, IR_ADD, cells, 1), ir_i64(host, COPY_ALIGNMENT))};
    self->buffer = lower_temporary(lowered, self->totals, ir_binary(host, IR_MUL, all.host_copies, all.host_pitch));
    all.list = scatter_list(self);
    self->take = take;
    self->context = &all;

    ir_value *pitch = lower_pass(lowered, all.host_pitch, IR_I32);
    all.first_total = ir_binary(b, IR_MUL, lower_task(lowered, IR_I32), pitch);
    ir_region clear = ir_begin_foreach(b, all.first_total, ir_binary(b, IR_ADD, all.first_total, pitch));
    clear.op->part = COPY_ALIGNMENT;
    lower_store_all(lowered, lower_records_in(lowered, scatter_totals(self)), ir_region_index(clear),
                    lower_identities(lowered, self->totals, self->how).items);
    ir_end(b, clear);
    update_list_run(&all.list, lower_task_range(lowered, share, count, IR_I32));
    lower_note(lowered, "each task keeps a private tally");
    lower_end_launch(lowered, all.host_copies);
    scatter_walk_target(self, merge_copies);
}
