// scene.c: the Scene type: its life, its descriptions and its documentation.
#include "scene.h"

#include "types.h"

static void cancel_scene(void *scene) { isobit_scene_cancel(scene); }
static void resume_scene(void *scene) { isobit_scene_resume(scene); }

static isobit_status compile(handle *self, const char *path, const char *text) {
    isobit_scene *scene;
    isobit_status status = isobit_scene_new(self->context, path, text, &scene);
    self->watch = (interrupt_watch){.cancel = cancel_scene, .work = scene};
    self->resume = resume_scene;
    return status;
}

typedef struct {
    PyObject *fps, *rate, *window;
    int realtime;
    int on_device;
} surroundings;

static bool read_setting(PyObject *value, const char *name, const char *format, ...) {
    if (!value || value == Py_None) return true;
    PyObject *arguments = PyTuple_Pack(1, value);
    va_list places;
    va_start(places, format);
    bool ok = arguments && PyArg_VaParse(arguments, format, places);
    va_end(places);
    Py_XDECREF(arguments);
    return ok || errors_blame((subject){"argument", name});
}

static bool set_surroundings(scene_object *self, const surroundings *given) {
    isobit_environment environment = isobit_scene_environment(scene_of(self));
    environment.realtime = given->realtime;
    self->on_device = given->on_device;
    self->has_own_rate = given->rate && given->rate != Py_None;
    return read_setting(given->fps, "fps", "d", &environment.fps)
           && read_setting(given->rate, "rate", "f", &environment.rate)
           && read_setting(given->window, "window", "(ff);it must be (width, height)", &environment.window[0],
                           &environment.window[1])
           && scene_check(self, isobit_scene_set_environment(scene_of(self), &environment));
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"path", "source", "backend",  "threads",   "fps",
                            "rate", "window", "realtime", "on_device", NULL};
    PyObject *path = Py_None, *source = Py_None, *backend = Py_None, *threads = Py_None;
    surroundings given = {0};
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|O$OOOOOOpp:Scene", names, &path, &source, &backend,
                                     &threads, &given.fps, &given.rate, &given.window, &given.realtime,
                                     &given.on_device)
        || !handle_require_program(path, source))
        return NULL;
    scene_object *self = (scene_object *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    PyObject_GC_UnTrack(self); // so that gc.get_objects() cannot hand out half a scene
    if (!handle_open(&self->handle, backend, threads) || !handle_compile(&self->handle, compile, path, source)
        || !set_surroundings(self, &given) || !(self->given = PyDict_New()) || !(self->requested = PyDict_New())) {
        Py_DECREF(self);
        return NULL;
    }
    PyObject_GC_Track(self);
    return (PyObject *)self;
}

// Any cycle runs through `given`, which the collector can empty.
static int traverse(scene_object *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->given);
    return 0;
}

static void deallocate(scene_object *self) {
    PyObject_GC_UnTrack(self);
    if (handle_is_abandoned(&self->handle)) return;
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    isobit_scene_free(scene_of(self));
    handle_close(&self->handle);
    scene_forget_ports(self);
    view_free(&self->param);
    Py_XDECREF(self->given);
    Py_XDECREF(self->requested);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static isobit_status recompile(handle *self, const char *path, const char *text) {
    return isobit_scene_reload(self->watch.work, path, text);
}

static PyObject *reload(scene_object *self, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"path", "source", NULL};
    PyObject *path = Py_None, *source = Py_None;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|O$O:reload", names, &path, &source)
        || !handle_take(&self->handle))
        return NULL;
    bool ok = handle_compile(&self->handle, recompile, path, source);
    if (ok) scene_forget_ports(self);
    return scene_end(self, ok);
}

static bool add_request(scene_object *self, const char *name) {
    if (!scene_check(self, isobit_scene_request(scene_of(self), name))) return false;
    bool is_output = !strchr(name, '.');
    if (is_output || PyDict_GetItemString(self->requested, name)) return true;
    scene_forget_ports(self);
    return !PyDict_SetItemString(self->requested, name, Py_None);
}

static PyObject *request(scene_object *self, PyObject *port) {
    const char *name = handle_text(port, (subject){"argument", "port"});
    return name && handle_take(&self->handle) ? scene_end(self, add_request(self, name)) : NULL;
}

static PyObject *cancel(scene_object *self, PyObject *unused) {
    (void)unused;
    handle_cancel(&self->handle);
    return Py_NewRef(Py_None);
}

static PyObject *read_frame(isobit_scene *scene) { return PyLong_FromLongLong(isobit_scene_frame(scene)); }

static PyObject *read_inputs(isobit_scene *scene) {
    return scene_list_ports(isobit_scene_describe(scene)->inputs, isobit_scene_describe(scene)->input_count);
}

static PyObject *read_params(isobit_scene *scene) {
    return scene_list_ports(isobit_scene_describe(scene)->params, isobit_scene_describe(scene)->param_count);
}

static PyObject *read_outputs(isobit_scene *scene) {
    return scene_list_ports(isobit_scene_describe(scene)->outputs, isobit_scene_describe(scene)->output_count);
}

static PyObject *get(scene_object *self, void *reader) {
    if (!handle_take(&self->handle)) return NULL;
    PyObject *value = ((PyObject * (*)(isobit_scene *)) reader)(scene_of(self));
    handle_leave(&self->handle);
    return value;
}

static PyMethodDef methods[] = {
    {"run", AS_METHOD(scene_run), METH_FASTCALL | METH_KEYWORDS,
     "run($self, /, frames=1, out=None, **values)\n--\n\n"
     "Sets inputs and params, runs frames, and returns the last one's outputs by name.\n\n"
     "Inputs and params stay set, and each call reads what an input's array holds by then. `out` maps\n"
     "outputs to dense arrays that they are copied into. A frame that fails changes nothing."},
    {"set", AS_METHOD(scene_set_values), METH_FASTCALL | METH_KEYWORDS,
     "set($self, /, **values)\n--\n\nSets inputs and params as run() does, and runs nothing."},
    {"explain", AS_METHOD(scene_explain), METH_FASTCALL | METH_KEYWORDS,
     "explain($self, /, **values)\n--\n\n"
     "The plan of the next frame: its launches, what was fused, bytes kept and checks left.\n\n"
     "It sets inputs and params as run() does, then runs the frame and undoes it."},
    {"request", AS_METHOD(request), METH_O,
     "request($self, port, /)\n--\n\nAdds a node's port, like \"blur.result\", to what run() returns."},
    {"reset", AS_METHOD(scene_reset), METH_NOARGS,
     "reset($self, /)\n--\n\nGoes back to before frame 0, with no state. Inputs and params stay set."},
    {"reload", AS_METHOD(reload), METH_VARARGS | METH_KEYWORDS,
     "reload($self, /, path=None, *, source=None)\n--\n\n"
     "Compiles the scene's file again, or a new program.\n\n"
     "Inputs are kept by name; params and state where their names and types are unchanged.\n"
     "A reload that fails changes nothing."},
    {"save_state", AS_METHOD(scene_save_state), METH_O,
     "save_state($self, path, /)\n--\n\nWrites the state to a file, whole or not at all."},
    {"load_state", AS_METHOD(scene_load_state), METH_O,
     "load_state($self, path, /)\n--\n\nReads a state file. One that is damaged or does not match changes nothing."},
    {"cancel", AS_METHOD(cancel), METH_NOARGS,
     "cancel($self, /)\n--\n\nMakes the run under way on another thread, if there is one, raise Cancelled."},
    {0},
};

static PyGetSetDef attributes[] = {
    {"state", (getter)scene_get_state, (setter)scene_set_state,
     "A snapshot of what one frame hands to the next: a dict of read-only arrays, and \"frame\".\n\n"
     "Assigning a mapping replaces all of it. A field that is left out starts again from its `from` source.",
     NULL},
    {"frame", (getter)get, NULL, "The number of the next frame, from 0.", read_frame},
    {"inputs", (getter)get, NULL, "The type of each input, by name.", read_inputs},
    {"params", (getter)get, NULL, "The type of each param, by name.", read_params},
    {"outputs", (getter)get, NULL, "The type of each output, by name.", read_outputs},
    {0},
};

bool scene_add_type(PyObject *module) {
    static PyType_Slot slots[] = {
        {Py_tp_doc,
         "Scene(path=None, *, source=None, backend=None, threads=None, fps=60, rate=None, window=None, "
         "realtime=False, on_device=False)\n--\n\n"
         "A compiled .esn file with its inputs, params and state.\n\n"
         "Give its `path`, or its text as `source`; with both, the path names it in messages and says where\n"
         "its relative paths start. The other arguments are the command line's options of the same names."},
        {Py_tp_new, create},
        {Py_tp_traverse, traverse},
        {Py_tp_dealloc, deallocate},
        {Py_tp_methods, methods},
        {Py_tp_getset, attributes},
        {0},
    };
    static PyType_Spec spec = {"isobit.Scene", sizeof(scene_object), 0, Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_HAVE_GC,
                               slots};
    return types_add(module, &spec);
}
