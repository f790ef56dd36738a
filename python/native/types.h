// types.h: the types that the extension gives to Python.
#pragma once

#include "errors.h"

bool types_add(PyObject *module, PyType_Spec *spec);
bool scene_add_type(PyObject *module);
bool kernels_add_types(PyObject *module);

// For a PyMethodDef, whose flags say what the function really takes.
#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))
