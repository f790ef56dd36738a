// scene_inputs.c: Python's values as a scene's params and inputs. An input that is refused keeps the one before.
#include "scene.h"
#include "support.h"

#include <stdatomic.h>

// Shows whether the library reads an array where it lies. It may let go after the input has gone, as in a reload.
struct loan {
    atomic_uint holders;
};

static void release_loan(void *resource) {
    struct loan *loan = resource;
    if (loan && loan->holders-- == 1) free(loan);
}

static bool set_scalar(scene_object *self, const char *name, isobit_scalar scalar, void *value) {
    isobit_array array = {.data = value,
                          .parts = &(isobit_part){.scalar = scalar},
                          .part_count = 1,
                          .item_bytes = isobit_scalar_bytes(scalar)};
    return scene_check(self, isobit_scene_set_param_array(scene_of(self), name, &array));
}

static bool set_number(scene_object *self, subject what, PyObject *value) {
    int is_not_integer = PyFloat_Check(value);
    long long integer = is_not_integer ? 0 : PyLong_AsLongLongAndOverflow(value, &is_not_integer);
    if (!is_not_integer) return set_scalar(self, what.name, ISOBIT_I64, &integer);
    double real = PyFloat_AsDouble(value);
    return real == -1 && PyErr_Occurred() ? errors_blame(what) : set_scalar(self, what.name, ISOBIT_F64, &real);
}

static bool set_text(scene_object *self, subject what, PyObject *value) {
    const char *text = handle_text(value, what);
    return text
           && (!isobit_scene_set_param_text(scene_of(self), what.name, text)
               || errors_raise_failure_as(ERROR_ARGUMENT, self->handle.context));
}

static bool set_param(scene_object *self, const isobit_port *port, PyObject *value) {
    subject what = {"param", port->name};
    if (PyFloat_Check(value) || PyLong_Check(value)) return set_number(self, what, value);
    if (PyUnicode_Check(value)) return set_text(self, what, value);
    bool ok = view_open(&self->param, value, what, self->handle.context)
              && scene_check(self, isobit_scene_set_param_array(scene_of(self), what.name, &self->param.array));
    view_close(&self->param);
    return ok;
}

bool scene_set(scene_object *self, PyObject *name, PyObject *value) {
    PyObject *found = PyDict_GetItemWithError(self->ports.places, name);
    if (!found) return false;
    Py_ssize_t place = PyLong_AsSsize_t(found);
    if (place < 0) return set_param(self, &isobit_scene_describe(scene_of(self))->params[~place], value);
    self->ports.inputs[place].offered = value;
    return true;
}

bool scene_refuse_name(scene_object *self, PyObject *name) {
    PyObject *hint = support_call("suggest", "(OO)", name, self->ports.places);
    if (hint) errors_raise(ERROR_ARGUMENT, "the scene has no input or param `%U`; %S", name, hint);
    Py_XDECREF(hint);
    return false;
}

static bool follow_rate(scene_object *self, float rate) {
    if (rate == 0 || self->has_own_rate) return true;
    isobit_environment environment = isobit_scene_environment(scene_of(self));
    environment.rate = rate;
    return scene_check(self, isobit_scene_set_environment(scene_of(self), &environment));
}

static bool read_default(scene_object *self, scene_input *input) {
    static const char *const types[] = {
        [ISOBIT_BOOL] = "Bool",      [ISOBIT_I8] = "Int as i8",           [ISOBIT_U8] = "Int as u8",
        [ISOBIT_I16] = "Int as i16", [ISOBIT_U16] = "Int as u16",         [ISOBIT_I32] = "Int",
        [ISOBIT_I64] = "Long",       [ISOBIT_F16] = "Float as f16",       [ISOBIT_F32] = "Float",
        [ISOBIT_F64] = "Double",     [ISOBIT_UNORM8] = "Float as unorm8", [ISOBIT_UNORM16] = "Float as unorm16",
    };
    const isobit_port *port = input->port;
    if (!port->file) return errors_raise(ERROR_ARGUMENT, "input `%s` (%s) has not been given", port->name, port->type);
    const isobit_element *element = port->element;
    const char *type = types[element->part_count ? element->parts->scalar : ISOBIT_F32];
    PyObject *read = support_call("read_file", "(yIsn)", port->file, port->axes, type, (Py_ssize_t)element->part_count);
    if (!read) return errors_blame((subject){"input", port->name});
    PyObject *array;
    float rate;
    if (PyArg_ParseTuple(read, "Of", &array, &rate) && follow_rate(self, rate)) input->from_file = Py_NewRef(array);
    Py_DECREF(read);
    return input->from_file != NULL;
}

static bool open_input(scene_object *self, scene_input *input) {
    PyObject *kept = PyDict_GetItem(self->given, input->name), *value = input->offered ? input->offered : kept;
    input->view.has_changed |= value != kept; // its memory may be of another kind, at the same address
    if (!value && input->is_file_bound) return true;
    if (!value && !input->from_file && !read_default(self, input)) return false;
    return view_open(&input->view, value ? value : input->from_file, (subject){"input", input->port->name},
                     self->handle.context);
}

bool scene_open_inputs(scene_object *self, bool all) {
    for (scene_input *input = self->ports.inputs; input < self->ports.inputs + self->ports.input_count; input++)
        if ((all || input->offered) && !open_input(self, input)) return false;
    return true;
}

static isobit_status bind_input(scene_object *self, scene_input *input) {
    if (!input->view.has_changed && input->loan && input->loan->holders > 1) return ISOBIT_OK;
    release_loan(input->loan);
    if ((input->loan = malloc(sizeof *input->loan))) atomic_init(&input->loan->holders, 2);
    input->view.has_changed = false;
    return isobit_scene_bind_array(scene_of(self), input->port->name, &input->view.array,
                                   &(isobit_owner){release_loan, input->loan});
}

isobit_status scene_bind_inputs(scene_object *self) {
    for (scene_input *input = self->ports.inputs; input < self->ports.inputs + self->ports.input_count; input++) {
        if (!input->view.holder) continue;
        isobit_status status = bind_input(self, input);
        if (status) return status;
        input->is_bound = true;
        if (input->view.holder == input->from_file) isobit_scene_freeze(scene_of(self), input->port->name);
    }
    return ISOBIT_OK;
}

bool scene_has_device_input(const scene_object *self) {
    for (const scene_input *input = self->ports.inputs; input < self->ports.inputs + self->ports.input_count; input++)
        if (input->view.holder && input->view.array.on_device) return true;
    return false;
}

bool scene_close_inputs(scene_object *self) {
    bool ok = true;
    for (scene_input *input = self->ports.inputs; input < self->ports.inputs + self->ports.input_count; input++) {
        if (input->is_bound) input->is_file_bound = input->view.holder == input->from_file;
        if (input->is_bound && input->offered) ok &= !PyDict_SetItem(self->given, input->name, input->offered);
        input->offered = NULL;
        input->is_bound = false;
        view_close(&input->view);
    }
    return ok;
}

void scene_free_input(scene_input *input) {
    Py_XDECREF(input->name);
    Py_XDECREF(input->from_file);
    release_loan(input->loan);
    view_free(&input->view);
}

static bool open_named(scene_arrays *self, PyObject *pair, bool is_output, isobit_context *context) {
    PyObject *key = PyTuple_GetItem(pair, 0), *value = PyTuple_GetItem(pair, 1);
    const char *name = handle_text(key, (subject){"each key of", is_output ? "out" : "state"});
    view *opened = &self->views[self->count];
    self->items[self->count++] = (isobit_named_array){name, &opened->array};
    return name
           && (is_output ? view_open_writable(opened, value, (subject){"output", name}, context)
                         : view_open(opened, value, (subject){"state", name}, context));
}

bool scene_open_arrays(scene_arrays *self, PyObject *dictionary, bool is_output, isobit_context *context) {
    if (!(self->pairs = PyDict_Items(dictionary))) return false;
    Py_ssize_t count = PyList_Size(self->pairs);
    self->items = PyMem_Calloc((size_t)count, sizeof *self->items);
    self->views = PyMem_Calloc((size_t)count, sizeof *self->views);
    if (!self->items || !self->views) return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++)
        if (!open_named(self, PyList_GetItem(self->pairs, i), is_output, context)) return false;
    return true;
}

void scene_close_arrays(scene_arrays *self) {
    if (!self->pairs) return;
    for (size_t i = 0; i < self->count; i++) view_free(&self->views[i]);
    PyMem_Free(self->views);
    PyMem_Free(self->items);
    Py_DECREF(self->pairs);
}
