// term.h: checked code. Every name is resolved and every term has its type, so emitting it decides nothing about types.
#pragma once

#include "field/builtin.h"
#include "field/literal.h"
#include "field/scope.h"
#include "ir/math/math.h"

// With each kind, its operands.
typedef enum {
    TERM_INVALID,
    TERM_LITERAL, // of an open type; it becomes a constant when it is given one
    TERM_CONSTANT,
    TERM_LOCAL,       // the value in `slot`
    TERM_PORT,        // number `slot`
    TERM_PARAM,       // a kernel's `param`
    TERM_SCENE_PARAM, // a scene's `param`
    TERM_NAMED,       // the `const` that `param` describes
    TERM_OPERATOR,    // the one or two operands of `sign`
    TERM_BUILTIN,     // the arguments of `builtin`
    TERM_LIBRARY,     // the arguments of `library`
    TERM_CALL,        // the arguments of `callee`
    TERM_CONVERT,     // a value. A scalar fills a vector, or the diagonal of a matrix
    TERM_MEMBER,      // a struct, of which this is `member`
    TERM_SWIZZLE,     // a vector, from which this `picks` components
    TERM_INDEX,       // a list, an index; `sign` is the bracket
    TERM_REPLACE,     // an array, then an index and an item for each that is replaced
    TERM_COMPOSE,     // the parts in order
    TERM_STRUCT,      // values in the order written; each `picks` a member, or is the base: FIELD_BASE
    TERM_REPEAT,      // the item
    TERM_EACH,        // the body
    TERM_BLOCK,       // statements, then the value. `if`, `&&` and `||` are blocks too
    TERM_LET,         // a statement: the value for `slot`
    TERM_GUARD,       // a statement: a condition, and the block's value if it holds
    TERM_MATCH,       // the subject, then the value of each arm; see `cases`
    TERM_LOOP,        // the count, the initial value for `slot`, the body, and maybe the `until` condition
    TERM_BREAK,       // the value
} field_term_kind;

#define FIELD_BASE UINT32_MAX

// From `first` up to the next case's, a match takes this arm. The cases are sorted, and cover every Int.
typedef struct {
    int32_t first;
    uint32_t arm;
} field_case;
typedef VEC(field_case) field_cases;

typedef struct field_instance field_instance;

typedef struct field_term {
    field_term_kind kind;
    bool breaks;        // whether its value may come from a `break`
    bool may_overwrite; // of a replacement or a loop: nothing else reads the array that it starts from
    uint32_t count, height;
    const field_type *type; // NULL for a field
    struct field_term **operands;
    source_span where;
    union {
        const field_literal *literal;
        ir_scalar constant;
        uint32_t slot;
        const field_param *param;
        const field_syntax *sign; // whose `op` is the operator, and whose place a failure names
        field_builtin builtin;
        ir_math_function library;
        const field_instance *callee;
        const field_member *member;
        const uint32_t *picks;
        const field_cases *cases;
    };
} field_term;

// Where to show an error in a term's value: at what a block ends with, not at its brace.
const field_term *field_source_of(const field_term *term);

typedef struct {
    field_instance *callee;
    source_span where;
} field_call;

// A function's body, a kernel's, or a scene's expression. Its parameters have the first slots.
typedef struct {
    const field_term *term;
    uint32_t slot_count;
    VEC(field_call) calls;
    // These include what it calls, once it has been checked.
    bool is_flawed; // it has an error, or an unknown type or domain, and must not be emitted
    uint64_t operations, terms, height;
} field_body;

// A function for one choice of its generic types and of the domain, on which the type of coord() depends.
struct field_instance {
    const field_definition *function;
    uint32_t axes;
    table generics;
    const field_meaning *parameters;
    const field_type *result;
    field_instance *general; // the one in which nothing is chosen; it may be this one
    bool is_running;         // of a general instance: whether the walk over calls is inside any of the function's
    bool is_checked;
    field_body body;
};

enum { FIELD_AXES_UNKNOWN = 0, FIELD_AXES_NONE = IR_MAX_AXES + 1 };

// Where code is written.
typedef struct {
    field_type_site types;     // functions too come from its scope
    const field_scope *values; // a kernel's or a scene's; or NULL
    const field_type *record;  // the outputs, where a map has several; or NULL
    uint32_t axes;             // of the domain
    bool has_index;
} field_site;

// Code to check, and what it starts with and must give.
typedef struct {
    const field_syntax *code;
    bool is_body;              // so it may `return`
    const field_type *result;  // NULL for any
    const char *role;          // names the result in messages
    const field_syntax *names; // whose children name the parameters; or NULL
    const field_meaning *parameters;
} field_signature;

// Checks the code and every function that it reaches.
const field_body *field_check_code(field_compiler *compiler, field_site site, field_signature signature);
// Checks a function as far as that is possible without a caller.
void field_check_function(field_compiler *compiler, const field_definition *function);
