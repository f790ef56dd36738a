// context.c: contexts, and the way into the library. Nothing here takes a lock, so a fork can leave none held.
#include "api/context.h"

#include "base/float_mode.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

// The last failure of one thread, which alone reads or changes it.
typedef struct thread_error {
    pthread_t thread;
    diag_list diags;
    struct thread_error *next;
} thread_error;

typedef struct {
    arena *memory;
    isobit_backend *items;
} backend_list;

struct isobit_context {
    atomic_size_t references;
    runtime *opened;
    thread_error *_Atomic errors; // only ever grows
    atomic_bool lost_error;       // there was no memory to keep one
    backend_list *_Atomic backends;
};

const char *isobit_version(void) { return ISOBIT_VERSION; }

static isobit_status status_of(diag_kind kind) {
    switch (kind) {
    case DIAG_NONE: return ISOBIT_OK;
    case DIAG_COMPILE: return ISOBIT_ERROR_COMPILE;
    case DIAG_RUN: return ISOBIT_ERROR_RUN;
    case DIAG_ARGUMENT: return ISOBIT_ERROR_ARGUMENT;
    case DIAG_FILE: return ISOBIT_ERROR_FILE;
    case DIAG_MEMORY: return ISOBIT_ERROR_MEMORY;
    case DIAG_BACKEND: return ISOBIT_ERROR_BACKEND;
    case DIAG_CANCELLED: return ISOBIT_CANCELLED;
    }
    UNREACHABLE();
}

static thread_error *find_error(const isobit_context *context) {
    thread_error *error = context->errors;
    while (error && !pthread_equal(error->thread, pthread_self())) error = error->next;
    return error;
}

static thread_error *add_error(isobit_context *context) {
    thread_error *error = malloc(sizeof *error);
    if (!error) return NULL;
    *error = (thread_error){.thread = pthread_self(), .next = context->errors};
    while (!atomic_compare_exchange_weak(&context->errors, &error->next, error)) {
    }
    return error;
}

static void keep_error(isobit_context *context, diag_list *diags) {
    thread_error *error = find_error(context);
    if (error || (error = add_error(context))) {
        diag_clear(&error->diags);
        diag_move(&error->diags, diags);
    } else {
        context->lost_error = true;
    }
}

const char *isobit_error(const isobit_context *context) {
    if (!context) return "error: the context is NULL, or there was no memory for one";
    const thread_error *error = find_error(context);
    if (error) return diag_text(&error->diags);
    return context->lost_error ? "error: out of memory" : "";
}

isobit_status isobit_error_status(const isobit_context *context) {
    if (!context) return ISOBIT_ERROR_ARGUMENT;
    const thread_error *error = find_error(context);
    if (error) return status_of(error->diags.kind);
    return context->lost_error ? ISOBIT_ERROR_MEMORY : ISOBIT_OK;
}

isobit_status api_enter(isobit_context *context, bool (*body)(void *call), api_call *call) {
    if (!context) return ISOBIT_ERROR_ARGUMENT;
    uint64_t mode = float_mode_enter();
    bool ok = diag_guard(&call->diags, body, call);
    isobit_status status = ok ? ISOBIT_OK : status_of(call->diags.kind);
    if (!ok) keep_error(context, &call->diags);
    if (call->diags.count) diag_clear(&call->diags);
    if (call->scratch) arena_free(call->scratch);
    float_mode_restore(mode);
    return status;
}

arena *api_scratch(api_call *call) {
    if (!call->scratch) call->scratch = arena_new(NULL);
    return call->scratch;
}

static void release_buffer(void *memory) { buffer_release(memory); }

buffer *api_hold(api_call *call, buffer *memory) {
    arena_defer(api_scratch(call), release_buffer, memory);
    return memory;
}

bool api_require(api_call *call, const void *argument, const char *name) {
    return argument || diag_fail(&call->diags, DIAG_ARGUMENT, "`%s` is NULL", name);
}

typedef struct {
    api_call call;
    isobit_context *context;
    runtime_options options;
} opening;

static bool open_runtime(void *call) {
    opening *c = call;
    c->context->opened = runtime_open(&c->options, &c->call.diags);
    return c->context->opened != NULL;
}

isobit_status isobit_context_new(const char *backend, unsigned threads, isobit_context **context) {
    if (!context) return ISOBIT_ERROR_ARGUMENT;
    *context = calloc(1, sizeof **context);
    if (!*context) return ISOBIT_ERROR_MEMORY;
    atomic_init(&(*context)->references, 1);
    return api_enter(*context, open_runtime, &(opening){.context = *context, .options = {backend, threads}}.call);
}

isobit_context *api_context_retain(isobit_context *context) {
    atomic_fetch_add_explicit(&context->references, 1, memory_order_relaxed);
    return context;
}

void isobit_context_free(isobit_context *context) {
    if (!context || atomic_fetch_sub_explicit(&context->references, 1, memory_order_acq_rel) > 1) return;
    for (thread_error *error = context->errors, *next; error; error = next) {
        next = error->next;
        diag_clear(&error->diags);
        free(error);
    }
    backend_list *backends = context->backends;
    if (backends) arena_free(backends->memory);
    if (context->opened) runtime_close(context->opened);
    free(context);
}

runtime *api_runtime(const isobit_context *context, diag_list *diags) {
    if (!context->opened) diag_fail(diags, DIAG_BACKEND, "this context's back end could not be opened");
    return context->opened;
}

typedef struct {
    api_call call;
    const isobit_context *context;
    void **stream;
} stream_call;

static bool find_stream(void *call) {
    stream_call *c = call;
    runtime *owner = api_require(call, c->stream, "stream") ? api_runtime(c->context, &c->call.diags) : NULL;
    const runtime_device *cuda = owner ? runtime_start_cuda(owner, &c->call.diags) : NULL;
    return cuda && (*c->stream = gpu_stream(cuda->handle));
}

isobit_status isobit_context_stream(isobit_context *context, void **stream) {
    if (stream) *stream = NULL;
    return api_enter(context, find_stream, &(stream_call){.context = context, .stream = stream}.call);
}

typedef struct {
    api_call call;
    isobit_context *context;
    const isobit_backend **backends;
    size_t *count;
} listing;

// The list is made in the call's own arena, which the context takes over unless another thread's list came first.
static void find_backends(listing *c) {
    arena *memory = api_scratch(&c->call);
    backend_list *list = NEW(memory, backend_list), *none = NULL;
    *list = (backend_list){memory, NEW_ARRAY(memory, isobit_backend, runtime_backend_count())};
    for (size_t i = 0; i < runtime_backend_count(); i++) {
        runtime_backend_info info = runtime_describe_backend(memory, i);
        list->items[i] = (isobit_backend){info.name, info.present, info.description};
    }
    if (atomic_compare_exchange_strong(&c->context->backends, &none, list)) c->call.scratch = NULL;
}

static bool list_backends(void *call) {
    listing *c = call;
    if (!api_require(call, c->backends, "backends") || !api_require(call, c->count, "count")) return false;
    if (!c->context->backends) find_backends(c);
    *c->backends = atomic_load(&c->context->backends)->items;
    *c->count = runtime_backend_count();
    return true;
}

isobit_status isobit_backends(isobit_context *context, const isobit_backend **backends, size_t *count) {
    return api_enter(context, list_backends, &(listing){.context = context, backends, count}.call);
}

void api_report_launch(void *observer, const queue_report *report) {
    const api_observer *caller = observer;
    caller->observe(caller->user,
                    &(isobit_launch){report->name, report->backend, report->plan, report->bytes_kept, report->seconds});
}
