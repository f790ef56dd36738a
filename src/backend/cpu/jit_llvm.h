// jit_llvm.h: what the parts of the JIT share: the machine that code is for, and a safe way to call LLVM.
#pragma once

#include "backend/cpu/jit.h"

#include <llvm-c/Error.h>

// In LLVM's words. The strings last as long as the process.
typedef struct {
    const char *triple, *cpu, *features, *tuning;
} jit_machine;
jit_machine jit_machine_for(const cpu_target *target);

// LLVM may be used only between these two. Several threads may be there at once; a fork waits until none is.
void jit_llvm_enter(void);
void jit_llvm_leave(void);

// Runs step(context), which allocates from no arena, and reports an error on which LLVM would end the process. After a
// false return the objects that the step used are in an unknown state, and must not even be freed.
bool jit_llvm_survive(void (*step)(void *), void *context, diag_list *diags);

// Reports an LLVM error, if it is one, and frees it. Returns whether all was well.
bool jit_llvm_check(LLVMErrorRef error, diag_list *diags);
bool jit_llvm_fail(diag_list *diags, const char *message);

typedef struct {
    jit_machine machine;
    const char *entry;
    cpu_generator *generate;
    void *context;
    const char *dump_stem; // the path of dumped files less their extensions, or NULL
} jit_request;

// An object file in `memory`, or NULL after reporting why.
const void *jit_compile(arena *memory, const jit_request *request, size_t *size, diag_list *diags);
// Writes one file of the request's dump, if it has one.
bool jit_dump(arena *memory, const jit_request *request, const char *extension, const void *bytes, size_t size,
              diag_list *diags);
