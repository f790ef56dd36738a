// lines_blocks.c: stretches on a CPU. A task has as many lines as a vector has lanes. It transposes the block into
// which it has copied them, takes the steps, and transposes the results back.
#include "lower/lines_stretch.h"

enum {
    BLOCK_BYTES = 32 << 10, // of all of a task's blocks, unless a single square of each needs more
    LARGEST_SQUARES = 128 << 10,
    WIDEST_UNSHUFFLE = 4, // four vectors are sorted into four in two rounds of shuffles
};

// One scalar of each element of a stretch.
typedef struct {
    const ir_array *now, *spare;
} block;

typedef struct {
    stretch part;
    block *inputs, *outputs;
    ir_value *width; // the stretch's steps, in whole squares
} blocks;

typedef enum {
    COPIED_IN,   // square, line, step
    STEPPED_IN,  // step, square, line: what unshuffling the last by a square's side gives
    STEPPED_OUT, // square, step, line
    COPIED_OUT,  // line, square, step: likewise
} block_order;

static ir_value *slot_of(const blocks *self, block_order order, ir_value *line, ir_value *step) {
    ir_builder *b = &self->part.lowered->code;
    int64_t side = self->part.side;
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
    ir_builder *b = &self->part.lowered->code;
    ir_value *run = ir_binary_int(b, IR_MUL, self->width, self->part.side / hands);
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), run);
    each.op->part = self->part.side;
    ir_value *place = ir_region_index(each), *first = ir_binary_int(b, IR_MUL, place, hands), *dealt[WIDEST_UNSHUFFLE];
    for (int64_t hand = 0; hand < hands; hand++)
        dealt[hand] = ir_load(b, scalars->now, ir_binary_int(b, IR_ADD, first, hand), 0);
    for (int64_t hand = 0; hand < hands; hand++)
        ir_store(b, scalars->spare, ir_binary(b, IR_ADD, ir_binary_int(b, IR_MUL, run, hand), place), dealt[hand]);
    ir_end(b, each);
    *scalars = (block){scalars->spare, scalars->now};
}

static void transpose(const blocks *self, block *all, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (int64_t left = self->part.side; left > 1; left /= MIN(left, WIDEST_UNSHUFFLE))
            unshuffle(self, &all[i], MIN(left, WIDEST_UNSHUFFLE));
}

static void copy_in(const blocks *self) {
    const stretch *part = &self->part;
    ir_builder *b = &part->lowered->code;
    if (!part->read_count) return;
    ir_region rows = ir_begin_loop(b, stretch_line_count(part)), steps = ir_begin_foreach(b, ir_i32(b, 0), part->steps);
    ir_value *row = ir_region_index(rows), *step = ir_region_index(steps), *loaded[STRETCH_MOST_READS];
    for (size_t i = 0; i < part->read_count; i++) loaded[i] = stretch_load(part, i, stretch_place(part, row, step));
    for (size_t i = 0; i < part->read_count; i++)
        ir_store(b, self->inputs[i].now, slot_of(self, COPIED_IN, row, step), loaded[i]);
    ir_end(b, steps);
    ir_end(b, rows);
}

static void copy_out(const blocks *self) {
    const stretch *part = &self->part;
    ir_builder *b = &part->lowered->code;
    ir_region rows = ir_begin_loop(b, stretch_line_count(part)), steps = ir_begin_foreach(b, ir_i32(b, 0), part->steps);
    ir_value *row = ir_region_index(rows), *step = ir_region_index(steps), *slot = slot_of(self, COPIED_OUT, row, step);
    ir_value **stored = NEW_ARRAY(b->memory, ir_value *, part->output_count);
    for (size_t i = 0; i < part->output_count; i++) stored[i] = ir_load(b, self->outputs[i].now, slot, 0);
    lower_store_outputs(part->lowered, part->scan->stage, stretch_place(part, row, step).element, stored);
    ir_end(b, steps);
    ir_end(b, rows);
}

// Memory would idle during the steps. So each asks for as much of the next stretch as it uses up of this one.
static void prefetch_next(const stretch *part, ir_value *step) {
    ir_builder *b = &part->lowered->code;
    ir_value *ahead = ir_binary(b, IR_ADD, part->steps, ir_binary_int(b, IR_AND, step, -(int64_t)part->side));
    lower_place place = stretch_place(part, ir_binary_int(b, IR_UREM, step, part->side), ahead);
    lines_prefetch(part->scan, place.element, part->side);
}

static void take_steps(blocks *self) {
    stretch *part = &self->part;
    ir_builder *b = &part->lowered->code;
    stretch_walk walk = stretch_begin_walk(part);
    ir_value *step = stretch_begin_trips(part, &walk, 1), *given[STRETCH_MOST_READS];
    prefetch_next(part, step);
    for (size_t i = 0; i < part->read_count; i++)
        given[i] = ir_load(b, self->inputs[i].now, slot_of(self, STEPPED_IN, walk.lane, step), 0);
    ir_value **stored = stretch_step(part, &walk, step, ir_bool(b, true), given);
    for (size_t i = 0; i < part->output_count; i++)
        ir_store(b, self->outputs[i].now, slot_of(self, STEPPED_OUT, walk.lane, step), stored[i]);
    stretch_end_walk(part, walk);
}

bool lines_in_blocks(line_scan *scan) {
    lowering *lowered = scan->lowered;
    uint32_t side = lowered->target->lanes;
    blocks self = {0};
    stretch *part = &self.part;
    if (!stretch_find(part, scan, side)) return false;
    size_t square_bytes = 2 * part->bytes * side * side;
    if (square_bytes + (size_t)scan->state.bytes * side > LARGEST_SQUARES) return false;

    uint32_t length = side * (uint32_t)MAX(BLOCK_BYTES / square_bytes, 1);
    self.inputs = NEW_ARRAY(lowered->memory, block, part->read_count + part->output_count);
    self.outputs = self.inputs + part->read_count;
    for (size_t i = 0; i < part->read_count + part->output_count; i++) {
        self.inputs[i].now = lower_shared(lowered, part->types[i], side * length);
        self.inputs[i].spare = lower_shared(lowered, part->types[i], side * length);
    }
    ir_region stretches = stretch_begin(part, length);
    self.width = lower_round_up(&lowered->code, part->steps, ir_i32(&lowered->code, side));
    copy_in(&self);
    transpose(&self, self.inputs, part->read_count);
    take_steps(&self);
    transpose(&self, self.outputs, part->output_count);
    copy_out(&self);
    stretch_end(part, stretches);
    return true;
}
