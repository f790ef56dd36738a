// fixed_loads.c: an integer that every trip of a loop loads from one place, such as the number of a thread's row, is
// loaded before the loop, so that the addresses made from it are seen to move along memory. Its check stays where it
// was, and the load is marked IR_GUARDED, for grid.c to test its index.
#include "lower/gpu/gpu.h"
#include "passes/passes.h"

enum { MOST_MOVED = 16 }; // each holds a register throughout its loop

static bool is_known(const rewriter *r, const ir_value *value) { return ir_is_const(value) || r->values[value->id]; }

static bool can_come_first(const rewriter *r, const ir_value *op) {
    for (size_t i = 0; i < op->operand_count; i++)
        if (!is_known(r, op->operands[i])) return false;
    if (op->op != IR_LOAD) return ir_is_pure(op->op);
    return ir_is_integer(op->type) && lower_only_reads(&r->source->body, op->array);
}

static bool move_loads(rewriter *r, const ir_value *op) {
    size_t *moved = r->context;
    if (op->op != IR_LOOP) return is_known(r, op);
    VEC_EACH (inner, op->blocks[0]->code) {
        if (*moved == MOST_MOVED || !can_come_first(r, *inner)) continue;
        rewrite_copy(r, *inner);
        if ((*inner)->op != IR_LOAD) continue;
        rewrite_get(r, *inner)->index = IR_GUARDED;
        ++*moved;
    }
    return false;
}

const ir_function *lower_hoist_fixed_loads(arena *memory, const ir_function *body) {
    ir_builder b = ir_builder_new(memory);
    size_t moved = 0;
    rewriter r = rewrite_begin(&b, body, move_loads, &moved);
    const ir_function *made = rewrite_whole(&r);
    return moved ? ir_optimize(memory, made) : body;
}
