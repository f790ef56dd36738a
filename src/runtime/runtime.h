// runtime.h: the back ends and the pool of memory that one context shares. Safe to use from several threads.
#pragma once

#include "backend/backend.h"
#include "runtime/buffer_pool.h"

typedef struct runtime runtime;

typedef struct {
    const char *backend; // "auto", "interp", "cpu"...; NULL for ISOBIT_BACKEND, or else "auto"
    unsigned threads;    // 0 for the cores that this process may use
} runtime_options;

runtime *runtime_open(const runtime_options *options, diag_list *diags); // NULL if the back end is unknown or absent
void runtime_close(runtime *self);                                       // after its queues; its buffers stay valid
buffer_pool *runtime_buffer_pool(runtime *self);

typedef struct {
    const backend *driver;
    device *handle;
    lower_target target;
} runtime_device;
const runtime_device *runtime_cpu(const runtime *self); // NULL for the interpreter
const runtime_device *runtime_gpu(const runtime *self); // the one that was named or has been started, or NULL
bool runtime_is_automatic(const runtime *self);
// For `auto`: whether there may be a GPU that is worth using, and that GPU, or NULL, once it has been looked for.
bool runtime_may_have_gpu(const runtime *self);
const runtime_device *runtime_start_gpu(runtime *self);
// Starts CUDA whatever the back end, for the caller's memory there. NULL after reporting why.
const runtime_device *runtime_start_cuda(runtime *self, diag_list *diags);

typedef struct {
    const char *name;
    bool present;
    const char *description; // the device, or why it is missing
} runtime_backend_info;
size_t runtime_backend_count(void);
runtime_backend_info runtime_describe_backend(arena *memory, size_t index);
