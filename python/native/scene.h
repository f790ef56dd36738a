// scene.h: a Scene. It keeps the objects that were given as inputs, and not their memory: each run opens them afresh
// and binds again any that has changed its form or place or was converted, so a frame sees what they hold by then, and
// the library never reads a stale address.
#pragma once

#include "field.h"
#include "handle.h"
#include "view.h"

typedef struct {
    const isobit_port *port;
    PyObject *name;
    PyObject *offered;   // by the call under way; not a reference
    PyObject *from_file; // its default, which is ours alone and so is bound only once
    bool is_file_bound;
    bool is_bound;     // by the call under way
    struct loan *loan; // of what was bound last, or NULL
    view view;
} scene_input;

typedef struct {
    const char *text; // of the name
    PyObject *name;
    isobit_field *field; // only while a frame's results are being gathered
    field_form form;
} scene_result;

// All that follows from the program and the requests. It is made when a turn needs it.
typedef struct {
    PyObject *places; // from a name to an input's index, or to the complement of a param's
    scene_input *inputs;
    scene_result *results;
    size_t input_count, result_count;
} scene_ports;

typedef struct {
    PyObject ob_base;
    handle handle;
    PyObject *given;     // from an input's name to its object
    PyObject *requested; // its keys are the names of nodes' ports
    bool on_device;      // results stay there, even if no input is
    bool has_own_rate;
    scene_ports ports;
    view param;
} scene_object;

static inline isobit_scene *scene_of(const scene_object *self) { return self->handle.watch.work; }
static inline bool scene_check(const scene_object *self, isobit_status status) {
    return !status || errors_raise_failure(self->handle.context);
}

// scene_ports.c
bool scene_begin(scene_object *self); // takes the turn, and makes the ports
void scene_forget_ports(scene_object *self);
PyObject *scene_list_ports(const isobit_port *ports, size_t count); // from each name to its type

// scene_inputs.c
// Sets a param, or offers an input. False with no exception if the scene has no such name.
bool scene_set(scene_object *self, PyObject *name, PyObject *value);
bool scene_refuse_name(scene_object *self, PyObject *name);
// Opens the inputs that need binding: all of them, or only those that were offered.
bool scene_open_inputs(scene_object *self, bool all);
isobit_status scene_bind_inputs(scene_object *self);   // needs no GIL
bool scene_has_device_input(const scene_object *self); // among those that are open
// Keeps the offers that were bound. Must follow any scene_set(), whatever has failed since.
bool scene_close_inputs(scene_object *self);
void scene_free_input(scene_input *input);

// Arrays by name, from a dict. A zeroed one is empty.
typedef struct {
    PyObject *pairs;
    isobit_named_array *items;
    view *views;
    size_t count;
} scene_arrays;

// They are either outputs, to be written, or state. The caller closes them even after a failure.
bool scene_open_arrays(scene_arrays *self, PyObject *dictionary, bool is_output, isobit_context *context);
void scene_close_arrays(scene_arrays *self);

// scene_run.c
PyObject *scene_run(scene_object *self, PyObject *const *values, Py_ssize_t count, PyObject *keywords);
PyObject *scene_set_values(scene_object *self, PyObject *const *values, Py_ssize_t count, PyObject *keywords);
PyObject *scene_explain(scene_object *self, PyObject *const *values, Py_ssize_t count, PyObject *keywords);

// scene_state.c
PyObject *scene_get_state(scene_object *self, void *unused);
int scene_set_state(scene_object *self, PyObject *state, void *unused);
PyObject *scene_reset(scene_object *self, PyObject *unused);
PyObject *scene_save_state(scene_object *self, PyObject *path);
PyObject *scene_load_state(scene_object *self, PyObject *path);

// Ends the turn of a call that gives nothing.
static inline PyObject *scene_end(scene_object *self, bool ok) {
    handle_leave(&self->handle);
    return ok ? Py_NewRef(Py_None) : NULL;
}
