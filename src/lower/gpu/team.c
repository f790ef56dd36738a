// team.c: shuffles, ballots and running totals among the threads of a workgroup.
#include "lower/gpu/team.h"

team team_begin(lowering *lowered, uint32_t lanes) {
    ir_builder *b = &lowered->code;
    lowered->lanes = lanes;
    team self = {.lowered = lowered, .b = b, .subgroups = lanes / TEAM_SUBGROUP};
    self.each = ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, lanes));
    self.thread = ir_region_index(self.each);
    self.subgroup = ir_binary_int(b, IR_USHR, self.thread, TEAM_SUBGROUP_BITS);
    self.lane = ir_binary_int(b, IR_AND, self.thread, TEAM_SUBGROUP - 1);
    return self;
}

void team_end(team *self, ir_value *host_tasks) {
    ir_end(self->b, self->each);
    lower_end_launch(self->lowered, host_tasks);
    self->lowered->lanes = GPU_LANES;
}

ir_region team_begin_leader(team *self) { return ir_begin_if(self->b, ir_binary_int(self->b, IR_EQ, self->thread, 0)); }

ir_value *team_element(const team *self, uint32_t depth, uint32_t nth) {
    ir_builder *b = self->b;
    ir_value *own = lower_scaled(b, self->subgroup, (int64_t)depth * TEAM_SUBGROUP, self->lane);
    ir_value *first = lower_scaled(b, lower_task(self->lowered, IR_I64), (int64_t)depth * self->lowered->lanes,
                                   ir_convert(b, IR_I64, own));
    return ir_binary_int(b, IR_ADD, first, (int64_t)nth * TEAM_SUBGROUP);
}

// Shows each thread's values to the others, in arrays that all such exchanges of the launch share.
static lower_records publish(team *self, ir_list values) {
    lowering *lowered = self->lowered;
    lower_records held = {NEW_ARRAY(lowered->memory, const ir_array *, values.count), values.count, true};
    for (size_t i = 0; i < values.count; i++) {
        size_t key[] = {i, values.items[i]->type};
        void **array = table_slot(lowered->memory, &self->scratch, key, sizeof key);
        if (!*array) *array = (void *)lower_shared(lowered, values.items[i]->type, lowered->lanes);
        held.arrays[i] = *array;
    }
    lower_barrier(self->b);
    lower_store_all(lowered, held, self->thread, values.items);
    lower_barrier(self->b);
    return held;
}

static ir_value *thread_at(const team *self, ir_value *lane) {
    return lower_scaled(self->b, self->subgroup, TEAM_SUBGROUP, lane);
}

ir_list team_shuffle(team *self, ir_list values, ir_value *lane) {
    lane = ir_binary_int(self->b, IR_AND, lane, TEAM_SUBGROUP - 1);
    if (!self->lowered->target->has_shuffles)
        return lower_load_all(self->lowered, publish(self, values), thread_at(self, lane));
    ir_list others = {0};
    VEC_EACH (value, values)
        VEC_PUSH(
            self->b->memory, &others,
            ir_emit(self->b, (ir_value){.op = IR_SHUFFLE, .type = (*value)->type}, (ir_value *[]){*value, lane}, 2));
    return others;
}

static ir_value *search_subgroup(team *self, ir_value *key, ir_value *wanted) {
    ir_builder *b = self->b;
    const ir_array *keys = publish(self, lower_list_of(self->lowered, key)).arrays[0];
    ir_region lanes = lower_begin_bounded_loop(b, ir_i32(b, TEAM_SUBGROUP));
    ir_value *found = ir_carry(b, lanes, ir_i32(b, 0)), *lane = ir_region_index(lanes);
    ir_value *matches = ir_binary(b, IR_EQ, ir_load(b, keys, thread_at(self, lane), 0), wanted);
    ir_yield(b, ir_binary(b, IR_OR, found, ir_binary(b, IR_SHL, ir_convert(b, IR_I32, matches), lane)));
    return ir_end(b, lanes)[0];
}

ir_value *team_ballot(team *self, ir_value *vote) {
    if (!self->lowered->target->has_shuffles) return search_subgroup(self, vote, ir_bool(self->b, true));
    return ir_emit(self->b, (ir_value){.op = IR_BALLOT, .type = IR_I32}, &vote, 1);
}

ir_value *team_peers(team *self, ir_value *key, uint32_t bits) {
    ir_builder *b = self->b;
    if (!self->lowered->target->has_shuffles) return search_subgroup(self, key, key);
    return ir_emit(b, (ir_value){.op = IR_PEERS, .type = IR_I32, .index = bits}, &key, 1);
}

ir_value *team_count_before(const team *self, ir_value *ballot) {
    ir_builder *b = self->b;
    ir_value *before = ir_binary_int(b, IR_SUB, ir_binary(b, IR_SHL, ir_i32(b, 1), self->lane), 1);
    return ir_unary(b, IR_POPCOUNT, ir_binary(b, IR_AND, ballot, before));
}

static ir_list add_earlier_lanes(team *self, ir_combine how, ir_list values) {
    lowering *lowered = self->lowered;
    lower_records held = publish(self, values);
    ir_region lanes = lower_begin_bounded_loop(self->b, self->lane);
    values = lower_carry_all(lowered, lanes, values);
    ir_list earlier = lower_load_all(lowered, held, thread_at(self, ir_region_index(lanes)));
    lower_yield_all(lowered, lower_combine_all(lowered, how, earlier, values));
    values.items = ir_end(self->b, lanes);
    return values;
}

ir_list team_running_totals(team *self, ir_combine how, ir_list values) {
    ir_builder *b = self->b;
    if (!self->lowered->target->has_shuffles) return add_earlier_lanes(self, how, values);
    for (int distance = 1; distance < TEAM_SUBGROUP; distance *= 2) {
        ir_list earlier = team_shuffle(self, values, ir_binary_int(b, IR_SUB, self->lane, distance));
        values = lower_select_all(self->lowered, ir_binary_int(b, IR_LT, self->lane, distance), values,
                                  lower_combine_all(self->lowered, how, earlier, values));
    }
    return values;
}

team_totals team_combine_subgroups(team *self, ir_combine how, ir_list own) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    ir_layout layout = plan_layout_of(lowered->memory, own);
    lower_records held = lower_shared_records(lowered, layout, self->subgroups);
    if (b->block != self->each.op->blocks[0]) lower_barrier(b); // an earlier trip may still be reading
    ir_region if_last = ir_begin_if(b, ir_binary_int(b, IR_EQ, self->lane, TEAM_SUBGROUP - 1));
    lower_store_all(lowered, held, self->subgroup, own.items);
    ir_end(b, if_last);
    lower_barrier(b);
    team_totals totals = {lower_identities(lowered, layout, how), lower_identities(lowered, layout, how)};
    for (uint32_t i = 0; i < self->subgroups; i++) {
        totals.earlier =
            lower_select_all(lowered, ir_binary_int(b, IR_EQ, self->subgroup, i), totals.all, totals.earlier);
        totals.all = lower_combine_all(lowered, how, totals.all, lower_load_all(lowered, held, ir_i32(b, i)));
    }
    return totals;
}

ir_value *team_sum_before(team *self, ir_value *own, ir_value **total) {
    ir_list end = team_running_totals(self, IR_COMBINE_SUM, lower_list_of(self->lowered, own));
    team_totals sums = team_combine_subgroups(self, IR_COMBINE_SUM, end);
    *total = sums.all.items[0];
    return ir_binary(self->b, IR_SUB, ir_binary(self->b, IR_ADD, sums.earlier.items[0], end.items[0]), own);
}
