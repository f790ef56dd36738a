// lines.c: a scan along an axis, with neighbouring lines in the lanes of a vector. Along y or z such lanes lie side by
// side, so a task moves through memory a row at a time and keeps its lines' states in an array.
#include "lower/lines.h"

#include "analysis/affine.h"

enum { STATE_BYTES = 16 << 10, LARGEST_KEPT_STATE = 256, GPU_LINES = 64, FEW_LINES_PER_WORKER = 2 };
enum { LINE_BYTES = 64, MOST_PREFETCHED = 8 * LINE_BYTES, GPU_STEPS_AHEAD = 64, GPU_BYTES_AHEAD_PER_WORKER = 96 << 10 };

static uint32_t other_axis(const line_scan *self, uint32_t which) { return which + (which >= self->along); }

static ir_value *side(const line_scan *self, uint32_t axis) {
    return lower_side(self->lowered, self->stage->domain, axis, IR_I32);
}

ir_value *lines_length(const line_scan *self) { return side(self, self->along); }

scan_line lines_find(const line_scan *self, ir_value *number) {
    ir_builder *b = &self->lowered->code;
    if (self->stage->kernel->axes == 2) return (scan_line){number, number, ir_i32(b, 0)};
    ir_value *across = side(self, other_axis(self, 0));
    return (scan_line){number, ir_binary(b, IR_REM, number, across), ir_binary(b, IR_DIV, number, across)};
}

lower_place lines_place(const line_scan *self, scan_line line, ir_value *step) {
    ir_builder *b = &self->lowered->code;
    lower_place place = {.lowered = self->lowered, .extent = self->stage->domain, .axes = self->stage->kernel->axes};
    place.coords[other_axis(self, 0)] = line.first;
    place.coords[other_axis(self, 1)] = line.second;
    place.coords[self->along] = step;
    place.element = self->along ? lower_address(self->lowered, place.extent, place.coords, place.axes, NULL)
                                : ir_binary(b, IR_ADD, ir_binary(b, IR_MUL, line.number, lines_length(self)), step);
    return place;
}

// A line's start has the key of its first step, and comes before that since it runs before it.
static lower_place enter(const line_scan *self, scan_line line, ir_value *step) {
    ir_builder *b = &self->lowered->code;
    ir_value *before = ir_binary(b, IR_MUL, line.number, lines_length(self));
    lower_origin(self->lowered, ir_i32(b, 0), ir_binary(b, IR_ADD, before, step));
    return lines_place(self, line, step);
}

ir_list lines_start(const line_scan *self, scan_line line) {
    lower_place place = enter(self, line, ir_i32(&self->lowered->code, 0));
    return lower_inline(&place, self->stage->initial, NULL);
}

ir_list lines_step(const line_scan *self, scan_line line, ir_value *step, ir_list *state) {
    lower_place place = enter(self, line, step);
    place.hook = self->hook;
    place.context = self->context;
    *state = lower_inline(&place, self->stage->body, state->items);
    return lower_inline(&place, self->stage->encode, state->items);
}

static bool note_walked(const ir_value *op, void *context) {
    line_scan *self = context;
    ir_shift shift;
    if (op->op == IR_READ && self->lowered->planned->shapes[op->index].extent == self->stage->domain
        && op->operand_count == self->stage->kernel->axes && ir_match_shift(op->operands[self->along], &shift)
        && plan_place_among(self->walked, op->index) == self->walked.count)
        VEC_PUSH(self->lowered->memory, &self->walked, op->index);
    return false;
}

void lines_prefetch(const line_scan *self, ir_value *element, uint32_t count) {
    ir_builder *b = &self->lowered->code;
    VEC_EACH (field, self->walked) {
        uint32_t bytes = self->lowered->planned->shapes[*field].layout.bytes;
        ir_value *start = ir_binary_int(b, IR_MUL, ir_convert(b, IR_I64, element), bytes);
        for (uint32_t at = 0; at < MIN(count * bytes, MOST_PREFETCHED); at += LINE_BYTES) {
            ir_value *offset = ir_binary_int(b, IR_ADD, start, at);
            ir_emit(b, (ir_value){.op = IR_PREFETCH, .index = lower_field_buffer(self->lowered, *field)}, &offset, 1);
        }
    }
}

static void step_and_store(const line_scan *self, scan_line line, ir_value *step, ir_list *state) {
    ir_list stored = lines_step(self, line, step, state);
    lower_store_outputs(self->lowered, self->stage, lines_place(self, line, step).element, stored.items);
}

static void launch_lines(const line_scan *self, ir_value *share, bool in_order, ir_value *runs) {
    lowering *lowered = self->lowered;
    ir_builder *host = &lowered->host, *b = &lowered->code;
    lower_range mine = lower_task_range(lowered, share, self->host_lines, IR_I32);
    ir_region each = ir_begin_foreach(b, mine.first, mine.end);
    each.op->index = in_order ? IR_IN_ORDER : IR_AT_ONCE;
    scan_line line = lines_find(self, ir_region_index(each));
    ir_list state = lines_start(self, line);
    ir_region steps = ir_begin_loop(b, lines_length(self));
    VEC_EACH (scalar, state) *scalar = ir_carry(b, steps, *scalar);
    if (lowered->block.loading == LOWER_AHEAD) {
        ir_value *last = ir_binary_int(b, IR_SUB, lines_length(self), 1);
        ir_value *ahead = ir_binary(b, IR_MIN, ir_binary_int(b, IR_ADD, ir_region_index(steps), GPU_STEPS_AHEAD), last);
        lines_prefetch(self, lines_place(self, line, ahead).element, 1);
    }
    step_and_store(self, line, ir_region_index(steps), &state);
    VEC_EACH (scalar, state) ir_yield(b, *scalar);
    ir_end(b, steps);
    ir_end(b, each);
    lower_note(lowered, in_order ? "a line in each task" : "a line in each lane");
    lower_end_launch(lowered, ir_select(host, runs, lower_divide_up(host, self->host_lines, share), ir_i64(host, 0)));
}

static void scan_whole_lines(const line_scan *self) {
    lowering *lowered = self->lowered;
    ir_builder *host = &lowered->host;
    ir_value *share = ir_i64(host, lowered->lanes);
    if (!lowered->target->is_gpu) {
        uint64_t cost =
            lower_walk_for(lowered, self->stage->body, self->stage->domain, self->stage->kernel->axes, IR_I32).cost;
        ir_value *length = ir_binary_int(host, IR_MAX, lower_host_side(lowered, self->stage->domain, self->along), 1);
        ir_value *elements = lower_host_share(lowered, lower_host_count(lowered, self->stage->domain), cost,
                                              lower_guessed_least(lowered, cost), length);
        share = lower_round_up(host, ir_binary(host, IR_DIV, elements, length), ir_i64(host, lowered->target->lanes));
    }
    launch_lines(self, share, false, ir_bool(host, true));
}

// A few long lines, such as the channels of a sound, would fill neither one vector nor the cores.
static void scan_few_lines(const line_scan *self) {
    lowering *lowered = self->lowered;
    ir_value *are_few = ir_binary_int(&lowered->host, IR_LE, self->host_lines,
                                      (int64_t)FEW_LINES_PER_WORKER * lowered->target->workers);
    launch_lines(self, ir_i64(&lowered->host, 1), true, are_few);
    lowered->host_is_done = are_few;
}

// A GPU with few lines waits for each load, unless it has been asked for, far ahead but within the cache.
static void scan_few_lines_on_gpu(const line_scan *self) {
    lowering *lowered = self->lowered;
    int64_t bytes = 0;
    VEC_EACH (field, self->walked) bytes += lowered->planned->shapes[*field].layout.bytes;
    if (!bytes) return;
    ir_value *are_few =
        ir_binary_int(&lowered->host, IR_LE, self->host_lines,
                      (int64_t)lowered->target->workers * GPU_BYTES_AHEAD_PER_WORKER / (GPU_STEPS_AHEAD * bytes));
    lowered->block.loading = LOWER_AHEAD;
    lower_note(lowered, "loads are asked for ahead");
    launch_lines(self, ir_i64(&lowered->host, lowered->lanes), false, are_few);
    lowered->block.loading = LOWER_AS_NEEDED;
    lowered->host_is_done = are_few;
}

// The lines of a task: those that start in part of one row.
typedef struct {
    lower_range columns;
    ir_value *row;
} strip;

static ir_region begin_strip(const line_scan *self, strip mine, scan_line *line, ir_value **slot) {
    ir_builder *b = &self->lowered->code;
    ir_region each = ir_begin_foreach(b, mine.columns.first, mine.columns.end);
    ir_value *x = ir_region_index(each);
    *line = (scan_line){ir_binary(b, IR_ADD, ir_binary(b, IR_MUL, mine.row, side(self, 0)), x), x, mine.row};
    *slot = ir_binary(b, IR_SUB, x, mine.columns.first);
    return each;
}

static void scan_strips(const line_scan *self) {
    lowering *lowered = self->lowered;
    ir_builder *host = &lowered->host, *b = &lowered->code;
    uint32_t lanes = lowered->target->lanes, most = STATE_BYTES / self->state.bytes / lanes * lanes;
    ir_value *width = ir_binary_int(host, IR_MAX, lower_host_side(lowered, self->stage->domain, 0), 1);
    ir_value *rows = ir_binary(host, IR_DIV, self->host_lines, width),
             *workers = ir_i64(host, lowered->target->workers);
    // As few strips as give every worker the same number: the longer a run of memory, the faster.
    ir_value *strips = lower_divide_up(host, width, ir_i64(host, most));
    strips = lower_round_up(host, strips, lower_divide_up(host, workers, ir_binary_int(host, IR_MAX, rows, 1)));
    ir_value *share = lower_round_up(host, lower_divide_up(host, width, strips), ir_i64(host, lanes));
    strips = lower_divide_up(host, width, share);

    ir_value *task = lower_task(lowered, IR_I32), *in_row = lower_pass(lowered, strips, IR_I32), *slot;
    strip mine = {
        lower_nth_range(b, ir_binary(b, IR_REM, task, in_row), lower_pass(lowered, share, IR_I32), side(self, 0)),
        ir_binary(b, IR_DIV, task, in_row)};
    lower_records states = lower_shared_records(lowered, self->state, most);
    scan_line line;
    ir_region each = begin_strip(self, mine, &line, &slot);
    lower_store_all(lowered, states, slot, lines_start(self, line).items);
    ir_end(b, each);

    ir_region steps = ir_begin_loop(b, lines_length(self));
    each = begin_strip(self, mine, &line, &slot);
    ir_list state = lower_load_all(lowered, states, slot);
    step_and_store(self, line, ir_region_index(steps), &state);
    lower_store_all(lowered, states, slot, state.items);
    ir_end(b, each);
    ir_end(b, steps);
    lowered->is_out_of_order = true;
    lower_note(lowered, "a line in each lane, a row at a time");
    lower_end_launch(lowered, ir_binary(host, IR_MUL, strips, rows));
}

void lower_lines(lowering *self, const plan_stage *stage) {
    line_scan scan = {.lowered = self, .stage = stage, .along = stage->kernel->along};
    scan.state = plan_layout_of(self->memory, stage->body->body.yields);
    ir_value *length = ir_binary_int(&self->host, IR_MAX, lower_host_side(self, stage->domain, scan.along), 1);
    scan.host_lines = ir_binary(&self->host, IR_DIV, lower_host_count(self, stage->domain), length);
    ir_any(&stage->body->body, note_walked, &scan);
    ir_any(&stage->encode->body, note_walked, &scan);
    plan_extent class = self->planned->graph->extents.items[stage->domain];
    bool is_gpu = self->target->is_gpu, is_plain = class.thin || scan.state.bytes > LARGEST_KEPT_STATE;
    if (!is_gpu && !scan.along && !class.small && !self->planned->is_plain) scan_few_lines(&scan);
    if (!is_plain && !scan.along && (is_gpu ? lines_in_squares : lines_in_blocks)(&scan)) return;
    if (is_gpu) self->lanes = MIN(GPU_LINES, self->target->most_lanes);
    if (is_gpu && !self->planned->is_plain) scan_few_lines_on_gpu(&scan);
    (is_plain || is_gpu || !scan.along ? scan_whole_lines : scan_strips)(&scan);
}
