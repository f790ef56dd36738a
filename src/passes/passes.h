// passes.h: rewrites that keep every bit and every first failure. Each makes a new function in `memory`, which shares
// its sites, layouts and tables with the old one. They work at both levels of the IR.
#pragma once

#include "analysis/facts.h"

// Simplifies, promotes and prunes.
ir_function *ir_optimize(arena *memory, const ir_function *function);

// Folds, shares equal values, hoists them out of loops, unrolls short loops and flattens small ifs. Leaves dead ops.
ir_function *ir_simplify(arena *memory, const ir_function *function);
// Turns local arrays that are indexed only by constants into values. Returns NULL if there is none.
ir_function *ir_promote(arena *memory, const ir_function *function);
// Drops what neither acts nor reaches a result.
ir_function *ir_prune(arena *memory, const ir_function *function);
// A plain copy that shares only texts.
ir_function *ir_keep(arena *memory, const ir_function *function);

// Drops the checks and clamps that the facts prove idle, and narrows what they prove to fit in 32 bits.
// Sets the `index` of each loop to whether it is brief, and the `is_inside` of each access.
ir_function *ir_specialize(arena *memory, const ir_function *function, const ir_fact *facts);
