// device.c: the queue, with the pending trap in front of it.
#include "script/device.h"

#include "script/elements.h"

#include <inttypes.h>

static void close_device(void *device) {
    script_device *self = device;
    queue_free(self->jobs);
    diag_clear(&self->pending);
}

script_device *script_device_new(arena *memory, runtime *owner, diag_list *diags) {
    script_device *self = NEW(memory, script_device);
    self->memory = self->message.memory = memory;
    self->owner = owner;
    arena_defer(memory, close_device, self);
    self->jobs = queue_new(owner, diags);
    return self->jobs ? self : NULL;
}

void script_device_cancel(script_device *self) {
    self->cancelled = true;
    queue_cancel(self->jobs);
}

void script_device_resume(script_device *self) {
    self->cancelled = false;
    queue_resume(self->jobs);
}

// The queue has just failed into `pending`. Only a trap waits there.
static bool hold_trap(script_device *self, diag_list *diags) {
    if (self->pending.kind == DIAG_RUN) return true;
    diag_move(diags, &self->pending);
    return false;
}

bool script_submit(script_device *self, const job *work, diag_list *diags) {
    self->needs_sync = true;
    return self->pending.count || queue_submit(self->jobs, work, &self->pending) || hold_trap(self, diags);
}

bool script_wait_idle(script_device *self, diag_list *diags) {
    return self->pending.count || queue_finish(self->jobs, &self->pending) || hold_trap(self, diags);
}

bool script_sync(script_device *self, diag_list *diags) {
    self->needs_sync = false;
    if (!self->pending.count && queue_finish(self->jobs, &self->pending)) return true;
    diag_move(diags, &self->pending);
    return false;
}

bool script_prefer_pending(script_device *self, diag_list *diags) {
    diag_list earlier = {0};
    if (script_sync(self, &earlier)) return false;
    diag_clear(diags);
    diag_move(diags, &earlier);
    return false;
}

bool script_trap(script_device *self, diag_list *diags, script_place place, const char *format, ...) {
    text_buffer *out = &self->message;
    out->length = 0;
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(out, format, arguments);
    va_end(arguments);
    text_append(out, "\n  ");
    ir_append_place(out, place.where);
    text_printf(out, "in %s %s", place.kind, place.name);
    if (place.detail) text_printf(out, ": %s", place.detail);
    return diag_fail(diags, DIAG_RUN, "%s", text_string(out));
}

bool script_trap_element(script_device *self, diag_list *diags, script_place place, const char *holder, grid_type type,
                         size_t index, int64_t value) {
    return script_trap(self, diags, place, "dev: element %zu of %s is out of range for %s (value = %" PRId64 ")", index,
                       holder, grid_type_name(type), value);
}

buffer *script_buffer_new(script_device *self, grid_type element, size_t count, diag_list *diags) {
    size_t bytes;
    if (__builtin_mul_overflow(count, script_element_bytes(element), &bytes)) bytes = SIZE_MAX;
    if (bytes <= PTRDIFF_MAX) return buffer_new(self->owner, bytes, diags);
    diag_out_of_memory(diags, bytes);
    return NULL;
}
