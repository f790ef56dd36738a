// sweep.c: where tasks may wait, one pass: a task publishes its own total, then looks back over those of the tasks
// before it until it meets one that has published the total so far. Otherwise one launch measures every task, a second
// runs over their totals, and the third measures again.
#include "lower/gpu/sweep.h"

// A status word holds a state above a total, so it needs no fence, and a maximum moves it on.
enum { HAS_NOTHING, HAS_OWN, HAS_ALL };
enum {
    STATUS_PITCH = 4, // words: tasks that write at once share no sector
    MOST_LOOKS = 1 << 17,
    DEEPEST_WHEN_SMALL = 4,
};

lower_place sweep_place(const sweep *self, uint32_t nth, ir_value **is_real) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    ir_value *element = team_element(&self->threads, self->depth, nth);
    ir_value *count = lower_side(lowered, self->stage->domain, 0, IR_I64);
    *is_real = ir_binary(b, IR_LT, element, count);
    element = ir_convert(b, IR_I32, ir_binary(b, IR_MIN, element, ir_binary_int(b, IR_SUB, count, 1)));
    return lower_place_at(lowered, self->stage->domain, 1, element);
}

static team_totals begin_measured(sweep *self) {
    self->threads = team_begin(self->lowered, self->lanes);
    return team_combine_subgroups(&self->threads, self->how, self->measure(self));
}

static ir_list nothing(const sweep *self) { return lower_identities(self->lowered, self->layout, self->how); }

static ir_value *status_word(ir_builder *b, int64_t state, ir_value *total) {
    ir_value *bits = total->type == IR_I32 ? total : ir_cast(b, IR_BITCAST, IR_I32, total);
    return ir_binary_int(b, IR_OR, ir_cast(b, IR_ZERO_EXTEND, IR_I64, bits), state << 32);
}

static void publish(sweep *self, const ir_array *status, int64_t state, ir_value *total) {
    ir_builder *b = self->threads.b;
    ir_region leader = team_begin_leader(&self->threads);
    ir_value *own = ir_binary_int(b, IR_MUL, lower_task(self->lowered, IR_I32), STATUS_PITCH);
    lower_atomic(b, IR_VOID, IR_COMBINE_MAX, status, own, status_word(b, state, total));
    ir_end(b, leader);
}

// Each lane looks at one of the 32 tasks before `end`. Yields the next `end`, the total so far, and whether it is
// whole.
static void look_once(sweep *self, const ir_array *status, ir_value *end, ir_value *total) {
    team *threads = &self->threads;
    ir_builder *b = threads->b;
    ir_value *task = ir_binary(b, IR_SUB, ir_binary_int(b, IR_SUB, end, 1), threads->lane),
             *none = nothing(self).items[0];
    ir_value *index = ir_binary_int(b, IR_MUL, ir_binary_int(b, IR_MAX, task, 0), STATUS_PITCH);
    ir_value *word =
        ir_emit(b, (ir_value){.op = IR_LOAD, .type = IR_I64, .index = IR_FRESH, .array = status}, &index, 1);
    word = ir_select(b, ir_binary_int(b, IR_LT, task, 0), status_word(b, HAS_ALL, none), word);
    ir_value *state = ir_convert(b, IR_I32, ir_binary_int(b, IR_USHR, word, 32)), *value = ir_convert(b, IR_I32, word);
    if (total->type != IR_I32) value = ir_cast(b, IR_BITCAST, total->type, value);

    ir_value *whole = team_ballot(threads, ir_binary_int(b, IR_EQ, state, HAS_ALL));
    ir_value *counts = ir_binary(b, IR_LE, threads->lane, ir_unary(b, IR_CTZ, whole));
    ir_value *missing = team_ballot(threads, ir_binary(b, IR_AND, counts, ir_binary_int(b, IR_EQ, state, HAS_NOTHING)));
    ir_value *is_ready = ir_binary_int(b, IR_EQ, missing, 0);
    ir_list found =
        team_running_totals(threads, self->how, lower_list_of(self->lowered, ir_select(b, counts, value, none)));
    found = team_shuffle(threads, found, ir_i32(b, TEAM_SUBGROUP - 1));
    ir_yield(b, ir_select(b, is_ready, ir_binary_int(b, IR_SUB, end, TEAM_SUBGROUP), end));
    ir_yield(b, ir_select(b, is_ready, lower_combine(b, self->how, found.items[0], total), total));
    ir_yield(b, ir_binary(b, IR_AND, is_ready, ir_binary_int(b, IR_NE, whole, 0)));
}

ir_region sweep_begin_looks(ir_builder *b) { return lower_begin_bounded_loop(b, ir_i32(b, MOST_LOOKS)); }

void sweep_check_found(ir_builder *b, ir_value *is_found) {
    ir_check(b, ir_not(b, is_found), (ir_site){.message = "an earlier task did not finish"}, NULL, NULL);
}

static ir_list look_back(sweep *self, const ir_array *status, ir_value *own) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    const ir_array *cell = lower_shared(lowered, own->type, 1);
    ir_region if_first = ir_begin_if(b, ir_binary_int(b, IR_EQ, self->threads.subgroup, 0));
    publish(self, status, HAS_OWN, own);
    ir_value *task = lower_task(lowered, IR_I32), *is_first = ir_binary_int(b, IR_EQ, task, 0);
    ir_region looks = sweep_begin_looks(b);
    ir_value *end = ir_carry(b, looks, task), *total = ir_carry(b, looks, nothing(self).items[0]);
    ir_until(b, ir_carry(b, looks, is_first));
    look_once(self, status, end, total);
    ir_value **found = ir_end(b, looks);
    sweep_check_found(b, found[2]);
    publish(self, status, HAS_ALL, lower_combine(b, self->how, found[1], own));
    ir_region leader = team_begin_leader(&self->threads);
    ir_store(b, cell, ir_i32(b, 0), found[1]);
    ir_end(b, leader);
    ir_end(b, if_first);
    lower_barrier(b);
    return lower_list_of(lowered, ir_load(b, cell, ir_i32(b, 0), 0));
}

static void launch_clearing(lowering *lowered, uint32_t buffer, ir_value *host_words, ir_value *host_needed) {
    ir_builder *b = &lowered->code, *host = &lowered->host;
    ir_value *share = ir_i64(host, GPU_LANES);
    lower_range mine = lower_task_range(lowered, share, host_words, IR_I32);
    ir_region each = ir_begin_foreach(b, mine.first, mine.end);
    ir_store(b, lower_buffer_array(lowered, buffer, ir_layout_of(IR_I64)), ir_region_index(each),
             ir_i64(b, HAS_NOTHING));
    ir_end(b, each);
    lower_end_launch(lowered, ir_select(host, host_needed, lower_divide_up(host, host_words, share), ir_i64(host, 0)));
}

static lower_records totals_in(const sweep *self, uint32_t buffer) {
    return lower_records_in(self->lowered, lower_buffer_array(self->lowered, buffer, self->layout));
}

// Makes each task's total include those before it.
static void launch_running_totals(sweep *self, uint32_t buffer, ir_value *host_count, ir_value *host_needed) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code, *host = &lowered->host;
    team threads = team_begin(lowered, GPU_LANES);
    ir_value *count = lower_pass(lowered, host_count, IR_I32);
    ir_region runs = lower_begin_bounded_loop(b, lower_divide_up(b, count, ir_i32(b, GPU_LANES)));
    ir_list so_far = lower_carry_all(lowered, runs, nothing(self));
    ir_value *task = lower_scaled(b, ir_region_index(runs), GPU_LANES, threads.thread);
    ir_list own = lower_load_all(lowered, totals_in(self, buffer), lower_clamp(b, task, count));
    own = team_running_totals(&threads, self->how, own);
    team_totals run = team_combine_subgroups(&threads, self->how, own);
    own = lower_combine_all(lowered, self->how, lower_combine_all(lowered, self->how, so_far, run.earlier), own);
    ir_region if_real = ir_begin_if(b, ir_binary(b, IR_LT, task, count));
    lower_store_all(lowered, totals_in(self, buffer), task, own.items);
    ir_end(b, if_real);
    lower_yield_all(lowered, lower_combine_all(lowered, self->how, so_far, run.all));
    ir_end(b, runs);
    team_end(&threads, ir_convert(host, IR_I64, host_needed));
}

static ir_list sweep_once(sweep *self, ir_value *host_tasks, ir_value *host_several) {
    lowering *lowered = self->lowered;
    ir_value *words = ir_binary_int(&lowered->host, IR_MUL, host_tasks, STATUS_PITCH);
    uint32_t status = lower_temporary(lowered, ir_layout_of(IR_I64), words);
    launch_clearing(lowered, status, words, host_several);
    team_totals own = begin_measured(self);
    ir_list before = look_back(self, lower_buffer_array(lowered, status, ir_layout_of(IR_I64)), own.all.items[0]);
    return lower_combine_all(lowered, self->how, before, own.earlier);
}

static ir_list sweep_twice(sweep *self, ir_value *host_tasks, ir_value *host_several) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code, *host = &lowered->host;
    uint32_t buffer = lower_temporary(lowered, self->layout, host_tasks);
    team_totals own = begin_measured(self);
    ir_region leader = team_begin_leader(&self->threads);
    lower_store_all(lowered, totals_in(self, buffer), lower_task(lowered, IR_I32), own.all.items);
    ir_end(b, leader);
    team_end(&self->threads, ir_select(host, host_several, host_tasks, ir_i64(host, 0)));
    launch_running_totals(self, buffer, host_tasks, host_several);

    own = begin_measured(self);
    ir_value *previous = ir_binary_int(b, IR_SUB, lower_task(lowered, IR_I32), 1);
    ir_list before = lower_load_all(lowered, totals_in(self, buffer), ir_binary_int(b, IR_MAX, previous, 0));
    before = lower_select_all(lowered, ir_binary_int(b, IR_LT, previous, 0), nothing(self), before);
    return lower_combine_all(lowered, self->how, before, own.earlier);
}

// A small extent has few tasks. Wider and shallower ones do the same work with less code to compile.
static void choose_lanes(sweep *self) {
    const lowering *lowered = self->lowered;
    bool is_small = lowered->planned->graph->extents.items[self->stage->domain].small;
    self->lanes = GPU_LANES;
    while (is_small && self->depth > DEEPEST_WHEN_SMALL && 2 * self->lanes <= lowered->target->most_lanes) {
        self->lanes *= 2;
        self->depth /= 2;
    }
}

void sweep_all(sweep *self) {
    choose_lanes(self);
    lowering *lowered = self->lowered;
    const lower_target *target = lowered->target;
    ir_builder *host = &lowered->host;
    ir_value *count = lower_host_count(lowered, self->stage->domain);
    ir_value *tasks = lower_divide_up(host, count, ir_i64(host, (int64_t)self->depth * self->lanes));
    ir_value *several = ir_binary(host, IR_LT, ir_i64(host, 1), tasks);
    bool may_wait = target->tasks_may_wait && target->has_shuffles && target->has_wide_atomics && self->is_steady;
    bool fits_word = self->layout.count == 1 && self->layout.bytes == 4;
    self->finish(self, (may_wait && fits_word ? sweep_once : sweep_twice)(self, tasks, several));
    team_end(&self->threads, tasks);
}
