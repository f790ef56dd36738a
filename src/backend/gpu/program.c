// program.c: compiles a launch, through the cache on disk, and queues it.
#include "backend/cache.h"
#include "backend/gpu/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_GROUPS INT32_MAX // in one command

struct program {
    device *owner;
    gpu_entry entry;
    void *kernel;
    char *params;
    gpu_bytes *arguments;
};

static void dump(arena *memory, const device *self, const cache_name *name, const text_buffer *source) {
    const char *folder = secure_getenv("ISOBIT_DUMP");
    if (!folder || !*folder) return;
    cache_make_folders(memory, folder);
    FILE *file = fopen(text_format(memory, "%s/%s.%s", folder, name->text, self->driver->name), "we");
    if (!file) return;
    fwrite(source->data, 1, source->length, file);
    fclose(file);
}

static void *find_kernel(device *self, arena *scratch, const text_buffer *source, const gpu_entry *entry,
                         diag_list *diags) {
    cache_name name = cache_name_of(self->traits.compiler, source->data, source->length);
    dump(scratch, self, &name, source);
    gpu_bytes binary = {0};
    binary.bytes = cache_read(scratch, &name, &binary.size);
    void *kernel = binary.bytes ? self->driver->load(self->link, binary, entry) : NULL;
    if (kernel) return kernel;
    binary = (gpu_bytes){0};
    kernel = self->driver->compile(self->link, scratch, source->data, entry, &binary, diags);
    if (kernel && binary.bytes) cache_write(scratch, &name, binary.bytes, binary.size);
    return kernel;
}

static void unload(void *resource) {
    const program *compiled = resource;
    if (!gpu_is_inherited()) compiled->owner->driver->unload(compiled->owner->link, compiled->kernel);
}

program *gpu_compile(device *self, arena *memory, const launch_source *launch, diag_list *diags) {
    if (!gpu_check_usable(diags)) return NULL;
    arena *scratch = arena_new(memory);
    program *made = NEW(memory, program);
    text_buffer source = {.memory = scratch};
    if (self->traits.preamble) text_append(&source, self->traits.preamble);
    gpu_print_prelude(&source, self->traits.style.dialect);
    made->owner = self;
    made->entry = gpu_print(memory, &source, &self->traits.style, "isobit_launch", launch->lanes, launch->function);
    made->params = NEW_ARRAY(memory, char, made->entry.params_bytes);
    made->arguments = NEW_ARRAY(memory, gpu_bytes, made->entry.buffers.count + 2);
    made->kernel = find_kernel(self, scratch, &source, &made->entry, diags);
    arena_free(scratch);
    if (!made->kernel) return NULL;
    arena_defer(memory, unload, made);
    return made;
}

bool gpu_doubts(const program *compiled) { return compiled->entry.doubts; }

static void pack_params(const program *compiled, const ir_scalar *params) {
    VEC_EACH (member, compiled->entry.members) {
        uint32_t size = gpu_member_bytes(member->type);
        for (size_t i = 0; i < member->count; i++)
            memcpy(compiled->params + member->offset + i * size, &params[member->param + i], size);
    }
}

static gpu_bytes handle_of(void *const *memory) { return (gpu_bytes){memory, sizeof *memory}; }

static bool enqueue(device *self, const program *compiled, uint32_t groups, diag_list *diags) {
    const gpu_entry *entry = &compiled->entry;
    gpu_block *room = NULL;
    compiled->arguments[1] = (gpu_bytes){compiled->params, entry->params_bytes};
    if (entry->params_in_memory) {
        if (!(room = gpu_take(self, entry->params_bytes, diags))) return false;
        compiled->arguments[1] = handle_of(&room->memory);
    }
    bool ok = (!room || gpu_upload(room, compiled->params, entry->params_bytes, diags))
              && gpu_check(self,
                           self->driver->launch(self->link, compiled->kernel, entry, groups, compiled->arguments,
                                                entry->buffers.count + 2),
                           "launch a kernel", diags);
    gpu_give(room);
    return ok;
}

bool gpu_run(device *self, const program *compiled, const launch_args *args, diag_list *diags) {
    if (!gpu_check_usable(diags)) return false;
    const gpu_entry *entry = &compiled->entry;
    gpu_flag *flag = args->flag;
    gpu_params_head *head = (gpu_params_head *)compiled->params;
    head->launch = args->is_joined && flag->last_checked ? flag->last_checked : ++flag->launches;
    if (entry->may_flag) flag->last_checked = head->launch;
    flag->is_busy = true;
    flag->may_be_raised |= entry->may_flag;
    pack_params(compiled, args->params);
    compiled->arguments[0] = handle_of(&flag->status);
    for (size_t i = 0; i < entry->buffers.count; i++)
        compiled->arguments[i + 2] = handle_of(&((gpu_block *)args->buffers[entry->buffers.items[i]])->memory);
    for (head->first_task = 0; head->first_task < args->tasks; head->first_task += MOST_GROUPS)
        if (!enqueue(self, compiled, (uint32_t)MIN(args->tasks - head->first_task, MOST_GROUPS), diags)) return false;
    return true;
}
