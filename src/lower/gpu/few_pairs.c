// few_pairs.c: an ordered sum of so few pairs that sorting them would be its cost. A task has a cell for each lane of
// its first subgroup. It computes all the pairs and lists its own in order; then each of those lanes goes through the
// list, and adds nothing for the pairs of other cells.
#include "lower/gpu/bands.h"

enum {
    DEEPEST = 8,
    STRIDE = 16, // a list is whole strides, whose loads are wide and wait together
    MOST_PAIRS = 12 << 10,
    MOST_PAIRS_A_WORKER = 64 << 10, // for all its tasks
};

typedef struct {
    const ordered_sum *sum;
    team threads;
    uint32_t depth;
    lower_records lists;     // of a batch, one for each subgroup: a lane's number, then the amounts
    const ir_array *strides; // of each
} adder;

static uint32_t pitch_of(uint32_t depth) { return (depth + 1) * TEAM_SUBGROUP; }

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

static void list_batch(adder *self, ir_value *first) {
    team *threads = &self->threads;
    lowering *lowered = threads->lowered;
    ir_builder *b = threads->b;
    first = ir_binary(b, IR_ADD, first,
                      lower_scaled(b, threads->subgroup, (int64_t)self->depth * TEAM_SUBGROUP, threads->lane));
    lower_pair pairs[DEEPEST];
    for (uint32_t nth = 0; nth < self->depth; nth++)
        pairs[nth] = own_pair(self, ir_binary_int(b, IR_ADD, first, (int64_t)nth * TEAM_SUBGROUP));
    lower_barrier(b);
    ir_value *start = ir_binary_int(b, IR_MUL, threads->subgroup, pitch_of(self->depth)), *end = start;
    for (const lower_pair *pair = pairs; pair < pairs + self->depth; pair++) {
        ir_value *owned = team_ballot(threads, pair->inside);
        ir_region if_own = ir_begin_if(b, pair->inside);
        lower_store_all(lowered, self->lists, ir_binary(b, IR_ADD, end, team_count_before(threads, owned)),
                        record_of(self, pair->address, pair->amounts).items);
        ir_end(b, if_own);
        end = ir_binary(b, IR_ADD, end, ir_unary(b, IR_POPCOUNT, owned));
    }
    ir_list padding = record_of(self, ir_i32(b, NO_CELL), lower_identities(lowered, self->sum->totals, IR_COMBINE_SUM));
    lower_store_all(lowered, self->lists, ir_binary(b, IR_ADD, end, threads->lane), padding.items);
    ir_region if_first = ir_begin_if(b, ir_binary_int(b, IR_EQ, threads->lane, 0));
    ir_store(b, self->strides, threads->subgroup,
             lower_divide_up(b, ir_binary(b, IR_SUB, end, start), ir_i32(b, STRIDE)));
    ir_end(b, if_first);
    lower_barrier(b);
}

// The totals are followed by whether any pair was the cell's.
static void yield_sums(const adder *self, ir_list totals, ir_value *position) {
    lowering *lowered = self->sum->lowered;
    ir_builder *b = self->threads.b;
    ir_list pair = lower_load_all(lowered, self->lists, position);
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

static ir_list add_batch(const adder *self, ir_list totals) {
    lowering *lowered = self->sum->lowered;
    ir_builder *b = self->threads.b;
    ir_value *adds = ir_binary_int(b, IR_EQ, self->threads.subgroup, 0);
    ir_region lists =
        lower_begin_bounded_loop(b, ir_select(b, adds, lower_opaque(lowered, self->threads.subgroups), ir_i32(b, 0)));
    totals = lower_carry_all(lowered, lists, totals);
    ir_region strides = lower_begin_bounded_loop(b, ir_load(b, self->strides, ir_region_index(lists), 0));
    totals = lower_carry_all(lowered, strides, totals);
    ir_value *start = lower_scaled(b, ir_region_index(lists), pitch_of(self->depth),
                                   ir_binary_int(b, IR_MUL, ir_region_index(strides), STRIDE));
    ir_region pairs = lower_begin_bounded_loop(b, ir_i32(b, STRIDE));
    totals = lower_carry_all(lowered, pairs, totals);
    yield_sums(self, totals, ir_binary(b, IR_ADD, start, ir_region_index(pairs)));
    totals.items = ir_end(b, pairs);
    return end_passing_on(lowered, lists, end_passing_on(lowered, strides, totals));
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
    uint32_t depth = lower_gpu_depth(lowered, DEEPEST, sum->ops, pair.bytes), batch = depth * GPU_LANES;
    uint32_t length = pitch_of(depth) * (GPU_LANES / TEAM_SUBGROUP);
    if (length * pair.bytes > lowered->target->shared_bytes / 2) return NULL;
    adder self = {sum, team_begin(lowered, GPU_LANES), depth, lower_shared_records(lowered, pair, length), NULL};
    self.strides = lower_shared(lowered, IR_I32, self.threads.subgroups);
    ir_value *cell = lower_scaled(b, lower_task(lowered, IR_I32), TEAM_SUBGROUP, self.threads.lane);
    ir_list totals =
        sum->start(sum, ir_convert(b, IR_I64, lower_clamp(b, cell, lower_pass(lowered, sum->host_cells, IR_I32))));
    VEC_PUSH(b->memory, &totals, ir_bool(b, false));
    ir_region batches =
        lower_begin_bounded_loop(b, lower_divide_up(b, lower_pass(lowered, sum->host_pairs, IR_I32), ir_i32(b, batch)));
    totals = lower_carry_all(lowered, batches, totals);
    list_batch(&self, ir_binary_int(b, IR_MUL, ir_region_index(batches), batch));
    finish_cell(&self, cell, end_passing_on(lowered, batches, add_batch(&self, totals)));

    ir_value *tasks = lower_divide_up(host, sum->host_cells, ir_i64(host, TEAM_SUBGROUP)),
             *runs = host_suits(sum, tasks);
    lower_note(lowered, "each task picks its own from all the pairs");
    team_end(&self.threads, ir_select(host, runs, tasks, ir_i64(host, 0)));
    return runs;
}
