// optimize.c: the order of the passes.
#include "passes/passes.h"

ir_function *ir_optimize(arena *memory, const ir_function *function) {
    arena *scratch = arena_new(memory);
    const ir_function *simple = ir_simplify(scratch, function); // first: unrolling makes indices constant
    const ir_function *promoted = ir_promote(scratch, simple);
    if (promoted) simple = ir_simplify(scratch, ir_prune(scratch, promoted)); // what was stored may be a constant
    ir_function *pruned = ir_prune(memory, simple);
    arena_free(scratch);
    return pruned;
}
