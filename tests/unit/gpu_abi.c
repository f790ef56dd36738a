// gpu_abi.c: what the drivers declare of OpenCL, CUDA and NVRTC, against the real headers where those are installed.
#include "backend/gpu/drivers/cuda_abi.h"
#include "backend/gpu/drivers/opencl_abi.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define SAME_TYPE(name, ...) \
    if (!__builtin_types_compatible_p(__typeof__(name), __VA_ARGS__)) fail_msg("%s has another type", #name);

#if __has_include(<CL/cl.h>)
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#define SAME_OPENCL_CONSTANT(name, value) assert_int_equal(OCL_##name, (int)CL_##name);
#define SAME_OPENCL_FUNCTION(result, name, ...) SAME_TYPE(name, result(__VA_ARGS__))
#endif

#if __has_include(<cuda.h>) && __has_include(<nvrtc.h>)
#include <cuda.h>
#include <nvrtc.h>
#define SAME_CUDA_CONSTANT(name, value) assert_int_equal(NV_##name, name);
#define SAME_CUDA_FUNCTION(name, ...) SAME_TYPE(name, unsigned(__VA_ARGS__))
#endif

static void opencl_agrees(void **state) {
    (void)state;
#ifdef SAME_OPENCL_CONSTANT
    OPENCL_CONSTANTS(SAME_OPENCL_CONSTANT)
    OPENCL_FUNCTIONS(SAME_OPENCL_FUNCTION)
#else
    skip();
#endif
}

static void cuda_agrees(void **state) {
    (void)state;
#ifdef SAME_CUDA_CONSTANT
    CUDA_CONSTANTS(SAME_CUDA_CONSTANT)
    CUDA_FUNCTIONS(SAME_CUDA_FUNCTION)
    NVRTC_FUNCTIONS(SAME_CUDA_FUNCTION)
#else
    skip();
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(opencl_agrees), cmocka_unit_test(cuda_agrees)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
