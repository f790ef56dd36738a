// rearrange.c: where a group's lanes load from far apart in a shared array, as in a transpose or a bit reversal, a
// foreach of its own first copies the array into the lanes' order. With only constants for addresses and no mask,
// that copy compiles to shuffles, and the load to a plain one.
#include "analysis/lanes.h"
#include "lower/variant.h"
#include "passes/rewrite.h"

enum { MOST_COPIED = 8192 }; // by one launch

typedef struct {
    rewriter *r;
    const ir_value *foreach;
    ir_lanes lanes;
    const ir_array **copies; // by the id of the load
    size_t copied;
} rearranger;

static bool writes_array(const ir_value *op, void *array) { return ir_writes_array(op) && op->array == array; }

static bool copy_ahead(const ir_value *op, void *context) {
    rearranger *self = context;
    ir_builder *b = self->r->b;
    uint32_t count = (uint32_t)self->lanes.count;
    if (self->copied + count > MOST_COPIED || !ir_lanes_spread(&self->lanes, op) || op->array->layout.bytes < 4
        || ir_any(self->foreach->blocks[0], writes_array, (void *)op->array))
        return false;
    ir_scalar *places = COPY_ARRAY(b->memory, ir_scalar, ir_lanes_evaluate(&self->lanes, op->operands[0]), count);
    for (uint32_t lane = 0; lane < count; lane++) places[lane].u = MIN(places[lane].u, op->array->length - 1);
    self->copied += count;
    self->copies[op->id] = ir_shared(b, op->array->layout, count);
    ir_region each = ir_begin_foreach(b, ir_i32(b, 0), ir_i32(b, count));
    ir_value *place = ir_load(b, ir_table(b, IR_I32, places, count), ir_region_index(each), 0);
    ir_store(b, self->copies[op->id], ir_region_index(each), ir_load(b, rewrite_array(self->r, op->array), place, 0));
    ir_end(b, each);
    return false;
}

static bool rearrange_op(rewriter *r, const ir_value *op) {
    rearranger *self = r->context;
    if (op->op == IR_FOREACH) {
        self->foreach = op;
        self->lanes = ir_lanes_of(r->b->memory, op);
        ir_any(op->blocks[0], copy_ahead, self);
    }
    if (!self->copies[op->id]) return false;
    ir_value *lane = rewrite_get(r, self->foreach->blocks[0]->args.items[0]);
    return rewrite_set(r, op, ir_load(r->b, self->copies[op->id], lane, 0));
}

ir_function *lower_rearrange(arena *memory, const ir_function *code) {
    ir_builder b = ir_builder_new(memory);
    rearranger self = {.copies = NEW_ARRAY(memory, const ir_array *, code->value_count)};
    rewriter r = rewrite_begin(&b, code, rearrange_op, &self);
    self.r = &r;
    return rewrite_whole(&r);
}
