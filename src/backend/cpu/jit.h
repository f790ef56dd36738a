// jit.h: from LLVM IR to code that can be called, through the cache on disk. Safe to use from several threads.
#pragma once

#include "base/diag.h"

#include <llvm-c/Types.h>

typedef enum { CPU_ISA_AVX512, CPU_ISA_AVX2, CPU_ISA_NEON, CPU_ISA_BASELINE } cpu_isa;

typedef struct {
    cpu_isa isa;
    const char *name; // "avx512"
    unsigned lanes;   // of 32 bits in a vector register
    unsigned registers;
} cpu_target;

// The widest that the host has, or the one that ISOBIT_CPU_ISA names; an error if the host cannot run that.
bool cpu_target_choose(cpu_target *target, diag_list *diags);

typedef struct cpu_code cpu_code;

// Adds one external function named `entry` to an empty module, whose target and data layout are set.
typedef void cpu_generator(void *context, LLVMModuleRef module, const char *entry);

// `key` is all that the generated code depends on, apart from the target and isobit's build. generate() is called
// only if the cache lacks that code.
cpu_code *cpu_code_load(const cpu_target *target, const char *key, size_t key_size, cpu_generator *generate,
                        void *context, diag_list *diags);
void (*cpu_code_entry(const cpu_code *code))(void);
size_t cpu_code_stack_bytes(const cpu_code *code); // at least what its entry needs
void cpu_code_free(cpu_code *code);                // accepts NULL
