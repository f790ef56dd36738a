// graph.h: the library as the host of portable/placed.h: its own parts of a placed scene, and what its files share.
#pragma once

#include "ir/machine.h"
#include "scene/scene.h"

#include <pthread.h>

typedef struct {
    const field_formula *source;
    ir_machine *machine;
    ir_scalar *arguments;
} scene_code;

typedef struct scene_fixing scene_fixing;

typedef struct {
    scene_fixing *fixing; // NULL if no param counts a loop
    ir_field *bound;
    ir_machine *launch; // of a grid kernel, as is the next
    job_field *slices;  // its `in` and then `out`, flattened; they hold no references
} scene_kernel;

enum { SCENE_MOST_AHEAD = 32 };

// What a node holds while its passes run ahead of its `until`.
typedef struct {
    job_field *start; // by port: the `in` of the first of those passes
    job_field watched[SCENE_MOST_AHEAD];
} scene_window;

// One attempt at a frame, or at an `async` run.
typedef struct {
    runtime *owner;
    queue *jobs;
    const atomic_bool *cancelled;
    int64_t number;
    bool realtime;
    diag_list *diags;
    arena *scratch;                // for the text of a failure
    struct scene_node *failed_run; // the `async` node whose run's failure is in `diags`, if any
    int64_t pass;                  // of the innermost repeated node
} scene_frame;

typedef struct scene_async scene_async;

#define SCENE_FUNCTION
#include "portable/placed.h"

// The runs of an `async` node after its first. A run can be stopped at any time and started again, since the ticket is
// all of it that is state.
struct scene_async {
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
};

#define SCENE_EACH_NODE(node, graph) \
    for (scene_node *node = (graph)->nodes; node < (graph)->nodes + (graph)->source->nodes.count; node++)

static inline scene_slot *scene_slot_of(const scene_graph *graph, field_source source) {
    return source.node == FIELD_SCENE_INPUT ? &graph->inputs[source.port]
                                            : &graph->nodes[source.node].slots[source.port];
}

// place.c
bool scene_place(scene *self, diag_list *diags);

// reach.c: makes the plan of each graph, while no run is under way.
void scene_plan(scene_graph *top);

// frame.c
// Runs body(context) and all the jobs that it submits, and leaves the first failure of either in the frame.
bool scene_attempt(scene_frame *frame, bool (*body)(void *), void *context);
void scene_roll_back(scene_graph *graph);
void scene_roll_back_node(scene_node *node); // its working members and its sub-scene

// until.c
void scene_window_drop(scene_node *node);

// fixing.c
scene_fixing *scene_fixing_new(arena *memory, const field_node *source);
const bool *scene_fixed_params(const scene_node *node); // for the job that is about to be submitted

// value.c
bool scene_call(scene_frame *frame, const char *node, const scene_code *code, const scene_values *values,
                const ir_bindings *bindings, ir_scalar *results);
// A failure of no one element. `node` and `kernel` may be NULL.
bool scene_report(scene_frame *frame, const char *node, const ir_kernel *kernel, const ir_failure *failure);
// Replaces borrowed memory with a copy.
bool scene_own(runtime *owner, job_field *value, diag_list *diags);

// async.c
// Both stop runs and keep their tickets: all in a graph; those of a node, which may be NULL, and of the nodes around
// it.
void scene_async_pause(scene_graph *graph);
void scene_async_pause_around(scene_node *node);
