// graph.h: a scene's nodes as they are placed, with each sub-scene placed anew for each node that names it.
// Every reference to a buffer lies in one of these structures and none on the stack, so a frame that is cut short at
// any point is undone by scene_roll_back().
#pragma once

#include "ir/machine.h"
#include "portable/steps.h"
#include "scene/scene.h"

#include <pthread.h>

typedef struct scene_node scene_node;

// Where a field lies during a frame: an input of a graph, or an output of a node.
struct scene_slot {
    job_field now;  // dropped as soon as the frame has no more use for it, so that the queue can fuse it away
    job_field kept; // as at the end of the last successful frame; only a commit changes it
    const char *name;
    bool remembered; // it is kept for the next frame
    bool shown;      // it is kept for the caller
    bool exported;   // it is an output of its graph
    bool watched;    // a state or an `awake` reads it
    const scene_node *last_reader;
};

typedef struct {
    const field_formula *source;
    ir_machine *machine; // NULL when the scene does not give the expression
    ir_scalar *arguments;
} scene_formula;

// A graph's values, as field_formula describes them.
typedef struct {
    ir_scalar *scalars;
    uint64_t version; // changes when a param does; 0 if nothing may be assumed
} scene_values;

// The runs of an `async` node after its first. A run is a pure function of its ticket, so it can be stopped at any time
// and started again, and the ticket is all of it that is state.
typedef struct {
    // The ticket: the node's inputs, and one record of its graph's values followed by the frame's number.
    job_field *inputs, setting;
    ir_layout setting_layout;
    job_field next_setting; // until the frame that starts the run commits

    // Unless this is idle, the node's working members and its sub-scene belong to the run.
    enum { ASYNC_IDLE, ASYNC_RUNNING, ASYNC_FINISHED } status;
    pthread_t thread;
    pid_t process;
    runtime *owner;
    queue *jobs;
    atomic_bool cancelled;
    bool realtime;
    scene_values values;
    diag_list failure;
    scene_node *cause; // the node in its sub-scene whose run's failure that is, if any
} scene_async;

enum { SCENE_MOST_AHEAD = 32 };

// A node's `until`, and what it holds while passes run ahead of the test.
typedef struct {
    scene_formula row;
    job_field *start; // by port: the `in` of the first of those passes
    job_field watched[SCENE_MOST_AHEAD];
} scene_until;

typedef struct scene_fixing scene_fixing;

struct scene_node {
    const field_node *source;
    const char *name; // like `outer.inner`
    scene_graph *graph, *inner;
    scene_async *async;
    scene_slot *slots; // by port
    scene_formula awake_row;
    bool reached;
    node_outcome outcome;

    // The working members, which one run of the node uses. The arrays of fields are indexed by port.
    job_field *in, *out, *carried;
    scene_until *until;   // NULL if it has none
    scene_fixing *fixing; // NULL if no param counts a loop
    ir_scalar *params;    // of a kernel
    uint64_t version;     // of the values that the params were computed from
    scene_formula *settings, domain, times;
    ir_machine *launch;
    ir_field *bound;
    job_field *slices; // a grid kernel's `in` and then `out`, flattened; they hold no references
};

struct scene_graph {
    const field_scene *source;
    const char *name; // of the node that places it; NULL at the top
    scene_values values;
    scene_formula *requirements;
    uint64_t checked_version;
    scene_slot *inputs;
    scene_input **given; // by input; NULL for one that is wired
    scene_node *nodes;

    // The plan of a frame. Both have room for all that they could hold.
    VEC(scene_node *) steps;
    VEC(scene_slot *) kept;
};

// One attempt at a frame, or at an `async` run.
typedef struct {
    runtime *owner;
    queue *jobs;
    const atomic_bool *cancelled;
    int64_t number;
    bool realtime;
    diag_list *diags;
    arena *scratch;         // for the text of a failure
    scene_node *failed_run; // the `async` node whose run's failure is in `diags`, if any
    int64_t pass;           // of the innermost repeated node
} scene_frame;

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

static inline scene_slot *scene_slot_of(const scene_graph *graph, field_source source) {
    return source.node == FIELD_SCENE_INPUT ? &graph->inputs[source.port]
                                            : &graph->nodes[source.node].slots[source.port];
}
static inline const field_shape *scene_shape_of(const scene_graph *graph, field_source source) {
    return source.node == FIELD_SCENE_INPUT ? &graph->source->inputs.items[source.port].shape
                                            : &graph->source->nodes.items[source.node].ports[source.port].shape;
}
static inline bool scene_slot_is_kept(const scene_slot *slot) { return slot->remembered || slot->shown; }
static inline bool scene_slot_is_held(const scene_slot *slot) { return scene_slot_is_kept(slot) || slot->exported; }
static inline bool scene_slot_is_needed(const scene_slot *slot) {
    return slot->shown || slot->exported || slot->watched;
}
static inline bool scene_slot_is_read(const scene_slot *slot) {
    return slot->last_reader || scene_slot_is_needed(slot);
}
static inline bool scene_port_is_input(const scene_node *node, uint32_t port) {
    return node->source->wires[port].kind != FIELD_UNWIRED;
}
static inline bool scene_port_is_output(const scene_node *node, uint32_t port) {
    return node->source->ports[port].kind != IR_PORT_INPUT;
}

// place.c
bool scene_place(scene *self, diag_list *diags);

// reach.c: makes the plan of each graph, while no run is under way.
void scene_plan(scene_graph *top);

// frame.c
// Runs body(context) and all the jobs that it submits, and leaves the first failure of either in the frame.
bool scene_attempt(scene_frame *frame, bool (*body)(void *), void *context);
// Runs the steps. A sub-scene's wired inputs and its outputs are those of `placer`, which is NULL at the top.
bool scene_run_graph(scene_frame *frame, scene_graph *graph, scene_node *placer);
void scene_commit(const scene_frame *frame, scene_graph *graph);
void scene_roll_back(scene_graph *graph);
void scene_roll_back_node(scene_node *node); // its working members and its sub-scene

// node.c: runs a node, all its times, from its `in` to its `out`. Drops the `in`.
bool scene_run_node(scene_frame *frame, scene_node *node, const scene_values *values);
bool scene_run_pass(scene_frame *frame, scene_node *node, const scene_values *values, int64_t pass);
void scene_carry(scene_node *node); // makes the `in` of the next pass, and drops the `out`

// until.c: runs the passes of a node that has an `until`.
bool scene_run_until(scene_frame *frame, scene_node *node, const scene_values *values, int64_t times);
void scene_until_drop(scene_node *node);

scene_fixing *scene_fixing_new(arena *memory, const field_node *source);
const bool *scene_fixed_params(const scene_node *node); // for the job that is about to be submitted

// job.c: submits one job for a kernel node, from its `in` to new buffers in its `out`.
bool scene_submit(scene_frame *frame, scene_node *node, const scene_values *values);

// value.c
bool scene_evaluate(scene_frame *frame, const char *node, const scene_formula *formula, const scene_values *values,
                    const ir_bindings *bindings, ir_scalar *results);
// Both report a failure of no one element. `node`, `kernel` and `detail` may be NULL.
bool scene_report(scene_frame *frame, const char *node, const ir_kernel *kernel, const ir_failure *failure);
bool scene_fail(scene_frame *frame, const char *node, source_span where, const char *message, const char *detail);
bool scene_check_cancelled(scene_frame *frame); // false, reported, if it is
arena *scene_scratch(scene_frame *frame);
// The bytes of a field, or NULL. Runs the jobs so far if one of them may be the field's writer.
const void *scene_read(scene_frame *frame, job_field value, bool may_be_queued);
zero_test scene_zero_test(ir_layout layout);
// Replaces borrowed memory with a copy.
bool scene_own(runtime *owner, job_field *value, diag_list *diags);

// async.c
bool scene_async_has_ticket(const scene_node *node);
// Makes a ticket from the node's `in` and its graph's values, for scene_async_commit_start().
bool scene_async_prepare(scene_frame *frame, scene_node *node);
void scene_async_commit_start(const scene_frame *frame, scene_node *node);
// Sees to the ticket's run. Fails if the run has; otherwise, once `finished`, its outputs are in the node's `out`.
bool scene_async_poll(scene_frame *frame, scene_node *node, bool *finished);
void scene_async_discard(scene_node *node); // the ticket, and the run if there is one
void scene_async_pause(scene_graph *graph); // stops every run in it, and keeps the tickets
