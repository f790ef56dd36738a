// term.h: kernels and helpers once they are checked: names resolved, and a type on everything. Terms last only until
// their kernels have been emitted.
#pragma once

#include "grid/module.h"
#include "ir/math/math.h"

typedef enum {
    GRID_TAKES_BOOLS = 1 << GRID_BOOL,
    GRID_TAKES_INTEGERS = 1 << GRID_INT | 1 << GRID_I32 | 1 << GRID_U32,
    GRID_TAKES_FLOATS = 1 << GRID_F32 | 1 << GRID_F64,
    GRID_TAKES_NUMBERS = GRID_TAKES_INTEGERS | GRID_TAKES_FLOATS,
    GRID_TAKES_SIGNED = GRID_TAKES_NUMBERS & ~(1 << GRID_U32),
    GRID_TAKES_SCALARS = GRID_TAKES_NUMBERS | GRID_TAKES_BOOLS,
} grid_type_set;

static inline bool grid_type_in(grid_type type, grid_type_set set) { return (set >> type) & 1; }
static inline ir_type grid_ir_type(grid_type type) { return ir_storages[grid_type_storage(type)].computed; }

// What can be done to a value, with arguments of the value's own type. The result is of that type unless one is named.
// clang-format off
//    id             text      arguments  takes     result
#define GRID_OPERATIONS(X)                                    \
    X(OR,            "or",     1,         BOOLS,    GRID_BOOL) /* in the order of grid_operator */ \
    X(AND,           "and",    1,         BOOLS,    GRID_BOOL) \
    X(EQUAL,         "==",     1,         SCALARS,  GRID_BOOL) \
    X(NOT_EQUAL,     "!=",     1,         SCALARS,  GRID_BOOL) \
    X(LESS,          "<",      1,         NUMBERS,  GRID_BOOL) \
    X(LESS_EQUAL,    "<=",     1,         NUMBERS,  GRID_BOOL) \
    X(GREATER,       ">",      1,         NUMBERS,  GRID_BOOL) \
    X(GREATER_EQUAL, ">=",     1,         NUMBERS,  GRID_BOOL) \
    X(ADD,           "+",      1,         NUMBERS,  0)         \
    X(SUBTRACT,      "-",      1,         NUMBERS,  0)         \
    X(MULTIPLY,      "*",      1,         NUMBERS,  0)         \
    X(DIVIDE,        "/",      1,         NUMBERS,  0)         \
    X(REMAINDER,     "%",      1,         INTEGERS, 0)         \
    X(NEGATE,        "-",      0,         SIGNED,   0)         \
    X(NOT,           "not",    0,         BOOLS,    GRID_BOOL) \
    X(ABS,           "abs",    0,         SIGNED,   0)         /* the methods start here */ \
    X(MIN,           "min",    1,         NUMBERS,  0)         \
    X(MAX,           "max",    1,         NUMBERS,  0)         \
    X(SHL,           "shl",    1,         INTEGERS, 0)         \
    X(SHR,           "shr",    1,         INTEGERS, 0)         \
    X(BAND,          "band",   1,         INTEGERS, 0)         \
    X(BOR,           "bor",    1,         INTEGERS, 0)         \
    X(BXOR,          "bxor",   1,         INTEGERS, 0)         \
    X(SQRT,          "sqrt",   0,         FLOATS,   0)         \
    X(FLOOR,         "floor",  0,         FLOATS,   0)         \
    X(CEIL,          "ceil",   0,         FLOATS,   0)         \
    X(ROUND,         "round",  0,         FLOATS,   0)         \
    X(FMA,           "fma",    2,         FLOATS,   0)         \
    X(TO_INT,        "to_int", 0,         NUMBERS,  GRID_INT)  \
    X(TO_I32,        "to_i32", 0,         NUMBERS,  GRID_I32)  \
    X(TO_U32,        "to_u32", 0,         NUMBERS,  GRID_U32)  \
    X(TO_F32,        "to_f32", 0,         NUMBERS,  GRID_F32)  \
    X(TO_F64,        "to_f64", 0,         NUMBERS,  GRID_F64)

#define GRID_AS_OPERATION(id, ...) GRID_DO_##id,
typedef enum {
    GRID_OPERATIONS(GRID_AS_OPERATION)
    GRID_DO_LIBRARY, // plus an ir_math_function
} grid_operation;
// clang-format on
enum { GRID_OPERATION_COUNT = GRID_DO_LIBRARY + IR_MATH_COUNT };

typedef enum {
    GRID_LOCAL_PARAMETER,
    GRID_LOCAL_IMMUTABLE,
    GRID_LOCAL_VARIABLE,
    GRID_LOCAL_SLICE, // this and the rest are arrays
    GRID_LOCAL_MUTABLE_SLICE,
    GRID_LOCAL_SHARED,
} grid_local_kind;

typedef struct grid_local {
    const char *name;
    source_span where;
    grid_local_kind kind;
    grid_type type; // of an array, its elements'
    struct grid_local *shadowed;
    // The emitter's. Nothing recurses, so a local has one meaning at a time.
    ir_value *value; // of an array, its length
    const ir_array *array;
} grid_local;

static inline bool grid_is_array(const grid_local *local) { return local->kind >= GRID_LOCAL_SLICE; }

// Each kind is followed by the members that it uses, and by its (operands).
typedef enum {
    GRID_TERM_REFUSED,
    GRID_TERM_LITERAL,    // literal
    GRID_TERM_LOCAL,      // local
    GRID_TERM_QUERY,      // query, axis
    GRID_TERM_GROUP_SIZE, // axis
    GRID_TERM_LENGTH,     // local
    GRID_TERM_LOAD,       // local (index)
    GRID_TERM_STEPS,      // (first, step...): each step works on the value so far
    GRID_TERM_STEP,       // operation (argument...)
    GRID_TERM_CALL,       // callee (argument...)
    GRID_TERM_IF,         // (condition, body, condition, body..., otherwise)
    GRID_TERM_BLOCK,      // (statement...)
    GRID_TERM_LET,        // local (value)
    GRID_TERM_SHARED,     // local (length)
    GRID_TERM_ASSIGN,     // local (value)
    GRID_TERM_STORE,      // local (index, value)
    GRID_TERM_ATOMIC,     // local, combine (index, value...)
    GRID_TERM_FOR,        // local (first, end, body)
    GRID_TERM_BARRIER,
} grid_term_kind;

typedef struct grid_term grid_term;
typedef struct grid_routine grid_routine;
typedef VEC(grid_term *) grid_terms;

struct grid_term {
    grid_term_kind kind;
    grid_type type;
    bool is_flexible; // only literals decide its type, and `type` is what it gets if nothing else does
    bool has_barrier;
    source_span where;
    grid_terms operands;
    union {
        const grid_node *literal;
        grid_local *local;
        grid_routine *callee;
        grid_operation operation;
        ir_op query;
    };
    union {
        uint32_t axis;
        ir_combine combine;
    };
};

// A kernel, a helper or a mapped lambda.
struct grid_routine {
    const char *name;
    source_span where;
    const grid_declaration *declaration; // NULL for a lambda
    VEC(grid_local *) parameters;
    grid_type result;
    grid_term *body;
    bool refused; // for an error of its own or, once it is linked, of a helper's

    grid_terms calls;
    size_t operations, terms; // its own or, once it is linked, with its helpers inlined
    enum { GRID_UNLINKED, GRID_LINKING, GRID_LINKED } state;

    // Of a kernel:
    uint32_t axes, group[IR_MAX_AXES];
    grid_terms counts, preconditions;
    bool in_lockstep;
};
