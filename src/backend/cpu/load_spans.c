// load_spans.c: lanes at a pattern of nearby records, as a few wide loads and a fixed shuffle.
#include "backend/cpu/loads.h"

enum { LOOK_AHEAD_BYTES = 4096 };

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
static void load_short_span(const cpu_emitter *e, const cpu_loading *load, const cpu_span *span) {
    const cpu_access *access = &load->access;
    LLVMValueRef condition = access->mask ? cpu_span_condition(e, access, span) : NULL;
    int32_t count = (int32_t)(condition ? LLVMGetVectorSize(LLVMTypeOf(condition)) : span->records * access->words);
    // LLVM takes a ragged length apart word by word, so that comes as two halves which overlap.
    int32_t half = condition || __builtin_popcount((unsigned)count) <= 2 ? count : 1 << (31 - __builtin_clz(count));
    LLVMValueRef low = cpu_load_words(e, access, span->address, (size_t)half, condition);
    LLVMValueRef end = cpu_byte_offset(e, span->address, (int64_t)(count - half) * access->word_bytes);
    LLVMValueRef high = half < count ? cpu_load_words(e, access, end, (size_t)half, NULL) : NULL;
    for (unsigned word = 0; word < access->words; word++) {
        if (!load->is_wanted[word]) continue;
        int32_t *places = places_in_span(e, access, span, word);
        for (unsigned lane = 0; lane < e->lanes; lane++) places[lane] += places[lane] < half ? 0 : 2 * half - count;
        load->words[word] = cpu_shuffle(e, low, high, places, e->lanes);
    }
}

// In whole vectors, of which the last reaches back over the one before so as not to pass the span's end.
static void load_long_span(const cpu_emitter *e, const cpu_loading *load, const cpu_span *span) {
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

bool cpu_load_span(const cpu_emitter *e, cpu_loading *load) {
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
