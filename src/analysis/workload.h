// workload.h: the cost of one element once its params and extents are known, for choices that are made at every run.
#pragma once

#include "ir/ir.h"

enum { IR_DEEPEST_COUNT = 6 }; // ops between a loop's count and what it is worked out from

typedef struct ir_workload ir_workload;
struct ir_workload {
    double straight;       // the cost outside its loops
    const ir_value *count; // of the loop whose block it is
    bool may_exit;
    VEC(ir_workload *) loops;
};

ir_workload *ir_workload_new(arena *memory, const ir_block *block);

// Gives the value of an op without operands, or returns false if it is not the same for all elements.
typedef bool ir_oracle(const ir_value *query, void *context, ir_scalar *value);
// In the units of cost.h. It takes time only for each loop.
double ir_workload_ops(const ir_workload *self, ir_oracle *ask, void *context);
