// opencl.c: one OpenCL device: the first whose name holds ISOBIT_OPENCL_DEVICE, and a real GPU if there is one. Its
// context is slow to make, so it stays for the life of the process.
#include "backend/gpu/drivers/driver.h"
#include "backend/gpu/drivers/opencl_abi.h"
#include "backend/gpu/drivers/ptx.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_LISTED = 16, // platforms, and devices of each
    ASSUMED_LANES = 32,
    ASSUMED_REGISTERS = 128,
    MOST_LANES = 1024,
    MOST_SHARED_BYTES = 64 << 10,
    HOST_ALIGNMENT = 128,
};

#define AS_MEMBER(result, name, ...) result (*name)(__VA_ARGS__);
#define AS_NAME(result, name, ...) #name,
static struct {
    OPENCL_FUNCTIONS(AS_MEMBER)
} cl;

static struct {
    const char *problem; // NULL once it has started
    ocl_device device;
    ocl_context context;
} process;

struct gpu_link {
    ocl_queue queue;
    ocl_queue aside; // for interruptions
    const char *options;
    bool is_emulated;
};

struct gpu_signal {
    ocl_memory status;
    volatile gpu_status *in_host; // where an emulator keeps it, whose threads may all be too busy to run a command
    gpu_status fetched;
    ocl_event mark;
};

static gpu_fault fault_of(int status) {
    static _Thread_local char text[32];
    if (!status) return NULL;
    if (status == OCL_MEM_OBJECT_ALLOCATION_FAILURE || status == OCL_OUT_OF_HOST_MEMORY
        || status == OCL_INVALID_BUFFER_SIZE)
        return gpu_no_memory;
    if (status == OCL_OUT_OF_RESOURCES) return "CL_OUT_OF_RESOURCES";
    if (status == OCL_INVALID_WORK_GROUP_SIZE) return "CL_INVALID_WORK_GROUP_SIZE";
    snprintf(text, sizeof text, "OpenCL error %d", status);
    return text;
}

// Whatever its width, since the host is little-endian.
static uint64_t number_of(ocl_device device, uint32_t which) {
    uint64_t value = 0;
    cl.clGetDeviceInfo(device, which, sizeof value, &value, NULL);
    return value;
}

static const char *text_of(arena *memory, uint32_t which) {
    size_t size = 0;
    cl.clGetDeviceInfo(process.device, which, 0, NULL, &size);
    char *text = NEW_ARRAY(memory, char, size + 1);
    cl.clGetDeviceInfo(process.device, which, size, text, NULL);
    return text;
}

static bool is_emulator(ocl_device device) { return number_of(device, OCL_DEVICE_TYPE) & OCL_DEVICE_TYPE_CPU; }

static void consider(ocl_device device, const char *wanted) {
    char name[256] = "";
    cl.clGetDeviceInfo(device, OCL_DEVICE_NAME, sizeof name - 1, name, NULL);
    if (wanted && !strcasestr(name, wanted)) return;
    if (!process.device || (is_emulator(process.device) && !is_emulator(device))) process.device = device;
}

static void choose_device(const char *wanted) {
    ocl_platform platforms[MOST_LISTED];
    uint32_t platform_count = 0;
    if (cl.clGetPlatformIDs(MOST_LISTED, platforms, &platform_count)) return;
    for (uint32_t i = 0; i < MIN(platform_count, MOST_LISTED); i++) {
        ocl_device devices[MOST_LISTED];
        uint32_t count = 0;
        if (cl.clGetDeviceIDs(platforms[i], (uint32_t)OCL_DEVICE_TYPE_ALL, MOST_LISTED, devices, &count)) continue;
        for (uint32_t j = 0; j < MIN(count, MOST_LISTED); j++) consider(devices[j], wanted);
    }
}

static const char *find_problem(void) {
    static const char *const names[] = {OPENCL_FUNCTIONS(AS_NAME)};
    void *library = dlopen("libOpenCL.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!library) return "OpenCL is not installed: there is no libOpenCL.so.1";
    if (gpu_find_functions(library, names, COUNT_OF(names), &cl)) return "libOpenCL.so.1 is older than OpenCL 1.2";
    const char *wanted = getenv("ISOBIT_OPENCL_DEVICE");
    choose_device(wanted);
    if (!process.device)
        return wanted ? "no OpenCL device has ISOBIT_OPENCL_DEVICE in its name" : "OpenCL has no device";
    process.context = cl.clCreateContext(NULL, 1, &process.device, NULL, NULL, NULL);
    return process.context ? NULL : "the OpenCL device does not start";
}

// An emulator makes its threads as it starts, with the process's default stack.
static void start(void) {
    pthread_attr_t defaults;
    size_t usual = 0;
    bool is_known = !pthread_getattr_default_np(&defaults);
    if (is_known) {
        pthread_attr_getstacksize(&defaults, &usual);
        pthread_attr_setstacksize(&defaults, MAX(usual, GPU_EMULATOR_STACK_BYTES));
        pthread_setattr_default_np(&defaults);
    }
    process.problem = find_problem();
    if (!is_known) return;
    pthread_attr_setstacksize(&defaults, usual);
    pthread_setattr_default_np(&defaults);
    pthread_attr_destroy(&defaults);
}

static void describe(arena *memory, gpu_link *link, gpu_traits *traits) {
    ocl_device device = process.device;
    const char *extensions = text_of(memory, OCL_DEVICE_EXTENSIONS), *name = text_of(memory, OCL_DEVICE_NAME);
    uint64_t floats = number_of(device, OCL_DEVICE_SINGLE_FP_CONFIG);
    *traits = (gpu_traits){
        .target = {.description = text_format(memory, "%s%s", name, link->is_emulated ? " (emulated on the CPU)" : ""),
                   .workers = (unsigned)number_of(device, OCL_DEVICE_MAX_COMPUTE_UNITS),
                   .lanes = ASSUMED_LANES,
                   .registers = ASSUMED_REGISTERS,
                   .most_lanes = (unsigned)MIN(number_of(device, OCL_DEVICE_MAX_WORK_GROUP_SIZE), MOST_LANES),
                   .shared_bytes = (unsigned)MIN(number_of(device, OCL_DEVICE_LOCAL_MEM_SIZE), MOST_SHARED_BYTES),
                   .has_doubles = strstr(extensions, "cl_khr_fp64"),
                   .has_wide_atomics = strstr(extensions, "cl_khr_int64_base_atomics")
                                       && strstr(extensions, "cl_khr_int64_extended_atomics"),
                   .has_shuffles = strstr(extensions, "cl_nv_pragma_unroll")},
        .style = {&gpu_opencl_dialect, number_of(device, OCL_DEVICE_MAX_PARAMETER_SIZE),
                  .flushes_subnormals = !(floats & OCL_FP_DENORM) || gpu_lacks("subnormals")},
        .memory_bytes = number_of(device, OCL_DEVICE_GLOBAL_MEM_SIZE),
        .most_table_bytes = number_of(device, OCL_DEVICE_MAX_CONSTANT_BUFFER_SIZE),
        .divides_exactly = floats & OCL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
        .is_emulated = link->is_emulated,
    };
    // An emulator serves for tests, and PoCL takes ten times as long to build an optimised kernel with many barriers.
    link->options = text_format(memory, "-cl-std=CL1.2 -w%s%s%s", link->is_emulated ? " -cl-opt-disable" : "",
                                traits->divides_exactly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "",
                                traits->style.flushes_subnormals ? " -cl-denorms-are-zero" : "");
    traits->compiler = text_format(memory, "%s %s %s %s", name, text_of(memory, OCL_DEVICE_VERSION),
                                   text_of(memory, OCL_DRIVER_VERSION), link->options);
}

static void close_queue(void *queue) {
    cl.clFinish(queue);
    cl.clReleaseCommandQueue(queue);
}

static bool open_queue(arena *memory, ocl_queue *queue, diag_list *diags) {
    int status = 0;
    if (!(*queue = cl.clCreateCommandQueue(process.context, process.device, 0, &status)))
        return diag_fail(diags, DIAG_BACKEND, "%s", fault_of(status));
    arena_defer(memory, close_queue, *queue);
    return true;
}

static gpu_link *opencl_open(arena *memory, gpu_traits *traits, diag_list *diags) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    gpu_link *link = NEW(memory, gpu_link);
    if (process.problem) diag_fail(diags, DIAG_BACKEND, "%s", process.problem);
    if (process.problem || !open_queue(memory, &link->queue, diags) || !open_queue(memory, &link->aside, diags))
        return NULL;
    link->is_emulated = is_emulator(process.device);
    describe(memory, link, traits);
    return link;
}

static ocl_kernel build(const char *options, ocl_program program, const gpu_entry *entry) {
    if (!program || cl.clBuildProgram(program, 1, &process.device, options, NULL, NULL)) return NULL;
    return cl.clCreateKernel(program, entry->name, NULL);
}

static void *opencl_load(gpu_link *link, arena *scratch, gpu_bytes binary, const gpu_entry *entry) {
    const char *options = link->options;
    if (ptx_must_stay_unoptimised(scratch, binary)) options = text_format(scratch, "%s -cl-nv-opt-level=0", options);
    const unsigned char *bytes = binary.bytes;
    ocl_program program =
        cl.clCreateProgramWithBinary(process.context, 1, &process.device, &binary.size, &bytes, NULL, NULL);
    ocl_kernel kernel = build(options, program, entry);
    if (program) cl.clReleaseProgram(program);
    return kernel;
}

static gpu_bytes binary_of(arena *memory, ocl_program program) {
    size_t size = 0;
    cl.clGetProgramInfo(program, OCL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    char *bytes = NEW_ARRAY(memory, char, size);
    bool has_one = size && !cl.clGetProgramInfo(program, OCL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL);
    return has_one ? (gpu_bytes){bytes, size} : (gpu_bytes){0};
}

static const char *log_of(arena *memory, ocl_program program) {
    size_t size = 0;
    cl.clGetProgramBuildInfo(program, process.device, OCL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = NEW_ARRAY(memory, char, size + 1);
    cl.clGetProgramBuildInfo(program, process.device, OCL_PROGRAM_BUILD_LOG, size, log, NULL);
    return log;
}

static void release_program(void *program) { cl.clReleaseProgram(program); }

static void *opencl_compile(gpu_link *link, arena *scratch, const char *source, const gpu_entry *entry,
                            gpu_bytes *binary, diag_list *diags) {
    ocl_program program = cl.clCreateProgramWithSource(process.context, 1, &source, NULL, NULL);
    if (program) arena_defer(scratch, release_program, program);
    ocl_kernel kernel = build(link->options, program, entry);
    if (kernel) *binary = binary_of(scratch, program);
    if (kernel && ptx_must_stay_unoptimised(scratch, *binary)) {
        cl.clReleaseKernel(kernel);
        kernel = opencl_load(link, scratch, *binary, entry);
    }
    if (!kernel)
        diag_fail(diags, DIAG_BACKEND, "opencl cannot compile a kernel:\n%s", program ? log_of(scratch, program) : "");
    return kernel;
}

static void opencl_unload(gpu_link *link, void *kernel) {
    (void)link;
    cl.clReleaseKernel(kernel);
}

static gpu_fault opencl_launch(gpu_link *link, void *kernel, const gpu_entry *entry, uint32_t groups,
                               const gpu_bytes *arguments, size_t count) {
    int status = 0;
    for (uint32_t i = 0; !status && i < count; i++)
        status = cl.clSetKernelArg(kernel, i, arguments[i].size, arguments[i].bytes);
    size_t lanes = entry->lanes, threads = groups * lanes;
    return fault_of(status ? status
                           : cl.clEnqueueNDRangeKernel(link->queue, kernel, 1, NULL, &threads, &lanes, 0, NULL, NULL));
}

// A driver may put off finding the memory until a command needs it, so one byte is copied within it. A migration would
// say that better, but NVIDIA's driver reads its list of buffers after the call has returned.
static gpu_fault opencl_allocate(gpu_link *link, size_t bytes, void **memory) {
    int status;
    ocl_memory made = *memory = cl.clCreateBuffer(process.context, OCL_MEM_READ_WRITE, bytes, NULL, &status);
    if (status) return fault_of(status);
    status = cl.clEnqueueCopyBuffer(link->queue, made, made, 0, 1, 1, 0, NULL, NULL);
    if (status) cl.clReleaseMemObject(made);
    return fault_of(status);
}

static void opencl_release(gpu_link *link, void *memory) {
    (void)link;
    cl.clReleaseMemObject(memory);
}

static gpu_fault opencl_upload(gpu_link *link, void *to, const void *from, size_t bytes) {
    return fault_of(cl.clEnqueueWriteBuffer(link->queue, to, true, 0, bytes, from, 0, NULL, NULL));
}

static gpu_fault opencl_download(gpu_link *link, void *to, void *from, size_t bytes) {
    return fault_of(cl.clEnqueueReadBuffer(link->queue, from, true, 0, bytes, to, 0, NULL, NULL));
}

static gpu_fault opencl_copy(gpu_link *link, void *to, void *from, size_t bytes) {
    return fault_of(cl.clEnqueueCopyBuffer(link->queue, from, to, 0, 0, bytes, 0, NULL, NULL));
}

static gpu_fault opencl_finish(gpu_link *link) { return fault_of(cl.clFinish(link->queue)); }

static void free_signal(void *resource) {
    gpu_signal *signal = resource;
    if (signal->mark) cl.clReleaseEvent(signal->mark);
    if (signal->status) cl.clReleaseMemObject(signal->status);
}

static gpu_fault opencl_signal_new(gpu_link *link, arena *memory, gpu_signal **made, void **status) {
    gpu_signal *signal = *made = NEW(memory, gpu_signal);
    char *room = link->is_emulated ? NEW_ARRAY(memory, char, 2 * HOST_ALIGNMENT) : NULL;
    if (room) signal->in_host = (gpu_status *)(room + -(uintptr_t)room % HOST_ALIGNMENT);
    arena_defer(memory, free_signal, signal);
    int result;
    *status = signal->status =
        cl.clCreateBuffer(process.context, OCL_MEM_READ_WRITE | (room ? OCL_MEM_USE_HOST_PTR : 0), sizeof(gpu_status),
                          (void *)signal->in_host, &result);
    return fault_of(result);
}

static gpu_fault opencl_interrupt(gpu_link *link, gpu_signal *signal) {
    if (link->is_emulated) {
        *signal->in_host = (gpu_status){0};
        return NULL;
    }
    return opencl_upload(&(gpu_link){.queue = link->aside}, signal->status, &(gpu_status){0}, sizeof(gpu_status));
}

static gpu_fault opencl_mark(gpu_link *link, gpu_signal *signal, const gpu_status **status) {
    if (signal->mark) cl.clReleaseEvent(signal->mark);
    signal->mark = NULL;
    if (status) *status = &signal->fetched;
    int result = status ? cl.clEnqueueReadBuffer(link->queue, signal->status, false, 0, sizeof(gpu_status),
                                                 &signal->fetched, 0, NULL, &signal->mark)
                        : cl.clEnqueueMarkerWithWaitList(link->queue, 0, NULL, &signal->mark);
    return fault_of(result ? result : cl.clFlush(link->queue));
}

static gpu_fault opencl_has_passed(gpu_link *link, gpu_signal *signal, bool *passed) {
    (void)link;
    int progress = 0;
    int status = cl.clGetEventInfo(signal->mark, OCL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress, &progress, NULL);
    *passed = progress <= OCL_COMPLETE;
    return fault_of(status ? status : MIN(progress, 0));
}

const gpu_driver gpu_opencl_driver = {
    .name = "opencl",
    .open = opencl_open,
    .compile = opencl_compile,
    .load = opencl_load,
    .unload = opencl_unload,
    .launch = opencl_launch,
    .allocate = opencl_allocate,
    .release = opencl_release,
    .upload = opencl_upload,
    .download = opencl_download,
    .copy = opencl_copy,
    .finish = opencl_finish,
    .signal_new = opencl_signal_new,
    .interrupt = opencl_interrupt,
    .mark = opencl_mark,
    .has_passed = opencl_has_passed,
};
