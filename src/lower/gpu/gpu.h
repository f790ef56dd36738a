// gpu.h: the lowerings that are a GPU's own. Maps, scans and most grid kernels share the CPU's.
#pragma once

#include "lower/walk.h"

enum { GPU_LANES = 256 }; // of a workgroup, unless a lowering has a reason for another number

void lower_gpu_chain(lowering *lowered, const plan_step *step);
void lower_gpu_group(lowering *lowered, const plan_stage *stage);
void lower_gpu_reduce(lowering *lowered, const plan_stage *stage);
void lower_gpu_prefix(lowering *lowered, const plan_stage *stage);
void lower_gpu_compaction(lowering *lowered, const plan_stage *stage);
void lower_gpu_grid(lowering *lowered, const plan_stage *stage);

// How many elements a thread should have under way: the greatest power of two, up to `most`, for which neither the code
// nor the registers that hold `bytes` for each grow too large.
uint32_t lower_gpu_depth(const lowering *self, uint32_t most, size_t ops, size_t bytes);
lower_place lower_place_at(lowering *self, uint32_t extent, uint32_t axes, ir_value *element);

typedef struct {
    ir_value *column, *row;
} lower_cell;
// The task's place, as I32s, among tasks that lie in rows of this length.
lower_cell lower_task_cell(lowering *self, ir_value *host_across);

ir_value *lower_sum(ir_builder *b, ir_value *x, ir_value *y); // with the constants of both added last
// x * scale + offset
static inline ir_value *lower_scaled(ir_builder *b, ir_value *x, int64_t scale, ir_value *offset) {
    return ir_binary(b, IR_ADD, ir_binary_int(b, IR_MUL, x, scale), offset);
}
static inline ir_list lower_list_of(lowering *self, ir_value *value) {
    return (ir_list){COPY_ARRAY(self->memory, ir_value *, &value, 1), 1, 1};
}
static inline void lower_barrier(ir_builder *b) { ir_emit(b, (ir_value){.op = IR_BARRIER}, NULL, 0); }
// A barrier that tells whether the condition holds in any thread.
static inline ir_value *lower_vote(ir_builder *b, ir_value *condition) {
    return ir_emit(b, (ir_value){.op = IR_BARRIER, .type = IR_BOOL}, &condition, 1);
}
// Gives the value that it found, unless `result` is IR_VOID.
static inline ir_value *lower_atomic(ir_builder *b, ir_type result, ir_combine how, const ir_array *array,
                                     ir_value *index, ir_value *value) {
    ir_value shape = {.op = IR_ATOMIC, .type = result, .index = how, .array = array};
    return ir_emit(b, shape, (ir_value *[]){index, value}, 2);
}
static inline ir_region lower_begin_bounded_loop(ir_builder *b, ir_value *count) {
    ir_region loop = ir_begin_loop(b, count);
    loop.op->part = IR_BOUNDED;
    return loop;
}
