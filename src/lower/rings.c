// rings.c: lets a field take over the ring of an earlier one, behind the rows that are still to be read from it.
// A long chain then works in two rings, and what a stage stores lands on lines that the stage before has just loaded.
#include "lower/rings.h"

typedef struct {
    ir_layout layout;
    int32_t newest, oldest; // the rows in use, from the output's
    size_t last_reader;     // of its latest field
    uint32_t first_row;
} ring;

static size_t last_reader_of(const plan_step *step, uint32_t field, size_t producer) {
    for (size_t i = step->stages.count - 1; i > producer; i--)
        VEC_EACH (read, step->stages.items[i]->reads)
            if (*read == field) return i;
    return producer;
}

// A power of two, so that finding a row takes no division.
static uint32_t depth_of(const ring *rows, uint32_t stride) {
    uint32_t depth = 1;
    while (depth < (uint32_t)(rows->newest - rows->oldest) + stride) depth *= 2;
    return depth;
}

ring_layout rings_lay_out(arena *memory, const plan *planned, const plan_step *step, uint32_t stride) {
    size_t fields = planned->graph->fields.count;
    ring *rings = NEW_ARRAY(memory, ring, fields), *end = rings, **ring_of = NEW_ARRAY(memory, ring *, fields);
    for (size_t i = 0; i + 1 < step->stages.count; i++) {
        int32_t newest = step->stages.items[i]->reach[PLAN_DOWN].high;
        VEC_EACH (field, step->stages.items[i]->outputs) {
            const plan_ring *needs = &step->tiling->rings[*field];
            ring *taken = rings;
            while (taken < end
                   && !(taken->last_reader < i && newest <= taken->oldest
                        && ir_layout_equal(taken->layout, needs->layout)))
                taken++;
            if (taken == end) *end++ = (ring){.layout = needs->layout, .newest = newest};
            taken->oldest = MIN(needs->oldest, newest);
            taken->last_reader = last_reader_of(step, *field, i);
            ring_of[*field] = taken;
        }
    }
    ring_layout all = {.places = NEW_ARRAY(memory, ring_place, fields)};
    for (ring *each = rings; each < end; each++) {
        each->first_row = all.rows;
        all.rows += depth_of(each, stride);
        all.column_bytes += (all.rows - each->first_row) * each->layout.bytes;
    }
    for (size_t field = 0; field < fields; field++)
        if (ring_of[field])
            all.places[field] = (ring_place){ring_of[field]->first_row, depth_of(ring_of[field], stride)};
    return all;
}
