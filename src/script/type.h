// type.h: the types of host code, inferred by unification. Types that have been unified are linked, and the last of
// the links stands for them all.
#pragma once

#include "grid/module.h"

typedef enum {
    SCRIPT_UNKNOWN, // not inferred yet; if it never is, no value has it
    SCRIPT_INVALID, // of what has been refused; it fits everything, so that one mistake gives one error
    SCRIPT_UNIT,
    SCRIPT_BOOL,
    SCRIPT_INT,
    SCRIPT_F64,
    // The values of the rest are objects on the heap.
    SCRIPT_STR,
    SCRIPT_BUFFER,
    SCRIPT_LIST, // its one part is the element
    SCRIPT_TUPLE,
    SCRIPT_RECORD,
    SCRIPT_FUNCTION, // its parts are the parameter and the result; several parameters make a tuple
    SCRIPT_CLOSURE,  // how one function value is laid out: an Int that holds its routine, then what it captured
} script_kind;

typedef struct script_type script_type;

// Something that waits for a type to become known. The checker's own struct starts with it.
typedef struct script_waiter {
    struct script_waiter *next;
} script_waiter;
typedef struct {
    script_waiter *first, *last;
} script_waiters;

struct script_type {
    script_kind kind;
    bool is_closed; // known to hold no unknown
    size_t visit;
    script_type *link;
    script_type **parts;
    size_t count;
    union {
        script_waiters waiters; // of an unknown
        grid_type element;      // of a buffer
        unsigned effects;       // of a function
        const grid_declaration *record;
    };
};

typedef struct {
    arena *memory;
    script_type *plain[SCRIPT_STR + 1]; // by kind, from SCRIPT_INVALID up
    VEC(script_type *) all;
    script_waiters woken; // their types have become known
    size_t visit;
} script_types;

void script_types_open(script_types *types, arena *memory);
// Ends inference: from now on no part of a type has a link.
void script_types_settle(script_types *types);

// If `parts` is NULL the caller sets them.
script_type *script_type_new(script_types *types, script_kind kind, script_type *const *parts, size_t count);
script_type *script_unknown(script_types *types);
script_type *script_list_of(script_types *types, script_type *element);
script_type *script_buffer_of(script_types *types, grid_type element);
script_type *script_function_of(script_types *types, script_type *parameter, script_type *result, unsigned effects);
script_type *script_tuple_of(script_types *types, script_type *const *items, size_t count); // of one, that one; or Unit
// What the host passes for a kernel's scalar, or holds in a list for its slice.
script_type *script_host_type(script_types *types, grid_type type);

script_type *script_resolve(script_type *type);
static inline bool script_is_object(const script_type *type) { return type->kind >= SCRIPT_STR; }

typedef enum { SCRIPT_UNIFIED, SCRIPT_DIFFERENT, SCRIPT_ENDLESS, SCRIPT_TOO_DEEP } script_unity;
script_unity script_unify(script_types *types, script_type *first, script_type *second);
void script_wait(script_type *unknown, script_waiter *waiter);
script_waiter *script_next_woken(script_types *types); // NULL if there is none

const char *script_type_name(arena *memory, script_type *type); // cut short if it is very long
