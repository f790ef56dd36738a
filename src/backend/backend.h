// backend.h: what runs launch-level IR. A launch is a number of tasks, each a call of one function.
#pragma once

#include "base/diag.h"
#include "lower/target.h"

#include <stdatomic.h>

// The least failure so far: IR_FAIL writes it and IR_LEAST reads its key. No task starts once the key is negative.
typedef struct {
    _Atomic int64_t key;
    int64_t site, operands[2];
} launch_status;

typedef struct {
    int64_t tasks;
    const ir_scalar *params;
    void *const *buffers;
    size_t bytes; // of all the buffers
    void *scratch;
    launch_status *status;
} launch_args;

typedef struct device device;
typedef struct program program;

typedef struct {
    const char *name;
    // NULL, with the reason recorded, if the machine lacks it. Describes the device in `target`.
    device *(*open)(arena *memory, unsigned threads, lower_target *target, diag_list *diags);
    // `text` is the function as ir_print() shows it. The program lasts as long as `memory`, and keeps nothing of
    // either.
    program *(*compile)(device *, arena *memory, const ir_function *, const text_buffer *text, diag_list *diags);
    size_t (*scratch_bytes)(const device *, const program *, int64_t tasks);       // that a launch must be given
    bool (*run)(device *, const program *, const launch_args *, diag_list *diags); // returns when the tasks have
} backend;

extern const backend cpu_backend;
