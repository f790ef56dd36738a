// buffer.c: handles to bytes. One holds its pool and its devices, not its runtime, and so may outlive that.
// Unless its bytes are unspecified, the host's copy is current or one of its replicas is.
#include "runtime/buffer.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct replica {
    gpu_block *block;
    bool is_current;
    struct replica *next;
} replica;

struct buffer {
    atomic_size_t references;
    size_t bytes;
    void *_Atomic host; // NULL until it is needed
    buffer_pool *pool;  // NULL for borrowed host memory
    void (*release)(void *);
    void *context;
    bool is_frozen;

    replica *_Atomic replicas;
    pthread_mutex_t lock; // for them, and for what follows
    replica *home;        // borrowed device memory, the last of them
    bool host_is_stale;
};

static buffer *handle_new(size_t bytes, diag_list *diags) {
    buffer *self = malloc(sizeof *self);
    if (self)
        *self = (buffer){.references = 1, .bytes = bytes, .lock = PTHREAD_MUTEX_INITIALIZER};
    else
        diag_out_of_memory(diags, sizeof *self);
    return self;
}

// Takes over the block, which may be NULL after an error.
static replica *add_replica(buffer *self, gpu_block *block, diag_list *diags) {
    if (!block) return NULL;
    replica *added = malloc(sizeof *added);
    if (!added) {
        gpu_give(block);
        diag_out_of_memory(diags, sizeof *added);
        return NULL;
    }
    *added = (replica){.block = block, .next = self->replicas};
    return self->replicas = added;
}

static void drop_replicas(buffer *self) {
    for (replica *first; (first = self->replicas) != self->home; free(first)) {
        self->replicas = first->next;
        gpu_give(first->block);
    }
    self->host_is_stale = self->home;
}

buffer *buffer_new(runtime *owner, size_t bytes, diag_list *diags) {
    buffer *self = handle_new(bytes, diags);
    if (self) self->pool = buffer_pool_retain(runtime_buffer_pool(owner));
    return self;
}

void buffer_rebind(buffer *self, void *data, size_t bytes) {
    static alignas(BUFFER_ALIGNMENT) char nothing[BUFFER_ALIGNMENT]; // an empty array may have no address
    drop_replicas(self);
    atomic_store_explicit(&self->host, data ? data : nothing, memory_order_relaxed);
    self->bytes = bytes;
}

buffer *buffer_borrow(runtime *owner, void *data, size_t bytes, void (*release)(void *), void *context,
                      diag_list *diags) {
    (void)owner;
    buffer *self = handle_new(bytes, diags);
    if (!self) return NULL;
    buffer_rebind(self, data, bytes);
    self->release = release;
    self->context = context;
    return self;
}

buffer *buffer_borrow_from_device(runtime *owner, void *address, size_t bytes, void (*release)(void *), void *context,
                                  diag_list *diags) {
    if (!bytes) return buffer_borrow(owner, NULL, 0, release, context, diags);
    const runtime_device *cuda = runtime_start_cuda(owner, diags);
    buffer *self = cuda ? buffer_new(owner, bytes, diags) : NULL;
    if (!self || !(self->home = add_replica(self, gpu_borrow(cuda->handle, address, diags), diags))) {
        buffer_release(self);
        return NULL;
    }
    self->home->is_current = self->host_is_stale = true;
    self->release = release;
    self->context = context;
    return self;
}

buffer *buffer_retain(buffer *self) {
    if (self) atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return self;
}

void buffer_release(buffer *self) {
    if (!self || atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) > 1) return;
    if (self->release) self->release(self->context);
    self->home = NULL;
    drop_replicas(self);
    buffer_discard(self);
    buffer_pool_release(self->pool);
    free(self);
}

size_t buffer_references(const buffer *self) { return self->references; }
size_t buffer_bytes(const buffer *self) { return self->bytes; }
bool buffer_is_borrowed(const buffer *self) { return !self->pool || self->home; }
bool buffer_is_from_device(const buffer *self) { return self->home; }
const void *buffer_borrowed_address(const buffer *self) {
    return self->home ? gpu_expose(self->home->block) : self->host;
}

static void *host_memory(buffer *self, diag_list *diags) {
    void *memory = self->host;
    if (memory) return memory;
    void *fresh = buffer_pool_take(self->pool, self->bytes, diags);
    if (!fresh || atomic_compare_exchange_strong(&self->host, &memory, fresh)) return fresh;
    buffer_pool_give(self->pool, fresh); // another thread was first
    return memory;
}

// On that device or, if `gpu` is NULL, on any.
static replica *find_current(const buffer *self, const device *gpu) {
    replica *each = self->replicas;
    while (each && !(each->is_current && (!gpu || gpu_device_of(each->block) == gpu))) each = each->next;
    return each;
}

// Borrowed device memory may change at any time between runs, so the host's copy of it is never trusted.
static bool refresh_host(buffer *self, diag_list *diags) {
    if (!self->host_is_stale) return true;
    void *memory = host_memory(self, diags);
    if (!memory || !gpu_download(memory, find_current(self, NULL)->block, self->bytes, diags)) return false;
    self->host_is_stale = self->home;
    return true;
}

static bool refresh(buffer *self, replica *stale, diag_list *diags) {
    const replica *near = find_current(self, gpu_device_of(stale->block));
    if (near) return gpu_copy(stale->block, near->block, self->bytes, NULL, diags);
    return refresh_host(self, diags) && (!self->host || gpu_upload(stale->block, self->host, self->bytes, diags));
}

// `written` is NULL for the host's copy.
static void note_write(buffer *self, const replica *written) {
    for (replica *each = self->replicas; each; each = each->next) each->is_current = each == written;
    self->host_is_stale = written;
}

void *buffer_host(buffer *self, buffer_access access, diag_list *diags) {
    if (!self->replicas) return host_memory(self, diags);
    pthread_mutex_lock(&self->lock);
    void *memory = access == BUFFER_WRITE || refresh_host(self, diags) ? host_memory(self, diags) : NULL;
    if (memory && access != BUFFER_READ) note_write(self, NULL);
    pthread_mutex_unlock(&self->lock);
    return memory;
}

gpu_block *buffer_device(buffer *self, device *gpu, buffer_access access, diag_list *diags) {
    pthread_mutex_lock(&self->lock);
    replica *own = self->replicas;
    while (own && (gpu_device_of(own->block) != gpu || !gpu_is_aligned(own->block))) own = own->next;
    if (!own) own = add_replica(self, gpu_take(gpu, self->bytes, diags), diags);
    bool ok = own && (own->is_current || access == BUFFER_WRITE || refresh(self, own, diags));
    if (ok) own->is_current = true;
    if (ok && access != BUFFER_READ) note_write(self, own);
    pthread_mutex_unlock(&self->lock);
    return ok ? own->block : NULL;
}

size_t buffer_bytes_to_upload(buffer *self, const device *gpu) {
    if (!self->replicas) return self->host ? self->bytes : 0;
    pthread_mutex_lock(&self->lock);
    bool is_there = gpu && find_current(self, gpu);
    pthread_mutex_unlock(&self->lock);
    return is_there ? 0 : self->bytes;
}

size_t buffer_bytes_to_download(buffer *self) {
    if (!self->replicas) return 0;
    pthread_mutex_lock(&self->lock);
    size_t bytes = self->host_is_stale ? self->bytes : 0;
    pthread_mutex_unlock(&self->lock);
    return bytes;
}

bool buffer_copy(buffer *to, buffer *from, diag_list *diags) {
    const replica *home = to->home ? to->home : from->home;
    if (!home) {
        const void *source = buffer_host(from, BUFFER_READ, diags);
        void *copy = source ? buffer_host(to, BUFFER_WRITE, diags) : NULL;
        return copy && memcpy(copy, source, to->bytes);
    }
    device *gpu = gpu_device_of(home->block);
    const gpu_block *source = from->home ? from->home->block : buffer_device(from, gpu, BUFFER_READ, diags);
    gpu_block *copy = to->home ? to->home->block : buffer_device(to, gpu, BUFFER_WRITE, diags);
    return source && copy && gpu_copy(copy, source, to->bytes, NULL, diags);
}

void buffer_leave_devices(buffer *self) {
    pthread_mutex_lock(&self->lock);
    drop_replicas(self);
    pthread_mutex_unlock(&self->lock);
}

void buffer_freeze(buffer *self) { self->is_frozen = true; }
bool buffer_is_changeable(const buffer *self) { return buffer_is_borrowed(self) && !self->is_frozen; }

bool buffer_is_away(const buffer *self) {
    return buffer_is_changeable(self) && (self->replicas != self->home || (self->home && !self->home->is_current));
}

bool buffer_return(buffer *self, diag_list *diags) {
    replica *home = self->home;
    bool ok = home ? home->is_current || refresh(self, home, diags) : refresh_host(self, diags);
    if (home) home->is_current = true;
    drop_replicas(self);
    return ok;
}

void buffer_discard(buffer *self) {
    if (buffer_is_borrowed(self)) return;
    drop_replicas(self);
    if (self->host) buffer_pool_give(self->pool, atomic_exchange(&self->host, NULL));
}
