// scene_run.c: the calls that take inputs and params: run(), set() and explain(). Each opens its arrays with the GIL,
// and converts them and runs without it.
#include "scene.h"
#include "support.h"

typedef struct {
    scene_object *self;
    PyObject *const *values;
    Py_ssize_t count; // of the positional ones
    PyObject *keywords;
    PyObject *frames, *out; // run()'s own arguments, or NULL
    int64_t frame_count, frames_done;
    scene_arrays destinations;
    PyObject *launches; // from each that explain() has seen to its count
} call;

static bool take_option(PyObject **option, PyObject *name, PyObject *value) {
    if (*option) return errors_raise(ERROR_ARGUMENT, "argument `%U` is given twice", name);
    *option = value;
    return true;
}

// The scene's names come before run()'s own, which can also be given by position.
static bool take_keyword(call *c, PyObject *name, PyObject *value, bool has_options) {
    if (scene_set(c->self, name, value)) return true;
    if (PyErr_Occurred()) return false;
    if (has_options && !PyUnicode_CompareWithASCIIString(name, "frames")) return take_option(&c->frames, name, value);
    if (has_options && !PyUnicode_CompareWithASCIIString(name, "out")) return take_option(&c->out, name, value);
    return scene_refuse_name(c->self, name);
}

static bool take_arguments(call *c, bool has_options) {
    if (c->count > (has_options ? 2 : 0)) return errors_raise(ERROR_ARGUMENT, "give inputs and params by name");
    c->frames = c->count > 0 ? c->values[0] : NULL;
    c->out = c->count > 1 ? c->values[1] : NULL;
    for (Py_ssize_t i = 0, named = c->keywords ? PyTuple_Size(c->keywords) : 0; i < named; i++)
        if (!take_keyword(c, PyTuple_GetItem(c->keywords, i), c->values[c->count + i], has_options)) return false;
    return true;
}

static bool read_options(call *c) {
    c->frame_count = c->frames ? PyLong_AsLongLong(c->frames) : 1;
    if (c->frame_count == -1 && PyErr_Occurred()) return errors_blame((subject){"argument", "frames"});
    if (!c->out || c->out == Py_None) return true;
    if (!PyDict_Check(c->out))
        return errors_refuse_type((subject){"argument", "out"}, "a dict of arrays by name", c->out);
    return scene_open_arrays(&c->destinations, c->out, true, c->self->handle.context);
}

static void release_fields(scene_ports *ports) {
    for (scene_result *result = ports->results; result < ports->results + ports->result_count; result++) {
        isobit_field_release(result->field);
        result->field = NULL;
    }
}

static isobit_status take_fields(scene_object *self) {
    isobit_status status = ISOBIT_OK;
    for (size_t i = 0; !status && i < self->ports.result_count; i++)
        status = isobit_scene_result(scene_of(self), self->ports.results[i].text, &self->ports.results[i].field);
    isobit_scene_forget_results(scene_of(self));
    return status;
}

static isobit_status run_frames(void *context) {
    call *c = context;
    isobit_scene *scene = scene_of(c->self);
    int64_t first = isobit_scene_frame(scene);
    isobit_status status = scene_bind_inputs(c->self);
    if (!status)
        status = isobit_scene_run_frames(scene, c->frame_count - c->frames_done, c->destinations.items,
                                         c->destinations.count);
    c->frames_done += isobit_scene_frame(scene) - first;
    return status ? status : take_fields(c->self);
}

static PyObject *array_for(const call *c, scene_result *result) {
    for (size_t i = 0; i < c->destinations.count; i++)
        if (!strcmp(c->destinations.items[i].name, result->text))
            return Py_NewRef(PyTuple_GetItem(PyList_GetItem(c->destinations.pairs, (Py_ssize_t)i), 1));
    isobit_field *field = result->field;
    result->field = NULL;
    PyObject *array = field_to_array(field, &result->form, c->self->handle.context,
                                     c->self->on_device || scene_has_device_input(c->self));
    // NumPy cannot show an element that is nested too deeply.
    if (!array && !errors_are_raised(ERROR_RUN)) errors_blame((subject){"output", result->text});
    return array;
}

static PyObject *gather_results(const call *c) {
    const scene_ports *ports = &c->self->ports;
    PyObject *results = PyDict_New();
    for (scene_result *result = ports->results; results && result < ports->results + ports->result_count; result++) {
        PyObject *array = array_for(c, result);
        if (!array || PyDict_SetItem(results, result->name, array)) Py_CLEAR(results);
        Py_XDECREF(array);
    }
    return results;
}

static PyObject *run(call *c) {
    c->destinations = (scene_arrays){0};
    bool ok = take_arguments(c, true) && read_options(c) && scene_open_inputs(c->self, true)
              && handle_call(&c->self->handle, run_frames, c);
    PyObject *results = ok ? gather_results(c) : NULL;
    release_fields(&c->self->ports);
    scene_close_arrays(&c->destinations);
    return results;
}

// A frame that is cancelled changes nothing, so after a signal whose handler returns, the call goes on where it was.
static PyObject *perform(PyObject *(*action)(call *), call c) {
    for (;; PyErr_Clear()) {
        if (!scene_begin(c.self)) return NULL;
        PyObject *result = action(&c);
        if (!scene_close_inputs(c.self)) Py_CLEAR(result);
        if (!handle_leave(&c.self->handle)) return result;
    }
}

PyObject *scene_run(scene_object *self, PyObject *const *values, Py_ssize_t count, PyObject *keywords) {
    return perform(run, (call){self, values, count, .keywords = keywords});
}

static isobit_status bind_inputs(void *self) { return scene_bind_inputs(self); }

static PyObject *set(call *c) {
    bool ok = take_arguments(c, false) && scene_open_inputs(c->self, false)
              && handle_call(&c->self->handle, bind_inputs, c->self);
    return ok ? Py_NewRef(Py_None) : NULL;
}

PyObject *scene_set_values(scene_object *self, PyObject *const *values, Py_ssize_t count, PyObject *keywords) {
    return perform(set, (call){self, values, count, .keywords = keywords});
}

// Runs no Python code, so it can fail only for want of memory. The exception then waits for the end of the frame.
static void count_launch(void *launches, const isobit_launch *launch) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *key = PyErr_Occurred() ? NULL
                                     : Py_BuildValue("(sssn)", launch->name, launch->backend, launch->plan,
                                                     (Py_ssize_t)launch->bytes_kept);
    PyObject *before = key ? PyDict_GetItem(launches, key) : NULL;
    PyObject *count = key ? PyLong_FromSsize_t(before ? PyLong_AsSsize_t(before) + 1 : 1) : NULL;
    if (count) PyDict_SetItem(launches, key, count);
    Py_XDECREF(count);
    Py_XDECREF(key);
    PyGILState_Release(state);
}

static isobit_status rehearse(void *context) {
    const call *c = context;
    isobit_status status = scene_bind_inputs(c->self);
    return status ? status : isobit_scene_explain(scene_of(c->self), count_launch, c->launches);
}

static PyObject *explain(call *c) {
    if (!(c->launches = PyDict_New())) return NULL;
    bool ok = take_arguments(c, false) && scene_open_inputs(c->self, true) && handle_call(&c->self->handle, rehearse, c)
              && !PyErr_Occurred();
    PyObject *text = ok ? support_call("describe_launches", "(O)", c->launches) : NULL;
    Py_DECREF(c->launches);
    return text;
}

PyObject *scene_explain(scene_object *self, PyObject *const *values, Py_ssize_t count, PyObject *keywords) {
    return perform(explain, (call){self, values, count, .keywords = keywords});
}
