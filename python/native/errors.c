// errors.c: the exceptions, whose text is the command line's.
#include "errors.h"

static PyObject *classes[ERROR_CANCELLED + 1];

// Takes the reference to `bases`.
static bool add_class(PyObject *module, error_kind kind, const char *name, PyObject *bases, const char *doc) {
    classes[kind] = bases ? PyErr_NewExceptionWithDoc(name, doc, bases, NULL) : NULL;
    Py_XDECREF(bases);
    return classes[kind] && !PyModule_AddObjectRef(module, strchr(name, '.') + 1, classes[kind]);
}

bool errors_add(PyObject *module) {
    return add_class(module, ERROR_BASE, "isobit.Error", PyTuple_Pack(1, PyExc_Exception),
                     "The base of CompileError and RunError.")
           && add_class(module, ERROR_COMPILE, "isobit.CompileError", PyTuple_Pack(1, classes[ERROR_BASE]),
                        "A program that is refused or cannot be read.")
           && add_class(module, ERROR_RUN, "isobit.RunError", PyTuple_Pack(1, classes[ERROR_BASE]),
                        "A frame's failure, a kernel's trap, a missing back end or a file that cannot be used.")
           && add_class(module, ERROR_ARGUMENT, "isobit.ArgumentError",
                        PyTuple_Pack(3, classes[ERROR_RUN], PyExc_TypeError, PyExc_ValueError),
                        "An argument with a wrong name, type, shape or value. The message names it.")
           && add_class(module, ERROR_MEMORY, "isobit.OutOfMemoryError",
                        PyTuple_Pack(2, classes[ERROR_RUN], PyExc_MemoryError),
                        "Memory that cannot be had. The message gives the size.")
           && add_class(module, ERROR_CANCELLED, "isobit.Cancelled", PyTuple_Pack(1, classes[ERROR_RUN]),
                        "A call that was stopped before its end.");
}

bool errors_are_raised(error_kind kind) { return PyErr_Occurred() && PyErr_ExceptionMatches(classes[kind]); }

bool errors_raise(error_kind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    PyObject *text = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    if (text) PyErr_Format(classes[kind], "error: %U", text);
    Py_XDECREF(text);
    return false;
}

bool errors_raise_failure_as(error_kind kind, const isobit_context *context) {
    PyErr_Format(classes[kind], "%s", isobit_error(context));
    return false;
}

static error_kind kind_of(isobit_status status) {
    switch (status) {
    case ISOBIT_ERROR_COMPILE: return ERROR_COMPILE;
    case ISOBIT_ERROR_ARGUMENT: return ERROR_ARGUMENT;
    case ISOBIT_ERROR_MEMORY: return ERROR_MEMORY;
    case ISOBIT_CANCELLED: return ERROR_CANCELLED;
    default: return ERROR_RUN;
    }
}

bool errors_raise_failure(const isobit_context *context) {
    return errors_raise_failure_as(kind_of(isobit_error_status(context)), context);
}

bool errors_refuse_type(subject what, const char *wanted, PyObject *value) {
    PyObject *type = PyType_GetName(Py_TYPE(value));
    if (type) errors_raise(ERROR_ARGUMENT, "%s `%s` must be %s, not %U", what.kind, what.name, wanted, type);
    Py_XDECREF(type);
    return false;
}

static PyObject *take_exception(void) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (traceback) PyException_SetTraceback(value, traceback);
    Py_XDECREF(traceback);
    Py_DECREF(type);
    return value;
}

bool errors_blame(subject what) {
    if (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError)) return false;
    PyObject *cause = take_exception();
    errors_raise(ERROR_ARGUMENT, "%s `%s`: %S", what.kind, what.name, cause);
    PyObject *raised = take_exception();
    PyException_SetCause(raised, cause);
    PyErr_Restore(PyObject_Type(raised), raised, NULL);
    return false;
}
