// runtime.c: chooses and opens a back end.
#include "runtime/runtime.h"

#include "backend/gpu/gpu.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct runtime {
    arena *memory;
    buffer_pool *pool;
    bool is_automatic;
    runtime_device cpu, cuda, opencl; // each with no handle until it is open
    const runtime_device *_Atomic gpu, *_Atomic started_cuda;
    atomic_bool may_have_gpu;
    pthread_mutex_t lock; // for opening a GPU later
};

static const backend *const compiled_backends[] = {&cpu_backend, &cuda_backend, &opencl_backend};

typedef struct {
    const runtime_options *options;
    diag_list *diags;
    arena *memory;
    runtime *made;
} opening;

typedef struct {
    arena *memory;
    const backend *driver;
    unsigned threads;
    runtime_device *opened;
    diag_list *diags;
} device_opening;

static bool try_device(void *context) {
    const device_opening *request = context;
    runtime_device *opened = request->opened;
    opened->driver = request->driver;
    opened->handle = request->driver->open(request->memory, request->threads, &opened->target, request->diags);
    return opened->handle;
}

static bool open_device(arena *memory, const backend *driver, unsigned threads, runtime_device *opened,
                        diag_list *diags) {
    return opened->handle || diag_guard(diags, try_device, &(device_opening){memory, driver, threads, opened, diags});
}

// Its reason for being absent, like "error: there is no device", without the first word.
static const char *reason_in(const diag_list *why) {
    const char *text = diag_text(why), *space = strchr(text, ' ');
    return space ? space + 1 : text;
}

static const runtime_device *open_gpu(runtime *self, const backend *driver, diag_list *diags) {
    runtime_device *opened = driver == &cuda_backend ? &self->cuda : &self->opencl;
    diag_list why = {0};
    pthread_mutex_lock(&self->lock);
    bool ok = open_device(self->memory, driver, 0, opened, &why);
    pthread_mutex_unlock(&self->lock);
    if (!ok) diag_fail(diags, DIAG_BACKEND, "the back end `%s` is missing: %s", driver->name, reason_in(&why));
    diag_clear(&why);
    return ok ? opened : NULL;
}

static const backend *find_backend(arena *memory, const char *name, diag_list *diags) {
    text_buffer known = {.memory = memory};
    for (size_t i = 0; i < COUNT_OF(compiled_backends); i++) {
        if (!strcmp(name, compiled_backends[i]->name)) return compiled_backends[i];
        text_printf(&known, ", %s", compiled_backends[i]->name);
    }
    diag_fail(diags, DIAG_BACKEND, "there is no back end `%s`; this build has auto, interp%s", name,
              text_string(&known));
    return NULL;
}

// A GPU needs the CPU too, for reruns and for the steps that it cannot take.
static bool open_backend(runtime *self, const char *name, unsigned threads, diag_list *diags) {
    if (!strcmp(name, "interp")) return true;
    self->is_automatic = !strcmp(name, "auto");
    self->may_have_gpu = self->is_automatic && gpu_may_exist();
    const backend *driver = self->is_automatic ? &cpu_backend : find_backend(self->memory, name, diags);
    if (!driver || !open_device(self->memory, &cpu_backend, threads, &self->cpu, diags)) return false;
    return driver == &cpu_backend || (self->gpu = open_gpu(self, driver, diags));
}

static bool open_runtime(void *context) {
    opening *request = context;
    request->memory = arena_new(NULL);
    runtime *self = request->made = NEW(request->memory, runtime);
    self->memory = request->memory;
    pthread_mutex_init(&self->lock, NULL);
    if (!gpu_check_setting(request->diags)) return false;
    const char *name = request->options->backend ? request->options->backend : getenv("ISOBIT_BACKEND");
    if (!open_backend(self, name && *name ? name : "auto", request->options->threads, request->diags)) return false;
    self->pool = buffer_pool_new(request->diags);
    return self->pool;
}

runtime *runtime_open(const runtime_options *options, diag_list *diags) {
    opening request = {.options = options, .diags = diags};
    if (diag_guard(diags, open_runtime, &request)) return request.made;
    arena_free(request.memory);
    return NULL;
}

void runtime_close(runtime *self) {
    if (!self) return;
    buffer_pool_close(self->pool);
    arena_free(self->memory);
}

buffer_pool *runtime_buffer_pool(runtime *self) { return self->pool; }

const runtime_device *runtime_cpu(const runtime *self) { return self->cpu.handle ? &self->cpu : NULL; }
const runtime_device *runtime_gpu(const runtime *self) { return self->gpu; }
bool runtime_is_automatic(const runtime *self) { return self->is_automatic; }
bool runtime_may_have_gpu(const runtime *self) { return self->may_have_gpu && !gpu_is_inherited(); }

const runtime_device *runtime_start_gpu(runtime *self) {
    if (self->gpu) return self->gpu;
    diag_list why = {0};
    const runtime_device *found = open_gpu(self, &cuda_backend, &why);
    if (!found) found = open_gpu(self, &opencl_backend, &why);
    diag_clear(&why);
    if (found && gpu_is_worthwhile(found->handle)) return self->gpu = found;
    self->may_have_gpu = false;
    return NULL;
}

const runtime_device *runtime_start_cuda(runtime *self, diag_list *diags) {
    const runtime_device *cuda = self->started_cuda;
    if (!cuda && (cuda = open_gpu(self, &cuda_backend, diags))) self->started_cuda = cuda;
    return cuda;
}

size_t runtime_backend_count(void) { return 1 + COUNT_OF(compiled_backends); }

runtime_backend_info runtime_describe_backend(arena *memory, size_t index) {
    if (!index) return (runtime_backend_info){"interp", true, "the reference interpreter"};
    const backend *driver = compiled_backends[index - 1];
    diag_list why = {0};
    runtime_device opened = {0};
    bool present = open_device(memory, driver, 0, &opened, &why);
    const char *description = present ? opened.target.description : text_format(memory, "%s", reason_in(&why));
    diag_clear(&why);
    return (runtime_backend_info){driver->name, present, description};
}
