// device.c: opens a GPU, and says what it cannot run. No driver survives a fork, so a child makes no call to one, not
// even to free what it has inherited.
#include "backend/gpu/device.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    // What OpenCL and Metal promise at the least.
    LEAST_SHARED_BYTES = 16 << 10,
    LEAST_LANES = 256,
    RESERVED_SHARED_BYTES = 256, // for votes, and what a driver keeps for itself
    GROUPS_PER_WORKER = 8,
    DEEPEST_NESTING = 240, // compilers stop at 256 brackets
};

static bool is_forked; // from a process that had started a driver
static void note_fork(void) { is_forked = true; }
static void watch_forks(void) { pthread_atfork(NULL, NULL, note_fork); }

static bool setting_is(const char *value) {
    const char *setting = getenv("ISOBIT_GPU");
    return setting && !strcmp(setting, value);
}

// Otherwise a user who wrote `off` would believe the GPUs hidden.
bool gpu_check_setting(diag_list *diags) {
    const char *setting = getenv("ISOBIT_GPU");
    return !setting || !*setting || setting_is("0") || setting_is("1") || setting_is("only") || setting_is("any")
           || diag_fail(diags, DIAG_BACKEND, "ISOBIT_GPU is `%s`, but must be 0, 1, only or any", setting);
}

bool gpu_is_demanded(void) { return setting_is("only"); }

bool gpu_may_exist(void) {
    static const char *const nodes[] = {"/dev/nvidiactl", "/dev/dri", "/dev/kfd", "/dev/dxg"};
    bool found = setting_is("any");
    for (size_t i = 0; !found && i < COUNT_OF(nodes); i++) found = !access(nodes[i], F_OK);
    return found && !setting_is("0");
}

bool gpu_is_worthwhile(const device *self) { return !self->traits.is_emulated || setting_is("any"); }
bool gpu_is_inherited(void) { return is_forked; }

bool gpu_check_usable(diag_list *diags) {
    return !is_forked
           || diag_fail(diags, DIAG_BACKEND, "a forked process cannot use a GPU that its parent has started");
}

bool gpu_check(const device *self, gpu_fault fault, const char *doing, diag_list *diags) {
    return !fault
           || diag_fail(diags, fault == gpu_no_memory ? DIAG_MEMORY : DIAG_BACKEND, "%s cannot %s: %s",
                        self->driver->name, doing, fault);
}

void gpu_release(device *self) {
    if (atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) == 1 && !is_forked)
        arena_free(self->memory);
}

static void close_device(void *resource) {
    device *self = resource;
    if (self->link) gpu_close_pool(self);
    gpu_release(self);
}

// A driver sets a thread's arrays aside for every workgroup that the device can hold. They may take a quarter of it.
static size_t most_private_bytes(const gpu_traits *traits) {
    if (traits->is_emulated) return GPU_EMULATOR_STACK_BYTES / 2;
    return traits->memory_bytes / 4 / ((size_t)MAX(traits->target.workers, 1) * GROUPS_PER_WORKER);
}

static void apply_settings(gpu_traits *traits) {
    lower_target *target = &traits->target;
    const char *limit = getenv("ISOBIT_GPU_MEMORY");
    if (limit && *limit) traits->memory_bytes = MIN(traits->memory_bytes, strtoull(limit, NULL, 10) << 20);
    if (gpu_lacks("doubles")) target->has_doubles = false;
    if (gpu_lacks("division")) traits->divides_exactly = false;
    if (gpu_lacks("subnormals")) traits->style.flushes_subnormals = true;
    if (gpu_lacks("cooperation")) target->has_wide_atomics = target->has_shuffles = target->tasks_may_wait = false;
    if (gpu_lacks("room")) {
        target->shared_bytes = MIN(target->shared_bytes, LEAST_SHARED_BYTES);
        target->most_lanes = MIN(target->most_lanes, LEAST_LANES);
    }
    target->shared_bytes -= RESERVED_SHARED_BYTES;
    target->is_gpu = true;
    traits->style.lists_buffers_by_use = true;
}

static device *open_device(const gpu_driver *driver, arena *memory, lower_target *target, diag_list *diags) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (setting_is("0")) {
        diag_fail(diags, DIAG_BACKEND, "ISOBIT_GPU=0 hides it");
        return NULL;
    }
    if (!gpu_check_usable(diags)) return NULL;
    arena *own = arena_new(NULL); // blocks may outlive the opener
    device *self = NEW(own, device);
    *self = (device){.memory = own, .references = 1, .driver = driver, .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&self->idle);
    arena_defer(memory, close_device, self);
    self->link = driver->open(own, &self->traits, diags);
    if (!self->link) return NULL;
    pthread_once(&once, watch_forks);
    self->most_private_bytes = most_private_bytes(&self->traits);
    apply_settings(&self->traits);
    *target = self->traits.target;
    return self;
}

static const char *exceeds(arena *memory, size_t wanted, size_t most, const char *what) {
    return wanted > most ? text_format(memory, "it needs %zu %s, and the device allows %zu", wanted, what, most) : NULL;
}

const char *gpu_refusal(const device *self, arena *memory, const ir_function *code, unsigned lanes) {
    const gpu_traits *traits = &self->traits;
    gpu_needs needs = gpu_needs_of(memory, code);
    if (needs.has_doubles && !traits->target.has_doubles) return "the device has no doubles";
    if (needs.divides_floats && !traits->divides_exactly)
        return "the device does not round divisions and roots exactly";
    const char *reasons[] = {
        exceeds(memory, lanes, traits->target.most_lanes, "threads in a group"),
        exceeds(memory, needs.shared_bytes, traits->target.shared_bytes, "bytes of workgroup memory"),
        exceeds(memory, needs.private_bytes, self->most_private_bytes / lanes, "bytes of arrays in each thread"),
        exceeds(memory, needs.table_bytes, traits->most_table_bytes, "bytes of constants"),
        exceeds(memory, needs.buffers, traits->style.most_argument_bytes / sizeof(void *) - 2, "buffers"),
        exceeds(memory, needs.depth, DEEPEST_NESTING, "levels of nesting"),
    };
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (reasons[i]) return reasons[i];
    return NULL;
}

static device *open_cuda(arena *memory, unsigned threads, lower_target *target, diag_list *diags) {
    (void)threads;
    return open_device(&gpu_cuda_driver, memory, target, diags);
}

static device *open_opencl(arena *memory, unsigned threads, lower_target *target, diag_list *diags) {
    (void)threads;
    return open_device(&gpu_opencl_driver, memory, target, diags);
}

const backend cuda_backend = {.name = "cuda", .open = open_cuda, .compile = gpu_compile, .run = gpu_run};
const backend opencl_backend = {.name = "opencl", .open = open_opencl, .compile = gpu_compile, .run = gpu_run};
