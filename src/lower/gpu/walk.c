// walk.c: an extent's elements as a GPU's threads. Most go in tiles. Whatever those leave, which is all of a small
// extent, goes to launches with one element for each thread, and so do elements that stream through memory in a loop.
#include "analysis/streams.h"
#include "lower/gpu/terms.h"
#include "lower/gpu/tiling.h"

enum {
    TURNED_BYTES = 24 << 10,  // of workgroup memory, at most
    TURNED_BATCH_BYTES = 256, // that a thread has on their way at once
    FEW_THREADS = 1024,       // of a multiprocessor: with no more, a loop must load far ahead
    FEWEST_FAR_TRIPS = 256,
    FEWEST_SHARED_TRIPS = 32,
    LEAST_EARLY_SHARE = 4,
    HELPED_ELEMENTS = 32,   // of a multiprocessor, if all their work is early
    HELPED_ROWS_COST = 128, // of the late ops in one trip of all the rows on a multiprocessor
    BRANCH_DELAY = 4,
};

typedef struct {
    uint32_t lanes;
    lower_block block;
    ir_value *first, *end;   // in the setup: the numbers of the threads, which are those of their elements
    const tiled_part *tiled; // unless they count the elements in its margin
} threads;

static ir_value *element_in_margin(lowering *self, const tiled_part *tiled, ir_value *number) {
    ir_builder *b = &self->code, *host = &self->host;
    ir_value *margin = lower_pass(self, ir_binary_int(host, IR_MAX, tiled->margin, 1), IR_I64);
    ir_value *skipped = lower_pass(self, ir_binary(host, IR_SUB, tiled->row_length, tiled->margin), IR_I64);
    ir_value *rows = ir_binary_int(b, IR_ADD, ir_binary(b, IR_DIV, number, margin), 1);
    return ir_binary(b, IR_ADD, number, ir_binary(b, IR_MUL, rows, skipped));
}

static void launch_threads(const lower_walk *walk, threads run) {
    lowering *self = walk->lowered;
    ir_builder *b = &self->code, *host = &self->host;
    self->lanes = run.lanes;
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, run.lanes));
    ir_value *element = lower_scaled(b, lower_task(self, IR_I64), run.lanes, lower_pass(self, run.first, IR_I64));
    element = ir_binary(b, IR_ADD, element, ir_convert(b, IR_I64, ir_region_index(each)));
    if (run.tiled) element = element_in_margin(self, run.tiled, element);
    ir_value *end = lower_pass(self, run.tiled ? run.tiled->end : run.end, IR_I64);
    ir_region if_real = ir_begin_if(b, ir_binary(b, IR_LT, element, end));
    // The clamp is idle, but it tells intervals so wherever the ops that follow are moved.
    element = ir_convert(b, walk->type, ir_binary(b, IR_MIN, element, ir_binary_int(b, IR_SUB, end, 1)));
    bool divides = run.block.loading == LOWER_AS_NEEDED;
    lower_place place = (divides ? lower_place_at : lower_place_within)(self, walk->extent, walk->axes, element);
    walk->visit(walk, &place);
    ir_end(b, if_real);
    ir_end(b, each);
    self->block = run.block;
    lower_end_launch(self, lower_divide_up(host, ir_binary(host, IR_SUB, run.end, run.first), ir_i64(host, run.lanes)));
    self->block = (lower_block){0};
}

// One launch takes all the elements, if their loop is long enough to gain. Returns how many are left.
static ir_value *launch_streams(const lower_walk *walk, ir_stream stream, ir_value *count) {
    lowering *self = walk->lowered;
    ir_builder *b = &self->host;
    ir_value *trips = stream.loop ? lower_host_number(self, stream.loop->operands[0]) : NULL, *runs;
    if (!trips || stream.course == IR_IN_WINDOW) return count;
    threads run = {.lanes = GPU_LOOPING_LANES, .first = ir_i64(b, 0)};
    if (stream.course == IR_ALONG_ROW && self->target->shared_bytes >= TURNED_BYTES) {
        // Without shuffles it is most likely a CPU, for which long batches only compile slowly.
        run.block =
            (lower_block){.loading = LOWER_TURNED,
                          .staged_bytes = run.lanes * TURNED_BATCH_BYTES / (self->target->has_shuffles ? 1 : 4)};
        runs = lower_is_at_least(b, trips, GPU_FEWEST_TURNED_TRIPS);
        lower_note(self, "rows pass through workgroup memory");
    } else {
        run.block.loading = LOWER_FAR_AHEAD;
        runs = ir_binary(b, IR_AND, lower_is_at_least(b, trips, FEWEST_FAR_TRIPS),
                         ir_binary_int(b, IR_LE, count, (int64_t)self->target->workers * FEW_THREADS));
        lower_note(self, "loads are made far ahead");
    }
    run.end = ir_select(b, runs, count, run.first);
    launch_threads(walk, run);
    return ir_binary(b, IR_SUB, count, run.end);
}

// Threads beyond the last element run it again.
static void launch_helpers(const lower_walk *walk, ir_value *host_count, lower_loading loading) {
    lowering *self = walk->lowered;
    ir_builder *b = &self->code, *host = &self->host;
    int64_t elements = GPU_LOOPING_LANES / GPU_HELPERS;
    self->lanes = GPU_LOOPING_LANES;
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, self->lanes));
    ir_value *own = ir_convert(b, walk->type, ir_binary_int(b, IR_UDIV, ir_region_index(each), GPU_HELPERS));
    ir_value *element = lower_clamp(b, lower_scaled(b, lower_task(self, walk->type), elements, own),
                                    lower_pass(self, host_count, walk->type));
    lower_place place = lower_place_within(self, walk->extent, walk->axes, element);
    walk->visit(walk, &place);
    ir_end(b, each);
    lower_note(self, "several threads share an element's loop");
    self->block = (lower_block){.has_helpers = true, .loading = loading};
    lower_end_launch(self, lower_divide_up(host, host_count, ir_i64(host, elements)));
    self->block = (lower_block){0};
}

// All helpers run the late ops. Alone, a thread overlaps its trips unless they branch.
static int64_t most_with_dear_terms(const lowering *self, loop_terms loop) {
    if (loop.early_cost <= LEAST_EARLY_SHARE * loop.late_cost) return 0;
    uint64_t most = (uint64_t)self->target->workers * HELPED_ELEMENTS * loop.early_cost
                    / (loop.early_cost + GPU_HELPERS * loop.late_cost);
    return (int64_t)most * (ir_contains(loop.loop->blocks[0], IR_IF) ? BRANCH_DELAY : 1);
}

// Helpers load neighbouring words of a row, and fill the processors that so few turned rows would leave idle.
static int64_t most_with_long_rows(const lowering *self, loop_terms loop, ir_stream stream) {
    if (stream.loop != loop.loop || stream.course != IR_ALONG_ROW || ir_contains(loop.loop->blocks[0], IR_STORE))
        return 0;
    return (int64_t)((uint64_t)self->target->workers * HELPED_ROWS_COST / MAX(loop.late_cost, 1));
}

// One launch takes all the elements, if they are few and their loop is dear or long. Returns how many are left.
static ir_value *offer_helpers(const lower_walk *walk, ir_stream stream, ir_value *count) {
    lowering *self = walk->lowered;
    ir_builder *b = &self->host;
    loop_terms loop = terms_find(self->memory, walk->body, NEW_ARRAY(self->memory, bool, walk->body->value_count));
    if (!loop.loop) return count;
    int64_t if_dear = most_with_dear_terms(self, loop), if_long = most_with_long_rows(self, loop, stream);
    ir_value *trips = if_dear || if_long ? lower_host_number(self, loop.loop->operands[0]) : NULL;
    if (!trips) return count;
    ir_value *most = ir_select(b, lower_is_at_least(b, trips, FEWEST_FAR_TRIPS), ir_i64(b, MAX(if_dear, if_long)),
                               ir_i64(b, if_dear));
    ir_value *gains =
        ir_binary(b, IR_AND, ir_binary(b, IR_LE, count, most), lower_is_at_least(b, trips, FEWEST_SHARED_TRIPS));
    ir_value *taken = ir_select(b, gains, count, ir_i64(b, 0));
    launch_helpers(walk, taken, if_long ? LOWER_FAR_AHEAD : LOWER_AS_NEEDED);
    return ir_binary(b, IR_SUB, count, taken);
}

static void launch_margin(const lower_walk *walk, uint32_t lanes, const tiled_part *tiled) {
    ir_builder *b = &walk->lowered->host;
    ir_value *count = ir_binary(b, IR_MUL, ir_binary(b, IR_DIV, tiled->end, tiled->row_length), tiled->margin);
    lower_note(walk->lowered, "the ends of rows run apart");
    launch_threads(walk, (threads){lanes, {.loading = LOWER_AHEAD}, ir_i64(b, 0), count, tiled});
}

// Where rows were too short or too few for tiles, flat ones still give each thread several loads.
static ir_value *launch_across_rows(lower_walk flat, ir_value *done, ir_value *count) {
    ir_builder *b = &flat.lowered->host;
    flat.by_rows = false;
    flat.divisor = NULL;
    tiling tiles = tiling_choose(&flat, GPU_LANES, false);
    if (!tiling_is_deep(tiles)) return done;
    count = ir_select(b, ir_binary_int(b, IR_EQ, done, 0), count, ir_i64(b, 0));
    return ir_binary(b, IR_ADD, done, tiling_launch(&flat, tiles, count).end);
}

void lower_walk_all_on_gpu(const lower_walk *walk) {
    lowering *self = walk->lowered;
    ir_builder *b = &self->host;
    ir_value *count = lower_host_count(self, walk->extent);
    if (walk->is_done) count = ir_select(b, walk->is_done, ir_i64(b, 0), count);
    uint32_t lanes = tiling_flat_lanes(walk), callers_lanes = self->lanes;
    ir_stream stream = ir_find_stream(self->memory, walk->body);
    tiling tiles = tiling_choose(walk, lanes, stream.course == IR_IN_WINDOW);
    if (tiles.may_overlap) count = offer_helpers(walk, stream, count);
    if (!tiling_has_squares(tiles)) count = launch_streams(walk, stream, count);
    tiled_part tiled = tiling_launch(walk, tiles, count);
    if (tiled.row_length && tiles.has_rows && !tiles.may_overlap) launch_margin(walk, lanes, &tiled);
    if (tiles.has_rows && !ir_contains(&walk->body->body, IR_LOOP))
        tiled.end = launch_across_rows(*walk, tiled.end, count);

    threads rest = {lanes, {.loading = walk->class.small ? LOWER_AHEAD : LOWER_AS_NEEDED}, tiled.end, count, NULL};
    if (lanes == GPU_LOOPING_LANES && walk->class.of_slice) { // which says nothing of its size
        ir_value *are_few = ir_binary_int(b, IR_LE, ir_binary(b, IR_SUB, count, rest.first), PLAN_SMALL_ELEMENTS);
        threads few = {lanes, {.loading = LOWER_AHEAD}, rest.first, ir_select(b, are_few, count, rest.first), NULL};
        launch_threads(walk, few);
        rest.first = few.end;
    }
    launch_threads(walk, rest);
    self->lanes = callers_lanes;
}
