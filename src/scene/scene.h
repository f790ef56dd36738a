// scene.h: a compiled scene as it runs: its inputs, params and state, evaluated frame by frame through a queue.
// A scene serves one thread at a time. Nothing that it keeps from a frame refers to borrowed memory.
#pragma once

#include "base/table.h"
#include "field/program.h"
#include "runtime/queue.h"

#include <stdatomic.h>

typedef struct scene_graph scene_graph;
typedef struct scene_slot scene_slot;

// The scene's own input, or one that a sub-scene leaves to its file, named like `node.input`.
typedef struct {
    const char *name;
    const field_input *source;
    size_t index;              // in the scene's list, as for the next two
    struct scene_node *placer; // of its sub-scene; NULL for the scene's own
    job_field bound;
} scene_input;

typedef struct {
    const field_param *source;
    size_t index;
    ir_layout layout;
    bool given; // by the caller
} scene_param;

// An output, or a node's port.
typedef struct {
    const char *name;
    const field_shape *shape;
    size_t index;
    bool optional; // its node runs only on request
    bool requested;
    scene_slot *slot;
} scene_result;

// One field that a frame hands to the next. The cells and the frame's number are all of a scene's state.
typedef struct {
    const char *name;
    const field_shape *shape;
    job_field *value; // has no memory until a frame has set it
    size_t index;
} scene_cell;

// No run gets this far, and one that starts below it cannot overflow.
#define SCENE_MAX_FRAME (INT64_MAX / 2)

typedef struct {
    arena *memory;
    runtime *owner;
    queue *jobs;
    atomic_bool cancelled;

    const field_scene *source;
    scene_graph *top;
    bool planned;  // whether the graphs' steps take in every request
    int64_t frame; // the number of the next

    VEC(scene_input *) inputs;
    VEC(scene_param *) params;
    VEC(scene_result *) results; // the outputs, then the nodes' ports in the order of running
    VEC(scene_cell *) cells;
    table input_names, param_names, result_names, cell_names;
} scene;

// `source` and `owner` must outlive the scene. NULL after reporting why.
scene *scene_new(const field_scene *source, runtime *owner, diag_list *diags);
void scene_free(scene *self); // accepts NULL

// NULL for an unknown name.
scene_input *scene_find_input(const scene *self, const char *name);
scene_param *scene_find_param(const scene *self, const char *name);
scene_result *scene_find_result(const scene *self, const char *name);
scene_cell *scene_find_cell(const scene *self, const char *name);

// Why no field can have this extent, or NULL if one can.
const char *scene_extent_fault(ir_extent extent, uint32_t axes);

bool scene_bind(scene *self, scene_input *input, job_field value, diag_list *diags); // takes a reference of its own
void scene_set_param(scene *self, scene_param *param, const ir_scalar *scalars);
const ir_scalar *scene_param_value(const scene *self, const scene_param *param,
                                   diag_list *diags); // NULL if it has none
void scene_request(scene *self, scene_result *result);

// Has the last word on a frame that has succeeded: unless accept(context) is true, the frame is undone.
typedef struct {
    bool (*accept)(void *context); // may be NULL
    void *context;
} scene_review;

// Runs one frame, whole or not at all. `ambient` has FIELD_AMBIENT_COUNT scalars.
bool scene_run(scene *self, const ir_scalar *ambient, bool realtime, scene_review review, diag_list *diags);
// As the last successful frame left it; with no memory if none has kept it. The reference is the scene's.
job_field scene_result_value(const scene_result *result);
job_field scene_output_under_review(const scene_result *output);
// Drops the results that the next frame neither reads nor may leave as they are.
void scene_forget_results(scene *self);

void scene_cancel(scene *self); // safe from any thread and from a signal handler
void scene_resume(scene *self);

// Forgets all state and results, and goes back to frame 0.
void scene_reset(scene *self);
// `values` has one for each cell, with or without memory. The scene takes references of its own.
void scene_set_state(scene *self, int64_t frame, const job_field *values);
// Takes over the inputs, params, requests and state of another scene, where names and types agree.
void scene_adopt(scene *self, const scene *old);

bool scene_save(scene *self, const char *path, diag_list *diags);
bool scene_load(scene *self, const char *path, diag_list *diags);
