// jit.c: finds or compiles an object file, and links it into this process. Each piece of code has an ORC session to
// itself, so freeing it returns all of its memory and one that fails to link leaves nothing behind.
#include "backend/cpu/jit.h"

#include "backend/cpu/cache.h"
#include "backend/cpu/jit_llvm.h"
#include "base/float_mode.h"

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm/Config/llvm-config.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char entry_name[] = "isobit_kernel";

struct cpu_code {
    LLVMOrcLLJITRef session;
    LLVMOrcExecutorAddress entry;
};

// What LLVM calls where the target has no instruction. All are exact, so they give the same bits everywhere.
// clang-format off
#define PORTABLE_ROUTINES(X)                                                                                      \
    X(memset) X(memcpy) X(memmove) X(fma) X(fmaf) X(fmod) X(fmodf) X(floor) X(floorf) X(ceil) X(ceilf) X(trunc)   \
    X(truncf) X(round) X(roundf) X(roundeven) X(roundevenf) X(rint) X(rintf) X(nearbyint) X(nearbyintf)
#if defined(__x86_64__)
void __extendhfsf2(void), __truncsfhf2(void), __truncdfhf2(void); // libgcc's; only their addresses are used
#define ROUTINES(X) PORTABLE_ROUTINES(X) X(__extendhfsf2) X(__truncsfhf2) X(__truncdfhf2)
#else
#define ROUTINES(X) PORTABLE_ROUTINES(X)
#endif
// clang-format on

static LLVMErrorRef define_routines(LLVMOrcLLJITRef session) {
    const LLVMJITSymbolFlags flags = {LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable, 0};
#define AS_SYMBOL(name) {LLVMOrcLLJITMangleAndIntern(session, #name), {(uintptr_t)(name), flags}},
    LLVMOrcCSymbolMapPair symbols[] = {ROUTINES(AS_SYMBOL)};
    LLVMOrcMaterializationUnitRef unit = LLVMOrcAbsoluteSymbols(symbols, COUNT_OF(symbols));
    LLVMErrorRef error = LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(session), unit);
    if (error) LLVMOrcDisposeMaterializationUnit(unit);
    return error;
}

typedef struct {
    const cpu_target *target;
    const char *key;
    size_t key_size;
    jit_request request;
    diag_list *diags;
    arena *memory;
    const void *object;
    size_t object_size;
    cpu_code code;
} loading;

// Without a reporter, ORC prints.
static void on_session_error(void *diags, LLVMErrorRef error) {
    if (diags)
        jit_llvm_check(error, diags);
    else
        LLVMConsumeError(error);
}

static void report_to(LLVMOrcLLJITRef session, diag_list *diags) {
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(session), on_session_error, diags);
}

static void link_object(void *context) {
    loading *self = context;
    LLVMOrcLLJITRef session;
    if (!jit_llvm_check(LLVMOrcCreateLLJIT(&session, NULL), self->diags)) return;
    report_to(session, self->diags);
    LLVMMemoryBufferRef object = LLVMCreateMemoryBufferWithMemoryRangeCopy(self->object, self->object_size, entry_name);
    LLVMErrorRef error = LLVMOrcLLJITAddObjectFile(session, LLVMOrcLLJITGetMainJITDylib(session), object);
    if (!error) error = define_routines(session);
    if (!error) error = LLVMOrcLLJITLookup(session, &self->code.entry, entry_name);
    report_to(session, NULL);
    if (jit_llvm_check(error, self->diags))
        self->code.session = session;
    else
        LLVMConsumeError(LLVMOrcDisposeLLJIT(session));
}

static cache_name name_of(const loading *self) {
    const jit_machine *machine = &self->request.machine;
    const char *target = text_format(self->memory, "LLVM " LLVM_VERSION_STRING " %s %s %s %s %s", self->target->name,
                                     machine->triple, machine->cpu, machine->tuning, machine->features);
    return cache_name_of(target, self->key, self->key_size);
}

static bool begin_dump(loading *self, const cache_name *name) {
    const char *folder = secure_getenv("ISOBIT_DUMP");
    if (!folder || !*folder) return true;
    cache_make_folders(self->memory, folder);
    self->request.dump_stem = text_format(self->memory, "%s/%s", folder, name->text);
    return jit_dump(self->memory, &self->request, "key", self->key, self->key_size, self->diags);
}

static bool find_object(loading *self) {
    cache_name name = name_of(self);
    if (!begin_dump(self, &name)) return false;
    if (!self->request.dump_stem) self->object = cache_read(self->memory, &name, &self->object_size);
    if (self->object) return true;
    self->object = jit_compile(self->memory, &self->request, &self->object_size, self->diags);
    if (self->object) cache_write(self->memory, &name, self->object, self->object_size);
    return self->object;
}

static bool load(void *context) {
    loading *self = context;
    self->memory = arena_new(NULL);
    self->request.machine = jit_machine_for(self->target);
    return find_object(self) && jit_llvm_survive(link_object, self, self->diags) && self->code.session;
}

cpu_code *cpu_code_load(const cpu_target *target, const char *key, size_t key_size, cpu_generator *generate,
                        void *context, diag_list *diags) {
    cpu_code *code = malloc(sizeof *code);
    if (!code) {
        diag_out_of_memory(diags, sizeof *code);
        return NULL;
    }
    jit_request request = {.entry = entry_name, .generate = generate, .context = context};
    loading self = {.target = target, .key = key, .key_size = key_size, .request = request, .diags = diags};
    uint64_t mode = float_mode_enter(); // LLVM folds some constants with the host's arithmetic
    jit_llvm_enter();
    bool loaded = diag_guard(diags, load, &self);
    arena_free(self.memory);
    jit_llvm_leave();
    float_mode_restore(mode);
    *code = self.code;
    if (!loaded) free(code);
    return loaded ? code : NULL;
}

void (*cpu_code_entry(const cpu_code *code))(void) { return (void (*)(void))code->entry; }

void cpu_code_free(cpu_code *code) {
    if (!code) return;
    jit_llvm_enter();
    LLVMConsumeError(LLVMOrcDisposeLLJIT(code->session));
    jit_llvm_leave();
    free(code);
}
