// print.h: a launch as source code for a GPU.
//
// A task is a workgroup. Code outside a foreach runs in every thread alike; a foreach deals its elements to the threads
// in turn, or runs on thread 0 if it is in order. One that holds a barrier has an element for each thread.
//
// An entry takes the status, then its params as one struct, then its buffers, each aligned to GPU_ALIGNMENT.
#pragma once

#include "backend/gpu/print/dialect.h"

enum { GPU_ALIGNMENT = 16 };

// Both are GPU_CLEAN until a check fails; cancelling makes them 0. A launch with a greater number does nothing.
typedef struct {
    uint32_t launch; // the number of the first that failed
    uint32_t least;  // its least key, plus GPU_KEY_BIAS; GPU_CLEAN - 1 stands for all that do not fit
} gpu_status;
#define GPU_CLEAN UINT32_MAX
enum { GPU_KEY_BIAS = 2 };

// How every struct of params starts.
typedef struct {
    int64_t first_task; // that of workgroup 0
    uint32_t launch;
    uint32_t ticket; // only in a style that has receipts
} gpu_params_head;

// A run of `count` params of one type in that struct. A Bool is an I32 there.
typedef struct {
    uint32_t param, count, offset;
    ir_type type;
} gpu_member;
static inline uint32_t gpu_member_bytes(ir_type type) { return (uint32_t)ir_type_bits(type) / 8; }

// What a launch needs of a device.
typedef struct {
    size_t shared_bytes, private_bytes, table_bytes, buffers;
    unsigned depth; // of its regions
    bool has_doubles, divides_floats;
} gpu_needs;
gpu_needs gpu_needs_of(arena *memory, const ir_function *code);

typedef struct {
    const char *name;
    unsigned lanes;
    VEC(uint32_t) buffers; // by the launch's numbers, in the order of the arguments
    VEC(gpu_member) members;
    uint32_t params_bytes;
    bool params_in_memory; // they are too many to pass by value, so the argument points to them
    size_t dynamic_shared_bytes;
    bool is_brief;         // one workgroup with no loop to unroll, whose time a thorough compiler would not shorten
    bool may_flag, doubts; // the second, if it may raise the flag although nothing has failed
} gpu_entry;

typedef struct {
    const gpu_dialect *dialect;
    size_t most_argument_bytes;
    bool flushes_subnormals;   // then whatever that could change raises the flag
    bool has_receipts;         // a launch whose ticket is not 0 ends in sign_receipt(), which a preamble defines
    bool lists_buffers_by_use; // so launches that differ only in their fields have one text
} gpu_style;

void gpu_print_prelude(text_buffer *out, const gpu_dialect *dialect);
// Appends an entry, and describes it in `memory`. `code` has no checks left.
gpu_entry gpu_print(arena *memory, text_buffer *out, const gpu_style *style, const char *name, unsigned lanes,
                    const ir_function *code);
