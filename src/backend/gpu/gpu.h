// gpu.h: what a GPU back end has beyond backend.h: memory of its own, and a queue. All that is asked of one device
// happens in the order of asking, so a block may be given back while launches that use it still wait.
// A device and its blocks serve any number of threads; a flag and a program serve one at a time.
#pragma once

#include "backend/backend.h"

bool gpu_check_setting(diag_list *diags);   // of ISOBIT_GPU
bool gpu_is_demanded(void);                 // by ISOBIT_GPU=only: a step that it cannot run is then an error
bool gpu_may_exist(void);                   // a quick look, which loads no driver
bool gpu_is_worthwhile(const device *self); // not if it is emulated on the CPU, as PoCL is
bool gpu_is_inherited(void); // this is a forked child of a process that had started one, so it can use none
// Why the device cannot run this launch, or NULL.
const char *gpu_refusal(const device *self, arena *memory, const ir_function *code, unsigned lanes);

// Device memory. A block keeps its device open.
typedef struct gpu_block gpu_block;

gpu_block *gpu_take(device *self, size_t bytes, diag_list *diags); // NULL after reporting why
// Over the caller's memory on a CUDA device. NULL after reporting why, also if the memory is not on this device.
gpu_block *gpu_borrow(device *self, void *address, diag_list *diags);
void gpu_give(gpu_block *block); // accepts NULL
device *gpu_device_of(const gpu_block *block);
bool gpu_is_aligned(const gpu_block *block); // only then may a launch use it
// The address of a block on a CUDA device. Before the block is used again, all streams of the device are waited for.
void *gpu_expose(gpu_block *block);
void *gpu_stream(const device *self); // a CUDA device's own

// The host's memory is free again, or filled, on return.
bool gpu_upload(gpu_block *to, const void *from, size_t bytes, diag_list *diags);
bool gpu_download(void *to, const gpu_block *from, size_t bytes, diag_list *diags);
size_t gpu_downloaded_bytes(const device *self); // so far

// The flag of a run of launches, which are numbered from 1. Once one has raised it, the later ones do nothing.
typedef struct gpu_flag gpu_flag;

// On one device. It is queued with the flag's launches or, if `flag` is NULL, done on return.
bool gpu_copy(gpu_block *to, const gpu_block *from, size_t bytes, gpu_flag *flag, diag_list *diags);

typedef struct {
    uint32_t launch; // that raised it, or 0
    int64_t key;     // its least failure, if that is below GPU_MOST_KEY
} gpu_verdict;
#define GPU_MOST_KEY ((int64_t)UINT32_MAX - 3)

gpu_flag *gpu_flag_new(arena *memory, device *self, diag_list *diags); // freeing it stops its launches
uint32_t gpu_launch_count(const gpu_flag *flag);
// Both wait for the flag's launches, and stop them if `cancelled` becomes true. The second then starts a new run.
bool gpu_wait(gpu_flag *flag, const atomic_bool *cancelled, diag_list *diags);
bool gpu_collect(gpu_flag *flag, const atomic_bool *cancelled, gpu_verdict *verdict, diag_list *diags);

// A program can run only once it is built, and compiling leaves that undone unless the cache has its code. Building
// takes long, so it is done for many programs at once, on several threads. One that fails can be tried again.
bool gpu_is_built(const program *compiled);
bool gpu_build(arena *scratch, const program *const *programs, size_t count, diag_list *diags);

// Whether the program may raise the flag although nothing has failed.
bool gpu_doubts(const program *compiled);
