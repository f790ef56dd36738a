// jit_link.c: the code that is in this process. One ORC session holds it all, since a session costs more time and
// memory than a kernel does. An entry's name says what its code is, so each is linked once and then counted.
#include "backend/cpu/jit_llvm.h"

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <math.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

struct cpu_code {
    jit_symbol entry; // first, so that code can be compared as its name
    LLVMOrcExecutorAddress address;
    LLVMOrcResourceTrackerRef tracker;
    size_t references, object_bytes;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // for the references, and all that follows
static LLVMOrcLLJITRef session;
static void *linked;             // a search tree of cpu_code
static diag_list *session_diags; // NULL outside a link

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

static LLVMErrorRef define_routines(void) {
    const LLVMJITSymbolFlags flags = {LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable, 0};
#define AS_SYMBOL(name) {LLVMOrcLLJITMangleAndIntern(session, #name), {(uintptr_t)(name), flags}},
    LLVMOrcCSymbolMapPair symbols[] = {ROUTINES(AS_SYMBOL)};
    return LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(session),
                                 LLVMOrcAbsoluteSymbols(symbols, COUNT_OF(symbols)));
}

// Without a reporter, ORC prints.
static void on_session_error(void *unused, LLVMErrorRef error) {
    (void)unused;
    if (session_diags)
        jit_llvm_check(error, session_diags);
    else
        LLVMConsumeError(error);
}

static LLVMErrorRef open_session(void) {
    LLVMErrorRef error = LLVMOrcCreateLLJIT(&session, NULL);
    if (error) return error;
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(session), on_session_error, NULL);
    return define_routines();
}

static int compare_names(const void *a, const void *b) { return strcmp(a, b); }

static cpu_code *retain_linked(const jit_symbol *entry) {
    cpu_code **found = tfind(entry, &linked, compare_names);
    if (found) (*found)->references++;
    return found ? *found : NULL;
}

static void unlink_code(cpu_code *code) {
    tdelete(code, &linked, compare_names);
    if (code->tracker) {
        LLVMConsumeError(LLVMOrcResourceTrackerRemove(code->tracker));
        LLVMOrcReleaseResourceTracker(code->tracker);
        LLVMOrcSymbolStringPoolClearDeadEntries(
            LLVMOrcExecutionSessionGetSymbolStringPool(LLVMOrcLLJITGetExecutionSession(session)));
    }
    free(code);
}

typedef struct {
    cpu_code *code;
    jit_object object;
    LLVMErrorRef error;
} linking;

static void add_object(void *context) {
    linking *self = context;
    cpu_code *code = self->code;
    if (!session) self->error = open_session();
    if (self->error) return;
    code->tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(session));
    LLVMMemoryBufferRef copy = LLVMCreateMemoryBufferWithMemoryRangeCopy(self->object.bytes, self->object.size, "");
    self->error = LLVMOrcLLJITAddObjectFileWithRT(session, code->tracker, copy);
    if (!self->error) self->error = LLVMOrcLLJITLookup(session, &code->address, code->entry.name);
}

static cpu_code *link_new(const jit_symbol *entry, jit_object object, diag_list *diags) {
    cpu_code *code = malloc(sizeof *code);
    if (code) *code = (cpu_code){.entry = *entry, .references = 1, .object_bytes = object.size};
    if (!code || !tsearch(code, &linked, compare_names)) {
        free(code);
        diag_out_of_memory(diags, sizeof *code);
        return NULL;
    }
    linking self = {.code = code, .object = object};
    session_diags = diags;
    bool survived = jit_llvm_survive(add_object, &self, diags);
    session_diags = NULL;
    if (survived && jit_llvm_check(self.error, diags)) return code;
    unlink_code(code);
    return NULL;
}

cpu_code *jit_find_linked(const jit_symbol *entry) {
    pthread_mutex_lock(&lock);
    cpu_code *code = retain_linked(entry);
    pthread_mutex_unlock(&lock);
    return code;
}

cpu_code *jit_link(const jit_symbol *entry, jit_object object, diag_list *diags) {
    pthread_mutex_lock(&lock);
    cpu_code *code = retain_linked(entry); // another thread may have compiled the same
    if (!code) code = link_new(entry, object, diags);
    pthread_mutex_unlock(&lock);
    return code;
}

void (*cpu_code_entry(const cpu_code *code))(void) { return (void (*)(void))code->address; }

// Each slot of a frame is filled by some instruction, and none stores more than eight times its own size.
size_t cpu_code_stack_bytes(const cpu_code *code) { return 8 * code->object_bytes; }

void cpu_code_free(cpu_code *code) {
    if (!code) return;
    jit_llvm_enter();
    pthread_mutex_lock(&lock);
    if (!--code->references) unlink_code(code);
    pthread_mutex_unlock(&lock);
    jit_llvm_leave();
}
