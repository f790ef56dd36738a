// runs.c: accesses to neighbouring scalars where the lanes are far apart, as when a loop along each lane's own row has
// been unrolled. They are made as one record for each lane.
#include "analysis/uniform.h"
#include "backend/cpu/loads.h"

#include <string.h>

enum { MOST_TERMS = 4, SHORTEST_RUN = 4, LEAST_RUN_BYTES = 16, LONGEST_RUN = 4 * CPU_MOST_LANES };

typedef struct cpu_run {
    const ir_value *stores[CPU_MOST_LANES];
    size_t length;
} cpu_run;

// The ids of an index's terms in order, with the lowest bit set for one that is subtracted, and its constant.
typedef struct {
    uint64_t terms[MOST_TERMS];
    size_t count;
    uint64_t offset;
} sum;

// Each sum that is taken apart makes one more term, so `room` of them can be.
static void add_terms(sum *self, const ir_value *value, bool is_taken, size_t *room) {
    if (value->op == IR_CONVERT && value->operands[0]->type == IR_I64 && value->type == IR_I32)
        value = value->operands[0];
    while (value->op == IR_ADD && ir_is_const(value->operands[1])) {
        self->offset += is_taken ? -value->operands[1]->constant.u : value->operands[1]->constant.u;
        value = value->operands[0];
    }
    if ((value->op != IR_ADD && value->op != IR_SUB) || !*room) {
        uint64_t term = 2 * (uint64_t)value->id + is_taken;
        size_t place = self->count++;
        for (; place && self->terms[place - 1] > term; place--) self->terms[place] = self->terms[place - 1];
        self->terms[place] = term;
        return;
    }
    --*room;
    add_terms(self, value->operands[0], is_taken, room);
    add_terms(self, value->operands[1], is_taken != (value->op == IR_SUB), room);
}

static sum sum_of(const ir_value *index) {
    sum self = {0};
    add_terms(&self, index, false, &(size_t){MOST_TERMS - 1});
    return self;
}

// Returns how many scalars are all touched, from the first access's on in that direction.
static size_t find_run(const cpu_emitter *e, ir_list accesses, bool descends, size_t most, const ir_value **run) {
    sum first = sum_of(accesses.items[0]->operands[0]);
    memset((void *)run, 0, most * sizeof *run);
    VEC_EACH (access, accesses) {
        sum own = sum_of((*access)->operands[0]);
        uint64_t place = descends ? first.offset - own.offset : own.offset - first.offset;
        bool is_beside =
            own.count == first.count && memcmp(own.terms, first.terms, sizeof own.terms) == 0 && place < most;
        if (is_beside && !run[place] && !e->values[(*access)->id].is_early) run[place] = *access;
    }
    size_t length = 0;
    while (length < most && run[length]) length++;
    return length;
}

static bool are_far_apart(const cpu_emitter *e, const ir_value *access) {
    const ir_value *index = access->operands[0];
    if (access->array->layout.count > 1 || access->array->space != IR_SPACE_BUFFER || e->is_rare) return false;
    if (!ir_has_stride(e->varies, index)) return false;
    const cpu_lanes *lanes = e->values[index->id].parts;
    if (!lanes->offsets) return !lanes->is_near && !lanes->likely;
    interval range = cpu_offset_range(e, lanes);
    return range.high - range.low >= SHORTEST_RUN * (int64_t)e->lanes;
}

bool cpu_load_run(cpu_emitter *e, ir_value *const *ops, size_t count) {
    const ir_value *first = ops[0], *run[LONGEST_RUN];
    ir_layout layout = first->array->layout;
    if (!are_far_apart(e, first)) return false;
    unsigned packed = cpu_words_packed(layout.bytes), word_bytes = packed * layout.bytes;
    ir_list loads = cpu_loads_ahead(e, ops, count);
    size_t most = (size_t)e->lanes * packed, length = find_run(e, loads, false, most, run);
    bool descends = length == 1;
    if (descends) length = find_run(e, loads, true, most, run);
    length -= length % packed;
    if (length < SHORTEST_RUN || length * layout.bytes < LEAST_RUN_BYTES) return false;

    cpu_access whole = {
        .word = cpu_int_type(e, 8 * word_bytes), .word_bytes = word_bytes, .words = (unsigned)length / packed};
    bool is_wanted[CPU_MOST_LANES];
    memset(is_wanted, true, sizeof is_wanted);
    for (unsigned part = 0; part < e->parts; part++) {
        LLVMValueRef records[CPU_MOST_LANES], words[CPU_MOST_LANES];
        cpu_access start = cpu_access_of(e, first, part);
        LLVMValueRef idle = descends ? start.base : NULL;
        if (descends) start.base = cpu_byte_offset(e, start.base, -(int64_t)(length - 1) * layout.bytes);
        cpu_find_records(e, &start, idle, records);
        cpu_fetch_records(e, &(cpu_loading){.access = whole, .is_wanted = is_wanted, .words = words}, records);
        for (size_t i = 0; i < length; i++) {
            ir_part scalar = layout.parts[0];
            scalar.offset = (uint32_t)(descends ? length - 1 - i : i) * layout.bytes;
            cpu_set_slot(e, run[i], part, cpu_unpack(e, &whole, scalar, words));
            e->values[run[i]->id].is_early = i > 0;
        }
    }
    return true;
}

// The stores that follow the first to its array, for as long as they go on upward and nothing else may touch memory.
static size_t find_stores(const cpu_emitter *e, ir_value *const *ops, size_t count, const ir_value **run) {
    ir_list stores = {0};
    VEC_PUSH(e->memory, &stores, ops[0]);
    for (size_t i = 1; i < count && stores.count < e->lanes; i++) {
        const ir_value *op = ops[i];
        if (op->op == IR_STORE && op->array == ops[0]->array)
            VEC_PUSH(e->memory, &stores, ops[i]);
        else if (!ir_is_pure(op->op) && (op->op != IR_LOAD || op->array->index == ops[0]->array->index))
            break;
    }
    size_t length = find_run(e, stores, false, e->lanes, run), in_order = 0;
    while (in_order < length && run[in_order] == stores.items[in_order]) in_order++;
    return in_order;
}

static void store_together(cpu_emitter *e, const cpu_run *run) {
    for (unsigned part = 0; part < e->parts; part++) {
        cpu_access whole = cpu_access_of(e, run->stores[0], part);
        LLVMValueRef records[CPU_MOST_LANES], words[CPU_MOST_LANES];
        for (size_t i = 0; i < run->length; i++) words[i] = cpu_words_to_store(e, run->stores[i], part)[0];
        cpu_find_records(e, &whole, e->scratch, records);
        whole.words = (unsigned)run->length;
        cpu_store_records(e, &whole, words, records);
    }
}

// A run is stored when its last value is there.
bool cpu_store_run(cpu_emitter *e, ir_value *const *ops, size_t count) {
    const ir_value *op = ops[0];
    if (!e->values[op->id].run && op->array->layout.bytes >= 4 && are_far_apart(e, op)) {
        cpu_run *found = NEW(e->memory, cpu_run);
        found->length = find_stores(e, ops, count, found->stores);
        for (size_t i = 0; found->length >= SHORTEST_RUN && i < found->length; i++)
            e->values[found->stores[i]->id].run = found;
    }
    const cpu_run *run = e->values[op->id].run;
    e->values[op->id].run = NULL;
    if (run && op == run->stores[run->length - 1]) store_together(e, run);
    return run;
}
