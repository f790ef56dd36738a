// jit_huge.c: keeps LLVM's time in proportion to the size of a module. Its good register allocator is quadratic in the
// size of a function, so a huge one gets the simple code generator. That is still quadratic in the length of a block
// and in the number of constants that it pools, so it is given short blocks and no constant to pool.
#include "backend/cpu/jit_llvm.h"
#include "base/table.h"

#include <llvm-c/Core.h>
#include <string.h>

enum {
    LARGEST_ORDINARY = 32000,    // instructions, which take the good code generator a second or two
    INSTRUCTIONS_PER_BLOCK = 12, // that take it as long as one more block does
    LONGEST_BLOCK = 500,
};

#define EACH_FUNCTION(each, module) \
    for (LLVMValueRef each = LLVMGetFirstFunction(module); each; each = LLVMGetNextFunction(each))
#define EACH_BLOCK(block, module)     \
    EACH_FUNCTION (function_, module) \
        for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function_); block; block = LLVMGetNextBasicBlock(block))
#define EACH_INSTRUCTION(each, block) \
    for (LLVMValueRef each = LLVMGetFirstInstruction(block); each; each = LLVMGetNextInstruction(each))

size_t jit_module_size(LLVMModuleRef module) {
    size_t size = 0;
    EACH_BLOCK (block, module) {
        size += INSTRUCTIONS_PER_BLOCK;
        EACH_INSTRUCTION (each, block) size++;
    }
    return size;
}

bool jit_is_huge(size_t module_size) { return module_size > LARGEST_ORDINARY; }

typedef struct {
    arena *memory;
    LLVMModuleRef module;
    LLVMBuilderRef b;
    table globals; // by the constant that each holds
} reshaping;

// A shift or a division is far cheaper by a constant.
static bool would_be_pooled(LLVMValueRef user, unsigned operand) {
    LLVMValueRef value = LLVMGetOperand(user, operand);
    if (!(LLVMIsAConstantFP(value) || LLVMIsAConstantDataVector(value)) || LLVMIsNull(value)) return false;
    switch (LLVMGetInstructionOpcode(user)) {
    case LLVMShl:
    case LLVMLShr:
    case LLVMAShr:
    case LLVMSDiv:
    case LLVMUDiv: return operand == 0;
    default: return true;
    }
}

static LLVMValueRef load_constant(reshaping *self, LLVMValueRef constant) {
    void **global = table_slot(self->memory, &self->globals, &constant, sizeof(LLVMValueRef));
    if (!*global) {
        *global = LLVMAddGlobal(self->module, LLVMTypeOf(constant), "");
        LLVMSetInitializer(*global, constant);
        LLVMSetGlobalConstant(*global, true);
        LLVMSetLinkage(*global, LLVMPrivateLinkage);
    }
    return LLVMBuildLoad2(self->b, LLVMTypeOf(constant), *global, "");
}

static void load_constants(reshaping *self, LLVMValueRef user) {
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(user); i++) {
        if (!would_be_pooled(user, i)) continue;
        LLVMValueRef place = LLVMIsAPHINode(user) ? LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(user, i)) : user;
        LLVMPositionBuilderBefore(self->b, place);
        LLVMSetOperand(user, i, load_constant(self, LLVMGetOperand(user, i)));
    }
}

// Moves all that comes before `rest` to a new block, which then leads to this one.
static void cut_before(const reshaping *self, LLVMBasicBlockRef block, LLVMValueRef rest) {
    LLVMBasicBlockRef head = LLVMInsertBasicBlockInContext(LLVMGetModuleContext(self->module), block, "");
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
    LLVMInstructionRemoveFromParent(terminator); // or the phis that it leads to would be told of the head
    LLVMReplaceAllUsesWith(LLVMBasicBlockAsValue(block), LLVMBasicBlockAsValue(head));
    LLVMPositionBuilderAtEnd(self->b, block);
    LLVMInsertIntoBuilder(self->b, terminator);
    LLVMPositionBuilderAtEnd(self->b, head);
    for (LLVMValueRef each; (each = LLVMGetFirstInstruction(block)) != rest;) {
        LLVMInstructionRemoveFromParent(each);
        LLVMInsertIntoBuilder(self->b, each);
    }
    LLVMBuildBr(self->b, block);
}

static void cut_short(const reshaping *self, LLVMBasicBlockRef block) {
    size_t length = 0;
    EACH_INSTRUCTION (each, block)
        if (!LLVMIsAPHINode(each) && ++length % LONGEST_BLOCK == 0) cut_before(self, block, each);
}

// Where the target lacks a masked access, LLVM spells it out lane by lane, and then starts its search for the next from
// the top of the function. So each kind is spelt out once, in a function of its own.
static void call_through_function(const reshaping *self, LLVMValueRef intrinsic) {
    LLVMContextRef context = LLVMGetModuleContext(self->module);
    LLVMTypeRef type = LLVMGlobalGetValueType(intrinsic);
    LLVMValueRef function = LLVMAddFunction(self->module, "", type), args[4];
    LLVMReplaceAllUsesWith(intrinsic, function);
    LLVMGetParams(function, args);
    for (size_t i = 0; i < COUNT_OF(args); i++) // the alignment must be a constant
        if (LLVMTypeOf(args[i]) == LLVMInt32TypeInContext(context))
            args[i] = LLVMConstInt(LLVMTypeOf(args[i]), 1, false);
    LLVMPositionBuilderAtEnd(self->b, LLVMAppendBasicBlockInContext(context, function, ""));
    LLVMValueRef result = LLVMBuildCall2(self->b, type, intrinsic, args, COUNT_OF(args), "");
    LLVMBuildRet(self->b, LLVMTypeOf(result) == LLVMVoidTypeInContext(context) ? NULL : result);
}

static bool is_masked_access(LLVMValueRef function) {
    static const char prefix[] = "llvm.masked.";
    return !strncmp(LLVMGetValueName2(function, &(size_t){0}), prefix, strlen(prefix))
           && LLVMCountParams(function) == 4;
}

static void dispose_builder(void *builder) { LLVMDisposeBuilder(builder); }

void jit_reshape_huge(arena *memory, LLVMModuleRef module, cpu_isa isa) {
    reshaping self = {arena_new(memory), module, LLVMCreateBuilderInContext(LLVMGetModuleContext(module)), {0}};
    arena_defer(self.memory, dispose_builder, self.b);
    EACH_BLOCK (block, module) cut_short(&self, block);
    EACH_BLOCK (block, module)
        EACH_INSTRUCTION (each, block) load_constants(&self, each);
    EACH_FUNCTION (function, module)
        if (isa != CPU_ISA_AVX512 && is_masked_access(function)) call_through_function(&self, function);
    arena_free(self.memory);
}
