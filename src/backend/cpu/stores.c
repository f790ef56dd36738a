// stores.c: whole records, with their padding: a shuffle and a span where the index allows, else lane by lane.
#include "backend/cpu/records.h"

static void store_scalars(cpu_emitter *e, const ir_value *op) {
    cpu_access access = cpu_access_to(e, op->array);
    LLVMValueRef record = cpu_record_at(e, &access, cpu_scalar(e, op->operands[0]));
    LLVMValueRef *words = NEW_ARRAY(e->memory, LLVMValueRef, access.words);
    for (size_t i = 0; i < access.layout.count; i++)
        cpu_pack(e, &access, access.layout.parts[i], cpu_scalar(e, op->operands[i + 1]), words);
    for (unsigned word = 0; word < access.words; word++)
        cpu_store(e, words[word] ? words[word] : LLVMConstNull(access.word),
                  cpu_byte_offset(e, record, (int64_t)word * access.word_bytes));
}

// Volatile, or LLVM would merge it with the plain store of the other branch.
static void store_past_caches(const cpu_emitter *e, LLVMValueRef words, LLVMValueRef address) {
    LLVMValueRef store = cpu_store(e, words, address);
    LLVMMetadataRef one = LLVMValueAsMetadata(cpu_i32(e, 1));
    LLVMSetAlignment(store, 4 * e->target->lanes);
    LLVMSetVolatile(store, true);
    cpu_annotate(e, store, "nontemporal", &one, 1);
}

static void store_pieces(const cpu_emitter *e, LLVMValueRef *pieces, size_t count, LLVMValueRef address, bool streams) {
    int64_t bytes = (int64_t)LLVMGetVectorSize(LLVMTypeOf(pieces[0])) * cpu_element_bits(pieces[0]) / 8;
    for (size_t i = 0; i < count; i++) {
        LLVMValueRef place = cpu_byte_offset(e, address, (int64_t)i * bytes);
        if (streams)
            store_past_caches(e, pieces[i], place);
        else
            cpu_store(e, pieces[i], place);
    }
}

// In pieces, because LLVM takes a vector of an odd length apart lane by lane.
static void store_whole(const cpu_emitter *e, const ir_array *array, LLVMValueRef *pieces, size_t count,
                        LLVMValueRef address) {
    bool is_output = array->space == IR_SPACE_BUFFER && !e->is_loaded[array->id];
    if (!e->may_stream || !is_output || array->layout.bytes % 4) {
        store_pieces(e, pieces, count, address, false);
        return;
    }
    LLVMValueRef bits =
        LLVMBuildAnd(e->b, LLVMBuildPtrToInt(e->b, address, cpu_int_type(e, 64), ""), e->streaming_bits, "");
    cpu_branch branch = cpu_fork(e, LLVMBuildIsNull(e->b, bits, ""), CPU_EITHER);
    store_pieces(e, pieces, count, address, true);
    cpu_fork_else(e, &branch);
    store_pieces(e, pieces, count, address, false);
    cpu_join(e, &branch);
}

static void store_span_where(const cpu_emitter *e, const cpu_access *access, const cpu_span *span, LLVMValueRef words) {
    LLVMValueRef condition = cpu_span_condition(e, access, span);
    unsigned count = LLVMGetVectorSize(LLVMTypeOf(condition));
    int32_t *picks = cpu_counting(e, 0, 1, count);
    for (unsigned i = LLVMGetVectorSize(LLVMTypeOf(words)); i < count; i++) picks[i] = -1;
    cpu_store_where(e, cpu_shuffle(e, words, NULL, picks, count), span->address, condition);
}

static bool store_span(const cpu_emitter *e, const ir_array *array, const cpu_access *access, LLVMValueRef *words) {
    cpu_span span;
    bool masks_well = e->target->isa == CPU_ISA_AVX512;
    if (!cpu_find_span(e, access, &span) || span.is_shared || (!span.is_dense && !masks_well)) return false;
    if (array->space == IR_SPACE_LOCAL && access->mask && !masks_well) {
        cpu_store(e, cpu_blend(e, access->mask, words[0], cpu_load(e, LLVMTypeOf(words[0]), span.address)),
                  span.address);
        return true;
    }
    size_t count = (size_t)span.records * access->words;
    int32_t *picks = NEW_ARRAY(e->memory, int32_t, count);
    for (size_t i = 0; i < count; i++) {
        int32_t lane = span.lane_of[i / access->words];
        picks[i] = lane < 0 ? -1 : (int32_t)(i % access->words * e->lanes) + lane;
    }
    if (span.is_in_order && access->word_bytes >= 4) {
        cpu_interleave(e, words, access->words);
        if (!access->mask) {
            store_whole(e, array, words, access->words, span.address);
            return true;
        }
        picks = cpu_counting(e, 0, 1, count);
    }
    LLVMValueRef all = cpu_shuffle(e, cpu_concatenate(e, words, access->words), NULL, picks, count);
    if (span.is_dense && !access->mask) {
        store_whole(e, array, access->word_bytes < 4 ? &all : cpu_cut(e, all, access->words),
                    access->word_bytes < 4 ? 1 : access->words, span.address);
    } else if (masks_well) {
        store_span_where(e, access, &span, all);
    } else {
        cpu_branch branch = cpu_fork(e, cpu_all_active(e, access->mask), CPU_EITHER);
        cpu_store(e, all, span.address);
        cpu_fork_else(e, &branch);
        store_span_where(e, access, &span, all);
        cpu_join(e, &branch);
    }
    return true;
}

// For each mask of 8 lanes, its active lanes in order, a byte each.
static LLVMValueRef packing_table(const cpu_emitter *e) {
    static const char name[] = "packing";
    LLVMValueRef table = LLVMGetNamedGlobal(e->module, name), rows[256];
    if (table) return table;
    for (unsigned mask = 0; mask < COUNT_OF(rows); mask++) {
        uint64_t row = 0;
        for (unsigned lane = 8; lane--;)
            if (mask >> lane & 1) row = row << 8 | lane;
        rows[mask] = LLVMConstInt(cpu_int_type(e, 64), row, false);
    }
    return cpu_constant_array(e, name, rows, COUNT_OF(rows));
}

static LLVMValueRef active_lanes_first(const cpu_emitter *e, LLVMValueRef mask) {
    LLVMTypeRef type = cpu_vector_type(e, IR_I32);
    if (e->target->isa == CPU_ISA_AVX512) {
        LLVMValueRef lanes = cpu_iota(e, cpu_int_type(e, 32), e->lanes);
        return cpu_overloaded(e, "llvm.x86.avx512.mask.compress", (LLVMValueRef[]){lanes, lanes, mask}, 3);
    }
    LLVMValueRef bits = cpu_mask_bits(e, mask),
                 row = LLVMBuildGEP2(e->b, cpu_int_type(e, 64), packing_table(e), &bits, 1, "");
    return LLVMBuildZExt(e->b, cpu_load(e, LLVMVectorType(cpu_int_type(e, 8), e->lanes), row), type, "");
}

// Appends to a list. The lanes beyond its new end land on what is not in the list yet, or on the slack after the array.
static bool store_packed(const cpu_emitter *e, const ir_array *array, const cpu_access *access, LLVMValueRef *words) {
    if (!access->mask || access->index.packed_by != access->mask || array->space != IR_SPACE_SHARED
        || !cpu_can_permute(e))
        return false;
    cpu_store(e, cpu_permute(e, words[0], active_lanes_first(e, access->mask)),
              cpu_record_at(e, access, access->index.base));
    return true;
}

static void scatter(const cpu_emitter *e, const cpu_access *access, LLVMValueRef *words) {
    for (unsigned word = 0; word < access->words; word++) {
        LLVMValueRef addresses = cpu_word_at(e, access, access->index.vector, word);
        LLVMValueRef args[] = {words[word], addresses, cpu_i32(e, 1),
                               cpu_to_condition(e, cpu_mask_or_all(e, access->mask))};
        cpu_intrinsic(e, "llvm.masked.scatter", (LLVMTypeRef[]){LLVMTypeOf(words[word]), LLVMTypeOf(addresses)}, 2,
                      args, COUNT_OF(args));
    }
}

// A few words of every record are transposed at a time.
void cpu_store_records(const cpu_emitter *e, const cpu_access *access, LLVMValueRef *words,
                       const LLVMValueRef *records) {
    for (unsigned word = 0, count = e->lanes; word < access->words; word += count) {
        while (word + count > access->words) count /= 2;
        cpu_interleave(e, words + word, count);
        for (unsigned lane = 0; lane < e->lanes; lane++) {
            const int32_t *picks = cpu_counting(e, (int32_t)(lane * count % e->lanes), 1, count);
            cpu_store(e, cpu_shuffle(e, words[word + lane * count / e->lanes], NULL, picks, count),
                      cpu_byte_offset(e, records[lane], (int64_t)word * access->word_bytes));
        }
    }
}

// An idle lane stores into the slack of the scratch memory.
static bool store_lane_by_lane(const cpu_emitter *e, const cpu_access *access, LLVMValueRef *words) {
    if (access->words == 1 || access->word_bytes < 4 || access->layout.bytes > CPU_SLACK_BYTES) return false;
    LLVMValueRef records[CPU_MOST_LANES];
    cpu_find_records(e, access, e->scratch, records);
    cpu_store_records(e, access, words, records);
    return true;
}

void cpu_emit_store(cpu_emitter *e, ir_value *const *ops, size_t count) {
    const ir_value *op = ops[0];
    if (!cpu_varies(e, op) && !(e->in_vectors && op->array->space == IR_SPACE_LOCAL)) {
        store_scalars(e, op);
        return;
    }
    if (cpu_store_run(e, ops, count) || cpu_store_column(e, op)) return;
    for (unsigned part = 0; part < e->parts; part++) {
        cpu_access access = cpu_access_of(e, op, part);
        LLVMValueRef *words = cpu_words_to_store(e, op, part);
        if (!store_packed(e, op->array, &access, words) && !store_span(e, op->array, &access, words)
            && !store_lane_by_lane(e, &access, words))
            scatter(e, &access, words);
    }
}
