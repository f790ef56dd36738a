// ways.c: as many ways as the nearest cache holds and the task's length repays.
#include "lower/ways.h"

enum {
    MOST_WAYS = 16,
    MOST_BYTES = 18 << 10,
    ELEMENTS_PER_RECORD = 32,
    ALIGNMENT = 16, // in records: whole vectors, and tasks share no cache line
};

ways ways_choose(lowering *self, ir_layout totals, ir_combine how, uint32_t most_pairs, ir_value *host_cells,
                 ir_value *host_elements) {
    ir_builder *host = &self->host;
    ways chosen = {ir_i64(host, 1), lower_round_up(host, host_cells, ir_i64(host, ALIGNMENT))};
    if (how != IR_COMBINE_SUM || !most_pairs) return chosen;
    ir_value *records = ir_binary_int(host, IR_MIN, ir_binary_int(host, IR_DIV, host_elements, ELEMENTS_PER_RECORD),
                                      MOST_BYTES / totals.bytes);
    ir_value *most = ir_binary_int(host, IR_MIN, ir_binary(host, IR_DIV, records, chosen.host_pitch), MOST_WAYS);
    ir_value *zeros = ir_unary(host, IR_CLZ, ir_binary_int(host, IR_MAX, most, 1));
    chosen.host_count = ir_binary(host, IR_USHR, ir_i64(host, INT64_MIN), zeros);
    return chosen;
}

static ir_region begin_records(ir_builder *b, ir_value *first, ir_value *count) {
    ir_region each = ir_begin_foreach(b, first, ir_binary(b, IR_ADD, first, count));
    each.op->part = ALIGNMENT;
    return each;
}

static void add_up(lowering *self, lower_records totals, ir_value *first, ir_value *count, ir_value *pitch) {
    ir_builder *b = &self->code;
    ir_region later = lower_begin_bounded_loop(b, ir_binary_int(b, IR_SUB, count, 1));
    ir_value *offset = ir_binary(b, IR_MUL, ir_binary_int(b, IR_ADD, ir_region_index(later), 1), pitch);
    ir_region each = begin_records(b, first, pitch);
    ir_list sums = lower_load_all(self, totals, ir_region_index(each));
    ir_list more = lower_load_all(self, totals, ir_binary(b, IR_ADD, ir_region_index(each), offset));
    for (size_t i = 0; i < sums.count; i++) sums.items[i] = ir_binary(b, IR_ADD, sums.items[i], more.items[i]);
    lower_store_all(self, totals, ir_region_index(each), sums.items);
    ir_end(b, each);
    ir_end(b, later);
}

void ways_run(ways self, update_list *list, ir_value *first, lower_range elements) {
    lowering *lowered = list->walk.lowered;
    ir_builder *b = &lowered->code;
    lower_records totals = lower_records_in(lowered, list->target);
    ir_value *count = lower_pass(lowered, self.host_count, IR_I32),
             *pitch = lower_pass(lowered, self.host_pitch, IR_I32);
    ir_region clear = begin_records(b, first, ir_binary(b, IR_MUL, count, pitch));
    lower_store_all(lowered, totals, ir_region_index(clear),
                    lower_identities(lowered, list->target->layout, list->how).items);
    ir_end(b, clear);
    list->own_way = list->first_record = first;
    if (list->most_pairs) list->way_mask = ir_binary_int(b, IR_SUB, count, 1);
    list->way_pitch = pitch;
    update_list_run(list, elements);
    if (list->how == IR_COMBINE_SUM) add_up(lowered, totals, first, count, pitch);
}
