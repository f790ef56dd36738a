// tile.c: a chain of stencils as one launch. A task takes a strip of columns and a band of rows, and moves down it; at
// each move every stage computes one row, just as far ahead of the output as its readers need. In a volume,
// what it computes is a few rows of one plane.
// Inner stages run on whole vectors; their lanes beyond what is needed compute on stale values and never raise the
// flag.
#include "lower/tile.h"
#include "analysis/affine.h"

static int64_t low_reach_of(const tile *self, const plan_stage *stage, size_t axis) {
    (void)self;
    return stage->reach[axis].low;
}
static int64_t high_reach_of(const tile *self, const plan_stage *stage, size_t axis) {
    (void)self;
    return stage->reach[axis].high;
}

static bool is_last(const tile *self) {
    return self->run.stages[0] == self->step->stages.items[self->step->stages.count - 1];
}

static bool lower_tiled_op(rewriter *r, const ir_value *op) {
    const lower_place *place = r->context;
    tile *self = place->context;
    if (op->op == IR_READ) return tile_read_ring(r, self, place, op);
    if (op->op != IR_CHECK || is_last(self)) return false;
    ir_value **operands = rewrite_operands(r, op), *x = place->coords[0];
    ir_value *is_needed = ir_binary(r->b, IR_AND, ir_binary(r->b, IR_LE, self->needed.first, x),
                                    ir_binary(r->b, IR_LT, x, self->needed.end));
    operands[0] = ir_binary(r->b, IR_AND, operands[0], is_needed);
    return rewrite_with(r, op, operands);
}

static void visit(const lower_walk *walk, lower_place *place) {
    tile *self = place->context = walk->context;
    const plan_stage *stage = self->run.stages[0];
    place->run = &self->run;
    place->hook = lower_tiled_op;
    ir_list scalars = lower_inline(place, stage->body, NULL);
    if (is_last(self))
        lower_store_outputs(self->lowered, stage, place->element, scalars.items);
    else
        tile_store_rings(self, place, scalars);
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
    ir_value *low = ir_convert(b, IR_I64, tile_look_up(self, low_reach_of, axis)),
             *high = ir_convert(b, IR_I64, tile_look_up(self, high_reach_of, axis));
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
        if (tile_wraps(self, axis))
            at = ir_binary(b, IR_UREM,
                           ir_binary(b, IR_ADD, at, ir_binary_int(b, IR_MUL, side, -self->tiling->reach[axis].low)),
                           side);
        place.coords[plan_tile_axis(self->cut.axes, axis)] = lower_clamp(b, at, side);
    }
    place.is_in_row = true;
    place.jumps = self->cut.axes == 2 && self->step->stages.count >= TILE_DEEP_STAGES;
    return place;
}

static void compute_row(tile *self) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    const plan_stage *stage = self->run.stages[0];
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
    if (!is_last(self)) tile_fill_ghosts(self, columns);
}

static void compute_rows_across(tile *self) {
    ir_builder *b = &self->lowered->code;
    lower_range rows = {ir_i32(b, 0), ir_i32(b, 1)};
    if (self->cut.axes == IR_MAX_AXES) rows = reach_of_stage(self, PLAN_ACROSS);
    if (self->cut.axes == IR_MAX_AXES && !tile_wraps(self, PLAN_ACROSS)) rows = cut_to_field(self, rows, PLAN_ACROSS);
    ir_region each = lower_begin_bounded_loop(b, ir_convert(b, IR_I32, ir_binary(b, IR_SUB, rows.end, rows.first)));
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
    ir_value *piece = lower_divide_up(b, length, ir_i32(b, (int64_t)self->run.count));
    first = ir_binary(b, IR_ADD, first, ir_binary(b, IR_MUL, piece, ir_region_index(self->run.loop)));
    const plan_stage *leader = self->step->stages.items[0];
    ir_value *row = ir_binary_int(b, IR_ADD, output_row, leader->reach[PLAN_DOWN].high + (int64_t)self->cut.stride + 1);
    VEC_EACH (field, leader->reads)
        lower_prefetch(lowered, *field,
                       ir_binary(b, IR_ADD, ir_binary(b, IR_MUL, row, self->cut.sides[PLAN_ALONG]), first), piece);
}

static void advance_run(tile *self, ir_value *move) {
    ir_builder *b = &self->lowered->code;
    lower_range own = self->cut.own[PLAN_DOWN];
    self->run.loop = ir_begin_loop(b, ir_i32(b, (int64_t)self->run.count));
    ir_region rows = ir_begin_loop(b, ir_i32(b, self->cut.stride));
    ir_value *output_row = ir_binary(b, IR_ADD, move, ir_region_index(rows));
    ir_value *row = self->at[PLAN_DOWN] =
        ir_binary(b, IR_ADD, output_row, tile_look_up(self, high_reach_of, PLAN_DOWN));
    ir_value *first_due = ir_binary(b, IR_ADD, own.first, tile_look_up(self, low_reach_of, PLAN_DOWN));
    ir_value *is_due =
        ir_binary(b, IR_AND, ir_binary(b, IR_LE, first_due, row), ir_binary(b, IR_LT, output_row, own.end));
    if (!tile_wraps(self, PLAN_DOWN))
        is_due = ir_binary(b, IR_AND, is_due, ir_binary(b, IR_ULT, row, self->cut.sides[PLAN_DOWN]));
    ir_region if_due = ir_begin_if(b, is_due);
    if (self->run.count >= TILE_DEEP_STAGES && self->cut.axes == 2 && !self->cut.is_small)
        prefetch_piece(self, output_row);
    compute_rows_across(self);
    ir_end(b, if_due);
    ir_end(b, rows);
    ir_end(b, self->run.loop);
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
    for (size_t i = 0; i < step->stages.count; i += self.run.count) {
        self.run = (lower_run){step->stages.items + i, .count = 1};
        while (i + self.run.count < step->stages.count && self.run.stages[self.run.count]->resembles) self.run.count++;
        advance_run(&self, ir_binary(b, IR_ADD, start, ir_binary(b, IR_MUL, ir_region_index(moves), stride)));
    }
    ir_end(b, moves);
    lower_end_launch(lowered, self.cut.host_tasks);
}
