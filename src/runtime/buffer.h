// buffer.h: counted references to bytes. A buffer gets memory only when something needs it, so one that a fused
// launch never writes costs nothing. It may have copies on the host and on GPUs, and its bytes move only when they are
// wanted where they are not. References may be dropped, and bytes read, from any thread.
#pragma once

#include "backend/gpu/gpu.h"
#include "runtime/runtime.h"

typedef struct buffer buffer;

// Each gives one reference, or NULL after reporting why. The bytes of a new buffer are unspecified.
buffer *buffer_new(runtime *owner, size_t bytes, diag_list *diags);
// Over the caller's memory. If `release` is not NULL it is called with `context` when the last reference goes.
buffer *buffer_borrow(runtime *owner, void *data, size_t bytes, void (*release)(void *), void *context,
                      diag_list *diags);
// The same, over memory on the CUDA device.
buffer *buffer_borrow_from_device(runtime *owner, void *address, size_t bytes, void (*release)(void *), void *context,
                                  diag_list *diags);
// Puts a borrowed buffer that nothing else refers to over other memory, which spares a launch an allocation.
void buffer_rebind(buffer *self, void *data, size_t bytes);

buffer *buffer_retain(buffer *self); // accepts NULL
void buffer_release(buffer *self);   // accepts NULL
size_t buffer_references(const buffer *self);
size_t buffer_bytes(const buffer *self);
bool buffer_is_borrowed(const buffer *self);

typedef enum { BUFFER_READ, BUFFER_WRITE, BUFFER_UPDATE } buffer_access; // WRITE does not keep the contents

// The bytes in host memory, once the jobs that use them have finished (queue_finish). Never NULL on success.
void *buffer_host(buffer *self, buffer_access access, diag_list *diags);
// The same on a GPU, in the order of its queue.
gpu_block *buffer_device(buffer *self, device *gpu, buffer_access access, diag_list *diags);
// What reading it would move: on a GPU, which is NULL for one that has not started; and on the host.
size_t buffer_bytes_to_upload(buffer *self, const device *gpu);
size_t buffer_bytes_to_download(buffer *self);
bool buffer_is_from_device(const buffer *self);
const void *buffer_borrowed_address(const buffer *self); // on the host or on the device

// Of equal sizes, and neither away. It is done on the device if either is borrowed from there, and has finished on
// return.
bool buffer_copy(buffer *to, buffer *from, diag_list *diags);
void buffer_leave_devices(buffer *self); // once buffer_host() has brought the bytes, and nothing else is using it

// The owner of borrowed memory may change it between runs, so a copy of it lasts only until buffer_return(), which
// brings back what was written.
void buffer_freeze(buffer *self); // unless it promises not to
bool buffer_is_changeable(const buffer *self);
bool buffer_is_away(const buffer *self);
bool buffer_return(buffer *self, diag_list *diags);

// Gives the memory back to the pool and keeps the handle, as if it were new. Borrowed memory stays as it is.
void buffer_discard(buffer *self);
