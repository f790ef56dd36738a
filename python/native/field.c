// field.c: the base object of each result. It gives the field's bytes by the buffer protocol, and its memory back to
// the pool when the last array over it goes.
#include "field.h"

#include "support.h"

typedef struct {
    PyObject ob_base;
    isobit_field *field;
    const void *data;
    bool is_read_only;
} field_object;

static PyTypeObject *field_type;

static int get_buffer(PyObject *object, Py_buffer *buffer, int flags) {
    const field_object *self = (field_object *)object;
    Py_ssize_t bytes = (Py_ssize_t)isobit_field_describe(self->field)->bytes;
    return PyBuffer_FillInfo(buffer, object, (void *)self->data, bytes, self->is_read_only, flags);
}

static void deallocate(field_object *self) {
    isobit_field_release(self->field);
    PyObject_Free(self);
    Py_DECREF(field_type);
}

bool field_add_type(PyObject *module) {
    static PyType_Slot slots[] = {
        {Py_tp_doc, "The memory behind an array that a scene gave."},
        {Py_bf_getbuffer, get_buffer},
        {Py_tp_dealloc, deallocate},
        {0},
    };
    static PyType_Spec spec = {"isobit._native.Field", sizeof(field_object), 0,
                               Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    return (field_type = (PyTypeObject *)PyType_FromModuleAndSpec(module, &spec, NULL)) != NULL;
}

static PyObject *shape_of(const isobit_field_info *info) {
    const int64_t sides[] = {info->extent.width, info->extent.height, info->extent.depth};
    size_t rank = info->axes + info->element->rank;
    PyObject *shape = PyTuple_New((Py_ssize_t)rank);
    for (size_t axis = 0; shape && axis < rank; axis++) {
        PyObject *side = PyLong_FromLongLong(axis < info->axes ? sides[info->axes - 1 - axis]
                                                               : info->element->shape[axis - info->axes]);
        if (!side || PyTuple_SetItem(shape, (Py_ssize_t)axis, side)) Py_CLEAR(shape);
    }
    return shape;
}

static bool update_form(field_form *form, const isobit_field_info *info) {
    if (!form->dtype && !(form->dtype = support_call("parse_dtype", "(s)", info->element->dtype))) return false;
    if (form->shape && !memcmp(&form->extent, &info->extent, sizeof info->extent)) return true;
    Py_XDECREF(form->shape);
    form->extent = info->extent;
    return (form->shape = shape_of(info)) != NULL;
}

PyObject *field_to_array(isobit_field *field, field_form *form, const isobit_context *context) {
    field_object *base = PyObject_New(field_object, field_type);
    if (!base) {
        isobit_field_release(field);
        return NULL;
    }
    base->field = field;
    base->is_read_only = isobit_field_is_shared(field);
    bool ok = (!isobit_field_data(field, &base->data) || errors_raise_failure(context))
              && update_form(form, isobit_field_describe(field));
    PyObject *array =
        ok ? PyObject_CallFunctionObjArgs((PyObject *)support_ndarray, form->shape, form->dtype, base, NULL) : NULL;
    Py_DECREF(base);
    return array;
}

void field_form_clear(field_form *form) {
    Py_CLEAR(form->dtype);
    Py_CLEAR(form->shape);
}
