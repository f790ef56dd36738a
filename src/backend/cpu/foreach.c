// foreach.c: the loop over a foreach's elements: how many vectors go round together, and how the last few are handled.
#include "backend/cpu/slide.h"

enum {
    LARGEST_INTERLEAVED = 1600, // ops, in all parts together
    LARGEST_COPIED = 700,       // for a tail of its own; a larger body is always masked, which it hardly feels
    LARGEST_UNROLLED = 8,       // of a fold in order
    MOST_LOCAL_BYTES = 32768,   // of all lanes together, so that they stay in the first cache
    LARGEST_BARE = 12,
    DEEP_CHAIN = 40,
    FEW_LOADS = 4,
    UNROLLED_COPIES = 8,
    SHORTEST_CHAIN = 48, // a shorter body overlaps with the next trip by itself
};

typedef struct {
    const cpu_emitter *e;
    size_t carried;     // the most vectors that one loop carries
    size_t local_bytes; // of the longest array that an element has to itself
    bool is_one_chain, folds, moves_long_records, has_loop, diverges, loads_in_loop, walks_rows;
} survey;

static bool is_varying_load(const ir_value *op, void *context) { return op->op == IR_LOAD && cpu_varies(context, op); }

static bool survey_op(const ir_value *op, void *context) {
    survey *found = context;
    if (op->op == IR_STORE && op->array->space == IR_SPACE_LOCAL)
        found->local_bytes = MAX(found->local_bytes, (size_t)op->array->length * op->array->layout.bytes);
    found->folds |= op->op == IR_PREFETCH || (op->op == IR_ACCUMULATE && op->type == IR_VOID);
    found->moves_long_records |=
        ir_has_array(op->op) && cpu_varies(found->e, op) && op->array->layout.count > CPU_WIDEST_SPAN;
    if (op->op != IR_LOOP) return false;
    size_t carried = 0;
    for (size_t i = 1; i < op->blocks[0]->args.count; i++) {
        const ir_value *arg = op->blocks[0]->args.items[i];
        if (cpu_varies(found->e, arg) && arg->type != IR_BOOL) carried += (size_t)ir_type_bits(arg->type) / 32;
    }
    found->carried = MAX(found->carried, carried);
    found->has_loop = true;
    found->walks_rows |= cpu_find_columns(found->e, op).count > 0;
    found->diverges |= cpu_varies(found->e, op) && !cpu_counts_by_position(found->e, op);
    found->loads_in_loop |= ir_any(op->blocks[0], is_varying_load, (void *)found->e);
    return false;
}

// Whether the body is mostly one long chain of arithmetic on single words, which leaves registers for more parts.
static bool is_one_chain(const cpu_emitter *e, const ir_block *body) {
    uint32_t *depths = NEW_ARRAY(e->memory, uint32_t, e->value_count), deepest = 0, loads = 0, shuffles = 0;
    VEC_EACH (item, body->code) {
        const ir_value *op = *item;
        if (cpu_varies(e, op) && ir_type_bits(op->type) == 64 && op->op != IR_ADD) return false;
        uint32_t depth = 0;
        for (size_t i = 0; i < op->operand_count; i++) depth = MAX(depth, depths[op->operands[i]->id]);
        deepest = MAX(deepest, depths[op->id] = depth + 1);
        for (size_t i = 0; op->op == IR_IF && i < op->results.count; i++) {
            uint32_t *result = &depths[op->results.items[i]->id];
            *result = depth + 1 + (uint32_t)op->blocks[1]->code.count / 2; // the usual arm, about half of it in a row
        }
        loads += op->op == IR_LOAD;
        shuffles += op->op == IR_SHUFFLE;
    }
    bool is_deep =
        loads <= FEW_LOADS ? deepest >= DEEP_CHAIN : shuffles > FEW_LOADS; // a shuffle is as slow as several ops
    return is_deep && e->target->registers > 16;
}

// A long run of elements that do little but load. The processor fetches ahead for it better than we can.
static bool is_bare_stream(const cpu_emitter *e, size_t size) {
    return !e->loop && e->foreach_count == 1 && size <= LARGEST_BARE;
}

// A loop is bound by the latency of what it carries, so it gets as many parts as the registers hold.
static unsigned choose_parts(const cpu_emitter *e, const survey *found, size_t size, uint64_t multiple,
                             uint64_t most_elements) {
    unsigned parts = found->folds || found->moves_long_records ? 1
                     : found->is_one_chain                     ? 4
                     : size >= SHORTEST_CHAIN                  ? 2
                                                               : 1;
    // A group's lanes take their numbers apart, which several vectors do with one scalar.
    if (most_elements == multiple && multiple % (4 * e->lanes) == 0 && size < SHORTEST_CHAIN) parts = 4;
    if (found->has_loop) {
        unsigned registers = e->target->registers, carried = (unsigned)found->carried;
        bool comes_in_blocks = multiple >= (uint64_t)registers / 2 * e->lanes; // as rows that share loads do
        // Loads take longer to hide than arithmetic, unless lanes that part ways would idle for it.
        bool takes_most = comes_in_blocks || is_bare_stream(e, size);
        parts = found->loads_in_loop && !found->diverges ? (takes_most ? CPU_MOST_PARTS : 8) : 4;
        if (found->walks_rows && !comes_in_blocks) parts = 2; // each lane is a stream already
        while (parts > 1 && 2 * parts * carried > registers) parts /= 2;
    }
    while (parts > 2 && found->local_bytes * parts * e->lanes > MOST_LOCAL_BYTES) parts /= 2;
    while (parts > 1 && (parts * size > LARGEST_INTERLEAVED || (uint64_t)parts * e->lanes > most_elements)) parts /= 2;
    return parts;
}

typedef struct {
    const ir_value *op;
    LLVMValueRef first, count; // as I64s
    LLVMValueRef done;         // how many elements earlier loops have run
} progress;

static LLVMValueRef index_at(const cpu_emitter *e, const progress *run, LLVMValueRef done) {
    LLVMValueRef index = LLVMBuildAdd(e->b, run->first, done, "");
    return LLVMBuildTrunc(e->b, index, cpu_scalar_type(e, run->op->operands[0]->type), "");
}

void cpu_number_lanes(const cpu_emitter *e, const ir_value *index, LLVMValueRef first, LLVMValueRef fixed,
                      uint64_t alignment) {
    cpu_lanes *parts = cpu_define_parts(e, index);
    for (unsigned part = 0; part < e->parts; part++) {
        parts[part] = cpu_consecutive(e, first, part, alignment);
        parts[part].fixed = fixed;
    }
}

void cpu_mask_lanes_below(cpu_emitter *e, LLVMValueRef count) {
    LLVMValueRef bounds[] = {count, cpu_int_like(count, (int64_t)e->parts * e->lanes)};
    LLVMValueRef left = LLVMBuildTrunc(e->b, cpu_compute(e, IR_MIN, IR_I64, IR_I64, bounds), cpu_int_type(e, 32), "");
    for (unsigned part = 0; part < e->parts; part++) {
        const int32_t *numbers = cpu_counting(e, (int32_t)(part * e->lanes), 1, e->lanes);
        LLVMValueRef operands[] = {cpu_int_vector(e, cpu_int_type(e, 32), numbers, e->lanes),
                                   cpu_splat(e, left, e->lanes)};
        e->mask.parts[part] = cpu_compute(e, IR_LT, IR_I32, IR_BOOL, operands);
    }
}

static void place_lanes(cpu_emitter *e, const progress *run, LLVMValueRef done, bool is_masked) {
    uint64_t alignment = MIN(cpu_known_alignment(run->op->operands[0]), (uint64_t)e->parts * e->lanes);
    LLVMValueRef first = index_at(e, run, done);
    // Counted from the row's start, all spans of a row share their pointers. A larger counter could make those wrap.
    bool is_in_row = run->op->is_in_row;
    e->done = is_in_row ? LLVMBuildAdd(e->b, run->first, done, "") : done;
    cpu_number_lanes(e, run->op->blocks[0]->args.items[0], first,
                     is_in_row ? cpu_int_like(first, 0) : cpu_scalar(e, run->op->operands[0]), alignment);
    if (is_masked) cpu_mask_lanes_below(e, LLVMBuildSub(e->b, run->count, done, ""));
}

static void emit_trip(cpu_emitter *e, const progress *run, LLVMValueRef done, int64_t step, bool is_masked) {
    if (e->in_vectors) {
        place_lanes(e, run, done, is_masked);
        cpu_emit_block(e, run->op->blocks[0]);
        e->mask = (cpu_mask){0};
        return;
    }
    for (int64_t i = 0; i < step; i++) {
        e->values[run->op->blocks[0]->args.items[0]->id].scalar =
            index_at(e, run, LLVMBuildNSWAdd(e->b, done, cpu_int_like(done, i), ""));
        cpu_emit_block(e, run->op->blocks[0]);
    }
}

// Runs `step` elements a trip: while all of them exist or, if masked, while any does.
static void emit_trips(cpu_emitter *e, progress *run, int64_t step, bool is_masked) {
    if (run->count == cpu_int_like(run->count, step) && LLVMIsNull(run->done)) {
        emit_trip(e, run, run->done, step, false);
        run->done = run->count;
        return;
    }
    LLVMValueRef last = LLVMBuildSub(e->b, run->count, cpu_int_like(run->count, is_masked ? 1 : step), "");
    cpu_windows windows = {0};
    if (e->in_vectors && !is_masked && LLVMIsNull(run->done) && !e->narrow_bits)
        windows = cpu_find_windows(e, run->op->blocks[0], index_at(e, run, run->done),
                                   LLVMBuildICmp(e->b, LLVMIntSLE, run->done, last, ""));
    cpu_cycle cycle = cpu_begin_cycle(e);
    LLVMValueRef done = cpu_open_phi(e, &cycle, run->done);
    cpu_carry_windows(e, windows, &cycle);
    cpu_continue_if(e, &cycle, LLVMBuildICmp(e->b, LLVMIntSLE, done, last, ""));
    emit_trip(e, run, done, step, is_masked);
    cpu_close_phi(e, done, LLVMBuildNSWAdd(e->b, done, cpu_int_like(done, step), ""));
    cpu_close_windows(e, windows);
    cpu_end_cycle(e, &cycle);
    run->done = done;
}

static void emit_vector_trips(cpu_emitter *e, progress *run, unsigned parts, bool is_masked) {
    e->parts = parts;
    emit_trips(e, run, (int64_t)parts * e->lanes, is_masked);
    e->parts = 1;
}

static void emit_narrow_trips(cpu_emitter *e, progress *run, unsigned bits) {
    e->narrow_bits = bits;
    e->lanes = e->target->lanes * 32 / bits;
    emit_vector_trips(e, run, 1, false);
    e->lanes = e->target->lanes;
    e->narrow_bits = 0;
}

static bool emit_unrolled(cpu_emitter *e, const progress *run) {
    ir_lanes known = ir_lanes_of(e->memory, run->op);
    if (!cpu_unrolls(e, &known, run->op->blocks[0], &e->parts)) return false;
    e->known = &known;
    for (size_t done = 0; done < known.count; done += (size_t)e->parts * e->lanes)
        emit_trip(e, run, cpu_int_like(run->count, (int64_t)done), 0, false);
    e->known = NULL;
    e->parts = 1;
    return true;
}

static void emit_in_vectors(cpu_emitter *e, progress *run) {
    const ir_value *op = run->op;
    bool is_known = LLVMIsConstant(run->count);
    uint64_t multiple = is_known ? (uint64_t)LLVMConstIntGetSExtValue(run->count) : MAX(op->part, 1);
    size_t size = ir_size(op->blocks[0]);
    e->element = op->blocks[0]->args.items[0];
    survey found = {.e = e, .is_one_chain = is_one_chain(e, op->blocks[0])};
    ir_any(op->blocks[0], survey_op, &found);
    unsigned parts = op->rare ? 1 : choose_parts(e, &found, size, multiple, is_known ? multiple : UINT64_MAX);
    e->may_stream = !found.has_loop && !op->rare;
    e->may_look_ahead = !op->rare && !is_bare_stream(e, size);
    e->is_rare = op->rare;
    e->column_blocks = 0;
    e->outer_loop = e->loop;
    if (!op->rare && !found.has_loop && emit_unrolled(e, run)) return;
    unsigned bits = op->rare ? 32 : cpu_narrowest_bits(e, op->blocks[0]);
    if (bits < 32) {
        emit_narrow_trips(e, run, bits);
        emit_vector_trips(e, run, 1, multiple % e->lanes != 0);
    } else if (multiple % ((uint64_t)parts * e->lanes) == 0) {
        emit_vector_trips(e, run, parts, false);
    } else if (op->rare || size > LARGEST_COPIED || (found.has_loop && (found.diverges || !found.loads_in_loop))) {
        emit_vector_trips(e, run, parts, true);
    } else {
        emit_vector_trips(e, run, parts, false);
        e->may_stream = false;
        e->may_look_ahead &= op->is_in_row; // where rows are short, their ends are all there is
        if (parts == CPU_MOST_PARTS) emit_vector_trips(e, run, parts / 4, false);
        emit_vector_trips(e, run, 1, multiple % e->lanes != 0);
    }
}

void cpu_emit_foreach(cpu_emitter *e, const ir_value *op) {
    LLVMTypeRef wide = cpu_int_type(e, 64);
    progress run = {.op = op,
                    .first = LLVMBuildSExtOrBitCast(e->b, cpu_scalar(e, op->operands[0]), wide, ""),
                    .done = LLVMConstNull(wide)};
    run.count =
        LLVMBuildSub(e->b, LLVMBuildSExtOrBitCast(e->b, cpu_scalar(e, op->operands[1]), wide, ""), run.first, "");
    e->in_vectors = op->index != IR_IN_ORDER;
    if (e->in_vectors) {
        emit_in_vectors(e, &run);
    } else {
        cpu_find_idle_clamps(e, op->blocks[0]);
        bool is_tight = ir_size(op->blocks[0]) <= LARGEST_UNROLLED && ir_contains(op->blocks[0], IR_ACCUMULATE);
        if (is_tight) emit_trips(e, &run, UNROLLED_COPIES, false);
        emit_trips(e, &run, 1, false);
    }
    e->in_vectors = e->may_stream = false;
}
