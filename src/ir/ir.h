// ir.h: typed, scalar, structured SSA. A value is visible from where it stands to the end of its block, nested blocks
// included. A function and all that it points to live in one arena, and nothing changes once it is built: a pass makes
// a new function. ops.h describes the ops.
#pragma once

#include "base/source.h"
#include "base/text.h"
#include "base/vec.h"
#include "ir/layout.h"

typedef struct ir_value ir_value;
typedef VEC(ir_value *) ir_list;

// How two values meet in a scatter, a prefix or an atomic. Integer sums wrap in an op, and are exact in a mode.
typedef enum { IR_COMBINE_SUM, IR_COMBINE_MIN, IR_COMBINE_MAX, IR_COMBINE_LAST, IR_COMBINE_CAS } ir_combine;
ir_op ir_combine_op(ir_combine combine, ir_type type); // of a sum, a minimum or a maximum
ir_scalar ir_combine_identity(ir_combine combine, ir_type type);
ir_scalar ir_combine_identity_of(ir_combine combine, ir_storage storage); // which may be unsigned

// The `index` of a foreach. In order, its elements run one after another, so nothing in it varies.
// Its `part`, unless 0, divides the number of its elements. For a GPU's printer it is instead how many workgroups
// should have room on a multiprocessor at once.
enum { IR_AT_ONCE, IR_IN_ORDER };
// The `index` of a load.
enum {
    IR_STREAMED = 1, // a hint: its array is large, and the records after this one will soon be wanted
    IR_FRESH,        // it must see what other tasks' atomics have done
    IR_EARLY,        // it should not be put off until its value is needed
    IR_GUARDED,      // it is safe even after a check has failed
    IR_CLAMPED,      // into a small field, which therefore holds all that intervals allow its index
    IR_BY_BYTE,      // the same, where that is 0..255
};
// The `part` of a loop.
enum {
    IR_BOUNDED = 1,  // a lowering knows it to end soon, whatever its count
    IR_MANY_TRIPS,   // a hint: they could fill several vectors
    IR_FOLDS,        // its trips touch no place of another, and any may fail first, so they may run at once
    IR_HOLDS_CLAMPS, // those of a foreach in it, which are worth proving idle
};
enum { IR_BRANCHES = 1 }; // the `index` of an if whose arms are short, but worth skipping
enum { IR_SOON = 1 };     // the `part` of a prefetch into the nearest cache
// The `index` of a fail after which nothing of its task runs.
enum { IR_ENDS_TASK = 1 };

typedef enum {
    IR_SPACE_LOCAL,  // one per element or thread; every record is stored before it is loaded. Of length 1, a variable
    IR_SPACE_TABLE,  // constants
    IR_SPACE_PARAMS, // params `index` and up, all of one type
    IR_SPACE_SHARED, // one per group (zeroed) or, at the launch level, per task (not zeroed)
    IR_SPACE_BUFFER, // the slice at port `index` or, at the launch level, buffer `index`
} ir_space;

typedef struct {
    ir_space space;
    ir_layout layout; // one scalar, except in a buffer. IR_AS_U32 makes an atomic minimum or maximum unsigned
    uint32_t length;  // in records; a buffer's is not known
    uint32_t index;
    const ir_scalar *table;
    const char *name; // for messages; may be NULL
    uint32_t id;      // its place in the function's list
} ir_array;

// What a failed check says. If the check has integer operands, "{0}" and "{1}" in both texts stand for them, and
// "{L}" and "{H}" for the low and the high I32 of the first.
typedef struct {
    const char *message; // "integer overflow"
    const char *detail;  // "{0} + {1}", or NULL
    source_span where;
} ir_site;

typedef struct {
    ir_list args, code, yields;
} ir_block;

struct ir_value {
    ir_op op;
    ir_type type;
    uint32_t id; // below the function's value_count, so that an analysis is an array
    uint32_t index, part;
    bool rare;      // an if whose first block seldom runs, or a foreach over few elements
    bool is_inside; // an access whose index no remaining check doubts
    bool is_in_row; // a foreach along x in a grid or volume, so that its index cannot come near a wrap
    uint32_t operand_count;
    ir_value **operands;
    union {
        ir_scalar constant;
        const ir_array *array;
        const ir_site *site;
        ir_value *owner; // of an arg or a result; NULL for the function's own args
    };
    ir_block *blocks[2];
    ir_list results;
    source_span where; // of an access to an array or an exchange, for front ends' messages
};

typedef struct {
    arena *memory;
    ir_block body;
    VEC(const ir_array *) arrays;
    uint32_t value_count;
} ir_function;

static inline bool ir_is_const(const ir_value *value) { return value->op == IR_CONST; }
static inline bool ir_is_trip(const ir_value *value) { // a loop's counter
    return value->op == IR_ARG && value->owner && value->owner->op == IR_LOOP && !value->index;
}
static inline bool ir_is_int(const ir_value *value, int64_t number) {
    return value->op == IR_CONST && !ir_is_float(value->type) && value->constant.i == number;
}
static inline bool ir_is_brief_loop(const ir_value *op) {
    return op->op == IR_LOOP && (op->index || op->part == IR_BOUNDED);
}
static inline bool ir_ends_early(const ir_block *body) {
    VEC_EACH (op, body->code)
        if ((*op)->op == IR_UNTIL) return true;
    return false;
}
static inline bool ir_writes_array(const ir_value *op) { return ir_has_array(op->op) && op->op != IR_LOAD; }
bool ir_orders_unsigned(const ir_value *update); // a minimum or maximum for which ir_combine_op() has no op

// Calls visit() on each op of the block, before those nested in it, until one call returns true. Returns whether one
// did.
bool ir_any(const ir_block *block, bool (*visit)(const ir_value *, void *), void *context);
bool ir_any_in(const ir_value *op, bool (*visit)(const ir_value *, void *), void *context); // from that op down
bool ir_contains(const ir_block *block, ir_op op);
static inline bool ir_is_innermost_loop(const ir_value *op) {
    return op->op == IR_LOOP && !ir_contains(op->blocks[0], IR_LOOP);
}
void ir_mark_inside(const ir_value *region, bool *marks); // by id, each value of a loop or foreach
static inline bool ir_is_marked(const ir_value *value, const void *marks) { return ((const bool *)marks)[value->id]; }
size_t ir_size(const ir_block *block); // the number of ops, nested ones included
// Of a check's condition, the test for overflow that it implies, if there is one: the rest is the guard of a flattened
// arm, which may hold often. Otherwise the condition itself.
const ir_value *ir_unguarded(const ir_value *failed);

// NULL for a well-formed function of that level, else what is wrong with it: always a fault of ours.
const char *ir_verify(arena *memory, const ir_function *function, ir_level level);
// Complete but for sites and places, and numbered in order of appearance: equal text means equal code.
void ir_print(text_buffer *out, const ir_function *function);
