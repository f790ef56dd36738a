// waits.c: where a workgroup has to wait between its foreach regions. A barrier goes just before the first op that may
// touch what has been stored since the last one, or store to what has been loaded.
#include "backend/gpu/print/printer.h"

#include <string.h>

enum { LOADED = 1, STORED = 2 };
typedef uint8_t access_set; // one for each shared array or buffer, at the id of the first array over it

typedef struct {
    arena *memory;
    size_t count;
    uint32_t *place_of; // by the id of an array
    bool *waits;
    access_set *own; // room for those of one op
} finder;

static access_set *copy_of(const finder *self, const access_set *accesses) {
    return COPY_ARRAY(self->memory, access_set, accesses, self->count);
}

static void join(const finder *self, access_set *into, const access_set *more) {
    for (size_t i = 0; i < self->count; i++) into[i] |= more[i];
}

static bool is_common(const ir_value *op) {
    return ir_has_array(op->op) && (op->array->space == IR_SPACE_SHARED || op->array->space == IR_SPACE_BUFFER);
}

static bool note_access(const ir_value *op, void *context) {
    const finder *self = context;
    if (is_common(op)) self->own[self->place_of[op->array->id]] |= op->op == IR_LOAD ? LOADED : STORED;
    return false;
}

static void find_own(finder *self, const ir_value *op) {
    memset(self->own, 0, self->count);
    note_access(op, self);
    for (size_t i = 0; i < 2 && op->blocks[i]; i++) ir_any(op->blocks[i], note_access, self);
}

static void visit_whole(finder *self, const ir_value *op, access_set *pending) {
    find_own(self, op);
    for (size_t i = 0; i < self->count; i++)
        self->waits[op->id] |= pending[i] && self->own[i] && (pending[i] | self->own[i]) & STORED;
    if (self->waits[op->id]) memset(pending, 0, self->count);
    join(self, pending, self->own);
}

static void visit_block(finder *self, const ir_block *block, access_set *pending);

static void visit_if(finder *self, const ir_value *op, access_set *pending) {
    access_set *otherwise = copy_of(self, pending);
    visit_block(self, op->blocks[0], pending);
    visit_block(self, op->blocks[1], otherwise);
    join(self, pending, otherwise);
}

// A second trip sees all that a later one could. The loop may end anywhere, so all its accesses are pending after it.
static void visit_loop(finder *self, const ir_value *op, access_set *pending) {
    access_set *inside = copy_of(self, pending);
    visit_block(self, op->blocks[0], inside);
    visit_block(self, op->blocks[0], inside);
    find_own(self, op);
    join(self, pending, self->own);
}

static bool holds_foreach(const ir_value *op) {
    return ir_contains(op->blocks[0], IR_FOREACH) || (op->blocks[1] && ir_contains(op->blocks[1], IR_FOREACH));
}

static void visit_block(finder *self, const ir_block *block, access_set *pending) {
    VEC_EACH (item, block->code) {
        const ir_value *op = *item;
        if (op->op == IR_BARRIER)
            memset(pending, 0, self->count);
        else if (op->op == IR_IF && holds_foreach(op))
            visit_if(self, op, pending);
        else if (op->op == IR_LOOP && holds_foreach(op))
            visit_loop(self, op, pending);
        else if (op->blocks[0] || is_common(op))
            visit_whole(self, op, pending);
    }
}

const bool *gpu_find_waits(arena *memory, const ir_function *code) {
    size_t count = code->arrays.count;
    finder self = {memory, count, NEW_ARRAY(memory, uint32_t, count), NEW_ARRAY(memory, bool, code->value_count),
                   NEW_ARRAY(memory, access_set, count)};
    table first_over = {0}; // by buffer
    VEC_EACH (item, code->arrays) {
        const ir_array *array = *item;
        if (array->space == IR_SPACE_BUFFER) {
            void **first = table_slot(memory, &first_over, &array->index, sizeof array->index);
            if (!*first) *first = (void *)array;
            array = *first;
        }
        self.place_of[(*item)->id] = array->id;
    }
    visit_block(&self, &code->body, NEW_ARRAY(memory, access_set, count));
    return self.waits;
}
