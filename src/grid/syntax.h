// syntax.h: the tree of a whole .ssp file, kernels and host code alike. It lives in one arena and never changes.
// What can be long without nesting (operators, suffixes, `else if`, statements) is a list, so that the tree's depth is
// a small multiple of SOURCE_MAX_NESTING and a walker may recurse.
#pragma once

#include "base/diag.h"
#include "base/vec.h"

// clang-format off
//    id             text
#define GRID_OPERATORS(X)    \
    X(OR,            "or")   \
    X(AND,           "and")  \
    X(EQUAL,         "==")   \
    X(NOT_EQUAL,     "!=")   \
    X(LESS,          "<")    \
    X(LESS_EQUAL,    "<=")   \
    X(GREATER,       ">")    \
    X(GREATER_EQUAL, ">=")   \
    X(ADD,           "+")    \
    X(SUBTRACT,      "-")    \
    X(MULTIPLY,      "*")    \
    X(DIVIDE,        "/")    \
    X(REMAINDER,     "%")
// clang-format on

#define GRID_AS_OPERATOR(id, text) GRID_##id,
typedef enum { GRID_OPERATORS(GRID_AS_OPERATOR) } grid_operator;
extern const char *const grid_operator_texts[];

static inline bool grid_is_logical(grid_operator op) { return op <= GRID_AND; }
static inline bool grid_is_comparison(grid_operator op) { return op >= GRID_EQUAL && op <= GRID_GREATER_EQUAL; }

// Each kind is followed by the members of grid_node that it uses. Parentheses leave no node; they widen `where`.
typedef enum {
    GRID_NODE_INTEGER, // integer
    GRID_NODE_FLOAT,   // real, narrow, is_zero
    GRID_NODE_BOOL,    // integer: 0 or 1
    GRID_NODE_TEXT,    // name: a piece of a string, with its escapes resolved; only among a STRING's items
    GRID_NODE_STRING,  // items: TEXTs and the expressions between them
    GRID_NODE_NAME,    // name
    GRID_NODE_TUPLE,   // items: none for `()`, else two or more
    GRID_NODE_LIST,    // items
    GRID_NODE_RECORD,  // name{items}, each a FIELD
    GRID_NODE_FIELD,   // name: value. `P{x}` has the NAME x as its value
    GRID_NODE_CALL,    // name(items)
    GRID_NODE_PAR,     // par(items)
    GRID_NODE_NEGATE,  // -value
    GRID_NODE_NOT,     // not value
    GRID_NODE_BORROW,  // &value, or &mut value if is_mutable
    GRID_NODE_RANGE,   // value..end

    GRID_NODE_CHAIN,     // value, then items, each an OPERATION of one precedence, left to right. A comparison has one
    GRID_NODE_OPERATION, // op value; `where` is the operator

    GRID_NODE_POSTFIX, // value, then items, each one of these three suffixes; their `where` is the suffix alone:
    GRID_NODE_MEMBER,  // .name, or .name(items) if has_arguments
    GRID_NODE_INDEX,   // [value]
    GRID_NODE_APPLY,   // (items), on anything but a bare name

    GRID_NODE_LAMBDA, // target => body; the target is a pattern, as in a LET
    GRID_NODE_IF,     // items, each an ARM; then `else body`, where the body may be NULL
    GRID_NODE_ARM,    // if value then body
    GRID_NODE_BLOCK,  // items: one or more statements or expressions, in a scope of their own
    GRID_NODE_WITH,   // value with items, each an UPDATE
    GRID_NODE_UPDATE, // items := value; the items are a path, of INDEXes and of MEMBERs without arguments

    // Statements have no value. A LET stands only among a BLOCK's items; the others may also be a body.
    GRID_NODE_LET,    // target = value, with `var` if is_mutable; the target is a NAME or a TUPLE of such patterns
    GRID_NODE_ASSIGN, // target items := value; the target is a NAME, and the items a path that may be empty
    GRID_NODE_FOR,    // for target in value, body; the target is a pattern
    GRID_NODE_WHILE,  // while value, body

    GRID_NODE_TYPE, // name, or name[items]. A type may also be a TUPLE or a BORROW of types, or a LIST of one: `&[T]`
} grid_node_kind;

typedef struct grid_node grid_node;
typedef VEC(const grid_node *) grid_nodes;

// A large file has millions, so members that no kind uses together share their room.
struct grid_node {
    grid_node_kind kind : 8;
    grid_operator op : 8;
    bool is_mutable, has_arguments;
    uint32_t id; // below the file's node_count, so that an annotation is an array
    const char *name;
    source_span where;
    grid_nodes items;
    const grid_node *value;
    union {
        struct {
            const grid_node *target;
            union {
                const grid_node *body;
                const grid_node *end;
            };
        };
        __int128 integer; // with its sign, and saturated: whoever gives it a type checks its range
        struct {
            double real; // each is rounded once from the digits, and infinite if they are too large
            float narrow;
            bool is_zero; // as written, so not by rounding
        };
    };
};

typedef enum { GRID_FUNCTION, GRID_KERNEL, GRID_TEST, GRID_RECORD } grid_declaration_kind;

typedef struct {
    grid_declaration_kind kind;
    uint32_t index; // its place in the file's list
    const char *name;
    source_span where;       // of the name
    grid_nodes parameters;   // FIELDs whose values are types; a record's fields too
    const grid_node *result; // a type, or NULL
    grid_nodes effects;      // NAMEs, not yet checked to be effects
    const grid_node *grid;   // a kernel's `@grid(...)` as a CALL, or NULL
    grid_nodes preconditions;
    const grid_node *body; // NULL for a record
} grid_declaration;

typedef struct {
    const source_file *source;
    VEC(const grid_declaration *) declarations;
    uint32_t node_count;
} grid_file;

// NULL after reporting E_SYNTAX or E_LIMIT, at most once for each declaration.
const grid_file *grid_parse(arena *memory, const source_file *source, diag_list *diags);
