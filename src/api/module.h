// module.h: the handles of a .ssp file and of its buffers. A buffer keeps its module alive.
#pragma once

#include "api/context.h"
#include "script/launch.h"
#include "script/script.h"

// What a launch needs beside its isobit_kernel.
typedef struct {
    const grid_kernel *kernel;
    const char **arguments;    // as messages name them: "argument `x` of `saxpy`"
    script_launcher *launcher; // NULL before the first launch
} api_kernel;

struct isobit_module {
    atomic_size_t references;
    isobit_context *context;
    arena *memory; // holds this too
    const grid_module *grid;
    const script_program *program;
    script_device *device;
    isobit_module_info info;
    api_kernel *kernels; // beside those of `info`
    table kernel_names;  // to those of `info`
    char **arguments;    // of `main`; each is NULL or from malloc
    api_observer observer;
};

struct isobit_buffer {
    isobit_module *module;
    buffer *memory;
    grid_type type;
    size_t count;
};

static inline isobit_context *api_module_context(const isobit_module *module) {
    return module ? module->context : NULL;
}
