// field.h: the library's fields as NumPy arrays, or as DeviceArrays, over the same memory.
#pragma once

#include "errors.h"

// The dtype and the last shape of one port's arrays. It starts zeroed.
typedef struct {
    PyObject *dtype, *shape;
    isobit_extent extent;
} field_form;

bool field_add_type(PyObject *module);
// Takes the reference to the field. The array is writable unless the field is shared.
PyObject *field_to_array(isobit_field *field, field_form *form, const isobit_context *context, bool on_device);
void field_form_clear(field_form *form);
