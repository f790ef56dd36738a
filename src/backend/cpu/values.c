// values.c: types, constants and shuffles, and the LLVM values that stand for the IR's.
#include "backend/cpu/emit.h"

#include <string.h>

LLVMTypeRef cpu_int_type(const cpu_emitter *e, unsigned bits) { return LLVMIntTypeInContext(e->context, bits); }

LLVMTypeRef cpu_scalar_type(const cpu_emitter *e, ir_type type) {
    if (type == IR_F32) return LLVMFloatTypeInContext(e->context);
    if (type == IR_F64) return LLVMDoubleTypeInContext(e->context);
    return cpu_int_type(e, type == IR_BOOL ? 1 : (unsigned)ir_type_bits(type));
}

// Without mask registers, LLVM would pack a vector of i1 into bytes between blocks, and unpack it again at each use.
LLVMTypeRef cpu_vector_type(const cpu_emitter *e, ir_type type) {
    bool is_wide = type == IR_BOOL && e->target->isa != CPU_ISA_AVX512;
    return LLVMVectorType(cpu_scalar_type(e, is_wide ? IR_I32 : type), e->lanes);
}

bool cpu_is_vector(LLVMValueRef value) { return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind; }

LLVMTypeRef cpu_like(LLVMValueRef model, LLVMTypeRef scalar) {
    return cpu_is_vector(model) ? LLVMVectorType(scalar, LLVMGetVectorSize(LLVMTypeOf(model))) : scalar;
}

static LLVMTypeRef element_type(LLVMValueRef value) {
    return cpu_is_vector(value) ? LLVMGetElementType(LLVMTypeOf(value)) : LLVMTypeOf(value);
}

unsigned cpu_element_bits(LLVMValueRef value) { return LLVMGetIntTypeWidth(element_type(value)); }

LLVMValueRef cpu_i32(const cpu_emitter *e, int64_t number) {
    return LLVMConstInt(cpu_int_type(e, 32), (uint64_t)number, true);
}

static LLVMValueRef constant_like(LLVMValueRef model, LLVMValueRef scalar) {
    if (!cpu_is_vector(model)) return scalar;
    LLVMValueRef copies[CPU_MOST_LANES];
    unsigned count = LLVMGetVectorSize(LLVMTypeOf(model));
    for (unsigned i = 0; i < count; i++) copies[i] = scalar;
    return LLVMConstVector(copies, count);
}

LLVMValueRef cpu_int_like(LLVMValueRef model, int64_t number) {
    return constant_like(model, LLVMConstInt(element_type(model), (uint64_t)number, true));
}

LLVMValueRef cpu_real_like(LLVMValueRef model, double number) {
    return constant_like(model, LLVMConstReal(element_type(model), number));
}

LLVMValueRef cpu_int_vector(const cpu_emitter *e, LLVMTypeRef scalar, const int32_t *numbers, size_t count) {
    LLVMValueRef *items = NEW_ARRAY(e->memory, LLVMValueRef, count);
    for (size_t i = 0; i < count; i++) items[i] = LLVMConstInt(scalar, (uint64_t)(int64_t)numbers[i], true);
    return LLVMConstVector(items, (unsigned)count);
}

int32_t *cpu_counting(const cpu_emitter *e, int32_t first, int32_t step, size_t count) {
    int32_t *numbers = NEW_ARRAY(e->memory, int32_t, count);
    for (size_t i = 0; i < count; i++) numbers[i] = first + (int32_t)i * step;
    return numbers;
}

LLVMValueRef cpu_iota(const cpu_emitter *e, LLVMTypeRef scalar, unsigned count) {
    return cpu_int_vector(e, scalar, cpu_counting(e, 0, 1, count), count);
}

LLVMValueRef cpu_splat(const cpu_emitter *e, LLVMValueRef scalar, unsigned count) {
    LLVMValueRef nothing = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), count));
    LLVMValueRef first = LLVMBuildInsertElement(e->b, nothing, scalar, cpu_i32(e, 0), "");
    return LLVMBuildShuffleVector(e->b, first, nothing, LLVMConstNull(LLVMVectorType(cpu_int_type(e, 32), count)), "");
}

LLVMValueRef cpu_shuffle(const cpu_emitter *e, LLVMValueRef x, LLVMValueRef y, const int32_t *picks, size_t count) {
    LLVMValueRef *items = NEW_ARRAY(e->memory, LLVMValueRef, count);
    for (size_t i = 0; i < count; i++)
        items[i] = picks[i] < 0 ? LLVMGetPoison(cpu_int_type(e, 32)) : cpu_i32(e, picks[i]);
    return LLVMBuildShuffleVector(e->b, x, y ? y : LLVMGetPoison(LLVMTypeOf(x)),
                                  LLVMConstVector(items, (unsigned)count), "");
}

LLVMValueRef cpu_concatenate(const cpu_emitter *e, LLVMValueRef *vectors, size_t count) {
    for (; count > 1; count = (count + 1) / 2) {
        size_t length = 2 * (size_t)LLVMGetVectorSize(LLVMTypeOf(vectors[0]));
        const int32_t *all = cpu_counting(e, 0, 1, length);
        for (size_t i = 0; i < count; i += 2)
            vectors[i / 2] = cpu_shuffle(e, vectors[i], i + 1 < count ? vectors[i + 1] : NULL, all, length);
    }
    return vectors[0];
}

LLVMValueRef cpu_intrinsic(const cpu_emitter *e, const char *name, LLVMTypeRef *overloads, size_t overload_count,
                           LLVMValueRef *args, size_t count) {
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    LLVMValueRef callee = LLVMGetIntrinsicDeclaration(e->module, id, overloads, overload_count);
    return LLVMBuildCall2(e->b, LLVMGlobalGetValueType(callee), callee, args, (unsigned)count, "");
}

LLVMValueRef cpu_overloaded(const cpu_emitter *e, const char *name, LLVMValueRef *args, size_t count) {
    return cpu_intrinsic(e, name, (LLVMTypeRef[]){LLVMTypeOf(args[0])}, 1, args, count);
}

LLVMValueRef cpu_byte_offset(const cpu_emitter *e, LLVMValueRef pointer, int64_t bytes) {
    LLVMValueRef offset = LLVMConstInt(cpu_int_type(e, 64), (uint64_t)bytes, true);
    return bytes ? LLVMBuildGEP2(e->b, cpu_int_type(e, 8), pointer, &offset, 1, "") : pointer;
}

LLVMValueRef cpu_load(const cpu_emitter *e, LLVMTypeRef type, LLVMValueRef pointer) {
    LLVMValueRef load = LLVMBuildLoad2(e->b, type, pointer, "");
    LLVMSetAlignment(load, 1);
    return load;
}

LLVMValueRef cpu_store(const cpu_emitter *e, LLVMValueRef value, LLVMValueRef pointer) {
    LLVMValueRef store = LLVMBuildStore(e->b, value, pointer);
    LLVMSetAlignment(store, 1);
    return store;
}

LLVMValueRef cpu_annotate(const cpu_emitter *e, LLVMValueRef instruction, const char *kind, LLVMMetadataRef *items,
                          size_t count) {
    LLVMValueRef node = LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, items, count));
    LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(e->context, kind, strlen(kind)), node);
    return node;
}

void cpu_prefetch(const cpu_emitter *e, LLVMValueRef address, bool is_soon) {
    enum { FOR_READING = 0, INTO_SECOND_LEVEL = 2, INTO_FIRST_LEVEL = 3, DATA = 1 };
    LLVMValueRef args[] = {address, cpu_i32(e, FOR_READING), cpu_i32(e, is_soon ? INTO_FIRST_LEVEL : INTO_SECOND_LEVEL),
                           cpu_i32(e, DATA)};
    cpu_overloaded(e, "llvm.prefetch", args, COUNT_OF(args));
}

LLVMValueRef cpu_constant(const cpu_emitter *e, ir_type type, ir_scalar value) {
    if (type == IR_BOOL) return LLVMConstInt(cpu_int_type(e, 1), value.u, false);
    LLVMValueRef bits = LLVMConstInt(cpu_int_type(e, (unsigned)ir_type_bits(type)), value.u, type != IR_F32);
    return LLVMConstBitCast(bits, cpu_scalar_type(e, type));
}

LLVMValueRef cpu_constant_array(const cpu_emitter *e, const char *name, LLVMValueRef *entries, size_t count) {
    LLVMValueRef contents = LLVMConstArray2(LLVMTypeOf(entries[0]), entries, count);
    LLVMValueRef global = LLVMAddGlobal(e->module, LLVMTypeOf(contents), name);
    LLVMSetInitializer(global, contents);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    return global;
}

LLVMValueRef cpu_scalar(const cpu_emitter *e, const ir_value *value) {
    return ir_is_const(value) ? cpu_constant(e, value->type, value->constant) : e->values[value->id].scalar;
}

LLVMValueRef cpu_broadcast(const cpu_emitter *e, ir_type type, LLVMValueRef scalar) {
    LLVMValueRef vector = cpu_splat(e, scalar, e->lanes);
    return type == IR_BOOL ? cpu_from_condition(e, vector) : vector;
}

LLVMValueRef cpu_vector(const cpu_emitter *e, const ir_value *value, unsigned part) {
    if (cpu_varies(e, value)) return e->values[value->id].parts[part].vector;
    return cpu_broadcast(e, value->type, cpu_scalar(e, value));
}

cpu_lanes *cpu_define_parts(const cpu_emitter *e, const ir_value *value) {
    return e->values[value->id].parts = NEW_ARRAY(e->memory, cpu_lanes, e->parts);
}

unsigned cpu_slot_count(const cpu_emitter *e, const ir_value *holder) { return cpu_varies(e, holder) ? e->parts : 1; }

LLVMValueRef cpu_get_slot(const cpu_emitter *e, const ir_value *holder, const ir_value *value, unsigned slot) {
    return cpu_varies(e, holder) ? cpu_vector(e, value, slot) : cpu_scalar(e, value);
}

void cpu_set_slot(const cpu_emitter *e, const ir_value *holder, unsigned slot, LLVMValueRef value) {
    if (!cpu_varies(e, holder))
        e->values[holder->id].scalar = value;
    else
        (slot ? e->values[holder->id].parts : cpu_define_parts(e, holder))[slot].vector = value;
}
