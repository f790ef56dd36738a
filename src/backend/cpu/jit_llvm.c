// jit_llvm.c: LLVM's state for the whole process. This copy of LLVM and of the C++ library is private, so their
// handlers are ours to set.
#include "backend/cpu/jit_llvm.h"

#include <llvm-c/ErrorHandling.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static pthread_rwlock_t in_use = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

// A child must not inherit one of LLVM's locks from a thread that it does not have.
static void before_fork(void) { pthread_rwlock_wrlock(&in_use); }
static void resume_parent(void) { pthread_rwlock_unlock(&in_use); }
static void resume_child(void) { in_use = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP; }

typedef struct {
    jmp_buf exit;
    diag_list *diags;
} rescue;

static _Thread_local rescue *current_rescue;
static _Thread_local size_t expected_bytes;

static void on_fatal_error(const char *reason) {
    if (!current_rescue) return;
    jit_llvm_fail(current_rescue->diags, reason);
    _longjmp(current_rescue->exit, 1);
}

// The last resort, for when an estimate was too low or another thread has taken the room. Neither handler is told the
// size that was refused.
static void on_refused_new(void) {
    if (!current_rescue) abort(); // as LLVM would
    diag_out_of_memory(current_rescue->diags, expected_bytes);
    _longjmp(current_rescue->exit, 1);
}

static void on_refused_malloc(void *unused, const char *reason, bool wants_report) {
    (void)unused, (void)reason, (void)wants_report;
    on_refused_new();
}

// LLVM's C interface lacks these two.
void std_set_new_handler(void (*handler)(void)) __asm__("_ZSt15set_new_handlerPFvvE");
void llvm_install_bad_alloc_error_handler(void (*handler)(void *, const char *, bool), void *context) __asm__(
    "_ZN4llvm31install_bad_alloc_error_handlerEPFvPvPKcbES0_");

bool jit_llvm_has_room(size_t bytes, diag_list *diags) {
    expected_bytes = bytes;
    void *room = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) return diag_out_of_memory(diags, bytes);
    munmap(room, bytes);
    return true;
}

static void initialise(void) {
    // The vectoriser has already interleaved its parts; LLVM's scheduler would only add spills and compile time.
    // On AArch64 a huge module would get another instruction selector than the rest, which knows little of vectors.
    static const char *const options[] = {
        "isobit",           "-enable-misched=false",      "-disable-lsr",      "-lower-interleaved-accesses=false",
        "-disable-post-ra", "-enable-post-misched=false", "-global-isel=false"};
    LLVMParseCommandLineOptions(COUNT_OF(options), options, "");
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMInstallFatalErrorHandler(on_fatal_error);
    std_set_new_handler(on_refused_new);
    llvm_install_bad_alloc_error_handler(on_refused_malloc, NULL);
    pthread_atfork(before_fork, resume_parent, resume_child);
}

void jit_llvm_enter(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialise);
    pthread_rwlock_rdlock(&in_use);
}

void jit_llvm_leave(void) {
    current_rescue = NULL; // a step that an arena has cut short leaves its own behind
    pthread_rwlock_unlock(&in_use);
}

bool jit_llvm_survive(void (*step)(void *), void *context, diag_list *diags) {
    rescue self = {.diags = diags};
    if (_setjmp(self.exit)) {
        current_rescue = NULL;
        return false;
    }
    current_rescue = &self;
    step(context);
    current_rescue = NULL;
    return true;
}

bool jit_llvm_fail(diag_list *diags, const char *message) {
    int length = (int)strnlen(message, 2000);
    while (length && message[length - 1] == '\n') length--;
    return diag_fail(diags, DIAG_BACKEND, "the cpu back end failed in LLVM: %.*s", length, message);
}

bool jit_llvm_check(LLVMErrorRef error, diag_list *diags) {
    if (!error) return true;
    char *message = LLVMGetErrorMessage(error);
    jit_llvm_fail(diags, message);
    LLVMDisposeErrorMessage(message);
    return false;
}
