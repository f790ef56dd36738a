// program.h: the field language's front end, from source files to kernels and a checked description of the scene.
// In a program every name is resolved, every wire matches and no dependency is cyclic. It lives in the caller's arena
// and never changes, so threads may share it.
#pragma once

#include "base/diag.h"
#include "field/type.h"
#include "ir/kernel.h"

enum { FIELD_MAX_NODES = 65536, FIELD_KEY_WORDS = 8 };

// The scalars that come from outside the program. Each is an F32 unless noted.
typedef enum {
    FIELD_TIME,
    FIELD_RATE,
    FIELD_WINDOW_X,
    FIELD_WINDOW_Y,
    FIELD_SCALE,
    FIELD_POINTER_X,
    FIELD_POINTER_Y,
    FIELD_WHEEL_X,
    FIELD_WHEEL_Y,
    FIELD_POINTER_DOWN, // a Bool
    FIELD_BUTTONS,      // an I32: bit n is button n
    FIELD_KEYS,         // FIELD_KEY_WORDS I32s: key code k is bit k % 32 of word k / 32
    FIELD_AMBIENT_COUNT = FIELD_KEYS + FIELD_KEY_WORDS,
    // I32s that a frame knows by itself, so they are none of a scene's values.
    FIELD_FRAME = FIELD_AMBIENT_COUNT,
    FIELD_PASS,
} field_ambient;

typedef VEC(uint32_t) field_indices;

// An expression of a scene, for ir_machine_call(). A scene's *values* are the FIELD_AMBIENT_COUNT ambient scalars and
// then the scalars of its params; argument i of the function is value uses.items[i]. Only a domain needs bindings or
// uses an ambient scalar. Any formula can fail a check.
typedef struct {
    const ir_function *function; // NULL when the scene does not give the expression
    field_indices uses;
    source_span where;
} field_formula;

typedef enum {
    FIELD_DECLARED,
    FIELD_CAPTURED, // the param of that name in the scene around a kernel or a graph that is written in place
    FIELD_CONSTANT, // a `const`, which is in no list of params and always has its `initial`
} field_origin;

// Of a kernel or a scene.
typedef struct {
    const char *name;
    const field_type *type;
    uint32_t first;           // its first scalar's place among the ir_kernel's params, or among the scene's values
    const ir_scalar *initial; // the default; NULL if there is none, and then the node or the caller must give a value
    source_span where;
    field_origin origin;
} field_param;

typedef struct {
    const char *name;
    ir_port_kind kind;
    field_shape shape;
    source_span where;
} field_port;

typedef struct {
    const ir_kernel *code;
    VEC(field_port) ports; // in the order of code->ports
    VEC(field_param) params;
    // After the scalars of `params`, code->params has one more for each of these.
    VEC(field_ambient) ambient;
    // The inputs whose extent is walked when a node sets no domain; if they differ, the frame fails. For a reduce,
    // scan, prefix or scatter it is the one port that `over` names. Empty for a grid kernel, which has its `launch`.
    field_indices domain_ports;
    const bool *counts_loops; // for each of code->params; NULL if none does
} field_kernel;

// A field in a scene: a node's output or memory port, or the scene's input number `port`.
#define FIELD_SCENE_INPUT UINT32_MAX
typedef struct {
    uint32_t node; // or FIELD_SCENE_INPUT
    uint32_t port;
} field_source;

typedef enum {
    FIELD_UNWIRED, // an output, or a sub-scene's input that is left to its file
    FIELD_WIRE,    // port <- source
    FIELD_STATE,   // port <~ previous from source
} field_wire_kind;

typedef struct {
    field_wire_kind kind;
    field_source source; // a dependency
    field_source previous;
    bool carried;          // carry port <- output
    uint32_t carried_from; // a port of the same node: an output or a memory as it comes out, or an input
    source_span where;
} field_wire;

typedef struct field_scene field_scene;

typedef struct {
    const char *name;
    source_span where;
    const field_kernel *kernel; // NULL for a sub-scene. A fill is a map with one param, `value`
    const field_scene *graph;   // NULL for a kernel

    // A kernel's ports, or a sub-scene's inputs and then its outputs. A grid kernel's have the shapes of the fields
    // that are wired to them: its slices are those fields flattened, and a memory's output keeps its input's extent.
    const field_port *ports;
    const field_wire *wires; // one for each port
    uint32_t port_count;

    // One for each param of the kernel or sub-scene, yielding its scalars. With no function, the param's `initial`.
    const field_formula *settings;
    // For each of kernel->code->params, whether it is independent of the scene's values: a job's `fixed`.
    const bool *fixed;

    // Yields an F64 for each axis that is walked, not yet checked to be whole or in range. Call it with the node's
    // bindings: it may use the node's PARAMs, the EXTENT of any input or memory, and READ those in `domain_reads`.
    field_formula domain;
    field_indices domain_reads;

    field_formula times;     // yields an I32, which may be negative
    field_formula awake_row; // yields an I32, an element's linear index; no function when the node has no `awake`
    field_source awake;
    field_formula until_row; // likewise, for `until`
    uint32_t until;          // the node's own output that it watches
    bool async;
} field_node;

typedef struct {
    const char *name;
    field_shape shape;
    const char *path; // of its default file, usable as it is; NULL if there is none
    source_span where;
} field_input;

typedef struct {
    const char *name;
    field_shape shape;
    field_source source;
    source_span where;
} field_output;

typedef struct {
    const char *name;
    field_formula holds; // yields a Bool
} field_requirement;

// Every list is in the file's order.
struct field_scene {
    const char *path;
    VEC(field_input) inputs;
    VEC(field_param) params;
    uint32_t value_count; // see field_formula
    VEC(field_requirement) requirements;
    VEC(field_output) outputs;
    VEC(field_node) nodes;
    // Every node, in the order in which a frame runs them. A frame that needs only some keeps this order among those.
    const uint32_t *order;
    bool remembers; // whether it or a sub-scene has state, `awake` or `async`
    const struct field_scope *scope;
};

// The params of what a node places, to which its `settings` belong.
static inline const field_param *field_node_params(const field_node *node) {
    return node->kernel ? node->kernel->params.items : node->graph->params.items;
}
static inline size_t field_node_param_count(const field_node *node) {
    return node->kernel ? node->kernel->params.count : node->graph->params.count;
}

typedef struct {
    const field_scene *scene; // of the first file; NULL if that is a .ent file
    // The kernels that are written in the first file, and those that it or its sub-scenes place; each once.
    VEC(const field_kernel *) kernels;
    VEC(const char *) files; // the path of each source file that was read and of each folder that was listed
} field_program;

typedef struct {
    const char *path;     // a name that ends in .ent holds no scene. `use` and `graph` are relative to its folder
    const char *text;     // if not NULL, the source, in place of the file's contents
    size_t length;        // of `text`
    const char *packages; // the folder of shipped packages, or NULL
} field_request;

// Both report every error that they find, lack of memory included, and compute in isobit's own floating-point mode.

// Returns NULL on failure; the caller then frees the arena.
const field_program *field_compile(arena *memory, const field_request *request, diag_list *diags);
// Evaluates `text`, a constant expression that may name the scene's types and functions, into type->scalar_count
// scalars. `label` stands for the file in messages, as in "--param gain". Keeps nothing.
bool field_evaluate(const field_scene *scene, const field_type *type, const char *label, const char *text,
                    ir_scalar *scalars, diag_list *diags);
