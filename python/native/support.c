// support.c: imports isobit._support and calls it.
#include "support.h"

PyTypeObject *support_ndarray, *support_device_array, *support_float32, *support_integer;
static PyObject *module;

static bool find_type(const char *name, PyTypeObject **type) {
    return (*type = (PyTypeObject *)PyObject_GetAttrString(module, name)) != NULL;
}

bool support_import(void) {
    if (support_ndarray) return true;
    if (!module) module = PyImport_ImportModule("isobit._support");
    return module && find_type("float32", &support_float32) && find_type("integer", &support_integer)
           && find_type("DeviceArray", &support_device_array) && find_type("ndarray", &support_ndarray);
}

PyObject *support_call(const char *function, const char *format, ...) {
    if (!support_import()) return NULL;
    va_list values;
    va_start(values, format);
    PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *callable = arguments ? PyObject_GetAttrString(module, function) : NULL;
    PyObject *result = callable ? PyObject_CallObject(callable, arguments) : NULL;
    Py_XDECREF(callable);
    Py_XDECREF(arguments);
    return result;
}
