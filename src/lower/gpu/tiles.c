// tiles.c: lays tiles over an extent, and writes their launches. The setup picks the one that suits the extent.
#include "lower/gpu/tiling.h"

enum {
    SHORTEST_SIDE = 2, // of a thread's block in a square
    FEWEST_IN_SQUARES = 1 << 14,
    SIDE_COST = 2,   // of what a block loads in a trip, for each element of its side; an element's own work is 1
    MARGIN_COST = 8, // of an element that is in no square
};

// How the tiles lie over an extent, in the setup. But for bricks, a volume is one plane of many rows.
typedef struct {
    ir_value *length, *rows, *planes; // as far as they are covered
    ir_value *across, *down, *tasks;
    ir_value *fits;
    tiled_part part;
} cover;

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

static uint32_t planes_of(tiling tiles) { return tiles.is_brick ? tiles.block.rows : 1; }

// Where the `nth` tile starts on an axis.
static ir_value *tile_start(const lower_walk *walk, ir_value *nth, uint32_t size, ir_value *host_side) {
    lowering *self = walk->lowered;
    ir_builder *b = &self->code;
    ir_value *last = lower_pass(self, ir_binary_int(&self->host, IR_SUB, host_side, size), walk->type);
    return ir_binary(b, IR_MIN, ir_binary_int(b, IR_MUL, ir_convert(b, walk->type, nth), size), last);
}

static void visit_in_brick(const lower_walk *walk, ir_value *x, ir_value *y, ir_value *z, lower_tile_place *tile) {
    lower_place place = {
        .lowered = walk->lowered, .extent = walk->extent, .axes = 3, .coords = {x, y, z}, .context = tile};
    place.element = lower_address(walk->lowered, walk->extent, place.coords, place.axes, NULL);
    walk->visit(walk, &place);
}

static void write_tile(const lower_walk *walk, tiling tiles, cover laid) {
    lowering *self = walk->lowered;
    ir_builder *b = &self->code;
    uint32_t planes = planes_of(tiles);
    lower_cell tile =
        tiles.has_rows ? lower_task_cell(self, laid.across) : (lower_cell){lower_task(self, IR_I32), ir_i32(b, 0)};
    lower_cell further =
        tiles.is_brick ? lower_cell_of(self, tile.row, laid.down) : (lower_cell){tile.row, ir_i32(b, 0)};
    ir_value *left = tile_start(walk, tile.column, tiles.width, laid.length);
    ir_value *top = tile_start(walk, further.column, tiles.height / planes, laid.rows);
    ir_value *front = tile_start(walk, further.row, planes, laid.planes);
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, (int64_t)tiles.width * tiles.height));
    each.op->part = tiles.width;
    lower_tile_place own = {ir_binary_int(b, IR_UREM, ir_region_index(each), tiles.width),
                            ir_binary_int(b, IR_UDIV, ir_region_index(each), tiles.width), tiles.width, tiles.height};
    ir_value *x = ir_binary(b, IR_ADD, left, ir_convert(b, walk->type, own.column));
    ir_value *y = ir_binary(b, IR_ADD, top, ir_convert(b, walk->type, ir_binary_int(b, IR_UDIV, own.row, planes)));
    if (tiles.is_brick) {
        ir_value *z =
            ir_binary(b, IR_ADD, front, ir_convert(b, walk->type, ir_binary_int(b, IR_UREM, own.row, planes)));
        visit_in_brick(walk, x, y, z, tiles.gathers ? &own : NULL);
    } else if (tiles.has_rows) {
        visit_in_rows(walk, x, y, lower_pass(self, laid.part.row_length, walk->type), tiles.gathers ? &own : NULL);
    } else {
        lower_place place = lower_place_within(self, walk->extent, walk->axes, x);
        place.context = tiles.gathers ? &own : NULL;
        walk->visit(walk, &place);
    }
    ir_end(b, each);
}

static ir_value *host_row_length(const lower_walk *walk) {
    lowering *self = walk->lowered;
    ir_value *length = walk->divisor ? lower_host_number(self, walk->divisor) : lower_host_side(self, walk->extent, 0);
    return ir_binary_int(&self->host, IR_MAX, length, 1);
}

static cover cover_of(const lower_walk *walk, tiling tiles, ir_value *count) {
    ir_builder *b = &walk->lowered->host;
    ir_value *length = tiles.has_rows ? host_row_length(walk) : count, *one = ir_i64(b, 1);
    ir_value *sides[] = {length, tiles.has_rows ? ir_binary(b, IR_DIV, count, length) : one, one};
    if (tiles.is_brick) {
        ir_value *height = ir_binary_int(b, IR_MAX, lower_host_side(walk->lowered, walk->extent, 1), 1);
        sides[2] = ir_binary(b, IR_DIV, sides[1], height);
        sides[1] = height;
    }
    uint32_t sizes[] = {tiles.width, tiles.height / planes_of(tiles), planes_of(tiles)};
    ir_value *counts[COUNT_OF(sides)], *tasks = one, *fits = ir_bool(b, true);
    for (size_t axis = 0; axis < COUNT_OF(sides); axis++) {
        ir_value *whole =
            tiles.may_overlap ? sides[axis] : ir_binary_int(b, IR_AND, sides[axis], -(int64_t)sizes[axis]);
        fits = ir_binary(b, IR_AND, fits, lower_is_at_least(b, whole, sizes[axis]));
        if (tiles.is_brick && axis == 1) fits = ir_binary(b, IR_AND, fits, ir_binary(b, IR_EQ, whole, sides[axis]));
        sides[axis] = whole;
        counts[axis] = lower_divide_up(b, whole, ir_i64(b, sizes[axis]));
        tasks = ir_binary(b, IR_MUL, tasks, counts[axis]);
    }
    fits = ir_binary(b, IR_AND, fits, ir_binary_int(b, IR_LE, tasks, INT32_MAX));
    if (!tiles.has_rows) length = sides[0];
    tiled_part part = {ir_binary(b, IR_MUL, length, ir_binary(b, IR_MUL, sides[1], sides[2])),
                       tiles.has_rows && !tiles.may_overlap ? ir_binary(b, IR_SUB, length, sides[0]) : ir_i64(b, 0),
                       length};
    return (cover){sides[0], sides[1], sides[2], counts[0], counts[1], tasks, fits, part};
}

// It runs if it is wanted, if it fits, and if no other has run.
static void offer(const lower_walk *walk, tiling tiles, ir_value *count, ir_value *is_wanted, tiled_part *done) {
    lowering *self = walk->lowered;
    ir_builder *b = &self->host;
    cover laid = cover_of(walk, tiles, count);
    ir_value *runs =
        ir_binary(b, IR_AND, ir_binary(b, IR_AND, is_wanted, laid.fits), ir_binary_int(b, IR_EQ, done->end, 0));
    self->lanes = tiles.lanes;
    write_tile(walk, tiles, laid);
    lower_note(self, tiles.block.staged_bytes ? "tiles stage their loads in workgroup memory"
                     : tiles.is_brick         ? "each thread goes through several planes"
                                              : "each thread takes a block of a tile");
    self->block = tiles.block;
    lower_end_launch(self, ir_select(b, runs, laid.tasks, ir_i64(b, 0)));
    self->block = (lower_block){0};
    *done = (tiled_part){ir_select(b, runs, laid.part.end, done->end),
                         ir_select(b, runs, laid.part.margin, done->margin), laid.part.row_length};
}

static void offer_blocks(const lower_walk *walk, tiling tiles, ir_value *count, tiled_part *done) {
    int64_t least = tiling_is_deep(tiles) ? (int64_t)walk->lowered->target->workers * GPU_RESIDENT_LANES : tiles.lanes;
    ir_value *are_many = lower_is_at_least(&walk->lowered->host, count, least);
    tiling bricks = tiles;
    bricks.is_brick = walk->axes == IR_MAX_AXES && tiles.block.rows > 1;
    if (bricks.is_brick) offer(walk, bricks, count, are_many, done);
    offer(walk, tiles, count, are_many, done);
}

// Wide workgroups share more, but only narrow ones spread a few threads over all processors.
static void offer_staged_rows(const lower_walk *walk, tiling tiles, ir_value *count, tiled_part *done) {
    ir_builder *b = &walk->lowered->host;
    offer(walk, tiles, count,
          lower_is_at_least(b, count, (int64_t)walk->lowered->target->workers * tiles.lanes * 3 / 2), done);
    tiles.width = tiles.lanes = GPU_LOOPING_LANES;
    offer(walk, tiles, count, ir_bool(b, true), done);
}

// For one trip. Tasks run in rounds, one on each multiprocessor.
static ir_value *cost_of_squares(const lower_walk *walk, tiling tiles, ir_value *count) {
    ir_builder *b = &walk->lowered->host;
    cover laid = cover_of(walk, tiles, count);
    int64_t side = tiles.block.rows, workers = walk->lowered->target->workers;
    ir_value *covered = ir_binary(b, IR_MUL, laid.length, laid.rows);
    ir_value *of_rest =
        ir_binary_int(b, IR_DIV, ir_binary(b, IR_SUB, count, covered), workers * tiles.lanes / MARGIN_COST);
    ir_value *cost =
        lower_scaled(b, lower_divide_up(b, laid.tasks, ir_i64(b, workers)), side * (side + SIDE_COST), of_rest);
    return ir_select(b, laid.fits, cost, ir_i64(b, INT64_MAX));
}

// Large squares share more, but only small ones fit a narrow extent, or spread a small one over all processors.
static void offer_squares(const lower_walk *walk, tiling tiles, ir_value *count, tiled_part *done) {
    ir_builder *b = &walk->lowered->host;
    ir_value *least = ir_i64(b, INT64_MAX), *are_many = lower_is_at_least(b, count, FEWEST_IN_SQUARES);
    for (uint32_t side = tiles.block.rows; side >= SHORTEST_SIDE; side /= 2)
        least = ir_binary(b, IR_MIN, least, cost_of_squares(walk, tiling_with_side(tiles, side), count));
    for (uint32_t side = tiles.block.rows; side >= SHORTEST_SIDE; side /= 2) {
        tiling squares = tiling_with_side(tiles, side);
        ir_value *is_best = ir_binary(b, IR_EQ, least, cost_of_squares(walk, squares, count));
        offer(walk, squares, count, ir_binary(b, IR_AND, is_best, are_many), done);
    }
}

tiled_part tiling_launch(const lower_walk *walk, tiling tiles, ir_value *host_count) {
    ir_value *zero = ir_i64(&walk->lowered->host, 0);
    tiled_part done = {zero, zero, NULL};
    if (tiles.block.staged_bytes && !tiling_is_deep(tiles))
        offer_staged_rows(walk, tiles, host_count, &done);
    else if (!walk->class.small)
        (tiling_has_squares(tiles) ? offer_squares : offer_blocks)(walk, tiles, host_count, &done);
    return done;
}
