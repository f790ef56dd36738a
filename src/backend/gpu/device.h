// device.h: an open GPU, as the parts of this back end see it.
#pragma once

#include "backend/gpu/drivers/driver.h"
#include "backend/gpu/gpu.h"

#include <pthread.h>
#include <sys/queue.h>

struct gpu_block {
    device *owner;
    void *memory; // the driver's handle
    size_t bytes; // 0 for one that is borrowed
    bool is_exposed, is_shared_with_host;
    TAILQ_ENTRY(gpu_block) in_age;
};

struct device {
    arena *memory;
    atomic_size_t references; // of its opener and of each block in use
    const gpu_driver *driver;
    gpu_link *link;
    gpu_traits traits;
    size_t most_private_bytes; // of a whole workgroup
    atomic_size_t downloaded_bytes;

    pthread_mutex_t lock;                 // for the pool
    TAILQ_HEAD(gpu_idle, gpu_block) idle; // the latest first
    size_t idle_count, idle_bytes, used_bytes, peak_bytes;
    bool is_closed;
};

struct gpu_flag {
    device *owner;
    arena *memory;
    gpu_signal *signal;
    void *status;
    uint32_t launches, last_checked;
    uint32_t ticket, last_ticket;        // of what was queued last, or 0 if that gives no receipt; the last issued
    bool is_busy, has_shared_memory;     // since the last wait; the second, with the host
    bool may_be_raised, was_interrupted; // since the last collection
};

void gpu_release(device *self);
void gpu_close_pool(device *self);
// Reports a fault, unless there is none. `doing` is like "launch a kernel".
bool gpu_check(const device *self, gpu_fault fault, const char *doing, diag_list *diags);
bool gpu_check_usable(diag_list *diags);

program *gpu_compile(device *self, arena *memory, const launch_source *launch, diag_list *diags);
bool gpu_run(device *self, const program *compiled, const launch_args *args, diag_list *diags);
