// columns.c: a loop in which each lane walks along a row of its own, as for a row's sum or a product with a transposed
// matrix. Instead of a gather or a scatter in each trip, every few trips move a stretch of each row, transposed.
#include "analysis/affine.h"
#include "analysis/uniform.h"
#include "backend/cpu/records.h"

enum { MOST_BLOCKS = 4, MOST_WORDS = 4, FEWEST_TRIPS = 8, DEEPEST_LIKENESS = 12 };
enum { MOST_PARTS_MOVED = 160 }; // by the blocks of a launch: each has its own transposition, and its room on the stack

static bool changes(const ir_value *value, const void *inner) {
    return table_find(inner, &value->id, sizeof value->id);
}

static void note_changing(const cpu_emitter *e, table *inner, const ir_value *value) {
    *table_slot(e->memory, inner, &value->id, sizeof value->id) = inner;
}

static bool may_leave_early(const ir_value *op, void *context) {
    (void)context;
    return op->op == IR_UNTIL && (op->operands[0]->op != IR_LT || op->operands[0]->operands[0]->op != IR_LEAST);
}

// Only a failure may leave stores behind.
static bool can_be_moved(const cpu_emitter *e, const ir_block *body, const ir_value *op) {
    if ((op->op != IR_LOAD && op->op != IR_STORE) || op->array->space != IR_SPACE_BUFFER) return false;
    if (op->op == IR_STORE && ir_any(body, may_leave_early, NULL)) return false;
    return !e->is_written[op->array->id] || ir_is_lone_access(body, op);
}

// Only an access that runs in every trip is known to be inside its array in the trips ahead.
ir_list cpu_find_columns(const cpu_emitter *e, const ir_value *loop) {
    ir_list found = {0};
    const ir_value *count = loop->operands[0];
    if (!cpu_can_permute(e) || cpu_varies(e, count) || (ir_is_const(count) && count->constant.i < FEWEST_TRIPS))
        return found;
    const ir_block *body = loop->blocks[0];
    table inner = {0};
    VEC_EACH (arg, body->args) note_changing(e, &inner, *arg);
    VEC_EACH (item, body->code) {
        ir_value *op = *item;
        note_changing(e, &inner, op);
        VEC_EACH (result, op->results) note_changing(e, &inner, *result);
        if (ir_has_array(op->op) && ir_follows_trip(op->operands[0], (ir_trip_query){changes, &inner, false, false})
            && ir_has_stride(e->varies, op->operands[0]) && found.count < MOST_BLOCKS && can_be_moved(e, body, op))
            VEC_PUSH(e->memory, &found, op);
    }
    return found;
}

static bool are_alike(LLVMValueRef x, LLVMValueRef y, int depth) {
    if (x == y) return true;
    if (!x || !y || depth == DEEPEST_LIKENESS || !LLVMIsAInstruction(x) || !LLVMIsAInstruction(y)) return false;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(x);
    bool is_splat = opcode == LLVMShuffleVector && LLVMIsAInsertElementInst(LLVMGetOperand(x, 0));
    if (opcode != LLVMGetInstructionOpcode(y) || !(LLVMIsABinaryOperator(x) || opcode == LLVMInsertElement || is_splat))
        return false;
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(x); i++)
        if (!are_alike(LLVMGetOperand(x, i), LLVMGetOperand(y, i), depth + 1)) return false;
    return true;
}

// The first part that walks the same rows, as those of several rows of a product do.
static unsigned first_alike(const cpu_emitter *e, const ir_value *load, unsigned part) {
    unsigned first = 0;
    while (first < part
           && (e->mask.parts[part]
               || !are_alike(cpu_vector(e, load->operands[0], first), cpu_vector(e, load->operands[0], part), 0)))
        first++;
    return first;
}

static LLVMValueRef new_block(const cpu_emitter *e, LLVMTypeRef vector) {
    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->b);
    LLVMPositionBuilderBefore(e->b, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(e->function)));
    LLVMValueRef block = LLVMBuildAlloca(e->b, LLVMArrayType2(vector, (uint64_t)e->parts * e->lanes), "");
    LLVMPositionBuilderAtEnd(e->b, here);
    return block;
}

static LLVMValueRef place_in(const cpu_emitter *e, LLVMValueRef block, LLVMTypeRef vector, LLVMValueRef number) {
    return LLVMBuildGEP2(e->b, vector, block, &number, 1, "");
}

// Which words of a row's stretch belong to so many trips.
static LLVMValueRef words_of_trips(const cpu_emitter *e, const cpu_access *access, LLVMValueRef trips) {
    unsigned count = e->lanes * cpu_words_packed(access->word_bytes);
    LLVMValueRef words = cpu_splat(e, LLVMBuildMul(e->b, trips, cpu_i32(e, access->words), ""), count);
    return LLVMBuildICmp(e->b, LLVMIntSLT, cpu_iota(e, cpu_int_type(e, 32), count), words, "");
}

static LLVMTypeRef stretch_type(const cpu_emitter *e, const cpu_access *access) {
    return LLVMVectorType(cpu_int_type(e, 8 * access->word_bytes * cpu_words_packed(access->word_bytes)), e->lanes);
}

// An idle lane takes the array's first records, of which there are enough since some lane is active.
// The processor does not fetch ahead for so many streams of masked loads.
static void fill_block(cpu_emitter *e, const ir_value *load, LLVMValueRef block, LLVMValueRef trips) {
    for (unsigned part = 0; part < e->parts; part++) {
        if (first_alike(e, load, part) < part) continue;
        cpu_access access = cpu_access_of(e, load, part);
        LLVMValueRef rows[CPU_MOST_LANES], is_due = words_of_trips(e, &access, trips);
        cpu_find_records(e, &access, NULL, rows);
        for (unsigned lane = 0; lane < e->lanes; lane++) {
            cpu_prefetch(e, cpu_byte_offset(e, rows[lane], CPU_CACHE_LINE), true);
            LLVMValueRef words =
                cpu_load_words(e, &access, rows[lane], (size_t)e->lanes * cpu_words_packed(access.word_bytes), is_due);
            rows[lane] = LLVMBuildBitCast(e->b, words, stretch_type(e, &access), "");
        }
        cpu_deinterleave(e, rows, e->lanes);
        for (unsigned i = 0; i < e->lanes; i++)
            cpu_store(e, rows[i], place_in(e, block, LLVMTypeOf(rows[i]), cpu_i32(e, part * e->lanes + i)));
    }
}

// An idle lane stores into the slack of the scratch memory.
static void empty_block(cpu_emitter *e, const ir_value *store, LLVMValueRef block, LLVMValueRef phase) {
    for (unsigned part = 0; part < e->parts; part++) {
        cpu_access access = cpu_access_of(e, store, part);
        LLVMTypeRef vector = LLVMVectorType(access.word, e->lanes);
        LLVMValueRef rows[CPU_MOST_LANES], ends[CPU_MOST_LANES], back = LLVMBuildNeg(e->b, phase, "");
        LLVMValueRef is_due = words_of_trips(e, &access, LLVMBuildAdd(e->b, phase, cpu_i32(e, 1), ""));
        for (unsigned i = 0; i < e->lanes; i++)
            rows[i] = cpu_load(e, vector, place_in(e, block, vector, cpu_i32(e, part * e->lanes + i)));
        cpu_interleave(e, rows, e->lanes);
        cpu_find_records(e, &access, cpu_byte_offset(e, e->scratch, CPU_SLOT_BYTES), ends);
        for (unsigned lane = 0; lane < e->lanes; lane++) {
            access.base = ends[lane];
            cpu_store_where(e, rows[lane], cpu_record_at(e, &access, back), is_due);
        }
    }
}

static bool suits_blocks(const cpu_emitter *e, const ir_value *op, const cpu_access *access) {
    if (access->word_bytes < 4 && (op->op == IR_STORE || access->words > 1)) return false;
    cpu_span span;
    return !access->index.is_near && !access->index.likely && cpu_masks_words(e, access) && access->words <= MOST_WORDS
           && e->lanes % access->words == 0 && !cpu_is_flat(e, &access->index) && !cpu_find_span(e, access, &span);
}

typedef struct {
    LLVMTypeRef vector;
    LLVMValueRef block, here;       // the words of this trip in it, for part 0
    LLVMValueRef phase, trips_left; // I32s; this trip is among those left, of which at most a block's worth count
    unsigned words, word_bytes;
} column;

static bool begin_column(cpu_emitter *e, const ir_value *op, column *self) {
    const ir_value *loop = e->values[op->id].walker;
    e->values[op->id].walker = NULL;
    if (!loop || e->is_rare || e->agreeing || e->column_blocks == MOST_BLOCKS) return false;
    if (e->column_parts + e->parts > MOST_PARTS_MOVED) return false;
    cpu_access access = cpu_access_of(e, op, 0);
    if (!suits_blocks(e, op, &access)) return false;
    e->column_blocks++;
    e->column_parts += e->parts;
    unsigned packed = cpu_words_packed(access.word_bytes), trips = e->lanes * packed / access.words;
    LLVMTypeRef vector = stretch_type(e, &access), narrow = cpu_int_type(e, 32);
    LLVMValueRef block = new_block(e, vector), trip = cpu_scalar(e, loop->blocks[0]->args.items[0]);
    LLVMValueRef phase = LLVMBuildAnd(e->b, LLVMBuildTruncOrBitCast(e->b, trip, narrow, ""), cpu_i32(e, trips - 1), "");
    LLVMValueRef word = LLVMBuildMul(e->b, phase, cpu_i32(e, access.words), "");
    LLVMValueRef bounds[] = {LLVMBuildSub(e->b, cpu_scalar(e, loop->operands[0]), trip, ""), cpu_int_like(trip, trips)};
    *self = (column){vector,
                     block,
                     place_in(e, block, vector, LLVMBuildUDiv(e->b, word, cpu_i32(e, packed), "")),
                     phase,
                     LLVMBuildTruncOrBitCast(e->b, cpu_overloaded(e, "llvm.smin", bounds, 2), narrow, ""),
                     access.words,
                     access.word_bytes};
    return true;
}

static LLVMValueRef word_in(const cpu_emitter *e, const column *self, unsigned part, unsigned word) {
    return place_in(e, self->here, self->vector, cpu_i32(e, part * e->lanes + word));
}

static LLVMValueRef load_word(const cpu_emitter *e, const column *self, unsigned part, unsigned word) {
    LLVMValueRef words = cpu_load(e, self->vector, word_in(e, self, part, word));
    if (self->word_bytes >= 4) return words;
    unsigned bits = 8 * self->word_bytes;
    LLVMValueRef shift = LLVMBuildAnd(e->b, LLVMBuildMul(e->b, self->phase, cpu_i32(e, bits), ""), cpu_i32(e, 31), "");
    words = LLVMBuildLShr(e->b, words, cpu_splat(e, shift, e->lanes), "");
    return LLVMBuildTrunc(e->b, words, cpu_like(words, cpu_int_type(e, bits)), "");
}

LLVMValueRef *cpu_load_column(cpu_emitter *e, const ir_value *load) {
    column self;
    if (!begin_column(e, load, &self)) return NULL;
    cpu_branch branch = cpu_fork(e, LLVMBuildIsNull(e->b, self.phase, ""), CPU_EITHER);
    fill_block(e, load, self.block, self.trips_left);
    cpu_join(e, &branch);
    LLVMValueRef *words = NEW_ARRAY(e->memory, LLVMValueRef, (size_t)e->parts * self.words);
    for (unsigned part = 0; part < e->parts; part++)
        for (unsigned word = 0, own = first_alike(e, load, part); word < self.words; word++)
            words[part * self.words + word] = load_word(e, &self, own, word);
    return words;
}

bool cpu_store_column(cpu_emitter *e, const ir_value *store) {
    column self;
    if (!begin_column(e, store, &self)) return false;
    for (unsigned part = 0; part < e->parts; part++) {
        const LLVMValueRef *words = cpu_words_to_store(e, store, part);
        for (unsigned word = 0; word < self.words; word++) cpu_store(e, words[word], word_in(e, &self, part, word));
    }
    LLVMValueRef is_full = LLVMBuildICmp(e->b, LLVMIntEQ, self.phase, cpu_i32(e, e->lanes / self.words - 1), "");
    LLVMValueRef is_last = LLVMBuildICmp(e->b, LLVMIntEQ, self.trips_left, cpu_i32(e, 1), "");
    cpu_branch branch = cpu_fork(e, LLVMBuildOr(e->b, is_full, is_last, ""), CPU_EITHER);
    empty_block(e, store, self.block, self.phase);
    cpu_join(e, &branch);
    return true;
}
