// scope.h: one compilation, and the names that its files and kernels define.
#pragma once

#include "base/table.h"
#include "field/program.h"
#include "field/syntax.h"
#include "field/typing.h"
#include "grid/module.h"

typedef struct field_scope field_scope;
typedef struct field_draft field_draft;

typedef struct {
    arena *memory;  // the program's
    arena *scratch; // lasts as long as the compilation
    diag_list *diags;
    const char *packages;
    field_program *program;
    VEC(field_scope *) files;
    table files_by_identity;
    table instances;        // of functions; see instance.c
    table placeables;       // from each kernel's definition or sub-scene's file; see place.c
    size_t generic_terms;   // in all instances of generic functions
    uint32_t type_nesting;  // of the named types that are being resolved
    uint32_t term_nesting;  // of the expressions that are being checked, through the constants that they name
    uint32_t scene_nesting; // of the scenes that are being built
} field_compiler;

typedef enum {
    SPACE_TYPE,
    SPACE_FUNCTION,
    SPACE_CONSTANT, // no scope has one name both here and among its values
    SPACE_KERNEL,   // `use` brings in this space and those before it
    SPACE_VALUE,    // a kernel's ports and params, a scene's inputs and params
    SPACE_NODE,
    SPACE_OUTPUT,
    SPACE_REQUIREMENT,
    SPACE_COUNT,
} field_space;

typedef enum { PROGRESS_NONE, PROGRESS_UNDER_WAY, PROGRESS_DONE } field_progress;

// What a type's name or syntax stands for.
typedef struct {
    const field_type *type;      // NULL for a field
    const field_shape *shape;    // of a field
    const field_scope *variants; // of an enum, in SPACE_VALUE
} field_meaning;

typedef struct {
    field_space space;
    field_progress progress;
    const char *name;
    source_span where;
    const field_item *item; // NULL for a variant, and for what a .ssp file defines
    field_scope *scope;
    union {
        field_meaning meaning; // of a type
        const field_param *constant;
        struct {
            field_draft *draft;
            const grid_kernel *grid;
        };
        int64_t number; // a variant's value; else the place of a port, param, input, output or node in its list
    };
} field_definition;

// A file, a graph that is written in place, a kernel or an enum.
struct field_scope {
    const field_scope *outer; // the file or graph in which it is written
    table names[SPACE_COUNT];
    VEC(field_definition *) known; // its own definitions, then those that `use` brings in
    size_t own_count;
    bool is_incomplete;         // an error has cost it names, so an unknown one is no news
    const field_kernel *kernel; // whose ports and params it holds
    field_draft *draft;         // of that kernel, while the compilation lasts
    bool is_in_place;           // it is a node, and sees the params of the scene around it

    // Of a file or a graph.
    const char *path;
    const field_item *items;
    VEC(field_scope *) uses;
    table graphs;       // from each graph node's path to its file, or from its item to its scope
    field_scene *scene; // NULL in a .ent or .ssp file
    field_progress scene_progress;
    uint32_t scene_depth; // of the sub-scenes in it
    uint64_t node_count;  // with those of its sub-scenes
    const field_scope *visitor;
};

// Both report a name that is taken and return NULL. field_define_item() takes the name and place from the item.
field_definition *field_define(field_compiler *compiler, field_scope *scope, field_space space, const char *name,
                               source_span where);
field_definition *field_define_item(field_compiler *compiler, field_scope *scope, field_space space,
                                    const field_item *item);
// Defines the item if it is a type, a constant or a function, and returns whether it is.
bool field_define_shared_item(field_compiler *compiler, field_scope *scope, const field_item *item);
void field_import(field_compiler *compiler, field_scope *scope, field_definition *definition);
void field_refuse_item(field_compiler *compiler, const field_item *item, const char *place); // "in a kernel"

field_definition *field_find_own(const field_scope *scope, field_space space, const char *name);
field_definition *field_find(const field_scope *scope, field_space space, const char *name); // in outer scopes too

void field_suggest_names(const field_compiler *compiler, const field_scope *scope, field_space space,
                         text_suggestion *near);
// Reports E_NAME, "unknown `what` `name`", with the nearest of the names in `scope` and those that `near` has seen.
// Returns whether it reported and gave no hint.
bool field_refuse_unknown(field_compiler *compiler, const field_scope *scope, field_space space, const char *what,
                          source_span where, text_suggestion near);

// load.c: reads the first file and all that it reaches, and defines their names. NULL if the first cannot be read.
field_scope *field_load(field_compiler *compiler, const field_request *request);
const char *field_path_beside(arena *memory, const char *file, const char *path);

// resolve.c: types.

// Where a type is written.
typedef struct {
    const field_scope *scope;
    const field_scope *fallback; // for a node's settings, the scope of what it places; or NULL
    const table *generics;       // from names to types; or NULL
    const table *locals;         // the names that hide constants; or NULL
} field_type_site;

// What has been refused means field_unknown.
field_meaning field_resolve(field_compiler *compiler, field_type_site site, const field_syntax *type);
const field_type *field_resolve_value_type(field_compiler *compiler, field_type_site site, const field_syntax *type);
// A shape whose element is field_unknown has been refused. A value type is refused, unless it may stand for rows.
field_shape field_resolve_shape(field_compiler *compiler, field_type_site site, const field_syntax *type,
                                bool may_be_bare);
field_meaning field_resolve_definition(field_compiler *compiler, field_definition *definition);
field_definition *field_find_type(field_type_site site, const char *name);
bool field_names_builtin_type(const char *name);
// 0 after an error.
uint32_t field_resolve_length(field_compiler *compiler, field_type_site site, const field_syntax *length);
bool field_check_length(field_compiler *compiler, source_span where, int64_t length);

// constant.c

// Evaluates it when it is first needed. Its type is field_unknown after an error.
const field_param *field_resolve_constant(field_compiler *compiler, field_definition *definition);
// The innermost constant, port, input or param of that name. `values` is the first scope whose values are visible.
field_definition *field_find_value(field_compiler *compiler, field_type_site site, const field_scope *values,
                                   const char *name);
// For the places that take only integer literals and constants. `what` names the place: "an array's length".
bool field_read_integer(field_compiler *compiler, field_type_site site, const field_syntax *node, const char *what,
                        int64_t *out);

static inline bool field_is_refused(const field_shape *shape) { return shape->element == &field_unknown; }
