// loads.c: makes the loads of one record together, in the cheapest way that their index allows.
#include "backend/cpu/loads.h"

#include "backend/cpu/slide.h"

enum { FARTHEST_SIBLING = 512 };

// A part that has no active lane loads the first record instead.
static bool load_one_record(const cpu_emitter *e, const cpu_loading *load) {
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

// Of a sum with a loop's counter, the other term moves the array's address, which is then set up before the loop.
static LLVMValueRef scalar_record(const cpu_emitter *e, cpu_access access, const ir_value *index) {
    if (index->op != IR_ADD || index->type != IR_I64 || index->operands[1]->op != IR_ARG)
        return cpu_record_at(e, &access, cpu_scalar(e, index));
    access.base = cpu_record_at(e, &access, cpu_scalar(e, index->operands[0]));
    return cpu_record_at(e, &access, cpu_scalar(e, index->operands[1]));
}

static void load_scalar(cpu_emitter *e, const ir_value *op) {
    cpu_access access = cpu_access_to(e, op->array);
    ir_part part = access.layout.parts[op->part];
    LLVMValueRef address = cpu_byte_offset(e, scalar_record(e, access, op->operands[0]), part.offset);
    e->values[op->id].scalar = cpu_load_stored(e, part.storage, address);
}

ir_list cpu_loads_ahead(const cpu_emitter *e, ir_value *const *ops, size_t count) {
    ir_list loads = {0};
    const ir_array *array = ops[0]->array;
    for (size_t i = 0; i < MIN(count, FARTHEST_SIBLING); i++) {
        const ir_value *op = ops[i];
        if (op->op == IR_UNTIL || (e->is_written[array->id] && (ir_ops[op->op].acts || op->blocks[0]))) break;
        if (op->op == IR_LOAD && op->array == array) VEC_PUSH(e->memory, &loads, ops[i]);
    }
    return loads;
}

// Those of them that are of the same record.
static ir_list find_siblings(const cpu_emitter *e, ir_value *const *ops, size_t count) {
    ir_list loads = cpu_loads_ahead(e, ops, ops[0]->array->layout.count == 1 ? 1 : count), siblings = loads;
    siblings.count = 0;
    VEC_EACH (load, loads)
        if ((*load)->operands[0] == ops[0]->operands[0]) siblings.items[siblings.count++] = *load;
    return siblings;
}

static bool looks_ahead(const cpu_emitter *e, const ir_value *op) {
    return op->index == IR_STREAMED && e->may_look_ahead && e->loop == e->outer_loop;
}

static void load_by_best_way(const cpu_emitter *e, cpu_loading *load, const ir_value *op) {
    if (!load_one_record(e, load) && !cpu_load_span(e, load) && !cpu_load_by_permuting(e, load, op->array)
        && !cpu_look_up_bytes(e, load, op) && !cpu_load_at_offsets(e, load) && !cpu_load_near(e, load))
        cpu_gather(e, load, false);
}

void cpu_load_lanes(cpu_emitter *e, const ir_value *op, cpu_lanes index, const bool *is_wanted, LLVMValueRef *words) {
    cpu_loading load = {cpu_access_to(e, op->array), is_wanted, words, looks_ahead(e, op)};
    load.access.index = index;
    load_by_best_way(e, &load, op);
}

// Gives the words of each part in turn.
static LLVMValueRef *load_parts(cpu_emitter *e, const ir_value *op, const bool *is_wanted, size_t count,
                                bool is_guessed) {
    LLVMValueRef *words = NEW_ARRAY(e->memory, LLVMValueRef, e->parts * count);
    for (unsigned part = 0; part < e->parts; part++) {
        cpu_loading load = {cpu_access_of(e, op, part), is_wanted, words + part * count, looks_ahead(e, op)};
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
    if (cpu_load_run(e, ops, count) || cpu_load_pair(e, ops, count)) return;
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
