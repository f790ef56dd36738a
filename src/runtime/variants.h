// variants.h: the compiled forms of one launch, each valid wherever the facts that it was made for hold.
#pragma once

#include "lower/lower.h"
#include "runtime/session.h"

typedef struct {
    const ir_fact *facts;
    lower_checking checking;
    VEC(ir_failure) sites; // by number: a failure at each check that is left, without its element
    bool has_wide_indices; // into a buffer
    bool has_long_loops;
    const program *compiled;
} variant;

typedef struct {
    arena *memory;
    const lower_step *step;
    const lower_launch *launch;
    const runtime_device *place;
    lower_checking checking;
    VEC(variant *) known;
    interval *intervals; // room for the analysis
    ir_fact *facts;
} variant_set;

// Analyses the launch for these params, and compiles if no known variant serves. NULL after reporting why.
const variant *variant_choose(session *owner, variant_set *set, const ir_scalar *params, diag_list *diags);
