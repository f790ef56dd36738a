// load_runs.c: loads of neighbouring scalars where the lanes are far apart, as when a loop along each lane's own row
// has been unrolled. They are made as one record for each lane.
#include "analysis/uniform.h"
#include "backend/cpu/loads.h"

#include <string.h>

enum { MOST_TERMS = 4, SHORTEST_RUN = 4, LEAST_RUN_BYTES = 16, LONGEST_RUN = 4 * CPU_MOST_LANES };

typedef struct {
    const ir_value *terms[MOST_TERMS];
    size_t count;
    uint64_t offset;
} sum;

// Each sum that is taken apart makes one more term, so `room` of them can be.
static void add_terms(sum *self, const ir_value *value, size_t *room) {
    while (value->op == IR_ADD && ir_is_const(value->operands[1])) {
        self->offset += value->operands[1]->constant.u;
        value = value->operands[0];
    }
    if (value->op != IR_ADD || !*room) {
        size_t place = self->count++;
        for (; place && self->terms[place - 1]->id > value->id; place--) self->terms[place] = self->terms[place - 1];
        self->terms[place] = value;
        return;
    }
    --*room;
    add_terms(self, value->operands[0], room);
    add_terms(self, value->operands[1], room);
}

static sum sum_of(const ir_value *index) {
    sum self = {0};
    add_terms(&self, index, &(size_t){MOST_TERMS - 1});
    return self;
}

// Returns how many scalars, from the first load's on, are all loaded.
static size_t find_run(const cpu_emitter *e, ir_list loads, size_t most, const ir_value **run) {
    sum first = sum_of(loads.items[0]->operands[0]);
    VEC_EACH (load, loads) {
        sum own = sum_of((*load)->operands[0]);
        uint64_t place = own.offset - first.offset;
        bool is_beside = memcmp((void *)own.terms, (void *)first.terms, sizeof own.terms) == 0 && place < most;
        if (is_beside && !run[place] && !e->values[(*load)->id].is_early) run[place] = *load;
    }
    size_t length = 0;
    while (length < most && run[length]) length++;
    return length;
}

static bool are_far_apart(const cpu_emitter *e, const ir_value *index) {
    if (!ir_has_stride(e->varies, index)) return false;
    const cpu_lanes *lanes = e->values[index->id].parts;
    if (!lanes->offsets) return !lanes->is_near && !lanes->likely;
    interval range = cpu_offset_range(e, lanes);
    return range.high - range.low >= SHORTEST_RUN * (int64_t)e->lanes;
}

bool cpu_load_run(cpu_emitter *e, ir_value *const *ops, size_t count) {
    const ir_value *first = ops[0], *run[LONGEST_RUN] = {0};
    ir_layout layout = first->array->layout;
    if (layout.count > 1 || first->array->space != IR_SPACE_BUFFER || e->is_rare
        || !are_far_apart(e, first->operands[0]))
        return false;
    unsigned word_bytes = MAX(layout.bytes, 4), packed = word_bytes / layout.bytes;
    size_t length = find_run(e, cpu_loads_ahead(e, ops, count), (size_t)e->lanes * packed, run) / packed * packed;
    if (length < SHORTEST_RUN || length * layout.bytes < LEAST_RUN_BYTES) return false;

    cpu_access whole = {
        .word = cpu_int_type(e, 8 * word_bytes), .word_bytes = word_bytes, .words = (unsigned)length / packed};
    bool is_wanted[CPU_MOST_LANES];
    memset(is_wanted, true, sizeof is_wanted);
    for (unsigned part = 0; part < e->parts; part++) {
        LLVMValueRef records[CPU_MOST_LANES], words[CPU_MOST_LANES];
        cpu_access start = cpu_access_of(e, first, part);
        cpu_find_records(e, &start, NULL, records);
        cpu_fetch_records(e, &(cpu_loading){.access = whole, .is_wanted = is_wanted, .words = words}, records);
        for (size_t i = 0; i < length; i++) {
            ir_part scalar = layout.parts[0];
            scalar.offset = (uint32_t)i * layout.bytes;
            cpu_set_slot(e, run[i], part, cpu_unpack(e, &whole, scalar, words));
            e->values[run[i]->id].is_early = i > 0;
        }
    }
    return true;
}
