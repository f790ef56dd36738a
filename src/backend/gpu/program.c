// program.c: compiles a launch and queues it. What the cache on disk lacks is built later, with the others of its
// batch.
#include "backend/cache.h"
#include "backend/gpu/device.h"
#include "backend/pool.h"
#include "base/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_GROUPS INT32_MAX // in one command
enum { MOST_SIGNING_TASKS_PER_WORKER = 4 };

struct program {
    device *owner;
    gpu_entry entry;
    cache_name name;
    text_buffer source; // in an arena of its own, which goes once there is a kernel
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

static void unload(void *resource) {
    const program *compiled = resource;
    if (compiled->kernel && !gpu_is_inherited())
        compiled->owner->driver->unload(compiled->owner->link, compiled->kernel);
}

program *gpu_compile(device *self, arena *memory, const launch_source *launch, diag_list *diags) {
    if (!gpu_check_usable(diags)) return NULL;
    program *made = NEW(memory, program);
    text_buffer *source = &made->source;
    source->memory = arena_new(memory);
    if (self->traits.preamble) text_append(source, self->traits.preamble);
    gpu_print_prelude(source, self->traits.style.dialect);
    made->owner = self;
    made->entry = gpu_print(memory, source, &self->traits.style, "isobit_launch", launch->lanes, launch->function);
    made->params = NEW_ARRAY(memory, char, made->entry.params_bytes);
    made->arguments = NEW_ARRAY(memory, gpu_bytes, made->entry.buffers.count + 2);
    made->name = cache_name_of(self->traits.compiler, source->data, source->length);
    dump(source->memory, self, &made->name, source);
    arena_defer(memory, unload, made);
    gpu_bytes binary = {0};
    binary.bytes = cache_read(source->memory, &made->name, &binary.size);
    if (binary.bytes) made->kernel = self->driver->load(self->link, source->memory, binary, &made->entry);
    if (made->kernel) arena_free(source->memory);
    return made;
}

bool gpu_is_built(const program *compiled) { return compiled->kernel; }

// What one thread does. It touches no arena but its own.
typedef struct {
    VEC(program *) twins; // which have one source
    arena *scratch;
    diag_list diags;
    bool ok;
} build;

typedef struct {
    VEC(build *) builds;
    atomic_size_t taken;
} build_supply;

static bool build_twins(void *context) {
    build *own = context;
    gpu_bytes binary = {0};
    own->scratch = arena_new(NULL);
    VEC_EACH (twin, own->twins) {
        program *made = *twin;
        const device *self = made->owner;
        if (binary.bytes) made->kernel = self->driver->load(self->link, own->scratch, binary, &made->entry);
        if (made->kernel) continue;
        made->kernel =
            self->driver->compile(self->link, own->scratch, made->source.data, &made->entry, &binary, &own->diags);
        if (!made->kernel) return false;
        if (binary.bytes) cache_write(own->scratch, &made->name, binary.bytes, binary.size);
    }
    return true;
}

static void take_builds(void *context, unsigned worker) {
    (void)worker;
    build_supply *supply = context;
    for (size_t next; (next = supply->taken++) < supply->builds.count;) {
        build *own = supply->builds.items[next];
        own->ok = diag_guard(&own->diags, build_twins, own);
        arena_free(own->scratch);
    }
}

static void list_build(arena *scratch, build_supply *supply, table *by_name, program *made) {
    void **slot = table_slot(scratch, by_name, &made->name, sizeof made->name);
    if (!*slot) VEC_PUSH(scratch, &supply->builds, *slot = NEW(scratch, build));
    build *own = *slot;
    VEC_EACH (twin, own->twins)
        if (*twin == made) return;
    VEC_PUSH(scratch, &own->twins, made);
}

bool gpu_build(arena *scratch, const program *const *programs, size_t count, diag_list *diags) {
    if (!gpu_check_usable(diags)) return false;
    build_supply supply = {0};
    table by_name = {0};
    for (size_t i = 0; i < count; i++)
        if (!gpu_is_built(programs[i])) list_build(scratch, &supply, &by_name, (program *)programs[i]);
    if (supply.builds.count) pool_run(MIN(supply.builds.count, pool_available_cores()), take_builds, &supply);
    bool ok = true;
    VEC_EACH (own, supply.builds) {
        VEC_EACH (twin, (*own)->twins)
            if (gpu_is_built(*twin)) arena_free((*twin)->source.memory);
        if (ok && !(*own)->ok) diag_move(diags, &(*own)->diags);
        ok &= (*own)->ok;
        diag_clear(&(*own)->diags);
    }
    return ok;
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

// Every workgroup pays a little for a receipt, and it saves a few microseconds once.
static uint32_t issue_ticket(const device *self, const launch_args *args) {
    if (!self->traits.style.has_receipts || !args->is_last || args->flag->has_shared_memory
        || args->tasks > (int64_t)self->traits.target.workers * MOST_SIGNING_TASKS_PER_WORKER)
        return 0;
    return args->flag->last_ticket = MAX(args->flag->last_ticket + 1, 1);
}

bool gpu_run(device *self, const program *compiled, const launch_args *args, diag_list *diags) {
    if (!gpu_check_usable(diags)) return false;
    const gpu_entry *entry = &compiled->entry;
    gpu_flag *flag = args->flag;
    gpu_params_head *head = (gpu_params_head *)compiled->params;
    head->launch = args->is_joined && flag->last_checked ? flag->last_checked : ++flag->launches;
    if (entry->may_flag) flag->last_checked = head->launch;
    flag->is_busy = true;
    VEC_EACH (buffer, entry->buffers)
        flag->has_shared_memory |= ((gpu_block *)args->buffers[*buffer])->is_shared_with_host;
    flag->ticket = issue_ticket(self, args);
    if (self->traits.style.has_receipts) head->ticket = flag->ticket;
    flag->may_be_raised |= entry->may_flag;
    pack_params(compiled, args->params);
    compiled->arguments[0] = handle_of(&flag->status);
    for (size_t i = 0; i < entry->buffers.count; i++)
        compiled->arguments[i + 2] = handle_of(&((gpu_block *)args->buffers[entry->buffers.items[i]])->memory);
    for (head->first_task = 0; head->first_task < args->tasks; head->first_task += MOST_GROUPS)
        if (!enqueue(self, compiled, (uint32_t)MIN(args->tasks - head->first_task, MOST_GROUPS), diags)) return false;
    return true;
}
