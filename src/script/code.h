// code.h: host code, compiled for a machine whose variables and temporaries are slots of a frame.
// A slot that holds an object owns one reference. An op only reads its operands, unless it says that it consumes one.
// Slot 0 holds where to return to, so no operand is 0 unless it is unused; the arguments follow from slot 1.
#pragma once

#include "script/checked.h"

typedef enum {
    SCRIPT_OP_CONSTANT, // a = constant
    SCRIPT_OP_MOVE,     // a = b, with no counting
    SCRIPT_OP_SHARE,    // a = the object b, once more
    SCRIPT_OP_TAKE,     // a = the object b, which becomes NULL
    SCRIPT_OP_RELEASE,  // consumes the object a, if it is not NULL

    // a = b op c, or op b
    SCRIPT_OP_ADD,
    SCRIPT_OP_SUBTRACT,
    SCRIPT_OP_MULTIPLY,
    SCRIPT_OP_DIVIDE,
    SCRIPT_OP_REMAINDER,
    SCRIPT_OP_NEGATE,
    SCRIPT_OP_ABS,
    SCRIPT_OP_TO_F64,
    SCRIPT_OP_FADD,
    SCRIPT_OP_FSUBTRACT,
    SCRIPT_OP_FMULTIPLY,
    SCRIPT_OP_FDIVIDE,
    SCRIPT_OP_FNEGATE,
    SCRIPT_OP_FABS,
    SCRIPT_OP_SQRT,
    SCRIPT_OP_NOT,
    SCRIPT_OP_EQUAL,
    SCRIPT_OP_NOT_EQUAL,
    SCRIPT_OP_LESS,
    SCRIPT_OP_LESS_EQUAL,
    SCRIPT_OP_ORDER, // a = below, at or above 0, as b is to c; both of `type`

    SCRIPT_OP_JUMP,        // by `jump` instructions
    SCRIPT_OP_JUMP_IF,     // a
    SCRIPT_OP_JUMP_UNLESS, // a
    SCRIPT_OP_NEXT,        // adds 1 to a, and jumps if it is below b
    SCRIPT_OP_CALL,        // a = `routine` on the frame that starts at b, which consumes its arguments
    SCRIPT_OP_APPLY,       // likewise; the arguments are a closure and its argument
    SCRIPT_OP_RETURN,      // a

    // An op that changes an object first makes it its own.
    SCRIPT_OP_EMPTY,        // a = a list or Str of `type`, with room for the range from b to c if they are given
    SCRIPT_OP_PACK,         // a = a tuple, record or closure of `type`, consuming the slots from b
    SCRIPT_OP_LENGTH,       // a = the length of the list or buffer b
    SCRIPT_OP_GET,          // a = item c of b, shared if it `is_object`
    SCRIPT_OP_ENTER,        // a = item c of b, made b's own, and not counted
    SCRIPT_OP_CLEAR,        // releases item b of a, which must be set next
    SCRIPT_OP_SET,          // item b of a = c, consumed
    SCRIPT_OP_PUSH,         // appends b, consumed, to the list a
    SCRIPT_OP_JOIN,         // appends the list or Str b, consumed, to a
    SCRIPT_OP_PREFIX,       // a = the first c items of b
    SCRIPT_OP_SUM,          // a = the sum of the list or buffer b
    SCRIPT_OP_APPEND_TEXT,  // appends `text` to the Str a
    SCRIPT_OP_APPEND_VALUE, // appends b, of `type`, to the Str a

    SCRIPT_OP_LOG,      // a
    SCRIPT_OP_EPRINT,   // a
    SCRIPT_OP_CLOCK,    // a = nanoseconds
    SCRIPT_OP_SYNC,     //
    SCRIPT_OP_LAUNCH,   // `kernel` on the slots from a; a list that it writes is changed in its slot
    SCRIPT_OP_DOWNLOAD, // a = the buffer b as a list of `type`
    SCRIPT_OP_PEEK,     // a = element c of the buffer b
    SCRIPT_OP_ALLOCATE, // a = an empty buffer of `type`, with room for the range from b to c
    SCRIPT_OP_UPLOAD,   // appends the list b to the buffer a
    SCRIPT_OP_PUT,      // appends b to the buffer a
    SCRIPT_OP_SEAL,     // traps if an element of the buffer a did not fit
    SCRIPT_OP_FILL,     // tries to fill the buffer a with `fill`, on the slots from b, and jumps if that worked
} script_op;

typedef struct script_routine {
    size_t entry;
    uint32_t slot_count;
} script_routine;

// A kernel that does the work of `dev_f32((first..end).map(f))`. Its slots are first, end, and what f captured.
typedef struct {
    const grid_kernel *kernel;
    uint64_t least_count; // that repays compiling it
} script_fill;

typedef struct {
    script_op op;
    uint32_t a, b, c;
    int32_t jump; // 0 if it never does
    const grid_node *node;
    union {
        ir_scalar constant;
        bool is_object;
        const char *text;
        const script_type *type;
        const script_routine *routine;
        const grid_kernel *kernel;
        const script_fill *fill;
    };
} script_instruction;

typedef VEC(script_instruction) script_code;

// Gives every function and test its routine. A test returns NULL if it passes, and else a Str that says why not.
script_code script_compile_code(arena *memory, script_checked *checked);
// Turns each SHARE of a variable that will only be released into a TAKE.
void script_find_moves(arena *memory, script_code code);
