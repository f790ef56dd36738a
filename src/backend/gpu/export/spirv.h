// spirv.h: OpenCL C to SPIR-V, by clang: ISOBIT_CLANG, or else clang-22.
#pragma once

#include "base/diag.h"

bool gpu_compile_to_spirv(text_buffer *out, const text_buffer *opencl, diag_list *diags);
