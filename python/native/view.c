// view.c: reads NumPy's arrays, which everything but a DLPack tensor becomes first. Their members are read directly,
// because NumPy takes longer to export a buffer than a small kernel takes to run. Only members that all versions of
// NumPy share are used, and none of its functions, so one build works with them all.
#include "view.h"

#include "support.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/ndarraytypes.h>

bool view_find_scalar(int kind, size_t bytes, isobit_scalar *scalar) {
    static const struct {
        char kind;
        isobit_scalar scalar;
    } known[] = {
        {'f', ISOBIT_F32}, {'f', ISOBIT_F64}, {'f', ISOBIT_F16},  {'f', ISOBIT_LONG_DOUBLE}, {'i', ISOBIT_I8},
        {'i', ISOBIT_I16}, {'i', ISOBIT_I32}, {'i', ISOBIT_I64},  {'u', ISOBIT_U8},          {'u', ISOBIT_U16},
        {'u', ISOBIT_U32}, {'u', ISOBIT_U64}, {'b', ISOBIT_BOOL}, {'B', ISOBIT_BF16},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        *scalar = known[i].scalar;
        if (known[i].kind == kind && isobit_scalar_bytes(*scalar) == bytes) return true;
    }
    PyErr_SetString(PyExc_TypeError, "it holds neither Bools, integers nor floats of a known size");
    return false;
}

bool view_set_place(view *self, void *data, int rank, bool has_strides) {
    if (rank < 0 || rank > VIEW_MAX_RANK) return PyErr_Format(PyExc_ValueError, "it has %d axes", rank);
    const int64_t *strides = has_strides ? self->strides : NULL;
    self->has_changed |= self->array.data != data || self->array.rank != (size_t)rank || self->array.strides != strides;
    self->array.data = data;
    self->array.rank = (size_t)rank;
    self->array.shape = self->shape;
    self->array.strides = strides;
    return true;
}

bool view_set_part_count(view *self, size_t count) {
    Py_CLEAR(self->dtype);
    Py_CLEAR(self->names);
    self->tensor_kind = 0;
    self->has_changed = true;
    self->array.member_names = NULL;
    isobit_part *parts = PyMem_Realloc(self->parts, count * sizeof *parts);
    if (!parts) return PyErr_NoMemory();
    self->array.parts = self->parts = parts;
    self->array.part_count = count;
    return true;
}

static bool read_part(PyObject *description, isobit_part *part) {
    int kind, swapped;
    Py_ssize_t bytes, offset;
    if (!PyArg_ParseTuple(description, "Cnnp", &kind, &bytes, &offset, &swapped)) return false;
    *part = (isobit_part){.offset = (size_t)offset, .swapped = swapped};
    return view_find_scalar(kind, (size_t)bytes, &part->scalar);
}

static bool read_dtype(view *self, PyObject *dtype) {
    Py_INCREF(dtype);
    PyObject *description = support_call("describe_dtype", "(O)", dtype), *parts, *names;
    Py_ssize_t item_bytes;
    bool ok = description && PyArg_ParseTuple(description, "nO!S", &item_bytes, &PyTuple_Type, &parts, &names)
              && view_set_part_count(self, (size_t)PyTuple_Size(parts));
    for (size_t i = 0; ok && i < self->array.part_count; i++)
        ok = read_part(PyTuple_GetItem(parts, (Py_ssize_t)i), &self->parts[i]);
    if (ok) {
        self->array.item_bytes = (size_t)item_bytes;
        self->dtype = Py_NewRef(dtype);
        self->names = Py_NewRef(names);
        self->array.member_names = PyBytes_Size(names) ? PyBytes_AsString(names) : NULL;
    }
    Py_XDECREF(description);
    Py_DECREF(dtype);
    return ok;
}

static bool read_ndarray(view *self, PyArrayObject *array) {
    // Python code runs while a dtype is read, and may give the array another.
    while ((PyObject *)PyArray_DESCR(array) != self->dtype)
        if (!read_dtype(self, (PyObject *)PyArray_DESCR(array))) return false;
    if (!view_set_place(self, PyArray_DATA(array), PyArray_NDIM(array), true)) return false;
    for (int axis = 0; axis < PyArray_NDIM(array); axis++)
        view_set_axis(self, axis, PyArray_DIM(array, axis), PyArray_STRIDE(array, axis));
    self->array.on_device = false;
    self->is_writable = PyArray_CHKFLAGS(array, NPY_ARRAY_WRITEABLE);
    return true;
}

static bool is_ndarray(PyObject *value) { return PyObject_TypeCheck(value, support_ndarray); }

static bool read_holder(view *self) {
    return is_ndarray(self->holder) ? read_ndarray(self, (PyArrayObject *)self->holder)
                                    : view_read_dlpack(self, self->holder);
}

static PyObject *export_anew(PyObject *value, isobit_context *context) {
    PyObject *holder = support_call("export", "(O)", value);
    if (holder != Py_None) return holder;
    Py_DECREF(holder);
    if (!isobit_context_stream(context, &(void *){NULL})) return support_call("to_capsule", "(Oi)", value, VIEW_STREAM);
    errors_raise_failure(context);
    return NULL;
}

static PyObject *export(view *self, PyObject *value, isobit_context *context) {
    PyObject *holder = Py_IS_TYPE(value, self->producer) ? view_export_again(self, value) : NULL;
    if (holder || PyErr_Occurred()) return holder;
    holder = export_anew(value, context);
    if (holder && PyCapsule_CheckExact(holder) && !view_note_producer(self, value)) Py_CLEAR(holder);
    return holder;
}

bool view_open(view *self, PyObject *value, subject what, isobit_context *context) {
    if (!support_import()) return false;
    self->holder = is_ndarray(value) ? Py_NewRef(value) : export(self, value, context);
    if (self->holder && read_holder(self)) return true;
    errors_blame(what);
    view_close(self);
    return false;
}

bool view_open_writable(view *self, PyObject *value, subject what, isobit_context *context) {
    if (!view_open(self, value, what, context)) return false;
    if (self->is_writable) return true;
    view_close(self);
    if (!is_ndarray(value)) return errors_refuse_type(what, "an array that can be written in place", value);
    return errors_raise(ERROR_ARGUMENT, "%s `%s` is written in place, and the array is read-only", what.kind,
                        what.name);
}

bool view_peek(const view *self, PyObject *value, const isobit_parameter *slice, isobit_argument *argument) {
    PyArrayObject *array = (PyArrayObject *)value;
    int flags = slice->passing == ISOBIT_PASS_MUT_SLICE ? NPY_ARRAY_CARRAY : NPY_ARRAY_CARRAY_RO;
    if (Py_TYPE(value) != support_ndarray || (PyObject *)PyArray_DESCR(array) != self->dtype
        || !PyArray_CHKFLAGS(array, flags) || !PyArray_NDIM(array))
        return false;
    bool is_plain = PyArray_TYPE(array) < NPY_OBJECT && self->array.part_count == 1;
    if (!is_plain || self->parts->scalar != slice->scalar || self->parts->swapped) return false;
    size_t count = 1;
    for (int axis = 0; axis < PyArray_NDIM(array); axis++) count *= (size_t)PyArray_DIM(array, axis);
    *argument = (isobit_argument){ISOBIT_ARGUMENT_MEMORY, .memory = PyArray_DATA(array), .count = count};
    return true;
}

void view_free(view *self) {
    view_close(self);
    Py_CLEAR(self->dtype);
    Py_CLEAR(self->names);
    Py_CLEAR(self->producer);
    PyMem_Free(self->parts);
}
