// chain_model.h: the shape and the cost of a patch for some of a chain's stages.
#pragma once

#include "lower/gpu/patch.h"

typedef struct chain_model chain_model;

chain_model *chain_model_new(lowering *lowered, const plan_step *step);
const size_t *chain_model_last_readers(const chain_model *self); // per field, the last stage that reads it

// Returns the cost of a cell, which is infinite if the stages cannot be one launch. A stage alone is a plain map, with
// no rows, unless its loads would take longer than its bytes. The pass holds until the next try.
double chain_model_try(chain_model *self, size_t first, size_t count, patch_shape *pass);
