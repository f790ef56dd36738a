// graph.h: jobs in the order of running, and the fields between them. A plan depends only on what a graph shows, so
// it serves every batch of jobs with the same graph, whatever the sizes and params turn out to be.
#pragma once

#include "ir/kernel.h"

#define PLAN_NONE UINT32_MAX

enum {
    PLAN_SMALL_ELEMENTS = 1 << 16,
    PLAN_THIN_WIDTH = 8,
    PLAN_SLIM_SIDE = 32,
    PLAN_NARROW_SIDE = 128,
    PLAN_WIDE_WIDTH = 1 << 14,
};

// An extent, as far as a plan may know it. Equal extents are one entry, except those of grid kernels.
typedef struct {
    bool of_slice; // or of a grid kernel's threads; then nothing else is known
    bool empty;
    bool low;        // fewer than PLAN_THIN_WIDTH rows, or several planes but fewer than that
    bool small;      // at most PLAN_SMALL_ELEMENTS
    bool thin, wide; // several rows, each shorter than PLAN_THIN_WIDTH; or longer than PLAN_WIDE_WIDTH
    bool narrow;     // the width is below PLAN_NARROW_SIDE, or there are several rows and the height is
    bool slim;       // the same for PLAN_SLIM_SIDE
} plan_extent;

typedef struct {
    bool kept; // wanted after the last job
} plan_field;

// Fields and extents by number; PLAN_NONE for the side that a port lacks.
typedef struct {
    uint32_t in, out;
    uint32_t in_extent, out_extent;
} plan_port;

typedef struct {
    const ir_kernel *kernel;
    const char *name; // of the node; NULL for a grid kernel by itself
    const bool *fixed;
    uint32_t domain, first_port, first_param;
} plan_node;

// The scalars of a run are numbered: first the params, then three sides for each extent.
typedef struct {
    VEC(plan_node) nodes;
    VEC(plan_port) ports;
    VEC(plan_field) fields;
    VEC(plan_extent) extents;
    VEC(ir_scalar) scalars; // a plan may look only at those that plan_param_is_constant() admits
    uint32_t param_count;
} plan_graph;

static inline const plan_port *plan_ports(const plan_graph *graph, const plan_node *node) {
    return graph->ports.items + node->first_port;
}

// What the kernel sees at a port. Of a memory, that is the copy which it writes.
static inline uint32_t plan_port_field(plan_port port) { return port.out == PLAN_NONE ? port.in : port.out; }
static inline uint32_t plan_port_extent(plan_port port) {
    return port.in == PLAN_NONE ? port.out_extent : port.in_extent;
}

static inline const char *plan_node_name(const plan_node *node) { return node->name ? node->name : node->kernel->name; }

static inline uint32_t plan_side_scalar(const plan_graph *graph, uint32_t extent, uint32_t axis) {
    return graph->param_count + extent * IR_MAX_AXES + axis;
}

// Fixed floats stay params: they seldom simplify anything, and nodes that differ only in them can share their code.
static inline bool plan_param_is_constant(const plan_node *node, size_t param) {
    return node->fixed && node->fixed[param] && !ir_is_float(node->kernel->params.items[param]);
}
