// kernel.h: a kernel at the element level, a mode and its bodies, and one job for it. Both languages end here.
#pragma once

#include "ir/ir.h"
#include "portable/order.h"

enum { IR_MAX_AXES = 3, IR_MAX_GROUP = 1024, IR_MAX_KERNEL_OPS = 1000000 };

typedef enum {
    IR_MODE_MAP,     // body() yields the computed scalars of every output, in port order
    IR_MODE_GROUP,   // as a map, in groups of group[0] that follow the linear index
    IR_MODE_REDUCE,  // body() yields a value; merge(a..., b...) yields a value
    IR_MODE_SCAN,    // initial() and body(previous...) yield a value. With several axes, one scan for each line
    IR_MODE_PREFIX,  // body() yields a value
    IR_MODE_SCATTER, // body() emits every pair, its own last, and yields nothing
    IR_MODE_RANK,    // body() yields a key, an I32 or an I64; the output is each element's place in their stable order
    IR_MODE_GRID,    // body() loads and stores slices, and yields nothing
} ir_mode;

typedef enum {
    IR_PORT_INPUT,
    IR_PORT_OUTPUT,
    IR_PORT_MEMORY, // an input and an output at once: a scan's memory, a &mut slice
} ir_port_kind;

typedef struct {
    const char *name;
    ir_port_kind kind;
    uint32_t axes;    // 1 for rows and slices
    ir_layout layout; // a slice has one scalar
    source_span where;
} ir_port;

typedef struct {
    const char *name;
    source_span where;
    ir_mode mode;
    uint32_t axes; // of what is walked
    VEC(ir_port) ports;
    VEC(ir_type) params;

    const ir_function *body, *merge, *initial;
    // Takes the computed scalars of every IR_PORT_OUTPUT and yields them as stored. Set in all modes but grid.
    const ir_function *encode;
    // Takes the stored scalars of a scatter's target and yields them as computed. A scatter folds computed values, and
    // encodes each element once at the end.
    const ir_function *decode;
    ir_combine combine; // of a prefix or a scatter
    uint32_t target;    // the port that a scatter starts from
    uint32_t along;     // the axis of a scan
    bool emits;         // whether a scatter may give more than one pair for an element

    uint32_t group[IR_MAX_AXES]; // of a group or a grid kernel; 1 on the axes that it lacks
    bool in_lockstep;            // a grid kernel with shared arrays or barriers: it has steps, and only whole groups
    // Checks a grid kernel's `pre` lines, then yields its three thread counts, then checks that groups divide them.
    const ir_function *launch;
} ir_kernel;

// Its lines are numbered as elements would be without their axis, and initial() runs at the first element of each.
static inline bool ir_scans_lines(const ir_kernel *kernel) { return kernel->mode == IR_MODE_SCAN && kernel->axes > 1; }

// Whether a domain that is set must equal the extent of the input that is walked.
static inline bool ir_walks_whole_input(ir_mode mode) {
    return mode == IR_MODE_SCAN || mode == IR_MODE_PREFIX || mode == IR_MODE_RANK;
}

// Sides are 1 on the axes that a shape lacks.
typedef struct {
    int64_t side[IR_MAX_AXES];
} ir_extent;
static inline int64_t ir_extent_count(ir_extent extent) { return extent.side[0] * extent.side[1] * extent.side[2]; }
static inline bool ir_extent_equal(ir_extent a, ir_extent b) {
    return a.side[0] == b.side[0] && a.side[1] == b.side[1] && a.side[2] == b.side[2];
}

// The first failure of a job.
typedef struct {
    const ir_site *site;
    ir_scalar operands[2];
    bool has_operands;
    int64_t element; // or the thread; -1 when it is of no one element
    bool in_target;  // `element` is one of a scatter's target, not of its domain
} ir_failure;

// The sites of the failures that a mode raises itself, which all back ends must word alike.
static inline ir_site ir_prefix_total_site(const ir_kernel *kernel) {
    return (ir_site){"integer overflow", "the running total {0} + {1}", kernel->where};
}
static inline ir_site ir_scatter_total_site(const ir_kernel *kernel) {
    return (ir_site){"integer overflow", "the total does not fit", kernel->where};
}
