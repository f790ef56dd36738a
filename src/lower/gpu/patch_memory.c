// patch_memory.c: a patch's loads and stores. Where the width is a multiple of a thread's columns, its row is one
// access; otherwise its cells are loaded one by one, and stored through workgroup memory.
#include "lower/gpu/patch_cells.h"

enum { MOST_GATHERED_BYTES = 32 << 10, LINE_BYTES = 128, WORD_BYTES = 4 };

static ir_value *row_start(const patch *self, size_t row) {
    ir_value *start = ir_binary(self->b, IR_MUL, self->rows[row].coord, self->width);
    return patch_is_volume(self) ? ir_binary(self->b, IR_ADD, start, self->plane_start) : start;
}

ir_value *patch_element(const patch *self, size_t column, size_t row) {
    return ir_binary(self->b, IR_ADD, row_start(self, row), self->columns[column].coord);
}

// The field as records that are each a thread's row.
static lower_records wide_records(const patch *self, uint32_t field) {
    lowering *lowered = self->lowered;
    ir_layout one = patch_layout(self, field);
    ir_part *parts = NEW_ARRAY(lowered->memory, ir_part, (size_t)one.count * self->shape->columns);
    for (uint32_t i = 0; i < one.count * self->shape->columns; i++)
        parts[i] =
            (ir_part){one.parts[i % one.count].storage, one.parts[i % one.count].offset + i / one.count * one.bytes};
    ir_layout wide = {parts, one.count * self->shape->columns, one.bytes * self->shape->columns};
    return lower_records_in(lowered, lower_buffer_array(lowered, lower_field_buffer(lowered, field), wide));
}

static ir_value *wide_index(const patch *self, size_t row) {
    return ir_binary_int(self->b, IR_UDIV, patch_element(self, 0, row), self->shape->columns);
}

static ir_value *part_of_word(ir_builder *b, ir_value *word, ir_storage storage, uint32_t offset) {
    ir_storage_info info = ir_storages[storage];
    int64_t bits = 8 * (int64_t)info.bytes, above = 32 - bits - 8 * (int64_t)offset;
    if (info.is_signed) return ir_binary_int(b, IR_SHR, ir_binary_int(b, IR_SHL, word, above), 32 - bits);
    ir_value *value = ir_binary_int(b, IR_AND, ir_binary_int(b, IR_USHR, word, 8 * (int64_t)offset), (1 << bits) - 1);
    return info.stored == IR_BOOL ? ir_binary_int(b, IR_NE, value, 0) : value;
}

static bool is_loaded_in_words(const patch *self, ir_layout layout) {
    for (size_t i = 0; i < layout.count; i++)
        if (ir_storages[layout.parts[i].storage].bytes >= WORD_BYTES) return false;
    return !self->shape->wraps[0] && layout.bytes % WORD_BYTES && layout.bytes * self->shape->columns % WORD_BYTES == 0;
}

// A row of narrow scalars is cut from the aligned words that it touches. The last is its last again if it needs no
// more.
static ir_list load_in_words(const patch *self, uint32_t field, size_t row) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    ir_layout layout = patch_layout(self, field);
    const ir_array *words = lower_buffer_array(lowered, lower_field_buffer(lowered, field), ir_layout_of(IR_I32));
    uint32_t count = layout.bytes * self->shape->columns / WORD_BYTES;
    ir_value *start = ir_binary_int(b, IR_MUL, ir_convert(b, IR_I64, patch_element(self, 0, row)), layout.bytes);
    ir_value *first = ir_binary_int(b, IR_USHR, start, 2),
             *shift = ir_binary_int(b, IR_MUL, ir_binary_int(b, IR_AND, start, WORD_BYTES - 1), 8);
    ir_value *last = ir_binary_int(b, IR_USHR, ir_binary_int(b, IR_ADD, start, count * WORD_BYTES - 1), 2);
    ir_value **own = NEW_ARRAY(b->memory, ir_value *, count), *low = ir_load(b, words, first, 0);
    for (uint32_t i = 0; i < count; i++) {
        ir_value *high = ir_load(b, words, i + 1 < count ? ir_binary_int(b, IR_ADD, first, i + 1) : last, 0);
        ir_value *both = ir_binary(b, IR_OR, ir_binary_int(b, IR_SHL, ir_cast(b, IR_ZERO_EXTEND, IR_I64, high), 32),
                                   ir_cast(b, IR_ZERO_EXTEND, IR_I64, low));
        own[i] = ir_convert(b, IR_I32, ir_binary(b, IR_USHR, both, shift));
        low = high;
    }
    ir_list scalars = {0};
    for (uint32_t i = 0; i < layout.count * self->shape->columns; i++) {
        ir_part part = layout.parts[i % layout.count];
        uint32_t offset = i / layout.count * layout.bytes + part.offset;
        VEC_PUSH(b->memory, &scalars, part_of_word(b, own[offset / WORD_BYTES], part.storage, offset % WORD_BYTES));
    }
    return scalars;
}

// A volume's threads have no registers to spare for this.
static bool is_loaded_askew(const patch *self, ir_layout layout) {
    bool is_one_access = layout.bytes == WORD_BYTES || layout.bytes == 2 * WORD_BYTES;
    return is_one_access && !self->shape->wraps[0] && !patch_is_volume(self);
}

// Lanes that load the same column of their rows meet in a few of the cache's banks. So those that would meet start at
// different columns, and each puts its records in order afterwards.
static ir_list load_askew(const patch *self, uint32_t field, size_t row) {
    lowering *lowered = self->lowered;
    ir_builder *b = self->b;
    uint32_t columns = self->shape->columns;
    ir_value *skew =
        ir_binary_int(b, IR_UDIV, self->threads.lane, LINE_BYTES / columns / patch_layout(self, field).bytes);
    ir_list loaded = {0};
    for (uint32_t nth = 0; nth < columns; nth++) {
        ir_value *column = ir_binary_int(b, IR_UREM, ir_binary_int(b, IR_ADD, skew, nth), columns);
        ir_value *element =
            ir_binary(b, IR_ADD, row_start(self, row), ir_binary(b, IR_ADD, self->columns[0].coord, column));
        patch_append(self, &loaded,
                     lower_load_all(lowered, lower_records_in(lowered, lower_field(lowered, field)), element));
    }
    for (uint32_t step = 1; step < columns; step *= 2) {
        ir_list turned = {0};
        for (uint32_t column = 0; column < columns; column++)
            patch_append(self, &turned, patch_record(self, field, loaded, (column + columns - step) % columns));
        loaded =
            lower_select_all(lowered, ir_binary_int(b, IR_NE, ir_binary_int(b, IR_AND, skew, step), 0), turned, loaded);
    }
    return loaded;
}

static ir_list load_row(const patch *self, uint32_t field, size_t row) {
    lowering *lowered = self->lowered;
    if (self->is_aligned) return lower_load_all(lowered, wide_records(self, field), wide_index(self, row));
    if (is_loaded_in_words(self, patch_layout(self, field))) return load_in_words(self, field, row);
    if (is_loaded_askew(self, patch_layout(self, field))) return load_askew(self, field, row);
    ir_list loaded = {0};
    for (size_t column = 0; column < self->shape->columns; column++)
        patch_append(self, &loaded,
                     lower_load_all(lowered, lower_records_in(lowered, lower_field(lowered, field)),
                                    patch_element(self, column, row)));
    return loaded;
}

held_field *patch_load(const patch *self, uint32_t field) {
    held_field *held = NEW(self->lowered->memory, held_field);
    for (size_t row = 0; row < self->shape->rows; row++) held->rows[row] = load_row(self, field, row);
    return held;
}

held_field *patch_hold(patch *self, uint32_t field) {
    if (!self->fields[field]) self->fields[field] = patch_load(self, field);
    return self->fields[field];
}

void patch_prefetch(const patch *self, uint32_t field, ir_value *rows) {
    ir_builder *b = self->b;
    uint32_t bytes = patch_layout(self, field).bytes, lines = patch_width(self->shape) * bytes / LINE_BYTES;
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
    for (size_t column = 0; column < (self->is_aligned ? 1 : self->shape->columns); column++) {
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
    return !self->is_aligned && gather_pays(patch_layout(self, field), self->shape->columns);
}

patch_outputs patch_begin_outputs(const patch *self, const plan_stage *stage) {
    lowering *lowered = self->lowered;
    uint32_t records = self->threads.subgroups * patch_width(self->shape), bytes = 0;
    VEC_EACH (field, stage->outputs) bytes += is_gathered(self, *field) ? patch_layout(self, *field).bytes : 0;
    uint32_t room = MIN(lowered->target->shared_bytes / 5, MOST_GATHERED_BYTES) / patch_storing_stages(self->shape);
    patch_outputs outputs = {MIN(bytes ? room / (records * bytes) : 0, self->shape->rows),
                             NEW_ARRAY(lowered->memory, gathering, stage->outputs.count)};
    for (size_t i = 0; i < stage->outputs.count && outputs.rows; i++)
        if (is_gathered(self, stage->outputs.items[i]))
            outputs.runs[i] =
                gather_begin(lowered, stage->outputs.items[i], records * outputs.rows, self->shape->columns);
    return outputs;
}

static ir_value *first_gathered(const patch *self, patch_outputs outputs, size_t row) {
    return lower_scaled(self->b, self->threads.subgroup, (int64_t)outputs.rows * patch_width(self->shape),
                        ir_i32(self->b, (int64_t)(row % outputs.rows) * patch_width(self->shape)));
}

static void store_gathered(const patch *self, const gathering *run, ir_value *record, size_t row) {
    ir_builder *b = self->b;
    ir_value *lane = self->threads.lane, *length = ir_binary_int(b, IR_MUL, self->lengths[0], run->layout.count);
    ir_value *own = lower_scaled(b, ir_binary(b, IR_SUB, self->origins[0], self->firsts[0]), run->layout.count, lane);
    ir_value *element = ir_binary(b, IR_ADD, row_start(self, row), self->origins[0]);
    ir_region if_owned = ir_begin_if(b, self->rows[row].is_owned);
    for (int64_t step = 0; step < (int64_t)patch_width(self->shape) * run->layout.count; step += TEAM_SUBGROUP) {
        ir_value *is_owned = ir_binary(b, IR_ULT, ir_binary_int(b, IR_ADD, own, step), length);
        gather_store(run, record, element, lane, step, is_owned);
    }
    ir_end(b, if_owned);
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
        for (size_t column = 0; column < self->shape->columns; column++) {
            ir_value *own = lower_scaled(b, self->threads.lane, self->shape->columns, ir_i32(b, (int64_t)column));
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
