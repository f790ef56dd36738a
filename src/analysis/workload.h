// workload.h: the cost of one element once its params and extents are known, for a choice that is made at every run.
#pragma once

#include "ir/ir.h"

typedef struct ir_workload ir_workload;
ir_workload *ir_workload_new(arena *memory, const ir_block *block);

// Gives the value of an op without operands, or returns false if it is not the same for all elements.
typedef bool ir_oracle(const ir_value *query, void *context, ir_scalar *value);
// In the units of cost.h. It takes time only for each loop.
double ir_workload_ops(const ir_workload *self, ir_oracle *ask, void *context);
