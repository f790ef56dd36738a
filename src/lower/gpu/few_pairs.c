// few_pairs.c: an ordered sum of so few pairs that sorting them would be its cost. A task has a cell for each lane of
// its first subgroup. It computes all the pairs and lists its own in order; then each of those lanes goes through the
// list, and adds nothing for the pairs of other cells.
#include "lower/gpu/bands.h"

enum {
    DEEPEST = 4,
    MOST_LANES = 2 * GPU_LANES,
    STRIDE = 16, // the list is whole strides, whose loads are wide and wait together
    MOST_PAIRS = 12 << 10,
    MOST_PAIRS_A_WORKER = 64 << 10, // for all its tasks
};

typedef struct {
    const ordered_sum *sum;
    team threads;
    uint32_t depth;
    lower_records list; // of a batch: a lane's number, then the amounts
} adder;

static ir_list record_of(const adder *self, ir_value *lane, ir_list amounts) {
    ir_list record = lower_list_of(self->sum->lowered, lane);
    VEC_EACH (amount, amounts) VEC_PUSH(self->threads.b->memory, &record, *amount);
    return record;
}

static lower_pair own_pair(const adder *self, ir_value *number) {
    lowering *lowered = self->sum->lowered;
    ir_builder *b = self->threads.b;
    ir_value *count = lower_pass(lowered, self->sum->host_pairs, IR_I32);
    lower_pair pair = self->sum->pair_at(self->sum, ir_convert(b, IR_I64, lower_clamp(b, number, count)));
    pair.address = ir_binary(b, IR_SUB, ir_convert(b, IR_I32, pair.address),
                             ir_binary_int(b, IR_MUL, lower_task(lowered, IR_I32), TEAM_SUBGROUP));
    pair.inside = ir_binary(b, IR_AND, pair.inside, ir_binary(b, IR_LT, number, count));
    pair.inside = ir_binary(b, IR_AND, pair.inside, ir_binary_int(b, IR_ULT, pair.address, TEAM_SUBGROUP));
    return pair;
}

// Returns the length of the list.
static ir_value *list_batch(adder *self, ir_value *first) {
    team *threads = &self->threads;
    lowering *lowered = threads->lowered;
    ir_builder *b = threads->b;
    uint32_t depth = self->depth;
    first =
        ir_binary(b, IR_ADD, first, lower_scaled(b, threads->subgroup, (int64_t)depth * TEAM_SUBGROUP, threads->lane));
    lower_pair pairs[DEEPEST];
    for (uint32_t nth = 0; nth < depth; nth++)
        pairs[nth] = own_pair(self, ir_binary_int(b, IR_ADD, first, (int64_t)nth * TEAM_SUBGROUP));
    ir_value *places[DEEPEST], *count = ir_i32(b, 0);
    for (uint32_t nth = 0; nth < depth; nth++) {
        ir_value *owned = team_ballot(threads, pairs[nth].inside);
        places[nth] = ir_binary(b, IR_ADD, count, team_count_before(threads, owned));
        count = ir_binary(b, IR_ADD, count, ir_unary(b, IR_POPCOUNT, owned));
    }
    team_totals counts = team_combine_subgroups(threads, IR_COMBINE_SUM, lower_list_of(lowered, count));
    for (uint32_t nth = 0; nth < depth; nth++) {
        ir_region if_own = ir_begin_if(b, pairs[nth].inside);
        lower_store_all(lowered, self->list, ir_binary(b, IR_ADD, counts.earlier.items[0], places[nth]),
                        record_of(self, pairs[nth].address, pairs[nth].amounts).items);
        ir_end(b, if_own);
    }
    ir_list padding = record_of(self, ir_i32(b, NO_CELL), lower_identities(lowered, self->sum->totals, IR_COMBINE_SUM));
    ir_region if_first = ir_begin_if(b, ir_binary_int(b, IR_LT, threads->thread, STRIDE));
    lower_store_all(lowered, self->list, ir_binary(b, IR_ADD, counts.all.items[0], threads->thread), padding.items);
    ir_end(b, if_first);
    lower_barrier(b);
    return counts.all.items[0];
}

// The totals are followed by whether any pair was the cell's.
static void yield_sums(const adder *self, ir_list totals, ir_value *position) {
    lowering *lowered = self->sum->lowered;
    ir_builder *b = self->threads.b;
    ir_list pair = lower_load_all(lowered, self->list, position);
    ir_value *is_own = ir_binary(b, IR_EQ, pair.items[0], self->threads.lane);
    ir_list amounts = lower_select_all(lowered, is_own, (ir_list){pair.items + 1, pair.count - 1, 0},
                                       lower_identities(lowered, self->sum->totals, IR_COMBINE_SUM));
    lower_yield_all(lowered, lower_combine_all(lowered, IR_COMBINE_SUM, totals, amounts));
    ir_yield(b, ir_binary(b, IR_OR, totals.items[amounts.count], is_own));
}

static ir_list end_passing_on(lowering *lowered, ir_region loop, ir_list results) {
    lower_yield_all(lowered, results);
    results.items = ir_end(&lowered->code, loop);
    return results;
}

static ir_list add_batch(const adder *self, ir_list totals, ir_value *length) {
    lowering *lowered = self->sum->lowered;
    ir_builder *b = self->threads.b;
    ir_value *adds = ir_binary_int(b, IR_EQ, self->threads.subgroup, 0);
    ir_region strides = lower_begin_bounded_loop(b, ir_select(b, adds, lower_batches(b, length, STRIDE), ir_i32(b, 0)));
    totals = lower_carry_all(lowered, strides, totals);
    ir_value *start = ir_binary_int(b, IR_MUL, ir_region_index(strides), STRIDE);
    ir_region pairs = lower_begin_bounded_loop(b, ir_i32(b, STRIDE));
    totals = lower_carry_all(lowered, pairs, totals);
    yield_sums(self, totals, ir_binary(b, IR_ADD, start, ir_region_index(pairs)));
    totals.items = ir_end(b, pairs);
    return end_passing_on(lowered, strides, totals);
}

static void finish_cell(const adder *self, ir_value *cell, ir_list totals) {
    const ordered_sum *sum = self->sum;
    ir_builder *b = self->threads.b;
    ir_value *is_wanted = ir_binary(b, IR_AND, ir_binary_int(b, IR_EQ, self->threads.subgroup, 0),
                                    ir_binary(b, IR_LT, cell, lower_pass(sum->lowered, sum->host_cells, IR_I32)));
    ir_value *is_touched = totals.items[--totals.count];
    ir_region if_wanted = ir_begin_if(b, sum->is_stored ? ir_binary(b, IR_AND, is_wanted, is_touched) : is_wanted);
    ir_list stored = {0};
    VEC_EACH (total, totals) VEC_PUSH(b->memory, &stored, sum->is_stored ? ir_unary(b, IR_CANONICAL, *total) : *total);
    sum->finish(sum, ir_convert(b, IR_I64, cell), stored);
    ir_end(b, if_wanted);
}

// Without a cell there would be no task to run the pairs' checks.
static ir_value *host_suits(const ordered_sum *sum, ir_value *tasks) {
    ir_builder *host = &sum->lowered->host;
    ir_value *waves = lower_divide_up(host, tasks, ir_i64(host, sum->lowered->target->workers));
    ir_value *work = ir_binary(host, IR_MUL, waves, sum->host_pairs);
    ir_value *is_little = ir_binary_int(host, IR_ULT, ir_binary_int(host, IR_SUB, work, 1), MOST_PAIRS_A_WORKER);
    return ir_binary(host, IR_AND, is_little, ir_binary_int(host, IR_LE, sum->host_pairs, MOST_PAIRS));
}

ir_value *ordered_add_few(const ordered_sum *sum, ir_layout pair) {
    lowering *lowered = sum->lowered;
    ir_builder *b = &lowered->code, *host = &lowered->host;
    uint32_t depth = lower_gpu_depth(lowered, DEEPEST, sum->ops, pair.bytes), lanes = MOST_LANES;
    uint32_t room = lowered->target->shared_bytes / 2 / pair.bytes;
    if (lanes > lowered->target->most_lanes || depth * lanes + STRIDE > room) lanes = GPU_LANES;
    if (depth * lanes + STRIDE > room) return NULL;
    uint32_t batch = depth * lanes;
    adder self = {sum, team_begin(lowered, lanes), depth, lower_shared_records(lowered, pair, batch + STRIDE)};
    ir_value *cell = lower_scaled(b, lower_task(lowered, IR_I32), TEAM_SUBGROUP, self.threads.lane);
    ir_list totals =
        sum->start(sum, ir_convert(b, IR_I64, lower_clamp(b, cell, lower_pass(lowered, sum->host_cells, IR_I32))));
    VEC_PUSH(b->memory, &totals, ir_bool(b, false));
    ir_region batches =
        lower_begin_bounded_loop(b, lower_divide_up(b, lower_pass(lowered, sum->host_pairs, IR_I32), ir_i32(b, batch)));
    totals = lower_carry_all(lowered, batches, totals);
    ir_value *length = list_batch(&self, ir_binary_int(b, IR_MUL, ir_region_index(batches), batch));
    finish_cell(&self, cell, end_passing_on(lowered, batches, add_batch(&self, totals, length)));

    ir_value *tasks = lower_divide_up(host, sum->host_cells, ir_i64(host, TEAM_SUBGROUP)),
             *runs = host_suits(sum, tasks);
    lower_note(lowered, "each task picks its own from all the pairs");
    team_end(&self.threads, ir_select(host, runs, tasks, ir_i64(host, 0)));
    return runs;
}
