// jit_llvm.h: the parts of the JIT as they see each other: the machine, safe calls into LLVM, compiling and linking.
#pragma once

#include "backend/cpu/jit.h"

#include <llvm-c/Error.h>
#include <llvm-c/TargetMachine.h>

// In LLVM's words. The strings last as long as the process.
typedef struct {
    const char *triple, *cpu, *features, *tuning;
    // Left by the last compilation, since making one takes a fifth of a small kernel's time.
    _Atomic(LLVMTargetMachineRef) *spare;
} jit_machine;
jit_machine jit_machine_for(const cpu_target *target);

// LLVM may be used only between these two. Several threads may be there at once; a fork waits until none is.
void jit_llvm_enter(void);
void jit_llvm_leave(void);

// LLVM cannot recover from a refused allocation, so this reports beforehand that `bytes` more cannot be had.
bool jit_llvm_has_room(size_t bytes, diag_list *diags);

// Runs step(context), and reports an error on which LLVM would end the process, a lack of memory included. After a
// false return the objects that the step used are in an unknown state, and must not even be freed.
bool jit_llvm_survive(void (*step)(void *), void *context, diag_list *diags);

// Reports an LLVM error, if it is one, and frees it. Returns whether all was well.
bool jit_llvm_check(LLVMErrorRef error, diag_list *diags);
bool jit_llvm_fail(diag_list *diags, const char *message);

typedef struct {
    char name[40];
} jit_symbol;

typedef struct {
    const void *bytes; // NULL for none
    size_t size;
} jit_object;

typedef struct {
    cpu_isa isa;
    jit_machine machine;
    jit_symbol entry;
    const char *key;
    size_t key_size;
    cpu_generator *generate;
    void *context;
    const char *dump_stem; // the path of dumped files less their extensions, or NULL
} jit_request;

// jit_huge.c. A size is in instructions. A huge module gets less effort, and is first reshaped for that.
size_t jit_module_size(LLVMModuleRef module);
bool jit_is_huge(size_t module_size);
void jit_reshape_huge(arena *memory, LLVMModuleRef module, cpu_isa isa);

// An object file in `memory`, or none after reporting why.
jit_object jit_compile(arena *memory, const jit_request *request, diag_list *diags);
// Writes one file of the request's dump, if it has one.
bool jit_dump(arena *memory, const jit_request *request, const char *extension, const void *bytes, size_t size,
              diag_list *diags);

// Each gives one reference, or NULL: the first if no code has that entry, the second after reporting why.
cpu_code *jit_find_linked(const jit_symbol *entry);
cpu_code *jit_link(const jit_symbol *entry, jit_object object, diag_list *diags);
