// memory.c: blocks of device memory, kept for reuse, and copies of their bytes. The pool holds at most twice what was
// ever in use at once plus some slack, and gives all that is idle back before it reports that memory has run out.
#include "backend/gpu/device.h"
#include "backend/gpu/drivers/cuda.h"

#include <stdlib.h>

enum { GRANULE_BYTES = 512, SLACK_BYTES = 32 << 20, MOST_IDLE = 256, MOST_PUT_OFF = 16, SMALL_BYTES = 256 << 10 };

// Eight sizes from one power of two to the next, so that sizes which drift find their blocks again.
static size_t round_size(size_t bytes) {
    size_t unit = MAX(((size_t)1 << (63 - __builtin_clzll(bytes | 1))) / 8, GRANULE_BYTES);
    return (MAX(bytes, 1) + unit - 1) / unit * unit;
}

static gpu_block *end_idleness(device *self, gpu_block *block) {
    TAILQ_REMOVE(&self->idle, block, in_age);
    self->idle_count--;
    self->idle_bytes -= block->bytes;
    return block;
}

static void evict(device *self, size_t most_bytes) {
    for (gpu_block *oldest = TAILQ_LAST(&self->idle, gpu_idle), *next; oldest; oldest = next) {
        if (self->idle_bytes <= most_bytes && self->idle_count <= MOST_IDLE) break;
        next = TAILQ_PREV(oldest, gpu_idle, in_age);
        self->driver->release(self->link, end_idleness(self, oldest)->memory);
        free(oldest);
    }
}

// An exposed block can be used again only after a wait for all streams. Small ones are left to gather, and share it.
static gpu_block *reuse(device *self, size_t bytes) {
    gpu_block *block, *exposed = NULL;
    size_t exposed_count = 0;
    TAILQ_FOREACH(block, &self->idle, in_age) {
        if (block->bytes < bytes || block->bytes > round_size(bytes) + bytes / 4) continue;
        if (!block->is_exposed) return end_idleness(self, block);
        exposed = block;
        exposed_count++;
    }
    if (!exposed || (bytes <= SMALL_BYTES && exposed_count < MOST_PUT_OFF)) return NULL;
    cuda_wait_for_all_streams(self->link);
    TAILQ_FOREACH(block, &self->idle, in_age) block->is_exposed = false;
    return end_idleness(self, exposed);
}

static gpu_fault allocate(device *self, gpu_block *block) {
    size_t room = self->traits.memory_bytes - self->used_bytes;
    if (block->bytes > room) return gpu_no_memory;
    evict(self, MIN(room - block->bytes, self->peak_bytes + SLACK_BYTES));
    return self->driver->allocate(self->link, block->bytes, &block->memory);
}

// Near the end of memory, neither idle blocks nor rounding may stand in the way.
static gpu_fault grow(device *self, size_t bytes, gpu_block **made) {
    gpu_block *block = malloc(sizeof *block);
    if (!block) return gpu_no_memory;
    *block = (gpu_block){.owner = self, .bytes = round_size(bytes)};
    gpu_fault fault = allocate(self, block);
    if (fault == gpu_no_memory) {
        evict(self, 0);
        block->bytes = MAX(bytes, GRANULE_BYTES);
        fault = allocate(self, block);
    }
    if (fault)
        free(block);
    else
        *made = block;
    return fault;
}

gpu_block *gpu_take(device *self, size_t bytes, diag_list *diags) {
    if (!gpu_check_usable(diags)) return NULL;
    pthread_mutex_lock(&self->lock);
    gpu_block *block = reuse(self, bytes);
    gpu_fault fault = block ? NULL : grow(self, bytes, &block);
    size_t used = self->used_bytes += block ? block->bytes : 0;
    self->peak_bytes = MAX(self->peak_bytes, used);
    pthread_mutex_unlock(&self->lock);
    if (!block) {
        diag_fail(diags, fault == gpu_no_memory ? DIAG_MEMORY : DIAG_BACKEND,
                  "%s cannot allocate %zu bytes on %s, with %zu of its %zu in use here: %s", self->driver->name, bytes,
                  self->traits.target.description, used, self->traits.memory_bytes, fault);
        return NULL;
    }
    atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return block;
}

gpu_block *gpu_borrow(device *self, void *address, diag_list *diags) {
    if (!gpu_check_usable(diags)) return NULL;
    cuda_place place = cuda_place_of(address);
    if (place == CUDA_ELSEWHERE) {
        diag_fail(diags, DIAG_ARGUMENT, "the memory at %p is not on the first CUDA device, %s", address,
                  self->traits.target.description);
        return NULL;
    }
    gpu_block *block = malloc(sizeof *block);
    if (!block) {
        diag_out_of_memory(diags, sizeof *block);
        return NULL;
    }
    *block = (gpu_block){.owner = self, .memory = address, .is_shared_with_host = place == CUDA_SHARED_WITH_HOST};
    atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return block;
}

void gpu_give(gpu_block *block) {
    if (!block || gpu_is_inherited()) return;
    device *self = block->owner;
    if (block->bytes) {
        pthread_mutex_lock(&self->lock);
        self->used_bytes -= block->bytes;
        self->idle_bytes += block->bytes;
        self->idle_count++;
        TAILQ_INSERT_HEAD(&self->idle, block, in_age);
        evict(self, self->is_closed ? 0 : SIZE_MAX);
        pthread_mutex_unlock(&self->lock);
    } else {
        free(block);
    }
    gpu_release(self);
}

void gpu_close_pool(device *self) {
    if (gpu_is_inherited()) return;
    pthread_mutex_lock(&self->lock);
    self->is_closed = true;
    evict(self, 0);
    pthread_mutex_unlock(&self->lock);
}

device *gpu_device_of(const gpu_block *block) { return block->owner; }
bool gpu_is_aligned(const gpu_block *block) { return block->bytes || (uintptr_t)block->memory % GPU_ALIGNMENT == 0; }

void *gpu_expose(gpu_block *block) {
    block->is_exposed = true;
    return block->memory;
}

void *gpu_stream(const device *self) { return cuda_stream(self->link); }

bool gpu_upload(gpu_block *to, const void *from, size_t bytes, diag_list *diags) {
    const device *self = to->owner;
    return !bytes
           || (gpu_check_usable(diags)
               && gpu_check(self, self->driver->upload(self->link, to->memory, from, bytes), "copy to the device",
                            diags));
}

bool gpu_download(void *to, const gpu_block *from, size_t bytes, diag_list *diags) {
    device *self = from->owner;
    self->downloaded_bytes += bytes;
    return !bytes
           || (gpu_check_usable(diags)
               && gpu_check(self, self->driver->download(self->link, to, from->memory, bytes), "copy from the device",
                            diags));
}

size_t gpu_downloaded_bytes(const device *self) { return self->downloaded_bytes; }

bool gpu_copy(gpu_block *to, const gpu_block *from, size_t bytes, gpu_flag *flag, diag_list *diags) {
    const device *self = to->owner;
    if (!bytes) return true;
    if (!gpu_check_usable(diags)) return false;
    gpu_fault fault = self->driver->copy(self->link, to->memory, from->memory, bytes);
    if (flag) {
        flag->is_busy = true;
        flag->ticket = 0;
    }
    return gpu_check(self, fault || flag ? fault : self->driver->finish(self->link), "copy memory", diags);
}
