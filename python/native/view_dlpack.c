// view_dlpack.c: gets and reads a DLPack capsule. The view holds the capsule unconsumed, so its producer frees the
// tensor.
#include "view.h"

#include "dlpack.h"
#include "support.h"

// A consumer renames the capsule, and then the tensor is its own.
void dlpack_destroy_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor")) {
        DLManagedTensor *managed = PyCapsule_GetPointer(capsule, "dltensor");
        if (managed->deleter) managed->deleter(managed);
    } else if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        struct DLManagedTensorVersioned *managed = PyCapsule_GetPointer(capsule, "dltensor_versioned");
        if (managed->deleter) managed->deleter(managed);
    }
}

static const DLTensor *open_capsule(PyObject *capsule, bool *is_writable) {
    const char *name = PyCapsule_CheckExact(capsule) ? PyCapsule_GetName(capsule) : NULL;
    if (name && !strcmp(name, "dltensor_versioned")) {
        struct DLManagedTensorVersioned *managed = PyCapsule_GetPointer(capsule, name);
        if (managed->version.major == DLPACK_MAJOR_VERSION) {
            *is_writable = !(managed->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED));
            return &managed->dl_tensor;
        }
    } else if (name && !strcmp(name, "dltensor")) {
        *is_writable = true; // the older form may not be used for memory that is not
        return &((DLManagedTensor *)PyCapsule_GetPointer(capsule, name))->dl_tensor;
    }
    PyErr_SetString(PyExc_TypeError, "its __dlpack__() gave no unused tensor of DLPack 0 or 1");
    return NULL;
}

static bool read_type(view *self, DLDataType type) {
    static const char kinds[] = {[kDLInt] = 'i', [kDLUInt] = 'u', [kDLFloat] = 'f', [kDLBfloat] = 'B', [kDLBool] = 'b'};
    // A float of 128 bits is IEEE's here, and not C's long double.
    bool is_known = type.code < COUNT_OF(kinds) && type.lanes == 1 && type.bits % 8 == 0 && type.bits <= 64;
    if (!view_set_part_count(self, 1)) return false;
    *self->parts = (isobit_part){0};
    self->array.item_bytes = type.bits / 8;
    return view_find_scalar(is_known ? kinds[type.code] : 0, self->array.item_bytes, &self->parts->scalar);
}

static bool is_cuda(DLDevice device) { return device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged; }

static bool read_device(view *self, DLDevice device) {
    self->array.on_device = is_cuda(device);
    return self->array.on_device || device.device_type == kDLCPU || device.device_type == kDLCUDAHost
           || device.device_type == kDLROCMHost
           || PyErr_Format(PyExc_ValueError, "it is on a device (DLPack type %d); copy it to the host first",
                           (int)device.device_type);
}

static bool read_kind(view *self, DLDataType type, DLDevice device) {
    uint64_t kind = (uint64_t)(uint16_t)device.device_id << 48 | (uint64_t)(uint16_t)device.device_type << 32
                    | (uint64_t)type.lanes << 16 | (uint64_t)type.bits << 8 | type.code;
    if (kind && kind == self->tensor_kind) return true;
    self->tensor_kind = 0;
    self->has_changed = true;
    if (!read_device(self, device) || !read_type(self, type)) return false;
    self->tensor_kind = kind;
    return true;
}

bool view_read_dlpack(view *self, PyObject *capsule) {
    const DLTensor *tensor = open_capsule(capsule, &self->is_writable);
    if (!tensor || !read_kind(self, tensor->dtype, tensor->device)
        || !view_set_place(self, tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL, tensor->ndim,
                           tensor->strides))
        return false;
    for (int axis = 0; axis < tensor->ndim; axis++)
        view_set_axis(self, axis, tensor->shape[axis],
                      tensor->strides ? (int64_t)(tensor->strides[axis] * self->array.item_bytes) : 0);
    return true;
}

static PyObject *gradient_name, *method_name, *no_arguments, *option_names, *option_values[2], *device_options;

static bool make_constants(void) {
    return device_options
           || ((gradient_name = PyUnicode_InternFromString("requires_grad"))
               && (method_name = PyUnicode_InternFromString("__dlpack__")) && (no_arguments = PyTuple_New(0))
               && (option_names = Py_BuildValue("(NN)", PyUnicode_InternFromString("stream"),
                                                PyUnicode_InternFromString("max_version")))
               && (option_values[0] = PyLong_FromLong(VIEW_STREAM))
               && (option_values[1] = Py_BuildValue("(ii)", DLPACK_MAJOR_VERSION, 0))
               && (device_options = Py_BuildValue("{OOOO}", PyTuple_GetItem(option_names, 0), option_values[0],
                                                  PyTuple_GetItem(option_names, 1), option_values[1])));
}

bool view_note_producer(view *self, PyObject *value) {
    if (Py_IS_TYPE(value, self->producer)) return true;
    PyObject *capsule = make_constants() ? support_call("find_exchange", "(O)", value) : NULL;
    if (!capsule) return false;
    const dlpack_exchange *exchange =
        PyCapsule_IsValid(capsule, "dlpack_exchange_api") ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    Py_DECREF(capsule);
    Py_CLEAR(self->producer);
    self->exchange = exchange && exchange->major == DLPACK_MAJOR_VERSION ? exchange : NULL;
    self->producer = (PyTypeObject *)Py_NewRef((PyObject *)Py_TYPE(value));
    return true;
}

static bool needs_no_ordering(const dlpack_exchange *exchange, DLDevice device) {
    void *stream;
    if (!is_cuda(device)) return device.device_type == kDLCPU;
    return !exchange->find_stream(device.device_type, device.device_id, &stream) && (uintptr_t)stream <= VIEW_STREAM;
}

// The table would give out a tensor that needs gradients, which __dlpack__() refuses.
static PyObject *export_by_table(const dlpack_exchange *exchange, PyObject *value) {
    PyObject *needs_gradients = PyObject_GetAttr(value, gradient_name);
    bool is_plain = needs_gradients == Py_False;
    Py_XDECREF(needs_gradients);
    struct DLManagedTensorVersioned *managed;
    if (!is_plain || exchange->export(value, &managed)) return NULL;
    PyObject *capsule = needs_no_ordering(exchange, managed->dl_tensor.device)
                            ? PyCapsule_New(managed, "dltensor_versioned", dlpack_destroy_capsule)
                            : NULL;
    if (!capsule && managed->deleter) managed->deleter(managed);
    return capsule;
}

// The stable ABI of Python 3.11 has no vectorcall, and unpacking a dict takes half as long as CuPy's whole method.
static PyObject *call_with_options(PyObject *method) {
    typedef PyObject *fast_function(PyObject *, PyObject *const *, Py_ssize_t, PyObject *);
    if (!PyCFunction_CheckExact(method) || PyCFunction_GetFlags(method) != (METH_FASTCALL | METH_KEYWORDS))
        return PyObject_Call(method, no_arguments, device_options);
    fast_function *function = (fast_function *)(void (*)(void))PyCFunction_GetFunction(method);
    return function(PyCFunction_GetSelf(method), option_values, 0, option_names);
}

static PyObject *export_from_device(PyObject *value) {
    PyObject *method = PyObject_GetAttr(value, method_name);
    PyObject *capsule = method ? call_with_options(method) : NULL;
    Py_XDECREF(method);
    const DLTensor *tensor = capsule ? open_capsule(capsule, &(bool){false}) : NULL;
    if (!tensor || !is_cuda(tensor->device)) Py_CLEAR(capsule);
    return capsule;
}

PyObject *view_export_again(const view *self, PyObject *value) {
    PyObject *capsule = self->exchange          ? export_by_table(self->exchange, value)
                        : self->array.on_device ? export_from_device(value)
                                                : NULL;
    if (!capsule && PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception)) PyErr_Clear();
    return capsule;
}
