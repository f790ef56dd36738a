// buffer.c: handles to bytes. One that is not borrowed holds its pool, not its runtime, and so may outlive that.
#include "runtime/buffer.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

struct buffer {
    atomic_size_t references;
    size_t bytes;
    void *_Atomic host; // NULL until it is needed
    buffer_pool *pool;  // NULL for borrowed memory
    void (*release)(void *);
    void *context;
};

static buffer *handle_new(size_t bytes, diag_list *diags) {
    buffer *self = malloc(sizeof *self);
    if (self)
        *self = (buffer){.references = 1, .bytes = bytes};
    else
        diag_out_of_memory(diags, sizeof *self);
    return self;
}

buffer *buffer_new(runtime *owner, size_t bytes, diag_list *diags) {
    buffer *self = handle_new(bytes, diags);
    if (self) self->pool = buffer_pool_retain(runtime_buffer_pool(owner));
    return self;
}

void buffer_rebind(buffer *self, void *data, size_t bytes) {
    static alignas(BUFFER_ALIGNMENT) char nothing[BUFFER_ALIGNMENT]; // an empty array may have no address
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

buffer *buffer_retain(buffer *self) {
    if (self) atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return self;
}

void buffer_release(buffer *self) {
    if (!self || atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) > 1) return;
    if (self->release) self->release(self->context);
    buffer_discard(self);
    buffer_pool_release(self->pool);
    free(self);
}

size_t buffer_references(const buffer *self) { return self->references; }
size_t buffer_bytes(const buffer *self) { return self->bytes; }
bool buffer_is_borrowed(const buffer *self) { return !self->pool; }

void *buffer_host(buffer *self, buffer_access access, diag_list *diags) {
    (void)access; // the host has the only copy
    void *memory = self->host;
    if (memory) return memory;
    void *fresh = buffer_pool_take(self->pool, self->bytes, diags);
    if (!fresh || atomic_compare_exchange_strong(&self->host, &memory, fresh)) return fresh;
    buffer_pool_give(self->pool, fresh); // another thread was first
    return memory;
}

void buffer_discard(buffer *self) {
    if (self->pool && self->host) buffer_pool_give(self->pool, atomic_exchange(&self->host, NULL));
}
