// bins.c: lanes find their peers by ballots, and the last of them counts for all.
#include "lower/gpu/bins.h"

enum { SUBGROUPS = GPU_LANES / TEAM_SUBGROUP };

static ir_value *counter_of_thread(const bins *self, int64_t subgroup) {
    return ir_binary_int(self->threads->b, IR_ADD, self->threads->thread, subgroup * BINS);
}

static ir_value *counter_of_item(const bins *self, ir_value *bin) {
    ir_builder *b = self->threads->b;
    return lower_scaled(b, self->threads->subgroup, BINS, ir_binary_int(b, IR_AND, bin, BINS - 1));
}

static ir_value *shift_of(const bins *self, ir_value *bin) {
    ir_builder *b = self->threads->b;
    return ir_binary_int(b, IR_MUL, ir_binary_int(b, IR_USHR, bin, BIN_BITS), self->is_doubled ? BIN_HALF_BITS : 0);
}

static ir_value *own_half(const bins *self, ir_value *counter, ir_value *bin) {
    ir_builder *b = self->threads->b;
    if (!self->is_doubled) return counter;
    return ir_binary_int(b, IR_AND, ir_binary(b, IR_USHR, counter, shift_of(self, bin)), (1 << BIN_HALF_BITS) - 1);
}

static ir_value *add_items(const bins *self, ir_type result, ir_value *bin, ir_value *count) {
    ir_builder *b = self->threads->b;
    return lower_atomic(b, result, IR_COMBINE_SUM, self->counters, counter_of_item(self, bin),
                        ir_binary(b, IR_SHL, count, shift_of(self, bin)));
}

static ir_value *is_item(const bins *self, ir_value *bin) {
    return self->is_doubled ? ir_binary_int(self->threads->b, IR_NE, bin, BIN_NONE) : ir_bool(self->threads->b, true);
}

bins bins_begin(team *threads, bool is_doubled) {
    bins self = {threads, lower_shared(threads->lowered, IR_I32, SUBGROUPS * BINS), is_doubled};
    for (int i = 0; i < SUBGROUPS; i++)
        ir_store(threads->b, self.counters, counter_of_thread(&self, i), ir_i32(threads->b, 0));
    lower_barrier(threads->b);
    return self;
}

ir_value *bins_take(const bins *self, ir_value *bin) {
    team *threads = self->threads;
    ir_builder *b = threads->b;
    ir_value *peers = team_peers(threads, bin, BIN_BITS + self->is_doubled);
    ir_value *last = ir_binary(b, IR_SUB, ir_i32(b, TEAM_SUBGROUP - 1), ir_unary(b, IR_CLZ, peers));
    ir_region if_last =
        ir_begin_if(b, ir_binary(b, IR_AND, is_item(self, bin), ir_binary(b, IR_EQ, threads->lane, last)));
    ir_yield(b, own_half(self, add_items(self, IR_I32, bin, ir_unary(b, IR_POPCOUNT, peers)), bin));
    ir_else(b, if_last);
    ir_yield(b, ir_i32(b, 0));
    ir_list found = lower_list_of(threads->lowered, ir_end(b, if_last)[0]);
    return ir_binary(b, IR_ADD, team_shuffle(threads, found, last).items[0], team_count_before(threads, peers));
}

void bins_count(const bins *self, ir_value *bin) {
    ir_builder *b = self->threads->b;
    ir_region if_item = ir_begin_if(b, is_item(self, bin));
    add_items(self, IR_VOID, bin, ir_i32(b, 1));
    ir_end(b, if_item);
}

ir_value *bins_counter(const bins *self, ir_value *bin) {
    return own_half(self, ir_load(self->threads->b, self->counters, counter_of_item(self, bin), 0), bin);
}

bins_segment bins_place(const bins *self) {
    ir_builder *b = self->threads->b;
    ir_value *before[SUBGROUPS], *length = ir_i32(b, 0), *total;
    lower_barrier(b);
    for (int i = 0; i < SUBGROUPS; i++) {
        before[i] = length;
        length = ir_binary(b, IR_ADD, length, ir_load(b, self->counters, counter_of_thread(self, i), 0));
    }
    ir_value *start = team_sum_before(self->threads, length, &total);
    ir_value *in_lower_bins = own_half(self, total, ir_i32(b, 0));
    if (self->is_doubled) {
        start = lower_scaled(b, in_lower_bins, 1 << BIN_HALF_BITS, start);
        total = ir_binary(b, IR_ADD, in_lower_bins, own_half(self, total, ir_i32(b, BINS)));
    }
    for (int i = 0; i < SUBGROUPS; i++)
        ir_store(b, self->counters, counter_of_thread(self, i), ir_binary(b, IR_ADD, start, before[i]));
    return (bins_segment){start, length, total, in_lower_bins};
}
