// emit.h: the vectoriser. A foreach runs several vectors of elements at once, its parts, so that one hides another's
// latency. A value that does not vary stays a scalar, and control that varies becomes a mask.
// Wherever memory is touched at least one lane of some part is active, so an address that does not vary is valid.
#pragma once

#include "analysis/interval.h"
#include "analysis/lanes.h"
#include "backend/cpu/call.h"

#include <llvm-c/Core.h>

enum { CPU_MOST_PARTS = 16, CPU_MOST_LANES = 64, CPU_SPILL_SLOTS = 4, CPU_LARGEST_OFFSET = 1 << 20 };

enum { CPU_WIDEST_SPAN = 16 }; // in vectors: beyond it, shuffling costs more than going lane by lane

enum { CPU_SLOT_BYTES = 128 /* the widest vector of I64s */ };

// On either side of the scratch arrays, room for the widest span that a load may pass them by. The spill slots are in
// it.
enum { CPU_SLACK_BYTES = (CPU_WIDEST_SPAN + 2) * CPU_SLOT_BYTES };

// One part of a value. All but `vector` is extra knowledge that lets an access avoid a gather.
typedef struct cpu_lanes {
    LLVMValueRef vector;
    // If `offsets` is set, lane i is base + offsets[i], and `alignment` is a power of two that divides the base.
    LLVMValueRef base;
    const int32_t *offsets;
    uint64_t alignment;
    // If set, the base is this plus the emitter's `done`, so an address is a pointer that is set up once, plus a
    // counter.
    LLVMValueRef fixed;
    // If set, the lanes of this mask are base, base + 1 and so on.
    LLVMValueRef packed_by;
    // If set, the pattern that the lanes follow while the scalar `guard` holds: an index that its clamp leaves alone.
    const struct cpu_lanes *likely;
    LLVMValueRef guard;
    bool is_near; // likely to rise, or to fall, from lane to lane by at most 1
} cpu_lanes;

typedef struct {
    LLVMValueRef scalar;
    cpu_lanes *parts;
    bool is_early;             // a load that was emitted with an earlier one of the same record
    bool is_idle_clamp;        // most likely, being that of an address
    struct cpu_window *window; // of a load that is yet to be taken from one; see slide.h
    int32_t tap_offset;
    const ir_value *walker;    // of an access: the loop with whose trips its index rises by one
    const struct cpu_run *run; // of a store that waits for its neighbours; see runs.c
} cpu_value;

// NULL where all lanes are active.
typedef struct {
    LLVMValueRef parts[CPU_MOST_PARTS];
} cpu_mask;

typedef struct {
    arena *memory;
    const cpu_target *target;
    unsigned lanes, parts;
    unsigned narrow_bits; // if not 0, the width of the integers that vary, and `lanes` is that much larger
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef b;
    LLVMValueRef function, call, task, scratch, least, streaming_bits;
    uint32_t value_count, foreach_count;
    const bool *varies;
    const uint32_t *uses;
    const interval *intervals;    // whatever the params
    cpu_value *values;            // by id
    LLVMValueRef *arrays;         // their addresses, by id
    bool *is_loaded, *is_written; // per array
    bool in_vectors;              // in a foreach whose elements run at once
    bool is_rare;                 // that foreach
    bool may_stream, may_look_ahead;
    LLVMValueRef done; // the elements of the foreach, or of its row, before this trip; an I64
    cpu_mask mask;
    const struct cpu_cycle *loop, *outer_loop; // the innermost; that around the foreach
    const struct cpu_cycle *agreeing;          // the loop to leave when lanes disagree; see agree.c
    const ir_value *element;                   // the index of the foreach
    const ir_lanes *known;                     // set while a foreach is written out, with `done` a constant
    size_t unrolled_ops, column_parts;         // of the launch so far
    size_t column_blocks;                      // of the foreach
} cpu_emitter;

// values.c. Types follow their model: a vector if it is one.
LLVMTypeRef cpu_int_type(const cpu_emitter *e, unsigned bits);
LLVMTypeRef cpu_scalar_type(const cpu_emitter *e, ir_type type);
LLVMTypeRef cpu_vector_type(const cpu_emitter *e, ir_type type);
LLVMTypeRef cpu_like(LLVMValueRef model, LLVMTypeRef scalar);
bool cpu_is_vector(LLVMValueRef value);
unsigned cpu_element_bits(LLVMValueRef value); // of integers
LLVMValueRef cpu_i32(const cpu_emitter *e, int64_t number);
LLVMValueRef cpu_int_like(LLVMValueRef model, int64_t number);
LLVMValueRef cpu_real_like(LLVMValueRef model, double number);
int32_t *cpu_counting(const cpu_emitter *e, int32_t first, int32_t step, size_t count);
LLVMValueRef cpu_int_vector(const cpu_emitter *e, LLVMTypeRef scalar, const int32_t *numbers, size_t count);
LLVMValueRef cpu_iota(const cpu_emitter *e, LLVMTypeRef scalar, unsigned count);
LLVMValueRef cpu_splat(const cpu_emitter *e, LLVMValueRef scalar, unsigned count);
LLVMValueRef cpu_shuffle(const cpu_emitter *e, LLVMValueRef x, LLVMValueRef y, const int32_t *picks, size_t count);
LLVMValueRef cpu_concatenate(const cpu_emitter *e, LLVMValueRef *vectors, size_t count); // spoils `vectors`
LLVMValueRef cpu_intrinsic(const cpu_emitter *e, const char *name, LLVMTypeRef *overloads, size_t overload_count,
                           LLVMValueRef *args, size_t count);
LLVMValueRef cpu_overloaded(const cpu_emitter *e, const char *name, LLVMValueRef *args, size_t count); // on args[0]
LLVMValueRef cpu_byte_offset(const cpu_emitter *e, LLVMValueRef pointer, int64_t bytes);
LLVMValueRef cpu_load(const cpu_emitter *e, LLVMTypeRef type, LLVMValueRef pointer); // at any alignment
LLVMValueRef cpu_store(const cpu_emitter *e, LLVMValueRef value, LLVMValueRef pointer);
LLVMValueRef cpu_annotate(const cpu_emitter *e, LLVMValueRef instruction, const char *kind, LLVMMetadataRef *items,
                          size_t count);
void cpu_prefetch(const cpu_emitter *e, LLVMValueRef address, bool is_soon);

LLVMValueRef cpu_constant(const cpu_emitter *e, ir_type type, ir_scalar value);
LLVMValueRef cpu_constant_array(const cpu_emitter *e, const char *name, LLVMValueRef *entries, size_t count);
LLVMValueRef cpu_load_stored(const cpu_emitter *e, ir_storage storage, LLVMValueRef address);

static inline bool cpu_varies(const cpu_emitter *e, const ir_value *value) { return e->varies[value->id]; }
LLVMValueRef cpu_scalar(const cpu_emitter *e, const ir_value *value);
LLVMValueRef cpu_broadcast(const cpu_emitter *e, ir_type type, LLVMValueRef scalar);
LLVMValueRef cpu_vector(const cpu_emitter *e, const ir_value *value, unsigned part); // broadcast if it does not vary
cpu_lanes *cpu_define_parts(const cpu_emitter *e, const ir_value *value);
// A value has a slot for each part if it varies, and one otherwise. Set slot 0 first.
unsigned cpu_slot_count(const cpu_emitter *e, const ir_value *holder);
LLVMValueRef cpu_get_slot(const cpu_emitter *e, const ir_value *holder, const ir_value *value, unsigned slot);
void cpu_set_slot(const cpu_emitter *e, const ir_value *holder, unsigned slot, LLVMValueRef value);

// masks.c. A vector of Bools has the width that suits the target; a condition is LLVM's i1.
LLVMValueRef cpu_to_condition(const cpu_emitter *e, LLVMValueRef bools);
LLVMValueRef cpu_from_condition(const cpu_emitter *e, LLVMValueRef condition);
LLVMValueRef cpu_mask_and(const cpu_emitter *e, LLVMValueRef mask, LLVMValueRef bools);
LLVMValueRef cpu_mask_or_all(const cpu_emitter *e, LLVMValueRef mask);
LLVMValueRef cpu_mask_bits(const cpu_emitter *e, LLVMValueRef mask); // an i32, with lane 0 lowest
LLVMValueRef cpu_all_active(const cpu_emitter *e, LLVMValueRef mask);
LLVMValueRef cpu_any_active(const cpu_emitter *e, const cpu_mask *mask);
LLVMValueRef cpu_blend(const cpu_emitter *e, LLVMValueRef mask, LLVMValueRef active, LLVMValueRef inactive);

typedef enum { CPU_EITHER, CPU_LIKELY, CPU_UNLIKELY } cpu_odds;
// A two-way branch, written as: cpu_fork(), the first way, cpu_fork_else(), the second way, cpu_join(), cpu_merge()s.
typedef struct {
    LLVMBasicBlockRef second, join, ends[2];
} cpu_branch;
LLVMBasicBlockRef cpu_new_block(const cpu_emitter *e);
cpu_branch cpu_fork(const cpu_emitter *e, LLVMValueRef condition, cpu_odds odds);
void cpu_fork_else(const cpu_emitter *e, cpu_branch *branch);
void cpu_join(const cpu_emitter *e, cpu_branch *branch);
LLVMValueRef cpu_merge(const cpu_emitter *e, cpu_branch *branch, LLVMValueRef first, LLVMValueRef second);

// A loop, written as: cpu_begin_cycle(), its phis, tests and work, cpu_close_phi() for each phi, cpu_end_cycle().
typedef struct cpu_cycle {
    LLVMBasicBlockRef before, head, exit;
} cpu_cycle;
cpu_cycle cpu_begin_cycle(const cpu_emitter *e);
LLVMValueRef cpu_open_phi(const cpu_emitter *e, cpu_cycle *cycle, LLVMValueRef initial);
void cpu_continue_if(const cpu_emitter *e, const cpu_cycle *cycle, LLVMValueRef condition);
void cpu_close_phi(const cpu_emitter *e, LLVMValueRef phi, LLVMValueRef next);
void cpu_end_cycle(const cpu_emitter *e, const cpu_cycle *cycle);

// arithmetic.c. The operands, `v`, are all scalars or all vectors, except for a select's condition and a divisor.
LLVMValueRef cpu_compute(const cpu_emitter *e, ir_op op, ir_type from, ir_type to, LLVMValueRef *v);
// Vectors that are negative where a sum, or a difference, overflows.
LLVMValueRef cpu_overflow_signs(const cpu_emitter *e, bool adds, LLVMValueRef x, LLVMValueRef y);

// divide.c. `y` may be a scalar beside a vector.
LLVMValueRef cpu_divide(const cpu_emitter *e, ir_op op, LLVMValueRef x, LLVMValueRef y);

// narrow.c
unsigned cpu_narrowest_bits(const cpu_emitter *e, const ir_block *body); // that a foreach can run in
LLVMValueRef cpu_compute_narrow(const cpu_emitter *e, const ir_value *op, LLVMValueRef *v);

// pattern.c
// The base is that of part 0.
cpu_lanes cpu_consecutive(const cpu_emitter *e, LLVMValueRef base, unsigned part, uint64_t alignment);
cpu_lanes cpu_with_offsets(const cpu_emitter *e, ir_type type, const int32_t *offsets); // from the base 0
bool cpu_is_flat(const cpu_emitter *e, const cpu_lanes *lanes); // a pattern with one value in all lanes
LLVMValueRef cpu_first_lane(const cpu_emitter *e, const cpu_lanes *lanes);
uint64_t cpu_known_alignment(const ir_value *value);
interval cpu_offset_range(const cpu_emitter *e, const cpu_lanes *lanes);
// Its offsets, and those that the other parts would have if they were consecutive, so that all parts test one thing.
interval cpu_reach_of_parts(const cpu_emitter *e, const cpu_lanes *lanes, unsigned part);
// Fills in what is known of one part of a pure op. Returns whether that gave it its vector.
bool cpu_find_pattern(const cpu_emitter *e, const ir_value *op, unsigned part, cpu_lanes *result);
cpu_lanes cpu_moved_by(const cpu_emitter *e, cpu_lanes pattern, LLVMValueRef distance);
bool cpu_follow_pattern(const cpu_emitter *e, const ir_value *op, const cpu_lanes *v, cpu_lanes *result); // if it can

// guess.c. `v` has a pure op's operands.
void cpu_guess_pattern(const cpu_emitter *e, const ir_value *op, unsigned part, const cpu_lanes *v, cpu_lanes *result);
// Whether a pattern lies within two scalars and an I32, in all parts. Either bound may be NULL.
LLVMValueRef cpu_lies_between(const cpu_emitter *e, const cpu_lanes *pattern, unsigned part, LLVMValueRef low,
                              LLVMValueRef high);

// shifts.c: sets the likely pattern of a float address that has one.
void cpu_guess_shift(const cpu_emitter *e, const ir_value *op, unsigned part, cpu_lanes *result);

// any.c
LLVMValueRef cpu_holds_for_any(const cpu_emitter *e, const ir_value *condition);

// unroll.c
bool cpu_unrolls(cpu_emitter *e, const ir_lanes *known, const ir_block *body, unsigned *parts);
bool cpu_emit_known(const cpu_emitter *e, const ir_value *op, unsigned part, cpu_lanes *result); // if it is

// columns.c
ir_list cpu_find_columns(const cpu_emitter *e, const ir_value *loop); // the accesses in it that walk along rows

// clamps.c
void cpu_find_idle_clamps(cpu_emitter *e, const ir_block *body);
LLVMValueRef cpu_clamp_by_branch(const cpu_emitter *e, const ir_value *op);

// agree.c
const bool *cpu_varying_in_agreement(const cpu_emitter *e, const ir_value *loop); // NULL if that would gain nothing
bool cpu_counts_by_position(const cpu_emitter *e, const ir_value *loop);          // and its lanes part in no other way
LLVMValueRef cpu_agreed_count(const cpu_emitter *e, const ir_value *count); // the trips that all active lanes make
void cpu_emit_agreed_test(cpu_emitter *e, const ir_value *op);
static inline bool cpu_is_agreed_test(const cpu_emitter *e, const ir_value *op) {
    return e->agreeing && ir_is_pure(op->op) && op->operand_count == 2 && !cpu_varies(e, op)
           && (cpu_varies(e, op->operands[0]) || cpu_varies(e, op->operands[1]));
}

// foreach.c. See cpu_lanes for `fixed` and `alignment`; `count` is an I64.
void cpu_number_lanes(const cpu_emitter *e, const ir_value *index, LLVMValueRef first, LLVMValueRef fixed,
                      uint64_t alignment);
void cpu_mask_lanes_below(cpu_emitter *e, LLVMValueRef count);

// along.c: returns false, with nothing written, unless the loop's trips can run at once.
bool cpu_emit_fold(cpu_emitter *outer, const ir_value *loop);

// The rest, by the ops that each emits.
void cpu_emit_block(cpu_emitter *e, const ir_block *block);
size_t cpu_emit_pure_run(const cpu_emitter *e, ir_value *const *ops, size_t count); // returns how many are pure

void cpu_emit_if(cpu_emitter *e, const ir_value *op);
void cpu_emit_loop(cpu_emitter *e, const ir_value *op);
void cpu_emit_until(cpu_emitter *e, const ir_value *op);
void cpu_emit_foreach(cpu_emitter *e, const ir_value *op);
// `ops` are the load and all that follow it in its block, of which it may emit others early.
void cpu_emit_loads(cpu_emitter *e, ir_value *const *ops, size_t count);
void cpu_emit_store(cpu_emitter *e, ir_value *const *ops, size_t count); // likewise, or late
void cpu_emit_update(cpu_emitter *e, const ir_value *op);                // ATOMIC and ACCUMULATE
void cpu_emit_fail(cpu_emitter *e, const ir_value *op);

// A function among the members of cpu_call, with the call and I64s for its arguments.
void cpu_call_back(const cpu_emitter *e, size_t member, LLVMValueRef *args, size_t count);
// A shared cell lives on the stack instead, from where LLVM moves it to a register.
static inline bool cpu_is_scratch(const ir_array *array) {
    return array->space == IR_SPACE_LOCAL || (array->space == IR_SPACE_SHARED && array->length > 1);
}
// Scratch memory for one vector, from which its lanes load faster than they are extracted.
LLVMValueRef cpu_spill(const cpu_emitter *e, LLVMValueRef vector, unsigned slot);
LLVMValueRef cpu_spilled_lane(const cpu_emitter *e, LLVMValueRef spilled, LLVMTypeRef type, LLVMValueRef lane);
