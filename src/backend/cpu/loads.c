// loads.c: the cheapest way to load that the index allows: a span of records and a fixed shuffle; a load for each lane
// at fixed offsets; a window that is tested and permuted at run time; and last a gather. No byte outside the array is
// touched, whatever inactive lanes hold.
#include "backend/cpu/records.h"
#include "backend/cpu/slide.h"

enum {
    MOST_PERMUTED_VECTORS = 4,
    LOOK_AHEAD_BYTES = 4096,
    WORDS_PER_FETCH = 4,
    FARTHEST_SIBLING = 512,
    MOST_WINDOW_WORDS = 4
};

typedef struct {
    cpu_access access;
    const bool *is_wanted; // per word
    LLVMValueRef *words;
    bool looks_ahead;
} loading;

// A part that has no active lane loads the first record instead.
static bool load_one_record(const cpu_emitter *e, const loading *load) {
    const cpu_access *access = &load->access;
    if (!cpu_is_flat(e, &access->index)) return false;
    LLVMValueRef index = cpu_first_lane(e, &access->index);
    if (access->mask)
        index = LLVMBuildSelect(e->b, LLVMBuildIsNull(e->b, cpu_mask_bits(e, access->mask), ""), cpu_int_like(index, 0),
                                index, "");
    for (unsigned word = 0; word < access->words; word++)
        if (load->is_wanted[word])
            load->words[word] = cpu_splat(e, cpu_load(e, access->word, cpu_word_at(e, access, index, word)), e->lanes);
    return true;
}

// The hardware's own prefetcher does not reach far enough to keep memory busy while a task does other work.
static void look_ahead(const cpu_emitter *e, const cpu_access *access, const cpu_span *span) {
    int64_t distance = access->layout.bytes > 4 ? 2 * LOOK_AHEAD_BYTES : LOOK_AHEAD_BYTES;
    for (int64_t at = 0; at < (int64_t)span->records * access->layout.bytes; at += CPU_CACHE_LINE)
        cpu_prefetch(e, cpu_byte_offset(e, span->address, distance + at), true);
}

static int32_t *places_in_span(const cpu_emitter *e, const cpu_access *access, const cpu_span *span, unsigned word) {
    int32_t *places = NEW_ARRAY(e->memory, int32_t, e->lanes);
    for (unsigned lane = 0; lane < e->lanes; lane++)
        places[lane] = (access->index.offsets[lane] - span->first) * (int32_t)access->words + (int32_t)word;
    return places;
}

// Narrow words fit in one register together, and a short span must not be passed, so these are one load and one
// shuffle.
static void load_short_span(const cpu_emitter *e, const loading *load, const cpu_span *span) {
    const cpu_access *access = &load->access;
    LLVMValueRef condition = access->mask ? cpu_span_condition(e, access, span) : NULL;
    LLVMValueRef all = cpu_load_words(e, access, span->address, (size_t)span->records * access->words, condition);
    for (unsigned word = 0; word < access->words; word++)
        if (load->is_wanted[word])
            load->words[word] = cpu_shuffle(e, all, NULL, places_in_span(e, access, span, word), e->lanes);
}

// In whole vectors, of which the last reaches back over the one before so as not to pass the span's end.
static void load_long_span(const cpu_emitter *e, const loading *load, const cpu_span *span) {
    const cpu_access *access = &load->access;
    unsigned words = span->records * access->words, count = (words + e->lanes - 1) / e->lanes;
    int32_t overlap = (int32_t)(count * e->lanes - words);
    LLVMValueRef vectors[CPU_WIDEST_SPAN + 1], condition = access->mask ? cpu_span_condition(e, access, span) : NULL;
    for (unsigned i = 0; i < count; i++) {
        int32_t first = (int32_t)(i * e->lanes) - (i + 1 == count ? overlap : 0);
        LLVMValueRef own =
            condition ? cpu_shuffle(e, condition, NULL, cpu_counting(e, first, 1, e->lanes), e->lanes) : NULL;
        vectors[i] = cpu_load_words(e, access, cpu_byte_offset(e, span->address, (int64_t)first * access->word_bytes),
                                    e->lanes, own);
    }
    if (span->is_in_order) cpu_deinterleave(e, vectors, count);
    for (unsigned word = 0; word < access->words; word++) {
        if (!load->is_wanted[word]) continue;
        int32_t *places = places_in_span(e, access, span, word);
        for (unsigned lane = 0; lane < e->lanes; lane++)
            if ((unsigned)places[lane] / e->lanes + 1 == count) places[lane] += overlap;
        load->words[word] = span->is_in_order ? vectors[word] : cpu_pick_lanes(e, vectors, count, places);
    }
}

// Scratch memory has slack around it. So there a span can be loaded without a mask, and as the very vectors that were
// stored, which neighbouring spans then share.
static void widen_to_vectors(const cpu_emitter *e, cpu_access *access, cpu_span *span) {
    unsigned before = span->is_in_order ? 0 : (unsigned)span->first % e->lanes;
    access->mask = NULL;
    span->first -= (int32_t)before;
    span->address = cpu_span_address(e, access, span->first);
    span->records = (span->records + before + e->lanes - 1) / e->lanes * e->lanes;
}

static bool load_span(const cpu_emitter *e, loading *load) {
    const cpu_access *access = &load->access;
    cpu_span span;
    if (!cpu_find_span(e, access, &span)) return false;
    if (access->is_scratch && (!access->mask || e->parts == 1)) widen_to_vectors(e, &load->access, &span);
    if (access->mask && (span.is_shared || !cpu_masks_words(e, access))) return false;
    if (load->looks_ahead && access->index.fixed && span.first % (int32_t)e->lanes == 0) look_ahead(e, access, &span);
    if (access->word_bytes < 4 || span.records * access->words < e->lanes)
        load_short_span(e, load, &span);
    else
        load_long_span(e, load, &span);
    return true;
}

// Neighbouring words of a record come in one load for each lane, and are then transposed.
static void fetch_lane_by_lane(const cpu_emitter *e, const loading *load, LLVMValueRef *records, unsigned first,
                               unsigned count) {
    const cpu_access *access = &load->access;
    LLVMValueRef pieces[CPU_MOST_LANES], all = LLVMGetPoison(LLVMVectorType(access->word, e->lanes));
    for (unsigned lane = 0; lane < e->lanes; lane++) {
        LLVMValueRef address = cpu_byte_offset(e, records[lane], (int64_t)first * access->word_bytes);
        if (count == 1)
            all = LLVMBuildInsertElement(e->b, all, cpu_load(e, access->word, address), cpu_i32(e, lane), "");
        else
            pieces[lane] = cpu_load_words(e, access, address, count, NULL);
    }
    if (count > 1 && count < e->lanes) all = cpu_concatenate(e, pieces, e->lanes);
    LLVMValueRef *vectors = count == e->lanes ? pieces : cpu_cut(e, all, count);
    cpu_deinterleave(e, vectors, count);
    for (unsigned word = 0; word < count; word++) load->words[first + word] = vectors[word];
}

static bool wants_whole_vector(const cpu_emitter *e, const loading *load, unsigned first) {
    unsigned wanted = 0;
    if (first + e->lanes > load->access.words || load->access.word_bytes < 4) return false;
    for (unsigned word = first; word < first + e->lanes; word++) wanted += load->is_wanted[word];
    return 2 * wanted > e->lanes;
}

static void fetch_records(const cpu_emitter *e, const loading *load, LLVMValueRef *records) {
    const cpu_access *access = &load->access;
    for (unsigned word = 0, count; word < access->words; word += count) {
        count = 1;
        if (!load->is_wanted[word]) continue;
        for (unsigned ahead = 1; ahead < WORDS_PER_FETCH && word + ahead < access->words; ahead++)
            if (load->is_wanted[word + ahead]) count = ahead + 1;
        if (wants_whole_vector(e, load, word)) count = e->lanes;
        if (count == 3) count = word + 4 <= access->words ? 4 : 2;
        fetch_lane_by_lane(e, load, records, word, count);
    }
}

static void gather_in_software(const cpu_emitter *e, const loading *load) {
    LLVMValueRef records[CPU_MOST_LANES];
    cpu_find_records(e, &load->access, NULL, records);
    fetch_records(e, load, records);
}

static void gather_in_hardware(const cpu_emitter *e, const loading *load) {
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
static void gather(const cpu_emitter *e, const loading *load, bool is_rare) {
    unsigned wanted = 0;
    for (unsigned word = 0; word < load->access.words; word++) wanted += load->is_wanted[word];
    bool has_instruction = e->target->isa == CPU_ISA_AVX512 && load->access.word_bytes >= 4;
    if (has_instruction && (is_rare || wanted == 1))
        gather_in_hardware(e, load);
    else
        gather_in_software(e, load);
}

// Ends the likely side of a branch, which has loaded the words, and gathers them on the other.
static void gather_otherwise(const cpu_emitter *e, const loading *load, cpu_branch *branch) {
    size_t count = load->access.words;
    LLVMValueRef *likely = COPY_ARRAY(e->memory, LLVMValueRef, load->words, count);
    cpu_fork_else(e, branch);
    gather(e, load, true);
    cpu_join(e, branch);
    for (unsigned word = 0; word < count; word++)
        if (load->is_wanted[word]) load->words[word] = cpu_merge(e, branch, likely[word], load->words[word]);
}

// Lanes at fixed distances, as down a column, need no index each: plain loads take half the time of a gather.
static bool load_at_offsets(const cpu_emitter *e, const loading *load) {
    const cpu_access *access = &load->access;
    if (!access->index.offsets || (access->mask && access->words > CPU_WIDEST_SPAN)) return false;
    cpu_branch branch = {0};
    if (access->mask) branch = cpu_fork(e, cpu_all_active(e, access->mask), CPU_LIKELY);
    loading unmasked = *load;
    unmasked.access.mask = NULL;
    gather_in_software(e, &unmasked);
    if (access->mask) gather_otherwise(e, load, &branch);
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

// Whether all active lanes lie between the first's record and the last's, and those within one vector's reach.
static LLVMValueRef fits_window(const cpu_emitter *e, const cpu_access *access, LLVMValueRef steps,
                                LLVMValueRef reach) {
    LLVMValueRef beyond =
        cpu_compute(e, IR_ULT, IR_I32, IR_BOOL, (LLVMValueRef[]){cpu_splat(e, reach, e->lanes), steps});
    LLVMValueRef strays = cpu_mask_bits(e, cpu_mask_and(e, access->mask, beyond));
    LLVMValueRef fits = LLVMBuildAnd(e->b, LLVMBuildIsNull(e->b, strays, ""),
                                     LLVMBuildICmp(e->b, LLVMIntULT, reach, cpu_int_like(reach, e->lanes), ""), "");
    bool may_be_idle = access->mask && e->parts > 1;
    return may_be_idle ? LLVMBuildAnd(e->b, fits, LLVMBuildIsNotNull(e->b, cpu_mask_bits(e, access->mask), ""), "")
                       : fits;
}

static bool load_window(const cpu_emitter *e, const loading *load) {
    const cpu_access *access = &load->access;
    if (!access->index.is_near || access->words > MOST_WINDOW_WORDS || !cpu_masks_words(e, access)) return false;
    LLVMValueRef ends[] = {active_lane(e, access, false), active_lane(e, access, true)};
    LLVMValueRef low = cpu_overloaded(e, "llvm.smin", ends, 2),
                 reach = LLVMBuildSub(e->b, cpu_overloaded(e, "llvm.smax", ends, 2), low, "");
    LLVMValueRef steps = LLVMBuildSub(e->b, access->index.vector, cpu_splat(e, low, e->lanes), "");
    cpu_branch branch = cpu_fork(e, fits_window(e, access, steps, reach), CPU_LIKELY);

    unsigned count = e->lanes * access->words;
    int32_t *record_of = NEW_ARRAY(e->memory, int32_t, count);
    for (unsigned word = 0; word < count; word++) record_of[word] = (int32_t)(word / access->words);
    LLVMTypeRef narrow = cpu_int_type(e, 32);
    LLVMValueRef condition = LLVMBuildICmp(e->b, LLVMIntSLE, cpu_int_vector(e, narrow, record_of, count),
                                           cpu_splat(e, LLVMBuildTruncOrBitCast(e->b, reach, narrow, ""), count), "");
    LLVMValueRef all = cpu_load_words(e, access, cpu_record_at(e, access, low), count, condition);
    steps = LLVMBuildTruncOrBitCast(e->b, steps, cpu_vector_type(e, IR_I32), "");
    for (unsigned word = 0; word < access->words; word++) {
        const int32_t *picks = cpu_counting(e, (int32_t)word, (int32_t)access->words, e->lanes);
        if (load->is_wanted[word])
            load->words[word] = cpu_permute(e, cpu_shuffle(e, all, NULL, picks, e->lanes), steps);
    }
    gather_otherwise(e, load, &branch);
    return true;
}

// The words at `index` among so many vectors from the array's start, in one permutation for each.
static LLVMValueRef permute_vectors(const cpu_emitter *e, const cpu_access *access, LLVMValueRef index,
                                    unsigned count) {
    LLVMValueRef words = NULL;
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef vector =
            cpu_load_words(e, access, cpu_record_at(e, access, cpu_i32(e, i * e->lanes)), e->lanes, NULL);
        LLVMValueRef reaches = LLVMBuildICmp(e->b, LLVMIntSGE, index, cpu_int_like(index, i * e->lanes), "");
        LLVMValueRef picked = cpu_permute(e, vector, index);
        words = i ? LLVMBuildSelect(e->b, reaches, picked, words, "") : picked;
    }
    return words;
}

// A short table or shared array is permuted a vector at a time, which beats a gather.
static bool load_by_permuting(const cpu_emitter *e, const loading *load, const ir_array *array) {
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

// So is a table of 256 bytes, four to a word.
static bool look_up_bytes(const cpu_emitter *e, const loading *load, const ir_value *op) {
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

static void load_scalar(cpu_emitter *e, const ir_value *op) {
    cpu_access access = cpu_access_to(e, op->array);
    ir_part part = access.layout.parts[op->part];
    LLVMValueRef address = cpu_byte_offset(e, cpu_record_at(e, &access, cpu_scalar(e, op->operands[0])), part.offset);
    e->values[op->id].scalar = cpu_load_stored(e, part.storage, address);
}

// The loads of the same record that follow before anything could change it.
static ir_list find_siblings(const cpu_emitter *e, ir_value *const *ops, size_t count) {
    ir_list siblings = {0};
    const ir_value *first = ops[0];
    size_t reach = first->array->layout.count == 1 ? 1 : MIN(count, FARTHEST_SIBLING);
    for (size_t i = 0; i < reach; i++) {
        const ir_value *op = ops[i];
        if (op->op == IR_UNTIL || (e->is_written[first->array->id] && (ir_ops[op->op].acts || op->blocks[0]))) break;
        if (op->op == IR_LOAD && op->array == first->array && op->operands[0] == first->operands[0])
            VEC_PUSH(e->memory, &siblings, ops[i]);
    }
    return siblings;
}

static bool looks_ahead(const cpu_emitter *e, const ir_value *op) {
    return op->index == IR_STREAMED && e->may_look_ahead && e->loop == e->outer_loop;
}

static void load_by_best_way(const cpu_emitter *e, loading *load, const ir_value *op) {
    if (!load_one_record(e, load) && !load_span(e, load) && !load_by_permuting(e, load, op->array)
        && !look_up_bytes(e, load, op) && !load_at_offsets(e, load) && !load_window(e, load))
        gather(e, load, false);
}

void cpu_load_lanes(cpu_emitter *e, const ir_value *op, cpu_lanes index, const bool *is_wanted, LLVMValueRef *words) {
    loading load = {cpu_access_to(e, op->array), is_wanted, words, looks_ahead(e, op)};
    load.access.index = index;
    load_by_best_way(e, &load, op);
}

// Gives the words of each part in turn.
static LLVMValueRef *load_parts(cpu_emitter *e, const ir_value *op, const bool *is_wanted, size_t count,
                                bool is_guessed) {
    LLVMValueRef *words = NEW_ARRAY(e->memory, LLVMValueRef, e->parts * count);
    for (unsigned part = 0; part < e->parts; part++) {
        loading load = {cpu_access_of(e, op, part), is_wanted, words + part * count, looks_ahead(e, op)};
        if (is_guessed) load.access.index = *load.access.index.likely;
        load_by_best_way(e, &load, op);
    }
    return words;
}

// NULL unless every part of the index has a likely pattern.
static LLVMValueRef common_guard(const cpu_emitter *e, const ir_value *op) {
    const ir_value *index = op->operands[0];
    if (!cpu_varies(e, index) || op->array->space == IR_SPACE_LOCAL) return NULL;
    const cpu_lanes *parts = e->values[index->id].parts;
    LLVMValueRef all = parts[0].guard;
    for (unsigned part = 1; all && part < e->parts; part++)
        all = parts[part].guard ? LLVMBuildAnd(e->b, all, parts[part].guard, "") : NULL;
    return all;
}

static LLVMValueRef *load_guessing(cpu_emitter *e, const ir_value *op, const bool *is_wanted, size_t count) {
    LLVMValueRef guard = common_guard(e, op);
    if (!guard) return load_parts(e, op, is_wanted, count, false);
    cpu_branch branch = cpu_fork(e, guard, CPU_LIKELY);
    LLVMValueRef *guessed = load_parts(e, op, is_wanted, count, true);
    cpu_fork_else(e, &branch);
    LLVMValueRef *words = load_parts(e, op, is_wanted, count, false);
    cpu_join(e, &branch);
    for (size_t i = 0; i < e->parts * count; i++)
        if (is_wanted[i % count]) words[i] = cpu_merge(e, &branch, guessed[i], words[i]);
    return words;
}

void cpu_emit_loads(cpu_emitter *e, ir_value *const *ops, size_t count) {
    const ir_value *first = ops[0];
    if (!cpu_varies(e, first)) {
        load_scalar(e, first);
        return;
    }
    if (e->known && ir_lanes_know(e->known, first)) {
        cpu_lanes *parts = cpu_define_parts(e, first);
        for (unsigned part = 0; part < e->parts; part++) cpu_emit_known(e, first, part, &parts[part]);
        return;
    }
    if (cpu_load_from_window(e, first)) return;
    if (e->values[first->id].is_early) {
        e->values[first->id].is_early = false;
        return;
    }
    ir_list siblings = find_siblings(e, ops, count);
    cpu_access shape = cpu_access_to(e, first->array);
    bool *is_wanted = NEW_ARRAY(e->memory, bool, shape.words);
    VEC_EACH (sibling, siblings) {
        cpu_want_part(&shape, (*sibling)->part, is_wanted);
        e->values[(*sibling)->id].is_early = *sibling != first;
    }
    LLVMValueRef *words = cpu_load_spread(e, first);
    if (!words) words = cpu_load_column(e, first);
    if (!words) words = load_guessing(e, first, is_wanted, shape.words);
    for (unsigned part = 0; part < e->parts; part++) {
        VEC_EACH (sibling, siblings)
            cpu_set_slot(e, *sibling, part,
                         cpu_unpack(e, &shape, shape.layout.parts[(*sibling)->part], words + part * shape.words));
    }
}
