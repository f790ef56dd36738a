// patch_memory.c: a patch's loads and stores. Where the width is a multiple of PATCH_COLUMNS, a thread's row is one
// access; otherwise its cells are loaded one by one, and stored through workgroup memory.
#include "lower/gpu/patch_cells.h"

enum { MOST_GATHERED_BYTES = 32 << 10, LINE_BYTES = 128 };

static ir_value *row_start(const patch *self, size_t row) {
    ir_value *start = ir_binary(self->b, IR_MUL, self->rows[row].coord, self->width);
    return patch_is_volume(self) ? ir_binary(self->b, IR_ADD, start, self->plane_start) : start;
}

ir_value *patch_element(const patch *self, size_t column, size_t row) {
    return ir_binary(self->b, IR_ADD, row_start(self, row), self->columns[column].coord);
}

// The field as records of PATCH_COLUMNS elements.
static lower_records wide_records(const patch *self, uint32_t field) {
    lowering *lowered = self->lowered;
    ir_layout one = patch_layout(self, field);
    ir_part *parts = NEW_ARRAY(lowered->memory, ir_part, (size_t)one.count * PATCH_COLUMNS);
    for (uint32_t i = 0; i < one.count * PATCH_COLUMNS; i++)
        parts[i] =
            (ir_part){one.parts[i % one.count].storage, one.parts[i % one.count].offset + i / one.count * one.bytes};
    ir_layout wide = {parts, one.count * PATCH_COLUMNS, one.bytes * PATCH_COLUMNS};
    return lower_records_in(lowered, lower_buffer_array(lowered, lower_field_buffer(lowered, field), wide));
}

static ir_value *wide_index(const patch *self, size_t row) {
    return ir_binary_int(self->b, IR_UDIV, patch_element(self, 0, row), PATCH_COLUMNS);
}

held_field *patch_load(const patch *self, uint32_t field) {
    lowering *lowered = self->lowered;
    held_field *held = NEW(lowered->memory, held_field);
    for (size_t row = 0; row < self->shape->rows; row++) {
        ir_list loaded = {0};
        if (self->is_aligned) loaded = lower_load_all(lowered, wide_records(self, field), wide_index(self, row));
        for (size_t column = 0; column < PATCH_COLUMNS && !self->is_aligned; column++)
            patch_append(self, &loaded,
                         lower_load_all(lowered, lower_records_in(lowered, lower_field(lowered, field)),
                                        patch_element(self, column, row)));
        held->rows[row] = loaded;
    }
    return held;
}

held_field *patch_hold(patch *self, uint32_t field) {
    if (!self->fields[field]) self->fields[field] = patch_load(self, field);
    return self->fields[field];
}

void patch_prefetch(const patch *self, uint32_t field, ir_value *rows) {
    ir_builder *b = self->b;
    uint32_t bytes = patch_layout(self, field).bytes, lines = PATCH_WIDTH * bytes / LINE_BYTES;
    uint32_t height = self->shape->rows * self->threads.subgroups;
    ir_value *all_rows = lower_side(self->lowered, self->shape->stages[0]->domain, 1, IR_I32);
    for (uint32_t first = 0; first < lines * height; first += self->lowered->lanes) {
        ir_value *nth = ir_binary_int(b, IR_ADD, self->threads.thread, first),
                 *own = ir_binary_int(b, IR_UDIV, nth, lines);
        ir_value *row = ir_binary(b, IR_ADD, ir_binary(b, IR_ADD, self->origins[1], rows), own);
        ir_region if_real = ir_begin_if(
            b, ir_binary(b, IR_AND, ir_binary_int(b, IR_LT, own, height), ir_binary(b, IR_ULT, row, all_rows)));
        ir_value *element = ir_binary(b, IR_ADD, ir_binary(b, IR_MUL, row, self->width), self->origins[0]);
        ir_value *offset = lower_scaled(
            b, ir_convert(b, IR_I64, element), bytes,
            ir_convert(b, IR_I64, ir_binary_int(b, IR_MUL, ir_binary_int(b, IR_UREM, nth, lines), LINE_BYTES)));
        ir_emit(b, (ir_value){.op = IR_PREFETCH, .index = lower_field_buffer(self->lowered, field)}, &offset, 1);
        ir_end(b, if_real);
    }
}

static void store_directly(const patch *self, uint32_t field, size_t row) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    ir_list values = self->fields[field]->rows[row];
    for (size_t column = 0; column < (self->is_aligned ? 1 : PATCH_COLUMNS); column++) {
        ir_region if_owned =
            ir_begin_if(b, ir_binary(b, IR_AND, self->rows[row].is_owned, self->columns[column].is_owned));
        if (self->is_aligned)
            lower_store_all(lowered, wide_records(self, field), wide_index(self, row), values.items);
        else
            lower_store_field(lowered, field, patch_element(self, column, row),
                              patch_record(self, field, values, column).items);
        ir_end(b, if_owned);
    }
}

static bool is_gathered(const patch *self, uint32_t field) {
    return !self->is_aligned && gather_pays(patch_layout(self, field), PATCH_COLUMNS);
}

patch_outputs patch_begin_outputs(const patch *self, const plan_stage *stage) {
    lowering *lowered = self->lowered;
    uint32_t records = self->threads.subgroups * PATCH_WIDTH, bytes = 0;
    VEC_EACH (field, stage->outputs) bytes += is_gathered(self, *field) ? patch_layout(self, *field).bytes : 0;
    uint32_t room = MIN(lowered->target->shared_bytes / 5, MOST_GATHERED_BYTES);
    patch_outputs outputs = {MIN(bytes ? room / (records * bytes) : 0, self->shape->rows),
                             NEW_ARRAY(lowered->memory, gathering, stage->outputs.count)};
    for (size_t i = 0; i < stage->outputs.count && outputs.rows; i++)
        if (is_gathered(self, stage->outputs.items[i]))
            outputs.runs[i] = gather_begin(lowered, stage->outputs.items[i], records * outputs.rows, PATCH_COLUMNS);
    return outputs;
}

static ir_value *first_gathered(const patch *self, patch_outputs outputs, size_t row) {
    return lower_scaled(self->b, self->threads.subgroup, (int64_t)outputs.rows * PATCH_WIDTH,
                        ir_i32(self->b, (int64_t)(row % outputs.rows) * PATCH_WIDTH));
}

static void store_gathered(const patch *self, const gathering *run, ir_value *record, size_t row) {
    ir_builder *b = self->b;
    ir_value *lane = self->threads.lane, *length = ir_binary_int(b, IR_MUL, self->lengths[0], run->layout.count);
    ir_value *own = lower_scaled(b, ir_binary(b, IR_SUB, self->origins[0], self->firsts[0]), run->layout.count, lane);
    ir_value *element = ir_binary(b, IR_ADD, row_start(self, row), self->origins[0]);
    for (int64_t step = 0; step < (int64_t)PATCH_WIDTH * run->layout.count; step += TEAM_SUBGROUP) {
        ir_value *is_owned = ir_binary(b, IR_ULT, ir_binary_int(b, IR_ADD, own, step), length);
        gather_store(run, record, element, lane, step, ir_binary(b, IR_AND, self->rows[row].is_owned, is_owned));
    }
}

void patch_store_row(const patch *self, const plan_stage *stage, patch_outputs outputs, size_t row) {
    ir_builder *b = self->b;
    if (outputs.rows && row && row % outputs.rows == 0) lower_barrier(b);
    for (size_t i = 0; i < stage->outputs.count; i++) {
        uint32_t field = stage->outputs.items[i];
        if (!outputs.rows || !outputs.runs[i].held) {
            store_directly(self, field, row);
            continue;
        }
        for (size_t column = 0; column < PATCH_COLUMNS; column++) {
            ir_value *own = lower_scaled(b, self->threads.lane, PATCH_COLUMNS, ir_i32(b, (int64_t)column));
            gather_put(&outputs.runs[i], lower_sum(b, first_gathered(self, outputs, row), own),
                       patch_record(self, field, self->fields[field]->rows[row], column).items);
        }
    }
    if (!outputs.rows || ((row + 1) % outputs.rows && row + 1 < self->shape->rows)) return;
    lower_barrier(b);
    for (size_t earlier = row - row % outputs.rows; earlier <= row; earlier++)
        for (const gathering *run = outputs.runs; run < outputs.runs + stage->outputs.count; run++)
            if (run->held) store_gathered(self, run, first_gathered(self, outputs, earlier), earlier);
}
