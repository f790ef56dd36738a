// jit_target.c: the instruction sets that code can be made for, and which of them the host runs.
#include "backend/cpu/jit_llvm.h"

#include <llvm-c/TargetMachine.h>
#include <llvm/Config/llvm-config.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// Widest first. A host that runs one runs those after it.
static const struct {
    cpu_target target;
    const char *generic_cpu; // the model that has these instructions and no others
} choices[] = {
#if defined(__x86_64__)
    {{CPU_ISA_AVX512, "avx512", 16, 32}, "x86-64-v4"},
    {{CPU_ISA_AVX2, "avx2", 8, 16}, "x86-64-v3"},
    {{CPU_ISA_BASELINE, "baseline", 4, 16}, "x86-64"},
#else
    {{CPU_ISA_NEON, "neon", 4, 32}, "generic"},
    {{CPU_ISA_BASELINE, "baseline", 4, 32}, "generic"},
#endif
};

static size_t widest_choice(void) {
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 2;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512bw")
        || !__builtin_cpu_supports("avx512dq"))
        return 1;
#endif
    return 0;
}

bool cpu_target_choose(cpu_target *target, diag_list *diags) {
    const char *wanted = getenv("ISOBIT_CPU_ISA");
    char offered[64] = "", *end = offered;
    for (size_t index = widest_choice(); index < COUNT_OF(choices); index++) {
        *target = choices[index].target;
        if (!wanted || !*wanted || !strcmp(wanted, target->name)) return true;
        end = stpcpy(stpcpy(end, end == offered ? "" : ", "), target->name);
    }
    return diag_fail(diags, DIAG_BACKEND, "ISOBIT_CPU_ISA is `%s`, but this processor runs only %s", wanted, offered);
}

static jit_machine host;

static void describe_host(void) {
    host = (jit_machine){.triple = LLVM_HOST_TRIPLE, .cpu = LLVMGetHostCPUName(), .features = LLVMGetHostCPUFeatures()};
    host.tuning = host.cpu;
}

jit_machine jit_machine_for(const cpu_target *target) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_host);
    static _Atomic(LLVMTargetMachineRef) spares[COUNT_OF(choices)];
    jit_machine machine = host;
    size_t index = widest_choice();
    while (choices[index].target.isa != target->isa) {
        machine.cpu = choices[++index].generic_cpu;
        machine.features = "";
    }
    machine.spare = &spares[index];
    return machine;
}
