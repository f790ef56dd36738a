// checked.h: what the checker learns about host code, as notes on the nodes of its tree.
#pragma once

#include "script/type.h"

enum {
    // The effects that a function declares.
    SCRIPT_DEV = 1 << 0,
    SCRIPT_LOG = 1 << 1,
    SCRIPT_IO = 1 << 2,
    SCRIPT_TIME = 1 << 3,
    SCRIPT_EFFECTS = SCRIPT_DEV | SCRIPT_LOG | SCRIPT_IO | SCRIPT_TIME,
    // What else evaluating a node may do.
    SCRIPT_ASSIGNS = 1 << 4,
    SCRIPT_APPLIES = 1 << 5, // calls a function value, which may do anything but assign
    SCRIPT_REPEATS = 1 << 6, // loops or calls, so its size says nothing of its time
};

typedef enum {
    SCRIPT_BUILTIN_NONE,
    SCRIPT_BUILTIN_LOG,
    SCRIPT_BUILTIN_EPRINT,
    SCRIPT_BUILTIN_MONO_NS,
    SCRIPT_BUILTIN_GPU_SYNC,
    SCRIPT_BUILTIN_DEV, // dev_f32 and its kin
} script_builtin;

typedef enum {
    SCRIPT_MEMBER_FIELD,
    SCRIPT_MEMBER_LEN,
    SCRIPT_MEMBER_MAP,
    SCRIPT_MEMBER_FILTER,
    SCRIPT_MEMBER_SUM,
    SCRIPT_MEMBER_TAKE,
    SCRIPT_MEMBER_PUSH,
    SCRIPT_MEMBER_TO_LIST,
    SCRIPT_MEMBER_TO_F64,
    SCRIPT_MEMBER_SQRT,
    SCRIPT_MEMBER_ABS,
    SCRIPT_MEMBER_MIN,
    SCRIPT_MEMBER_MAX,
} script_member;

typedef struct script_variable {
    const char *name;
    source_span where;
    script_type *type;
    bool is_mutable;
    const grid_node *lambda;            // if it is always this one
    struct script_variable *shadowed;   // for the checker
    const struct script_region *region; // for the checker
    uint32_t slot;                      // for the compiler
} script_variable;
typedef VEC(script_variable *) script_variables;

// A `fn` that host code may run, or a test.
typedef struct {
    const grid_declaration *declaration;
    script_type **parameters, *result;
    unsigned effects;
    struct script_routine *routine; // for the compiler
} script_function;

typedef struct {
    script_type *type; // of a suffix or an OPERATION, the value up to there; of a branch that is not used, Unit
    unsigned effects;
    union {
        script_builtin builtin; // of a CALL
        script_member member;
    };
    union {
        uint32_t field;            // of a MEMBER or a record's FIELD
        script_variable *variable; // of a NAME, a CALL or a parameter
    };
    script_function *function; // of a NAME or a CALL
    union {
        const grid_kernel *kernel;  // of a CALL
        script_variables *captures; // of a LAMBDA: what it uses of the variables around it
    };
} script_note;

typedef struct {
    const grid_module *module;
    script_types types;
    script_note *notes; // by node id
    VEC(script_function *) functions, tests;
    script_function *main;
} script_checked;

// Checks all the code that the host can reach, and reports every error. The result is complete if there was none.
script_checked *script_check(arena *memory, const grid_module *module, diag_list *diags);
