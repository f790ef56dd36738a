// dlpack.h: DLPack 1.0, whichever version the system has.
#pragma once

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
