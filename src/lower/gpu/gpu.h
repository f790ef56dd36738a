// gpu.h: the lowerings that are a GPU's own. Scans and most grid kernels share the CPU's.
#pragma once

#include "lower/walk.h"
#include "passes/rewrite.h"

enum { GPU_LANES = 256 };           // of a workgroup, unless a lowering has a reason for another number
enum { GPU_RESIDENT_LANES = 2048 }; // about as many as a multiprocessor holds

enum { GPU_MOST_OPS_A_THREAD = 1000 }; // for which it takes several elements
enum { GPU_HELPERS = 16 };             // threads of one element; see lower_share_trips()
enum { GPU_FEWEST_TURNED_TRIPS = 16 }; // see lower_turn_rows()

void lower_gpu_map(lowering *lowered, const plan_stage *stage);
void lower_gpu_chain(lowering *lowered, const plan_step *step);
void lower_gpu_group(lowering *lowered, const plan_stage *stage);
void lower_gpu_reduce(lowering *lowered, const plan_stage *stage);
void lower_gpu_prefix(lowering *lowered, const plan_stage *stage);
void lower_gpu_compaction(lowering *lowered, const plan_stage *stage);
void lower_gpu_grid(lowering *lowered, const plan_stage *stage);

// A grid kernel's body with those shared arrays padded whose accesses would fall in few banks.
const ir_function *lower_gpu_pad_shared(lowering *lowered, const ir_function *body);
// Where a record lies in an array with a gap after every 2^shift.
static inline ir_value *lower_padded(ir_builder *b, ir_value *index, int shift) {
    return ir_binary(b, IR_ADD, index, ir_binary_int(b, IR_USHR, index, shift));
}

// How many elements a thread should have under way: the greatest power of two, up to `most`, for which neither the code
// nor the registers that hold `bytes` for each grow too large.
uint32_t lower_gpu_depth(const lowering *self, uint32_t most, size_t ops, size_t bytes);
size_t lower_widest_read(const lowering *self, const ir_function *body); // the bytes of a record; at least 1
lower_place lower_place_at(lowering *self, uint32_t extent, uint32_t axes, ir_value *element);
// The same without a division, for an element that is known to lie in the extent.
lower_place lower_place_within(lowering *self, uint32_t extent, uint32_t axes, ir_value *element);

// The context of a place in a tile that has room for its walk's `gathered_bytes`. Its visit may use barriers.
typedef struct {
    ir_value *column, *row; // I32s
    uint32_t width, height;
} lower_tile_place;

typedef struct {
    ir_value *column, *row;
} lower_cell;
// The task's place, as I32s, among tasks that lie in rows of this length.
lower_cell lower_task_cell(lowering *self, ir_value *host_across);

lower_cell lower_cell_of(lowering *self, ir_value *number, ir_value *host_across); // of an I32 that is not negative

// Copies an UNTIL in a loop that gains barriers: threads may see the flag at different times.
bool lower_leave_together(rewriter *r, const ir_value *until);
// Copies a foreach, with its index in `thread` meanwhile and NULL after. Returns the copy.
ir_value *lower_copy_foreach(rewriter *r, const ir_value *foreach, ir_value **thread);
// Copies an op under a condition. Otherwise it gives zeros.
void lower_copy_if(rewriter *r, const ir_value *op, ir_value *condition);
bool lower_only_reads(const ir_block *code, const ir_array *array); // a buffer that the code does not write
ir_value *lower_sum(ir_builder *b, ir_value *x, ir_value *y);       // with the constants of both added last
static inline ir_value *lower_is_at_least(ir_builder *b, ir_value *number, int64_t least) {
    return ir_binary(b, IR_LE, ir_int(b, number->type, least), number);
}
// How many it takes to hold a count that is not negative. It is unsigned, so the count may be as large as its type
// allows.
static inline ir_value *lower_batches(ir_builder *b, ir_value *count, int64_t size) {
    return ir_binary_int(b, IR_UDIV, ir_binary_int(b, IR_ADD, count, size - 1), size);
}
static inline ir_list lower_list_of(lowering *self, ir_value *value) {
    return (ir_list){COPY_ARRAY(self->memory, ir_value *, &value, 1), 1, 1};
}
static inline void lower_load_early(ir_list values) { // those that are loads
    VEC_EACH (value, values)
        if ((*value)->op == IR_LOAD) (*value)->index = IR_EARLY;
}
static inline void lower_barrier(ir_builder *b) { ir_emit(b, (ir_value){.op = IR_BARRIER}, NULL, 0); }
// A barrier that tells whether the condition holds in any thread.
static inline ir_value *lower_vote(ir_builder *b, ir_value *condition) {
    return ir_emit(b, (ir_value){.op = IR_BARRIER, .type = IR_BOOL}, &condition, 1);
}
