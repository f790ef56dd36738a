// hoist.c: moves out of a foreach what is the same for all its elements, but more than ir_simplify() may move: loads,
// as of a total that scales a field, and whole ifs and loops, as in the sine of a param. Needs the checks lowered.
#include "analysis/cost.h"
#include "base/table.h"
#include "lower/variant.h"
#include "passes/rewrite.h"

enum { LEAST_GAIN = 8 }; // loads alone cost no more in the loop than the spills that would replace them

typedef struct {
    arena *memory;
    bool *stays;   // by id
    table written; // the buffers, by their numbers: several arrays may show one
} hoister;

static bool note_write(const ir_value *op, void *context) {
    hoister *self = context;
    if (ir_writes_array(op) && op->array->space == IR_SPACE_BUFFER)
        *table_slot(self->memory, &self->written, &op->array->index, sizeof op->array->index) = self;
    return false;
}

static bool may_change(const hoister *self, const ir_array *array) {
    if (array->space == IR_SPACE_BUFFER) return table_find(&self->written, &array->index, sizeof array->index);
    return array->space == IR_SPACE_LOCAL || array->space == IR_SPACE_SHARED;
}

static bool must_stay(const ir_value *op, void *context) {
    const hoister *self = context;
    bool stays = ir_ops[op->op].acts || op->op == IR_LEAST || (op->op == IR_LOAD && may_change(self, op->array));
    for (size_t i = 0; i < op->operand_count; i++) stays |= self->stays[op->operands[i]->id];
    for (size_t i = 0; i < 2 && op->blocks[i]; i++)
        VEC_EACH (yielded, op->blocks[i]->yields) stays |= self->stays[(*yielded)->id];
    return stays;
}

static bool ends_task(const ir_value *op, void *context) {
    (void)context;
    return op->op == IR_FAIL && op->index == IR_ENDS_TASK;
}

// Returns the work that each vector would be spared. Nothing guards what follows a failure that ends the task.
static uint64_t find_stayers(hoister *self, const ir_block *body) {
    uint64_t gain = 0;
    self->stays[body->args.items[0]->id] = true;
    bool may_have_ended = false;
    VEC_EACH (op, body->code) {
        may_have_ended = may_have_ended || ir_any_in(*op, ends_task, NULL);
        bool stays = self->stays[(*op)->id] = may_have_ended || ir_any_in(*op, must_stay, self);
        VEC_EACH (result, (*op)->results) self->stays[(*result)->id] = stays;
        if (!stays && (*op)->op != IR_LOAD) gain += ir_block_cost(&(ir_block){.code = {op, 1, 1}});
    }
    return gain;
}

// A load is sure to be inside its array only if some element would have made it.
static bool hoist_from(rewriter *r, const ir_value *op) {
    hoister *self = r->context;
    if (op->op != IR_FOREACH || op->rare || find_stayers(self, op->blocks[0]) < LEAST_GAIN) return false;
    ir_value **bounds = rewrite_operands(r, op);
    ir_region if_any = ir_begin_if(r->b, ir_binary(r->b, IR_LT, bounds[0], bounds[1]));
    VEC_EACH (inner, op->blocks[0]->code)
        if (!self->stays[(*inner)->id]) rewrite_copy(r, *inner);
    ir_region each = rewrite_open(r, op);
    VEC_EACH (inner, op->blocks[0]->code)
        if (self->stays[(*inner)->id]) rewrite_copy(r, *inner);
    rewrite_close(r, op, each);
    ir_end(r->b, if_any);
    return true;
}

ir_function *lower_hoist_shared_work(arena *memory, const ir_function *code) {
    hoister self = {.memory = memory, .stays = NEW_ARRAY(memory, bool, code->value_count)};
    ir_any(&code->body, note_write, &self);
    ir_builder b = ir_builder_new(memory);
    rewriter r = rewrite_begin(&b, code, hoist_from, &self);
    return rewrite_whole(&r);
}
