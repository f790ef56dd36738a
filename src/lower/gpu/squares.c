// squares.c: the stretches of a scan along x, on a GPU. A workgroup copies a square into its memory, where one subgroup
// takes the steps. Nothing is transposed, since threads can read that memory in either direction.
#include "lower/lines_stretch.h"

enum {
    SIDE = 32,
    STEPS_A_TRIP = 16,
    MOST_TRIP_OPS = 600,
    ROWS_A_THREAD = 8, // that it copies
    COPIERS = SIDE * SIDE / ROWS_A_THREAD,
};

typedef struct {
    stretch part;
    const ir_array **inputs, **outputs;
} squares;

// Padded, so that a column lies in all the banks.
static ir_value *slot_of(ir_builder *b, ir_value *line, ir_value *step) {
    return lower_scaled(b, line, SIDE + 1, step);
}

typedef struct {
    ir_region threads, trips;
    ir_value *row, *step; // either may lie outside
} copy_loops;

// The threads would meet at a barrier before each row, so the rows are the inner loop, `batch` to a trip.
static copy_loops begin_copy(ir_builder *b, uint32_t batch) {
    ir_region threads = ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, COPIERS));
    ir_region trips = lower_begin_bounded_loop(b, ir_i32(b, ROWS_A_THREAD / batch));
    ir_value *thread = ir_region_index(threads), *own = ir_binary_int(b, IR_MUL, ir_region_index(trips), batch);
    return (copy_loops){threads, trips, lower_scaled(b, ir_binary_int(b, IR_UDIV, thread, SIDE), ROWS_A_THREAD, own),
                        ir_binary_int(b, IR_UREM, thread, SIDE)};
}

static void end_copy(ir_builder *b, copy_loops loops) {
    ir_end(b, loops.trips);
    ir_end(b, loops.threads);
}

// A thread would wait for each row in turn, so it asks for several before it stores any.
static void copy_in(const squares *self) {
    const stretch *part = &self->part;
    ir_builder *b = &part->lowered->code;
    uint32_t reads = (uint32_t)part->read_count, batch = ROWS_A_THREAD;
    if (!reads) return;
    while (batch * reads > STRETCH_MOST_READS) batch /= 2;
    copy_loops loops = begin_copy(b, batch);
    ir_value *step = lower_clamp(b, loops.step, part->steps), *rows[ROWS_A_THREAD], *loaded[STRETCH_MOST_READS];
    for (uint32_t i = 0; i < batch; i++) rows[i] = ir_binary_int(b, IR_ADD, loops.row, i);
    for (uint32_t i = 0; i < batch * reads; i++) {
        ir_value *row = lower_clamp(b, rows[i / reads], stretch_line_count(part));
        loaded[i] = stretch_load(part, i % reads, stretch_place(part, row, step));
    }
    for (uint32_t i = 0; i < batch * reads; i++)
        ir_store(b, self->inputs[i % reads], slot_of(b, rows[i / reads], loops.step), loaded[i]);
    end_copy(b, loops);
}

static void copy_out(const squares *self) {
    const stretch *part = &self->part;
    ir_builder *b = &part->lowered->code;
    copy_loops loops = begin_copy(b, 1);
    ir_value *slot = slot_of(b, loops.row, loops.step), **stored = NEW_ARRAY(b->memory, ir_value *, part->output_count);
    for (size_t i = 0; i < part->output_count; i++) stored[i] = ir_load(b, self->outputs[i], slot, 0);
    ir_value *is_inside = ir_binary(b, IR_AND, ir_binary(b, IR_LT, loops.row, stretch_line_count(part)),
                                    ir_binary(b, IR_LT, loops.step, part->steps));
    ir_region if_inside = ir_begin_if(b, is_inside);
    lower_store_outputs(part->lowered, part->scan->stage, stretch_place(part, loops.row, loops.step).element, stored);
    ir_end(b, if_inside);
    end_copy(b, loops);
}

// The steps are over before memory answers, so a lane asks for its line's stretch after the next.
static void prefetch_far(const stretch *part, ir_value *lane) {
    ir_builder *b = &part->lowered->code;
    ir_value *ahead = ir_i32(b, 2 * (int64_t)SIDE),
             *left = ir_binary(b, IR_SUB, lines_length(part->scan), part->first_step);
    ir_region if_whole = ir_begin_if(b, ir_binary(b, IR_LE, ir_binary_int(b, IR_ADD, ahead, SIDE), left));
    lines_prefetch(part->scan, stretch_place(part, lane, ahead).element, SIDE);
    ir_end(b, if_whole);
}

// The compiler moves no load above a store, so a trip loads for several steps before it takes any.
static uint32_t steps_a_trip(const stretch *part) {
    uint32_t steps = STEPS_A_TRIP;
    size_t ops = ir_size(&part->scan->stage->body->body) + ir_size(&part->scan->stage->encode->body);
    while (steps > 1 && (steps * part->read_count > STRETCH_MOST_READS || steps * ops > MOST_TRIP_OPS)) steps /= 2;
    return steps;
}

static void take_steps(squares *self) {
    stretch *part = &self->part;
    ir_builder *b = &part->lowered->code;
    uint32_t batch = steps_a_trip(part), reads = (uint32_t)part->read_count;
    stretch_walk walk = stretch_begin_walk(part);
    prefetch_far(part, walk.lane);
    ir_value *first = stretch_begin_trips(part, &walk, batch), *given[STRETCH_MOST_READS];
    for (uint32_t i = 0; i < batch * reads; i++) {
        ir_value *step = ir_binary_int(b, IR_ADD, first, i / reads);
        given[i] = ir_load(b, self->inputs[i % reads], slot_of(b, walk.lane, step), 0);
    }
    for (uint32_t i = 0; i < batch; i++) {
        ir_value *step = ir_binary_int(b, IR_ADD, first, i);
        ir_value *is_real = i ? ir_binary(b, IR_LT, step, part->steps) : ir_bool(b, true);
        ir_value **stored = stretch_step(part, &walk, step, is_real, given + (size_t)i * reads);
        for (size_t output = 0; output < part->output_count; output++)
            ir_store(b, self->outputs[output], slot_of(b, walk.lane, step), stored[output]);
    }
    stretch_end_walk(part, walk);
}

bool lines_in_squares(line_scan *scan) {
    lowering *lowered = scan->lowered;
    squares self = {0};
    stretch *part = &self.part;
    if (!stretch_find(part, scan, SIDE)) return false;
    if ((part->bytes * (SIDE + 2) + scan->state.bytes) * SIDE > lowered->target->shared_bytes) return false;

    self.inputs = NEW_ARRAY(lowered->memory, const ir_array *, part->read_count + part->output_count);
    self.outputs = self.inputs + part->read_count;
    for (size_t i = 0; i < part->read_count + part->output_count; i++)
        self.inputs[i] = lower_shared(lowered, part->types[i], SIDE * (SIDE + 1));
    lowered->lanes = COPIERS;
    ir_region stretches = stretch_begin(part, SIDE);
    copy_in(&self);
    take_steps(&self);
    copy_out(&self);
    stretch_end(part, stretches);
    return true;
}
