// load_gathers.c: each lane's record by itself, unless a test at run time finds them all near each other.
#include "backend/cpu/loads.h"

enum { WORDS_PER_FETCH = 4, MOST_NEAR_WORDS = 3 };

static LLVMValueRef first_lanes(const cpu_emitter *e, unsigned first, unsigned count) {
    return LLVMBuildICmp(e->b, LLVMIntSLT, cpu_iota(e, cpu_int_type(e, 32), count),
                         cpu_splat(e, cpu_i32(e, first), count), "");
}

// Neighbouring words of a record come in one load for each lane, and are then transposed.
static void fetch_lane_by_lane(const cpu_emitter *e, const cpu_loading *load, LLVMValueRef *records, unsigned first,
                               unsigned count) {
    const cpu_access *access = &load->access;
    LLVMValueRef pieces[CPU_MOST_LANES], all = LLVMGetPoison(LLVMVectorType(access->word, e->lanes));
    unsigned left = access->words - first;
    LLVMValueRef within_record = count > left ? first_lanes(e, left, count) : NULL;
    for (unsigned lane = 0; lane < e->lanes; lane++) {
        LLVMValueRef address = cpu_byte_offset(e, records[lane], (int64_t)first * access->word_bytes);
        if (count == 1)
            all = LLVMBuildInsertElement(e->b, all, cpu_load(e, access->word, address), cpu_i32(e, lane), "");
        else
            pieces[lane] = cpu_load_words(e, access, address, count, within_record);
    }
    if (count > 1 && count < e->lanes) all = cpu_concatenate(e, pieces, e->lanes);
    LLVMValueRef *vectors = count == e->lanes ? pieces : cpu_cut(e, all, count);
    cpu_deinterleave(e, vectors, count);
    for (unsigned word = 0; word < MIN(count, left); word++) load->words[first + word] = vectors[word];
}

static bool wants_whole_vector(const cpu_emitter *e, const cpu_loading *load, unsigned first) {
    unsigned wanted = 0;
    if (first + e->lanes > load->access.words || load->access.word_bytes < 4) return false;
    for (unsigned word = first; word < first + e->lanes; word++) wanted += load->is_wanted[word];
    return 2 * wanted > e->lanes;
}

void cpu_fetch_records(const cpu_emitter *e, const cpu_loading *load, LLVMValueRef *records) {
    const cpu_access *access = &load->access;
    bool masks_cheaply = e->target->isa == CPU_ISA_AVX512 && access->word_bytes >= 4;
    for (unsigned word = 0, count; word < access->words; word += count) {
        count = 1;
        if (!load->is_wanted[word]) continue;
        for (unsigned ahead = 1; ahead < WORDS_PER_FETCH && word + ahead < access->words; ahead++)
            if (load->is_wanted[word + ahead]) count = ahead + 1;
        if (wants_whole_vector(e, load, word)) count = e->lanes;
        if (count == 3) count = word + 4 <= access->words || masks_cheaply ? 4 : 2;
        fetch_lane_by_lane(e, load, records, word, count);
    }
}

static void gather_in_software(const cpu_emitter *e, const cpu_loading *load) {
    LLVMValueRef records[CPU_MOST_LANES];
    cpu_find_records(e, &load->access, NULL, records);
    cpu_fetch_records(e, load, records);
}

static void gather_in_hardware(const cpu_emitter *e, const cpu_loading *load) {
    const cpu_access *access = &load->access;
    LLVMTypeRef type = LLVMVectorType(access->word, e->lanes);
    for (unsigned word = 0; word < access->words; word++) {
        if (!load->is_wanted[word]) continue;
        LLVMValueRef addresses = cpu_word_at(e, access, access->index.vector, word);
        LLVMValueRef args[] = {addresses, cpu_i32(e, 1), cpu_to_condition(e, cpu_mask_or_all(e, access->mask)),
                               LLVMConstNull(type)};
        load->words[word] = cpu_intrinsic(e, "llvm.masked.gather", (LLVMTypeRef[]){type, LLVMTypeOf(addresses)}, 2,
                                          args, COUNT_OF(args));
    }
}

// The instruction is far less code, but it fetches only one word for each lane.
void cpu_gather(const cpu_emitter *e, const cpu_loading *load, bool is_rare) {
    unsigned wanted = 0;
    for (unsigned word = 0; word < load->access.words; word++) wanted += load->is_wanted[word];
    bool has_instruction = e->target->isa == CPU_ISA_AVX512 && load->access.word_bytes >= 4;
    if (has_instruction && (is_rare || wanted == 1))
        gather_in_hardware(e, load);
    else
        gather_in_software(e, load);
}

// Ends the likely side of a branch, which has loaded the words. Returns them.
static LLVMValueRef *begin_otherwise(const cpu_emitter *e, const cpu_loading *load, cpu_branch *branch) {
    cpu_fork_else(e, branch);
    return COPY_ARRAY(e->memory, LLVMValueRef, load->words, load->access.words);
}

static void end_otherwise(const cpu_emitter *e, const cpu_loading *load, cpu_branch *branch, LLVMValueRef *likely) {
    cpu_join(e, branch);
    for (unsigned word = 0; word < load->access.words; word++)
        if (load->is_wanted[word]) load->words[word] = cpu_merge(e, branch, likely[word], load->words[word]);
}

// Lanes at fixed distances, as down a column, need no index each: plain loads take half the time of a gather.
bool cpu_load_at_offsets(const cpu_emitter *e, const cpu_loading *load) {
    const cpu_access *access = &load->access;
    if (!access->index.offsets || (access->mask && access->words > CPU_WIDEST_SPAN)) return false;
    cpu_branch branch = {0};
    if (access->mask) branch = cpu_fork(e, cpu_all_active(e, access->mask), CPU_LIKELY);
    cpu_loading unmasked = *load;
    unmasked.access.mask = NULL;
    gather_in_software(e, &unmasked);
    if (!access->mask) return true;
    LLVMValueRef *likely = begin_otherwise(e, load, &branch);
    cpu_gather(e, load, true);
    end_otherwise(e, load, &branch, likely);
    return true;
}

static LLVMValueRef active_lane(const cpu_emitter *e, const cpu_access *access, bool is_last) {
    if (!access->mask)
        return LLVMBuildExtractElement(e->b, access->index.vector, cpu_i32(e, is_last ? e->lanes - 1 : 0), "");
    LLVMValueRef bits = cpu_mask_bits(e, access->mask),
                 zeros = cpu_compute(e, is_last ? IR_CLZ : IR_CTZ, IR_I32, IR_I32, &bits);
    LLVMValueRef lane =
        LLVMBuildAnd(e->b, is_last ? LLVMBuildNot(e->b, zeros, "") : zeros, cpu_i32(e, e->lanes - 1), "");
    LLVMTypeRef type = LLVMGetElementType(LLVMTypeOf(access->index.vector));
    return cpu_spilled_lane(e, cpu_spill(e, access->index.vector, 0), type, lane);
}

// Whether all active lanes lie between the first's record and the last's, and those among so many.
static LLVMValueRef are_near(const cpu_emitter *e, const cpu_access *access, LLVMValueRef steps, LLVMValueRef reach,
                             unsigned records) {
    LLVMValueRef beyond =
        cpu_compute(e, IR_ULT, IR_I32, IR_BOOL, (LLVMValueRef[]){cpu_splat(e, reach, e->lanes), steps});
    LLVMValueRef strays = cpu_mask_bits(e, cpu_mask_and(e, access->mask, beyond));
    LLVMValueRef fits = LLVMBuildAnd(e->b, LLVMBuildIsNull(e->b, strays, ""),
                                     LLVMBuildICmp(e->b, LLVMIntULT, reach, cpu_int_like(reach, records), ""), "");
    bool may_be_idle = access->mask && e->parts > 1;
    return may_be_idle ? LLVMBuildAnd(e->b, fits, LLVMBuildIsNotNull(e->b, cpu_mask_bits(e, access->mask), ""), "")
                       : fits;
}

// `steps` are the lanes' distances from the record `low`, up to `reach`. A second vector takes in a picture that is
// scaled down to half; one that is scaled down further always comes to the gather.
static void load_within(const cpu_emitter *e, const cpu_loading *load, LLVMValueRef low, LLVMValueRef steps,
                        LLVMValueRef reach, unsigned vectors) {
    const cpu_access *access = &load->access;
    unsigned records = vectors * e->lanes, count = cpu_condition_length(records * access->words);
    cpu_branch branch = cpu_fork(e, are_near(e, access, steps, reach, records), CPU_LIKELY);
    int32_t *record_of = NEW_ARRAY(e->memory, int32_t, count);
    for (unsigned word = 0; word < count; word++) record_of[word] = (int32_t)(word / access->words);
    LLVMTypeRef narrow = cpu_int_type(e, 32);
    LLVMValueRef condition = LLVMBuildICmp(e->b, LLVMIntSLE, cpu_int_vector(e, narrow, record_of, count),
                                           cpu_splat(e, LLVMBuildTruncOrBitCast(e->b, reach, narrow, ""), count), "");
    LLVMValueRef all = cpu_load_words(e, access, cpu_record_at(e, access, low), count, condition);
    LLVMValueRef lanes = LLVMBuildTruncOrBitCast(e->b, steps, cpu_vector_type(e, IR_I32), "");
    for (unsigned word = 0; word < access->words; word++) {
        if (!load->is_wanted[word]) continue;
        const int32_t *picks = cpu_counting(e, (int32_t)word, (int32_t)access->words, records);
        LLVMValueRef *pieces = cpu_cut(e, cpu_shuffle(e, all, NULL, picks, records), vectors);
        load->words[word] = cpu_permute_among(e, pieces, vectors, lanes);
    }
    LLVMValueRef *likely = begin_otherwise(e, load, &branch);
    if (vectors == 1 && access->words == 1 && !e->is_rare)
        load_within(e, load, low, steps, reach, 2);
    else
        cpu_gather(e, load, e->is_rare);
    end_otherwise(e, load, &branch, likely);
}

bool cpu_load_near(const cpu_emitter *e, const cpu_loading *load) {
    const cpu_access *access = &load->access;
    if (!access->index.is_near || access->words > MOST_NEAR_WORDS || !cpu_masks_words(e, access)) return false;
    LLVMValueRef ends[] = {active_lane(e, access, false), active_lane(e, access, true)};
    LLVMValueRef low = cpu_overloaded(e, "llvm.smin", ends, 2),
                 reach = LLVMBuildSub(e->b, cpu_overloaded(e, "llvm.smax", ends, 2), low, "");
    load_within(e, load, low, LLVMBuildSub(e->b, access->index.vector, cpu_splat(e, low, e->lanes), ""), reach, 1);
    return true;
}
