// placed.h: a scene's nodes as they are placed, with each sub-scene placed anew for each node that names it, and what
// the rules of a frame (steps.h, passes.h, domain.h) ask of their host: the library, or exported code.
// Every reference to a buffer lies in one of these structures and none on the stack, so a frame that is cut short at
// any point can be undone.

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define SCENE_PARAM_MISSING "param `%s` of %s has no default and has not been given"

typedef struct scene_graph scene_graph;
typedef struct scene_node scene_node;
typedef struct scene_slot scene_slot;

// Where a field lies during a frame: an input of a graph, or an output of a node.
struct scene_slot {
    job_field now;  // dropped as soon as the frame has no more use for it, so that the queue can fuse it away
    job_field kept; // as at the end of the last successful frame; only a commit changes it
    const char *name;
    scene_input *given; // of an input that is not wired
    bool remembered;    // it is kept for the next frame
    bool shown;         // it is kept for the caller
    bool exported;      // it is an output of its graph
    bool watched;       // a state or an `awake` reads it
    const scene_node *last_reader;
    scene_slot *next_kept;
};

typedef struct {
    const char *name;
    uint32_t axes, bytes, scalars; // the last two of an element
    bool is_output;                // as a memory is too
    scene_slot *source, *previous; // of an input or a memory; the second if it is a state
    scene_slot *result;            // of a sub-scene's output: where it lies in there
    source_span where;             // of its wire
    bool is_carried;
    uint32_t carried_from;
} scene_port;

typedef struct {
    scene_code *code; // NULL when the scene does not give the expression
    source_span where;
} scene_formula;

// What formulas may use: FIELD_AMBIENT_COUNT scalars from outside, and then those of a graph's params.
typedef struct {
    ir_scalar *scalars;
    uint64_t version; // changes when a param does; 0 if nothing may be assumed
} scene_values;

typedef struct {
    scene_formula value;
    uint32_t first; // of the node's params
} scene_setting;

typedef struct {
    const char *name;
    scene_formula holds;
} scene_requirement;

// What an `awake` or an `until` asks of a field: whether the first scalar of a row is zero.
typedef struct {
    scene_formula row;
    uint32_t element_bytes, scalar_bytes;
    uint64_t bits; // of that scalar: all but a float's sign
} scene_test;

// How a kernel's node finds the extent that it walks.
typedef struct {
    scene_formula written;
    const uint32_t *ports; // whose extent it is otherwise
    uint32_t port_count, axes;
    bool walks_input, is_reduce, is_scatter;
    uint32_t target; // of a scatter
} scene_domain;

// The last two are for the runs of an `async` node after its first.
typedef enum { NODE_RESTED, NODE_RAN, NODE_STARTS_RUN, NODE_TAKES_RUN } node_outcome;

struct scene_node {
    const field_node *source;
    const char *name; // like `outer.inner`
    source_span where;
    scene_graph *graph, *inner;
    scene_kernel *kernel; // if it has no `inner`
    scene_async *async;
    scene_port *ports;
    scene_slot *slots; // by port
    uint32_t port_count, setting_count, ambient_count, until_port;
    const scene_setting *settings;
    const field_ambient *ambient; // what a kernel takes from outside, into `ambient_params`
    scene_domain domain;
    scene_formula times;
    scene_test awake, until;
    scene_slot *gate; // what `awake` tests
    bool gate_is_input;

    bool reached;
    scene_node *next_step;
    node_outcome outcome;

    // The working members, which one run of the node uses. The arrays of fields are indexed by port.
    job_field *in, *out, *carried;
    ir_scalar *params, *ambient_params; // a sub-scene's params are its values
    uint64_t version;                   // of the values that the params were computed from
    scene_window *window;               // for an `until` whose passes may run ahead of its test
};

struct scene_graph {
    const field_scene *source;
    scene_node *placer; // whose ports are its wired inputs and its outputs; NULL at the top
    const char *path;
    scene_values values;
    uint32_t value_count, requirement_count, input_count;
    const scene_requirement *requirements;
    uint64_t checked_version;
    scene_slot *inputs;
    scene_node *nodes;

    // The plan of a frame: the nodes that it reaches, in order, and the slots that it keeps.
    scene_node *first_step;
    scene_slot *first_kept;
};

#define SCENE_EACH_STEP(node, graph) for (scene_node *node = (graph)->first_step; node; node = node->next_step)
#define SCENE_EACH_KEPT(slot, graph) for (scene_slot *slot = (graph)->first_kept; slot; slot = slot->next_kept)

static inline bool scene_slot_is_kept(const scene_slot *slot) { return slot->remembered || slot->shown; }
static inline bool scene_slot_is_held(const scene_slot *slot) { return scene_slot_is_kept(slot) || slot->exported; }
static inline bool scene_slot_is_needed(const scene_slot *slot) {
    return slot->shown || slot->exported || slot->watched;
}
static inline bool scene_slot_is_read(const scene_slot *slot) {
    return slot->last_reader || scene_slot_is_needed(slot);
}

// A field that is not there has no memory. Each of these lets go of the old value only after it has set the new one, so
// that a child forked in between never sees a reference that has been released.
static inline void scene_hold(job_field *place, job_field value) {
    buffer *old = place->memory;
    *place = (job_field){buffer_retain(value.memory), value.extent};
    buffer_release(old);
}
static inline void scene_move(job_field *place, job_field *from) {
    buffer *old = place->memory;
    job_field value = *from;
    from->memory = NULL;
    *place = value;
    buffer_release(old);
}
static inline void scene_drop(job_field *place) { scene_move(place, &(job_field){0}); }

// The row is read as at() reads: clamped, and as zeros from an empty field.
static inline bool scene_row_is_zero(const scene_test *test, const void *data, ir_extent extent, int64_t row) {
    int64_t count = ir_extent_count(extent);
    uint64_t first = 0;
    row = row < 0 ? 0 : row < count ? row : count - 1;
    if (count) memcpy(&first, (const char *)data + row * test->element_bytes, test->scalar_bytes);
    return !(first & test->bits);
}

// What the rules give.

SCENE_FUNCTION bool scene_run_graph(scene_frame *frame, scene_graph *graph);
SCENE_FUNCTION void scene_commit(const scene_frame *frame, scene_graph *graph);
// Runs a node, all its times, from its `in` to its `out`. Drops the `in`.
SCENE_FUNCTION bool scene_run_node(scene_frame *frame, scene_node *node, const scene_values *values);
SCENE_FUNCTION bool scene_run_pass(scene_frame *frame, scene_node *node, const scene_values *values, int64_t pass);
SCENE_FUNCTION void scene_carry(scene_node *node); // makes the `in` of the next pass, and drops the `out`

// What the host gives. A function that fails has reported why.

SCENE_FUNCTION bool scene_evaluate(scene_frame *frame, const char *node, scene_formula formula,
                                   const scene_values *values, ir_scalar *results);
// The bytes of a field, or NULL. Runs the jobs so far if one of them may be the field's writer.
SCENE_FUNCTION const void *scene_read(scene_frame *frame, job_field value, bool may_be_queued);
SCENE_FUNCTION bool scene_keep(scene_frame *frame, job_field *value); // makes it independent of the caller's memory
SCENE_FUNCTION bool scene_check_cancelled(scene_frame *frame);
// One pass of a kernel's node, from its `in` to new buffers in its `out`. It need not have run yet.
SCENE_FUNCTION bool scene_submit(scene_frame *frame, scene_node *node, const scene_values *values);
// The passes of a node that has an `until`: up to the first whose row is not zero, and at most `times`, which is not 0.
SCENE_FUNCTION bool scene_run_until(scene_frame *frame, scene_node *node, const scene_values *values, int64_t row,
                                    int64_t times);

SCENE_FUNCTION text_buffer scene_text(scene_frame *frame); // empty, for the next failure
// A failure of no one element. `node` and `detail` may be NULL.
SCENE_FUNCTION bool scene_fail(scene_frame *frame, const char *node, source_span where, const char *message,
                               const char *detail);
SCENE_FUNCTION bool scene_refuse(scene_frame *frame, const char *message); // the caller's fault

// The run of an `async` node is a pure function of its ticket: its inputs, its graph's values and the frame's number.
SCENE_FUNCTION bool scene_async_has_ticket(const scene_node *node);
// Makes a ticket from the node's `in`, for scene_async_commit_start().
SCENE_FUNCTION bool scene_async_prepare(scene_frame *frame, scene_node *node);
SCENE_FUNCTION void scene_async_commit_start(const scene_frame *frame, scene_node *node);
// Sees to the ticket's run. Fails if the run has; otherwise, once `finished`, its outputs are in the node's `out`.
SCENE_FUNCTION bool scene_async_poll(scene_frame *frame, scene_node *node, bool *finished);
SCENE_FUNCTION void scene_async_discard(scene_node *node); // the ticket, and the run if there is one
