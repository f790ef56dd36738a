// buffer_pool.h: the host memory behind buffers, kept for reuse. Counted, and safe to use from several threads.
#pragma once

#include "base/diag.h"

enum { BUFFER_ALIGNMENT = 64 };

typedef struct buffer_pool buffer_pool;

buffer_pool *buffer_pool_new(diag_list *diags); // one reference, or NULL after reporting why
buffer_pool *buffer_pool_retain(buffer_pool *self);
void buffer_pool_release(buffer_pool *self); // accepts NULL
// Releases the creator's reference. Buffers that outlive it stay valid, but no idle memory is kept for them.
void buffer_pool_close(buffer_pool *self); // accepts NULL

// Aligned memory with unspecified contents, or NULL after reporting its size. Give it back before releasing the pool.
void *buffer_pool_take(buffer_pool *self, size_t bytes, diag_list *diags);
void buffer_pool_give(buffer_pool *self, void *memory); // accepts NULL

void buffer_pool_trim(buffer_pool *self); // gives idle memory back to the system
size_t buffer_pool_idle_bytes(buffer_pool *self);
