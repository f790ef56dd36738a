// jit_compile.c: from a generator to an object file. Each compilation has its own LLVM context, so threads share
// nothing and no constant or type outlives its module. LLVM fuses no multiply and add unless the IR asks it to.
#include "backend/cpu/jit_llvm.h"

#include <errno.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The IR comes vectorised and unrolled, so these only tidy it. Instcombine would narrow the masks that we keep wide.
static const char passes[] = "function(sroa,early-cse,simplifycfg,loop-mssa(licm),adce)";

typedef struct {
    const jit_request *request;
    diag_list *diags;
    LLVMTargetMachineRef machine;
    LLVMContextRef context; // owns the modules
    LLVMModuleRef module;
    LLVMMemoryBufferRef object, assembly;
    char *listing; // of the optimised IR
    bool abandoned;
} compilation;

static void compilation_free(void *context) {
    compilation *self = context;
    if (self->abandoned) return;
    LLVMDisposeMessage(self->listing);
    LLVMDisposeMemoryBuffer(self->object);
    LLVMDisposeMemoryBuffer(self->assembly);
    LLVMContextDispose(self->context);
    LLVMDisposeTargetMachine(atomic_exchange(self->request->machine.spare, self->machine));
}

// Frees the message of a call that failed or not, and returns whether it succeeded.
static bool check_call(compilation *self, LLVMBool failed, char **message) {
    if (failed) jit_llvm_fail(self->diags, *message);
    LLVMDisposeMessage(*message);
    return !failed;
}

static void on_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *context) {
    char *message = LLVMGetDiagInfoDescription(diagnostic);
    check_call(context, LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError, &message);
}

static bool take_machine(compilation *self) {
    const jit_machine *machine = &self->request->machine;
    if ((self->machine = atomic_exchange(machine->spare, NULL))) return true;
    LLVMTargetRef target;
    char *message = NULL;
    if (!check_call(self, LLVMGetTargetFromTriple(machine->triple, &target, &message), &message)) return false;
    self->machine = LLVMCreateTargetMachine(target, machine->triple, machine->cpu, machine->features,
                                            LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall);
    return true;
}

static bool create_module(compilation *self) {
    if (!take_machine(self)) return false;
    self->context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(self->context, on_diagnostic, self);
    self->module = LLVMModuleCreateWithNameInContext("isobit", self->context);
    LLVMSetTarget(self->module, self->request->machine.triple);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(self->machine);
    LLVMSetModuleDataLayout(self->module, layout);
    LLVMDisposeTargetData(layout);
    return true;
}

// All code shares one session, so only the entry's name may be seen from outside.
static void mark_definitions(compilation *self) {
    for (LLVMValueRef each = LLVMGetFirstGlobal(self->module); each; each = LLVMGetNextGlobal(each))
        if (!LLVMIsDeclaration(each)) LLVMSetLinkage(each, LLVMPrivateLinkage);
    LLVMValueRef entry = LLVMGetNamedFunction(self->module, self->request->entry.name);
    unsigned no_unwind = LLVMGetEnumAttributeKindForName("nounwind", strlen("nounwind"));
    for (LLVMValueRef each = LLVMGetFirstFunction(self->module); each; each = LLVMGetNextFunction(each)) {
        if (LLVMIsDeclaration(each)) continue;
        if (each != entry) LLVMSetLinkage(each, LLVMInternalLinkage);
        LLVMAddAttributeAtIndex(each, LLVMAttributeFunctionIndex, LLVMCreateEnumAttribute(self->context, no_unwind, 0));
        LLVMAddTargetDependentFunctionAttr(each, "tune-cpu", self->request->machine.tuning);
        LLVMAddTargetDependentFunctionAttr(each, "prefer-vector-width", "512"); // Intel's tuning would say 256
        LLVMAddTargetDependentFunctionAttr(each, "probe-stack", "inline-asm");  // a large frame cannot skip the guard
    }
}

static bool verify(compilation *self) {
    const char *asked = getenv("ISOBIT_VERIFY");
    if (!self->request->dump_stem && !(asked && !strcmp(asked, "1"))) return true;
    char *message = NULL;
    return check_call(self, LLVMVerifyModule(self->module, LLVMReturnStatusAction, &message), &message);
}

static bool optimise(compilation *self) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(self->module, passes, self->machine, options);
    LLVMDisposePassBuilderOptions(options);
    return jit_llvm_check(error, self->diags);
}

static bool emit(compilation *self, LLVMModuleRef module, LLVMCodeGenFileType type, LLVMMemoryBufferRef *out) {
    char *message = NULL;
    return check_call(self, LLVMTargetMachineEmitToMemoryBuffer(self->machine, module, type, &message, out), &message);
}

static void translate(void *context) {
    compilation *self = context;
    bool dumping = self->request->dump_stem, valid = verify(self) && optimise(self);
    if (dumping) self->listing = LLVMPrintModuleToString(self->module);
    if (!valid) return;
    // Emitting changes the module, so the assembly comes from a copy.
    if (dumping && !emit(self, LLVMCloneModule(self->module), LLVMAssemblyFile, &self->assembly)) return;
    emit(self, self->module, LLVMObjectFile, &self->object);
}

bool jit_dump(arena *memory, const jit_request *request, const char *extension, const void *bytes, size_t size,
              diag_list *diags) {
    if (!request->dump_stem) return true;
    const char *path = text_format(memory, "%s.%s", request->dump_stem, extension);
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(bytes, 1, size, file) == size;
    if (file && fclose(file)) written = false;
    return written || diag_fail(diags, DIAG_FILE, "cannot write %s for ISOBIT_DUMP: %s", path, strerrordesc_np(errno));
}

static void dump_listings(arena *memory, const compilation *self) {
    if (self->listing) jit_dump(memory, self->request, "ll", self->listing, strlen(self->listing), self->diags);
    if (self->assembly)
        jit_dump(memory, self->request, "s", LLVMGetBufferStart(self->assembly), LLVMGetBufferSize(self->assembly),
                 self->diags);
}

jit_object jit_compile(arena *memory, const jit_request *request, diag_list *diags) {
    size_t errors = diags->count;
    compilation *self = NEW(memory, compilation);
    *self = (compilation){.request = request, .diags = diags};
    arena_defer(memory, compilation_free, self);
    if (!create_module(self)) return (jit_object){0};
    request->generate(request->context, self->module, request->entry.name);
    mark_definitions(self);
    self->abandoned = !jit_llvm_survive(translate, self, diags);
    dump_listings(memory, self);
    if (diags->count > errors) return (jit_object){0};
    return (jit_object){LLVMGetBufferStart(self->object), LLVMGetBufferSize(self->object)};
}
