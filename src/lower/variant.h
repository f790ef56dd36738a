// variant.h: the passes that take a launch from what its mode wrote to what a back end compiles.
#pragma once

#include "lower/lower.h"

// Replaces checks and origins with flags, FAIL and LEAST, and fills in the variant's `checking` and `checks`.
// Loops must say whether they are brief. `guards_accesses` is for code whose indices are safe only once checked.
ir_function *lower_checks(arena *memory, const ir_function *code, bool guards_accesses, lower_variant *variant);

// Splits each foreach that holds barriers into one for each stretch between them.
ir_function *lower_split_at_barriers(arena *memory, const ir_function *code);
