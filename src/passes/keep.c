// keep.c: a copy of a function that outlives the arenas it was built in.
#include "passes/passes.h"
#include "passes/rewrite.h"

static bool copy_site(rewriter *r, const ir_value *op) {
    if (op->op != IR_CHECK) return false;
    ir_value check = *op;
    check.site = COPY_ARRAY(r->b->memory, ir_site, op->site, 1);
    ir_emit(r->b, check, rewrite_operands(r, op), op->operand_count);
    return true;
}

ir_function *ir_keep(arena *memory, const ir_function *function) {
    ir_builder b = ir_builder_new(memory);
    rewriter r = rewrite_begin(&b, function, copy_site, NULL);
    VEC_EACH (old, function->arrays) {
        ir_array array = **old;
        array.layout.parts = COPY_ARRAY(memory, ir_part, array.layout.parts, array.layout.count);
        if (array.table) array.table = COPY_ARRAY(memory, ir_scalar, array.table, array.length);
        r.arrays[array.id] = ir_array_new(&b, array);
    }
    return rewrite_whole(&r);
}
