// fake_cuda.c: a libcuda.so.1 whose memory is the host's and whose kernels do nothing. It counts the costly calls.
#include "backend/gpu/drivers/cuda_abi.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 256, VERSION = 13000 };

int pointer_queries, device_waits;

#define SUCCEED(name) \
    unsigned name(void) { return 0; }
#define COPY(name)                                           \
    unsigned name(void *to, const void *from, size_t size) { \
        memcpy(to, from, size);                              \
        return 0;                                            \
    }
#define ALLOCATE(name)                                                                    \
    unsigned name(void **memory, size_t size) {                                           \
        return posix_memalign(memory, ALIGNMENT, size) ? NV_CUDA_ERROR_OUT_OF_MEMORY : 0; \
    }
#define RELEASE(name)             \
    unsigned name(void *memory) { \
        free(memory);             \
        return 0;                 \
    }

// clang-format off
SUCCEED(cuInit) SUCCEED(cuGetErrorName) SUCCEED(cuDeviceGet) SUCCEED(cuDeviceGetName) SUCCEED(cuDevicePrimaryCtxRetain)
SUCCEED(cuCtxPushCurrent_v2) SUCCEED(cuCtxPopCurrent_v2)
SUCCEED(cuStreamCreate) SUCCEED(cuStreamDestroy_v2) SUCCEED(cuStreamSynchronize)
SUCCEED(cuEventCreate) SUCCEED(cuEventDestroy_v2) SUCCEED(cuEventRecord) SUCCEED(cuEventQuery)
SUCCEED(cuModuleLoadData) SUCCEED(cuModuleUnload) SUCCEED(cuModuleGetFunction)
SUCCEED(cuFuncGetModule) SUCCEED(cuFuncSetAttribute) SUCCEED(cuLaunchKernel)
COPY(cuMemcpyHtoDAsync_v2) COPY(cuMemcpyDtoHAsync_v2) COPY(cuMemcpyDtoDAsync_v2)
ALLOCATE(cuMemAlloc_v2) ALLOCATE(cuMemAllocHost_v2) RELEASE(cuMemFree_v2) RELEASE(cuMemFreeHost)

unsigned cuDriverGetVersion(int *version) {
    *version = VERSION;
    return 0;
}
// clang-format on

unsigned cuDeviceTotalMem_v2(size_t *bytes) {
    *bytes = (size_t)1 << 30;
    return 0;
}

unsigned cuCtxSynchronize(void) {
    device_waits++;
    return 0;
}

unsigned cuPointerGetAttributes(unsigned count, const unsigned *wanted, unsigned **answers) {
    pointer_queries++;
    for (unsigned i = 0; i < count; i++)
        *answers[i] = wanted[i] == NV_CU_POINTER_ATTRIBUTE_MEMORY_TYPE ? NV_CU_MEMORYTYPE_DEVICE : 0;
    return 0;
}

unsigned cuDeviceGetAttribute(int *value, unsigned which) {
    switch (which) {
    case NV_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = 1024; break;
    case NV_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 132; break;
    case NV_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 9; break;
    case NV_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = 227 << 10; break;
    default: *value = 0;
    }
    return 0;
}
