// view_dlpack.c: reads a DLPack capsule. The view holds the capsule unconsumed, so its producer frees the tensor.
#include "view.h"

#include "dlpack.h"

static const DLTensor *open_capsule(PyObject *capsule, bool *is_writable) {
    *is_writable = true; // the older form may not be used for memory that is not
    if (PyCapsule_IsValid(capsule, "dltensor"))
        return &((DLManagedTensor *)PyCapsule_GetPointer(capsule, "dltensor"))->dl_tensor;
    bool is_versioned = PyCapsule_IsValid(capsule, "dltensor_versioned");
    struct DLManagedTensorVersioned *managed =
        is_versioned ? PyCapsule_GetPointer(capsule, "dltensor_versioned") : NULL;
    if (!managed || managed->version.major != DLPACK_MAJOR_VERSION) {
        PyErr_SetString(PyExc_TypeError, "its __dlpack__() gave no unused tensor of DLPack 0 or 1");
        return NULL;
    }
    *is_writable = !(managed->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED));
    return &managed->dl_tensor;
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

static bool read_device(view *self, DLDevice device) {
    self->array.on_device = device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged;
    return self->array.on_device || device.device_type == kDLCPU || device.device_type == kDLCUDAHost
           || device.device_type == kDLROCMHost
           || PyErr_Format(PyExc_ValueError, "it is on a device (DLPack type %d); copy it to the host first",
                           (int)device.device_type);
}

bool view_read_dlpack(view *self, PyObject *capsule) {
    const DLTensor *tensor = open_capsule(capsule, &self->is_writable);
    if (!tensor || !read_device(self, tensor->device) || !read_type(self, tensor->dtype)
        || !view_set_rank(self, tensor->ndim))
        return false;
    for (int axis = 0; axis < tensor->ndim; axis++) {
        self->shape[axis] = tensor->shape[axis];
        if (tensor->strides) self->strides[axis] = (int64_t)(tensor->strides[axis] * self->array.item_bytes);
    }
    if (!tensor->strides) self->array.strides = NULL;
    self->array.data = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
    return true;
}
