// call.h: how compiled code is called, and what it may call back.
#pragma once

#include "backend/backend.h"
#include "backend/cpu/jit.h"

enum { CPU_CACHE_LINE = 64 };

typedef struct cpu_call cpu_call;
struct cpu_call {
    const ir_scalar *params;
    void *const *buffers;
    launch_status *status;
    // A vector whose address has none of these bits goes past the caches: all bits, unless the launch is too large for
    // them.
    uintptr_t streaming_bits;
    void (*fail)(cpu_call *, int64_t key, int64_t site, int64_t first, int64_t second);
    void (*wait_turn)(cpu_call *, int64_t task);
    void (*pass_turn)(cpu_call *, int64_t task);
    bool is_alone; // no other worker runs this launch
};

// `scratch` is this worker's own, aligned like a buffer.
typedef void cpu_entry(cpu_call *call, int64_t task, void *scratch);

size_t cpu_scratch_bytes(const ir_function *function, const cpu_target *target);
void cpu_vectorize(arena *parent, const ir_function *function, const cpu_target *target, LLVMModuleRef module,
                   const char *entry);
