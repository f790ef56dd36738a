// records.c: addresses of records and of their spans, moves of their words, and scalars to and from those words.
#include "backend/cpu/records.h"

enum { BASE_STEP = 64 };

static unsigned word_bytes_of(ir_layout layout) {
    bool all_long = true;
    for (size_t i = 0; i < layout.count; i++) all_long &= ir_storages[layout.parts[i].storage].bytes == 8;
    return all_long ? 8 : MIN(layout.bytes & -layout.bytes, 4);
}

cpu_access cpu_access_to(cpu_emitter *e, const ir_array *array) {
    cpu_access access = {.base = e->arrays[array->id],
                         .layout = array->layout,
                         .may_be_long = array->space == IR_SPACE_BUFFER,
                         .is_scratch = cpu_is_scratch(array)};
    if (array->space == IR_SPACE_PARAMS) access.layout.bytes = sizeof(ir_scalar);
    access.word_bytes = word_bytes_of(access.layout);
    access.words = access.layout.bytes / access.word_bytes;
    access.word = cpu_int_type(e, 8 * access.word_bytes);
    return access;
}

// The lanes' copies of each record of a local array lie side by side.
static cpu_lanes local_index(const cpu_emitter *e, const ir_value *index, unsigned part) {
    bool varies = cpu_varies(e, index);
    LLVMValueRef given = varies ? cpu_vector(e, index, part) : cpu_scalar(e, index);
    LLVMValueRef row = LLVMBuildMul(e->b, given, cpu_int_like(given, (int64_t)e->parts * e->lanes), "");
    if (!varies) return cpu_consecutive(e, row, part, 1);
    row = LLVMBuildAdd(e->b, row, cpu_int_like(row, (int64_t)part * e->lanes), "");
    return (cpu_lanes){.vector = LLVMBuildAdd(e->b, row, cpu_iota(e, cpu_scalar_type(e, index->type), e->lanes), "")};
}

cpu_access cpu_access_of(cpu_emitter *e, const ir_value *op, unsigned part) {
    cpu_access access = cpu_access_to(e, op->array);
    const ir_value *index = op->operands[0];
    access.mask = e->mask.parts[part];
    if (op->array->space == IR_SPACE_LOCAL)
        access.index = local_index(e, index, part);
    else
        access.index =
            cpu_varies(e, index) ? e->values[index->id].parts[part] : (cpu_lanes){.vector = cpu_vector(e, index, part)};
    return access;
}

// For AArch64, LLVM's simple code generator would take a GEP with a vector of indices for a scalar one.
static LLVMValueRef records_by_arithmetic(const cpu_emitter *e, const cpu_access *access, LLVMValueRef indices) {
    LLVMValueRef base = cpu_splat(e, LLVMBuildPtrToInt(e->b, access->base, cpu_int_type(e, 64), ""), e->lanes);
    LLVMValueRef offsets = LLVMBuildMul(e->b, LLVMBuildSExtOrBitCast(e->b, indices, LLVMTypeOf(base), ""),
                                        cpu_int_like(base, (int64_t)access->words * access->word_bytes), "");
    return LLVMBuildIntToPtr(e->b, LLVMBuildAdd(e->b, base, offsets, ""), cpu_like(base, LLVMTypeOf(access->base)), "");
}

LLVMValueRef cpu_record_at(const cpu_emitter *e, const cpu_access *access, LLVMValueRef index) {
    if (e->target->isa == CPU_ISA_NEON && cpu_is_vector(index)) return records_by_arithmetic(e, access, index);
    return LLVMBuildGEP2(e->b, LLVMArrayType2(access->word, access->words), access->base, &index, 1, "");
}

LLVMValueRef cpu_word_at(const cpu_emitter *e, const cpu_access *access, LLVMValueRef index, unsigned word) {
    cpu_access shifted = *access;
    shifted.base = cpu_byte_offset(e, access->base, (int64_t)word * access->word_bytes);
    return cpu_record_at(e, &shifted, index);
}

static LLVMValueRef resize(const cpu_emitter *e, LLVMValueRef bits, unsigned bytes, bool is_signed) {
    return LLVMBuildIntCast2(e->b, bits, cpu_like(bits, cpu_int_type(e, 8 * bytes)), is_signed, "");
}

static LLVMValueRef from_bits(const cpu_emitter *e, ir_storage storage, LLVMValueRef bits) {
    const ir_storage_info *info = &ir_storages[storage];
    if (info->stored == IR_BOOL)
        return cpu_compute(e, IR_NE, IR_I32, IR_BOOL, (LLVMValueRef[]){bits, cpu_int_like(bits, 0)});
    bits = resize(e, bits, MAX(info->bytes, 4), info->is_signed);
    return LLVMBuildBitCast(e->b, bits, cpu_like(bits, cpu_scalar_type(e, info->stored)), "");
}

LLVMValueRef cpu_load_stored(const cpu_emitter *e, ir_storage storage, LLVMValueRef address) {
    if (ir_is_float(ir_storages[storage].stored))
        return cpu_load(e, cpu_scalar_type(e, ir_storages[storage].stored), address);
    return from_bits(e, storage, cpu_load(e, cpu_int_type(e, 8 * ir_storages[storage].bytes), address));
}

static LLVMValueRef to_bits(const cpu_emitter *e, ir_storage storage, LLVMValueRef stored) {
    const ir_storage_info *info = &ir_storages[storage];
    if (ir_is_float(info->stored))
        return LLVMBuildBitCast(e->b, stored, cpu_like(stored, cpu_int_type(e, 8 * info->bytes)), "");
    return resize(e, info->stored == IR_BOOL ? cpu_to_condition(e, stored) : stored, info->bytes, false);
}

static LLVMValueRef shift_by(const cpu_emitter *e, LLVMOpcode direction, LLVMValueRef bits, unsigned bytes) {
    return bytes ? LLVMBuildBinOp(e->b, direction, bits, cpu_int_like(bits, 8 * (int64_t)bytes), "") : bits;
}

LLVMValueRef cpu_unpack(const cpu_emitter *e, const cpu_access *access, ir_part part, const LLVMValueRef *words) {
    unsigned bytes = ir_storages[part.storage].bytes, word = part.offset / access->word_bytes;
    LLVMValueRef bits = resize(e, shift_by(e, LLVMLShr, words[word], part.offset % access->word_bytes), bytes, false);
    if (bytes > access->word_bytes)
        bits = LLVMBuildOr(e->b, bits,
                           shift_by(e, LLVMShl, resize(e, words[word + 1], bytes, false), access->word_bytes), "");
    return from_bits(e, part.storage, bits);
}

void cpu_pack(const cpu_emitter *e, const cpu_access *access, ir_part part, LLVMValueRef stored, LLVMValueRef *words) {
    unsigned word = part.offset / access->word_bytes;
    LLVMValueRef bits = to_bits(e, part.storage, stored);
    LLVMValueRef low =
        shift_by(e, LLVMShl, resize(e, bits, access->word_bytes, false), part.offset % access->word_bytes);
    words[word] = words[word] ? LLVMBuildOr(e->b, words[word], low, "") : low;
    if (ir_storages[part.storage].bytes > access->word_bytes)
        words[word + 1] = resize(e, shift_by(e, LLVMLShr, bits, access->word_bytes), access->word_bytes, false);
}

void cpu_want_part(const cpu_access *access, uint32_t part, bool *is_wanted) {
    ir_part wanted = access->layout.parts[part];
    is_wanted[wanted.offset / access->word_bytes] = true;
    is_wanted[(wanted.offset + ir_storages[wanted.storage].bytes - 1) / access->word_bytes] = true;
}

// Spans of one base share one address, and differ by displacements. An active lane's index is not negative, so taking
// a counter and an offset from it cannot wrap, as long as that offset is not negative or the array is short.
LLVMValueRef cpu_span_address(const cpu_emitter *e, const cpu_access *access, int32_t offset) {
    const cpu_lanes *index = &access->index;
    int32_t lowered = offset < 0 && access->may_be_long ? offset & -BASE_STEP : 0;
    LLVMValueRef base = index->fixed ? index->fixed : index->base;
    cpu_access moved = *access;
    moved.base = cpu_record_at(e, access, LLVMBuildAdd(e->b, base, cpu_int_like(base, lowered), ""));
    LLVMValueRef address = index->fixed ? cpu_record_at(e, &moved, e->done) : moved.base;
    return cpu_byte_offset(e, address, (int64_t)(offset - lowered) * access->layout.bytes);
}

bool cpu_find_span(const cpu_emitter *e, const cpu_access *access, cpu_span *span) {
    const int32_t *offsets = access->index.offsets;
    if (!offsets) return false;
    interval range = cpu_offset_range(e, &access->index);
    int32_t first = (int32_t)range.low, last = (int32_t)range.high;
    *span = (cpu_span){.first = first, .records = (unsigned)(last - first) + 1};
    if ((uint64_t)span->records * access->words > (uint64_t)CPU_WIDEST_SPAN * e->lanes) return false;

    int32_t *lane_of = cpu_counting(e, -1, 0, span->records);
    unsigned taken = 0;
    for (unsigned lane = 0; lane < e->lanes; lane++) {
        taken += lane_of[offsets[lane] - first] < 0;
        lane_of[offsets[lane] - first] = (int32_t)lane;
    }
    span->lane_of = lane_of;
    span->is_in_order = true;
    for (unsigned lane = 0; lane < e->lanes; lane++) span->is_in_order &= offsets[lane] == first + (int32_t)lane;
    span->is_shared = taken < e->lanes;
    span->is_dense = taken == span->records;
    span->address = cpu_span_address(e, access, first);
    return true;
}

unsigned cpu_condition_length(unsigned words) {
    unsigned length = 1;
    while (length < words) length *= 2;
    return length;
}

LLVMValueRef cpu_span_condition(const cpu_emitter *e, const cpu_access *access, const cpu_span *span) {
    unsigned words = span->records * access->words, count = cpu_condition_length(words);
    int32_t *picks = NEW_ARRAY(e->memory, int32_t, count);
    for (size_t word = 0; word < count; word++) {
        int32_t lane = word < words ? span->lane_of[word / access->words] : -1;
        picks[word] = lane < 0 ? (int32_t)e->lanes : lane;
    }
    LLVMValueRef mask = cpu_mask_or_all(e, access->mask);
    return cpu_to_condition(e, cpu_shuffle(e, mask, LLVMConstNull(LLVMTypeOf(mask)), picks, count));
}

bool cpu_masks_words(const cpu_emitter *e, const cpu_access *access) {
    return e->target->isa == CPU_ISA_AVX512 || (e->target->isa == CPU_ISA_AVX2 && access->word_bytes >= 4);
}

bool cpu_can_permute(const cpu_emitter *e) {
    return e->target->isa == CPU_ISA_AVX512 || e->target->isa == CPU_ISA_AVX2;
}

LLVMValueRef cpu_permute(const cpu_emitter *e, LLVMValueRef words, LLVMValueRef lanes) {
    const char *name = e->target->isa == CPU_ISA_AVX512 ? "llvm.x86.avx512.permvar.si.512" : "llvm.x86.avx2.permd";
    unsigned bytes = cpu_element_bits(words) / 8;
    LLVMValueRef low = cpu_intrinsic(e, name, NULL, 0, (LLVMValueRef[]){resize(e, words, 4, false), lanes}, 2);
    low = resize(e, low, bytes, false);
    if (bytes < 8) return low;
    LLVMValueRef high = cpu_permute(e, resize(e, shift_by(e, LLVMLShr, words, 4), 4, false), lanes);
    return LLVMBuildOr(e->b, low, shift_by(e, LLVMShl, resize(e, high, 8, false), 4), "");
}

LLVMValueRef cpu_permute_among(const cpu_emitter *e, const LLVMValueRef *vectors, unsigned count, LLVMValueRef index) {
    LLVMValueRef words = NULL;
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef reaches = LLVMBuildICmp(e->b, LLVMIntSGE, index, cpu_int_like(index, i * e->lanes), "");
        LLVMValueRef picked = cpu_permute(e, vectors[i], index);
        words = i ? LLVMBuildSelect(e->b, reaches, picked, words, "") : picked;
    }
    return words;
}

LLVMValueRef cpu_load_words(const cpu_emitter *e, const cpu_access *access, LLVMValueRef address, size_t count,
                            LLVMValueRef condition) {
    LLVMTypeRef type = LLVMVectorType(access->word, (unsigned)count);
    if (!condition) return cpu_load(e, type, address);
    LLVMValueRef args[] = {address, cpu_i32(e, 1), condition, LLVMConstNull(type)};
    return cpu_intrinsic(e, "llvm.masked.load", (LLVMTypeRef[]){type, LLVMTypeOf(address)}, 2, args, COUNT_OF(args));
}

void cpu_find_records(const cpu_emitter *e, const cpu_access *access, LLVMValueRef idle, LLVMValueRef *records) {
    if (access->index.offsets && !access->mask) {
        for (unsigned lane = 0; lane < e->lanes; lane++)
            records[lane] = cpu_span_address(e, access, access->index.offsets[lane]);
        return;
    }
    LLVMValueRef index = access->index.vector;
    LLVMValueRef spilled = cpu_spill(e, cpu_blend(e, access->mask, index, cpu_int_like(index, idle ? -1 : 0)), 0);
    for (unsigned lane = 0; lane < e->lanes; lane++) {
        LLVMValueRef own = cpu_spilled_lane(e, spilled, LLVMGetElementType(LLVMTypeOf(index)), cpu_i32(e, lane));
        records[lane] = cpu_record_at(e, access, own);
        if (idle && access->mask)
            records[lane] = LLVMBuildSelect(e->b, LLVMBuildICmp(e->b, LLVMIntSLT, own, cpu_int_like(own, 0), ""), idle,
                                            records[lane], "");
    }
}

void cpu_store_where(const cpu_emitter *e, LLVMValueRef words, LLVMValueRef address, LLVMValueRef condition) {
    LLVMValueRef args[] = {words, address, cpu_i32(e, 1), condition};
    cpu_intrinsic(e, "llvm.masked.store", (LLVMTypeRef[]){LLVMTypeOf(words), LLVMTypeOf(address)}, 2, args,
                  COUNT_OF(args));
}

LLVMValueRef *cpu_words_to_store(cpu_emitter *e, const ir_value *store, unsigned part) {
    cpu_access access = cpu_access_to(e, store->array);
    LLVMValueRef *words = NEW_ARRAY(e->memory, LLVMValueRef, access.words);
    for (size_t i = 0; i < access.layout.count; i++)
        cpu_pack(e, &access, access.layout.parts[i], cpu_vector(e, store->operands[i + 1], part), words);
    for (unsigned word = 0; word < access.words; word++)
        if (!words[word]) words[word] = LLVMConstNull(LLVMVectorType(access.word, e->lanes));
    return words;
}
