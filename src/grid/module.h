// module.h: a compiled .ssp file: its declarations, and its kernels as IR. Host code is parsed here, and checked by
// the script's own checker. A module lives in one arena and never changes.
#pragma once

#include "base/table.h"
#include "grid/syntax.h"
#include "ir/kernel.h"

typedef enum {
    GRID_INVALID, // of what has been refused, or is no scalar
    GRID_UNIT,
    GRID_BOOL,
    GRID_INT,
    GRID_I32,
    GRID_U32, // in an ir_scalar, the I32 with the same bits
    GRID_F32,
    GRID_F64,
} grid_type;

const char *grid_type_name(grid_type type);
grid_type grid_type_named(const char *name); // GRID_INVALID unless it names Unit or a scalar
ir_storage grid_type_storage(grid_type type);
static inline bool grid_host_lacks(grid_type type) { return type == GRID_F32 || type == GRID_I32 || type == GRID_U32; }

typedef struct {
    const char *name;
    source_span where;
    grid_type type; // of a slice, its elements'; GRID_INVALID only in a module that was refused
    bool is_slice, is_mutable;
    uint32_t index; // a slice's port, or a scalar's param
} grid_parameter;

typedef struct {
    const char *name;
    VEC(grid_parameter) parameters; // in the source's order
    const ir_kernel *code;          // NULL only in a module that was refused
} grid_kernel;

// A `fn` or a `kernel fn`.
typedef struct {
    const grid_declaration *declaration;
    const grid_kernel *kernel; // NULL for a plain `fn`
    bool is_helper;      // it has been checked by the kernels' rules, so the host's apply only if host code calls it
    bool is_device_only; // a helper with a scalar F32, I32 or U32 in its signature, which host code may not call
} grid_function;

typedef struct {
    const grid_file *file;
    VEC(const grid_kernel *) kernels; // in the file's order
    table functions;                  // for grid_find_function()
    bool refused;                     // errors were reported: host code can still be checked, but nothing may run
} grid_module;

// Parses the file, and checks and compiles its kernels and helpers. Reports a function or kernel that is defined twice.
// NULL if the file does not parse; otherwise see `refused`. Needs a memory_guard(), as all that allocates does.
const grid_module *grid_compile(arena *memory, const source_file *source, diag_list *diags);
const grid_function *grid_find_function(const grid_module *module, const char *name); // NULL if there is none

// The host's locals where a function is mapped.
typedef struct {
    // Whether a local has this name. If so, sets its type: GRID_INT, GRID_F64, GRID_BOOL, or else GRID_INVALID.
    bool (*find)(void *context, const char *name, grid_type *type);
    void *context;
} grid_host_scope;

// Compiles `out[k] := mapped(first + k)` for every k, where `mapped` is a LAMBDA or the NAME of a `fn` that the host's
// checker has passed. The kernel's parameters are `out`, a &mut slice of `element`; `first`, an Int; and then each
// local that the lambda uses, under its name.
// The host's rules hold: a float literal is an F64; floats compare by total order, with every NaN above infinity, also
// in `a.min(b)` (`if a < b then a else b`) and `a.max(b)`. The kernel traps if and only if the function traps or an
// element does not fit, but not with the host's text or in its order: after a trap, evaluate the map on the host.
// NULL, with nothing reported, if the function is more than a kernel can do (lists, `while`, recursion, effects).
const grid_kernel *grid_compile_fill(arena *memory, const grid_module *module, const grid_node *mapped,
                                     grid_host_scope scope, grid_type element);
