// scene_ports.c: the tables of a scene's names, which spare a run from making any string.
#include "scene.h"

static bool add_place(PyObject *places, const char *name, Py_ssize_t place) {
    PyObject *number = PyLong_FromSsize_t(place);
    bool ok = number && !PyDict_SetItemString(places, name, number);
    Py_XDECREF(number);
    return ok;
}

static bool list_inputs(scene_ports *ports, const isobit_scene_info *info) {
    if (!(ports->inputs = PyMem_Calloc(info->input_count, sizeof *ports->inputs))) return PyErr_NoMemory();
    ports->input_count = info->input_count;
    for (size_t i = 0; i < info->input_count; i++) {
        scene_input *input = &ports->inputs[i];
        input->port = &info->inputs[i];
        input->name = PyUnicode_InternFromString(input->port->name);
        if (!input->name || !add_place(ports->places, input->port->name, (Py_ssize_t)i)) return false;
    }
    return true;
}

static bool list_params(scene_ports *ports, const isobit_scene_info *info) {
    for (size_t i = 0; i < info->param_count; i++)
        if (!add_place(ports->places, info->params[i].name, ~(Py_ssize_t)i)) return false;
    return true;
}

static bool add_result(scene_ports *ports, const isobit_port *port) {
    scene_result *result = &ports->results[ports->result_count++];
    result->text = port->name;
    return (result->name = PyUnicode_InternFromString(port->name)) != NULL;
}

static bool list_results(scene_object *self, const isobit_scene_info *info) {
    scene_ports *ports = &self->ports;
    ports->results = PyMem_Calloc(info->output_count + PyDict_Size(self->requested), sizeof *ports->results);
    if (!ports->results) return PyErr_NoMemory();
    for (size_t i = 0; i < info->output_count; i++)
        if (!add_result(ports, &info->outputs[i])) return false;
    PyObject *name;
    for (Py_ssize_t next = 0; PyDict_Next(self->requested, &next, &name, NULL);) {
        const char *text = PyUnicode_AsUTF8AndSize(name, NULL);
        const isobit_port *port;
        // A reload may have taken the port away, or brought it back.
        if (!text || isobit_scene_find_result(scene_of(self), text, &port)) continue;
        if (!scene_check(self, isobit_scene_request(scene_of(self), text)) || !add_result(ports, port)) return false;
    }
    return !PyErr_Occurred();
}

static bool drop_unknown_inputs(scene_object *self) {
    PyObject *kept = PyDict_New();
    for (size_t i = 0; kept && i < self->ports.input_count; i++) {
        PyObject *name = self->ports.inputs[i].name, *value = PyDict_GetItem(self->given, name);
        if (value && PyDict_SetItem(kept, name, value)) Py_CLEAR(kept);
    }
    if (!kept) return false;
    PyObject *old = self->given;
    self->given = kept;
    Py_DECREF(old);
    return true;
}

static bool make_ports(scene_object *self) {
    const isobit_scene_info *info = isobit_scene_describe(scene_of(self));
    return (self->ports.places = PyDict_New()) && list_params(&self->ports, info) && list_inputs(&self->ports, info)
           && list_results(self, info) && drop_unknown_inputs(self);
}

bool scene_begin(scene_object *self) {
    if (!handle_take(&self->handle)) return false;
    if (self->ports.places || make_ports(self)) return true;
    scene_forget_ports(self);
    handle_leave(&self->handle);
    return false;
}

void scene_forget_ports(scene_object *self) {
    scene_ports *ports = &self->ports;
    for (size_t i = 0; i < ports->input_count; i++) scene_free_input(&ports->inputs[i]);
    for (size_t i = 0; i < ports->result_count; i++) {
        Py_XDECREF(ports->results[i].name);
        field_form_clear(&ports->results[i].form);
    }
    Py_XDECREF(ports->places);
    PyMem_Free(ports->inputs);
    PyMem_Free(ports->results);
    *ports = (scene_ports){0};
}

PyObject *scene_list_ports(const isobit_port *ports, size_t count) {
    PyObject *types = PyDict_New();
    for (size_t i = 0; types && i < count; i++) {
        PyObject *type = PyUnicode_FromString(ports[i].type);
        if (!type || PyDict_SetItemString(types, ports[i].name, type)) Py_CLEAR(types);
        Py_XDECREF(type);
    }
    return types;
}
