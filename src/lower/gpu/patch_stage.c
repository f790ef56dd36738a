// patch_stage.c: one stage on a whole patch. Neighbours in a row come by shuffles, if the device has them, and rows of
// other subgroups through workgroup memory. Only the cells that a task owns raise the flag.
#include "analysis/affine.h"
#include "lower/gpu/patch_cells.h"

#include <stdlib.h>

enum { MOST_TERMS = 64 };

static int32_t columns_of(const patch *self) { return (int32_t)self->shape->columns; }

// How many of its rows a subgroup shows to the others: half of them from its top and half from its bottom.
static uint32_t shown_rows(const patch *self, uint32_t slot) {
    const uint32_t *margin = self->margins[slot];
    if (self->lowered->target->has_shuffles) return MIN(2 * margin[1], self->shape->rows);
    return margin[0] || margin[1] ? self->shape->rows : 0;
}

static lower_records ghost_records(patch *self, uint32_t slot) {
    lowering *lowered = self->lowered;
    ir_layout layout = patch_layout(self, slot);
    lower_records records = {NEW_ARRAY(lowered->memory, const ir_array *, layout.count), layout.count, true};
    uint32_t nth = 0, rows = shown_rows(self, slot);
    for (const uint32_t *read = self->slots.items; *read != slot; read++) nth += shown_rows(self, *read) > 0;
    for (uint32_t i = 0; i < layout.count; i++) {
        ir_type type = ir_stored_type(layout, i);
        uint32_t key[] = {nth, i, type, rows, self->ghost_set};
        void **array = table_slot(lowered->memory, &self->ghost_arrays, key, sizeof key);
        if (!*array)
            *array = (void *)lower_shared(lowered, type, self->threads.subgroups * rows * patch_width(self->shape));
        records.arrays[i] = *array;
    }
    return records;
}

// Of a cell that is shown, counted from the thread's first. One beyond the patch is the nearest within it.
static ir_value *ghost_index(const patch *self, uint32_t slot, int32_t row, int32_t column) {
    ir_builder *b = self->b;
    int64_t shown = shown_rows(self, slot),
            offset = 2 * (int64_t)row < self->shape->rows ? row : row + shown - self->shape->rows;
    ir_value *shown_row = lower_scaled(b, self->threads.subgroup, shown, ir_i32(b, offset));
    shown_row = lower_clamp(b, shown_row, ir_i32(b, shown * self->threads.subgroups));
    ir_value *first = ir_binary_int(b, IR_MUL, self->threads.lane, self->shape->columns);
    if (column >= 0 && column < columns_of(self))
        return ir_binary_int(b, IR_ADD, lower_scaled(b, shown_row, patch_width(self->shape), first), column);
    return lower_scaled(b, shown_row, patch_width(self->shape),
                        lower_clamp(b, ir_binary_int(b, IR_ADD, first, column), ir_i32(b, patch_width(self->shape))));
}

static void show_edges(patch *self, uint32_t slot) {
    int32_t shown = (int32_t)shown_rows(self, slot), rows = (int32_t)self->shape->rows;
    for (int32_t row = 0; row < rows; row++)
        for (int32_t column = 0; column < columns_of(self) && 2 * MIN(row, rows - 1 - row) < shown; column++)
            lower_store_all(self->lowered, ghost_records(self, slot), ghost_index(self, slot, row, column),
                            patch_record(self, slot, self->fields[slot]->rows[row], column).items);
}

static ir_list load_shown(patch *self, uint32_t slot, int32_t row, int32_t column) {
    ir_value *index = ghost_index(self, slot, row, column);
    return lower_load_all(self->lowered, ghost_records(self, slot), index);
}

static ir_list load_ghost(patch *self, uint32_t slot, int32_t row) {
    ir_list loaded = {0};
    for (int32_t column = 0; column < columns_of(self); column++)
        patch_append(self, &loaded, load_shown(self, slot, row, column));
    return loaded;
}

static ir_list own_row(patch *self, uint32_t slot, int32_t row) {
    if (row >= 0 && row < (int32_t)self->shape->rows) return self->fields[slot]->rows[row];
    int32_t key[] = {(int32_t)slot, row};
    ir_list **known = (ir_list **)table_slot(self->lowered->memory, &self->borrowed, key, sizeof key);
    if (!*known) *known = COPY_ARRAY(self->lowered->memory, ir_list, (ir_list[]){load_ghost(self, slot, row)}, 1);
    return **known;
}

// A record of a row, at a column that other lanes hold.
static ir_list borrow(patch *self, uint32_t slot, ir_list row, int32_t column) {
    team *threads = &self->threads;
    ir_builder *b = self->b;
    int32_t own = column & (columns_of(self) - 1), lanes = (column - own) / columns_of(self);
    ir_value *lane = ir_binary_int(b, IR_ADD, threads->lane, lanes);
    ir_list record = team_shuffle(threads, patch_record(self, slot, row, own), lane);
    if (self->shape->wraps[0]) return record;
    ir_list edge = patch_record(self, slot, row, lanes < 0 ? 0 : self->shape->columns - 1);
    if (abs(lanes) > 1) edge = team_shuffle(threads, edge, ir_i32(b, lanes < 0 ? 0 : TEAM_SUBGROUP - 1));
    return lower_select_all(self->lowered, ir_binary_int(b, IR_ULT, lane, TEAM_SUBGROUP), record, edge);
}

static int32_t offset_of(const ir_value *read, uint32_t axis) {
    ir_shift shift = {0};
    if (axis < read->operand_count) ir_match_shift(read->operands[axis], &shift);
    return (int32_t)shift.offset;
}

static uint32_t slot_of(const patch *self, const ir_value *read) {
    return patch_slot(self, read->index, patch_is_volume(self) ? offset_of(read, 2) : 0);
}

static ir_value *read_held(patch *self, const ir_value *read) {
    uint32_t slot = slot_of(self, read);
    int32_t key[] = {(int32_t)slot, self->row + offset_of(read, 1), self->column + offset_of(read, 0)};
    ir_list row = own_row(self, slot, key[1]);
    if (key[2] >= 0 && key[2] < columns_of(self)) return patch_record(self, slot, row, key[2]).items[read->part];
    ir_value ***known = (ir_value ***)table_slot(self->lowered->memory, &self->borrowed, key, sizeof key);
    if (!*known)
        *known = (self->lowered->target->has_shuffles ? borrow(self, slot, row, key[2])
                                                      : load_shown(self, slot, key[1], key[2]))
                     .items;
    return (*known)[read->part];
}

// All threads must shuffle together, so a cell's reads are made before any of its branches.
static bool read_ahead(const ir_value *op, void *context) {
    patch *self = context;
    if (op->op == IR_READ && self->shape->is_held[op->index]) read_held(self, op);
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
    patch *self = ((const lower_place *)r->context)->context;
    if (op->op == IR_READ) return self->shape->is_held[op->index] && rewrite_set(r, op, read_held(self, op));
    if (op->op == IR_ADD) return add_by_rows(r, self, op);
    if (op->op != IR_CHECK) return false;
    if (self->is_settled[op->id]) return true;
    ir_value **operands = rewrite_operands(r, op);
    ir_value *is_owned = ir_binary(r->b, IR_AND, self->rows[self->row].is_owned, self->columns[self->column].is_owned);
    operands[0] = ir_binary(r->b, IR_AND, operands[0], is_owned);
    return rewrite_with(r, op, operands);
}

static void compute_cell(patch *self, const plan_stage *stage, bool is_stored) {
    ir_any(&stage->body->body, read_ahead, self);
    lower_place place = {.lowered = self->lowered,
                         .extent = stage->domain,
                         .axes = stage->kernel->axes,
                         .element = patch_element(self, self->column, self->row),
                         .coords = {self->columns[self->column].coord, self->rows[self->row].coord, self->plane},
                         .run = self->run,
                         .hook = lower_cell_op,
                         .context = self};
    ir_value **scalar = lower_inline(&place, stage->body, NULL).items;
    VEC_EACH (field, stage->outputs)
        for (size_t i = 0; i < patch_layout(self, *field).count; i++, scalar++)
            VEC_PUSH(self->lowered->memory, &self->fields[*field]->rows[self->row],
                     is_stored && self->shape->is_last ? *scalar : plan_unstored(*scalar));
}

static bool note_slot(const ir_value *op, void *context) {
    patch *self = context;
    if (op->op != IR_READ || !self->shape->is_held[op->index]) return false;
    uint32_t slot = slot_of(self, op), *margin = self->margins[slot];
    if (plan_place_among(self->slots, slot) == self->slots.count) {
        VEC_PUSH(self->lowered->memory, &self->slots, slot);
        margin[0] = margin[1] = 0;
    }
    for (uint32_t axis = 0; axis < PLAN_TILED_AXES; axis++)
        margin[axis] = MAX(margin[axis], (uint32_t)abs(offset_of(op, axis)));
    return false;
}

void patch_hold_inputs(patch *self, const plan_stage *stage) {
    VEC_EACH (field, stage->reads)
        if (self->shape->is_held[*field]) patch_hold(self, *field);
}

static void find_slots(patch *self, const plan_stage *stage) {
    self->slots.count = 0;
    ir_any(&stage->body->body, note_slot, self);
}

void patch_show_early(patch *self, const plan_stage *stage) {
    find_slots(self, stage);
    VEC_EACH (slot, self->slots)
        if (self->fields[*slot]) show_edges(self, *slot);
}

static void show_ghosts(patch *self) {
    plan_numbers shown = {0};
    VEC_EACH (slot, self->slots)
        if (shown_rows(self, *slot) && !self->fields[*slot]->is_shown) VEC_PUSH(self->lowered->memory, &shown, *slot);
    if (!shown.count) return;
    if (self->ghosts_are_in_use) lower_barrier(self->b);
    VEC_EACH (slot, shown) show_edges(self, *slot);
    lower_barrier(self->b);
    self->ghosts_are_in_use = !patch_is_volume(self);
}

void patch_write_stage(patch *self, const plan_stage *stage, bool is_stored) {
    self->borrowed = (table){0};
    patch_hold_inputs(self, stage);
    find_slots(self, stage);
    show_ghosts(self);
    VEC_EACH (field, stage->outputs) self->fields[*field] = NEW(self->lowered->memory, held_field);
    patch_outputs outputs = is_stored ? patch_begin_outputs(self, stage) : (patch_outputs){0};
    for (self->row = 0; self->row < (int32_t)self->shape->rows; self->row++) {
        for (self->column = 0; self->column < columns_of(self); self->column++) compute_cell(self, stage, is_stored);
        if (is_stored) patch_store_row(self, stage, outputs, self->row);
    }
}

void patch_compute_stage(patch *self, const plan_stage *stage, bool is_stored) {
    self->is_settled = patch_settle_checks(self->lowered->memory, self->shape, stage, NULL);
    patch_write_stage(self, stage, is_stored);
}

held_field *patch_carry(const patch *self, ir_region loop, uint32_t field, const held_field *initial) {
    held_field *carried = NEW(self->lowered->memory, held_field);
    ir_layout layout = patch_layout(self, field);
    for (size_t row = 0; row < self->shape->rows; row++) {
        for (size_t i = 0; i < (size_t)layout.count * self->shape->columns; i++) {
            ir_type type = ir_stored_type(layout, i % layout.count);
            ir_value *value = initial ? initial->rows[row].items[i] : ir_int(self->b, type, 0);
            VEC_PUSH(self->lowered->memory, &carried->rows[row], ir_carry(self->b, loop, value));
        }
    }
    return carried;
}

void patch_yield(const patch *self, const held_field *held) {
    for (size_t row = 0; row < self->shape->rows; row++) lower_yield_all(self->lowered, held->rows[row]);
}

held_field *patch_take(const patch *self, uint32_t field, ir_value ***results) {
    held_field *held = NEW(self->lowered->memory, held_field);
    size_t length = (size_t)patch_layout(self, field).count * self->shape->columns;
    for (size_t row = 0; row < self->shape->rows; row++, *results += length)
        patch_append(self, &held->rows[row], (ir_list){*results, length, 0});
    return held;
}
