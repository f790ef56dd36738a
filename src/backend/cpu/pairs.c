// pairs.c: two loads of neighbouring records where the lanes are scattered, as when a field is interpolated. One load
// for each lane fetches both, unless a test at run time finds that a clamp has made them the same record.
#include "backend/cpu/loads.h"

enum { MOST_WORDS = 2, FARTHEST_PARTNER = 48, DEEPEST = 8 };

// A clamp mostly leaves a position as it is.
static const ir_value *unclamped(const cpu_emitter *e, const ir_value *value) {
    while ((value->op == IR_MIN || value->op == IR_MAX) && !cpu_varies(e, value->operands[1]))
        value = value->operands[0];
    return value;
}

// Whether `next` is likely to be `index + distance`.
static bool is_ahead(const cpu_emitter *e, const ir_value *index, const ir_value *next, int64_t distance, int depth) {
    index = unclamped(e, index);
    next = unclamped(e, next);
    if (index == next) return !distance;
    if (next->op != IR_ADD || depth == DEEPEST) return false;
    if (ir_is_int(next->operands[1], distance) && is_ahead(e, index, next->operands[0], 0, depth + 1)) return true;
    for (size_t side = 0; side < 2 && index->op == IR_ADD; side++)
        if (index->operands[side] == next->operands[side])
            return is_ahead(e, index->operands[!side], next->operands[!side], distance, depth + 1);
    return false;
}

// Emits ahead of its time what the value needs of these ops. Returns false, having done nothing, unless that is pure.
static bool emit_early(cpu_emitter *e, ir_value *const *ops, size_t count, const ir_value *value) {
    bool is_needed[FARTHEST_PARTNER] = {0};
    for (size_t i = count; i--;) {
        is_needed[i] = ops[i] == value;
        for (size_t user = i + 1; user < count; user++)
            for (size_t k = 0; is_needed[user] && k < ops[user]->operand_count; k++)
                is_needed[i] |= ops[user]->operands[k] == ops[i];
        if (ops[i]->blocks[0] || (is_needed[i] && (!ir_is_pure(ops[i]->op) || cpu_is_agreed_test(e, ops[i]))))
            return false;
    }
    for (size_t i = 0; i < count; i++)
        if (is_needed[i]) cpu_emit_pure_run(e, ops + i, 1);
    return true;
}

static const ir_value *find_partner(cpu_emitter *e, ir_value *const *ops, size_t count, ir_list loads) {
    VEC_EACH (load, loads) {
        if (!is_ahead(e, ops[0]->operands[0], (*load)->operands[0], 1, 0) || e->values[(*load)->id].is_early) continue;
        size_t place = 0;
        while (place < count && ops[place] != *load) place++;
        return emit_early(e, ops, place, (*load)->operands[0]) ? *load : NULL;
    }
    return NULL;
}

static LLVMValueRef are_neighbours(cpu_emitter *e, const ir_value *first, const ir_value *second) {
    LLVMValueRef all = NULL;
    for (unsigned part = 0; part < e->parts; part++) {
        LLVMValueRef index = cpu_vector(e, first->operands[0], part);
        LLVMValueRef both[] = {LLVMBuildAdd(e->b, index, cpu_int_like(index, 1), ""),
                               cpu_vector(e, second->operands[0], part)};
        LLVMValueRef holds = cpu_compute(e, IR_EQ, first->operands[0]->type, IR_BOOL, both);
        if (e->mask.parts[part]) holds = LLVMBuildOr(e->b, holds, LLVMBuildNot(e->b, e->mask.parts[part], ""), "");
        all = all ? LLVMBuildAnd(e->b, all, holds, "") : holds;
    }
    return cpu_all_active(e, all);
}

// Both give the words of the two records, for each part in turn.
static LLVMValueRef *load_together(cpu_emitter *e, const ir_value *first, const bool *is_wanted, size_t words) {
    LLVMValueRef *loaded = NEW_ARRAY(e->memory, LLVMValueRef, 2 * words * e->parts), records[CPU_MOST_LANES];
    for (unsigned part = 0; part < e->parts; part++) {
        cpu_loading load = {
            .access = cpu_access_of(e, first, part), .is_wanted = is_wanted, .words = loaded + 2 * words * part};
        cpu_find_records(e, &load.access, load.access.mask ? e->scratch : NULL, records);
        load.access.words *= 2;
        cpu_fetch_records(e, &load, records);
    }
    return loaded;
}

static LLVMValueRef *load_apart(cpu_emitter *e, const ir_value *const *pair, const bool *is_wanted, size_t words) {
    LLVMValueRef *loaded = NEW_ARRAY(e->memory, LLVMValueRef, 2 * words * e->parts);
    for (unsigned i = 0; i < 2 * e->parts; i++)
        cpu_gather(e,
                   &(cpu_loading){.access = cpu_access_of(e, pair[i % 2], i / 2),
                                  .is_wanted = is_wanted,
                                  .words = loaded + words * i},
                   true);
    return loaded;
}

static bool is_scattered(const cpu_emitter *e, const ir_value *load) {
    const cpu_lanes *lanes = e->values[load->operands[0]->id].parts;
    return load->array->space == IR_SPACE_BUFFER && load->index != IR_CLAMPED && load->index != IR_BY_BYTE
           && !e->is_rare && !e->narrow_bits && !e->values[load->id].walker && !lanes->offsets && !lanes->is_near
           && !lanes->likely;
}

bool cpu_load_pair(cpu_emitter *e, ir_value *const *ops, size_t count) {
    cpu_access shape = cpu_access_to(e, ops[0]->array);
    if (shape.words > MOST_WORDS || !is_scattered(e, ops[0])) return false;
    count = MIN(count, FARTHEST_PARTNER);
    ir_list loads = cpu_loads_ahead(e, ops, count);
    const ir_value *pair[] = {ops[0], find_partner(e, ops, count, loads)};
    if (!pair[1]) return false;

    static const bool all[2 * MOST_WORDS] = {true, true, true, true};
    cpu_branch branch = cpu_fork(e, are_neighbours(e, pair[0], pair[1]), CPU_LIKELY);
    LLVMValueRef *together = load_together(e, pair[0], all, shape.words);
    cpu_fork_else(e, &branch);
    LLVMValueRef *words = load_apart(e, pair, all, shape.words);
    cpu_join(e, &branch);
    for (size_t i = 0; i < (size_t)2 * shape.words * e->parts; i++)
        words[i] = cpu_merge(e, &branch, together[i], words[i]);
    VEC_EACH (item, loads) {
        const ir_value *load = *item;
        size_t nth = load->operands[0] == pair[1]->operands[0];
        if (!nth && load->operands[0] != pair[0]->operands[0]) continue;
        for (unsigned part = 0; part < e->parts; part++)
            cpu_set_slot(e, load, part,
                         cpu_unpack(e, &shape, shape.layout.parts[load->part], words + (2 * part + nth) * shape.words));
        e->values[load->id].is_early = load != pair[0];
    }
    return true;
}
