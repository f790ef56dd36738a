// tile.c: a chain of stencils as one launch. A task takes a strip of columns and a band of rows, and moves down it; at
// each move every stage computes one row, just as far ahead of the output as its readers need.
// A ring's rows have ghost cells beyond the field's edges, so a read from it needs no clamp or wrap along the row.
// Inner stages run on whole vectors; their lanes beyond what is needed compute on stale values and never raise the
// flag.
#include "analysis/affine.h"
#include "analysis/cost.h"
#include "lower/rings.h"
#include "lower/walk.h"

enum {
    RING_BYTES = 512 << 10, // of a task
    DEEP_ROW_BYTES = 4 << 10,
    LONGEST_STRIP = 4096,
    LONG_RUN = 4,
    SMALL_STRIDE = 8, // short rows come in batches, so that none is loaded while its stores are still under way
    STRIP_ALIGNMENT = 64,
    TASKS_PER_WORKER = 4,
    ROWS_PER_HALO_ROW = 12,
};

typedef struct {
    lowering *lowered;
    const plan_step *step;
    const plan_tiling *tiling;
    uint32_t domain, axes;
    bool is_small;   // enough to stay in the cache
    uint32_t stride; // the rows that each stage computes at a move
    ring_layout rings;
    uint32_t padding, most_pitch; // the columns of a ring on each side of the strip, and in all
    table arrays;                 // by part and storage
    ir_value *width, *height, *pitch;
    lower_range own[PLAN_TILED_AXES];
    ir_value *origin; // the column at the start of a ring's row

    plan_stage *const *run; // the stages that share the code being written
    size_t run_length;
    ir_region stages; // the loop over them
    table numbers;
    ir_value *row;      // that it computes; where rows wrap it may lie outside
    lower_range needed; // of its columns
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
    return self->rings.places[field_of(stage, which)].first_row;
}
static int64_t depth_of(const tile *self, const plan_stage *stage, size_t which) {
    return self->rings.places[field_of(stage, which)].depth;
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
                          .length = self->rings.rows * self->most_pitch};
        if (!*array) *array = ir_array_new(&lowered->code, shape);
        records.arrays[i] = *array;
    }
    return records;
}

static ir_value *ring_address(tile *self, size_t which, ir_value *row, ir_value *column) {
    ir_builder *b = &self->lowered->code;
    ir_value *slot = ir_binary(b, IR_AND, row, ir_binary_int(b, IR_SUB, look_up(self, depth_of, which), 1));
    ir_value *start = ir_binary(b, IR_MUL, ir_binary(b, IR_ADD, look_up(self, first_row_of, which), slot), self->pitch);
    return ir_binary(b, IR_ADD, ir_binary(b, IR_SUB, start, self->origin), column);
}

static bool read_ring(rewriter *r, tile *self, const lower_place *place, const ir_value *read) {
    if (!self->tiling->rings[read->index].depth) return false;
    size_t which = 0;
    while (self->run[0]->reads.items[which] != read->index) which++;
    ir_shift shifts[PLAN_TILED_AXES] = {0};
    for (uint32_t axis = 0; axis < self->axes; axis++) ir_match_shift(read->operands[axis], &shifts[axis]);
    ir_value *row = ir_binary_int(r->b, IR_ADD, self->row, shifts[1].offset);
    if (!self->tiling->wraps_rows && shifts[1].offset) row = lower_clamp(r->b, row, self->height);
    ir_value *address = ir_binary_int(r->b, IR_ADD, ring_address(self, which, row, place->coords[0]), shifts[0].offset);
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
        lower_store_all(self->lowered, ring, ring_address(self, which, self->row, place->coords[0]), scalars.items);
        scalars.items += ring.count;
    }
}

static void fill_ghosts(tile *self, size_t which, bool on_left, ir_value *at_edge) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    ir_value *zero = ir_i32(b, 0), *margin = look_up(self, margin_of, which);
    if (ir_is_int(margin, 0)) return;
    ir_region if_at_edge = ir_begin_if(b, at_edge), each = lower_begin_in_order(lowered, zero, margin);
    ir_value *ghost =
        ir_binary(b, IR_ADD, on_left ? ir_binary(b, IR_SUB, zero, margin) : self->width, ir_region_index(each));
    ir_value *source = on_left ? zero : ir_binary_int(b, IR_SUB, self->width, 1);
    if (ring_of(self, self->run[0], which)->wraps) source = ir_binary(b, on_left ? IR_ADD : IR_SUB, ghost, self->width);
    lower_records ring = ring_records(self, which);
    lower_store_all(lowered, ring, ring_address(self, which, self->row, ghost),
                    lower_load_all(lowered, ring, ring_address(self, which, self->row, source)).items);
    ir_end(b, each);
    ir_end(b, if_at_edge);
}

static bool reads_around_outside(const ir_value *op, void *context) {
    const tile *self = context;
    return op->op == IR_READ && !self->tiling->rings[op->index].depth && op->operands[0]->op != IR_COORD;
}

static void compute_row(tile *self) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    const plan_stage *stage = self->run[0];
    int64_t odd_bits = lowered->target->lanes - 1;
    self->needed = (lower_range){ir_binary(b, IR_ADD, self->own[0].first, look_up(self, low_reach_of, 0)),
                                 ir_binary(b, IR_ADD, self->own[0].end, look_up(self, high_reach_of, 0))};
    ir_value *first = ir_binary_int(b, IR_MAX, ir_binary_int(b, IR_AND, self->needed.first, ~odd_bits), 0);
    ir_value *end =
        ir_binary(b, IR_MIN, ir_binary_int(b, IR_AND, ir_binary_int(b, IR_ADD, self->needed.end, odd_bits), ~odd_bits),
                  self->width);

    ir_value *y = self->row;
    if (self->tiling->wraps_rows)
        y = ir_binary(b, IR_UREM,
                      ir_binary(b, IR_ADD, y, ir_binary_int(b, IR_MUL, self->height, -self->tiling->reach[1].low)),
                      self->height);
    lower_place place = {.lowered = lowered,
                         .extent = self->domain,
                         .axes = self->axes,
                         .coords = {NULL, lower_clamp(b, y, self->height)}};
    place.jumps = self->step->stages.count >= LONG_RUN;
    lower_walk walk = lower_walk_for(lowered, stage->body, self->domain, self->axes, IR_I32);
    bool has_border = ir_any(&stage->body->body, reads_around_outside, self);
    walk.by_rows = true;
    walk.splits_rows = has_border || (is_last(self) && !self->is_small);
    walk.margin = has_border ? walk.margin : 0;
    walk.visit = visit;
    walk.context = self;
    lower_walk_row(&walk, place, ir_binary(b, IR_MUL, place.coords[1], self->width), first, end);
    for (size_t i = 0; i < stage->outputs.count && !is_last(self); i++) {
        fill_ghosts(self, stage->reads.count + i, true, ir_binary_int(b, IR_EQ, first, 0));
        fill_ghosts(self, stage->reads.count + i, false, ir_binary(b, IR_EQ, end, self->width));
    }
}

// While a long run computes, memory would idle. So each of its stages asks for a piece of what the next move will read.
static void prefetch_piece(tile *self, ir_value *output_row) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    ir_value *first = ir_binary_int(b, IR_ADD, self->own[0].first, self->tiling->reach[0].low);
    ir_value *length =
        ir_binary(b, IR_SUB, ir_binary_int(b, IR_ADD, self->own[0].end, self->tiling->reach[0].high), first);
    ir_value *piece = lower_divide_up(b, length, ir_i32(b, (int64_t)self->run_length));
    first = ir_binary(b, IR_ADD, first, ir_binary(b, IR_MUL, piece, ir_region_index(self->stages)));
    const plan_stage *leader = self->step->stages.items[0];
    ir_value *row = ir_binary_int(b, IR_ADD, output_row, leader->reach[1].high + (int64_t)self->stride + 1);
    VEC_EACH (field, leader->reads)
        lower_prefetch(lowered, *field, ir_binary(b, IR_ADD, ir_binary(b, IR_MUL, row, self->width), first), piece);
}

static void advance_run(tile *self, ir_value *move) {
    ir_builder *b = &self->lowered->code;
    self->stages = ir_begin_loop(b, ir_i32(b, (int64_t)self->run_length));
    ir_region rows = ir_begin_loop(b, ir_i32(b, self->stride));
    ir_value *output_row = ir_binary(b, IR_ADD, move, ir_region_index(rows));
    self->row = ir_binary(b, IR_ADD, output_row, look_up(self, high_reach_of, 1));
    ir_value *first_due = ir_binary(b, IR_ADD, self->own[1].first, look_up(self, low_reach_of, 1));
    ir_value *is_due = ir_binary(b, IR_AND, ir_binary(b, IR_LE, first_due, self->row),
                                 ir_binary(b, IR_LT, output_row, self->own[1].end));
    if (!self->tiling->wraps_rows) is_due = ir_binary(b, IR_AND, is_due, ir_binary(b, IR_ULT, self->row, self->height));
    ir_region if_due = ir_begin_if(b, is_due);
    if (self->run_length >= LONG_RUN && self->axes > 1 && !self->is_small) prefetch_piece(self, output_row);
    compute_row(self);
    ir_end(b, if_due);
    ir_end(b, rows);
    ir_end(b, self->stages);
}

typedef struct {
    ir_value *strip, *strips, *band, *bands;
} cut;

// Few and even tasks, since each computes its halo again.
static cut cut_extent(const tile *self, uint32_t longest_strip) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->host;
    ir_value *width = lower_host_side(lowered, self->domain, 0), *height = lower_host_side(lowered, self->domain, 1);
    uint64_t cost = 0;
    VEC_EACH (stage, self->step->stages) cost += ir_block_cost(&(*stage)->body->body) + 1;
    ir_value *worthwhile = lower_divide_up(b, lower_host_count(lowered, self->domain),
                                           ir_i64(b, (int64_t)(LOWER_LEAST_TASK_COST / cost) + 1));
    ir_value *workers = ir_binary_int(b, IR_MIN, worthwhile, lowered->target->workers),
             *strips = lower_divide_up(b, width, ir_i64(b, longest_strip));
    strips = ir_select(b, ir_binary(b, IR_LT, workers, strips), lower_round_up(b, strips, workers), strips);
    cut pieces = {.strip = lower_round_up(b, lower_divide_up(b, width, strips), ir_i64(b, STRIP_ALIGNMENT))};
    pieces.strips = lower_divide_up(b, width, pieces.strip);

    int64_t halo = self->tiling->reach[1].high - self->tiling->reach[1].low;
    ir_value *enough = lower_divide_up(b, workers, pieces.strips);
    ir_value *affordable =
        ir_binary(b, IR_DIV, height, ir_binary_int(b, IR_MUL, enough, MAX(halo, 1) * ROWS_PER_HALO_ROW));
    ir_value *rounds = ir_binary_int(
        b, IR_MAX,
        ir_binary_int(b, IR_MIN, ir_binary(b, IR_MIN, affordable, ir_binary(b, IR_DIV, worthwhile, workers)),
                      TASKS_PER_WORKER),
        1);
    pieces.band = lower_divide_up(b, height, ir_binary(b, IR_MUL, enough, rounds));
    pieces.bands = lower_divide_up(b, height, pieces.band);
    return pieces;
}

static void place_task(tile *self, cut pieces) {
    lowering *lowered = self->lowered;
    ir_builder *b = &lowered->code;
    ir_value *task = lower_task(lowered, IR_I32), *strips = lower_pass(lowered, pieces.strips, IR_I32);
    ir_value *strip = lower_pass(lowered, pieces.strip, IR_I32);
    self->width = lower_side(lowered, self->domain, 0, IR_I32);
    self->height = lower_side(lowered, self->domain, 1, IR_I32);
    self->own[0] = lower_nth_range(b, ir_binary(b, IR_REM, task, strips), strip, self->width);
    self->own[1] =
        lower_nth_range(b, ir_binary(b, IR_DIV, task, strips), lower_pass(lowered, pieces.band, IR_I32), self->height);
    self->origin = ir_binary_int(b, IR_SUB, self->own[0].first, self->padding);
    // One vector more, so that the rows of a ring fall in different sets of the cache.
    self->pitch = ir_binary_int(b, IR_ADD, strip, 2 * self->padding + lowered->target->lanes);
}

void lower_tiles(lowering *lowered, const plan_step *step) {
    ir_builder *b = &lowered->code;
    const plan_tiling *tiling = step->tiling;
    tile self = {.lowered = lowered,
                 .step = step,
                 .tiling = tiling,
                 .domain = step->stages.items[0]->domain,
                 .axes = step->stages.items[0]->kernel->axes};
    self.is_small = lowered->planned->graph->extents.items[self.domain].small;
    bool is_deep = step->stages.count >= LONG_RUN;
    self.stride = self.axes == 1 ? 1 : self.is_small ? SMALL_STRIDE : is_deep ? 2 : 1;
    self.rings = rings_lay_out(lowered->memory, lowered->planned, step, self.stride);
    uint32_t lanes = lowered->target->lanes, fitting = RING_BYTES / MAX(self.rings.column_bytes, 1);
    // In a deep chain, the few rows that a stage touches should still be in the first cache when the next one starts.
    if (is_deep) fitting = MIN(fitting, DEEP_ROW_BYTES * self.rings.rows / MAX(self.rings.column_bytes, 1));
    uint32_t longest_strip =
        tiling->whole_rows ? PLAN_WIDE_WIDTH : MAX(MIN(fitting, LONGEST_STRIP) / STRIP_ALIGNMENT, 1) * STRIP_ALIGNMENT;
    self.padding = ((uint32_t)MAX(-tiling->reach[0].low, tiling->reach[0].high) + lanes - 1) / lanes * lanes + lanes;
    self.most_pitch = longest_strip + 2 * self.padding + lanes;
    lower_note(lowered, text_format(lowered->memory, "rings: %u rows, %u B an element", self.rings.rows,
                                    self.rings.column_bytes / MAX(self.rings.rows, 1)));
    cut pieces = cut_extent(&self, longest_strip);
    place_task(&self, pieces);

    ir_value *start = ir_binary_int(b, IR_SUB, self.own[1].first, tiling->reach[1].high - tiling->reach[1].low);
    ir_region rows =
        ir_begin_loop(b, lower_divide_up(b, ir_binary(b, IR_SUB, self.own[1].end, start), ir_i32(b, self.stride)));
    for (size_t i = 0; i < step->stages.count; i += self.run_length) {
        self.run = step->stages.items + i;
        for (self.run_length = 1; i + self.run_length < step->stages.count && self.run[self.run_length]->repeats;)
            self.run_length++;
        advance_run(&self, ir_binary(b, IR_ADD, start, ir_binary_int(b, IR_MUL, ir_region_index(rows), self.stride)));
    }
    ir_end(b, rows);
    lower_end_launch(lowered, ir_binary(&lowered->host, IR_MUL, pieces.strips, pieces.bands));
}
