// lowering.h: what the lowerings of all modes build with. Two functions grow side by side: the setup, which sizes the
// launches on the host, and the launch that is being written.
#pragma once

#include "ir/builder.h"
#include "lower/lower.h"

#include "base/table.h"
#include "base/text.h"

#define LOWER_OWN_EXTENT (PLAN_NONE - 1) // one that the graph lacks, and the setup computes

typedef struct {
    arena *memory;
    const plan *planned;
    const lower_target *target;
    lower_step *step;
    ir_builder host, code;
    uint32_t lanes; // of the current launch
    lower_block block;
    bool is_out_of_order;             // see lower_launch
    ir_value *host_is_done;           // if it holds, the launches that follow are skipped. May be NULL
    text_buffer notes;                // of the current launch
    ir_value *own_sides[IR_MAX_AXES]; // of LOWER_OWN_EXTENT, in the setup
    table params, buffers;
    VEC(const ir_array *) arrays; // per buffer of the step, in the current launch
} lowering;

void lower_end_launch(lowering *self, ir_value *host_tasks); // and begins the next
void lower_note(lowering *self, const char *line);           // shown once, if the current launch runs

// Values of the setup are I64s.
ir_value *lower_host_scalar(lowering *self, uint32_t scalar, ir_type type);
ir_value *lower_host_side(lowering *self, uint32_t extent, uint32_t axis);
ir_value *lower_host_count(lowering *self, uint32_t extent);
ir_value *lower_host_slice_length(lowering *self, const plan_stage *stage, const ir_array *slice); // of a &mut one
ir_value *lower_pass(lowering *self, ir_value *host_value, ir_type type); // the same value, in the launch
ir_value *lower_opaque(lowering *self, int64_t number); // an I32 param, so that nothing is unrolled by it

ir_value *lower_scalar(lowering *self, uint32_t scalar, ir_type type);
uint32_t lower_scalar_run(lowering *self, uint32_t first, uint32_t count, ir_type type); // gives the first's param
const ir_array *lower_scalar_table(lowering *self, plan_numbers scalars, ir_type type);
ir_value *lower_side(lowering *self, uint32_t extent, uint32_t axis, ir_type type);
ir_value *lower_task(lowering *self, ir_type type);

// Buffers have numbers that last for the whole step, and arrays that last for one launch.
uint32_t lower_field_buffer(lowering *self, uint32_t field);
void lower_bind_field(lowering *self, uint32_t field, uint32_t buffer); // to a temporary, which stands in for it
uint32_t lower_temporary(lowering *self, ir_layout layout, ir_value *host_count);
const ir_array *lower_buffer_array(lowering *self, uint32_t buffer, ir_layout layout);
const ir_array *lower_field(lowering *self, uint32_t field);
const ir_array *lower_shared(lowering *self, ir_type type, uint32_t length);

// Values of several scalars, kept in one array of records or, to be faster in vectors, in an array for each scalar.
typedef struct {
    const ir_array **arrays;
    size_t count;
    bool is_split;
} lower_records;
lower_records lower_records_in(lowering *self, const ir_array *array);
lower_records lower_shared_records(lowering *self, ir_layout layout, uint32_t length);
ir_list lower_load_all(lowering *self, lower_records records, ir_value *index);
void lower_store_all(lowering *self, lower_records records, ir_value *index, ir_value *const *scalars);
void lower_store_field(lowering *self, uint32_t field, ir_value *index, ir_value *const *scalars);

// What gives the checks that follow their place among failures. Either value may be of any integer type.
void lower_origin(lowering *self, ir_value *level, ir_value *element);
ir_region lower_begin_in_order(lowering *self, ir_value *first, ir_value *end);
ir_region lower_begin_single(lowering *self); // in which to store something once
static inline ir_region lower_begin_bounded_loop(ir_builder *b, ir_value *count) {
    ir_region loop = ir_begin_loop(b, count);
    loop.op->part = IR_BOUNDED;
    return loop;
}
void lower_store_once(lowering *self, const ir_array *cell, ir_value *value);
void lower_fill(lowering *self, const ir_array *array, ir_value *length, ir_value *value);
// Adds one to a cell that holds a list's length. Returns the position that this element has got.
ir_value *lower_append(lowering *self, const ir_array *length);
ir_value *lower_accumulate(lowering *self, const ir_array *array, ir_value *index, uint32_t part, ir_combine how,
                           ir_value *value);
// Asks for `count` elements of a field from `first` on, which need not exist.
void lower_prefetch(lowering *self, uint32_t field, ir_value *first, ir_value *count);
ir_value *lower_combine(ir_builder *b, ir_combine how, ir_value *earlier, ir_value *later);
ir_list lower_combine_all(lowering *self, ir_combine how, ir_list earlier, ir_list later);
ir_list lower_select_all(lowering *self, ir_value *condition, ir_list yes, ir_list no);
ir_list lower_carry_all(lowering *self, ir_region loop, ir_list initial);
void lower_yield_all(lowering *self, ir_list values);
ir_list lower_identities(lowering *self, ir_layout layout, ir_combine how);
// In this task's turn, combines `own` into the one record of a buffer. Returns the total of the earlier tasks.
ir_list lower_pass_total_on(lowering *self, uint32_t buffer, ir_layout layout, ir_combine how, ir_list own);
ir_value *lower_divide_up(ir_builder *b, ir_value *count, ir_value *size);
ir_value *lower_round_up(ir_builder *b, ir_value *count, ir_value *size);
// x * scale + offset
static inline ir_value *lower_scaled(ir_builder *b, ir_value *x, int64_t scale, ir_value *offset) {
    return ir_binary(b, IR_ADD, ir_binary_int(b, IR_MUL, x, scale), offset);
}
// Gives the value that it found, unless `result` is IR_VOID.
static inline ir_value *lower_atomic(ir_builder *b, ir_type result, ir_combine how, const ir_array *array,
                                     ir_value *index, ir_value *value) {
    ir_value shape = {.op = IR_ATOMIC, .type = result, .index = how, .array = array};
    return ir_emit(b, shape, (ir_value *[]){index, value}, 2);
}

void lower_map(lowering *self, const plan_stage *stage);
void lower_tiles(lowering *lowered, const plan_step *step);
void lower_group(lowering *self, const plan_stage *stage);
void lower_reduce(lowering *self, const plan_stage *stage);
void lower_scan(lowering *self, const plan_stage *stage);
void lower_lines(lowering *self, const plan_stage *stage); // on a GPU too, as is the next
void lower_rank(lowering *self, const plan_stage *stage);  // or a scatter that sorts
void lower_prefix(lowering *self, const plan_stage *stage);
void lower_scatter(lowering *self, const plan_stage *stage);
void lower_compaction(lowering *lowered, const plan_stage *stage);
// Gives their starting values to the elements that a compaction has not reached. `total` holds how many it kept.
void lower_compaction_rest(lowering *lowered, const plan_stage *stage, uint32_t total);
void lower_grid(lowering *self, const plan_stage *stage);
// A grid kernel's body, with the integers that a loop would load again and again loaded before it.
const ir_function *lower_hoist_fixed_loads(arena *memory, const ir_function *body);
void lower_for_gpu(lowering *self, const plan_step *step);
