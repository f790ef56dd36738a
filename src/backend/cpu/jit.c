// jit.c: finds code in the nearest place that has it: this process, the cache on disk, or the compiler.
#include "backend/cpu/jit.h"

#include "backend/cache.h"
#include "backend/cpu/jit_llvm.h"
#include "base/float_mode.h"

#include <llvm/Config/llvm-config.h>
#include <stdio.h>
#include <stdlib.h>

enum { LEAST_ROOM = 4 << 20 }; // for LLVM to start and to link

typedef struct {
    const cpu_target *target;
    jit_request request;
    diag_list *diags;
    arena *memory;
    cpu_code *code;
} loading;

static cache_name name_of(const loading *self) {
    const jit_machine *machine = &self->request.machine;
    const char *target = text_format(self->memory, "LLVM " LLVM_VERSION_STRING " %s %s %s %s %s", self->target->name,
                                     machine->triple, machine->cpu, machine->tuning, machine->features);
    return cache_name_of(target, self->request.key, self->request.key_size);
}

static bool begin_dump(loading *self, const cache_name *name) {
    const char *folder = secure_getenv("ISOBIT_DUMP");
    if (!folder || !*folder) return true;
    cache_make_folders(self->memory, folder);
    self->request.dump_stem = text_format(self->memory, "%s/%s", folder, name->text);
    return jit_dump(self->memory, &self->request, "key", self->request.key, self->request.key_size, self->diags);
}

// A dump wants every module compiled.
static jit_object find_object(loading *self, const cache_name *name) {
    jit_object object = {0};
    if (!begin_dump(self, name)) return object;
    if (!self->request.dump_stem) object.bytes = cache_read(self->memory, name, &object.size);
    if (object.bytes) return object;
    object = jit_compile(self->memory, &self->request, self->diags);
    if (object.bytes) cache_write(self->memory, name, object.bytes, object.size);
    return object;
}

static bool load(void *context) {
    loading *self = context;
    self->memory = arena_new(NULL);
    self->request.machine = jit_machine_for(self->target);
    cache_name name = name_of(self);
    jit_symbol *entry = &self->request.entry;
    snprintf(entry->name, sizeof entry->name, "kernel_%s", name.text);
    self->code = jit_find_linked(entry);
    if (self->code) return true;
    jit_object object = find_object(self, &name);
    if (object.bytes) self->code = jit_link(entry, object, self->diags);
    return self->code;
}

cpu_code *cpu_code_load(const cpu_target *target, const char *key, size_t key_size, cpu_generator *generate,
                        void *context, diag_list *diags) {
    if (!jit_llvm_has_room(LEAST_ROOM, diags)) return NULL;
    jit_request request = {
        .isa = target->isa, .key = key, .key_size = key_size, .generate = generate, .context = context};
    loading self = {.target = target, .request = request, .diags = diags};
    uint64_t mode = float_mode_enter(); // LLVM folds some constants with the host's arithmetic
    jit_llvm_enter();
    diag_guard(diags, load, &self);
    arena_free(self.memory);
    jit_llvm_leave();
    float_mode_restore(mode);
    return self.code;
}
