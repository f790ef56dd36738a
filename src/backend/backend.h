// backend.h: what runs launch-level IR. A launch is a number of tasks, each a call of one function.
#pragma once

#include "base/diag.h"
#include "lower/target.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

// The least failure so far: IR_FAIL writes it and IR_LEAST reads its key. No task starts once the key is negative.
typedef struct {
    _Atomic int64_t key;
    int64_t site, operands[2];
} launch_status;

typedef struct {
    int64_t tasks;
    const ir_scalar *params;
    void *const *buffers; // addresses or, for a GPU, its blocks
    size_t bytes;         // of all the buffers
    void *scratch;
    launch_status *status;
    struct gpu_flag *flag; // stands in for the status on a GPU
    bool is_joined;        // there, it shares the number of the last launch with checks, and so runs even if that fails
    bool is_last;          // of its batch, so the host is likely to wait for it
} launch_args;

typedef struct device device;
typedef struct program program;

typedef struct {
    const ir_function *function;
    unsigned lanes;          // of a workgroup, on a GPU
    const text_buffer *text; // equal only for equal launches
} launch_source;

typedef struct {
    const char *name;
    // NULL, with the reason recorded, if the machine lacks it. Describes the device in `target`.
    device *(*open)(arena *memory, unsigned threads, lower_target *target, diag_list *diags);
    // The program lasts as long as `memory`, and keeps nothing of the source.
    program *(*compile)(device *, arena *memory, const launch_source *, diag_list *diags);
    // Returns when the tasks have run or, on a GPU, when they are queued: see gpu/gpu.h.
    bool (*run)(device *, const program *, const launch_args *, diag_list *diags);
    size_t (*scratch_bytes)(const device *, const program *, int64_t tasks); // that a launch needs; NULL for none
} backend;

extern const backend cpu_backend, cuda_backend, opencl_backend;

static inline bool backend_is_verifying(void) {
    const char *asked = getenv("ISOBIT_VERIFY");
    return asked && !strcmp(asked, "1");
}
