// join_records.c: the grid language has no structs, so people write x[3 * i], x[3 * i + 1] and x[3 * i + 2]. Such
// accesses become those of one record, which vectors move whole: its loads come first, and one store last.
#include "base/table.h"
#include "lower/variant.h"
#include "passes/rewrite.h"

enum { LONGEST_RECORD = 64 };

typedef struct {
    const ir_array *array;
    const ir_block *block;
    const ir_value *number; // of the record
    uint64_t size;
} record_key;

typedef struct {
    record_key key;
    uint64_t touched, stored; // a bit for each part
    const ir_value *last_store;
    const ir_array *records;
    ir_value *parts[LONGEST_RECORD]; // as last stored
} record;

typedef struct {
    arena *memory;
    table by_key;
    record **record_of;            // by the id of an access
    bool *is_written, *is_refused; // per array
    const record **latest;         // per array
} finder;

static uint64_t part_of(const ir_value *access) {
    const ir_value *index = access->operands[0];
    return index->op == IR_ADD && ir_is_const(index->operands[1]) ? index->operands[1]->constant.u : 0;
}

static record *find_record(finder *self, const ir_block *block, const ir_value *access) {
    const ir_value *start = part_of(access) ? access->operands[0]->operands[0] : access->operands[0];
    if ((access->op != IR_LOAD && access->op != IR_STORE) || start->op != IR_MUL || !ir_is_const(start->operands[1]))
        return NULL;
    record_key key = {access->array, block, start->operands[0], start->operands[1]->constant.u};
    if (key.size > LONGEST_RECORD || part_of(access) >= key.size) return NULL;
    void **slot = table_slot(self->memory, &self->by_key, &key, sizeof key);
    if (!*slot) *slot = COPY_ARRAY(self->memory, record, &(record){.key = key}, 1);
    return *slot;
}

static bool is_whole(const record *found) { return (uint64_t)__builtin_popcountll(found->stored) == found->key.size; }

// A slice that is written must be all one record in a thread, since that moves its stores past everything else.
static void note_access(finder *self, const ir_block *block, const ir_value *access) {
    uint32_t id = access->array->id;
    record *found = self->record_of[access->id] = find_record(self, block, access);
    if (found) found->touched |= (uint64_t)1 << part_of(access);
    if (found && access->op == IR_STORE) found->stored |= (uint64_t)1 << part_of(access), found->last_store = access;
    self->is_written[id] |= access->op != IR_LOAD;
    self->is_refused[id] |= !found || (self->latest[id] && self->latest[id] != found);
    self->latest[id] = found;
}

static void find_records(finder *self, const ir_block *block) {
    VEC_EACH (item, block->code) {
        const ir_value *op = *item;
        if (ir_has_array(op->op) && op->array->space == IR_SPACE_BUFFER) note_access(self, block, op);
        for (size_t i = 0; i < 2 && op->blocks[i]; i++) find_records(self, op->blocks[i]);
    }
}

// Vectors load a record from end to end, so both must be known to be inside the slice.
static bool is_taken(const finder *self, const record *found) {
    uint32_t id = found->key.array->id;
    if (self->is_written[id]) return !self->is_refused[id] && is_whole(found);
    return found->key.size > 1 && (found->touched & 1) && found->touched >> (found->key.size - 1);
}

static const ir_array *array_of_records(ir_builder *b, record_key key) {
    ir_storage storages[LONGEST_RECORD];
    for (size_t i = 0; i < key.size; i++) storages[i] = key.array->layout.parts[0].storage;
    ir_array shape = *key.array;
    shape.layout = ir_layout_new(b->memory, storages, key.size);
    return ir_array_new(b, shape);
}

static bool access_record(rewriter *r, const ir_value *op) {
    const finder *self = r->context;
    record *found = self->record_of[op->id];
    if (!found || !is_taken(self, found)) return false;
    if (!found->records) found->records = array_of_records(r->b, found->key);
    ir_value *operands[1 + LONGEST_RECORD] = {rewrite_get(r, found->key.number)}, **part = &found->parts[part_of(op)];
    if (op->op == IR_LOAD) {
        ir_value shape = {.op = IR_LOAD,
                          .type = op->type,
                          .index = op->index,
                          .part = (uint32_t)part_of(op),
                          .array = found->records};
        return rewrite_set(r, op, *part ? *part : ir_emit(r->b, shape, operands, 1));
    }
    *part = rewrite_get(r, op->operands[1]);
    for (size_t i = 0; i < found->key.size; i++) operands[i + 1] = found->parts[i];
    if (op == found->last_store)
        ir_emit(r->b, (ir_value){.op = IR_STORE, .array = found->records}, operands, found->key.size + 1);
    return true;
}

ir_function *lower_join_records(arena *memory, const ir_function *code) {
    size_t arrays = code->arrays.count;
    finder self = {.memory = memory,
                   .record_of = NEW_ARRAY(memory, record *, code->value_count),
                   .is_written = NEW_ARRAY(memory, bool, arrays),
                   .is_refused = NEW_ARRAY(memory, bool, arrays),
                   .latest = NEW_ARRAY(memory, const record *, arrays)};
    find_records(&self, &code->body);
    ir_builder b = ir_builder_new(memory);
    rewriter r = rewrite_begin(&b, code, access_record, &self);
    return rewrite_whole(&r);
}
