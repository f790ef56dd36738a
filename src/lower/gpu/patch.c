// patch.c: writes the launch. Neighbours in a row come by shuffles, if the device has them, and rows of other subgroups
// through workgroup memory. Where reads are clamped the patch is moved to lie inside the field, so clamping at the
// patch's edge is right wherever it matters. Only the cells that a task owns raise the flag. Stages that repeat are a
// loop.
#include "lower/gpu/patch.h"

#include "analysis/affine.h"

#include <stdlib.h>

enum { MOST_TERMS = 64 };

typedef uint32_t patch_margin[PLAN_TILED_AXES];

// A row of a field is one list: PATCH_COLUMNS records.
typedef struct {
    ir_list rows[PATCH_MOST_ROWS];
} held_field;

typedef struct {
    ir_value *coord, *is_owned;
} position;

typedef struct {
    lowering *lowered;
    ir_builder *b;
    const patch_shape *shape;
    team threads;
    bool is_aligned; // the width is a multiple of PATCH_COLUMNS, so a thread's row is one access
    ir_value *width;
    position columns[PATCH_COLUMNS], rows[PATCH_MOST_ROWS];
    ir_value *firsts[PLAN_TILED_AXES], *lengths[PLAN_TILED_AXES]; // of what the task owns
    held_field **fields;
    table ghost_arrays;
    bool ghosts_are_in_use;

    table borrowed;         // rows and records of other threads, in the stage that is being written
    patch_margin *margins;  // per field, likewise
    const bool *is_settled; // by the id of a check, likewise
    int32_t row, column;
} patch;

static ir_layout layout_of(const patch *self, uint32_t field) { return self->lowered->planned->shapes[field].layout; }

static ir_list record_in(const patch *self, uint32_t field, ir_list row, size_t column) {
    size_t count = layout_of(self, field).count;
    return (ir_list){row.items + column * count, count, 0};
}

static void append(const patch *self, ir_list *list, ir_list more) {
    VEC_EACH (value, more) VEC_PUSH(self->lowered->memory, list, *value);
}

static ir_value *element_at(const patch *self, size_t column, size_t row) {
    return ir_binary(self->b, IR_ADD, ir_binary(self->b, IR_MUL, self->rows[row].coord, self->width),
                     self->columns[column].coord);
}

// The field as records of PATCH_COLUMNS elements.
static lower_records wide_records(const patch *self, uint32_t field) {
    lowering *lowered = self->lowered;
    ir_layout one = layout_of(self, field);
    ir_part *parts = NEW_ARRAY(lowered->memory, ir_part, (size_t)one.count * PATCH_COLUMNS);
    for (uint32_t i = 0; i < one.count * PATCH_COLUMNS; i++)
        parts[i] =
            (ir_part){one.parts[i % one.count].storage, one.parts[i % one.count].offset + i / one.count * one.bytes};
    ir_layout wide = {parts, one.count * PATCH_COLUMNS, one.bytes * PATCH_COLUMNS};
    return lower_records_in(lowered, lower_buffer_array(lowered, lower_field_buffer(lowered, field), wide));
}

static ir_value *wide_index(const patch *self, size_t row) {
    return ir_binary_int(self->b, IR_UDIV, element_at(self, 0, row), PATCH_COLUMNS);
}

static held_field *hold(patch *self, uint32_t field) {
    lowering *lowered = self->lowered;
    if (self->fields[field]) return self->fields[field];
    held_field *held = self->fields[field] = NEW(lowered->memory, held_field);
    for (size_t row = 0; row < self->shape->rows; row++) {
        ir_list loaded = {0};
        if (self->is_aligned) loaded = lower_load_all(lowered, wide_records(self, field), wide_index(self, row));
        for (size_t column = 0; column < PATCH_COLUMNS && !self->is_aligned; column++)
            append(self, &loaded,
                   lower_load_all(lowered, lower_records_in(lowered, lower_field(lowered, field)),
                                  element_at(self, column, row)));
        held->rows[row] = loaded;
    }
    return held;
}

static void store_row(const patch *self, const plan_stage *stage, size_t row) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    for (size_t column = 0; column < (self->is_aligned ? 1 : PATCH_COLUMNS); column++) {
        ir_region if_owned =
            ir_begin_if(b, ir_binary(b, IR_AND, self->rows[row].is_owned, self->columns[column].is_owned));
        VEC_EACH (field, stage->outputs) {
            ir_list values = self->fields[*field]->rows[row];
            if (self->is_aligned)
                lower_store_all(lowered, wide_records(self, *field), wide_index(self, row), values.items);
            else
                lower_store_field(lowered, *field, element_at(self, column, row),
                                  record_in(self, *field, values, column).items);
        }
        ir_end(b, if_owned);
    }
}

// How many of its rows a subgroup shows to the others: half of them from its top and half from its bottom.
static uint32_t shown_rows(const patch *self, uint32_t field) {
    const uint32_t *margin = self->margins[field];
    if (self->lowered->target->has_shuffles) return MIN(2 * margin[1], self->shape->rows);
    return margin[0] || margin[1] ? self->shape->rows : 0;
}

static lower_records ghost_records(patch *self, const plan_stage *stage, uint32_t field) {
    lowering *lowered = self->lowered;
    ir_layout layout = layout_of(self, field);
    lower_records records = {NEW_ARRAY(lowered->memory, const ir_array *, layout.count), layout.count, true};
    uint32_t nth = 0, rows = shown_rows(self, field);
    for (const uint32_t *read = stage->reads.items; *read != field; read++) nth += shown_rows(self, *read) > 0;
    for (uint32_t i = 0; i < layout.count; i++) {
        ir_type type = ir_storages[layout.parts[i].storage].stored;
        uint32_t key[] = {nth, i, type, rows};
        void **array = table_slot(lowered->memory, &self->ghost_arrays, key, sizeof key);
        if (!*array) *array = (void *)lower_shared(lowered, type, PATCH_SUBGROUPS * rows * PATCH_WIDTH);
        records.arrays[i] = *array;
    }
    return records;
}

// Of a cell that is shown, counted from the thread's first. One beyond the patch is the nearest within it.
static ir_value *ghost_index(const patch *self, uint32_t field, int32_t row, int32_t column) {
    ir_builder *b = self->b;
    int64_t shown = shown_rows(self, field),
            offset = 2 * (int64_t)row < self->shape->rows ? row : row + shown - self->shape->rows;
    ir_value *slot = lower_scaled(b, self->threads.subgroup, shown, ir_i32(b, offset));
    slot = lower_clamp(b, slot, ir_i32(b, shown * PATCH_SUBGROUPS));
    ir_value *first = ir_binary_int(b, IR_MUL, self->threads.lane, PATCH_COLUMNS);
    if (column >= 0 && column < PATCH_COLUMNS)
        return ir_binary_int(b, IR_ADD, lower_scaled(b, slot, PATCH_WIDTH, first), column);
    return lower_scaled(b, slot, PATCH_WIDTH,
                        lower_clamp(b, ir_binary_int(b, IR_ADD, first, column), ir_i32(b, PATCH_WIDTH)));
}

static void show_edges(patch *self, const plan_stage *stage, uint32_t field) {
    int32_t shown = (int32_t)shown_rows(self, field), rows = (int32_t)self->shape->rows;
    for (int32_t row = 0; row < rows; row++)
        for (int32_t column = 0; column < PATCH_COLUMNS && 2 * MIN(row, rows - 1 - row) < shown; column++)
            lower_store_all(self->lowered, ghost_records(self, stage, field), ghost_index(self, field, row, column),
                            record_in(self, field, self->fields[field]->rows[row], column).items);
}

static ir_list load_shown(patch *self, const plan_stage *stage, uint32_t field, int32_t row, int32_t column) {
    ir_value *index = ghost_index(self, field, row, column);
    return lower_load_all(self->lowered, ghost_records(self, stage, field), index);
}

static ir_list load_ghost(patch *self, const plan_stage *stage, uint32_t field, int32_t row) {
    ir_list loaded = {0};
    for (int32_t column = 0; column < PATCH_COLUMNS; column++)
        append(self, &loaded, load_shown(self, stage, field, row, column));
    return loaded;
}

static ir_list own_row(patch *self, const plan_stage *stage, uint32_t field, int32_t row) {
    if (row >= 0 && row < (int32_t)self->shape->rows) return self->fields[field]->rows[row];
    int32_t key[] = {(int32_t)field, row};
    ir_list **known = (ir_list **)table_slot(self->lowered->memory, &self->borrowed, key, sizeof key);
    if (!*known)
        *known = COPY_ARRAY(self->lowered->memory, ir_list, (ir_list[]){load_ghost(self, stage, field, row)}, 1);
    return **known;
}

// A record of a row, at a column that other lanes hold.
static ir_list borrow(patch *self, uint32_t field, ir_list row, int32_t column) {
    team *threads = &self->threads;
    ir_builder *b = self->b;
    int32_t own = column & (PATCH_COLUMNS - 1), lanes = (column - own) / PATCH_COLUMNS;
    ir_value *lane = ir_binary_int(b, IR_ADD, threads->lane, lanes);
    ir_list record = team_shuffle(threads, record_in(self, field, row, own), lane);
    if (self->shape->wraps[0]) return record;
    ir_list edge = record_in(self, field, row, lanes < 0 ? 0 : PATCH_COLUMNS - 1);
    if (abs(lanes) > 1) edge = team_shuffle(threads, edge, ir_i32(b, lanes < 0 ? 0 : TEAM_SUBGROUP - 1));
    return lower_select_all(self->lowered, ir_binary_int(b, IR_ULT, lane, TEAM_SUBGROUP), record, edge);
}

static int32_t offset_of(const ir_value *read, uint32_t axis) {
    ir_shift shift = {0};
    ir_match_shift(read->operands[axis], &shift);
    return (int32_t)shift.offset;
}

typedef struct {
    patch *whole;
    const plan_stage *stage;
} cell;

static ir_value *read_held(const cell *at, const ir_value *read) {
    patch *self = at->whole;
    int32_t key[] = {(int32_t)read->index, self->row + offset_of(read, 1), self->column + offset_of(read, 0)};
    ir_list row = own_row(self, at->stage, read->index, key[1]);
    if (key[2] >= 0 && key[2] < PATCH_COLUMNS) return record_in(self, read->index, row, key[2]).items[read->part];
    ir_value ***known = (ir_value ***)table_slot(self->lowered->memory, &self->borrowed, key, sizeof key);
    if (!*known)
        *known = (self->lowered->target->has_shuffles ? borrow(self, read->index, row, key[2])
                                                      : load_shown(self, at->stage, read->index, key[1], key[2]))
                     .items;
    return (*known)[read->part];
}

// All threads must shuffle together, so a cell's reads are made before any of its branches.
static bool read_ahead(const ir_value *op, void *context) {
    const cell *at = context;
    if (op->op == IR_READ && at->whole->shape->is_held[op->index]) read_held(at, op);
    return false;
}

typedef struct {
    const ir_value *reads[MOST_TERMS];
    size_t count;
} read_sum;

static bool find_terms(const patch *self, const ir_value *value, read_sum *sum, size_t depth) {
    if (depth == MOST_TERMS || sum->count == MOST_TERMS) return false;
    if (value->op == IR_ADD)
        return find_terms(self, value->operands[0], sum, depth + 1)
               && find_terms(self, value->operands[1], sum, depth + 1);
    sum->reads[sum->count++] = value;
    return value->op == IR_READ && self->shape->is_held[value->index];
}

// Integers wrap, so a sum of reads may go row by row. The cells above and below then share the rows' sums.
static bool add_by_rows(rewriter *r, const patch *self, const ir_value *op) {
    read_sum sum = {.count = 0};
    if (!find_terms(self, op, &sum, 0)) return false;
    ir_value *total = ir_int(r->b, op->type, 0);
    for (int32_t row = -PATCH_LARGEST_OFFSET; row <= PATCH_LARGEST_OFFSET; row++) {
        ir_value *own = NULL;
        for (size_t i = 0; i < sum.count; i++) {
            ir_value *term = rewrite_get(r, sum.reads[i]);
            if (offset_of(sum.reads[i], 1) == row) own = own ? ir_binary(r->b, IR_ADD, own, term) : term;
        }
        if (own) total = ir_binary(r->b, IR_ADD, total, own);
    }
    return rewrite_set(r, op, total);
}

static bool lower_cell_op(rewriter *r, const ir_value *op) {
    const cell *at = ((const lower_place *)r->context)->context;
    const patch *self = at->whole;
    if (op->op == IR_READ) return self->shape->is_held[op->index] && rewrite_set(r, op, read_held(at, op));
    if (op->op == IR_ADD) return add_by_rows(r, self, op);
    if (op->op != IR_CHECK) return false;
    if (self->is_settled[op->id]) return true;
    ir_value **operands = rewrite_operands(r, op);
    ir_value *is_owned = ir_binary(r->b, IR_AND, self->rows[self->row].is_owned, self->columns[self->column].is_owned);
    operands[0] = ir_binary(r->b, IR_AND, operands[0], is_owned);
    return rewrite_with(r, op, operands);
}

static void compute_cell(patch *self, const plan_stage *stage, bool is_stored) {
    cell at = {self, stage};
    ir_any(&stage->body->body, read_ahead, &at);
    lower_place place = {.lowered = self->lowered,
                         .extent = stage->domain,
                         .axes = PLAN_TILED_AXES,
                         .element = element_at(self, self->column, self->row),
                         .coords = {self->columns[self->column].coord, self->rows[self->row].coord},
                         .hook = lower_cell_op,
                         .context = &at};
    ir_value **scalar = lower_inline(&place, stage->body, NULL).items;
    VEC_EACH (field, stage->outputs)
        for (size_t i = 0; i < layout_of(self, *field).count; i++, scalar++)
            VEC_PUSH(self->lowered->memory, &self->fields[*field]->rows[self->row],
                     is_stored ? *scalar : plan_unstored(*scalar));
}

static bool widen_margin(const ir_value *op, void *context) {
    const patch *self = context;
    for (uint32_t axis = 0; axis < PLAN_TILED_AXES && op->op == IR_READ && self->shape->is_held[op->index]; axis++)
        self->margins[op->index][axis] = MAX(self->margins[op->index][axis], (uint32_t)abs(offset_of(op, axis)));
    return false;
}

static void hold_inputs(patch *self, const plan_stage *stage) {
    VEC_EACH (field, stage->reads)
        if (self->shape->is_held[*field]) hold(self, *field);
}

static void write_stage(patch *self, const plan_stage *stage, bool is_stored) {
    self->borrowed = (table){0};
    hold_inputs(self, stage);
    bool has_ghosts = false;
    VEC_EACH (field, stage->reads) self->margins[*field][0] = self->margins[*field][1] = 0;
    ir_any(&stage->body->body, widen_margin, self);
    VEC_EACH (field, stage->reads) has_ghosts |= shown_rows(self, *field) > 0;
    if (has_ghosts && self->ghosts_are_in_use) lower_barrier(self->b);
    VEC_EACH (field, stage->reads) show_edges(self, stage, *field);
    if (has_ghosts) lower_barrier(self->b);
    self->ghosts_are_in_use |= has_ghosts;

    VEC_EACH (field, stage->outputs) self->fields[*field] = NEW(self->lowered->memory, held_field);
    for (self->row = 0; self->row < (int32_t)self->shape->rows; self->row++) {
        for (self->column = 0; self->column < PATCH_COLUMNS; self->column++) compute_cell(self, stage, is_stored);
        if (is_stored) store_row(self, stage, self->row);
    }
}

static void compute_stage(patch *self, const plan_stage *stage, bool is_stored) {
    self->is_settled = patch_settle_checks(self->lowered->memory, self->shape, stage, NULL);
    write_stage(self, stage, is_stored);
}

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
                VEC_EACH (value, hold(self, *field)->rows[row])
                    if ((*value)->type == IR_I32) bits = ir_binary(b, IR_OR, bits, *value);
        ir_region if_large = ir_begin_if(b, lower_vote(b, ir_binary(b, IR_ULT, ir_i32(b, PATCH_SMALL), bits)));
        if_large.op->rare = true;
        check_owned_cells(self, stage);
        ir_end(b, if_large);
    }
    write_stage(self, stage, false);
}

static size_t place_among(plan_numbers fields, uint32_t field) {
    size_t nth = 0;
    while (nth < fields.count && fields.items[nth] != field) nth++;
    return nth;
}

// Whether the `nth` stage reads what the one before it made just as the second of the run does, and else the same
// fields.
static bool continues_run(const patch_shape *shape, size_t first, size_t nth) {
    const plan_stage *stage = shape->stages[nth], *before = shape->stages[nth - 1], *start = shape->stages[first];
    if (!stage->repeats) return false;
    VEC_EACH (field, before->outputs)
        if (shape->last_reader[*field] > shape->first + nth) return false;
    for (size_t i = 0; i < stage->reads.count; i++) {
        size_t output = place_among(before->outputs, stage->reads.items[i]);
        if (output != place_among(start->outputs, shape->stages[first + 1]->reads.items[i])) return false;
        if (output == before->outputs.count ? stage->reads.items[i] != start->reads.items[i]
                                            : !shape->is_held[start->reads.items[i]])
            return false;
    }
    return true;
}

// Outputs that no trip reads have no value to start with, so any will do.
static held_field *carry_field(patch *self, ir_region loop, uint32_t field, const held_field *initial) {
    held_field *carried = NEW(self->lowered->memory, held_field);
    ir_layout layout = layout_of(self, field);
    for (size_t row = 0; row < self->shape->rows; row++) {
        for (size_t i = 0; i < (size_t)layout.count * PATCH_COLUMNS; i++) {
            ir_type type = ir_storages[layout.parts[i % layout.count].storage].stored;
            ir_value *value = initial ? initial->rows[row].items[i] : ir_int(self->b, type, 0);
            VEC_PUSH(self->lowered->memory, &carried->rows[row], ir_carry(self->b, loop, value));
        }
    }
    return carried;
}

static void compute_run(patch *self, plan_stage *const *run, size_t count) {
    const plan_stage *stage = run[0];
    hold_inputs(self, stage);
    held_field **outside =
        COPY_ARRAY(self->lowered->memory, held_field *, self->fields, self->lowered->planned->graph->fields.count);
    ir_region loop = lower_begin_bounded_loop(self->b, lower_opaque(self->lowered, (int64_t)count));
    VEC_EACH (field, stage->outputs) {
        size_t read = place_among(run[1]->reads, *field);
        bool is_read = read < stage->reads.count;
        held_field *carried = carry_field(self, loop, *field, is_read ? outside[stage->reads.items[read]] : NULL);
        if (is_read) self->fields[stage->reads.items[read]] = carried;
    }
    self->ghosts_are_in_use = true;
    compute_stage(self, stage, false);
    VEC_EACH (field, stage->outputs)
        for (size_t row = 0; row < self->shape->rows; row++)
            lower_yield_all(self->lowered, self->fields[*field]->rows[row]);
    ir_value **results = ir_end(self->b, loop);
    self->fields = outside;
    VEC_EACH (field, run[count - 1]->outputs) {
        held_field *held = self->fields[*field] = NEW(self->lowered->memory, held_field);
        for (size_t row = 0, length = (size_t)layout_of(self, *field).count * PATCH_COLUMNS; row < self->shape->rows;
             row++) {
            append(self, &held->rows[row], (ir_list){results, length, 0});
            results += length;
        }
    }
}

// Places a thread's `count` cells on one axis. They start at `first` in the `nth` patch.
static void place_axis(patch *self, uint32_t axis, ir_value *nth, ir_value *first, position *cells, uint32_t count) {
    const patch_shape *shape = self->shape;
    ir_builder *b = self->b;
    int64_t halo = shape->halo[axis], size = axis ? shape->rows * PATCH_SUBGROUPS : PATCH_WIDTH;
    ir_value *side = lower_side(self->lowered, shape->stages[0]->domain, axis, IR_I32);
    ir_value *owned = ir_binary_int(b, IR_MUL, nth, size - 2 * halo), *origin = ir_binary_int(b, IR_SUB, owned, halo);
    ir_value *length = ir_binary_int(b, IR_MIN, ir_binary(b, IR_SUB, side, owned), size - 2 * halo);
    self->firsts[axis] = owned;
    self->lengths[axis] = length;
    if (!shape->wraps[axis]) origin = lower_clamp(b, origin, ir_binary_int(b, IR_SUB, side, size - 1));
    for (uint32_t i = 0; i < count; i++) {
        ir_value *coord = ir_binary_int(b, IR_ADD, ir_binary(b, IR_ADD, origin, first), i);
        cells[i].is_owned = !axis && self->is_aligned && i
                                ? cells[0].is_owned
                                : ir_binary(b, IR_ULT, ir_binary(b, IR_SUB, coord, owned), length);
        cells[i].coord = shape->wraps[axis] ? ir_binary(b, IR_REM, ir_binary(b, IR_ADD, coord, side), side) : coord;
    }
}

static void launch_patches(lowering *lowered, const patch_shape *shape, bool is_aligned) {
    ir_builder *b = &lowered->code, *host = &lowered->host;
    uint32_t domain = shape->stages[0]->domain;
    size_t fields = lowered->planned->graph->fields.count;
    patch self = {lowered,
                  b,
                  shape,
                  team_begin(lowered, GPU_LANES),
                  is_aligned,
                  .width = lower_side(lowered, domain, 0, IR_I32),
                  .fields = NEW_ARRAY(lowered->memory, held_field *, fields),
                  .margins = NEW_ARRAY(lowered->memory, patch_margin, fields)};
    team_share_with(&self.threads, PATCH_RESIDENTS);
    ir_value *width = lower_host_side(lowered, domain, 0), *height = lower_host_side(lowered, domain, 1);
    ir_value *host_across = lower_divide_up(host, width, ir_i64(host, PATCH_WIDTH - 2 * shape->halo[0]));
    ir_value *down = lower_divide_up(host, height, ir_i64(host, shape->rows * PATCH_SUBGROUPS - 2 * shape->halo[1]));
    lower_cell place = lower_task_cell(lowered, host_across);
    place_axis(&self, 0, place.column, ir_binary_int(b, IR_MUL, self.threads.lane, PATCH_COLUMNS), self.columns,
               PATCH_COLUMNS);
    place_axis(&self, 1, place.row, ir_binary_int(b, IR_MUL, self.threads.subgroup, shape->rows), self.rows,
               shape->rows);

    for (size_t first = 0, end = 1; first < shape->count; first = end++) {
        while (end + 1 < shape->count && continues_run(shape, first, end)) end++;
        if (end - first > 1)
            compute_run(&self, shape->stages + first, end - first);
        else if (first == 0)
            compute_first_stage(&self, shape->stages[0]);
        else
            compute_stage(&self, shape->stages[first], end == shape->count);
    }
    ir_value *suits =
        ir_binary_int(host, is_aligned ? IR_EQ : IR_NE, ir_binary_int(host, IR_REM, width, PATCH_COLUMNS), 0);
    lower_note(lowered, "stencils run on patches in registers");
    team_end(&self.threads, ir_select(host, suits, ir_binary(host, IR_MUL, host_across, down), ir_i64(host, 0)));
}

void lower_patches(lowering *lowered, const patch_shape *shape) {
    launch_patches(lowered, shape, true);
    launch_patches(lowered, shape, false);
}
