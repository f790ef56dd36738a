// promote.c: replaces the records of local arrays with SSA values, where every index is a constant.
// A region that stores to such a cell gains a result for it, and a loop carries it. ir_prune() drops the idle ones.
#include "passes/passes.h"
#include "passes/rewrite.h"

// A longer array is better left in memory than carried through loops.
enum { LONGEST_PROMOTED = 256 };

typedef VEC(uint32_t) cell_list;

typedef struct {
    arena *memory;
    bool *stays;           // per array
    uint32_t *first_cells; // per array
    ir_value **cells;      // the value that each holds here
    uint32_t *stamps, stamp;
    cell_list stored;
} promotion;

static bool pin_if_stored(const ir_value *op, void *context) {
    promotion *self = context;
    if (op->op == IR_STORE) self->stays[op->array->id] = true;
    return false;
}

static bool find_arrays_that_stay(const ir_value *op, void *context) {
    promotion *self = context;
    if (ir_has_array(op->op) && !(ir_is_const(op->operands[0]) && op->operands[0]->constant.u < op->array->length))
        self->stays[op->array->id] = true;
    if (op->op == IR_LOOP) {
        // An until leaves with the values that were carried into the trip, which would lose a store before it.
        ir_block head = *op->blocks[0];
        while (head.code.count && head.code.items[head.code.count - 1]->op != IR_UNTIL) head.code.count--;
        ir_any(&head, pin_if_stored, self);
    }
    return false;
}

static bool is_promoted(const promotion *self, const ir_value *op) {
    return ir_has_array(op->op) && !self->stays[op->array->id];
}

static uint32_t cell_of(const promotion *self, const ir_value *access) {
    return self->first_cells[access->array->id] + (uint32_t)access->operands[0]->constant.u;
}

static bool note_store(const ir_value *op, void *context) {
    promotion *self = context;
    if (op->op != IR_STORE || !is_promoted(self, op) || self->stamps[cell_of(self, op)] == self->stamp) return false;
    self->stamps[cell_of(self, op)] = self->stamp;
    VEC_PUSH(self->memory, &self->stored, cell_of(self, op));
    return false;
}

static cell_list cells_stored_in(promotion *self, const ir_value *region) {
    self->stamp++;
    self->stored = (cell_list){0};
    for (size_t i = 0; i < 2 && region->blocks[i]; i++) ir_any(region->blocks[i], note_store, self);
    return self->stored;
}

static void set_cells(promotion *self, cell_list cells, ir_value *const *values) {
    for (size_t i = 0; i < cells.count; i++) self->cells[cells.items[i]] = values[i];
}

static void promote_region(rewriter *r, const ir_value *op) {
    promotion *self = r->context;
    cell_list cells = cells_stored_in(self, op);
    bool outlives = op->op != IR_FOREACH; // whose locals are each element's own
    ir_value **before = NEW_ARRAY(self->memory, ir_value *, cells.count);
    ir_region region = rewrite_open(r, op);
    for (size_t i = 0; i < cells.count; i++) {
        before[i] = self->cells[cells.items[i]];
        if (op->op == IR_LOOP) self->cells[cells.items[i]] = ir_carry(r->b, region, before[i]);
    }
    for (size_t arm = 0; arm < 2 && op->blocks[arm]; arm++) {
        if (arm) ir_else(r->b, region);
        rewrite_block(r, op->blocks[arm]);
        for (size_t i = 0; outlives && i < cells.count; i++) ir_yield(r->b, self->cells[cells.items[i]]);
        set_cells(self, cells, before);
    }
    ir_value **results = rewrite_close(r, op, region);
    if (outlives && cells.count) set_cells(self, cells, results + op->results.count);
}

static bool promote_op(rewriter *r, const ir_value *op) {
    promotion *self = r->context;
    if (op->blocks[0])
        promote_region(r, op);
    else if (!is_promoted(self, op))
        return false;
    else if (op->op == IR_LOAD)
        rewrite_set(r, op, self->cells[cell_of(self, op)]);
    else
        self->cells[cell_of(self, op)] = rewrite_get(r, op->operands[1]);
    return true;
}

ir_function *ir_promote(arena *memory, const ir_function *function) {
    promotion self = {.memory = memory,
                      .stays = NEW_ARRAY(memory, bool, function->arrays.count),
                      .first_cells = NEW_ARRAY(memory, uint32_t, function->arrays.count)};
    ir_any(&function->body, find_arrays_that_stay, &self);
    ir_builder b = ir_builder_new(memory);
    ir_list cells = {0};
    VEC_EACH (item, function->arrays) {
        const ir_array *array = *item;
        self.stays[array->id] |= array->space != IR_SPACE_LOCAL || array->length > LONGEST_PROMOTED;
        if (self.stays[array->id]) continue;
        self.first_cells[array->id] = (uint32_t)cells.count;
        ir_value *unset = ir_int(&b, ir_stored_type(array->layout, 0), 0);
        for (size_t i = 0; i < array->length; i++) VEC_PUSH(memory, &cells, unset);
    }
    if (!cells.count) return NULL;
    self.cells = cells.items;
    self.stamps = NEW_ARRAY(memory, uint32_t, cells.count);
    rewriter r = rewrite_begin(&b, function, promote_op, &self);
    return rewrite_whole(&r);
}
