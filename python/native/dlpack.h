// dlpack.h: DLPack 1.0, whichever version the system has.
#pragma once

#include "errors.h"

#include <dlpack/dlpack.h>

#ifndef DLPACK_MAJOR_VERSION // what version 1.0 adds to the header of Debian 12 and Ubuntu 24.04
enum { DLPACK_MAJOR_VERSION = 1, kDLBool = 6, DLPACK_FLAG_BITMASK_READ_ONLY = 1, DLPACK_FLAG_BITMASK_IS_COPIED = 2 };
struct DLManagedTensorVersioned {
    struct {
        uint32_t major, minor;
    } version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
};
#endif

// DLPackExchangeAPI of version 1.3, which a type offers as __dlpack_c_exchange_api__. Each function returns 0, or -1
// with an exception.
typedef struct {
    uint32_t major, minor;
    void *earlier, *allocate;
    int (*export)(void *object, struct DLManagedTensorVersioned **tensor); // orders no stream
    void *import, *describe;
    int (*find_stream)(DLDeviceType device_type, int32_t device_id, void **stream);
} dlpack_exchange;

void dlpack_destroy_capsule(PyObject *capsule); // and its tensor, unless a consumer has taken that
