// transpose.c: fixed orders of lanes across several vectors, as networks of shuffles with two inputs each.
#include "backend/cpu/records.h"

LLVMValueRef *cpu_cut(const cpu_emitter *e, LLVMValueRef all, unsigned count) {
    LLVMValueRef *pieces = NEW_ARRAY(e->memory, LLVMValueRef, count);
    for (unsigned i = 0; i < count; i++)
        pieces[i] = cpu_shuffle(e, all, NULL, cpu_counting(e, (int32_t)(i * e->lanes), 1, e->lanes), e->lanes);
    return pieces;
}

LLVMValueRef cpu_pick_lanes(const cpu_emitter *e, const LLVMValueRef *vectors, unsigned count, const int32_t *sources) {
    LLVMValueRef picked = LLVMGetPoison(LLVMTypeOf(vectors[0]));
    for (unsigned from = 0; from < count; from++) {
        int32_t picks[CPU_MOST_LANES];
        bool is_needed = false;
        for (unsigned lane = 0; lane < e->lanes; lane++) {
            unsigned vector = (unsigned)sources[lane] / e->lanes;
            picks[lane] = vector < from    ? (int32_t)lane
                          : vector == from ? sources[lane] % (int32_t)e->lanes + (int32_t)e->lanes
                                           : -1;
            is_needed |= vector == from;
        }
        if (is_needed) picked = cpu_shuffle(e, picked, vectors[from], picks, e->lanes);
    }
    return picked;
}

// Deals a sequence of vectors out into `ways` runs, lane by lane, or gathers it back from them.
static void deal(const cpu_emitter *e, LLVMValueRef *vectors, unsigned count, unsigned ways, bool gathers) {
    size_t all = (size_t)count * e->lanes, run = all / ways;
    int32_t *sources = NEW_ARRAY(e->memory, int32_t, all);
    for (size_t i = 0; i < all; i++)
        sources[i] = (int32_t)(gathers ? i % ways * run + i / ways : i % run * ways + i / run);
    const LLVMValueRef *given = COPY_ARRAY(e->memory, LLVMValueRef, vectors, count);
    for (unsigned i = 0; i < count; i++) vectors[i] = cpu_pick_lanes(e, given, count, sources + (size_t)i * e->lanes);
}

// Halving takes one shuffle a vector, so a record of 2^k words takes k, rather than one for each word.
static void transpose_records(const cpu_emitter *e, LLVMValueRef *vectors, unsigned words, bool interleaves) {
    if (words % 2) {
        if (words > 1) deal(e, vectors, words, words, interleaves);
        return;
    }
    unsigned half = words / 2;
    LLVMValueRef *halves = COPY_ARRAY(e->memory, LLVMValueRef, vectors, words);
    if (interleaves)
        for (unsigned word = 0; word < words; word++) halves[word % 2 * half + word / 2] = vectors[word];
    else
        deal(e, halves, words, 2, false);
    transpose_records(e, halves, half, interleaves);
    transpose_records(e, halves + half, half, interleaves);
    if (interleaves) deal(e, halves, words, 2, true);
    for (unsigned word = 0; word < words; word++)
        vectors[word] = halves[interleaves ? word : word % 2 * half + word / 2];
}

void cpu_deinterleave(const cpu_emitter *e, LLVMValueRef *vectors, unsigned words) {
    transpose_records(e, vectors, words, false);
}
void cpu_interleave(const cpu_emitter *e, LLVMValueRef *vectors, unsigned words) {
    transpose_records(e, vectors, words, true);
}
