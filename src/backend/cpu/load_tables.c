// load_tables.c: an array that fills only a few vectors is loaded whole and permuted, which beats a gather.
#include "backend/cpu/loads.h"

enum { MOST_PERMUTED_VECTORS = 4 };

// The words at `index` among so many vectors from the array's start.
static LLVMValueRef permute_vectors(const cpu_emitter *e, const cpu_access *access, LLVMValueRef index,
                                    unsigned count) {
    LLVMValueRef *vectors = NEW_ARRAY(e->memory, LLVMValueRef, count);
    for (unsigned i = 0; i < count; i++)
        vectors[i] = cpu_load_words(e, access, cpu_record_at(e, access, cpu_i32(e, i * e->lanes)), e->lanes, NULL);
    return cpu_permute_among(e, vectors, count, index);
}

bool cpu_load_by_permuting(const cpu_emitter *e, const cpu_loading *load, const ir_array *array) {
    const cpu_access *access = &load->access;
    unsigned count = (array->length + e->lanes - 1) / e->lanes;
    if ((array->space != IR_SPACE_TABLE && (array->space != IR_SPACE_SHARED || !access->is_scratch))
        || !cpu_can_permute(e))
        return false;
    if (count * MAX(access->word_bytes / 4, 1) > MOST_PERMUTED_VECTORS) return false;
    LLVMValueRef index = LLVMBuildTruncOrBitCast(e->b, access->index.vector, cpu_vector_type(e, IR_I32), "");
    load->words[0] = permute_vectors(e, access, index, count);
    return true;
}

// They go four to a word.
bool cpu_look_up_bytes(const cpu_emitter *e, const cpu_loading *load, const ir_value *op) {
    if (op->index != IR_BY_BYTE || load->access.layout.bytes != 1 || !cpu_can_permute(e) || e->narrow_bits)
        return false;
    cpu_access packed = {.base = load->access.base, .word = cpu_int_type(e, 32), .word_bytes = 4, .words = 1};
    LLVMValueRef index = load->access.index.vector;
    LLVMValueRef words =
        permute_vectors(e, &packed, LLVMBuildLShr(e->b, index, cpu_int_like(index, 2), ""), 256 / 4 / e->lanes);
    LLVMValueRef shift =
        LLVMBuildShl(e->b, LLVMBuildAnd(e->b, index, cpu_int_like(index, 3), ""), cpu_int_like(index, 3), "");
    load->words[0] =
        LLVMBuildTrunc(e->b, LLVMBuildLShr(e->b, words, shift, ""), cpu_like(index, load->access.word), "");
    return true;
}
