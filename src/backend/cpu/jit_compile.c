// jit_compile.c: from a generator to an object file. Each compilation has its own LLVM context, so threads share
// nothing and no constant or type outlives its module. LLVM fuses no multiply and add unless the IR asks it to.
#include "backend/backend.h"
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
static const char passes[] = "function(sroa,early-cse<memssa>,simplifycfg,loop-mssa(licm),adce)";
static const char passes_for_huge[] = "function(adce)";

// About twice what it usually takes to generate a module, and to translate one.
enum {
    FIXED_BYTES = 8 << 20,
    BYTES_PER_KEY_BYTE = 16,
    BYTES_PER_INSTRUCTION = 4096,
    BYTES_PER_HUGE_INSTRUCTION = 1024
};

typedef struct {
    arena *memory;
    const jit_request *request;
    diag_list *diags;
    LLVMTargetMachineRef machine, machine_for_huge;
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
    LLVMDisposeTargetMachine(self->machine_for_huge);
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

// NULL after an error.
static LLVMTargetMachineRef new_machine(compilation *self, LLVMCodeGenOptLevel effort) {
    const jit_machine *machine = &self->request->machine;
    LLVMTargetRef target;
    char *message = NULL;
    if (!check_call(self, LLVMGetTargetFromTriple(machine->triple, &target, &message), &message)) return NULL;
    return LLVMCreateTargetMachine(target, machine->triple, machine->cpu, machine->features, effort, LLVMRelocPIC,
                                   LLVMCodeModelSmall);
}

static bool create_module(compilation *self) {
    self->machine = atomic_exchange(self->request->machine.spare, NULL);
    if (!self->machine && !(self->machine = new_machine(self, LLVMCodeGenLevelDefault))) return false;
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
    if (!self->request->dump_stem && !backend_is_verifying()) return true;
    char *message = NULL;
    return check_call(self, LLVMVerifyModule(self->module, LLVMReturnStatusAction, &message), &message);
}

static bool optimise(compilation *self, const char *pipeline) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(self->module, pipeline, self->machine, options);
    LLVMDisposePassBuilderOptions(options);
    return jit_llvm_check(error, self->diags);
}

static bool prepare_huge(compilation *self) {
    if (!optimise(self, passes_for_huge)) return false;
    jit_reshape_huge(self->memory, self->module, self->request->isa);
    mark_definitions(self);
    return verify(self) && (self->machine_for_huge = new_machine(self, LLVMCodeGenLevelNone));
}

static bool emit(compilation *self, LLVMModuleRef module, LLVMCodeGenFileType type, LLVMMemoryBufferRef *out) {
    char *message = NULL;
    LLVMTargetMachineRef machine = self->machine_for_huge ? self->machine_for_huge : self->machine;
    return check_call(self, LLVMTargetMachineEmitToMemoryBuffer(machine, module, type, &message, out), &message);
}

static void translate(compilation *self) {
    size_t size = jit_module_size(self->module);
    bool is_huge = jit_is_huge(size), dumping = self->request->dump_stem;
    size_t bytes = FIXED_BYTES + size * (is_huge ? BYTES_PER_HUGE_INSTRUCTION : BYTES_PER_INSTRUCTION);
    bool valid = jit_llvm_has_room(bytes, self->diags) && verify(self)
                 && (is_huge ? prepare_huge(self) : optimise(self, passes));
    if (dumping) self->listing = LLVMPrintModuleToString(self->module);
    if (!valid) return;
    // Emitting changes the module, so the assembly comes from a copy.
    if (dumping && !emit(self, LLVMCloneModule(self->module), LLVMAssemblyFile, &self->assembly)) return;
    emit(self, self->module, LLVMObjectFile, &self->object);
}

static void compile(void *context) {
    compilation *self = context;
    size_t bytes = FIXED_BYTES + self->request->key_size * BYTES_PER_KEY_BYTE;
    if (!jit_llvm_has_room(bytes, self->diags) || !create_module(self)) return;
    self->request->generate(self->request->context, self->module, self->request->entry.name);
    mark_definitions(self);
    translate(self);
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
    *self = (compilation){.memory = memory, .request = request, .diags = diags};
    arena_defer(memory, compilation_free, self);
    self->abandoned = !jit_llvm_survive(compile, self, diags);
    dump_listings(memory, self);
    if (diags->count > errors) return (jit_object){0};
    return (jit_object){LLVMGetBufferStart(self->object), LLVMGetBufferSize(self->object)};
}
