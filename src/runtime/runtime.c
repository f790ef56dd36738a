// runtime.c: chooses and opens a back end.
#include "runtime/runtime.h"

#include <stdlib.h>
#include <string.h>

struct runtime {
    arena *memory;
    buffer_pool *pool;
    runtime_device chosen;
};

static const backend *const compiled_backends[] = {&cpu_backend};

typedef struct {
    const runtime_options *options;
    diag_list *diags;
    arena *memory;
    runtime *made;
} opening;

static bool open_device(arena *memory, const backend *driver, unsigned threads, runtime_device *opened,
                        diag_list *diags) {
    opened->driver = driver;
    opened->handle = driver->open(memory, threads, &opened->target, diags);
    return opened->handle;
}

static bool choose_device(runtime *self, const char *name, unsigned threads, diag_list *diags) {
    if (!strcmp(name, "interp")) return true;
    if (!strcmp(name, "auto")) name = cpu_backend.name;
    text_buffer known = {.memory = self->memory};
    for (size_t i = 0; i < COUNT_OF(compiled_backends); i++) {
        if (!strcmp(name, compiled_backends[i]->name))
            return open_device(self->memory, compiled_backends[i], threads, &self->chosen, diags);
        text_printf(&known, ", %s", compiled_backends[i]->name);
    }
    return diag_fail(diags, DIAG_BACKEND, "there is no back end `%s`; this build has auto, interp%s", name,
                     text_string(&known));
}

static bool open_runtime(void *context) {
    opening *request = context;
    request->memory = arena_new(NULL);
    runtime *self = request->made = NEW(request->memory, runtime);
    self->memory = request->memory;
    const char *name = request->options->backend ? request->options->backend : getenv("ISOBIT_BACKEND");
    if (!choose_device(self, name && *name ? name : "auto", request->options->threads, request->diags)) return false;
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

const runtime_device *runtime_chosen_device(const runtime *self) { return self->chosen.driver ? &self->chosen : NULL; }

size_t runtime_backend_count(void) { return 1 + COUNT_OF(compiled_backends); }

runtime_backend_info runtime_describe_backend(arena *memory, size_t index) {
    if (!index) return (runtime_backend_info){"interp", true, "the reference interpreter"};
    const backend *driver = compiled_backends[index - 1];
    diag_list why = {0};
    runtime_device opened;
    bool present = open_device(memory, driver, 0, &opened, &why);
    const char *description = present ? opened.target.description : text_format(memory, "%s", diag_text(&why));
    diag_clear(&why);
    return (runtime_backend_info){driver->name, present, description};
}
