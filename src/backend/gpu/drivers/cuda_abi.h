// cuda_abi.h: the parts of the CUDA driver API and of NVRTC that are used, so that building needs no toolkit.
// tests/unit/gpu_abi.c compares them with the real headers. An enum is an `unsigned` here.
#pragma once

#include <stddef.h>

typedef struct CUctx_st *nv_context;
typedef struct CUstream_st *nv_stream;
typedef struct CUevent_st *nv_event;
typedef struct CUmod_st *nv_module;
typedef struct CUfunc_st *nv_function;
typedef struct _nvrtcProgram *nv_program;
typedef unsigned long long nv_address;

// clang-format off
#define CUDA_CONSTANTS(X)                                        \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                               \
    X(CUDA_ERROR_NOT_READY, 600)                                 \
    X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)              \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)              \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)          \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)          \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
    X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)        \
    X(CU_MEMORYTYPE_DEVICE, 2)                                   \
    X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                       \
    X(CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)                        \
    X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                    \
    X(CU_STREAM_DEFAULT, 0)                                      \
    X(CU_STREAM_NON_BLOCKING, 1)                                 \
    X(CU_EVENT_DISABLE_TIMING, 2)

// Each returns a status, which is 0 for success.
#define CUDA_FUNCTIONS(X)                                                       \
    X(cuInit, unsigned)                                                         \
    X(cuDriverGetVersion, int *)                                                \
    X(cuGetErrorName, unsigned, const char **)                                  \
    X(cuDeviceGet, int *, int)                                                  \
    X(cuDeviceGetName, char *, int, int)                                        \
    X(cuDeviceGetAttribute, int *, unsigned, int)                               \
    X(cuDeviceTotalMem_v2, size_t *, int)                                       \
    X(cuDevicePrimaryCtxRetain, nv_context *, int)                              \
    X(cuCtxPushCurrent_v2, nv_context)                                          \
    X(cuCtxPopCurrent_v2, nv_context *)                                         \
    X(cuCtxSynchronize, void)                                                   \
    X(cuStreamCreate, nv_stream *, unsigned)                                    \
    X(cuStreamDestroy_v2, nv_stream)                                            \
    X(cuStreamSynchronize, nv_stream)                                           \
    X(cuEventCreate, nv_event *, unsigned)                                      \
    X(cuEventDestroy_v2, nv_event)                                              \
    X(cuEventRecord, nv_event, nv_stream)                                       \
    X(cuEventQuery, nv_event)                                                   \
    X(cuMemAlloc_v2, nv_address *, size_t)                                      \
    X(cuMemFree_v2, nv_address)                                                 \
    X(cuMemAllocHost_v2, void **, size_t)                                       \
    X(cuMemFreeHost, void *)                                                    \
    X(cuPointerGetAttributes, unsigned, unsigned *, void **, nv_address)        \
    X(cuMemcpyHtoDAsync_v2, nv_address, const void *, size_t, nv_stream)        \
    X(cuMemcpyDtoHAsync_v2, void *, nv_address, size_t, nv_stream)              \
    X(cuMemcpyDtoDAsync_v2, nv_address, nv_address, size_t, nv_stream)          \
    X(cuModuleLoadData, nv_module *, const void *)                              \
    X(cuModuleUnload, nv_module)                                                \
    X(cuModuleGetFunction, nv_function *, nv_module, const char *)              \
    X(cuFuncGetModule, nv_module *, nv_function)                                \
    X(cuFuncSetAttribute, nv_function, unsigned, int)                           \
    X(cuLaunchKernel, nv_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, nv_stream, \
      void **, void **)

#define NVRTC_FUNCTIONS(X)                                                                                     \
    X(nvrtcVersion, int *, int *)                                                                              \
    X(nvrtcCreateProgram, nv_program *, const char *, const char *, int, const char *const *, const char *const *) \
    X(nvrtcDestroyProgram, nv_program *)                                                                       \
    X(nvrtcCompileProgram, nv_program, int, const char *const *)                                               \
    X(nvrtcGetProgramLogSize, nv_program, size_t *)                                                            \
    X(nvrtcGetProgramLog, nv_program, char *)                                                                  \
    X(nvrtcGetCUBINSize, nv_program, size_t *)                                                                 \
    X(nvrtcGetCUBIN, nv_program, char *)                                                                       \
    X(nvrtcGetPTXSize, nv_program, size_t *)                                                                   \
    X(nvrtcGetPTX, nv_program, char *)
// clang-format on

#define NV_AS_CONSTANT(name, value) NV_##name = value,
#define NV_AS_MEMBER(name, ...) unsigned (*name)(__VA_ARGS__);
#define NV_AS_NAME(name, ...) #name,
enum { CUDA_CONSTANTS(NV_AS_CONSTANT) };
