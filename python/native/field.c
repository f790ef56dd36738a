// field.c: the base object of each result. It gives the field's bytes by the buffer protocol or DLPack, and its memory
// back to the pool when the last array over it goes.
#include "field.h"

#include "dlpack.h"
#include "support.h"
#include "types.h"

typedef struct {
    PyObject ob_base;
    isobit_field *field;
    const isobit_context *context; // which the field keeps
    const void *data;              // on the host or, if the result is a DeviceArray, there once it is wanted
    bool on_device;
    bool is_read_only;
} field_object;

static PyTypeObject *field_type;
static PyObject *member_names[3]; // of a DeviceArray

// Device memory whose address is known can be used again only after a wait for all streams, so none is asked for early.
static bool find_data(field_object *self) {
    return self->data || !(self->on_device ? isobit_field_device_data : isobit_field_data)(self->field, &self->data)
           || errors_raise_failure(self->context);
}

static int get_buffer(PyObject *object, Py_buffer *buffer, int flags) {
    field_object *self = (field_object *)object;
    if (!find_data(self)) return -1;
    Py_ssize_t bytes = (Py_ssize_t)isobit_field_describe(self->field)->bytes;
    const void *data = self->data;
    if (self->on_device && isobit_field_data(self->field, &data)) return errors_raise_failure(self->context) - 1;
    return PyBuffer_FillInfo(buffer, object, (void *)data, bytes, self->is_read_only || self->on_device, flags);
}

// Both forms of DLPack, and all that they point to. Their deleters need nothing of Python.
typedef struct {
    DLManagedTensor legacy;
    struct DLManagedTensorVersioned versioned;
    isobit_field *field;
    int64_t sides[]; // the shape, then the strides
} tensor;

static void free_tensor(tensor *self) {
    isobit_field_release(self->field);
    free(self);
}

static void delete_legacy(DLManagedTensor *managed) { free_tensor(managed->manager_ctx); }
static void delete_versioned(struct DLManagedTensorVersioned *managed) { free_tensor(managed->manager_ctx); }

static PyObject *make_capsule(field_object *self, PyObject *arguments) {
    PyObject *shape;
    DLDataType type = {.lanes = 1};
    int is_versioned;
    if (!PyArg_ParseTuple(arguments, "O!bbp", &PyTuple_Type, &shape, &type.code, &type.bits, &is_versioned)
        || !find_data(self))
        return NULL;
    int rank = (int)PyTuple_Size(shape);
    tensor *made = calloc(1, sizeof *made + 2 * (size_t)rank * sizeof *made->sides);
    if (!made) return PyErr_NoMemory();
    for (int64_t axis = rank, stride = 1; axis--; stride *= made->sides[axis]) {
        made->sides[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
        made->sides[rank + axis] = stride;
    }
    DLTensor described = {(void *)self->data, {kDLCUDA, 0}, rank, type, made->sides, made->sides + rank, 0};
    made->field = isobit_field_retain(self->field);
    made->legacy = (DLManagedTensor){described, made, delete_legacy};
    made->versioned = (struct DLManagedTensorVersioned){{DLPACK_MAJOR_VERSION, 0},
                                                        made,
                                                        delete_versioned,
                                                        self->is_read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0,
                                                        described};
    PyObject *capsule = is_versioned ? PyCapsule_New(&made->versioned, "dltensor_versioned", dlpack_destroy_capsule)
                                     : PyCapsule_New(&made->legacy, "dltensor", dlpack_destroy_capsule);
    if (!capsule) free_tensor(made);
    return capsule;
}

static PyObject *locate(field_object *self, PyObject *unused) {
    (void)unused;
    if (!find_data(self)) return NULL;
    return Py_BuildValue("(NO)", PyLong_FromVoidPtr((void *)self->data), self->is_read_only ? Py_True : Py_False);
}

static void deallocate(field_object *self) {
    isobit_field_release(self->field);
    PyObject_Free(self);
    Py_DECREF(field_type);
}

bool field_add_type(PyObject *module) {
    static PyMethodDef methods[] = {
        {"capsule", AS_METHOD(make_capsule), METH_VARARGS,
         "capsule($self, shape, code, bits, is_versioned, /)\n--\n\nFor DLPack."},
        {"locate", AS_METHOD(locate), METH_NOARGS, "locate($self, /)\n--\n\nIts address, and whether it is read-only."},
        {0},
    };
    static PyType_Slot slots[] = {
        {Py_tp_methods, methods},
        {Py_tp_doc, "The memory behind an array that a scene gave."},
        {Py_bf_getbuffer, get_buffer},
        {Py_tp_dealloc, deallocate},
        {0},
    };
    static PyType_Spec spec = {"isobit._native.Field", sizeof(field_object), 0,
                               Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    static const char *const members[] = {"shape", "dtype", "_field"};
    for (size_t i = 0; i < COUNT_OF(members); i++)
        if (!(member_names[i] = PyUnicode_InternFromString(members[i]))) return false;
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

// Its __init__() would take twice as long.
static PyObject *make_device_array(const field_form *form, field_object *base) {
    PyObject *array = PyType_GenericAlloc(support_device_array, 0);
    PyObject *members[] = {form->shape, form->dtype, (PyObject *)base};
    for (size_t i = 0; array && i < COUNT_OF(members); i++)
        if (PyObject_GenericSetAttr(array, member_names[i], members[i])) Py_CLEAR(array);
    return array;
}

static PyObject *make_array(field_form *form, field_object *base) {
    bool is_first = !form->dtype; // which reports a missing device
    if (((is_first || !base->on_device) && !find_data(base)) || !update_form(form, isobit_field_describe(base->field)))
        return NULL;
    return base->on_device
               ? make_device_array(form, base)
               : PyObject_CallFunctionObjArgs((PyObject *)support_ndarray, form->shape, form->dtype, base, NULL);
}

PyObject *field_to_array(isobit_field *field, field_form *form, const isobit_context *context, bool on_device) {
    field_object *base = PyObject_New(field_object, field_type);
    if (!base) {
        isobit_field_release(field);
        return NULL;
    }
    base->field = field;
    base->context = context;
    base->data = NULL;
    base->on_device = on_device;
    base->is_read_only = isobit_field_is_shared(field);
    PyObject *array = make_array(form, base);
    Py_DECREF(base);
    return array;
}

void field_form_clear(field_form *form) {
    Py_CLEAR(form->dtype);
    Py_CLEAR(form->shape);
}
