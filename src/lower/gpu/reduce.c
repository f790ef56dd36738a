// reduce.c: the fixed tree. A task merges an aligned block, which is a subtree, and further launches do the same with
// the blocks' results until one is left. A lane merges a short run of leaves by itself, and a subgroup takes 32
// runs at a time; at each of the next levels its lanes trade half of what they hold, so that every shuffle and merge is
// a useful one.
#include "lower/gpu/team.h"

enum { DEEPEST = 8, MOST_LEVELS = 31, WIDE_LANES = 2 * GPU_LANES, WIDEST_LANES = 4 * GPU_LANES };
enum { LONGEST_RUN = 4, RUN_BYTES = 16 }; // of a lane

typedef struct {
    team threads;
    const plan_stage *stage;
    ir_layout layout;
    uint32_t run, depth;     // a lane takes `depth` runs of leaves
    ir_value *first, *count; // the task's first leaf, and how many there are from it on: I32s. Others count from it
    int leaf_level;          // each stands for 2^leaf_level elements
    uint32_t from;           // the buffer that holds them, or PLAN_NONE for the elements themselves
} tree;

typedef struct {
    ir_list value;
    ir_value *first; // the first leaf under it
} subtree;

static lower_place place_at(const tree *self, ir_value *leaf) {
    ir_builder *b = self->threads.b;
    leaf = ir_binary(b, IR_MIN, leaf, ir_binary_int(b, IR_SUB, self->count, 1));
    ir_value *element = ir_binary_int(b, IR_SHL, ir_binary(b, IR_ADD, self->first, leaf), self->leaf_level);
    return lower_place_within(self->threads.lowered, self->stage->domain, self->stage->kernel->axes, element);
}

static lower_records records_of(const tree *self, uint32_t buffer) {
    return lower_records_in(self->threads.lowered, lower_buffer_array(self->threads.lowered, buffer, self->layout));
}

static subtree leaf_at(const tree *self, ir_value *leaf) {
    ir_builder *b = self->threads.b;
    lower_place place = place_at(self, leaf);
    if (self->from == PLAN_NONE) return (subtree){lower_inline(&place, self->stage->body, NULL), leaf};
    ir_value *index = ir_binary_int(b, IR_USHR, place.element, self->leaf_level);
    return (subtree){lower_load_all(self->threads.lowered, records_of(self, self->from), index), leaf};
}

// Merges two subtrees whose first leaves are `span` apart. One that starts beyond the last leaf is nothing.
static subtree merge(const tree *self, subtree left, ir_list right, int64_t span) {
    lowering *lowered = self->threads.lowered;
    ir_builder *b = self->threads.b;
    ir_region if_both = ir_begin_if(b, ir_binary(b, IR_LT, ir_binary_int(b, IR_ADD, left.first, span), self->count));
    ir_list args = {0};
    VEC_EACH (scalar, left.value) VEC_PUSH(b->memory, &args, *scalar);
    VEC_EACH (scalar, right) VEC_PUSH(b->memory, &args, *scalar);
    lower_place place = place_at(self, left.first);
    lower_yield_all(lowered, lower_inline(&place, self->stage->merge, args.items));
    ir_else(b, if_both);
    lower_yield_all(lowered, left.value);
    left.value.items = ir_end(b, if_both);
    return left;
}

// Lanes that differ in `bit` hold neighbours. The lower merges their two `low`s, and the higher their two `high`s.
static subtree merge_across(tree *self, subtree low, subtree high, int bit, int64_t span) {
    team *threads = &self->threads;
    lowering *lowered = threads->lowered;
    ir_builder *b = threads->b;
    ir_value *is_high = ir_binary_int(b, IR_NE, ir_binary_int(b, IR_AND, threads->lane, 1 << bit), 0);
    ir_list got = team_shuffle(threads, lower_select_all(lowered, is_high, low.value, high.value),
                               ir_binary_int(b, IR_XOR, threads->lane, 1 << bit));
    subtree left = {lower_select_all(lowered, is_high, got, low.value),
                    ir_select(b, is_high, ir_binary_int(b, IR_SUB, high.first, span), low.first)};
    return merge(self, left, lower_select_all(lowered, is_high, high.value, got), span);
}

static subtree merge_run(const tree *self, ir_value *first, uint32_t length) {
    if (length == 1) return leaf_at(self, first);
    subtree left = merge_run(self, first, length / 2);
    subtree right = merge_run(self, ir_binary_int(self->threads.b, IR_ADD, first, length / 2), length / 2);
    return merge(self, left, right.value, length / 2);
}

static subtree merge_subgroup(tree *self) {
    ir_builder *b = self->threads.b;
    int64_t run = self->run;
    ir_value *own_run =
        lower_scaled(b, self->threads.subgroup, (int64_t)self->depth * TEAM_SUBGROUP, self->threads.lane);
    subtree held[DEEPEST] = {0};
    for (int64_t nth = 0; nth < self->depth; nth++)
        held[nth] = merge_run(self, lower_scaled(b, own_run, run, ir_i32(b, nth * TEAM_SUBGROUP * run)), self->run);
    int traded = __builtin_ctz(self->depth);
    for (int bit = 0; bit < traded; bit++)
        for (size_t i = 0; i < self->depth >> (bit + 1); i++)
            held[i] = merge_across(self, held[2 * i], held[2 * i + 1], bit, run << bit);
    // The low bits of a lane now say which of the loads its subtree is from.
    subtree own = held[0];
    for (int bit = traded; bit < TEAM_SUBGROUP_BITS; bit++) own = merge_across(self, own, own, bit, run << bit);
    for (int bit = 0; bit < traded; bit++) own = merge_across(self, own, own, bit, run * TEAM_SUBGROUP << bit);
    return own;
}

// A lane takes the result of each subgroup.
static ir_list merge_subgroups(tree *self, lower_records held, int64_t span) {
    team *threads = &self->threads;
    ir_builder *b = threads->b;
    ir_value *nth = ir_binary_int(b, IR_AND, threads->lane, threads->subgroups - 1);
    subtree own = {lower_load_all(threads->lowered, held, nth), ir_binary_int(b, IR_MUL, nth, span)};
    for (int bit = 0; 1U << bit < threads->subgroups; bit++) own = merge_across(self, own, own, bit, span << bit);
    return own.value;
}

static void write_block(tree *self, uint32_t results, ir_value *host_tasks) {
    team *threads = &self->threads;
    lowering *lowered = threads->lowered;
    ir_builder *b = threads->b;
    subtree own = merge_subgroup(self);
    lower_records held = lower_shared_records(lowered, self->layout, threads->subgroups);
    ir_region if_first = ir_begin_if(b, ir_binary_int(b, IR_EQ, threads->lane, 0));
    lower_store_all(lowered, held, threads->subgroup, own.value.items);
    ir_end(b, if_first);
    lower_barrier(b);

    ir_region if_needed = ir_begin_if(b, lowered->target->has_shuffles ? ir_binary_int(b, IR_EQ, threads->subgroup, 0)
                                                                       : ir_bool(b, true));
    ir_list root = merge_subgroups(self, held, (int64_t)self->run * self->depth * TEAM_SUBGROUP);
    ir_region leader = team_begin_leader(threads);
    ir_region if_whole = ir_begin_if(b, ir_binary_int(b, IR_EQ, lower_pass(lowered, host_tasks, IR_I32), 1));
    lower_place place = place_at(self, ir_i32(b, 0));
    lower_store_outputs(lowered, self->stage, ir_i32(b, 0),
                        lower_inline(&place, self->stage->encode, root.items).items);
    ir_else(b, if_whole);
    lower_store_all(lowered, records_of(self, results), lower_task(lowered, IR_I32), root.items);
    ir_end(b, if_whole);
    ir_end(b, leader);
    ir_end(b, if_needed);
}

// Runs save shuffles, for as long as a subgroup's loads stay near each other.
static void choose_shape(tree *self, const lowering *lowered, size_t ops, bool takes_runs) {
    size_t bytes = lower_widest_read(lowered, self->stage->body);
    self->run = 1;
    while (takes_runs && self->run < LONGEST_RUN && 2 * self->run * bytes <= RUN_BYTES
           && 2 * self->run * ops <= GPU_MOST_OPS_A_THREAD)
        self->run *= 2;
    uint32_t most = self->run == LONGEST_RUN && bytes >= sizeof(float) ? DEEPEST / 2 : DEEPEST;
    self->depth = lower_gpu_depth(lowered, most, ops * self->run, self->layout.bytes);
}

void lower_gpu_reduce(lowering *lowered, const plan_stage *stage) {
    ir_builder *host = &lowered->host, *b = &lowered->code;
    tree self = {
        .stage = stage, .layout = plan_layout_of(lowered->memory, stage->body->body.yields), .from = PLAN_NONE};
    ir_value *count = lower_host_count(lowered, stage->domain);
    bool is_small = lowered->planned->graph->extents.items[stage->domain].small;
    bool has_loop = ir_contains(&stage->body->body, IR_LOOP);
    uint32_t lanes = GPU_LANES;
    while (self.leaf_level < MOST_LEVELS) {
        size_t ops = ir_size(&stage->merge->body) + (self.leaf_level ? 0 : ir_size(&stage->body->body));
        choose_shape(&self, lowered, ops, !self.leaf_level && !is_small && !has_loop);
        // Where there is so little work that a second launch would cost more, a task takes twice as much.
        bool is_light = self.depth == lower_gpu_depth(lowered, DEEPEST, 0, 0) && !has_loop;
        if (!self.leaf_level && is_small && is_light && lowered->target->most_lanes >= WIDE_LANES) {
            lanes = lowered->target->most_lanes >= WIDEST_LANES ? WIDEST_LANES : WIDE_LANES;
            self.depth /= lanes / WIDE_LANES; // the same work with less code to compile
        }
        uint32_t leaves = lanes * self.run * self.depth;
        ir_value *tasks = lower_divide_up(host, count, ir_i64(host, leaves));
        uint32_t results = lower_temporary(lowered, self.layout, tasks);
        self.threads = team_begin(lowered, lanes);
        self.first = ir_binary_int(b, IR_MUL, lower_task(lowered, IR_I32), leaves);
        self.count = ir_binary(b, IR_SUB, lower_pass(lowered, count, IR_I32), self.first);
        write_block(&self, results, tasks);
        team_end(&self.threads, tasks);
        self.from = results;
        self.leaf_level += __builtin_ctz(leaves);
        count = ir_select(host, ir_binary_int(host, IR_EQ, tasks, 1), ir_i64(host, 0), tasks);
    }
}
