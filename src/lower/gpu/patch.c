// patch.c: writes the launch. Where reads are clamped the patch is moved to lie inside the field, so clamping at the
// patch's edge is right wherever it matters. In a flat field, stages that repeat are a loop.
#include "lower/gpu/patch_cells.h"

// One cell at a time, from memory, and only for its checks.
static void check_owned_cells(patch *self, const plan_stage *stage) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    ir_value *count = ir_binary(b, IR_MUL, self->lengths[0], self->lengths[1]);
    ir_region each = lower_begin_bounded_loop(b, lower_divide_up(b, count, ir_i32(b, GPU_LANES)));
    ir_value *nth = lower_clamp(b, lower_scaled(b, ir_region_index(each), GPU_LANES, self->threads.thread), count);
    lower_place place = {.lowered = lowered, .extent = stage->domain, .axes = PLAN_TILED_AXES};
    for (uint32_t axis = 0; axis < PLAN_TILED_AXES; axis++) {
        ir_value *coord =
            ir_binary(b, IR_ADD, self->firsts[axis], ir_binary(b, axis ? IR_UDIV : IR_UREM, nth, self->lengths[0]));
        place.coords[axis] = lower_clamp(b, coord, lower_side(lowered, stage->domain, axis, IR_I32));
    }
    place.element = lower_address(lowered, stage->domain, place.coords, PLAN_TILED_AXES, NULL);
    lower_inline(&place, stage->body, NULL);
    ir_end(b, each);
}

// Nothing is known of the integers that come from memory, but they are mostly small. The checks which that would settle
// are made apart, and only by a task that holds a large one.
static void compute_first_stage(patch *self, const plan_stage *stage) {
    ir_builder *b = self->b;
    bool assumes_small;
    self->is_settled = patch_settle_checks(self->lowered->memory, self->shape, stage, &assumes_small);
    if (assumes_small) {
        ir_value *bits = ir_i32(b, 0);
        VEC_EACH (field, stage->reads)
            for (size_t row = 0; row < self->shape->rows && self->shape->is_held[*field]; row++)
                VEC_EACH (value, patch_hold(self, *field)->rows[row])
                    if ((*value)->type == IR_I32) bits = ir_binary(b, IR_OR, bits, *value);
        ir_region if_large = ir_begin_if(b, lower_vote(b, ir_binary(b, IR_ULT, ir_i32(b, PATCH_SMALL), bits)));
        if_large.op->rare = true;
        check_owned_cells(self, stage);
        ir_end(b, if_large);
    }
    patch_write_stage(self, stage, patch_stores(self->shape, 0));
}

// Whether the `nth` stage reads what the one before it made just as the second of the run does, and else the same
// fields.
static bool continues_run(const patch_shape *shape, size_t first, size_t nth) {
    const plan_stage *stage = shape->stages[nth], *before = shape->stages[nth - 1], *start = shape->stages[first];
    if (!stage->resembles) return false;
    VEC_EACH (field, before->outputs)
        if (shape->last_reader[*field] > shape->first + nth) return false;
    for (size_t i = 0; i < stage->reads.count; i++) {
        size_t output = plan_place_among(before->outputs, stage->reads.items[i]);
        if (output != plan_place_among(start->outputs, shape->stages[first + 1]->reads.items[i])) return false;
        if (output == before->outputs.count ? stage->reads.items[i] != start->reads.items[i]
                                            : !shape->is_held[start->reads.items[i]])
            return false;
    }
    return true;
}

static void compute_run(patch *self, plan_stage *const *run, size_t count) {
    const plan_stage *stage = run[0];
    patch_hold_inputs(self, stage);
    held_field **outside =
        COPY_ARRAY(self->lowered->memory, held_field *, self->fields, self->lowered->planned->graph->fields.count);
    ir_region loop = lower_begin_bounded_loop(self->b, lower_opaque(self->lowered, (int64_t)count));
    VEC_EACH (field, stage->outputs) {
        size_t read = plan_place_among(run[1]->reads, *field);
        bool is_read = read < stage->reads.count;
        held_field *carried = patch_carry(self, loop, *field, is_read ? outside[stage->reads.items[read]] : NULL);
        if (is_read) self->fields[stage->reads.items[read]] = carried;
    }
    self->ghosts_are_in_use = true;
    self->run = &(lower_run){run, count, .loop = loop};
    patch_compute_stage(self, stage, false);
    self->run = NULL;
    VEC_EACH (field, stage->outputs) patch_yield(self, self->fields[*field]);
    ir_value **results = ir_end(self->b, loop);
    self->fields = outside;
    VEC_EACH (field, run[count - 1]->outputs) self->fields[*field] = patch_take(self, *field, &results);
}

// Short of registers, the compiler would work this out again wherever a plane needs it, but it cannot repeat a shuffle.
static ir_value *keep(patch *self, ir_value *value) {
    if (!patch_is_volume(self) || !self->lowered->target->has_shuffles) return value;
    return team_shuffle(&self->threads, lower_list_of(self->lowered, value), self->threads.lane).items[0];
}

static int64_t size_on(const patch_shape *shape, uint32_t axis) {
    return axis ? shape->rows * shape->subgroups : patch_width(shape);
}

// In the setup.
typedef struct {
    ir_value *count, *shift;
} patch_line;

// Where reads are clamped, the first and the last patch can also own the halos along the field's edges. That shifts
// the others' stores off the sectors of memory, so it is done only to save a patch.
static patch_line line_up(lowering *lowered, const patch_shape *shape, uint32_t axis) {
    ir_builder *host = &lowered->host;
    int64_t halo = shape->halo[axis];
    ir_value *side = lower_host_side(lowered, shape->stages[0]->domain, axis);
    ir_value *step = ir_i64(host, size_on(shape, axis) - 2 * halo), *plain = lower_divide_up(host, side, step);
    if (shape->wraps[axis]) return (patch_line){plain, ir_i64(host, 0)};
    ir_value *fewest = lower_divide_up(host, ir_binary_int(host, IR_SUB, side, 2 * halo), step);
    return (patch_line){fewest,
                        ir_select(host, ir_binary(host, IR_LT, fewest, plain), ir_i64(host, halo), ir_i64(host, 0))};
}

static void place_patch(patch *self, uint32_t axis, ir_value *nth, ir_value *host_shift) {
    const patch_shape *shape = self->shape;
    ir_builder *b = self->b;
    int64_t halo = shape->halo[axis], size = size_on(shape, axis);
    ir_value *side = lower_side(self->lowered, shape->stages[0]->domain, axis, IR_I32);
    ir_value *shift = lower_pass(self->lowered, host_shift, IR_I32),
             *start = lower_scaled(b, nth, size - 2 * halo, shift);
    ir_value *first = ir_select(b, ir_binary_int(b, IR_EQ, nth, 0), nth, start);
    ir_value *end = ir_binary_int(b, IR_ADD, start, size - 2 * halo), *origin = ir_binary_int(b, IR_SUB, start, halo);
    end = ir_select(b, ir_binary(b, IR_ULT, end, ir_binary(b, IR_SUB, side, shift)), end, side);
    if (!shape->wraps[axis]) origin = lower_clamp(b, origin, ir_binary_int(b, IR_SUB, side, size - 1));
    self->firsts[axis] = keep(self, first);
    self->lengths[axis] = keep(self, ir_binary(b, IR_SUB, end, first));
    self->origins[axis] = keep(self, origin);
}

// No side is shorter than a patch. The origin tells the direction, since a coordinate past the end may have overflowed.
static ir_value *wrap(ir_builder *b, ir_value *coord, ir_value *origin, ir_value *side) {
    ir_value *moved = ir_select(b, ir_binary_int(b, IR_LT, origin, 0), ir_binary(b, IR_ADD, coord, side),
                                ir_binary(b, IR_SUB, coord, side));
    return lower_clamp(b, ir_select(b, ir_binary(b, IR_ULT, coord, side), coord, moved), side); // idle, for intervals
}

// Places a thread's `count` cells on one axis. They start at `first` in the patch.
static void place_cells(const patch *self, uint32_t axis, ir_value *first, position *cells, uint32_t count) {
    const patch_shape *shape = self->shape;
    ir_builder *b = self->b;
    ir_value *side = lower_side(self->lowered, shape->stages[0]->domain, axis, IR_I32);
    ir_value *origin = self->origins[axis], *owned = self->firsts[axis], *length = self->lengths[axis];
    for (uint32_t i = 0; i < count; i++) {
        ir_value *coord = ir_binary_int(b, IR_ADD, ir_binary(b, IR_ADD, origin, first), i);
        cells[i].is_owned = !axis && self->is_aligned && i
                                ? cells[0].is_owned
                                : ir_binary(b, IR_ULT, ir_binary(b, IR_SUB, coord, owned), length);
        cells[i].coord = shape->wraps[axis] ? wrap(b, coord, origin, side) : coord;
    }
}

// A task spends much of its time waiting for its loads. So it begins those of a task that is to start soon after it.
static void prefetch_inputs(patch *self, ir_value *host_across) {
    lowering *lowered = self->lowered;
    ir_builder *host = &lowered->host;
    const patch_shape *shape = self->shape;
    ir_value *running = ir_i64(host, (int64_t)lowered->target->workers);
    ir_value *patches = lower_divide_up(host, running, ir_binary_int(host, IR_MAX, host_across, 1));
    ir_value *rows = ir_binary_int(host, IR_MUL, patches, shape->rows * shape->subgroups - 2 * shape->halo[1]);
    VEC_EACH (field, shape->stages[0]->reads)
        if (shape->is_held[*field]) patch_prefetch(self, *field, lower_pass(lowered, rows, IR_I32));
}

static void run_stages(patch *self) {
    const patch_shape *shape = self->shape;
    for (size_t first = 0, end = 1; first < shape->count; first = end++) {
        while (end < shape->count && !patch_stores(shape, end) && continues_run(shape, first, end)) end++;
        if (end - first > 1)
            compute_run(self, shape->stages + first, end - first);
        else if (first == 0 && !patch_is_strip(shape))
            compute_first_stage(self, shape->stages[0]);
        else
            patch_compute_stage(self, shape->stages[first], patch_stores(shape, first));
    }
}

// These two return the number of tasks, in the setup. A subgroup beyond the last strip repeats it and owns nothing.
static ir_value *run_strips(patch *self) {
    const patch_shape *shape = self->shape;
    ir_builder *b = self->b;
    patch_line along = line_up(self->lowered, shape, 0);
    ir_value *count = lower_pass(self->lowered, along.count, IR_I32);
    ir_value *nth = lower_scaled(b, lower_task(self->lowered, IR_I32), shape->subgroups, self->threads.subgroup);
    place_patch(self, 0, lower_clamp(b, nth, count), along.shift);
    place_cells(self, 0, ir_binary_int(b, IR_MUL, self->threads.lane, shape->columns), self->columns, shape->columns);
    self->rows[0] = (position){ir_i32(b, 0), ir_binary(b, IR_LT, nth, count)};
    run_stages(self);
    lower_note(self->lowered, "each subgroup has a strip");
    return lower_divide_up(&self->lowered->host, along.count, ir_i64(&self->lowered->host, shape->subgroups));
}

static ir_value *run_patches(patch *self) {
    lowering *lowered = self->lowered;
    const patch_shape *shape = self->shape;
    ir_builder *b = self->b, *host = &lowered->host;
    patch_line across = line_up(lowered, shape, 0), down = line_up(lowered, shape, 1);
    ir_value *tasks = ir_binary(host, IR_MUL, across.count, down.count);
    lower_cell place = lower_task_cell(lowered, across.count);
    lower_cell further = shape->planes ? lower_cell_of(lowered, place.row, down.count) : (lower_cell){place.row, NULL};
    place_patch(self, 0, place.column, across.shift);
    place_patch(self, 1, further.column, down.shift);
    place_cells(self, 0, ir_binary_int(b, IR_MUL, self->threads.lane, shape->columns), self->columns, shape->columns);
    place_cells(self, 1, ir_binary_int(b, IR_MUL, self->threads.subgroup, shape->rows), self->rows, shape->rows);
    if (shape->planes) return ir_binary(host, IR_MUL, tasks, patch_run_planes(self, further.row, tasks));
    patch_hold_inputs(self, shape->stages[0]);
    prefetch_inputs(self, across.count);
    run_stages(self);
    return tasks;
}

static void launch_patches(lowering *lowered, const patch_shape *shape, bool is_aligned) {
    ir_builder *b = &lowered->code, *host = &lowered->host;
    uint32_t domain = shape->stages[0]->domain;
    size_t slots = lowered->planned->graph->fields.count * (2 * shape->halo[2] + 1);
    patch self = {lowered,
                  b,
                  shape,
                  team_begin(lowered, shape->subgroups * TEAM_SUBGROUP),
                  is_aligned,
                  .width = lower_side(lowered, domain, 0, IR_I32),
                  .fields = NEW_ARRAY(lowered->memory, held_field *, slots),
                  .margins = NEW_ARRAY(lowered->memory, patch_margin, slots)};
    team_share_with(&self.threads, PATCH_RESIDENTS * PATCH_SUBGROUPS / shape->subgroups);
    ir_value *width = lower_host_side(lowered, domain, 0);
    ir_value *tasks = patch_is_strip(shape) ? run_strips(&self) : run_patches(&self);
    ir_value *spare = ir_binary_int(host, IR_REM, width, is_aligned ? shape->columns : PATCH_MOST_COLUMNS);
    ir_value *suits = ir_binary_int(host, is_aligned ? IR_EQ : IR_NE, spare, 0);
    lower_note(lowered, "stencils run on patches in registers");
    if (patch_storing_stages(shape) > 1) lower_note(lowered, "an inner stage is stored for a later launch");
    team_end(&self.threads, ir_select(host, suits, tasks, ir_i64(host, 0)));
}

// A thread of a volume has few rows. Where they cannot be single accesses anyway, it takes twice as many of half the
// length, for a squarer patch whose stores need no gathering.
static patch_shape unaligned_shape(patch_shape shape) {
    uint32_t height = shape.rows * shape.subgroups, width = patch_width(&shape);
    bool has_less_halo = 2 * height <= width && 2 * shape.halo[0] * height <= shape.halo[1] * width;
    if (!shape.planes || !has_less_halo || 2 * shape.rows > PATCH_MOST_ROWS) return shape;
    shape.columns /= 2;
    shape.rows *= 2;
    return shape;
}

void lower_patches(lowering *lowered, const patch_shape *shape) {
    patch_shape unaligned = unaligned_shape(*shape);
    launch_patches(lowered, shape, true);
    if (shape->columns > 1) launch_patches(lowered, &unaligned, false);
}
