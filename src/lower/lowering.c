// lowering.c: params, buffers and small pieces of code that every mode needs.
// Params and buffers are numbered in order of first use, so steps that differ only in their wiring give equal code.
#include "lower/lowering.h"

#include "lower/failure_key.h"
#include "lower/variant.h"
#include "passes/passes.h"

#include <string.h>

// More threads than this never finish, and more would not fit a failure's key.
#define MOST_ELEMENTS ((int64_t)1 << (LOWER_KEY_LEVEL_SHIFT - 1))

static uint32_t add_param(lowering *self, uint32_t scalar, ir_type type) {
    VEC_PUSH(self->memory, &self->step->params, (lower_param){scalar, type});
    return (uint32_t)self->step->params.count - 1;
}

// The number that `key` has, or PLAN_NONE for the caller to replace.
static uint32_t *number_for(lowering *self, table *numbers, const void *key, size_t size) {
    void **slot = table_slot(self->memory, numbers, key, size);
    if (!*slot) *slot = COPY_ARRAY(self->memory, uint32_t, &(uint32_t){PLAN_NONE}, 1);
    return *slot;
}

uint32_t lower_scalar_run(lowering *self, uint32_t first, uint32_t count, ir_type type) {
    uint32_t key[] = {first, count, type}, *param = number_for(self, &self->params, key, sizeof key);
    if (*param != PLAN_NONE) return *param;
    *param = (uint32_t)self->step->params.count;
    for (uint32_t i = 0; i < count; i++) add_param(self, first + i, type);
    return *param;
}

const ir_array *lower_scalar_table(lowering *self, plan_numbers scalars, ir_type type) {
    ir_array array = {.space = IR_SPACE_PARAMS,
                      .layout = ir_layout_of(type),
                      .length = (uint32_t)scalars.count,
                      .index = (uint32_t)self->step->params.count};
    VEC_EACH (scalar, scalars) add_param(self, *scalar, type);
    return ir_array_new(&self->code, array);
}

ir_value *lower_scalar(lowering *self, uint32_t scalar, ir_type type) {
    return ir_query(&self->code, IR_PARAM, type, lower_scalar_run(self, scalar, 1, type), 0);
}

ir_value *lower_side(lowering *self, uint32_t extent, uint32_t axis, ir_type type) {
    if (extent == LOWER_OWN_EXTENT) return lower_pass(self, self->own_sides[axis], type);
    return lower_scalar(self, plan_side_scalar(self->planned->graph, extent, axis), type);
}

ir_value *lower_host_scalar(lowering *self, uint32_t scalar, ir_type type) {
    return ir_convert(&self->host, IR_I64,
                      ir_query(&self->host, IR_PARAM, type, lower_scalar_run(self, scalar, 1, type), 0));
}

ir_value *lower_host_side(lowering *self, uint32_t extent, uint32_t axis) {
    if (extent == LOWER_OWN_EXTENT) return self->own_sides[axis];
    return lower_host_scalar(self, plan_side_scalar(self->planned->graph, extent, axis), IR_I64);
}

ir_value *lower_host_count(lowering *self, uint32_t extent) {
    ir_builder *b = &self->host;
    ir_value *count = ir_i64(b, 1), *most = ir_i64(b, MOST_ELEMENTS);
    for (uint32_t axis = 0; axis < IR_MAX_AXES; axis++) {
        ir_value *side = ir_binary_int(b, IR_MAX, lower_host_side(self, extent, axis), 0);
        ir_value *product = ir_binary(b, IR_MIN, ir_binary(b, IR_MUL, count, side), most);
        count = ir_select(b, ir_binary(b, IR_MUL_OVERFLOWS, count, side), most, product);
    }
    return count;
}

static uint32_t derive(lowering *self, ir_value *host_value, ir_type type) {
    uint64_t key[] = {(uintptr_t)host_value, type};
    uint32_t *param = number_for(self, &self->params, key, sizeof key);
    if (*param != PLAN_NONE) return *param;
    ir_yield(&self->host, ir_convert(&self->host, type, host_value));
    return *param = add_param(self, PLAN_NONE, type);
}

ir_value *lower_pass(lowering *self, ir_value *host_value, ir_type type) {
    if (ir_is_const(host_value)) return ir_int(&self->code, type, host_value->constant.i);
    return ir_query(&self->code, IR_PARAM, type, derive(self, host_value, type), 0);
}

ir_value *lower_opaque(lowering *self, int64_t number) {
    return ir_query(&self->code, IR_PARAM, IR_I32, derive(self, ir_i64(&self->host, number), IR_I32), 0);
}

ir_value *lower_task(lowering *self, ir_type type) {
    return ir_convert(&self->code, type, ir_query(&self->code, IR_TASK, IR_I64, 0, 0));
}

static uint32_t add_buffer(lowering *self, lower_buffer buffer) {
    VEC_PUSH(self->memory, &self->step->buffers, buffer);
    VEC_PUSH(self->memory, &self->arrays, NULL);
    return (uint32_t)self->step->buffers.count - 1;
}

uint32_t lower_field_buffer(lowering *self, uint32_t field) {
    uint32_t *buffer = number_for(self, &self->buffers, &field, sizeof field);
    if (*buffer == PLAN_NONE) *buffer = add_buffer(self, (lower_buffer){.field = field});
    return *buffer;
}

void lower_bind_field(lowering *self, uint32_t field, uint32_t buffer) {
    *number_for(self, &self->buffers, &field, sizeof field) = buffer;
}

uint32_t lower_temporary(lowering *self, ir_layout layout, ir_value *host_count) {
    uint32_t bytes = derive(self, ir_binary_int(&self->host, IR_MUL, host_count, layout.bytes), IR_I64);
    return add_buffer(self, (lower_buffer){.field = PLAN_NONE, .bytes = bytes});
}

const ir_array *lower_buffer_array(lowering *self, uint32_t buffer, ir_layout layout) {
    const ir_array **array = &self->arrays.items[buffer];
    if (!*array || !ir_layout_equal((*array)->layout, layout))
        *array = ir_array_new(&self->code, (ir_array){.space = IR_SPACE_BUFFER, .layout = layout, .index = buffer});
    return *array;
}

const ir_array *lower_field(lowering *self, uint32_t field) {
    return lower_buffer_array(self, lower_field_buffer(self, field), self->planned->shapes[field].layout);
}

const ir_array *lower_shared(lowering *self, ir_type type, uint32_t length) {
    return ir_shared(&self->code, ir_layout_of(type), length);
}

static bool note_access(const ir_value *op, void *context) {
    if (!ir_has_array(op->op) || op->array->space != IR_SPACE_BUFFER) return false;
    lower_buffer *buffer = &((lower_step *)context)->buffers.items[op->array->index];
    buffer->read |= op->op != IR_STORE;
    buffer->written |= op->op != IR_LOAD;
    return false;
}

void lower_note(lowering *self, const char *line) {
    self->notes.memory = self->memory;
    if (!strstr(text_string(&self->notes), line)) text_printf(&self->notes, "%s\n", line);
}

void lower_end_launch(lowering *self, ir_value *host_tasks) {
    const ir_function *code = ir_optimize(self->memory, self->code.function);
    if (!self->target->is_gpu) code = lower_choose_scalar(self->memory, code);
    if (self->host_is_done) host_tasks = ir_select(&self->host, self->host_is_done, ir_i64(&self->host, 0), host_tasks);
    lower_launch launch = {code,        derive(self, host_tasks, IR_I64), self->lanes,
                           self->block, text_string(&self->notes),        self->is_out_of_order};
    self->is_out_of_order = false;
    self->notes = (text_buffer){0};
    ir_any(&launch.code->body, note_access, self->step);
    VEC_PUSH(self->memory, &self->step->launches, launch);
    self->code = ir_builder_new(self->memory);
    VEC_EACH (array, self->arrays) *array = NULL;
}

lower_records lower_records_in(lowering *self, const ir_array *array) {
    return (lower_records){COPY_ARRAY(self->memory, const ir_array *, &array, 1), array->layout.count, false};
}

lower_records lower_shared_records(lowering *self, ir_layout layout, uint32_t length) {
    lower_records records = {NEW_ARRAY(self->memory, const ir_array *, layout.count), layout.count, true};
    for (size_t i = 0; i < layout.count; i++) records.arrays[i] = lower_shared(self, ir_stored_type(layout, i), length);
    return records;
}

ir_list lower_load_all(lowering *self, lower_records records, ir_value *index) {
    ir_list scalars = {0};
    for (uint32_t i = 0; i < records.count; i++)
        VEC_PUSH(self->memory, &scalars,
                 ir_load(&self->code, records.arrays[records.is_split ? i : 0], index, records.is_split ? 0 : i));
    return scalars;
}

void lower_store_all(lowering *self, lower_records records, ir_value *index, ir_value *const *scalars) {
    if (records.is_split) {
        for (size_t i = 0; i < records.count; i++) ir_store(&self->code, records.arrays[i], index, scalars[i]);
        return;
    }
    ir_value **operands = NEW_ARRAY(self->memory, ir_value *, records.count + 1);
    operands[0] = index;
    for (size_t i = 0; i < records.count; i++) operands[i + 1] = scalars[i];
    ir_emit(&self->code, (ir_value){.op = IR_STORE, .array = records.arrays[0]}, operands, records.count + 1);
}

void lower_store_field(lowering *self, uint32_t field, ir_value *index, ir_value *const *scalars) {
    lower_store_all(self, lower_records_in(self, lower_field(self, field)), index, scalars);
}

void lower_origin(lowering *self, ir_value *level, ir_value *element) {
    ir_builder *b = &self->code;
    ir_value *high = ir_binary_int(b, IR_SHL, ir_convert(b, IR_I64, level), LOWER_KEY_LEVEL_SHIFT);
    ir_value *key =
        ir_binary(b, IR_ADD, ir_convert(b, IR_I64, element), ir_binary_int(b, IR_ADD, high, LOWER_KEY_FIRST_ELEMENT));
    ir_emit(b, (ir_value){.op = IR_ORIGIN}, &key, 1);
}

ir_region lower_begin_in_order(lowering *self, ir_value *first, ir_value *end) {
    ir_region each = ir_begin_foreach(&self->code, first, end);
    each.op->index = IR_IN_ORDER;
    return each;
}

ir_region lower_begin_single(lowering *self) {
    return lower_begin_in_order(self, ir_i32(&self->code, 0), ir_i32(&self->code, 1));
}

ir_value *lower_accumulate(lowering *self, const ir_array *array, ir_value *index, uint32_t part, ir_combine how,
                           ir_value *value) {
    ir_value shape = {.op = IR_ACCUMULATE, .type = value->type, .index = how, .part = part, .array = array};
    return ir_emit(&self->code, shape, (ir_value *[]){index, value}, 2);
}

void lower_fill(lowering *self, const ir_array *array, ir_value *length, ir_value *value) {
    ir_region each = ir_begin_foreach(&self->code, ir_i32(&self->code, 0), length);
    ir_store(&self->code, array, ir_region_index(each), value);
    ir_end(&self->code, each);
}

void lower_store_once(lowering *self, const ir_array *cell, ir_value *value) {
    ir_region single = lower_begin_single(self);
    ir_store(&self->code, cell, ir_i32(&self->code, 0), value);
    ir_end(&self->code, single);
}

ir_value *lower_append(lowering *self, const ir_array *length) {
    ir_builder *b = &self->code;
    return ir_binary_int(b, IR_SUB, lower_accumulate(self, length, ir_i32(b, 0), 0, IR_COMBINE_SUM, ir_i32(b, 1)), 1);
}

void lower_prefetch(lowering *self, uint32_t field, ir_value *first, ir_value *count) {
    enum { LINE_BYTES = 64 };
    ir_builder *b = &self->code;
    int64_t bytes = self->planned->shapes[field].layout.bytes;
    ir_value *start = ir_binary_int(b, IR_MUL, ir_convert(b, IR_I64, first), bytes);
    ir_value *lines =
        lower_divide_up(b, ir_binary_int(b, IR_MUL, ir_convert(b, IR_I64, count), bytes), ir_i64(b, LINE_BYTES));
    ir_region each = lower_begin_in_order(self, ir_i64(b, 0), lines);
    ir_value *offset = ir_binary(b, IR_ADD, start, ir_binary_int(b, IR_MUL, ir_region_index(each), LINE_BYTES));
    ir_emit(b, (ir_value){.op = IR_PREFETCH, .index = lower_field_buffer(self, field)}, &offset, 1);
    ir_end(b, each);
}

ir_value *lower_combine(ir_builder *b, ir_combine how, ir_value *earlier, ir_value *later) {
    return how == IR_COMBINE_LAST ? later : ir_binary(b, ir_combine_op(how, later->type), earlier, later);
}

static ir_list new_list(lowering *self, size_t count) {
    return (ir_list){NEW_ARRAY(self->memory, ir_value *, count), count, count};
}

ir_list lower_combine_all(lowering *self, ir_combine how, ir_list earlier, ir_list later) {
    ir_list totals = new_list(self, MIN(earlier.count, later.count));
    for (size_t i = 0; i < totals.count; i++)
        totals.items[i] = lower_combine(&self->code, how, earlier.items[i], later.items[i]);
    return totals;
}

ir_list lower_select_all(lowering *self, ir_value *condition, ir_list yes, ir_list no) {
    ir_list chosen = new_list(self, MIN(yes.count, no.count));
    for (size_t i = 0; i < chosen.count; i++)
        chosen.items[i] = ir_select(&self->code, condition, yes.items[i], no.items[i]);
    return chosen;
}

ir_list lower_carry_all(lowering *self, ir_region loop, ir_list initial) {
    ir_list carried = {0};
    VEC_EACH (value, initial) VEC_PUSH(self->memory, &carried, ir_carry(&self->code, loop, *value));
    return carried;
}

void lower_yield_all(lowering *self, ir_list values) {
    VEC_EACH (value, values) ir_yield(&self->code, *value);
}

ir_list lower_identities(lowering *self, ir_layout layout, ir_combine how) {
    ir_list identities = {0};
    for (size_t i = 0; i < layout.count; i++) {
        ir_storage storage = layout.parts[i].storage;
        VEC_PUSH(self->memory, &identities,
                 ir_const(&self->code, ir_storages[storage].stored, ir_combine_identity_of(how, storage)));
    }
    return identities;
}

ir_value *lower_divide_up(ir_builder *b, ir_value *count, ir_value *size) {
    return ir_binary(b, IR_DIV, ir_binary(b, IR_ADD, count, ir_binary_int(b, IR_SUB, size, 1)), size);
}

ir_value *lower_round_up(ir_builder *b, ir_value *count, ir_value *size) {
    return ir_binary(b, IR_MUL, lower_divide_up(b, count, size), size);
}
