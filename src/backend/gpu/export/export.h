// export.h: device code for other programs to launch. It is lowered for the least that any GPU has, assumes nothing of
// sizes or params, and keeps every check as the flag.
#pragma once

#include "base/diag.h"
#include "ir/kernel.h"

typedef struct {
    const ir_kernel *code;
    const char *const *param_names; // for each of its scalars
} gpu_named_kernel;

// `format` is "cuda", "opencl", "metal", "ptx" or "spirv". The result lasts as long as `out`'s arena.
bool gpu_export(text_buffer *out, const char *format, const gpu_named_kernel *kernels, size_t count, diag_list *diags);
