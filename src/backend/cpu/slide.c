// slide.c: a window ends with its farthest load, so it touches nothing that the loads would not. In scratch memory it
// ends at a whole vector instead, which is aligned.
#include "backend/cpu/slide.h"

#include "backend/cpu/records.h"

#include <string.h>

enum { MOST_TERMS = 4, DEEPEST_SUM = 6, FARTHEST = 1 << 16, MOST_CARRIED = 12, MOST_WINDOWS = 32 };

// An index as the element, plus values from before the foreach, plus a constant.
typedef struct {
    const ir_value *terms[MOST_TERMS]; // in order of id
    size_t term_count, elements;
    int64_t offset;
} sum;

typedef struct {
    const ir_value *load;
    int32_t offset;
} tap;

typedef struct cpu_window {
    sum row;
    VEC(tap) taps;
    int32_t least, most; // of the taps' offsets
    int32_t front;       // the offset of the vector that a trip loads
    unsigned carried, words;
    bool *is_wanted;       // per word
    LLVMValueRef start;    // the sum of the terms
    LLVMValueRef *vectors; // the words of each: those carried, then one for each part
} window;

static bool add_term(sum *self, const ir_value *term) {
    if (self->term_count == MOST_TERMS) return false;
    size_t place = self->term_count++;
    for (; place && self->terms[place - 1]->id > term->id; place--) self->terms[place] = self->terms[place - 1];
    self->terms[place] = term;
    return true;
}

static bool add_to_sum(const cpu_emitter *e, sum *self, const ir_value *value, int depth) {
    if (ir_is_const(value)) {
        self->offset += MAX(MIN(value->constant.i, FARTHEST), -FARTHEST);
        return value->constant.i > -FARTHEST && value->constant.i < FARTHEST;
    }
    if (value == e->element) return ++self->elements == 1;
    if (!cpu_varies(e, value)) return add_term(self, value);
    return value->op == IR_ADD && depth < DEEPEST_SUM && add_to_sum(e, self, value->operands[0], depth + 1)
           && add_to_sum(e, self, value->operands[1], depth + 1);
}

static void add_tap(const cpu_emitter *e, cpu_windows *all, const ir_value *load, sum index) {
    int32_t offset = (int32_t)index.offset;
    window *found = NULL;
    VEC_EACH (each, *all)
        if (each->taps.items[0].load->array == load->array && !memcmp(each->row.terms, index.terms, sizeof index.terms)
            && MAX(each->most, offset) - MIN(each->least, offset) <= (int32_t)e->lanes)
            found = each;
    if (!found && all->count == MOST_WINDOWS) return;
    if (!found) {
        VEC_PUSH(e->memory, all, (window){.row = index, .least = offset, .most = offset});
        found = &all->items[all->count - 1];
    }
    VEC_PUSH(e->memory, &found->taps, (tap){load, offset});
    found->least = MIN(found->least, offset), found->most = MAX(found->most, offset);
}

typedef struct {
    arena *memory;
    table made; // by the body so far: values, and arrays that it has written to
} history;

static bool has_made(const history *self, const void *thing) {
    return table_find(&self->made, (const void *)&thing, sizeof thing);
}

static bool note_made(const ir_value *op, void *context) {
    history *self = context;
    const void *made = ir_writes_array(op) ? (const void *)op->array : op;
    *table_slot(self->memory, &self->made, (const void *)&made, sizeof made) = self;
    return false;
}

// Windows are filled before the trip, from what is known before the loop.
static bool can_be_early(const history *before, const ir_value *load, const sum *index) {
    for (size_t i = 0; i < index->term_count; i++)
        if (has_made(before, index->terms[i]->op == IR_RESULT ? index->terms[i]->owner : index->terms[i])) return false;
    bool is_plain = load->array->space == IR_SPACE_BUFFER || load->array->space == IR_SPACE_SHARED;
    return is_plain && !has_made(before, load->array);
}

static cpu_windows gather_taps(const cpu_emitter *e, const ir_block *body) {
    cpu_windows all = {0};
    history before = {.memory = e->memory};
    VEC_EACH (op, body->code) {
        sum index = {0};
        if ((*op)->op == IR_LOAD && add_to_sum(e, &index, (*op)->operands[0], 0) && index.elements
            && can_be_early(&before, *op, &index))
            add_tap(e, &all, *op, index);
        ir_any_in(*op, note_made, &before);
    }
    return all;
}

// Returns how many vectors it would carry, or 0 if it gains nothing. Plain scalars gain only where every
// unaligned load straddles two cache lines.
static unsigned shape_window(cpu_emitter *e, window *self) {
    cpu_access access = cpu_access_to(e, self->taps.items[0].load->array);
    if (self->least == self->most || access.words > CPU_WIDEST_SPAN
        || (access.words == 1 && (e->target->isa != CPU_ISA_AVX512 || access.word_bytes < 4)))
        return 0;
    int32_t lanes = (int32_t)e->lanes;
    self->front = access.is_scratch ? (self->most + lanes - 1) & -lanes : self->most;
    self->carried = (unsigned)((self->front - self->least + lanes - 1) / lanes);
    self->words = access.words;
    self->is_wanted = NEW_ARRAY(e->memory, bool, access.words);
    VEC_EACH (each, self->taps) cpu_want_part(&access, each->load->part, self->is_wanted);
    unsigned wanted = 0;
    for (unsigned word = 0; word < self->words; word++) wanted += self->is_wanted[word];
    return wanted * self->carried;
}

static LLVMValueRef *words_of(const window *self, unsigned vector) {
    return self->vectors + (size_t)vector * self->words;
}

static void load_before_loop(cpu_emitter *e, window *self, LLVMValueRef first, LLVMValueRef runs) {
    const ir_value *load = self->taps.items[0].load;
    self->start = cpu_int_like(first, 0);
    for (size_t i = 0; i < self->row.term_count; i++)
        self->start = LLVMBuildAdd(e->b, self->start, cpu_scalar(e, self->row.terms[i]), "");
    self->vectors = NEW_ARRAY(e->memory, LLVMValueRef, (size_t)(self->carried + e->parts) * self->words);
    cpu_branch branch = cpu_fork(e, runs, CPU_LIKELY);
    for (unsigned i = 0; i < self->carried; i++) {
        int32_t offset = self->front - (int32_t)((self->carried - i) * e->lanes);
        int32_t missing = cpu_is_scratch(load->array) ? 0 : MAX(self->least - offset, 0);
        LLVMValueRef base =
            LLVMBuildAdd(e->b, LLVMBuildAdd(e->b, self->start, first, ""), cpu_int_like(first, offset + missing), "");
        cpu_load_lanes(e, load, cpu_consecutive(e, base, 0, 1), self->is_wanted, words_of(self, i));
        for (unsigned word = 0; word < self->words && missing; word++)
            if (self->is_wanted[word])
                words_of(self, i)[word] =
                    cpu_shuffle(e, words_of(self, i)[word], NULL, cpu_counting(e, -missing, 1, e->lanes), e->lanes);
    }
    cpu_join(e, &branch);
    for (LLVMValueRef *vector = self->vectors; vector < words_of(self, self->carried); vector++)
        if (*vector) *vector = cpu_merge(e, &branch, *vector, LLVMGetPoison(LLVMTypeOf(*vector)));
}

cpu_windows cpu_find_windows(cpu_emitter *e, const ir_block *body, LLVMValueRef first, LLVMValueRef runs) {
    cpu_windows all = gather_taps(e, body), kept = {0};
    unsigned carried = 0;
    VEC_EACH (each, all) {
        unsigned own = shape_window(e, each);
        if (!own || carried + own > MOST_CARRIED) continue;
        carried += own;
        load_before_loop(e, each, first, runs);
        VEC_PUSH(e->memory, &kept, *each);
    }
    return kept;
}

void cpu_carry_windows(const cpu_emitter *e, cpu_windows windows, cpu_cycle *cycle) {
    VEC_EACH (each, windows) {
        for (LLVMValueRef *vector = each->vectors; vector < words_of(each, each->carried); vector++)
            if (*vector) *vector = cpu_open_phi(e, cycle, *vector);
        VEC_EACH (served, each->taps)
            e->values[served->load->id] = (cpu_value){.window = each, .tap_offset = served->offset};
    }
}

static void slide(cpu_emitter *e, window *self) {
    const cpu_lanes *element = e->values[e->element->id].parts;
    LLVMValueRef shift = LLVMBuildAdd(e->b, self->start, cpu_int_like(self->start, self->front), "");
    for (unsigned part = 0; part < e->parts; part++) {
        cpu_lanes index = cpu_consecutive(e, LLVMBuildAdd(e->b, element->base, shift, ""), part, 1);
        index.fixed = LLVMBuildAdd(e->b, element->fixed, shift, "");
        cpu_load_lanes(e, self->taps.items[0].load, index, self->is_wanted, words_of(self, self->carried + part));
    }
}

bool cpu_load_from_window(cpu_emitter *e, const ir_value *load) {
    window *self = e->values[load->id].window;
    if (!self) return false;
    if (self->taps.items[0].load == load) slide(e, self);
    cpu_access access = cpu_access_to(e, load->array);
    unsigned place = self->carried * e->lanes - (unsigned)(self->front - e->values[load->id].tap_offset);
    LLVMValueRef *words = NEW_ARRAY(e->memory, LLVMValueRef, self->words);
    bool *is_own = NEW_ARRAY(e->memory, bool, self->words);
    cpu_want_part(&access, load->part, is_own);
    for (unsigned part = 0; part < e->parts; part++) {
        LLVMValueRef *low = words_of(self, place / e->lanes + part), *high = low + self->words;
        const int32_t *picks = cpu_counting(e, (int32_t)(place % e->lanes), 1, e->lanes);
        for (unsigned word = 0; word < self->words; word++)
            if (is_own[word])
                words[word] = picks[0] ? cpu_shuffle(e, low[word], high[word], picks, e->lanes) : low[word];
        cpu_set_slot(e, load, part, cpu_unpack(e, &access, access.layout.parts[load->part], words));
    }
    e->values[load->id].window = NULL;
    e->values[load->id].is_early = false; // a sibling outside the window may have loaded it too
    return true;
}

void cpu_close_windows(const cpu_emitter *e, cpu_windows windows) {
    VEC_EACH (each, windows)
        for (LLVMValueRef *vector = each->vectors; vector < words_of(each, each->carried); vector++)
            if (*vector) cpu_close_phi(e, *vector, vector[(size_t)e->parts * each->words]);
}
