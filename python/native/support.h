// support.h: the way to isobit._support, which does in Python what need not be fast. That module imports NumPy, so it
// is imported when it is first called.
#pragma once

#include "errors.h"

// NumPy's types and ours, once support_import() has succeeded; until then NULL.
extern PyTypeObject *support_ndarray, *support_device_array, *support_float32, *support_integer;

bool support_import(void);
// Calls one of its functions. The format is Py_BuildValue()'s, in parentheses.
PyObject *support_call(const char *function, const char *format, ...);
