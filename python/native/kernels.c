// kernels.c: a compiled .ssp file, and its kernels as built-in functions, which are the cheapest callables on the
// stable ABI of Python 3.11. A kernel owns all the memory that a launch needs, and uses it only during its module's
// turn.
#include "handle.h"
#include "support.h"
#include "types.h"
#include "view.h"

typedef struct {
    PyObject ob_base;
    handle handle;
} module_object;

typedef struct {
    PyObject ob_base;
    module_object *module;
    const isobit_kernel *kernel;
    PyMethodDef definition;
    PyObject *doc;
    isobit_argument *arguments; // these three by parameter
    view *views;
    PyObject **ordered;
} kernel_object;

static PyTypeObject *kernel_type;

static subject subject_of(const isobit_parameter *parameter) { return (subject){"argument", parameter->name}; }

static bool is_real(const isobit_parameter *parameter) {
    return parameter->scalar == ISOBIT_F32 || parameter->scalar == ISOBIT_F64;
}

static bool pass_real(double real, isobit_argument *argument) {
    *argument = (isobit_argument){ISOBIT_ARGUMENT_FLOAT, .real = real};
    return real != -1 || !PyErr_Occurred();
}

static bool is_integer(PyObject *value) {
    return PyLong_Check(value) || (support_integer && PyObject_TypeCheck(value, support_integer));
}

// Takes the usual kinds of number. For any other it returns false with no exception.
static bool pass_number(const isobit_parameter *parameter, PyObject *value, isobit_argument *argument) {
    if (Py_IS_TYPE(value, support_float32) || PyFloat_Check(value)) return pass_real(PyFloat_AsDouble(value), argument);
    if (!is_integer(value)) return false;
    *argument = (isobit_argument){ISOBIT_ARGUMENT_INTEGER, .integer = PyLong_AsLongLong(value)};
    if (argument->integer != -1 || !PyErr_Occurred()) return true;
    if (!is_real(parameter)) return false;
    PyErr_Clear(); // it is too large for an integer, but may not be for a float
    return pass_real(PyFloat_AsDouble(value), argument);
}

static bool pass_scalar(const isobit_parameter *parameter, PyObject *value, isobit_argument *argument) {
    if (pass_number(parameter, value, argument)) return true;
    PyObject *number = PyErr_Occurred() ? NULL : support_call("to_number", "(O)", value);
    bool ok = number && pass_number(parameter, number, argument);
    Py_XDECREF(number);
    if (ok) return true;
    return PyErr_Occurred() ? errors_blame(subject_of(parameter))
                            : errors_refuse_type(subject_of(parameter), "a number", value);
}

static bool pass(isobit_context *context, const isobit_parameter *parameter, view *slice, PyObject *value,
                 isobit_argument *argument) {
    if (parameter->passing == ISOBIT_PASS_SCALAR) return pass_scalar(parameter, value, argument);
    if (view_peek(slice, value, parameter, argument)) return true;
    *argument = (isobit_argument){ISOBIT_ARGUMENT_ARRAY, .array = &slice->array};
    bool is_written = parameter->passing == ISOBIT_PASS_MUT_SLICE;
    return (is_written ? view_open_writable : view_open)(slice, value, subject_of(parameter), context)
           && (slice->array.rank
               || errors_refuse_type(subject_of(parameter), "an array with at least one axis", value));
}

static bool place_keyword(kernel_object *self, PyObject *name, PyObject *value) {
    const isobit_kernel *kernel = self->kernel;
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        if (PyUnicode_CompareWithASCIIString(name, kernel->parameters[i].name)) continue;
        if (self->ordered[i])
            return errors_raise(ERROR_ARGUMENT, "argument `%U` of `%s` is given twice", name, kernel->name);
        self->ordered[i] = value;
        return true;
    }
    return errors_raise(ERROR_ARGUMENT, "`%s` has no parameter `%U`", kernel->name, name);
}

static bool order_arguments(kernel_object *self, PyObject *const *values, size_t count, PyObject *keywords) {
    const isobit_kernel *kernel = self->kernel;
    size_t wanted = kernel->parameter_count;
    if (count > wanted)
        return errors_raise(ERROR_ARGUMENT, "`%s` takes %zu argument%s, not %zu", kernel->name, wanted,
                            wanted == 1 ? "" : "s", count);
    for (size_t i = 0; i < wanted; i++) self->ordered[i] = i < count ? values[i] : NULL;
    for (Py_ssize_t i = 0; keywords && i < PyTuple_Size(keywords); i++)
        if (!place_keyword(self, PyTuple_GetItem(keywords, i), values[count + i])) return false;
    for (size_t i = 0; i < wanted; i++) {
        if (self->ordered[i]) continue;
        errors_raise(ERROR_ARGUMENT, "argument `%s` of `%s` is missing", kernel->parameters[i].name, kernel->name);
        return false;
    }
    return true;
}

static isobit_status run_kernel(void *kernel) {
    const kernel_object *self = kernel;
    return isobit_module_launch(self->module->handle.watch.work, self->kernel, self->arguments,
                                self->kernel->parameter_count);
}

static bool launch_ordered(kernel_object *self, PyObject *const *values) {
    const isobit_kernel *kernel = self->kernel;
    size_t passed = 0;
    bool ok = true;
    for (; ok && passed < kernel->parameter_count; passed++)
        ok = pass(self->module->handle.context, &kernel->parameters[passed], &self->views[passed], values[passed],
                  &self->arguments[passed]);
    ok = ok && handle_call(&self->module->handle, run_kernel, self);
    while (passed--) view_close(&self->views[passed]);
    return ok;
}

static PyObject *launch(kernel_object *self, PyObject *const *values, Py_ssize_t count, PyObject *keywords) {
    if (!handle_take(&self->module->handle)) return NULL;
    bool is_ordered = !keywords && (size_t)count == self->kernel->parameter_count;
    bool ok = is_ordered
                  ? launch_ordered(self, values)
                  : order_arguments(self, values, (size_t)count, keywords) && launch_ordered(self, self->ordered);
    handle_leave(&self->module->handle);
    return ok ? Py_NewRef(Py_None) : NULL;
}

static void deallocate_kernel(kernel_object *self) {
    for (size_t i = 0; self->views && i < self->kernel->parameter_count; i++) view_free(&self->views[i]);
    PyMem_Free(self->views);
    PyMem_Free(self->arguments);
    PyMem_Free(self->ordered);
    Py_XDECREF(self->doc);
    Py_DECREF(self->module);
    PyObject_Free(self);
    Py_DECREF(kernel_type);
}

// The first line gives Python the signature.
static PyObject *document(const isobit_kernel *kernel) {
    static const char *const passings[] = {"%s: %s", "%s: &[%s]", "%s: &mut [%s]"};
    static const char *const types[] = {[ISOBIT_BOOL] = "Bool", [ISOBIT_I32] = "I32", [ISOBIT_U32] = "U32",
                                        [ISOBIT_I64] = "Int",   [ISOBIT_F32] = "F32", [ISOBIT_F64] = "F64"};
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out) return PyErr_NoMemory();
    fprintf(out, "%s($self", kernel->name);
    for (size_t i = 0; i < kernel->parameter_count; i++) fprintf(out, ", %s", kernel->parameters[i].name);
    fprintf(out, ")\n--\n\nLaunches kernel fn %s(", kernel->name);
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        const isobit_parameter *parameter = &kernel->parameters[i];
        if (i) fputs(", ", out);
        fprintf(out, passings[parameter->passing], parameter->name, types[parameter->scalar]);
    }
    fputs("), and waits for it.", out);
    PyObject *doc = fclose(out) ? PyErr_NoMemory() : PyBytes_FromString(text);
    free(text);
    return doc;
}

static bool prepare_kernel(kernel_object *self) {
    size_t count = self->kernel->parameter_count;
    self->arguments = PyMem_Calloc(count, sizeof *self->arguments);
    self->views = PyMem_Calloc(count, sizeof *self->views);
    self->ordered = PyMem_Calloc(count, sizeof *self->ordered);
    if (!self->arguments || !self->views || !self->ordered) return PyErr_NoMemory();
    if (!(self->doc = document(self->kernel))) return false;
    self->definition = (PyMethodDef){self->kernel->name, AS_METHOD(launch), METH_FASTCALL | METH_KEYWORDS,
                                     PyBytes_AsString(self->doc)};
    return true;
}

static bool add_function(module_object *module, const isobit_kernel *kernel, PyObject *functions) {
    kernel_object *self = (kernel_object *)PyType_GenericAlloc(kernel_type, 0);
    if (!self) return false;
    self->module = (module_object *)Py_NewRef((PyObject *)module);
    self->kernel = kernel;
    PyObject *function = prepare_kernel(self) ? PyCFunction_New(&self->definition, (PyObject *)self) : NULL;
    bool ok = function && !PyDict_SetItemString(functions, kernel->name, function);
    Py_XDECREF(function);
    Py_DECREF(self);
    return ok;
}

static PyObject *list_functions(module_object *self, PyObject *unused) {
    (void)unused;
    const isobit_module_info *info = isobit_module_describe(self->handle.watch.work);
    PyObject *functions = PyDict_New();
    for (size_t i = 0; functions && i < info->kernel_count; i++)
        if (!add_function(self, &info->kernels[i], functions)) Py_CLEAR(functions);
    return functions;
}

static PyObject *cancel(module_object *self, PyObject *unused) {
    (void)unused;
    handle_cancel(&self->handle);
    return Py_NewRef(Py_None);
}

static void cancel_module(void *module) { isobit_module_cancel(module); }
static void resume_module(void *module) { isobit_module_resume(module); }

static isobit_status compile(handle *self, const char *path, const char *text) {
    isobit_module *module;
    isobit_status status = isobit_module_new(self->context, path, text, &module);
    self->watch = (interrupt_watch){.cancel = cancel_module, .work = module};
    self->resume = resume_module;
    return status;
}

static PyObject *create_module(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"path", "source", "backend", "threads", NULL};
    PyObject *path, *source, *backend, *threads;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "OOOO:Module", names, &path, &source, &backend, &threads)
        || !handle_require_program(path, source))
        return NULL;
    module_object *self = (module_object *)PyType_GenericAlloc(type, 0);
    if (self && !(handle_open(&self->handle, backend, threads) && handle_compile(&self->handle, compile, path, source)))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void deallocate_module(module_object *self) {
    if (handle_is_abandoned(&self->handle)) return;
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    isobit_module_free(self->handle.watch.work);
    handle_close(&self->handle);
    PyObject_Free(self);
    Py_DECREF(type);
}

bool kernels_add_types(PyObject *module) {
    static PyMethodDef methods[] = {
        {"functions", AS_METHOD(list_functions), METH_NOARGS,
         "functions($self, /)\n--\n\nA function for each kernel, by name."},
        {"cancel", AS_METHOD(cancel), METH_NOARGS, "cancel($self, /)\n--\n\nStops the launch under way."},
        {0},
    };
    static PyType_Slot module_slots[] = {
        {Py_tp_doc, "Module(path, source, backend, threads)\n--\n\nA compiled .ssp file."},
        {Py_tp_new, create_module},
        {Py_tp_dealloc, deallocate_module},
        {Py_tp_methods, methods},
        {0},
    };
    static PyType_Slot kernel_slots[] = {{Py_tp_dealloc, deallocate_kernel}, {0}};
    static PyType_Spec module_spec = {"isobit._native.Module", sizeof(module_object), 0, Py_TPFLAGS_IMMUTABLETYPE,
                                      module_slots};
    static PyType_Spec kernel_spec = {"isobit._native.Kernel", sizeof(kernel_object), 0,
                                      Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, kernel_slots};
    kernel_type = (PyTypeObject *)PyType_FromModuleAndSpec(module, &kernel_spec, NULL);
    return kernel_type && types_add(module, &module_spec);
}
