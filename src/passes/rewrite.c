// rewrite.c: the copy that passes are built on.
#include "passes/rewrite.h"

rewriter rewrite_begin(ir_builder *b, const ir_function *source, rewrite_hook *hook, void *context) {
    return (rewriter){.b = b,
                      .source = source,
                      .hook = hook,
                      .context = context,
                      .values = NEW_ARRAY(b->memory, ir_value *, source->value_count),
                      .arrays = NEW_ARRAY(b->memory, const ir_array *, source->arrays.count)};
}

ir_value *rewrite_get(rewriter *r, const ir_value *old) {
    if (ir_is_const(old) && !r->values[old->id]) r->values[old->id] = ir_const(r->b, old->type, old->constant);
    return r->values[old->id];
}

static ir_value **get_operands(rewriter *r, const ir_value *op, ir_value **operands) {
    for (size_t i = 0; i < op->operand_count; i++) operands[i] = rewrite_get(r, op->operands[i]);
    return operands;
}

ir_value **rewrite_operands(rewriter *r, const ir_value *op) {
    return get_operands(r, op, NEW_ARRAY(r->b->memory, ir_value *, op->operand_count));
}

const ir_array *rewrite_array(rewriter *r, const ir_array *old) {
    if (!r->arrays[old->id]) r->arrays[old->id] = ir_array_new(r->b, *old);
    return r->arrays[old->id];
}

bool rewrite_set_all(rewriter *r, ir_list old, ir_value *const *values) {
    for (size_t i = 0; i < old.count; i++) rewrite_set(r, old.items[i], values[i]);
    return true;
}

ir_value *rewrite_with(rewriter *r, const ir_value *op, ir_value *const *operands) {
    ir_value shape = *op;
    if (ir_has_array(op->op)) shape.array = rewrite_array(r, op->array);
    ir_value *copy = ir_emit(r->b, shape, operands, op->operand_count);
    rewrite_set_all(r, op->results, copy->results.items);
    rewrite_set(r, op, copy);
    return copy;
}

ir_region rewrite_open(rewriter *r, const ir_value *op) { return rewrite_open_with(r, op, rewrite_operands(r, op)); }

ir_region rewrite_open_with(rewriter *r, const ir_value *op, ir_value *const *operands) {
    ir_region region = op->op == IR_IF     ? ir_begin_if(r->b, operands[0])
                       : op->op == IR_LOOP ? ir_begin_loop(r->b, operands[0])
                                           : ir_begin_foreach(r->b, operands[0], operands[1]);
    region.op->rare = op->rare;
    region.op->is_in_row = op->is_in_row;
    region.op->index = op->index;
    region.op->part = op->part;
    for (size_t i = 1; op->op == IR_LOOP && i < op->operand_count; i++) ir_carry(r->b, region, operands[i]);
    rewrite_set_all(r, op->blocks[0]->args, r->b->block->args.items);
    return region;
}

ir_region rewrite_open_trips(rewriter *r, const ir_value *loop, ir_value *first, ir_value *count,
                             ir_value *const *carried) {
    ir_list args = loop->blocks[0]->args;
    ir_region trips = ir_begin_loop(r->b, count);
    rewrite_set(r, args.items[0],
                ir_binary(r->b, IR_ADD, first, ir_convert(r->b, first->type, ir_region_index(trips))));
    for (size_t i = 1; i < args.count; i++) rewrite_set(r, args.items[i], ir_carry(r->b, trips, carried[i - 1]));
    return trips;
}

void rewrite_block(rewriter *r, const ir_block *block) {
    rewrite_code(r, block);
    VEC_EACH (yielded, block->yields) ir_yield(r->b, rewrite_get(r, *yielded));
}

ir_value **rewrite_close(rewriter *r, const ir_value *op, ir_region region) {
    ir_value **results = ir_end(r->b, region);
    rewrite_set_all(r, op->results, results);
    return results;
}

void rewrite_copy(rewriter *r, const ir_value *op) {
    if (!op->blocks[0]) {
        ir_value *few[4]; // most ops need no list in the arena, where it would last as long as the copy
        rewrite_with(r, op, op->operand_count <= COUNT_OF(few) ? get_operands(r, op, few) : rewrite_operands(r, op));
        return;
    }
    ir_region region = rewrite_open(r, op);
    rewrite_block(r, op->blocks[0]);
    if (op->op == IR_IF) {
        ir_else(r->b, region);
        rewrite_block(r, op->blocks[1]);
    }
    rewrite_close(r, op, region);
}

void rewrite_op(rewriter *r, const ir_value *op) {
    if (!r->hook || !r->hook(r, op)) rewrite_copy(r, op);
}

void rewrite_code(rewriter *r, const ir_block *block) {
    VEC_EACH (op, block->code) rewrite_op(r, *op);
}

ir_list rewrite_call(rewriter *r, ir_value *const *args) {
    const ir_block *body = &r->source->body;
    rewrite_set_all(r, body->args, args);
    rewrite_code(r, body);
    ir_list results = {0};
    VEC_EACH (yielded, body->yields) VEC_PUSH(r->b->memory, &results, rewrite_get(r, *yielded));
    return results;
}

ir_function *rewrite_whole(rewriter *r) {
    VEC_EACH (arg, r->source->body.args) rewrite_set(r, *arg, ir_arg(r->b, (*arg)->type));
    rewrite_block(r, &r->source->body);
    return r->b->function;
}

void rewrite_as_is(rewriter *r, const ir_value *op) {
    rewriter plain = *r;
    plain.hook = NULL;
    rewrite_copy(&plain, op);
}

rewriter rewrite_fork(const rewriter *r) {
    rewriter fork = *r;
    fork.values = COPY_ARRAY(r->b->memory, ir_value *, r->values, r->source->value_count);
    return fork;
}
