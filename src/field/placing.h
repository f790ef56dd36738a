// placing.h: a scene while it is being built. First every node gets its ports, then its wires, settings and options.
#pragma once

#include "field/draft.h"

// What a node places, as all nodes that place it see it.
typedef struct {
    const field_kernel *kernel; // or
    const field_scene *graph;
    bool is_built;            // of a kernel; else it has errors, and only its ports and params are known
    const field_scope *scope; // for the types in a node's settings; or NULL
    ir_mode mode;
    uint32_t axes;
    const field_port *ports;
    const field_param *params;
    size_t port_count, param_count;
    table ports_by_name[2]; // those that can be wired, and those that can be read
    table params_by_name;
} field_placeable;

typedef struct {
    uint32_t port;
    source_span where;
} field_carry;

// What is known of a node beyond its field_node.
typedef struct {
    const field_item *item;
    field_node *node;
    const field_placeable *placed; // NULL after an error
    field_wire *wires;
    VEC(field_carry) carries;
    field_port *slices; // of a grid kernel: its ports, whose shapes follow from its wires
} field_placing;

typedef struct {
    field_compiler *compiler;
    diag_list *diags;
    field_scope *file;
    field_scene *scene;
    field_placing *placings; // one for each node
} field_scene_builder;

static inline field_site field_scene_site(const field_scope *file) {
    return (field_site){.types = {.scope = file}, .values = file};
}

static inline bool field_is_in_place(const field_item *node) {
    return node->kind == ITEM_INLINE_NODE || node->kind == ITEM_INLINE_GRAPH;
}

// program.c: checks all that a file, or a graph that is written in place, defines besides its scene.
void field_check_file(field_compiler *compiler, const field_scope *file, bool builds_kernels);

// scene.c
void field_build_scene(field_compiler *compiler, field_scope *file);
int64_t field_add_scene_param(field_compiler *compiler, field_scene *scene, field_param param); // gives its place

// place.c
void field_place_node(field_scene_builder *s, field_placing *placing);
// The draft of a kernel that a .ent or .esn file defines; NULL if it has syntax errors.
field_draft *field_draft_of(field_compiler *compiler, field_definition *kernel);
// Reports a port that the node lacks. `is_read` asks for an output or a memory, else for an input or a memory.
bool field_find_port(field_scene_builder *s, const field_placing *placing, const char *name, source_span where,
                     bool is_read, uint32_t *port);
const field_param *field_find_param(const field_placing *placing, const char *name); // NULL if there is none

// wire.c
bool field_find_source(field_scene_builder *s, const field_syntax *name, field_source *source);
const field_shape *field_shape_of(const field_scene_builder *s, field_source source);
void field_wire_node(field_scene_builder *s, field_placing *placing);
void field_match_wires(field_scene_builder *s); // once the nodes have their order

// order.c
void field_order_nodes(field_scene_builder *s); // sets the order unless it finds a cycle

// setting.c
field_site field_setting_site(const field_scene_builder *s, const field_placing *placing);
void field_set_node(field_scene_builder *s, field_placing *placing);

// domain.c
void field_set_domain(field_scene_builder *s, field_placing *placing, const field_syntax *code);
static inline const char *field_domain_example(uint32_t axes) {
    return axes == 1 ? "n" : axes == 2 ? "vec2(w, h)" : "vec3(w, h, d)";
}
