// reduce.c: the fixed tree in two launches. An aligned block of 2^k elements is a subtree, so the first merges each
// block by itself, a whole level at a time; the second does the same with the blocks' results.
#include "analysis/order_free.h"
#include "lower/walk.h"

enum {
    BLOCK_BYTES = 8 << 10,
    LEAST_BLOCK = 64,
    MOST_LEVELS = 32,
    PIECE_LEVELS = 4, // by which a piece is merged before its values join the block's
    PIECE = 256,
    WIDEST_PIECED = 256, // bytes of a value
    STRIPES = 512,       // of a block whose order is free
    STRIPED_BLOCK = STRIPES << PIECE_LEVELS,
    LOOPING_BLOCK = 128, // since a few such elements may be work for all cores
    MOST_STRIPED_COST = 64,
    MOST_STRIPED_BYTES = 32,
    LARGEST_UNROLLED = 20, // ops of a merge, with its loads and stores
};

typedef struct {
    lowering *lowered;
    const plan_stage *stage;
    lower_records values; // room for two levels, from 0 and from `spare`
    ir_value *spare;
    ir_value *first;  // the element under the first value
    int leaf_level;   // each value of the lowest level stands for 2^leaf_level elements
    const ir_op *ops; // if set, how each scalar of a leaf joins the value at its place
} tree;

static lower_place place_at(const tree *self, ir_value *element) {
    lower_place place = {
        .lowered = self->lowered, .extent = PLAN_NONE, .axes = self->stage->kernel->axes, .element = element};
    lower_find_coords(&place, self->stage->domain);
    return place;
}

// Pair n is the two values from `from + 2 * n` on, and goes to `to + n` of `results`.
static void merge_pairs(const tree *self, ir_value *level, lower_range pairs, ir_value *from, lower_records results,
                        ir_value *to) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    ir_region each = ir_begin_foreach(b, pairs.first, pairs.end);
    ir_value *pair = ir_region_index(each), *left = ir_binary(b, IR_ADD, from, ir_binary_int(b, IR_MUL, pair, 2));
    lower_place place = place_at(self, ir_binary(b, IR_ADD, self->first, ir_binary(b, IR_SHL, pair, level)));
    lower_origin(lowered, level, place.element);
    ir_list args = lower_load_all(lowered, self->values, left);
    ir_list right = lower_load_all(lowered, self->values, ir_binary_int(b, IR_ADD, left, 1));
    VEC_EACH (scalar, right) VEC_PUSH(b->memory, &args, *scalar);
    lower_store_all(lowered, results, ir_binary(b, IR_ADD, to, pair),
                    lower_inline(&place, self->stage->merge, args.items).items);
    ir_end(b, each);
}

// Merges `count` values from 0 on, for so many levels or until one is left. Returns where what is left lies.
static lower_range merge_levels(const tree *self, ir_value *count, int64_t most) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    ir_value *zero = ir_i32(b, 0);
    ir_region levels = ir_begin_loop(b, ir_i32(b, most));
    ir_value *left = ir_carry(b, levels, count), *from = ir_carry(b, levels, zero);
    ir_until(b, ir_binary_int(b, IR_LE, left, 1));
    ir_value *pairs = ir_binary_int(b, IR_SHR, left, 1), *to = ir_binary(b, IR_SUB, self->spare, from);
    ir_value *level = ir_binary_int(b, IR_ADD, ir_region_index(levels), self->leaf_level + 1);
    merge_pairs(self, level, (lower_range){zero, pairs}, from, self->values, to);

    ir_region odd = lower_begin_in_order(lowered, zero, ir_binary_int(b, IR_AND, left, 1));
    ir_list last = lower_load_all(lowered, self->values, ir_binary(b, IR_ADD, from, ir_binary_int(b, IR_SUB, left, 1)));
    lower_store_all(lowered, self->values, ir_binary(b, IR_ADD, to, pairs), last.items);
    ir_end(b, odd);
    ir_yield(b, ir_binary(b, IR_SUB, left, pairs));
    ir_yield(b, to);
    ir_value **last_level = ir_end(b, levels);
    return (lower_range){last_level[1], ir_binary(b, IR_ADD, last_level[1], last_level[0])};
}

static void visit(const lower_walk *walk, lower_place *place) {
    const tree *self = walk->context;
    ir_builder *b = &walk->lowered->code;
    lower_origin(walk->lowered, ir_i32(b, 0), place->element);
    ir_list value = lower_inline(place, self->stage->body, NULL);
    ir_value *index = ir_binary(b, IR_SUB, place->element, self->first);
    for (size_t i = 0; self->ops && i < value.count; i++)
        value.items[i] = ir_binary(b, self->ops[i], ir_load(b, self->values.arrays[i], index, 0), value.items[i]);
    lower_store_all(walk->lowered, self->values, index, value.items);
}

static tree new_subtree(const tree *whole, ir_layout layout, uint32_t values, ir_value *first, int leaf_level) {
    lower_records room = lower_shared_records(whole->lowered, layout, values + values / 2);
    return (tree){whole->lowered, whole->stage, room,      ir_i32(&whole->lowered->code, values),
                  first,          leaf_level,   whole->ops};
}

static ir_value *compute_leaves(tree *self, lower_walk *walk, lower_range elements) {
    walk->context = self;
    lower_walk_range(walk, elements.first, elements.end);
    return ir_binary(&self->lowered->code, IR_SUB, elements.end, elements.first);
}

static bool unrolls_pieces(const plan_stage *stage) {
    return ir_size(&stage->merge->body) + 3 * stage->body->body.yields.count <= LARGEST_UNROLLED;
}

static uint32_t piece_length(const lowering *lowered, const plan_stage *stage) {
    return unrolls_pieces(stage) ? lowered->target->lanes << PIECE_LEVELS : PIECE;
}

// A vector at a time and at fixed places, so that each level finds the one before in registers.
static void merge_whole_piece(tree piece, ir_layout layout, const tree *block, ir_value *place) {
    ir_builder *b = &piece.lowered->code;
    uint32_t lanes = piece.lowered->target->lanes;
    for (int level = 1; level <= PIECE_LEVELS; level++) {
        bool is_last = level == PIECE_LEVELS;
        uint32_t pairs = lanes << (PIECE_LEVELS - level);
        lower_records results = is_last ? block->values : lower_shared_records(piece.lowered, layout, pairs);
        for (uint32_t pair = 0; pair < pairs; pair += lanes)
            merge_pairs(&piece, ir_i32(b, level), (lower_range){ir_i32(b, pair), ir_i32(b, pair + lanes)}, ir_i32(b, 0),
                        results, is_last ? place : ir_i32(b, 0));
        piece.values = results;
    }
}

// The spare values of a short piece are copied too, and not counted.
static void merge_any_piece(const tree *piece, ir_value *count, const tree *block, ir_value *place) {
    lowering *lowered = piece->lowered;
    ir_builder *b = &lowered->code;
    lower_range left = merge_levels(piece, count, PIECE_LEVELS);
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), ir_binary_int(b, IR_SHR, piece->spare, PIECE_LEVELS));
    ir_list value = lower_load_all(lowered, piece->values, ir_binary(b, IR_ADD, left.first, ir_region_index(each)));
    lower_store_all(lowered, block->values, ir_binary(b, IR_ADD, place, ir_region_index(each)), value.items);
    ir_end(b, each);
}

// Sets `own` to the elements of the piece.
static ir_region begin_pieces(ir_builder *b, lower_range elements, uint32_t length, lower_range *own) {
    ir_value *count = ir_binary(b, IR_SUB, elements.end, elements.first);
    ir_region pieces = lower_begin_bounded_loop(b, lower_divide_up(b, count, ir_i32(b, length)));
    lower_range offsets = lower_nth_range(b, ir_region_index(pieces), ir_i32(b, length), count);
    *own = (lower_range){ir_binary(b, IR_MIN, ir_binary(b, IR_ADD, elements.first, offsets.first), elements.end),
                         ir_binary(b, IR_MIN, ir_binary(b, IR_ADD, elements.first, offsets.end), elements.end)};
    return pieces;
}

// Where the order is free, each piece is merged onto the one before, which takes no shuffle.
static ir_value *compute_stripes(const tree *block, lower_walk *walk, lower_range elements) {
    ir_builder *b = &block->lowered->code;
    for (size_t i = 0; i < block->values.count; i++) {
        ir_type type = block->stage->body->body.yields.items[i]->type;
        lower_fill(block->lowered, block->values.arrays[i], ir_i32(b, STRIPES),
                   ir_const(b, type, ir_order_free_identity(block->ops[i], type)));
    }
    lower_range own;
    ir_region pieces = begin_pieces(b, elements, STRIPES, &own);
    tree piece = *block;
    piece.first = own.first;
    compute_leaves(&piece, walk, own);
    ir_end(b, pieces);
    return ir_i32(b, STRIPES);
}

// Memory idles during merges, so for a light body they come in short turns. The levels that are shorter than a vector,
// and take the longest for their size, are left to the whole block.
static ir_value *compute_pieces(const tree *block, lower_walk *walk, ir_layout layout, lower_range elements) {
    ir_builder *b = &block->lowered->code;
    uint32_t length = piece_length(block->lowered, block->stage);
    lower_range own;
    ir_region pieces = begin_pieces(b, elements, length, &own);
    tree piece = new_subtree(block, layout, length, own.first, 0);
    ir_value *leaves = compute_leaves(&piece, walk, own);
    ir_value *place = ir_binary_int(b, IR_MUL, ir_region_index(pieces), length >> PIECE_LEVELS);
    ir_region if_whole = {0};
    if (unrolls_pieces(block->stage)) {
        if_whole = ir_begin_if(b, ir_binary_int(b, IR_EQ, leaves, length));
        merge_whole_piece(piece, layout, block, place);
        ir_else(b, if_whole);
    }
    merge_any_piece(&piece, leaves, block, place);
    if (if_whole.op) ir_end(b, if_whole);
    ir_end(b, pieces);
    return lower_divide_up(b, ir_binary(b, IR_SUB, elements.end, elements.first), ir_i32(b, 1 << PIECE_LEVELS));
}

static void launch_blocks(tree *self, lower_walk *walk, ir_layout layout, ir_value *host_blocks, uint32_t results,
                          int inner_levels) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    uint32_t block = 1U << self->leaf_level;
    ir_value *least = lower_host_least(lowered, walk->cost * block, walk->body, block);
    ir_value *share = lower_host_share(lowered, host_blocks, walk->cost * block, least, ir_i64(&lowered->host, 1));
    lower_range mine = lower_task_range(lowered, share, host_blocks, IR_I32);
    ir_region blocks = ir_begin_loop(b, ir_binary(b, IR_SUB, mine.end, mine.first));
    ir_value *number = ir_binary(b, IR_ADD, mine.first, ir_region_index(blocks));
    number = lower_clamp(b, number, lower_pass(lowered, host_blocks, IR_I32));
    ir_value *count = lower_pass(lowered, lower_host_count(lowered, self->stage->domain), IR_I32);
    lower_range elements = lower_nth_range(b, number, ir_i32(b, block), count);

    tree subtree = new_subtree(self, layout, block >> inner_levels, elements.first, inner_levels);
    ir_value *values = self->ops      ? compute_stripes(&subtree, walk, elements)
                       : inner_levels ? compute_pieces(&subtree, walk, layout, elements)
                                      : compute_leaves(&subtree, walk, elements);
    ir_value *root = merge_levels(&subtree, values, MOST_LEVELS).first;
    ir_region single = lower_begin_single(lowered);
    lower_store_all(lowered, lower_records_in(lowered, lower_buffer_array(lowered, results, layout)), number,
                    lower_load_all(lowered, subtree.values, root).items);
    ir_end(b, single);
    ir_end(b, blocks);
    lower_end_launch(lowered, lower_divide_up(&lowered->host, host_blocks, share));
}

static void launch_top(tree *self, ir_layout layout, ir_value *host_blocks, uint32_t results) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    self->values = lower_records_in(lowered, lower_buffer_array(lowered, results, layout));
    self->spare = lower_pass(lowered, host_blocks, IR_I32);
    self->first = ir_i32(b, 0);
    ir_value *root = merge_levels(self, self->spare, MOST_LEVELS).first;
    ir_region single = lower_begin_single(lowered);
    lower_origin(lowered, ir_i32(b, MOST_LEVELS + 1), self->first);
    lower_place place = place_at(self, self->first);
    ir_list stored = lower_inline(&place, self->stage->encode, lower_load_all(lowered, self->values, root).items);
    lower_store_outputs(lowered, self->stage, self->first, stored.items);
    ir_end(b, single);
    lower_end_launch(lowered, ir_i64(&lowered->host, 1));
}

void lower_reduce(lowering *self, const plan_stage *stage) {
    lower_walk walk = lower_walk_for(self, stage->body, stage->domain, stage->kernel->axes, IR_I32);
    walk.visit = visit;
    ir_layout layout = plan_layout_of(self->memory, stage->body->body.yields);
    uint64_t block = MAX(LEAST_BLOCK, MIN(BLOCK_BYTES / layout.bytes, LOWER_LEAST_TASK_COST / walk.cost));
    bool is_light = layout.bytes <= WIDEST_PIECED && walk.cost * PIECE <= LOWER_LEAST_TASK_COST;
    bool is_small = self->planned->graph->extents.items[stage->domain].small;
    bool has_loop = ir_contains(&stage->body->body, IR_LOOP);
    bool streams = is_light && (unrolls_pieces(stage) || !is_small) && !has_loop;
    if (has_loop && is_small) block = MIN(block, LOOPING_BLOCK);
    int inner_levels = streams ? PIECE_LEVELS : 0;
    tree whole = {.lowered = self, .stage = stage};
    if (streams && !is_small && walk.cost <= MOST_STRIPED_COST && layout.bytes <= MOST_STRIPED_BYTES)
        whole.ops = ir_order_free_ops(self->memory, stage->merge, stage->body->body.yields, STRIPED_BLOCK);
    if (whole.ops) lower_note(self, "the order of merging cannot show, so blocks are merged in stripes");
    if (streams) block = whole.ops ? STRIPED_BLOCK : (uint64_t)PIECE << PIECE_LEVELS;
    whole.leaf_level = 63 - __builtin_clzll(block);

    ir_builder *b = &self->host;
    ir_value *blocks = lower_divide_up(b, lower_host_count(self, stage->domain), ir_i64(b, 1 << whole.leaf_level));
    uint32_t results = lower_temporary(self, layout, ir_binary_int(b, IR_MUL, blocks, 2));
    launch_blocks(&whole, &walk, layout, blocks, results, inner_levels);
    launch_top(&whole, layout, blocks, results);
}
