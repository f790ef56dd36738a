// machine_device.c: the ops that touch buffers. Those that read one follow a SYNC.
#include "script/elements.h"
#include "script/launch.h"
#include "script/machine.h"

static const void *read_buffer(script_machine *self, const script_object *handle) {
    return buffer_host(script_storage_of(handle)->memory, BUFFER_READ, self->diags);
}

static script_value load_element(grid_type type, const void *elements, size_t index) {
    script_value value;
    script_load_elements(type, (const char *)elements + index * script_element_bytes(type), &value.scalar, 1);
    return value;
}

bool script_run_sum(script_machine *self, const script_instruction *at, script_value *frame) {
    const script_object *object = frame[at->b].object;
    bool is_list = object->type->kind == SCRIPT_LIST;
    const void *elements = is_list ? object->items : read_buffer(self, object);
    if (!elements) return false;
    grid_type type = !is_list                                     ? object->type->element
                     : object->type->parts[0]->kind == SCRIPT_F64 ? GRID_F64
                                                                  : GRID_INT;
    size_t added = script_sum_elements(type, elements, object->count, &frame[at->a].scalar);
    return added == object->count
           || script_trap_arithmetic(self, at, frame[at->a].i, load_element(type, elements, added).i);
}

static script_argument argument_of(script_machine *self, const grid_parameter *parameter, script_value *value) {
    if (!parameter->is_slice) return (script_argument){SCRIPT_ARGUMENT_SCALAR, .scalar = value->scalar};
    script_object *object = value->object;
    if (object->type->kind == SCRIPT_BUFFER)
        return (script_argument){SCRIPT_ARGUMENT_BUFFER, .memory = script_storage_of(object)->memory,
                                 .count = object->count};
    if (parameter->is_mutable) object = script_own(&self->heap, value, 0);
    return (script_argument){SCRIPT_ARGUMENT_LIST, .data = object->items, .count = object->count};
}

bool script_run_launch(script_machine *self, const script_instruction *at, script_value *frame) {
    script_launcher *launcher = script_launcher_for(self->device, at->kernel);
    for (size_t i = 0; i < at->kernel->parameters.count; i++)
        launcher->arguments[i] = argument_of(self, &at->kernel->parameters.items[i], &frame[at->a + i]);
    return script_launch(launcher, at->node->where, self->diags);
}

bool script_run_download(script_machine *self, const script_instruction *at, script_value *frame) {
    const script_object *handle = frame[at->b].object;
    const void *elements = read_buffer(self, handle);
    if (!elements) return false;
    script_object *list = frame[at->a].object = script_object_new(&self->heap, at->type, handle->count);
    script_load_elements(handle->type->element, elements, &list->items->scalar, list->count = handle->count);
    return true;
}

bool script_run_peek(script_machine *self, const script_instruction *at, script_value *frame) {
    const script_object *handle = frame[at->b].object;
    script_value index = frame[at->c];
    if (index.scalar.u >= handle->count) return script_trap_index(self, at, index.i, handle->count);
    const void *elements = read_buffer(self, handle);
    if (elements) frame[at->a] = load_element(handle->type->element, elements, index.scalar.u);
    return elements;
}

bool script_run_allocate(script_machine *self, const script_instruction *at, script_value *frame) {
    script_object *handle = script_object_new(&self->heap, at->type, sizeof(script_storage) / sizeof(script_value));
    size_t count = script_range_length(frame[at->b], frame[at->c]);
    script_storage *storage = script_storage_of(handle);
    *storage = (script_storage){.misfit = -1};
    frame[at->a].object = handle;
    return (storage->memory = script_buffer_new(self->device, at->type->element, count, self->diags));
}

bool script_run_put(script_machine *self, script_object *handle, const script_value *values, size_t count) {
    script_storage *storage = script_storage_of(handle);
    if (!storage->filling && !(storage->filling = buffer_host(storage->memory, BUFFER_WRITE, self->diags)))
        return false;
    grid_type type = handle->type->element;
    char *end = (char *)storage->filling + handle->count * script_element_bytes(type);
    size_t stored = script_store_elements(type, end, &values->scalar, count);
    if (stored < count && storage->misfit < 0) {
        storage->misfit = (int64_t)(handle->count + stored);
        storage->excess = values[stored];
    }
    handle->count += count;
    return true;
}

bool script_run_seal(script_machine *self, const script_instruction *at, const script_value *frame) {
    const script_object *handle = frame[at->a].object;
    const script_storage *storage = script_storage_of(handle);
    return storage->misfit < 0
           || script_trap_element(self->device, self->diags, script_place_of(self, at), at->node->name,
                                  handle->type->element, (size_t)storage->misfit, storage->excess.i);
}

bool script_run_fill(script_machine *self, const script_instruction *at, script_value *frame, bool *filled) {
    const script_value *slots = &frame[at->b];
    size_t count = script_range_length(slots[0], slots[1]);
    *filled = false;
    if (count < at->fill->least_count) return true;
    script_object *handle = frame[at->a].object;
    script_launcher *launcher = script_launcher_for(self->device, at->fill->kernel);
    launcher->arguments[0] =
        (script_argument){SCRIPT_ARGUMENT_BUFFER, .memory = script_storage_of(handle)->memory, .count = count};
    for (size_t i = 1; i < at->fill->kernel->parameters.count; i++)
        launcher->arguments[i] = (script_argument){SCRIPT_ARGUMENT_SCALAR, .scalar = slots[i == 1 ? 0 : i].scalar};
    *filled = script_launch_aside(launcher, at->node->where, self->diags);
    if (*filled) handle->count = count;
    if (self->diags->kind == DIAG_RUN) diag_clear(self->diags); // the host's loop finds the trap that the host would
    return !self->diags->count;
}
