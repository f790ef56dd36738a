// walk.c: an extent's elements as a GPU's threads. A large extent is cut into tiles, of which each thread takes a
// block, so that it has several loads under way and shares what they have in common. Whatever the tiles leave, which is
// all of a small extent, goes to a second launch with one element for each thread.
#include "lower/gpu/gpu.h"

#include "analysis/sharing.h"
#include "analysis/uniform.h"
#include <stdlib.h>
#define X(n,d) (getenv(n) ? atoi(getenv(n)) : (d))

enum {
    DEEPEST_BLOCK = 4,
    BYTES_UNDER_WAY = 32, // of a thread: with more, fewer threads fit and memory is no busier
    TILE_WIDTH = 64,
    LOOPING_LANES = 64,    // of a workgroup whose threads run long: a few thousand of them then reach most processors
    PATCH_WIDTH = 8,       // a subgroup covers 8 x 4 elements, which mostly leave a loop together
    DIVERGING_LANES = 128, // of its workgroup, which holds its place until the last has left
    DIVERGING_WEIGHT = 2,  // of such a body's size: threads that are all over its code miss the cache more
    STAGED_THREADS = 16,   // on each side of a tile
    SHORTEST_STAGED_SIDE = 2, // of a thread's block
    STAGED_LOAD_COST = 2,
    FEWEST_IN_SQUARES = 1 << 14,
    STAGED_WORDS = 64,     // that a thread carries round the loop
    MOST_STAGED_BYTES = 36 << 10,
    MOST_STAGED_OPS = 6400,
    TURNED_BYTES = 24 << 10, // of workgroup memory, at most
    FEW_THREADS = 256, // of a multiprocessor: with no more, a streaming loop must load far ahead
    FEWEST_FAR_TRIPS = 256,
};

typedef struct {
    bool *is_loaded, *is_stored; // per array
    bool accumulates, diverges;
    uint32_t loaded_bytes, carried_words;
} survey;

typedef struct {
    uint32_t width, height, lanes;
    lower_block block;
    bool has_rows, gathers;
    bool may_overlap; // an element may run twice, so the last tile on each axis can move back to end at the edge
} tiling;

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

static tiling with_staged_side(tiling tiles, uint32_t side) {
    tiles.block = (lower_block){side, side, .staged_bytes = tiles.block.staged_bytes};
    tiles.width = tiles.height = STAGED_THREADS * side;
    return tiles;
}

static bool is_ragged_loop(const ir_value *op, void *varies) {
    return op->op == IR_LOOP && ((const bool *)varies)[op->operands[0]->id];
}

// The bursts of a ragged loop are sized for workgroups of the usual width.
static uint32_t lanes_of(const lower_walk *walk) {
    const ir_block *body = &walk->body->body;
    if (!ir_contains(body, IR_LOOP)) return GPU_LANES;
    bool is_ragged = ir_any(body, is_ragged_loop, (void *)ir_find_varying(walk->lowered->memory, walk->body));
    return is_ragged ? GPU_LANES : LOOPING_LANES;
}

static tiling choose_tiling(const lower_walk *walk, uint32_t flat_lanes, bool has_window) {
    arena *memory = walk->lowered->memory;
    size_t arrays = walk->body->arrays.count, ops = ir_size(&walk->body->body);
    survey found = {.is_loaded = NEW_ARRAY(memory, bool, arrays), .is_stored = NEW_ARRAY(memory, bool, arrays)};
    ir_any(&walk->body->body, survey_op, &found);
    tiling tiles = {GPU_LANES, 1, GPU_LANES, .block = {.columns = 1, .rows = 1}};
    tiles.has_rows = walk->by_rows || walk->divisor;
    tiles.may_overlap = !found.accumulates;
    uint32_t depth = lower_gpu_depth(walk->lowered, DEEPEST_BLOCK, ops, walk->gathered_bytes);
    uint32_t side = staged_side(&found, ops);
    uint32_t room = MIN(MOST_STAGED_BYTES, walk->lowered->target->shared_bytes);
    tiles.block.splits_at_ends = !found.diverges && X("XS", 1);
    if (!tiles.has_rows && !found.diverges && has_window && X("XW", 4)) {
        tiles.block.columns = lower_gpu_depth(walk->lowered, X("XW", DEEPEST_BLOCK), ops, walk->gathered_bytes);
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
        tiles = with_staged_side(tiles, side);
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

static bool is_deep(tiling tiles) { return tiles.block.columns * tiles.block.rows > 1; }

static void visit_in_rows(const lower_walk *walk, ir_value *x, ir_value *row, ir_value *length,
                          lower_tile_place *tile) {
    lowering *self = walk->lowered;
    ir_builder *b = &self->code;
    ir_value *element = ir_binary(b, IR_ADD, ir_binary(b, IR_MUL, row, length), x);
    lower_place place = {
        .lowered = self, .extent = walk->extent, .axes = walk->axes, .element = element, .context = tile};
    place.divisor = walk->divisor;
    place.quotient = place.coords[1] = row;
    place.remainder = x;
    place.coords[0] = walk->divisor ? element : x;
    if (walk->axes == 3 && walk->type == IR_I32) {
        lower_cell cell = lower_cell_of(self, row, lower_host_side(self, walk->extent, 1));
        place.coords[1] = cell.column;
        place.coords[2] = cell.row;
    } else if (walk->axes == 3) {
        ir_value *height = lower_side(self, walk->extent, 1, walk->type);
        place.coords[1] = ir_binary(b, IR_REM, row, height);
        place.coords[2] = ir_binary(b, IR_DIV, row, height);
    }
    walk->visit(walk, &place);
}

// Where the `nth` tile starts on an axis.
static ir_value *tile_start(const lower_walk *walk, ir_value *nth, uint32_t size, ir_value *host_side) {
    lowering *self = walk->lowered;
    ir_builder *b = &self->code;
    ir_value *last = lower_pass(self, ir_binary_int(&self->host, IR_SUB, host_side, size), walk->type);
    return ir_binary(b, IR_MIN, ir_binary_int(b, IR_MUL, ir_convert(b, walk->type, nth), size), last);
}

static void write_tile(const lower_walk *walk, tiling tiles, ir_value *host_length, ir_value *host_rows,
                       ir_value *host_across) {
    lowering *self = walk->lowered;
    ir_builder *b = &self->code;
    lower_cell tile =
        tiles.has_rows ? lower_task_cell(self, host_across) : (lower_cell){lower_task(self, IR_I32), ir_i32(b, 0)};
    ir_value *left = tile_start(walk, tile.column, tiles.width, host_length),
             *top = tile_start(walk, tile.row, tiles.height, host_rows);
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, (int64_t)tiles.width * tiles.height));
    each.op->part = tiles.width;
    lower_tile_place own = {ir_binary_int(b, IR_UREM, ir_region_index(each), tiles.width),
                            ir_binary_int(b, IR_UDIV, ir_region_index(each), tiles.width), tiles.width, tiles.height};
    ir_value *x = ir_binary(b, IR_ADD, left, ir_convert(b, walk->type, own.column));
    if (tiles.has_rows) {
        visit_in_rows(walk, x, ir_binary(b, IR_ADD, top, ir_convert(b, walk->type, own.row)),
                      lower_pass(self, host_length, walk->type), tiles.gathers ? &own : NULL);
    } else {
        lower_place place = lower_place_at(self, walk->extent, walk->axes, x);
        place.context = tiles.gathers ? &own : NULL;
        walk->visit(walk, &place);
    }
    ir_end(b, each);
}

static ir_value *host_row_length(const lower_walk *walk) {
    lowering *self = walk->lowered;
    const ir_value *divisor = walk->divisor;
    ir_value *length = !divisor               ? lower_host_side(self, walk->extent, 0)
                       : ir_is_const(divisor) ? ir_i64(&self->host, divisor->constant.i)
                                              : lower_host_scalar(self, divisor->index, walk->type);
    return ir_binary_int(&self->host, IR_MAX, length, 1);
}

static ir_value *is_covered(ir_builder *b, tiling tiles, ir_value *side, uint32_t size) {
    if (tiles.may_overlap) return ir_binary(b, IR_LE, ir_i64(b, size), side);
    return ir_binary_int(b, IR_EQ, ir_binary_int(b, IR_REM, side, size), 0);
}

// How the tiles lie over an extent, in the setup.
typedef struct {
    ir_value *length, *rows, *across, *tasks;
    ir_value *fits;
} cover;

static cover cover_of(const lower_walk *walk, tiling tiles, ir_value *count) {
    ir_builder *b = &walk->lowered->host;
    ir_value *length = tiles.has_rows      ? host_row_length(walk)
                       : tiles.may_overlap ? count
                                           : ir_binary_int(b, IR_AND, count, -(int64_t)tiles.width);
    ir_value *rows = tiles.has_rows ? ir_binary(b, IR_DIV, count, length) : ir_i64(b, 1);
    ir_value *across = lower_divide_up(b, length, ir_i64(b, tiles.width));
    ir_value *tasks = ir_binary(b, IR_MUL, across, lower_divide_up(b, rows, ir_i64(b, tiles.height)));
    ir_value *fits = ir_binary_int(b, IR_LE, tasks, INT32_MAX);
    fits = ir_binary(b, IR_AND, fits, is_covered(b, tiles, length, tiles.width));
    fits = ir_binary(b, IR_AND, fits, is_covered(b, tiles, rows, tiles.height));
    return (cover){length, rows, across, tasks, fits};
}

static ir_value *is_at_least(ir_builder *b, ir_value *count, int64_t least) {
    return ir_binary(b, IR_LE, ir_i64(b, least), count);
}

// Returns how many of the elements, from the first, the tiles cover.
static ir_value *launch_tiles(const lower_walk *walk, tiling tiles, ir_value *count, ir_value *is_wanted) {
    lowering *self = walk->lowered;
    ir_builder *b = &self->host;
    cover laid = cover_of(walk, tiles, count);
    ir_value *runs = ir_binary(b, IR_AND, is_wanted, laid.fits);
    self->lanes = tiles.lanes;
    write_tile(walk, tiles, laid.length, laid.rows, laid.across);
    lower_note(self, tiles.block.staged_bytes ? "tiles stage their loads in workgroup memory"
                                              : "each thread takes a block of a tile");
    self->block = tiles.block;
    lower_end_launch(self, ir_select(b, runs, laid.tasks, ir_i64(b, 0)));
    self->block = (lower_block){0};
    return ir_select(b, runs, ir_binary(b, IR_MUL, laid.length, laid.rows), ir_i64(b, 0));
}

// Wide workgroups share more, but only narrow ones spread a few threads over all processors.
static ir_value *launch_staged_rows(const lower_walk *walk, tiling tiles, ir_value *count) {
    ir_builder *b = &walk->lowered->host;
    int64_t least = (int64_t)walk->lowered->target->workers * tiles.lanes * 3 / 2;
    ir_value *are_many = is_at_least(b, count, least), *done = launch_tiles(walk, tiles, count, are_many);
    tiles.width = tiles.lanes = LOOPING_LANES;
    return ir_binary(b, IR_ADD, done, launch_tiles(walk, tiles, count, ir_not(b, are_many)));
}

// In instructions of a trip: a thread's block, and the loads that its sides need. Tasks run in rounds.
static ir_value *time_of_squares(const lower_walk *walk, tiling tiles, ir_value *count) {
    ir_builder *b = &walk->lowered->host;
    cover laid = cover_of(walk, tiles, count);
    int64_t side = tiles.block.rows;
    ir_value *rounds = lower_divide_up(b, laid.tasks, ir_i64(b, walk->lowered->target->workers));
    if (X("XQ", 0) && X("XQ", 0) != side) return ir_i64(b, INT64_MAX);
    return ir_select(b, laid.fits, ir_binary_int(b, IR_MUL, rounds, side * (side + STAGED_LOAD_COST)), ir_i64(b, INT64_MAX));
}

// Large tiles share more, but only small ones fit a narrow extent, or spread a small one over all processors.
static ir_value *launch_staged_squares(const lower_walk *walk, tiling tiles, ir_value *count) {
    ir_builder *b = &walk->lowered->host;
    ir_value *best = ir_i64(b, INT64_MAX), *done = ir_i64(b, 0);
    for (uint32_t side = tiles.block.rows; side >= SHORTEST_STAGED_SIDE; side /= 2)
        best = ir_binary(b, IR_MIN, best, time_of_squares(walk, with_staged_side(tiles, side), count));
    for (uint32_t side = tiles.block.rows; side >= SHORTEST_STAGED_SIDE; side /= 2) {
        tiling squares = with_staged_side(tiles, side);
        ir_value *is_best = ir_binary(b, IR_EQ, best, time_of_squares(walk, squares, count));
        is_best = ir_binary(b, IR_AND, is_best, is_at_least(b, count, X("XL", FEWEST_IN_SQUARES)));
        is_best = ir_binary(b, IR_AND, is_best, ir_binary_int(b, IR_EQ, done, 0));
        done = ir_binary(b, IR_ADD, done, launch_tiles(walk, squares, count, is_best));
    }
    return done;
}

static void launch_rest(const lower_walk *walk, uint32_t lanes, lower_loading loading, ir_value *host_done,
                        ir_value *host_count) {
    lowering *self = walk->lowered;
    ir_builder *b = &self->code, *host = &self->host;
    self->lanes = lanes;
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, lanes));
    ir_value *element = lower_scaled(b, lower_task(self, IR_I64), lanes, lower_pass(self, host_done, IR_I64));
    element = ir_binary(b, IR_ADD, element, ir_convert(b, IR_I64, ir_region_index(each)));
    ir_value *count = lower_pass(self, host_count, IR_I64);
    ir_region if_real = ir_begin_if(b, ir_binary(b, IR_LT, element, count));
    // The clamp is idle, but it tells intervals so wherever the ops that follow are moved.
    element = ir_convert(b, walk->type, ir_binary(b, IR_MIN, element, ir_binary_int(b, IR_SUB, count, 1)));
    lower_place place = (loading != LOWER_AS_NEEDED ? lower_place_within : lower_place_at)(self, walk->extent, walk->axes, element);
    walk->visit(walk, &place);
    ir_end(b, if_real);
    ir_end(b, each);
    self->block.loading = loading;
    lower_end_launch(self, lower_divide_up(host, ir_binary(host, IR_SUB, host_count, host_done), ir_i64(host, lanes)));
    self->block = (lower_block){0};
}

// One launch takes all the elements, if their loop is long enough to gain. Returns how many are left.
static ir_value *launch_streams(const lower_walk *walk, ir_stream stream, ir_value *count) {
    lowering *self = walk->lowered;
    ir_builder *b = &self->host;
    bool turns = stream.course == IR_ALONG_ROW && self->target->shared_bytes >= TURNED_BYTES;
    ir_value *trips = stream.loop ? lower_host_trips(self, stream.loop->operands[0]) : NULL;
    if (!trips || stream.course == IR_IN_WINDOW) return count;
    ir_value *runs = is_at_least(b, trips, turns ? X("XT", GPU_FEWEST_TURNED_TRIPS) : FEWEST_FAR_TRIPS);
    if (!turns) runs = ir_binary(b, IR_AND, runs, ir_binary_int(b, IR_LE, count, (int64_t)self->target->workers * X("XF", FEW_THREADS)));
    ir_value *taken = ir_select(b, runs, count, ir_i64(b, 0));
    lower_note(self, turns ? "rows pass through workgroup memory" : "loads are made far ahead");
    launch_rest(walk, LOOPING_LANES, turns ? LOWER_TURNED : LOWER_FAR_AHEAD, ir_i64(b, 0), taken);
    return ir_binary(b, IR_SUB, count, taken);
}

void lower_walk_all_on_gpu(const lower_walk *walk) {
    lowering *self = walk->lowered;
    ir_builder *b = &self->host;
    ir_value *count = lower_host_count(self, walk->extent), *done = ir_i64(b, 0);
    if (walk->is_done) count = ir_select(b, walk->is_done, ir_i64(b, 0), count);
    uint32_t lanes = lanes_of(walk), callers_lanes = self->lanes;
    ir_stream stream = ir_find_stream(self->memory, walk->body);
    tiling tiles = choose_tiling(walk, lanes, stream.course == IR_IN_WINDOW);
    plan_extent class = self->planned->graph->extents.items[walk->extent];
    bool has_squares = tiles.block.staged_bytes && is_deep(tiles);
    if (!has_squares) count = launch_streams(walk, stream, count);
    int64_t least = is_deep(tiles) ? (int64_t)self->target->workers * GPU_RESIDENT_LANES : tiles.lanes;
    if (tiles.block.staged_bytes && !is_deep(tiles))
        done = launch_staged_rows(walk, tiles, count);
    else if (has_squares && !class.small)
        done = launch_staged_squares(walk, tiles, count);
    else if (!class.small)
        done = launch_tiles(walk, tiles, count, is_at_least(b, count, least));
    if (lanes == LOOPING_LANES && class.of_slice) { // which says nothing of its size
        ir_value *are_few = ir_binary_int(b, IR_LE, ir_binary(b, IR_SUB, count, done), PLAN_SMALL_ELEMENTS);
        ir_value *end = ir_select(b, are_few, count, done);
        launch_rest(walk, lanes, LOWER_AHEAD, done, end);
        done = end;
    }
    launch_rest(walk, lanes, class.small ? LOWER_AHEAD : LOWER_AS_NEEDED, done, count);
    self->lanes = callers_lanes;
}
