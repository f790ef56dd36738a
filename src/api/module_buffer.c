// module_buffer.c: the caller's handles to buffers.
#include "api/array.h"
#include "api/module.h"
#include "script/elements.h"

#include <stdlib.h>
#include <string.h>

static grid_type element_type(isobit_scalar scalar) {
    for (grid_type type = GRID_INT; type <= GRID_F64; type++)
        if (api_scalar_of(grid_type_storage(type)) == scalar) return type;
    return GRID_INVALID;
}

typedef struct {
    api_call call;
    isobit_module *module;
    isobit_scalar scalar;
    size_t count;
    const void *data;
    isobit_buffer **buffer;
} making;

static bool make_buffer(void *call) {
    making *c = call;
    diag_list *diags = &c->call.diags;
    grid_type type = element_type(c->scalar);
    if (!api_require(call, c->buffer, "buffer")) return false;
    if (type == GRID_INVALID) return diag_fail(diags, DIAG_ARGUMENT, "a buffer holds I32, U32, I64, F32 or F64");
    isobit_buffer *self = malloc(sizeof *self);
    if (!self) return diag_out_of_memory(diags, sizeof *self);
    *self = (isobit_buffer){c->module, script_buffer_new(c->module->device, type, c->count, diags), type, c->count};
    c->module->references++;
    void *elements = self->memory ? buffer_host(self->memory, BUFFER_WRITE, diags) : NULL;
    if (!elements) {
        isobit_buffer_free(self);
        return false;
    }
    if (c->data)
        memcpy(elements, c->data, buffer_bytes(self->memory));
    else
        memset(elements, 0, buffer_bytes(self->memory));
    *c->buffer = self;
    return true;
}

isobit_status isobit_buffer_new(isobit_module *module, isobit_scalar scalar, size_t count, const void *data,
                                isobit_buffer **buffer) {
    if (buffer) *buffer = NULL;
    return api_enter(api_module_context(module), make_buffer,
                     &(making){.module = module, scalar, count, data, buffer}.call);
}

void isobit_buffer_free(isobit_buffer *buffer) {
    if (!buffer) return;
    buffer_release(buffer->memory);
    isobit_module_free(buffer->module);
    free(buffer);
}

typedef struct {
    api_call call;
    isobit_buffer *buffer;
    size_t first, count;
    void *data;
    buffer_access access;
} copying;

static bool copy_elements(void *call) {
    copying *c = call;
    const isobit_buffer *self = c->buffer;
    diag_list *diags = &c->call.diags;
    if (c->first > self->count || c->count > self->count - c->first)
        return diag_fail(diags, DIAG_ARGUMENT, "%zu scalars from the one at %zu are not all inside a buffer of %zu",
                         c->count, c->first, self->count);
    if (c->count && !api_require(call, c->data, "data")) return false;
    if (!script_sync(self->module->device, diags)) return false;
    if (!c->count) return true;
    char *elements = buffer_host(self->memory, c->access, diags);
    if (!elements) return false;
    size_t size = script_element_bytes(self->type);
    if (c->access == BUFFER_READ)
        memcpy(c->data, elements + c->first * size, c->count * size);
    else
        memcpy(elements + c->first * size, c->data, c->count * size);
    return true;
}

static isobit_status copy(copying request) {
    return api_enter(request.buffer ? request.buffer->module->context : NULL, copy_elements, &request.call);
}

isobit_status isobit_buffer_read(isobit_buffer *buffer, size_t first, size_t count, void *data) {
    return copy((copying){.buffer = buffer, first, count, data, BUFFER_READ});
}

isobit_status isobit_buffer_write(isobit_buffer *buffer, size_t first, size_t count, const void *data) {
    return copy((copying){.buffer = buffer, first, count, (void *)data, BUFFER_UPDATE});
}
