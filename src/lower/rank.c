// rank.c: a stable radix sort of (key, element) pairs, lowest digit first. In each pass tasks count the digits of their
// ranges, one task turns the counts into places, and tasks move their pairs there in order.
// Passes above the highest bit in which keys differ do nothing, so binning by small keys takes one. Which pass it is
// lies in device memory: all passes are the same three programs, and the host waits for none.
#include "lower/rank.h"

#include "lower/gpu/gpu.h"

enum {
    CPU_DIGIT_BITS = 11, // the places that are being filled, a cache line each, stay in the second-level cache
    CPU_TASKS_PER_WORKER = 4,
    GPU_TASKS_PER_WORKER = 8,
    LEAST_CPU_SHARE = 1 << 15,
    MOST_CPU_SHARE = 1 << 22,
};

// A launch never writes the cell from which it learns its pass.
enum { DIFFERING_BITS, PASS_TO_COUNT, PASS_TO_MOVE, CONTROL_CELLS };

static ir_type key_type(const radix_sort *self) { return self->stage->body->body.yields.items[0]->type; }
static int64_t digits(const radix_sort *self) { return (int64_t)1 << self->digit_bits; }

static const ir_array *integers(const radix_sort *self, uint32_t buffer) {
    return lower_buffer_array(self->lowered, buffer, ir_layout_of(IR_I32));
}

static lower_records pairs(const radix_sort *self) {
    return lower_records_in(self->lowered, lower_buffer_array(self->lowered, self->pairs, self->pair));
}

static ir_value *in_half(const radix_sort *self, ir_value *half, ir_value *place) {
    ir_builder *b = &self->lowered->code;
    return ir_binary(b, IR_ADD, half, ir_convert(b, IR_I64, place));
}

ir_list rank_load_pair(const radix_sort *self, ir_value *place) {
    return lower_load_all(self->lowered, pairs(self), in_half(self, self->from, place));
}

ir_value *rank_digit(const radix_sort *self, ir_value *key) {
    ir_builder *b = &self->lowered->code;
    return ir_binary_int(b, IR_AND, ir_convert(b, IR_I32, ir_binary(b, IR_USHR, key, self->shift)), digits(self) - 1);
}

void rank_store_pair(const radix_sort *self, ir_list pair, ir_value *place) {
    ir_builder *b = &self->lowered->code;
    ir_region choice = ir_begin_if(b, self->is_last);
    lower_store_outputs(self->lowered, self->stage, pair.items[1], &place);
    ir_else(b, choice);
    lower_store_all(self->lowered, pairs(self), in_half(self, self->to, place), pair.items);
    ir_end(b, choice);
}

static void set_control(const radix_sort *self, int64_t cell, ir_value *value) {
    ir_builder *b = &self->lowered->code;
    ir_value *is_first = ir_binary_int(b, IR_EQ, lower_task(self->lowered, IR_I32), 0);
    ir_region once = lower_begin_in_order(self->lowered, ir_i32(b, 0), ir_convert(b, IR_I32, is_first));
    ir_store(b, integers(self, self->control), ir_i32(b, cell), value);
    ir_end(b, once);
}

// With its sign bit flipped, a key's digits are in its order.
static void list_pair(const lower_walk *walk, lower_place *place) {
    const radix_sort *self = walk->context;
    ir_builder *b = &self->lowered->code;
    lower_origin(self->lowered, ir_i32(b, 0), place->element);
    ir_value *key = lower_inline(place, self->stage->body, NULL).items[0];
    ir_value *pair[] = {ir_binary_int(b, IR_XOR, key, ir_type_min(key->type)), place->element};
    lower_store_all(self->lowered, pairs(self), place->element, pair);
}

static void launch_keys(radix_sort *self) {
    lowering *lowered = self->lowered;
    lower_walk walk =
        lower_walk_for(lowered, self->stage->body, self->stage->domain, self->stage->kernel->axes, IR_I32);
    walk.visit = list_pair;
    walk.context = self;
    lower_walk_all(&walk);
    set_control(self, DIFFERING_BITS, ir_i32(&lowered->code, 0));
    set_control(self, PASS_TO_COUNT, ir_i32(&lowered->code, 0));
    lower_note(lowered,
               text_format(lowered->memory, "a radix sort, %u bits a pass while keys differ", self->digit_bits));
    lower_end_launch(lowered, ir_binary_int(&lowered->host, IR_MIN, self->host_count, 1));
}

static void launch_spread(radix_sort *self) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    ir_type type = key_type(self);
    int64_t lanes = lowered->target->is_gpu ? RANK_GPU_LANES : lowered->target->lanes;
    lower_range mine = lower_task_range(lowered, self->host_share, self->host_count, IR_I64);
    ir_value *some = ir_load(b, pairs(self).arrays[0], ir_i32(b, 0), 0), *last = ir_binary_int(b, IR_SUB, mine.end, 1);
    ir_region each = ir_begin_foreach(b, ir_i64(b, 0), ir_i64(b, lanes));
    ir_region trips =
        ir_begin_loop(b, lower_divide_up(b, ir_binary(b, IR_SUB, mine.end, mine.first), ir_i64(b, lanes)));
    ir_value *differing = ir_carry(b, trips, ir_int(b, type, 0));
    ir_value *start = ir_binary(b, IR_ADD, mine.first, ir_binary_int(b, IR_MUL, ir_region_index(trips), lanes));
    ir_value *place = ir_binary(b, IR_MIN, ir_binary(b, IR_ADD, start, ir_region_index(each)), last);
    ir_yield(b,
             ir_binary(b, IR_OR, differing, ir_binary(b, IR_XOR, some, ir_load(b, pairs(self).arrays[0], place, 0))));
    ir_value *alike = ir_convert(b, IR_I32, ir_unary(b, IR_CLZ, ir_end(b, trips)[0]));
    lower_atomic(b, IR_VOID, IR_COMBINE_MAX, integers(self, self->control), ir_i32(b, DIFFERING_BITS),
                 ir_binary(b, IR_SUB, ir_i32(b, ir_type_bits(type)), alike));
    ir_end(b, each);
    lower_end_launch(lowered, self->host_tasks);
}

// Opens the region that runs only if the pass is needed.
static ir_region begin_pass(radix_sort *self, int64_t cell, ir_value **pass) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    *pass = ir_load(b, integers(self, self->control), ir_i32(b, cell), 0);
    ir_value *bits =
        ir_binary_int(b, IR_MAX, ir_load(b, integers(self, self->control), ir_i32(b, DIFFERING_BITS), 0), 1);
    ir_value *shift = ir_binary_int(b, IR_MUL, *pass, self->digit_bits),
             *count = lower_pass(lowered, self->host_count, IR_I64);
    self->mine = lower_task_range(lowered, self->host_share, self->host_count, IR_I32);
    self->from = ir_binary(b, IR_MUL, ir_convert(b, IR_I64, ir_binary_int(b, IR_AND, *pass, 1)), count);
    self->to = ir_binary(b, IR_SUB, count, self->from);
    self->shift = ir_convert(b, key_type(self), shift);
    self->is_last = ir_binary(b, IR_LE, bits, ir_binary_int(b, IR_ADD, shift, self->digit_bits));
    return ir_begin_if(b, ir_binary(b, IR_LT, shift, bits));
}

static ir_region begin_digits(const radix_sort *self) {
    ir_builder *b = &self->lowered->code;
    return ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, digits(self)));
}

// `counts` has a row for each task, and a last one for where each digit starts.
static ir_value *count_slot(const radix_sort *self, ir_value *row, ir_value *digit) {
    ir_builder *b = &self->lowered->code;
    return ir_binary(b, IR_ADD, ir_binary_int(b, IR_MUL, row, digits(self)), digit);
}

static ir_value *start_slot(const radix_sort *self, ir_value *digit) {
    return count_slot(self, lower_pass(self->lowered, self->host_tasks, IR_I32), digit);
}

static void launch_count(radix_sort *self) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    const ir_array *tally = lower_shared(lowered, IR_I32, (uint32_t)digits(self));
    ir_value *pass;
    ir_region needed = begin_pass(self, PASS_TO_COUNT, &pass), each = begin_digits(self);
    ir_store(b, tally, ir_region_index(each), ir_i32(b, 0));
    ir_end(b, each);
    bool is_gpu = lowered->target->is_gpu;
    each = is_gpu ? ir_begin_foreach(b, self->mine.first, self->mine.end)
                  : lower_begin_in_order(lowered, self->mine.first, self->mine.end);
    lower_atomic(b, IR_VOID, IR_COMBINE_SUM, tally,
                 rank_digit(self, rank_load_pair(self, ir_region_index(each)).items[0]), ir_i32(b, 1));
    ir_end(b, each);
    each = begin_digits(self);
    ir_store(b, integers(self, self->counts), count_slot(self, lower_task(lowered, IR_I32), ir_region_index(each)),
             ir_load(b, tally, ir_region_index(each), 0));
    ir_end(b, each);
    ir_end(b, needed);
    set_control(self, PASS_TO_MOVE, pass);
    lower_end_launch(lowered, self->host_tasks);
}

// Replaces `count` counts, `stride` apart, with the sum of those before each. Returns the sum of all.
static ir_value *sum_before(const radix_sort *self, ir_value *first, int64_t stride, ir_value *count) {
    ir_builder *b = &self->lowered->code;
    ir_region loop = ir_begin_loop(b, count);
    ir_value *sum = ir_carry(b, loop, ir_i32(b, 0));
    ir_value *slot = ir_binary(b, IR_ADD, ir_binary_int(b, IR_MUL, ir_region_index(loop), stride), first);
    ir_value *own = ir_load(b, integers(self, self->counts), slot, 0);
    ir_store(b, integers(self, self->counts), slot, sum);
    ir_yield(b, ir_binary(b, IR_ADD, sum, own));
    return ir_end(b, loop)[0];
}

static void launch_places(radix_sort *self) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    ir_value *pass;
    ir_region needed = begin_pass(self, PASS_TO_MOVE, &pass), each = begin_digits(self);
    ir_value *total =
        sum_before(self, ir_region_index(each), digits(self), lower_pass(lowered, self->host_tasks, IR_I32));
    ir_store(b, integers(self, self->counts), start_slot(self, ir_region_index(each)), total);
    ir_end(b, each);
    each = lower_begin_single(lowered);
    sum_before(self, start_slot(self, ir_i32(b, 0)), 1, ir_i32(b, digits(self)));
    ir_end(b, each);
    ir_end(b, needed);
    lower_end_launch(lowered, ir_binary_int(&lowered->host, IR_MIN, self->host_tasks, 1));
}

static void move_in_order(const radix_sort *self, const ir_array *cursors) {
    ir_builder *b = &self->lowered->code;
    ir_region each = lower_begin_in_order(self->lowered, self->mine.first, self->mine.end);
    ir_list pair = rank_load_pair(self, ir_region_index(each));
    ir_value *next =
        lower_accumulate(self->lowered, cursors, rank_digit(self, pair.items[0]), 0, IR_COMBINE_SUM, ir_i32(b, 1));
    rank_store_pair(self, pair, ir_binary_int(b, IR_SUB, next, 1));
    ir_end(b, each);
}

static void launch_move(radix_sort *self) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    const ir_array *cursors = lower_shared(lowered, IR_I32, (uint32_t)digits(self));
    ir_value *pass;
    ir_region needed = begin_pass(self, PASS_TO_MOVE, &pass), each = begin_digits(self);
    ir_value *digit = ir_region_index(each),
             *start = ir_load(b, integers(self, self->counts), start_slot(self, digit), 0);
    ir_value *before =
        ir_load(b, integers(self, self->counts), count_slot(self, lower_task(lowered, IR_I32), digit), 0);
    ir_store(b, cursors, digit, ir_binary(b, IR_ADD, start, before));
    ir_end(b, each);
    (lowered->target->is_gpu ? rank_move_tiles : move_in_order)(self, cursors);
    ir_end(b, needed);
    set_control(self, PASS_TO_COUNT, ir_binary_int(b, IR_ADD, pass, 1));
    lower_end_launch(lowered, self->host_tasks);
}

static ir_value *choose_share(lowering *self, ir_value *count) {
    ir_builder *host = &self->host;
    int64_t tasks =
        (int64_t)self->target->workers * (self->target->is_gpu ? GPU_TASKS_PER_WORKER : CPU_TASKS_PER_WORKER);
    ir_value *share = ir_binary_int(host, IR_MAX, lower_divide_up(host, count, ir_i64(host, tasks)), 1);
    if (self->target->is_gpu) return lower_round_up(host, share, ir_i64(host, RANK_GPU_TILE));
    return ir_binary_int(host, IR_MIN, ir_binary_int(host, IR_MAX, share, LEAST_CPU_SHARE), MOST_CPU_SHARE);
}

void lower_rank(lowering *self, const plan_stage *stage) {
    ir_builder *host = &self->host;
    radix_sort sort = {.lowered = self, .stage = stage, .host_count = lower_host_count(self, stage->domain)};
    sort.digit_bits = self->target->is_gpu ? RANK_GPU_DIGIT_BITS : CPU_DIGIT_BITS;
    sort.pair = ir_layout_new(self->memory, (ir_storage[]){ir_full_storage(key_type(&sort)), IR_AS_I32}, 2);
    sort.host_share = choose_share(self, sort.host_count);
    sort.host_tasks = lower_divide_up(host, sort.host_count, sort.host_share);
    sort.pairs = lower_temporary(self, sort.pair, ir_binary_int(host, IR_MUL, sort.host_count, 2));
    ir_value *rows = ir_binary_int(host, IR_ADD, sort.host_tasks, 1);
    sort.counts = lower_temporary(self, ir_layout_of(IR_I32), ir_binary_int(host, IR_MUL, rows, digits(&sort)));
    sort.control = lower_temporary(self, ir_layout_of(IR_I32), ir_i64(host, CONTROL_CELLS));

    if (self->target->is_gpu) self->lanes = RANK_GPU_LANES;
    launch_keys(&sort);
    launch_spread(&sort);
    size_t first = self->step->launches.count;
    launch_count(&sort);
    launch_places(&sort);
    launch_move(&sort);
    size_t again =
        (self->step->launches.count - first) * ((size_t)(ir_type_bits(key_type(&sort)) - 1) / sort.digit_bits);
    for (size_t i = 0; i < again; i++) {
        lower_launch launch = self->step->launches.items[first + i];
        VEC_PUSH(self->memory, &self->step->launches, launch);
    }
}
