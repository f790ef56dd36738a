// lines_blocks.c: a scan along x. A task has as many lines as a vector has lanes. It copies a stretch of each into a
// block, transposes that, takes the steps, and transposes the results back: memory is touched only along rows.
// A GPU need not transpose, since its threads can read workgroup memory in either direction.
#include "analysis/affine.h"
#include "lower/lines.h"

#include <string.h>

enum {
    MOST_STAGED = 32,
    BLOCK_BYTES = 32 << 10, // of all of a task's blocks, unless a single square of each needs more
    LARGEST_SQUARES = 128 << 10,
    WIDEST_UNSHUFFLE = 4, // four vectors are sorted into four in two rounds of shuffles
    GPU_SIDE = 32,
    GPU_STEPS_A_TRIP = 16,
    MOST_TRIP_OPS = 600,
    GPU_ROWS_A_THREAD = 8, // that it copies; then one subgroup takes the steps
    GPU_COPIERS = GPU_SIDE * GPU_SIDE / GPU_ROWS_A_THREAD,
};

// One scalar of each element of a stretch.
typedef struct {
    const ir_array *now, *spare;
} block;

// A read at a constant offset from the element.
typedef struct {
    uint32_t field, part;
    int64_t offsets[IR_MAX_AXES];
} staged_read;

typedef struct {
    line_scan *scan;
    lowering *lowered;
    uint32_t side; // of a square: the number of lines
    staged_read reads[MOST_STAGED];
    size_t read_count;
    block *inputs, *outputs;
    size_t output_count;
    lower_range lines;
    ir_value *first_step, *steps, *width; // of the stretch; `width` is `steps` in whole squares
    ir_value **given;                     // the current step's inputs
} blocks;

static bool describe_read(const blocks *self, const ir_value *op, staged_read *read) {
    if (op->op != IR_READ || op->operand_count != self->scan->stage->kernel->axes) return false;
    *read = (staged_read){.field = op->index, .part = op->part};
    for (uint32_t axis = 0; axis < op->operand_count; axis++) {
        ir_shift shift;
        if (!ir_match_shift(op->operands[axis], &shift) || shift.axis != axis || shift.period) return false;
        read->offsets[axis] = shift.offset;
    }
    return true;
}

static size_t find_read(const blocks *self, const staged_read *read) {
    size_t place = 0;
    while (place < self->read_count && memcmp(&self->reads[place], read, sizeof *read) != 0) place++;
    return place;
}

static bool note_read(const ir_value *op, void *context) {
    blocks *self = context;
    staged_read read;
    if (describe_read(self, op, &read) && find_read(self, &read) == self->read_count)
        self->reads[self->read_count++] = read;
    return self->read_count == MOST_STAGED;
}

static bool read_from_block(rewriter *r, const ir_value *op) {
    const blocks *self = ((const lower_place *)r->context)->context;
    staged_read read;
    size_t place = describe_read(self, op, &read) ? find_read(self, &read) : self->read_count;
    return place < self->read_count && rewrite_set(r, op, self->given[place]);
}

static ir_type type_of_read(const blocks *self, size_t place) {
    const staged_read *read = &self->reads[place];
    return ir_storages[self->lowered->planned->shapes[read->field].layout.parts[read->part].storage].stored;
}

static ir_value *load_read(const blocks *self, const staged_read *read, lower_place place) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    uint32_t extent = lowered->planned->shapes[read->field].extent;
    bool is_own = extent == place.extent;
    for (uint32_t axis = 0; axis < place.axes; axis++) {
        is_own &= !read->offsets[axis];
        if (!read->offsets[axis] && extent == place.extent) continue;
        place.coords[axis] = lower_clamp(b, ir_binary_int(b, IR_ADD, place.coords[axis], read->offsets[axis]),
                                         lower_side(lowered, extent, axis, IR_I32));
    }
    ir_value *address = is_own ? place.element : lower_address(lowered, extent, place.coords, place.axes, NULL);
    return ir_load(b, lower_field(lowered, read->field), address, read->part);
}

typedef enum {
    COPIED_IN,   // square, line, step
    STEPPED_IN,  // step, square, line: what unshuffling the last by a square's side gives
    STEPPED_OUT, // square, step, line
    COPIED_OUT,  // line, square, step: likewise
} block_order;

static ir_value *slot_of(const blocks *self, block_order order, ir_value *line, ir_value *step) {
    ir_builder *b = &self->lowered->code;
    int64_t side = self->side;
    if (self->lowered->target->is_gpu) // padded, so that a column lies in all the banks
        return ir_binary(b, IR_ADD, ir_binary_int(b, IR_MUL, line, side + 1), step);
    ir_value *square = ir_binary_int(b, IR_UDIV, step, side), *within = ir_binary_int(b, IR_UREM, step, side);
    switch (order) {
    case COPIED_IN:
        line = ir_binary(b, IR_ADD, ir_binary_int(b, IR_MUL, square, side), line);
        return ir_binary(b, IR_ADD, ir_binary_int(b, IR_MUL, line, side), within);
    case STEPPED_IN:
        step = ir_binary(b, IR_ADD, ir_binary(b, IR_MUL, within, self->width), ir_binary_int(b, IR_MUL, square, side));
        return ir_binary(b, IR_ADD, step, line);
    case STEPPED_OUT: return ir_binary(b, IR_ADD, ir_binary_int(b, IR_MUL, step, side), line);
    case COPIED_OUT: return ir_binary(b, IR_ADD, ir_binary(b, IR_MUL, line, self->width), step);
    }
    UNREACHABLE();
}

// Deals the scalars into `hands` runs, like cards. Two such deals are one into the product of their hands.
static void unshuffle(const blocks *self, block *scalars, int64_t hands) {
    ir_builder *b = &self->lowered->code;
    ir_value *run = ir_binary_int(b, IR_MUL, self->width, self->side / hands);
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), run);
    each.op->part = self->side;
    ir_value *place = ir_region_index(each), *first = ir_binary_int(b, IR_MUL, place, hands), *dealt[WIDEST_UNSHUFFLE];
    for (int64_t hand = 0; hand < hands; hand++)
        dealt[hand] = ir_load(b, scalars->now, ir_binary_int(b, IR_ADD, first, hand), 0);
    for (int64_t hand = 0; hand < hands; hand++)
        ir_store(b, scalars->spare, ir_binary(b, IR_ADD, ir_binary_int(b, IR_MUL, run, hand), place), dealt[hand]);
    ir_end(b, each);
    *scalars = (block){scalars->spare, scalars->now};
}

static void transpose(const blocks *self, block *all, size_t count) {
    for (size_t i = 0; i < count && !self->lowered->target->is_gpu; i++)
        for (int64_t left = self->side; left > 1; left /= MIN(left, WIDEST_UNSHUFFLE))
            unshuffle(self, &all[i], MIN(left, WIDEST_UNSHUFFLE));
}

static ir_value *line_count(const blocks *self) {
    ir_builder *b = &self->lowered->code;
    return ir_binary_int(b, IR_MIN, ir_binary(b, IR_SUB, self->lines.end, self->lines.first), self->side);
}

static scan_line line_at(const blocks *self, ir_value *row) {
    return lines_find(self->scan, ir_binary(&self->lowered->code, IR_ADD, self->lines.first, row));
}

static lower_place place_at(const blocks *self, ir_value *row, ir_value *step) {
    return lines_place(self->scan, line_at(self, row), ir_binary(&self->lowered->code, IR_ADD, self->first_step, step));
}

typedef struct {
    ir_region outer, inner;
    ir_value *row, *step; // on a GPU, either may lie outside
} copy_loops;

// A GPU's threads would meet at a barrier before each row, so there the rows are the inner loop, `batch` to a trip.
static copy_loops begin_copy(const blocks *self, uint32_t batch) {
    ir_builder *b = &self->lowered->code;
    if (!self->lowered->target->is_gpu) {
        ir_region rows = ir_begin_loop(b, line_count(self)), steps = ir_begin_foreach(b, ir_i32(b, 0), self->steps);
        return (copy_loops){rows, steps, ir_region_index(rows), ir_region_index(steps)};
    }
    ir_region threads = ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, GPU_COPIERS));
    ir_region trips = lower_begin_bounded_loop(b, ir_i32(b, GPU_ROWS_A_THREAD / batch));
    ir_value *thread = ir_region_index(threads), *own = ir_binary_int(b, IR_MUL, ir_region_index(trips), batch);
    return (copy_loops){threads, trips,
                        lower_scaled(b, ir_binary_int(b, IR_UDIV, thread, GPU_SIDE), GPU_ROWS_A_THREAD, own),
                        ir_binary_int(b, IR_UREM, thread, GPU_SIDE)};
}

static void end_copy(const blocks *self, copy_loops loops) {
    ir_end(&self->lowered->code, loops.inner);
    ir_end(&self->lowered->code, loops.outer);
}

static ir_value *keep_below(const blocks *self, ir_value *number, ir_value *end) {
    return self->lowered->target->is_gpu ? lower_clamp(&self->lowered->code, number, end) : number;
}

// A GPU's thread would wait for each row in turn, so it asks for several before it stores any.
static void copy_in(const blocks *self) {
    ir_builder *b = &self->lowered->code;
    uint32_t reads = (uint32_t)self->read_count, batch = self->lowered->target->is_gpu ? GPU_ROWS_A_THREAD : 1;
    if (!reads) return;
    while (batch * reads > MOST_STAGED) batch /= 2;
    copy_loops loops = begin_copy(self, batch);
    ir_value *step = keep_below(self, loops.step, self->steps), *rows[GPU_ROWS_A_THREAD], *loaded[MOST_STAGED];
    for (uint32_t i = 0; i < batch; i++) rows[i] = ir_binary_int(b, IR_ADD, loops.row, i);
    for (uint32_t i = 0; i < batch * reads; i++)
        loaded[i] = load_read(self, &self->reads[i % reads],
                              place_at(self, keep_below(self, rows[i / reads], line_count(self)), step));
    for (uint32_t i = 0; i < batch * reads; i++)
        ir_store(b, self->inputs[i % reads].now, slot_of(self, COPIED_IN, rows[i / reads], loops.step), loaded[i]);
    end_copy(self, loops);
}

static void copy_out(const blocks *self) {
    ir_builder *b = &self->lowered->code;
    copy_loops loops = begin_copy(self, 1);
    ir_value *slot = slot_of(self, COPIED_OUT, loops.row, loops.step);
    ir_value **stored = NEW_ARRAY(b->memory, ir_value *, self->output_count);
    for (size_t i = 0; i < self->output_count; i++) stored[i] = ir_load(b, self->outputs[i].now, slot, 0);
    ir_value *is_inside = ir_binary(b, IR_AND, ir_binary(b, IR_LT, loops.row, line_count(self)),
                                    ir_binary(b, IR_LT, loops.step, self->steps));
    ir_region if_inside = ir_begin_if(b, self->lowered->target->is_gpu ? is_inside : ir_bool(b, true));
    lower_store_outputs(self->lowered, self->scan->stage, place_at(self, loops.row, loops.step).element, stored);
    ir_end(b, if_inside);
    end_copy(self, loops);
}

// Memory would idle during the steps. So each asks for as much of the next stretch as it uses up of this one.
static void prefetch_next(const blocks *self, ir_value *step) {
    ir_builder *b = &self->lowered->code;
    ir_value *ahead = ir_binary(b, IR_ADD, self->steps, ir_binary_int(b, IR_AND, step, -(int64_t)self->side));
    lines_prefetch(self->scan, place_at(self, ir_binary_int(b, IR_UREM, step, self->side), ahead).element, self->side);
}

// A GPU's steps are over before memory answers, so a lane asks for its line's stretch after the next.
static void prefetch_far(const blocks *self, ir_value *lane) {
    ir_builder *b = &self->lowered->code;
    ir_value *ahead = ir_i32(b, 2 * (int64_t)GPU_SIDE),
             *left = ir_binary(b, IR_SUB, lines_length(self->scan), self->first_step);
    ir_region if_whole = ir_begin_if(b, ir_binary(b, IR_LE, ir_binary_int(b, IR_ADD, ahead, GPU_SIDE), left));
    lines_prefetch(self->scan, place_at(self, lane, ahead).element, GPU_SIDE);
    ir_end(b, if_whole);
}

static ir_region begin_lanes(const blocks *self, scan_line *line) {
    ir_builder *b = &self->lowered->code;
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), ir_binary(b, IR_SUB, self->lines.end, self->lines.first));
    each.op->rare = true; // one vector
    *line = line_at(self, ir_region_index(each));
    return each;
}

// One past the stretch's end changes nothing, and stores zeros that are never copied out.
static void take_step(const blocks *self, scan_line line, ir_value *lane, ir_value *step, ir_value *is_real,
                      ir_list *state) {
    ir_builder *b = &self->lowered->code;
    ir_list next = *state;
    ir_region if_real = ir_begin_if(b, is_real);
    ir_list stored = lines_step(self->scan, line, ir_binary(b, IR_ADD, self->first_step, step), &next);
    lower_yield_all(self->lowered, next);
    lower_yield_all(self->lowered, stored);
    ir_else(b, if_real);
    lower_yield_all(self->lowered, *state);
    VEC_EACH (scalar, stored) ir_yield(b, ir_int(b, (*scalar)->type, 0));
    ir_value **results = ir_end(b, if_real);
    *state = (ir_list){results, state->count, 0};
    for (size_t i = 0; i < stored.count; i++)
        ir_store(b, self->outputs[i].now, slot_of(self, STEPPED_OUT, lane, step), results[state->count + i]);
}

// A GPU's compiler moves no load above a store, so a trip loads for several steps before it takes any.
static uint32_t steps_a_trip(const blocks *self) {
    uint32_t steps = self->lowered->target->is_gpu ? GPU_STEPS_A_TRIP : 1;
    size_t ops = ir_size(&self->scan->stage->body->body) + ir_size(&self->scan->stage->encode->body);
    while (steps > 1 && (steps * self->read_count > MOST_STAGED || steps * ops > MOST_TRIP_OPS)) steps /= 2;
    return steps;
}

static void take_steps(blocks *self, lower_records states) {
    ir_builder *b = &self->lowered->code;
    bool is_gpu = self->lowered->target->is_gpu;
    scan_line line;
    ir_region each = begin_lanes(self, &line);
    ir_value *lane = ir_region_index(each), *given[MOST_STAGED];
    if (is_gpu) prefetch_far(self, lane);
    ir_list state = lower_load_all(self->lowered, states, lane);
    uint32_t batch = steps_a_trip(self), reads = (uint32_t)self->read_count;
    ir_region trips = ir_begin_loop(b, lower_divide_up(b, self->steps, ir_i32(b, batch)));
    VEC_EACH (scalar, state) *scalar = ir_carry(b, trips, *scalar);
    ir_value *first = ir_binary_int(b, IR_MUL, ir_region_index(trips), batch);
    if (!is_gpu) prefetch_next(self, first);
    for (uint32_t i = 0; i < batch * reads; i++)
        given[i] = ir_load(b, self->inputs[i % reads].now,
                           slot_of(self, STEPPED_IN, lane, ir_binary_int(b, IR_ADD, first, i / reads)), 0);
    for (uint32_t i = 0; i < batch; i++) {
        ir_value *step = ir_binary_int(b, IR_ADD, first, i);
        self->given = given + (size_t)i * reads;
        take_step(self, line, lane, step, i ? ir_binary(b, IR_LT, step, self->steps) : ir_bool(b, true), &state);
    }
    lower_yield_all(self->lowered, state);
    lower_store_all(self->lowered, states, lane, ir_end(b, trips));
    ir_end(b, each);
    self->given = NULL;
}

static void scan_stretches(blocks *self, uint32_t stretch) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    lower_records states = lower_shared_records(lowered, self->scan->state, self->side);
    scan_line line;
    ir_region each = begin_lanes(self, &line);
    lower_store_all(lowered, states, ir_region_index(each), lines_start(self->scan, line).items);
    ir_end(b, each);

    ir_value *length = lines_length(self->scan);
    ir_region stretches = ir_begin_loop(b, lower_divide_up(b, length, ir_i32(b, stretch)));
    self->first_step = ir_binary_int(b, IR_MUL, ir_region_index(stretches), stretch);
    self->steps = ir_binary_int(b, IR_MIN, ir_binary(b, IR_SUB, length, self->first_step), stretch);
    self->width = lower_round_up(b, self->steps, ir_i32(b, self->side));
    copy_in(self);
    transpose(self, self->inputs, self->read_count);
    take_steps(self, states);
    transpose(self, self->outputs, self->output_count);
    copy_out(self);
    ir_end(b, stretches);
}

static block new_block(lowering *self, ir_type type, uint32_t length) {
    return (block){lower_shared(self, type, length), self->target->is_gpu ? NULL : lower_shared(self, type, length)};
}

bool lines_in_blocks(line_scan *scan) {
    lowering *lowered = scan->lowered;
    bool is_gpu = lowered->target->is_gpu;
    const ir_list *stored = &scan->stage->encode->body.yields;
    blocks self = {.scan = scan,
                   .lowered = lowered,
                   .side = is_gpu ? GPU_SIDE : lowered->target->lanes,
                   .output_count = stored->count};
    if (!ir_any(&scan->stage->body->body, note_read, &self)) ir_any(&scan->stage->encode->body, note_read, &self);
    if (!self.read_count && !self.output_count) return false;
    size_t bytes = plan_layout_of(lowered->memory, *stored).bytes;
    for (size_t i = 0; i < self.read_count; i++) bytes += ir_layout_of(type_of_read(&self, i)).bytes;
    bytes *= is_gpu ? self.side * (self.side + 2) : 2 * self.side * self.side;
    if (bytes + (size_t)scan->state.bytes * self.side > (is_gpu ? lowered->target->shared_bytes : LARGEST_SQUARES))
        return false;

    uint32_t stretch = self.side * (is_gpu ? 1 : (uint32_t)MAX(BLOCK_BYTES / bytes, 1)),
             length = self.side * (stretch + is_gpu);
    self.inputs = NEW_ARRAY(lowered->memory, block, self.read_count);
    self.outputs = NEW_ARRAY(lowered->memory, block, self.output_count);
    for (size_t i = 0; i < self.read_count; i++) self.inputs[i] = new_block(lowered, type_of_read(&self, i), length);
    for (size_t i = 0; i < self.output_count; i++) self.outputs[i] = new_block(lowered, stored->items[i]->type, length);
    if (is_gpu) lowered->lanes = GPU_COPIERS;
    scan->hook = read_from_block;
    scan->context = &self;
    ir_value *share = ir_i64(&lowered->host, self.side);
    self.lines = lower_task_range(lowered, share, scan->host_lines, IR_I32);
    scan_stretches(&self, stretch);
    lower_note(lowered, "a line in each lane, through transposed blocks");
    lowered->is_out_of_order = true;
    lower_end_launch(lowered, lower_divide_up(&lowered->host, scan->host_lines, share));
    return true;
}
