// tile.c: a chain of stencils as one launch. A task takes a strip of columns and a band of rows, and moves down it; at
// each move every stage computes one row, just as far ahead of the output as its readers need. In a volume,
// what it computes is a few rows of one plane.
// A ring's rows have ghost cells beyond the field's edges, so a read from it needs no clamp or wrap along the row.
// Inner stages run on whole vectors; their lanes beyond what is needed compute on stale values and never raise the
// flag.
#include "analysis/affine.h"
#include "lower/tile_cut.h"

typedef struct {
    lowering *lowered;
    const plan_step *step;
    const plan_tiling *tiling;
    tile_cut cut;
    table arrays; // by part and storage

    plan_stage *const *run; // the stages that share the code being written
    size_t run_length;
    ir_region stages; // the loop over them
    table numbers;
    ir_value *at[IR_MAX_AXES]; // the row that it computes, down and across; on an axis that wraps it may lie outside
    lower_range needed;        // of its columns
} tile;

typedef int64_t stage_property(const tile *self, const plan_stage *stage, size_t which);

// A number that may differ between the stages of the run. It is loaded once, at the top of their loop.
static ir_value *look_up(tile *self, stage_property *property, size_t which) {
    ir_builder b = self->lowered->code;
    uintptr_t key[] = {(uintptr_t)property, which, (uintptr_t)self->run};
    void **known = table_slot(b.memory, &self->numbers, key, sizeof key);
    if (*known) return *known;
    ir_scalar *values = NEW_ARRAY(b.memory, ir_scalar, self->run_length);
    bool differ = false;
    for (size_t i = 0; i < self->run_length; i++) {
        values[i].i = property(self, self->run[i], which);
        differ |= values[i].i != values[0].i;
    }
    if (!differ) return *known = ir_i32(&b, values[0].i);
    b.block = self->stages.op->blocks[0];
    return *known =
               ir_load(&b, ir_table(&b, IR_I32, values, (uint32_t)self->run_length), ir_region_index(self->stages), 0);
}

// The fields of a stage are numbered: first those that it reads, then its outputs.
static uint32_t field_of(const plan_stage *stage, size_t which) {
    return which < stage->reads.count ? stage->reads.items[which] : stage->outputs.items[which - stage->reads.count];
}

static const plan_ring *ring_of(const tile *self, const plan_stage *stage, size_t which) {
    return &self->tiling->rings[field_of(stage, which)];
}

static int64_t first_row_of(const tile *self, const plan_stage *stage, size_t which) {
    return self->cut.rings.places[field_of(stage, which)].first_row;
}
static int64_t depth_of(const tile *self, const plan_stage *stage, size_t which) {
    return self->cut.rings.places[field_of(stage, which)].depth;
}
static int64_t margin_of(const tile *self, const plan_stage *stage, size_t which) {
    return ring_of(self, stage, which)->margin;
}
static int64_t low_reach_of(const tile *self, const plan_stage *stage, size_t axis) {
    (void)self;
    return stage->reach[axis].low;
}
static int64_t high_reach_of(const tile *self, const plan_stage *stage, size_t axis) {
    (void)self;
    return stage->reach[axis].high;
}

// Each scalar of a ring has an array, which all rings share whose scalar in that place is stored alike.
static lower_records ring_records(tile *self, size_t which) {
    lowering *lowered = self->lowered;
    ir_layout layout = ring_of(self, self->run[0], which)->layout;
    lower_records records = {NEW_ARRAY(lowered->memory, const ir_array *, layout.count), layout.count, true};
    for (uint32_t i = 0; i < layout.count; i++) {
        uint32_t key[] = {i, layout.parts[i].storage};
        void **array = table_slot(lowered->memory, &self->arrays, key, sizeof key);
        ir_array shape = {.space = IR_SPACE_SHARED,
                          .layout = ir_layout_new(lowered->memory, &layout.parts[i].storage, 1),
                          .length = self->cut.rings.rows * self->cut.most_slot};
        if (!*array) *array = ir_array_new(&lowered->code, shape);
        records.arrays[i] = *array;
    }
    return records;
}

static ir_value *ring_address(tile *self, size_t which, ir_value *const *at, ir_value *column) {
    ir_builder *b = &self->lowered->code;
    ir_value *slot = ir_binary(b, IR_AND, at[PLAN_DOWN], ir_binary_int(b, IR_SUB, look_up(self, depth_of, which), 1));
    ir_value *start =
        ir_binary(b, IR_MUL, ir_binary(b, IR_ADD, look_up(self, first_row_of, which), slot), self->cut.slot);
    start = ir_binary(b, IR_ADD, start, ir_binary(b, IR_MUL, at[PLAN_ACROSS], self->cut.pitch));
    return ir_binary(b, IR_ADD, ir_binary(b, IR_SUB, start, self->cut.origin), column);
}

static bool wraps(const tile *self, uint32_t axis) {
    return axis == PLAN_DOWN ? self->tiling->wraps_rows : self->tiling->wraps_across;
}

static bool read_ring(rewriter *r, tile *self, const lower_place *place, const ir_value *read) {
    if (!self->tiling->rings[read->index].depth) return false;
    size_t which = 0;
    while (self->run[0]->reads.items[which] != read->index) which++;
    ir_shift shifts[IR_MAX_AXES] = {0};
    for (uint32_t axis = 0; axis < self->cut.axes; axis++)
        ir_match_shift(read->operands[axis], &shifts[plan_tile_axis(self->cut.axes, axis)]);
    ir_value *at[IR_MAX_AXES] = {0};
    for (uint32_t axis = PLAN_DOWN; axis < IR_MAX_AXES; axis++) {
        at[axis] = ir_binary_int(r->b, IR_ADD, self->at[axis], shifts[axis].offset);
        if (shifts[axis].offset && !wraps(self, axis)) at[axis] = lower_clamp(r->b, at[axis], self->cut.sides[axis]);
    }
    ir_value *address =
        ir_binary_int(r->b, IR_ADD, ring_address(self, which, at, place->coords[0]), shifts[PLAN_ALONG].offset);
    ir_value *scalar = ir_load(r->b, ring_records(self, which).arrays[read->part], address, 0);
    // The mask tells intervals the range, and makes that true of stale lanes too.
    int32_t mask = scalar->type == IR_I32 ? self->tiling->rings[read->index].mask : 0;
    return rewrite_set(r, read, mask ? ir_binary_int(r->b, IR_AND, scalar, mask) : scalar);
}

static bool is_last(const tile *self) { return self->run[0] == self->step->stages.items[self->step->stages.count - 1]; }

static bool lower_tiled_op(rewriter *r, const ir_value *op) {
    const lower_place *place = r->context;
    tile *self = place->context;
    if (op->op == IR_READ) return read_ring(r, self, place, op);
    if (op->op != IR_CHECK || is_last(self)) return false;
    ir_value **operands = rewrite_operands(r, op), *x = place->coords[0];
    ir_value *is_needed = ir_binary(r->b, IR_AND, ir_binary(r->b, IR_LE, self->needed.first, x),
                                    ir_binary(r->b, IR_LT, x, self->needed.end));
    operands[0] = ir_binary(r->b, IR_AND, operands[0], is_needed);
    return rewrite_with(r, op, operands);
}

static void visit(const lower_walk *walk, lower_place *place) {
    tile *self = place->context = walk->context;
    const plan_stage *stage = self->run[0];
    place->hook = lower_tiled_op;
    ir_list scalars = lower_inline(place, stage->body, NULL);
    if (is_last(self)) {
        lower_store_outputs(self->lowered, stage, place->element, scalars.items);
        return;
    }
    VEC_EACH (scalar, scalars) *scalar = plan_unstored(*scalar);
    for (size_t which = stage->reads.count; which < stage->reads.count + stage->outputs.count; which++) {
        lower_records ring = ring_records(self, which);
        lower_store_all(self->lowered, ring, ring_address(self, which, self->at, place->coords[0]), scalars.items);
        scalars.items += ring.count;
    }
}

static void fill_ghosts(tile *self, size_t which, bool on_left, ir_value *at_edge) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    ir_value *zero = ir_i32(b, 0), *margin = look_up(self, margin_of, which);
    if (ir_is_int(margin, 0)) return;
    ir_region if_at_edge = ir_begin_if(b, at_edge), each = lower_begin_in_order(lowered, zero, margin);
    ir_value *ghost = ir_binary(b, IR_ADD, on_left ? ir_binary(b, IR_SUB, zero, margin) : self->cut.sides[PLAN_ALONG],
                                ir_region_index(each));
    ir_value *source = on_left ? zero : ir_binary_int(b, IR_SUB, self->cut.sides[PLAN_ALONG], 1);
    if (ring_of(self, self->run[0], which)->wraps)
        source = ir_binary(b, on_left ? IR_ADD : IR_SUB, ghost, self->cut.sides[PLAN_ALONG]);
    lower_records ring = ring_records(self, which);
    lower_store_all(lowered, ring, ring_address(self, which, self->at, ghost),
                    lower_load_all(lowered, ring, ring_address(self, which, self->at, source)).items);
    ir_end(b, each);
    ir_end(b, if_at_edge);
}

static bool reads_outside(const ir_value *op, void *context) {
    return op->op == IR_READ && !((const tile *)context)->tiling->rings[op->index].depth;
}

static bool reads_around_outside(const ir_value *op, void *context) {
    return reads_outside(op, context) && op->operands[0]->op != IR_COORD;
}

// As a boundary condition does, which is then decided once for the row's interior. A ring's wrap has no test.
static bool tests_column(const ir_value *op, void *context) {
    (void)context;
    ir_shift shift;
    for (size_t i = 0; op->type == IR_BOOL && op->operand_count == 2 && op->op != IR_ADD_OVERFLOWS && i < 2; i++)
        if (ir_match_shift(op->operands[i], &shift) && shift.axis == 0 && !shift.period
            && op->operands[!i]->op != IR_CONST)
            return true;
    return false;
}

// What the stage has to compute on an axis, before it is cut to the field. In I64s, since a row may be as long as any.
static lower_range reach_of_stage(tile *self, uint32_t axis) {
    ir_builder *b = &self->lowered->code;
    ir_value *low = ir_convert(b, IR_I64, look_up(self, low_reach_of, axis)),
             *high = ir_convert(b, IR_I64, look_up(self, high_reach_of, axis));
    return (lower_range){ir_binary(b, IR_ADD, ir_convert(b, IR_I64, self->cut.own[axis].first), low),
                         ir_binary(b, IR_ADD, ir_convert(b, IR_I64, self->cut.own[axis].end), high)};
}

static lower_range cut_to_field(const tile *self, lower_range range, uint32_t axis) {
    ir_builder *b = &self->lowered->code;
    ir_value *end = ir_binary(b, IR_MIN, range.end, ir_convert(b, IR_I64, self->cut.sides[axis]));
    return (lower_range){ir_convert(b, IR_I32, ir_binary_int(b, IR_MAX, range.first, 0)), ir_convert(b, IR_I32, end)};
}

static lower_place place_row(const tile *self) {
    ir_builder *b = &self->lowered->code;
    lower_place place = {
        .lowered = self->lowered, .extent = self->cut.domain, .axes = self->cut.axes, .coords = {ir_i32(b, 0)}};
    for (uint32_t axis = PLAN_DOWN; axis < self->cut.axes; axis++) {
        ir_value *side = self->cut.sides[axis], *at = self->at[axis];
        if (wraps(self, axis))
            at = ir_binary(b, IR_UREM,
                           ir_binary(b, IR_ADD, at, ir_binary_int(b, IR_MUL, side, -self->tiling->reach[axis].low)),
                           side);
        place.coords[plan_tile_axis(self->cut.axes, axis)] = lower_clamp(b, at, side);
    }
    place.jumps = self->cut.axes == 2 && self->step->stages.count >= TILE_DEEP_STAGES;
    return place;
}

static void compute_row(tile *self) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    const plan_stage *stage = self->run[0];
    int64_t odd_bits = lowered->target->lanes - 1;
    lower_range reach = reach_of_stage(self, PLAN_ALONG);
    self->needed = cut_to_field(self, reach, PLAN_ALONG);
    reach = (lower_range){ir_binary_int(b, IR_AND, reach.first, ~odd_bits),
                          ir_binary_int(b, IR_AND, ir_binary_int(b, IR_ADD, reach.end, odd_bits), ~odd_bits)};
    lower_range columns = cut_to_field(self, reach, PLAN_ALONG);
    lower_place place = place_row(self);
    lower_walk walk = lower_walk_for(lowered, stage->body, self->cut.domain, self->cut.axes, IR_I32);
    bool has_border = ir_any(&stage->body->body, reads_around_outside, self)
                      || (!self->cut.is_small && ir_any(&stage->body->body, tests_column, NULL));
    walk.by_rows = true;
    walk.aligns_columns = !is_last(self);
    walk.splits_rows = has_border || (is_last(self) && !self->cut.is_small && self->cut.axes < IR_MAX_AXES);
    walk.margin = has_border ? walk.margin : 0;
    walk.visit = visit;
    walk.context = self;
    ir_value *start = lower_address(lowered, self->cut.domain, place.coords, self->cut.axes, NULL);
    if (has_border || is_last(self) || ir_any(&stage->body->body, reads_outside, self) || self->cut.axes == 1)
        lower_walk_row(&walk, place, start, columns.first, columns.end);
    else
        lower_walk_vectors(&walk, place, start, columns);
    for (size_t i = 0; i < stage->outputs.count && !is_last(self); i++) {
        fill_ghosts(self, stage->reads.count + i, true, ir_binary_int(b, IR_EQ, columns.first, 0));
        fill_ghosts(self, stage->reads.count + i, false, ir_binary(b, IR_EQ, columns.end, self->cut.sides[PLAN_ALONG]));
    }
}

static void compute_rows_across(tile *self) {
    ir_builder *b = &self->lowered->code;
    lower_range rows = {ir_i32(b, 0), ir_i32(b, 1)};
    if (self->cut.axes == IR_MAX_AXES) rows = reach_of_stage(self, PLAN_ACROSS);
    if (self->cut.axes == IR_MAX_AXES && !wraps(self, PLAN_ACROSS)) rows = cut_to_field(self, rows, PLAN_ACROSS);
    ir_region each = ir_begin_loop(b, ir_convert(b, IR_I32, ir_binary(b, IR_SUB, rows.end, rows.first)));
    self->at[PLAN_ACROSS] = ir_binary(b, IR_ADD, ir_convert(b, IR_I32, rows.first), ir_region_index(each));
    compute_row(self);
    ir_end(b, each);
}

// While a long run computes, memory would idle. So each of its stages asks for a piece of what the next move will read.
static void prefetch_piece(tile *self, ir_value *output_row) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    ir_value *first = ir_binary_int(b, IR_ADD, self->cut.own[PLAN_ALONG].first, self->tiling->reach[PLAN_ALONG].low);
    ir_value *length =
        ir_binary(b, IR_SUB,
                  ir_binary_int(b, IR_ADD, self->cut.own[PLAN_ALONG].end, self->tiling->reach[PLAN_ALONG].high), first);
    ir_value *piece = lower_divide_up(b, length, ir_i32(b, (int64_t)self->run_length));
    first = ir_binary(b, IR_ADD, first, ir_binary(b, IR_MUL, piece, ir_region_index(self->stages)));
    const plan_stage *leader = self->step->stages.items[0];
    ir_value *row = ir_binary_int(b, IR_ADD, output_row, leader->reach[PLAN_DOWN].high + (int64_t)self->cut.stride + 1);
    VEC_EACH (field, leader->reads)
        lower_prefetch(lowered, *field,
                       ir_binary(b, IR_ADD, ir_binary(b, IR_MUL, row, self->cut.sides[PLAN_ALONG]), first), piece);
}

static void advance_run(tile *self, ir_value *move) {
    ir_builder *b = &self->lowered->code;
    lower_range own = self->cut.own[PLAN_DOWN];
    self->stages = ir_begin_loop(b, ir_i32(b, (int64_t)self->run_length));
    ir_region rows = ir_begin_loop(b, ir_i32(b, self->cut.stride));
    ir_value *output_row = ir_binary(b, IR_ADD, move, ir_region_index(rows));
    ir_value *row = self->at[PLAN_DOWN] = ir_binary(b, IR_ADD, output_row, look_up(self, high_reach_of, PLAN_DOWN));
    ir_value *first_due = ir_binary(b, IR_ADD, own.first, look_up(self, low_reach_of, PLAN_DOWN));
    ir_value *is_due =
        ir_binary(b, IR_AND, ir_binary(b, IR_LE, first_due, row), ir_binary(b, IR_LT, output_row, own.end));
    if (!wraps(self, PLAN_DOWN))
        is_due = ir_binary(b, IR_AND, is_due, ir_binary(b, IR_ULT, row, self->cut.sides[PLAN_DOWN]));
    ir_region if_due = ir_begin_if(b, is_due);
    if (self->run_length >= TILE_DEEP_STAGES && self->cut.axes == 2 && !self->cut.is_small)
        prefetch_piece(self, output_row);
    compute_rows_across(self);
    ir_end(b, if_due);
    ir_end(b, rows);
    ir_end(b, self->stages);
}

void lower_tiles(lowering *lowered, const plan_step *step) {
    ir_builder *b = &lowered->code;
    tile self = {.lowered = lowered, .step = step, .tiling = step->tiling, .cut = tile_cut_new(lowered, step)};
    ring_layout rings = self.cut.rings;
    lower_note(lowered, text_format(lowered->memory, "rings: %u rows, %u B an element", rings.rows,
                                    rings.column_bytes / MAX(rings.rows, 1)));
    plan_reach down = step->tiling->reach[PLAN_DOWN];
    ir_value *stride = ir_i32(b, self.cut.stride),
             *start = ir_binary_int(b, IR_SUB, self.cut.own[PLAN_DOWN].first, down.high - down.low);
    ir_region moves =
        ir_begin_loop(b, lower_divide_up(b, ir_binary(b, IR_SUB, self.cut.own[PLAN_DOWN].end, start), stride));
    for (size_t i = 0; i < step->stages.count; i += self.run_length) {
        self.run = step->stages.items + i;
        for (self.run_length = 1; i + self.run_length < step->stages.count && self.run[self.run_length]->repeats;)
            self.run_length++;
        advance_run(&self, ir_binary(b, IR_ADD, start, ir_binary(b, IR_MUL, ir_region_index(moves), stride)));
    }
    ir_end(b, moves);
    lower_end_launch(lowered, self.cut.host_tasks);
}
