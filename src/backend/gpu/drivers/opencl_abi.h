// opencl_abi.h: the parts of OpenCL 1.2 that are used, so that building needs none of its files.
// tests/unit/gpu_abi.c compares them with the real header.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct _cl_platform_id *ocl_platform;
typedef struct _cl_device_id *ocl_device;
typedef struct _cl_context *ocl_context;
typedef struct _cl_command_queue *ocl_queue;
typedef struct _cl_mem *ocl_memory;
typedef struct _cl_program *ocl_program;
typedef struct _cl_kernel *ocl_kernel;
typedef struct _cl_event *ocl_event;

// clang-format off
#define OPENCL_CONSTANTS(X)                     \
    X(MEM_OBJECT_ALLOCATION_FAILURE, -4)        \
    X(OUT_OF_RESOURCES, -5)                     \
    X(OUT_OF_HOST_MEMORY, -6)                   \
    X(INVALID_WORK_GROUP_SIZE, -54)             \
    X(INVALID_BUFFER_SIZE, -61)                 \
    X(COMPLETE, 0)                              \
    X(DEVICE_TYPE_CPU, 2)                       \
    X(DEVICE_TYPE_ALL, 0xFFFFFFFF)              \
    X(DEVICE_TYPE, 0x1000)                      \
    X(DEVICE_MAX_COMPUTE_UNITS, 0x1002)         \
    X(DEVICE_MAX_WORK_GROUP_SIZE, 0x1004)       \
    X(DEVICE_MAX_PARAMETER_SIZE, 0x1017)        \
    X(DEVICE_SINGLE_FP_CONFIG, 0x101B)          \
    X(DEVICE_GLOBAL_MEM_SIZE, 0x101F)           \
    X(DEVICE_MAX_CONSTANT_BUFFER_SIZE, 0x1020)  \
    X(DEVICE_LOCAL_MEM_SIZE, 0x1023)            \
    X(DEVICE_NAME, 0x102B)                      \
    X(DRIVER_VERSION, 0x102D)                   \
    X(DEVICE_VERSION, 0x102F)                   \
    X(DEVICE_EXTENSIONS, 0x1030)                \
    X(FP_DENORM, 1)                             \
    X(FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 0x80)   \
    X(MEM_READ_WRITE, 1)                        \
    X(MEM_USE_HOST_PTR, 8)                      \
    X(PROGRAM_BINARY_SIZES, 0x1165)             \
    X(PROGRAM_BINARIES, 0x1166)                 \
    X(PROGRAM_BUILD_LOG, 0x1183)                \
    X(EVENT_COMMAND_EXECUTION_STATUS, 0x11D3)

#define OCL_EVENTS uint32_t, const ocl_event *, ocl_event * // those to wait for, and the command's own
#define OCL_INFO size_t, void *, size_t *                   // the room, the answer and its size
#define OPENCL_FUNCTIONS(X)                                                                                           \
    X(int, clGetPlatformIDs, uint32_t, ocl_platform *, uint32_t *)                                                    \
    X(int, clGetDeviceIDs, ocl_platform, uint64_t, uint32_t, ocl_device *, uint32_t *)                                \
    X(int, clGetDeviceInfo, ocl_device, uint32_t, OCL_INFO)                                                           \
    X(ocl_context, clCreateContext, const intptr_t *, uint32_t, const ocl_device *,                                   \
      void (*)(const char *, const void *, size_t, void *), void *, int *)                                            \
    X(ocl_queue, clCreateCommandQueue, ocl_context, ocl_device, uint64_t, int *)                                      \
    X(int, clReleaseCommandQueue, ocl_queue)                                                                          \
    X(int, clFlush, ocl_queue)                                                                                        \
    X(int, clFinish, ocl_queue)                                                                                       \
    X(ocl_memory, clCreateBuffer, ocl_context, uint64_t, size_t, void *, int *)                                       \
    X(int, clReleaseMemObject, ocl_memory)                                                                            \
    X(int, clEnqueueWriteBuffer, ocl_queue, ocl_memory, uint32_t, size_t, size_t, const void *, OCL_EVENTS)           \
    X(int, clEnqueueReadBuffer, ocl_queue, ocl_memory, uint32_t, size_t, size_t, void *, OCL_EVENTS)                  \
    X(int, clEnqueueCopyBuffer, ocl_queue, ocl_memory, ocl_memory, size_t, size_t, size_t, OCL_EVENTS)                \
    X(int, clEnqueueMarkerWithWaitList, ocl_queue, OCL_EVENTS)                                                        \
    X(int, clGetEventInfo, ocl_event, uint32_t, OCL_INFO)                                                             \
    X(int, clReleaseEvent, ocl_event)                                                                                 \
    X(ocl_program, clCreateProgramWithSource, ocl_context, uint32_t, const char **, const size_t *, int *)            \
    X(ocl_program, clCreateProgramWithBinary, ocl_context, uint32_t, const ocl_device *, const size_t *,              \
      const unsigned char **, int *, int *)                                                                           \
    X(int, clBuildProgram, ocl_program, uint32_t, const ocl_device *, const char *, void (*)(ocl_program, void *),    \
      void *)                                                                                                         \
    X(int, clGetProgramInfo, ocl_program, uint32_t, OCL_INFO)                                                         \
    X(int, clGetProgramBuildInfo, ocl_program, ocl_device, uint32_t, OCL_INFO)                                        \
    X(int, clReleaseProgram, ocl_program)                                                                             \
    X(ocl_kernel, clCreateKernel, ocl_program, const char *, int *)                                                   \
    X(int, clReleaseKernel, ocl_kernel)                                                                               \
    X(int, clSetKernelArg, ocl_kernel, uint32_t, size_t, const void *)                                                \
    X(int, clEnqueueNDRangeKernel, ocl_queue, ocl_kernel, uint32_t, const size_t *, const size_t *, const size_t *,   \
      OCL_EVENTS)
// clang-format on

#define OCL_AS_CONSTANT(name, value) OCL_##name = (int)value,
enum { OPENCL_CONSTANTS(OCL_AS_CONSTANT) };
