// scene_state.c: a scene's state as a dict of arrays and as a file.
#include "scene.h"
#include "support.h"

// No field can have this name, because each of theirs has a dot or a space.
#define FRAME_KEY "frame"

// Takes the reference to the value, which may be NULL after a failure.
static bool add_entry(PyObject *state, const char *name, PyObject *value) {
    bool ok = value && !PyDict_SetItemString(state, name, value);
    Py_XDECREF(value);
    return ok;
}

static bool add_field(scene_object *self, PyObject *state, const char *name) {
    isobit_field *field;
    if (!scene_check(self, isobit_scene_state(scene_of(self), name, &field))) return false;
    field_form form = {0};
    bool ok = !field || add_entry(state, name, field_to_array(field, &form, self->handle.context, false));
    field_form_clear(&form);
    return ok;
}

static bool fill_state(scene_object *self, PyObject *state) {
    const isobit_scene_info *info = isobit_scene_describe(scene_of(self));
    for (size_t i = 0; i < info->state_count; i++)
        if (!add_field(self, state, info->states[i].name)) return false;
    return add_entry(state, FRAME_KEY, support_call("int64", "(L)", (long long)isobit_scene_frame(scene_of(self))));
}

PyObject *scene_get_state(scene_object *self, void *unused) {
    (void)unused;
    if (!handle_take(&self->handle)) return NULL;
    PyObject *state = PyDict_New();
    if (state && !fill_state(self, state)) Py_CLEAR(state);
    handle_leave(&self->handle);
    return state;
}

typedef struct {
    isobit_scene *scene;
    int64_t frame;
    scene_arrays fields;
} replacement;

static isobit_status replace_state(void *context) {
    const replacement *next = context;
    return isobit_scene_set_state(next->scene, next->frame, next->fields.items, next->fields.count);
}

static bool take_frame(PyObject *state, int64_t *frame) {
    PyObject *number = PyObject_CallMethod(state, "pop", "sL", FRAME_KEY, (long long)*frame);
    if (!number) return false;
    *frame = PyLong_AsLongLong(number);
    Py_DECREF(number);
    return *frame != -1 || !PyErr_Occurred() || errors_blame((subject){"state", FRAME_KEY});
}

static bool replace_from(scene_object *self, PyObject *mapping) {
    replacement next = {.scene = scene_of(self), .frame = isobit_scene_frame(scene_of(self))};
    PyObject *state = PyDict_New();
    bool ok = state && !PyDict_Update(state, mapping) && take_frame(state, &next.frame)
              && scene_open_arrays(&next.fields, state, false, self->handle.context)
              && handle_call(&self->handle, replace_state, &next);
    scene_close_arrays(&next.fields);
    Py_XDECREF(state);
    return ok;
}

int scene_set_state(scene_object *self, PyObject *state, void *unused) {
    (void)unused;
    if (!state || !PyObject_HasAttrString(state, "keys")) {
        errors_refuse_type((subject){"attribute", "state"}, "a mapping of arrays by name", state ? state : Py_None);
        return -1;
    }
    if (!handle_take(&self->handle)) return -1;
    bool ok = replace_from(self, state);
    handle_leave(&self->handle);
    return ok ? 0 : -1;
}

static isobit_status reset(void *scene) { return isobit_scene_reset(scene); }

PyObject *scene_reset(scene_object *self, PyObject *unused) {
    (void)unused;
    return handle_take(&self->handle) ? scene_end(self, handle_call(&self->handle, reset, scene_of(self))) : NULL;
}

typedef struct {
    isobit_status (*action)(isobit_scene *scene, const char *path);
    isobit_scene *scene;
    const char *path;
} transfer;

static isobit_status perform_transfer(void *context) {
    const transfer *file = context;
    return file->action(file->scene, file->path);
}

static PyObject *use_file(scene_object *self, PyObject *path, isobit_status (*action)(isobit_scene *, const char *)) {
    PyObject *name = handle_path(path), *result = NULL;
    if (name && handle_take(&self->handle)) {
        transfer file = {action, scene_of(self), PyBytes_AsString(name)};
        result = scene_end(self, handle_call(&self->handle, perform_transfer, &file));
    }
    Py_XDECREF(name);
    return result;
}

PyObject *scene_save_state(scene_object *self, PyObject *path) { return use_file(self, path, isobit_scene_save_state); }
PyObject *scene_load_state(scene_object *self, PyObject *path) { return use_file(self, path, isobit_scene_load_state); }
