// batch.h: the jobs that wait in a queue, as a graph plus the buffers and sizes of this run.
// Its arrays are reused from batch to batch, so a steady frame allocates nothing here.
#pragma once

#include "ir/machine.h"
#include "plan/graph.h"
#include "runtime/queue.h"

typedef struct {
    arena *memory;
    plan_graph graph;
    VEC(buffer *) buffers;  // per field; one reference each
    VEC(ir_extent) extents; // per extent of the graph
    VEC(int64_t) frames;    // per node
    VEC(uint64_t) signature;
} batch;

void batch_add(batch *self, const job *work);
// Completes the graph, and gives it a signature that is the same for two batches only if one plan serves both.
void batch_seal(batch *self);
void batch_clear(batch *self);

bool batch_copy(const batch *self, uint32_t from, uint32_t to, diag_list *diags); // between fields
// Points the ports of a node at host memory. A memory is given its own copy of what was bound to it.
bool batch_bind(const batch *self, const plan_node *node, arena *memory, ir_bindings *bindings, diag_list *diags);
bool batch_report_failure(const batch *self, const plan_node *node, const ir_failure *failure, diag_list *diags);
