// prune.c: keeps only what acts, what the function yields, and what those need. A store to a local or shared array
// counts only if something that is kept loads from that array. Results and carried values are dropped one by one.
#include "passes/passes.h"
#include "passes/rewrite.h"

typedef VEC(const ir_value *) op_list;

typedef struct {
    arena *memory;
    bool *live;
    const ir_value **parents; // the region that each op stands in
    op_list *stores;          // per array: those that wait for a load
    op_list work;
} liveness;

static void keep(liveness *self, const ir_value *value) {
    if (!value || self->live[value->id]) return;
    self->live[value->id] = true;
    VEC_PUSH(self->memory, &self->work, value);
}

static void find_roots(liveness *self, const ir_block *block, const ir_value *parent) {
    VEC_EACH (item, block->code) {
        const ir_value *op = *item;
        self->parents[op->id] = parent;
        if (op->op == IR_STORE && op->array->space != IR_SPACE_BUFFER)
            VEC_PUSH(self->memory, &self->stores[op->array->id], op);
        else if (ir_ops[op->op].acts)
            keep(self, op);
        for (size_t i = 0; i < 2 && op->blocks[i]; i++) find_roots(self, op->blocks[i], op);
    }
}

static void keep_carried(liveness *self, const ir_value *loop, size_t index) {
    keep(self, loop->operands[index + 1]);
    keep(self, loop->blocks[0]->args.items[index + 1]);
    keep(self, loop->blocks[0]->yields.items[index]);
}

static void keep_sources_of_member(liveness *self, const ir_value *member) {
    const ir_value *owner = member->owner;
    if (!owner) return;
    keep(self, owner);
    if (owner->op == IR_IF)
        for (size_t i = 0; i < 2; i++) keep(self, owner->blocks[i]->yields.items[member->index]);
    else if (owner->op == IR_EXCHANGE)
        keep(self, owner->operands[member->index + 1]);
    else if (member->op == IR_RESULT)
        keep_carried(self, owner, member->index);
    else if (owner->op == IR_LOOP && member->index > 0)
        keep_carried(self, owner, member->index - 1);
}

static void keep_needs(liveness *self, const ir_value *value) {
    if (value->op == IR_ARG || value->op == IR_RESULT) {
        keep_sources_of_member(self, value);
        return;
    }
    keep(self, self->parents[value->id]);
    size_t needed = value->op == IR_LOOP || value->op == IR_EXCHANGE ? 1 : value->operand_count;
    for (size_t i = 0; i < needed; i++) keep(self, value->operands[i]);
    if (value->op == IR_LOOP)
        VEC_EACH (op, value->blocks[0]->code)
            if ((*op)->op == IR_UNTIL) keep(self, *op);
    if (ir_has_array(value->op) && value->op != IR_STORE) {
        op_list *stores = &self->stores[value->array->id];
        while (stores->count) keep(self, stores->items[--stores->count]);
    }
}

// A loop's result is kept exactly when the value is carried.
static bool result_is_live(const liveness *self, const ir_value *op, size_t index) {
    return self->live[(op->op == IR_LOOP ? op->blocks[0]->args.items[index + 1] : op->results.items[index])->id];
}

static void set_live_results(rewriter *r, const ir_value *op, ir_value **results) {
    for (size_t i = 0; i < op->results.count; i++)
        if (result_is_live(r->context, op, i)) rewrite_set(r, op->results.items[i], *results++);
}

static void copy_live_block(rewriter *r, const ir_value *op, const ir_block *block) {
    rewrite_code(r, block);
    for (size_t i = 0; i < block->yields.count; i++)
        if (result_is_live(r->context, op, i)) ir_yield(r->b, rewrite_get(r, block->yields.items[i]));
}

static void copy_if(rewriter *r, const ir_value *op) {
    ir_region choice = rewrite_open(r, op);
    copy_live_block(r, op, op->blocks[0]);
    ir_else(r->b, choice);
    copy_live_block(r, op, op->blocks[1]);
    set_live_results(r, op, ir_end(r->b, choice));
}

static void copy_loop(rewriter *r, const ir_value *op) {
    ir_value **args = op->blocks[0]->args.items;
    ir_region loop = ir_begin_loop(r->b, rewrite_get(r, op->operands[0]));
    loop.op->index = op->index;
    loop.op->part = op->part;
    rewrite_set(r, args[0], ir_region_index(loop));
    for (size_t i = 0; i < op->results.count; i++)
        if (result_is_live(r->context, op, i))
            rewrite_set(r, args[i + 1], ir_carry(r->b, loop, rewrite_get(r, op->operands[i + 1])));
    copy_live_block(r, op, op->blocks[0]);
    set_live_results(r, op, ir_end(r->b, loop));
}

static void copy_exchange(rewriter *r, const ir_value *op) {
    ir_list values = {0};
    for (size_t i = 0; i < op->results.count; i++)
        if (result_is_live(r->context, op, i)) VEC_PUSH(r->b->memory, &values, rewrite_get(r, op->operands[i + 1]));
    set_live_results(r, op, ir_exchange(r->b, op->where, rewrite_get(r, op->operands[0]), values.items, values.count));
}

static bool prune_op(rewriter *r, const ir_value *op) {
    const liveness *self = r->context;
    if (!self->live[op->id]) return true;
    if (op->op == IR_IF) copy_if(r, op);
    if (op->op == IR_LOOP) copy_loop(r, op);
    if (op->op == IR_EXCHANGE) copy_exchange(r, op);
    return op->op == IR_IF || op->op == IR_LOOP || op->op == IR_EXCHANGE;
}

ir_function *ir_prune(arena *memory, const ir_function *function) {
    arena *scratch = arena_new(memory);
    liveness self = {.memory = scratch,
                     .live = NEW_ARRAY(scratch, bool, function->value_count),
                     .parents = NEW_ARRAY(scratch, const ir_value *, function->value_count),
                     .stores = NEW_ARRAY(scratch, op_list, function->arrays.count)};
    find_roots(&self, &function->body, NULL);
    VEC_EACH (yielded, function->body.yields) keep(&self, *yielded);
    while (self.work.count) keep_needs(&self, self.work.items[--self.work.count]);

    ir_builder b = ir_builder_new(memory);
    rewriter r = rewrite_begin(&b, function, prune_op, &self);
    ir_function *pruned = rewrite_whole(&r);
    arena_free(scratch);
    return pruned;
}
