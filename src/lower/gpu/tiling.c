// tiling.c: the shape of a tile and of a thread's block, from the body's size, loads and loops.
#include "lower/gpu/tiling.h"

#include "analysis/sharing.h"
#include "analysis/uniform.h"

enum {
    DEEPEST_BLOCK = 4,
    BYTES_UNDER_WAY = 32, // of a thread: with more, fewer threads fit and memory is no busier
    TILE_WIDTH = 64,
    PATCH_WIDTH = 8,       // a subgroup covers 8 x 4 elements, which mostly leave a loop together
    DIVERGING_LANES = 128, // of its workgroup, which holds its place until the last has left
    DIVERGING_WEIGHT = 2,  // of such a body's size: threads that are all over its code miss the cache more
    STAGED_THREADS = 16,   // on each side of a tile
    STAGED_WORDS = 64,     // that a thread carries round the loop
    MOST_STAGED_BYTES = 36 << 10,
    MOST_STAGED_OPS = 6400,
};

typedef struct {
    bool *is_loaded, *is_stored; // per array
    bool accumulates, diverges;
    uint32_t loaded_bytes, carried_words;
} survey;

static bool survey_op(const ir_value *op, void *context) {
    survey *found = context;
    bool in_buffer = ir_has_array(op->op) && op->array->space == IR_SPACE_BUFFER;
    if (in_buffer) (op->op == IR_LOAD ? found->is_loaded : found->is_stored)[op->array->id] = true;
    found->accumulates |= op->op == IR_ATOMIC || op->op == IR_EMIT
                          || (in_buffer && found->is_loaded[op->array->id] && found->is_stored[op->array->id]);
    found->diverges |= op->op == IR_UNTIL;
    if (op->op == IR_READ || (in_buffer && op->op == IR_LOAD)) found->loaded_bytes += ir_type_bits(op->type) / 8;
    for (size_t i = 0; op->op == IR_LOOP && i < op->results.count; i++)
        found->carried_words += ir_type_bits(op->results.items[i]->type) / 32;
    return false;
}

static uint32_t staged_side(const survey *found, size_t ops) {
    uint32_t side = 8;
    while (side > 1 && (side * side * found->carried_words > STAGED_WORDS || ops * side * side > MOST_STAGED_OPS))
        side /= 2;
    return side;
}

tiling tiling_with_side(tiling tiles, uint32_t side) {
    tiles.block = (lower_block){side, side, .staged_bytes = tiles.block.staged_bytes};
    tiles.width = tiles.height = STAGED_THREADS * side;
    return tiles;
}

static bool is_ragged_loop(const ir_value *op, void *varies) {
    return op->op == IR_LOOP && ((const bool *)varies)[op->operands[0]->id];
}

static bool is_ragged(const lower_walk *walk) {
    return ir_any(&walk->body->body, is_ragged_loop, (void *)ir_find_varying(walk->lowered->memory, walk->body));
}

// The bursts of a ragged loop are sized for workgroups of the usual width.
uint32_t tiling_flat_lanes(const lower_walk *walk) {
    return ir_contains(&walk->body->body, IR_LOOP) && !is_ragged(walk) ? GPU_LOOPING_LANES : GPU_LANES;
}

tiling tiling_choose(const lower_walk *walk, uint32_t flat_lanes, bool has_window) {
    arena *memory = walk->lowered->memory;
    size_t arrays = walk->body->arrays.count, ops = ir_size(&walk->body->body);
    survey found = {.is_loaded = NEW_ARRAY(memory, bool, arrays), .is_stored = NEW_ARRAY(memory, bool, arrays)};
    ir_any(&walk->body->body, survey_op, &found);
    tiling tiles = {GPU_LANES, 1, GPU_LANES, .block = {.columns = 1, .rows = 1}};
    tiles.has_rows = walk->by_rows || walk->divisor;
    tiles.may_overlap = !found.accumulates;
    uint32_t depth = lower_gpu_depth(walk->lowered, DEEPEST_BLOCK, ops, walk->gathered_bytes);
    if (has_window && is_ragged(walk)) depth = 1; // a thread would run its elements one by one
    uint32_t side = staged_side(&found, ops);
    uint32_t room = MIN(MOST_STAGED_BYTES, walk->lowered->target->shared_bytes);
    tiles.block.splits_at_ends = !found.diverges;
    if (has_window) tiles.block.loading = LOWER_CACHED;
    if (!tiles.has_rows && !found.diverges && has_window) {
        tiles.block.columns = depth;
        tiles.width *= tiles.block.columns;
    } else if (!tiles.has_rows && !found.diverges && ir_elements_share_loads(memory, walk->body)) {
        tiles.block = (lower_block){1, 1, .staged_bytes = room};
    } else if (!tiles.has_rows) {
        if (ir_contains(&walk->body->body, IR_LOOP)) depth = 1; // its trips are under way together
        while (depth > 1 && depth * found.loaded_bytes > BYTES_UNDER_WAY * 3 / 2) depth /= 2;
        tiles.block.columns = depth;
        tiles.lanes = flat_lanes;
        tiles.width = tiles.lanes * depth;
    } else if (found.diverges) {
        tiles.block.columns =
            lower_gpu_depth(walk->lowered, DEEPEST_BLOCK, ops * DIVERGING_WEIGHT, 0); // in turn, to share the prologue
        tiles.lanes = DIVERGING_LANES;
        tiles.width = PATCH_WIDTH * tiles.block.columns;
        tiles.height = tiles.lanes / PATCH_WIDTH;
    } else if (walk->rows_share_loads && side >= 4) {
        tiles.block.staged_bytes = room;
        tiles = tiling_with_side(tiles, side);
    } else {
        tiles.block.rows = depth;
        tiles.width = TILE_WIDTH;
        tiles.height = GPU_LANES / TILE_WIDTH * depth;
    }
    size_t gathered = (size_t)tiles.width * tiles.height * walk->gathered_bytes;
    tiles.gathers = gathered && gathered <= walk->lowered->target->shared_bytes / 2 && !tiles.block.staged_bytes
                    && tiles.width >= TILE_WIDTH;
    return tiles;
}
