// cuda.c: the first CUDA device, through the driver API. It works in the device's primary context, which other
// libraries share and which stays for the life of the process, and leaves the calling thread's current context as it
// was.
#include "backend/gpu/drivers/cuda.h"

#include "backend/gpu/drivers/cuda_abi.h"
#include "backend/gpu/drivers/nvrtc.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    WARP_LANES = 32,
    MOST_REGISTERS = 255,
    MOST_ARGUMENT_BYTES = 4096,
};

static struct {
    CUDA_FUNCTIONS(NV_AS_MEMBER)
} cuda;

static struct {
    const char *problem, *detail; // NULL once it has started
    int device;
    nv_context context;
} process;

struct gpu_link {
    nv_stream stream; // in order with the legacy default stream, where most libraries work
    const char *architecture;
};

// Asking the driver for the status, or whether a launch has ended, takes as long as a small launch. So kernels write to
// the host's memory: an alarm when they raise the flag, and a receipt from the workgroup that ends last. A
// receipt speaks only for the device's own memory, since a fence that reached the host's would add a microsecond.
typedef struct {
    _Atomic uint32_t alarm, receipt;
    gpu_status zeros;
} mailbox;

typedef struct {
    gpu_status status;
    mailbox *mail;
    uint32_t ended; // workgroups of a launch with a ticket
} device_signal;

// Releases stand in for fences: with a fence anywhere in a kernel, all its atomics wait for their results.
static const char preamble[] =
    "struct device_signal { unsigned status[2]; volatile unsigned *mail; unsigned ended; };\n"
    "static __device__ __forceinline__ void sound_alarm(void *status) {\n"
    "    volatile unsigned *mail = ((device_signal *)status)->mail;\n"
    "    *mail = 1; // which the next store waits for\n"
    "    asm volatile(\"st.release.sys.u32 [%0], 1;\" :: \"l\"(mail) : \"memory\");\n"
    "}\n"
    "#define ALARM sound_alarm\n"
    "static __device__ __forceinline__ void sign_receipt(void *status, unsigned ticket) {\n"
    "    if (!ticket) return;\n"
    "    device_signal *signal = (device_signal *)status;\n"
    "    volatile unsigned *mail = signal->mail;\n"
    "    __syncthreads();\n"
    "    if (threadIdx.x) return;\n"
    "    unsigned last = gridDim.x - 1, ended = 0;\n"
    "    if (last) asm volatile(\"atom.release.gpu.inc.u32 %0, [%1], %2;\"\n"
    "                           : \"=r\"(ended) : \"l\"(&signal->ended), \"r\"(last) : \"memory\");\n"
    "    else asm volatile(\"st.release.gpu.u32 [%0], 0;\" :: \"l\"(&signal->ended) : \"memory\");\n"
    "    if (ended == last) mail[1] = ticket;\n"
    "}\n";

struct gpu_signal {
    nv_address status; // of a device_signal
    mailbox *pinned;
    nv_event mark;
    gpu_status fetched;
    bool is_fetching, was_interrupted;
};

static gpu_fault fault_of(unsigned status) {
    if (!status) return NULL;
    if (status == NV_CUDA_ERROR_OUT_OF_MEMORY) return gpu_no_memory;
    const char *name = NULL;
    cuda.cuGetErrorName(status, &name);
    return name ? name : "an unknown error";
}

static unsigned leave(unsigned status) {
    cuda.cuCtxPopCurrent_v2(&(nv_context){0});
    return status;
}

#define STATUS_OF(function, ...) (cuda.cuCtxPushCurrent_v2(process.context), leave(cuda.function(__VA_ARGS__)))
#define CALL(...) fault_of(STATUS_OF(__VA_ARGS__))

static void start(void) {
    static const char *const names[] = {CUDA_FUNCTIONS(NV_AS_NAME)};
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    process.problem = "NVIDIA's driver is not installed: there is no";
    process.detail = "libcuda.so.1";
    if (!library) return;
    process.problem = "NVIDIA's driver is too old: it has no";
    if ((process.detail = gpu_find_functions(library, names, COUNT_OF(names), &cuda))) return;
    unsigned status = cuda.cuInit(0);
    if (!status) status = cuda.cuDeviceGet(&process.device, 0);
    if (!status) status = cuda.cuDevicePrimaryCtxRetain(&process.context, process.device);
    process.problem = status ? "CUDA does not start:" : NULL;
    process.detail = fault_of(status);
}

static unsigned attribute(unsigned which) {
    int value = 0;
    cuda.cuDeviceGetAttribute(&value, which, process.device);
    return (unsigned)value;
}

static void describe(arena *memory, const gpu_link *link, int compiler, gpu_traits *traits) {
    char name[256] = "";
    cuda.cuDeviceGetName(name, sizeof name, process.device);
    *traits = (gpu_traits){
        .target = {.workers = attribute(NV_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                   .lanes = WARP_LANES,
                   .registers = MOST_REGISTERS,
                   .most_lanes = attribute(NV_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                   .shared_bytes = attribute(NV_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
                   .has_doubles = true,
                   .has_wide_atomics = true,
                   .has_shuffles = true,
                   .tasks_may_wait = true},
        .compiler = text_format(memory, "NVRTC %d %s", compiler, link->architecture),
        .preamble = preamble,
        .style = {&gpu_cuda_dialect, MOST_ARGUMENT_BYTES, .has_receipts = true},
        .most_table_bytes = SIZE_MAX,
        .divides_exactly = true,
    };
    cuda.cuDeviceTotalMem_v2(&traits->memory_bytes, process.device);
    traits->target.description = text_format(memory, "%s (%s)", name, link->architecture);
}

static void close_stream(void *stream) { CALL(cuStreamDestroy_v2, stream); }

static gpu_link *cuda_open(arena *memory, gpu_traits *traits, diag_list *diags) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    if (process.problem) {
        diag_fail(diags, DIAG_BACKEND, "%s %s", process.problem, process.detail);
        return NULL;
    }
    int driver = 0;
    cuda.cuDriverGetVersion(&driver);
    int compiler = nvrtc_version(driver / 1000, diags);
    if (!compiler) return NULL;
    gpu_link *link = NEW(memory, gpu_link);
    gpu_fault fault = CALL(cuStreamCreate, &link->stream, NV_CU_STREAM_DEFAULT);
    if (fault) {
        diag_fail(diags, DIAG_BACKEND, "CUDA does not start: %s", fault);
        return NULL;
    }
    arena_defer(memory, close_stream, link->stream);
    link->architecture = text_format(memory, "sm_%u%u", attribute(NV_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                                     attribute(NV_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    describe(memory, link, compiler, traits);
    return link;
}

static gpu_fault load_function(gpu_bytes binary, const gpu_entry *entry, nv_function *function) {
    nv_module module;
    gpu_fault fault = CALL(cuModuleLoadData, &module, binary.bytes);
    if (fault) return fault;
    fault = CALL(cuModuleGetFunction, function, module, entry->name);
    if (!fault && entry->dynamic_shared_bytes)
        fault = CALL(cuFuncSetAttribute, *function, NV_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                     (int)entry->dynamic_shared_bytes);
    if (fault) CALL(cuModuleUnload, module);
    return fault;
}

static void *cuda_load(gpu_link *link, arena *scratch, gpu_bytes binary, const gpu_entry *entry) {
    (void)link, (void)scratch;
    nv_function function;
    return load_function(binary, entry, &function) ? NULL : function;
}

static void *cuda_compile(gpu_link *link, arena *scratch, const char *source, const gpu_entry *entry, gpu_bytes *binary,
                          diag_list *diags) {
    *binary = nvrtc_compile(scratch, source, link->architecture, entry->is_brief, diags);
    if (!binary->bytes) return NULL;
    nv_function function;
    gpu_fault fault = load_function(*binary, entry, &function);
    if (!fault) return function;
    diag_fail(diags, fault == gpu_no_memory ? DIAG_MEMORY : DIAG_BACKEND, "cuda cannot load a kernel: %s", fault);
    return NULL;
}

static void cuda_unload(gpu_link *link, void *kernel) {
    CALL(cuStreamSynchronize, link->stream); // a kernel lives on for a moment after its receipt
    nv_module module;
    if (!CALL(cuFuncGetModule, &module, kernel)) CALL(cuModuleUnload, module);
}

static gpu_fault cuda_launch(gpu_link *link, void *kernel, const gpu_entry *entry, uint32_t groups,
                             const gpu_bytes *arguments, size_t count) {
    void *addresses[MOST_ARGUMENT_BYTES / sizeof(void *)];
    for (size_t i = 0; i < count; i++) addresses[i] = (void *)arguments[i].bytes;
    return CALL(cuLaunchKernel, kernel, groups, 1, 1, entry->lanes, 1, 1, (unsigned)entry->dynamic_shared_bytes,
                link->stream, addresses, NULL);
}

static gpu_fault cuda_allocate(gpu_link *link, size_t bytes, void **memory) {
    (void)link;
    nv_address address = 0;
    gpu_fault fault = CALL(cuMemAlloc_v2, &address, bytes);
    *memory = (void *)address;
    return fault;
}

static void cuda_release(gpu_link *link, void *memory) {
    (void)link;
    CALL(cuMemFree_v2, (nv_address)memory); // waits for the launches that use it
}

static gpu_fault cuda_finish(gpu_link *link) { return CALL(cuStreamSynchronize, link->stream); }

// The caller's memory may be pinned, and then a copy only starts.
static gpu_fault cuda_upload(gpu_link *link, void *to, const void *from, size_t bytes) {
    gpu_fault fault = CALL(cuMemcpyHtoDAsync_v2, (nv_address)to, from, bytes, link->stream);
    return fault ? fault : cuda_finish(link);
}

static gpu_fault cuda_download(gpu_link *link, void *to, void *from, size_t bytes) {
    gpu_fault fault = CALL(cuMemcpyDtoHAsync_v2, to, (nv_address)from, bytes, link->stream);
    return fault ? fault : cuda_finish(link);
}

static gpu_fault cuda_copy(gpu_link *link, void *to, void *from, size_t bytes) {
    return CALL(cuMemcpyDtoDAsync_v2, (nv_address)to, (nv_address)from, bytes, link->stream);
}

static void free_signal(void *resource) {
    gpu_signal *signal = resource;
    if (signal->mark) CALL(cuEventDestroy_v2, signal->mark);
    if (signal->pinned) CALL(cuMemFreeHost, signal->pinned);
    if (signal->status) CALL(cuMemFree_v2, signal->status);
}

static gpu_fault cuda_signal_new(gpu_link *link, arena *memory, gpu_signal **made, void **status) {
    gpu_signal *signal = *made = NEW(memory, gpu_signal);
    arena_defer(memory, free_signal, signal);
    gpu_fault fault = CALL(cuMemAlloc_v2, &signal->status, sizeof(device_signal));
    if (!fault) fault = CALL(cuMemAllocHost_v2, (void **)&signal->pinned, sizeof *signal->pinned);
    if (!fault) fault = CALL(cuEventCreate, &signal->mark, NV_CU_EVENT_DISABLE_TIMING);
    if (fault) return fault;
    *signal->pinned = (mailbox){0};
    *status = (void *)signal->status;
    return cuda_upload(link, *status, &(device_signal){.mail = signal->pinned}, sizeof(device_signal));
}

static gpu_fault cuda_interrupt(gpu_link *link, gpu_signal *signal) {
    (void)link;
    signal->was_interrupted = true;
    nv_stream aside;
    gpu_fault fault = CALL(cuStreamCreate, &aside, NV_CU_STREAM_NON_BLOCKING);
    if (fault) return fault;
    fault =
        cuda_upload(&(gpu_link){.stream = aside}, (void *)signal->status, &signal->pinned->zeros, sizeof(gpu_status));
    close_stream(aside);
    return fault;
}

static gpu_fault cuda_mark(gpu_link *link, gpu_signal *signal, const gpu_status **status) {
    signal->is_fetching = status;
    signal->fetched = (gpu_status){GPU_CLEAN, GPU_CLEAN};
    if (status) *status = &signal->fetched;
    return CALL(cuEventRecord, signal->mark, link->stream);
}

static gpu_fault cuda_has_passed(gpu_link *link, gpu_signal *signal, bool *passed) {
    unsigned status = STATUS_OF(cuEventQuery, signal->mark);
    *passed = status != NV_CUDA_ERROR_NOT_READY;
    if (status) return *passed ? fault_of(status) : NULL;
    if (signal->was_interrupted) { // some workgroups may have left without being counted
        signal->was_interrupted = false;
        void *ended = &((device_signal *)signal->status)->ended;
        gpu_fault fault = cuda_upload(link, ended, &(uint32_t){0}, sizeof(uint32_t));
        if (fault) return fault;
    }
    if (!signal->is_fetching || !signal->pinned->alarm) return NULL;
    signal->pinned->alarm = 0;
    return cuda_download(link, &signal->fetched, (void *)signal->status, sizeof(gpu_status));
}

static bool cuda_has_receipt(const gpu_signal *signal, uint32_t ticket) {
    return signal->pinned->receipt == ticket && !signal->pinned->alarm;
}

// This asks nothing of a context.
cuda_place cuda_place_of(void *address) {
    unsigned wanted[] = {NV_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, NV_CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                         NV_CU_POINTER_ATTRIBUTE_IS_MANAGED};
    unsigned ordinal = 0, type = 0, is_managed = 0;
    void *answers[] = {&ordinal, &type, &is_managed};
    if (cuda.cuPointerGetAttributes(COUNT_OF(wanted), wanted, answers, (nv_address)address) || !type || ordinal)
        return CUDA_ELSEWHERE;
    return type == NV_CU_MEMORYTYPE_DEVICE && !is_managed ? CUDA_ON_DEVICE : CUDA_SHARED_WITH_HOST;
}

void *cuda_stream(const gpu_link *link) { return link->stream; }

gpu_fault cuda_wait_for_all_streams(gpu_link *link) {
    (void)link;
    return CALL(cuCtxSynchronize, );
}

const gpu_driver gpu_cuda_driver = {
    .name = "cuda",
    .open = cuda_open,
    .compile = cuda_compile,
    .load = cuda_load,
    .unload = cuda_unload,
    .launch = cuda_launch,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .upload = cuda_upload,
    .download = cuda_download,
    .copy = cuda_copy,
    .finish = cuda_finish,
    .signal_new = cuda_signal_new,
    .interrupt = cuda_interrupt,
    .mark = cuda_mark,
    .has_passed = cuda_has_passed,
    .has_receipt = cuda_has_receipt,
};
