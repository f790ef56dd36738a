// few_keys.c: a rank of so few keys that the launches of a radix sort would be its cost. An element's place is how many
// keys come before its own. A task has an element for each lane, and each of its subgroups counts a share of the keys.
#include "lower/gpu/team.h"
#include "lower/rank.h"

enum {
    DEEPEST = 8,
    MOST_KEYS_A_WORKER = 48 << 10, // for all its tasks
};

typedef struct {
    const radix_sort *sort;
    team threads;
    uint32_t depth;
    const ir_array *keys; // of a batch
    ir_value *count, *element, *key;
} counter;

// Those beyond the last have the greatest key, and so come before none.
static void list_batch(const counter *self, ir_value *first) {
    ir_builder *b = self->threads.b;
    ir_type type = self->sort->key;
    radix_pass pass = {.has_checked = true, .base = ir_int(b, type, 0)};
    ir_value *keys[DEEPEST], *slots[DEEPEST];
    for (uint32_t nth = 0; nth < self->depth; nth++) {
        slots[nth] = ir_binary_int(b, IR_ADD, self->threads.thread, (int64_t)nth * GPU_LANES);
        ir_value *element = ir_binary(b, IR_ADD, first, slots[nth]);
        ir_value *key = rank_first_record(self->sort, &pass, lower_clamp(b, element, self->count)).items[0];
        keys[nth] = ir_select(b, ir_binary(b, IR_LT, element, self->count), key, ir_int(b, type, ir_type_max(type)));
    }
    lower_barrier(b);
    for (uint32_t nth = 0; nth < self->depth; nth++) ir_store(b, self->keys, slots[nth], keys[nth]);
    lower_barrier(b);
}

// Keys go a task's worth at a time. Those of earlier tasks also win ties.
static ir_value *count_share(const counter *self, ir_value *first, ir_value *before) {
    ir_builder *b = self->threads.b;
    ir_region each = lower_begin_bounded_loop(b, lower_opaque(self->sort->lowered, self->depth));
    before = ir_carry(b, each, before);
    ir_value *start = ir_binary_int(
        b, IR_MUL, lower_scaled(b, self->threads.subgroup, self->depth, ir_region_index(each)), TEAM_SUBGROUP);
    ir_value *wins_ties = ir_binary(b, IR_LT, ir_binary(b, IR_ADD, first, start),
                                    ir_binary(b, IR_SUB, self->element, self->threads.lane));
    ir_value *greatest = ir_select(b, wins_ties, self->key, ir_binary_int(b, IR_SUB, self->key, 1));
    ir_value *found = ir_i32(b, 0);
    for (int i = 0; i < TEAM_SUBGROUP; i++) {
        ir_value *other = ir_load(b, self->keys, ir_binary_int(b, IR_ADD, start, i), 0);
        found =
            ir_binary(b, IR_ADD, found, ir_select(b, ir_binary(b, IR_LE, other, greatest), ir_i32(b, 1), ir_i32(b, 0)));
    }
    ir_value *has_wrapped = ir_binary(b, IR_LT, self->key, greatest);
    ir_yield(b, ir_select(b, has_wrapped, before, ir_binary(b, IR_ADD, before, found)));
    return ir_end(b, each)[0];
}

// The task's own keys, which are shared among the subgroups too.
static ir_value *count_own_ties(counter *self) {
    team *threads = &self->threads;
    ir_builder *b = threads->b;
    ir_value *ties = ir_i32(b, 0);
    for (uint32_t first = 0; first < TEAM_SUBGROUP; first += threads->subgroups) {
        ir_value *lane = ir_binary_int(b, IR_ADD, threads->subgroup, first);
        ir_value *other = team_shuffle(threads, lower_list_of(threads->lowered, self->key), lane).items[0];
        ir_value *wins =
            ir_binary(b, IR_AND, ir_binary(b, IR_EQ, other, self->key), ir_binary(b, IR_LT, lane, threads->lane));
        ties = ir_binary(b, IR_ADD, ties, ir_convert(b, IR_I32, wins));
    }
    return ties;
}

static ir_value *find_place(counter *self) {
    ir_builder *b = self->threads.b;
    ir_value *before = count_own_ties(self);
    int64_t batch = (int64_t)self->depth * GPU_LANES;
    ir_region batches = lower_begin_bounded_loop(b, lower_divide_up(b, self->count, ir_i32(b, batch)));
    before = ir_carry(b, batches, before);
    ir_value *first = ir_binary_int(b, IR_MUL, ir_region_index(batches), batch);
    list_batch(self, first);
    ir_yield(b, count_share(self, first, before));
    before = ir_end(b, batches)[0];

    const ir_array *shares = lower_shared(self->sort->lowered, IR_I32, GPU_LANES);
    ir_store(b, shares, self->threads.thread, before);
    lower_barrier(b);
    ir_value *place = ir_i32(b, 0);
    for (int64_t start = 0; start < GPU_LANES; start += TEAM_SUBGROUP)
        place = ir_binary(b, IR_ADD, place, ir_load(b, shares, ir_binary_int(b, IR_ADD, self->threads.lane, start), 0));
    return place;
}

ir_value *rank_few_keys(const radix_sort *sort) {
    lowering *lowered = sort->lowered;
    ir_builder *b = &lowered->code, *host = &lowered->host;
    counter self = {.sort = sort,
                    .threads = team_begin(lowered, GPU_LANES),
                    .depth = lower_gpu_depth(lowered, DEEPEST, sort->is_listed ? 0 : ir_size(&sort->body->body), 0),
                    .count = lower_pass(lowered, sort->host_count, IR_I32)};
    self.keys = lower_shared(lowered, sort->key, self.depth * GPU_LANES);
    self.element = lower_scaled(b, lower_task(lowered, IR_I32), TEAM_SUBGROUP, self.threads.lane);
    radix_pass pass = {.base = ir_int(b, sort->key, 0)};
    ir_list record = rank_first_record(sort, &pass, lower_clamp(b, self.element, self.count));
    self.key = record.items[0];
    ir_value *place = find_place(&self);
    ir_region if_own = ir_begin_if(b, ir_binary(b, IR_AND, ir_binary_int(b, IR_EQ, self.threads.subgroup, 0),
                                                ir_binary(b, IR_LT, self.element, self.count)));
    rank_deliver(sort, &pass, record, place);
    ir_end(b, if_own);

    ir_value *tasks = lower_divide_up(host, sort->host_count, ir_i64(host, TEAM_SUBGROUP));
    ir_value *waves = lower_divide_up(host, tasks, ir_i64(host, lowered->target->workers));
    ir_value *runs = ir_binary_int(host, IR_LE, ir_binary(host, IR_MUL, waves, sort->host_count), MOST_KEYS_A_WORKER);
    lower_note(lowered, "each element counts the keys before its own");
    team_end(&self.threads, ir_select(host, runs, tasks, ir_i64(host, 0)));
    return runs;
}
