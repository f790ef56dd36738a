// lines_stretch.c: the reads that a stretch copies, and the steps that take them from the copy.
#include "lower/lines_stretch.h"

#include "analysis/affine.h"

#include <string.h>

static bool describe_read(const stretch *self, const ir_value *op, staged_read *read) {
    if (op->op != IR_READ || op->operand_count != self->scan->stage->kernel->axes) return false;
    *read = (staged_read){.field = op->index, .part = op->part};
    for (uint32_t axis = 0; axis < op->operand_count; axis++) {
        ir_shift shift;
        if (!ir_match_shift(op->operands[axis], &shift) || shift.axis != axis || shift.period) return false;
        read->offsets[axis] = shift.offset;
    }
    return true;
}

static size_t find_read(const stretch *self, const staged_read *read) {
    size_t place = 0;
    while (place < self->read_count && memcmp(&self->reads[place], read, sizeof *read) != 0) place++;
    return place;
}

static bool note_read(const ir_value *op, void *context) {
    stretch *self = context;
    staged_read read;
    if (describe_read(self, op, &read) && find_read(self, &read) == self->read_count)
        self->reads[self->read_count++] = read;
    return self->read_count == STRETCH_MOST_READS;
}

static bool take_given(rewriter *r, const ir_value *op) {
    const stretch *self = ((const lower_place *)r->context)->context;
    staged_read read;
    size_t place = describe_read(self, op, &read) ? find_read(self, &read) : self->read_count;
    return place < self->read_count && rewrite_set(r, op, self->given[place]);
}

static ir_type type_of_read(const stretch *self, size_t place) {
    const staged_read *read = &self->reads[place];
    return ir_storages[self->lowered->planned->shapes[read->field].layout.parts[read->part].storage].stored;
}

bool stretch_find(stretch *self, line_scan *scan, uint32_t side) {
    lowering *lowered = scan->lowered;
    const ir_list *stored = &scan->stage->encode->body.yields;
    *self = (stretch){.scan = scan, .lowered = lowered, .side = side, .output_count = stored->count};
    if (!ir_any(&scan->stage->body->body, note_read, self)) ir_any(&scan->stage->encode->body, note_read, self);
    self->types = NEW_ARRAY(lowered->memory, ir_type, self->read_count + self->output_count);
    self->bytes = plan_layout_of(lowered->memory, *stored).bytes;
    for (size_t i = 0; i < self->read_count; i++) {
        self->types[i] = type_of_read(self, i);
        self->bytes += ir_layout_of(self->types[i]).bytes;
    }
    for (size_t i = 0; i < self->output_count; i++) self->types[self->read_count + i] = stored->items[i]->type;
    return self->read_count || self->output_count;
}

ir_value *stretch_load(const stretch *self, size_t nth, lower_place place) {
    const staged_read *read = &self->reads[nth];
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

ir_value *stretch_line_count(const stretch *self) {
    ir_builder *b = &self->lowered->code;
    return ir_binary_int(b, IR_MIN, ir_binary(b, IR_SUB, self->lines.end, self->lines.first), self->side);
}

static scan_line line_at(const stretch *self, ir_value *row) {
    return lines_find(self->scan, ir_binary(&self->lowered->code, IR_ADD, self->lines.first, row));
}

lower_place stretch_place(const stretch *self, ir_value *row, ir_value *step) {
    return lines_place(self->scan, line_at(self, row), ir_binary(&self->lowered->code, IR_ADD, self->first_step, step));
}

stretch_walk stretch_begin_walk(const stretch *self) {
    ir_builder *b = &self->lowered->code;
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), ir_binary(b, IR_SUB, self->lines.end, self->lines.first));
    each.op->rare = true; // one vector
    return (stretch_walk){.each = each, .line = line_at(self, ir_region_index(each)), .lane = ir_region_index(each)};
}

ir_value *stretch_begin_trips(const stretch *self, stretch_walk *walk, uint32_t steps_a_trip) {
    ir_builder *b = &self->lowered->code;
    walk->state = lower_load_all(self->lowered, self->states, walk->lane);
    walk->trips = ir_begin_loop(b, lower_divide_up(b, self->steps, ir_i32(b, steps_a_trip)));
    walk->state = lower_carry_all(self->lowered, walk->trips, walk->state);
    return ir_binary_int(b, IR_MUL, ir_region_index(walk->trips), steps_a_trip);
}

ir_value **stretch_step(stretch *self, stretch_walk *walk, ir_value *step, ir_value *is_real, ir_value *const *given) {
    ir_builder *b = &self->lowered->code;
    ir_list next = walk->state;
    ir_region if_real = ir_begin_if(b, is_real);
    self->given = given;
    ir_list stored = lines_step(self->scan, walk->line, ir_binary(b, IR_ADD, self->first_step, step), &next);
    self->given = NULL;
    lower_yield_all(self->lowered, next);
    lower_yield_all(self->lowered, stored);
    ir_else(b, if_real);
    lower_yield_all(self->lowered, walk->state);
    VEC_EACH (scalar, stored) ir_yield(b, ir_int(b, (*scalar)->type, 0));
    walk->state = (ir_list){ir_end(b, if_real), next.count, 0};
    return walk->state.items + next.count;
}

void stretch_end_walk(const stretch *self, stretch_walk walk) {
    ir_builder *b = &self->lowered->code;
    lower_yield_all(self->lowered, walk.state);
    lower_store_all(self->lowered, self->states, walk.lane, ir_end(b, walk.trips));
    ir_end(b, walk.each);
}

ir_region stretch_begin(stretch *self, uint32_t length) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    self->scan->hook = take_given;
    self->scan->context = self;
    self->lines = lower_task_range(lowered, ir_i64(&lowered->host, self->side), self->scan->host_lines, IR_I32);
    self->states = lower_shared_records(lowered, self->scan->state, self->side);
    stretch_walk start = stretch_begin_walk(self);
    lower_store_all(lowered, self->states, start.lane, lines_start(self->scan, start.line).items);
    ir_end(b, start.each);

    ir_value *all = lines_length(self->scan);
    ir_region stretches = ir_begin_loop(b, lower_divide_up(b, all, ir_i32(b, length)));
    self->first_step = ir_binary_int(b, IR_MUL, ir_region_index(stretches), length);
    self->steps = ir_binary_int(b, IR_MIN, ir_binary(b, IR_SUB, all, self->first_step), length);
    return stretches;
}

void stretch_end(stretch *self, ir_region stretches) {
    lowering *lowered = self->lowered;
    ir_builder *host = &lowered->host;
    ir_end(&lowered->code, stretches);
    lower_note(lowered, "a line in each lane, through transposed blocks");
    lowered->is_out_of_order = true;
    lower_end_launch(lowered, lower_divide_up(host, self->scan->host_lines, ir_i64(host, self->side)));
}
