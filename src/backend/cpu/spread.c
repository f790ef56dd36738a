// spread.c: a load whose lanes lie far apart in a shared array, as in a transpose or a bit reversal. What one part
// skips the others mostly want, so they load whole vectors together and sort them out by a network of shuffles.
#include "backend/cpu/records.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_VECTORS_PER_PART = 4 };

// Each `wanted` is a lane, counted through all the sources, or -1. Each half of the sources first packs what is wanted
// of it into as few vectors as it can, so n vectors take about n log n shuffles.
static LLVMValueRef *route(const cpu_emitter *e, const LLVMValueRef *sources, size_t source_count,
                           const int32_t *wanted, size_t count) {
    LLVMValueRef *results = NEW_ARRAY(e->memory, LLVMValueRef, count), (*halves)[2];
    size_t lanes = e->lanes, split = (source_count + 1) / 2;
    if (source_count <= 2) {
        for (size_t i = 0; i < count; i++)
            results[i] = cpu_shuffle(e, sources[0], sources[source_count - 1], wanted + i * lanes, lanes);
        return results;
    }
    halves = (LLVMValueRef(*)[2])NEW_ARRAY(e->memory, LLVMValueRef, 2 * count);
    int32_t *picks = cpu_counting(e, -1, 0, count * lanes);
    for (size_t side = 0; side < 2; side++) {
        int32_t first = (int32_t)(side * split * lanes), end = (int32_t)((side ? source_count : split) * lanes);
        int32_t *packed = cpu_counting(e, -1, 0, count * lanes);
        size_t filled = 0, *holders = NEW_ARRAY(e->memory, size_t, count);
        for (size_t i = 0; i < count; i++) {
            size_t own[CPU_MOST_LANES], taken = 0;
            for (size_t at = i * lanes; at < (i + 1) * lanes; at++)
                if (wanted[at] >= first && wanted[at] < end) own[taken++] = at;
            if (filled % lanes + taken > lanes) filled += lanes - filled % lanes;
            holders[i] = taken ? filled / lanes : 0;
            for (size_t k = 0; k < taken; k++, filled++) {
                packed[filled] = wanted[own[k]] - first;
                picks[own[k]] = (int32_t)(side * lanes + filled % lanes);
            }
        }
        LLVMValueRef *vectors =
            route(e, sources + side * split, (size_t)(end - first) / lanes, packed, (filled + lanes - 1) / lanes);
        for (size_t i = 0; i < count; i++) halves[i][side] = filled ? vectors[holders[i]] : sources[0];
    }
    for (size_t i = 0; i < count; i++)
        results[i] = cpu_shuffle(e, halves[i][0], halves[i][1], picks + i * lanes, lanes);
    return results;
}

static int compare_places(const void *left, const void *right) {
    return *(const int32_t *)left - *(const int32_t *)right;
}

// Chooses where to load vectors so as to cover the places, and turns each place into one among those vectors' lanes.
static size_t cover(const cpu_emitter *e, int32_t *places, size_t count, int32_t *starts) {
    size_t loaded = 0;
    memcpy(starts, places, count * sizeof *starts);
    qsort(starts, count, sizeof *starts, compare_places);
    for (size_t i = 0; i < count; i++)
        if (!loaded || starts[i] >= starts[loaded - 1] + (int32_t)e->lanes) starts[loaded++] = starts[i];
    for (size_t i = 0; i < count; i++) {
        size_t holder = loaded - 1;
        while (starts[holder] > places[i]) holder--;
        places[i] += (int32_t)(holder * e->lanes) - starts[holder];
    }
    return loaded;
}

LLVMValueRef *cpu_load_spread(cpu_emitter *e, const ir_value *load) {
    if (!e->known || !ir_lanes_spread(e->known, load) || !cpu_is_scratch(load->array) || load->array->layout.bytes < 4)
        return NULL;
    size_t count = (size_t)e->parts * e->lanes;
    const ir_scalar *given = ir_lanes_evaluate(e->known, load->operands[0]) + LLVMConstIntGetZExtValue(e->done);
    int32_t *places = NEW_ARRAY(e->memory, int32_t, count), *starts = NEW_ARRAY(e->memory, int32_t, count);
    for (size_t i = 0; i < count; i++) places[i] = (int32_t)MIN(given[i].u, load->array->length - 1); // idle outside
    size_t loaded = cover(e, places, count, starts);
    if (loaded > (size_t)MOST_VECTORS_PER_PART * e->parts) return NULL;
    cpu_access access = cpu_access_to(e, load->array);
    LLVMValueRef *vectors = NEW_ARRAY(e->memory, LLVMValueRef, loaded);
    for (size_t i = 0; i < loaded; i++)
        vectors[i] =
            cpu_load(e, LLVMVectorType(access.word, e->lanes), cpu_record_at(e, &access, cpu_i32(e, starts[i])));
    return route(e, vectors, loaded, places, e->parts);
}
