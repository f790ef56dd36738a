// reduce.c: the fixed tree. A task merges an aligned block, which is a subtree, and further launches do the same with
// the blocks' results until one is left. A subgroup loads 32 neighbours at a time; at each of the first levels its
// lanes trade half of what they hold, so that every shuffle and merge is a useful one.
#include "lower/gpu/team.h"

enum { DEEPEST = 8, MOST_LEVELS = 31, WIDE_LANES = 2 * GPU_LANES };

typedef struct {
    team threads;
    const plan_stage *stage;
    ir_layout layout;
    ir_value *count; // of the leaves, an I64
    int leaf_level;  // each stands for 2^leaf_level elements
    uint32_t from;   // the buffer that holds them, or PLAN_NONE for the elements themselves
} tree;

typedef struct {
    ir_list value;
    ir_value *first; // the first leaf under it
} subtree;

static lower_place place_at(const tree *self, ir_value *leaf) {
    ir_builder *b = self->threads.b;
    leaf = ir_binary(b, IR_MIN, leaf, ir_binary_int(b, IR_SUB, self->count, 1));
    ir_value *element = ir_convert(b, IR_I32, ir_binary_int(b, IR_SHL, leaf, self->leaf_level));
    return lower_place_at(self->threads.lowered, self->stage->domain, self->stage->kernel->axes, element);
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

static subtree merge_subgroup(tree *self, uint32_t depth) {
    subtree held[DEEPEST] = {0};
    for (uint32_t nth = 0; nth < depth; nth++) held[nth] = leaf_at(self, team_element(&self->threads, depth, nth));
    int traded = __builtin_ctz(depth);
    for (int bit = 0; bit < traded; bit++)
        for (size_t i = 0; i < depth >> (bit + 1); i++)
            held[i] = merge_across(self, held[2 * i], held[2 * i + 1], bit, 1 << bit);
    // The low bits of a lane now say which of the loads its subtree is from.
    subtree own = held[0];
    for (int bit = traded; bit < TEAM_SUBGROUP_BITS; bit++) own = merge_across(self, own, own, bit, 1 << bit);
    for (int bit = 0; bit < traded; bit++) own = merge_across(self, own, own, bit, TEAM_SUBGROUP << bit);
    return own;
}

// A lane takes the result of each subgroup.
static ir_list merge_subgroups(tree *self, lower_records held, int64_t span) {
    team *threads = &self->threads;
    ir_builder *b = threads->b;
    ir_value *nth = ir_binary_int(b, IR_AND, threads->lane, threads->subgroups - 1);
    ir_value *number =
        lower_scaled(b, lower_task(threads->lowered, IR_I64), threads->subgroups, ir_convert(b, IR_I64, nth));
    subtree own = {lower_load_all(threads->lowered, held, nth), ir_binary_int(b, IR_MUL, number, span)};
    for (int bit = 0; 1U << bit < threads->subgroups; bit++) own = merge_across(self, own, own, bit, span << bit);
    return own.value;
}

static void write_block(tree *self, uint32_t depth, uint32_t results, ir_value *host_tasks) {
    team *threads = &self->threads;
    lowering *lowered = threads->lowered;
    ir_builder *b = threads->b;
    subtree own = merge_subgroup(self, depth);
    lower_records held = lower_shared_records(lowered, self->layout, threads->subgroups);
    ir_region if_first = ir_begin_if(b, ir_binary_int(b, IR_EQ, threads->lane, 0));
    lower_store_all(lowered, held, threads->subgroup, own.value.items);
    ir_end(b, if_first);
    lower_barrier(b);

    ir_region if_needed = ir_begin_if(b, lowered->target->has_shuffles ? ir_binary_int(b, IR_EQ, threads->subgroup, 0)
                                                                       : ir_bool(b, true));
    ir_list root = merge_subgroups(self, held, (int64_t)depth * TEAM_SUBGROUP);
    ir_region leader = team_begin_leader(threads);
    ir_region if_whole = ir_begin_if(b, ir_binary_int(b, IR_EQ, lower_pass(lowered, host_tasks, IR_I32), 1));
    lower_place place = place_at(self, ir_i64(b, 0));
    lower_store_outputs(lowered, self->stage, ir_i32(b, 0),
                        lower_inline(&place, self->stage->encode, root.items).items);
    ir_else(b, if_whole);
    lower_store_all(lowered, records_of(self, results), lower_task(lowered, IR_I32), root.items);
    ir_end(b, if_whole);
    ir_end(b, leader);
    ir_end(b, if_needed);
}

// Where there is so little work that a second launch would cost more, a task takes twice as much.
static uint32_t choose_lanes(const lowering *lowered, const plan_stage *stage, size_t bytes) {
    size_t ops = ir_size(&stage->merge->body) + ir_size(&stage->body->body);
    bool is_light = lower_gpu_depth(lowered, DEEPEST, ops, bytes) == lower_gpu_depth(lowered, DEEPEST, 0, 0)
                    && !ir_contains(&stage->body->body, IR_LOOP);
    bool is_small = lowered->planned->graph->extents.items[stage->domain].small;
    return is_light && is_small && lowered->target->most_lanes >= WIDE_LANES ? WIDE_LANES : GPU_LANES;
}

void lower_gpu_reduce(lowering *lowered, const plan_stage *stage) {
    ir_builder *host = &lowered->host;
    tree self = {
        .stage = stage, .layout = plan_layout_of(lowered->memory, stage->body->body.yields), .from = PLAN_NONE};
    ir_value *count = lower_host_count(lowered, stage->domain);
    uint32_t lanes = choose_lanes(lowered, stage, self.layout.bytes);
    while (self.leaf_level < MOST_LEVELS) {
        size_t ops = ir_size(&stage->merge->body) + (self.leaf_level ? 0 : ir_size(&stage->body->body));
        uint32_t depth = lower_gpu_depth(lowered, DEEPEST, ops, self.layout.bytes);
        ir_value *tasks = lower_divide_up(host, count, ir_i64(host, (int64_t)depth * lanes));
        uint32_t results = lower_temporary(lowered, self.layout, tasks);
        self.threads = team_begin(lowered, lanes);
        self.count = lower_pass(lowered, count, IR_I64);
        write_block(&self, depth, results, tasks);
        team_end(&self.threads, tasks);
        self.from = results;
        self.leaf_level += __builtin_ctz(depth * lanes);
        count = ir_select(host, ir_binary_int(host, IR_EQ, tasks, 1), ir_i64(host, 0), tasks);
    }
}
