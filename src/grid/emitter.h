// emitter.h: turns checked terms into IR, with every helper inlined and nothing optimised.
// An integer ADD, SUB or MUL whose result the source can see gives the exact result, or a check has failed.
#pragma once

#include "grid/term.h"

typedef struct {
    ir_builder b;
    diag_list *diags;
    const grid_routine *kernel;
    bool has_host_rules;
    bool failed; // an error has been reported, and what is emitted from here on is thrown away
    size_t operations;
    uint32_t calls, depth; // how many helpers and terms are open
    uint32_t shared_bytes;
} grid_emitter;

// What a kernel's threads may take for granted, as values of its `launch`.
typedef struct {
    ir_list preconditions;
    ir_value *counts[IR_MAX_AXES]; // NULL on the axes that the grid lacks
} grid_contract;

// emit_kernel.c: each gives a kernel whose `code` is NULL if the routine is refused, there or earlier.
grid_kernel *grid_emit_kernel(arena *memory, const grid_routine *routine, grid_contract *contract, diag_list *diags);
grid_kernel *grid_emit_fill(arena *memory, const grid_routine *mapped, grid_type element, diag_list *diags);

// emit.c
ir_value *grid_emit(grid_emitter *e, const grid_term *term); // NULL for a term of type Unit
// With `in_steps`, ends each of its statements with a STEP.
ir_value *grid_emit_body(grid_emitter *e, const grid_term *body, bool in_steps);
void grid_emit_store(grid_emitter *e, const grid_local *array, ir_value *index, ir_value *value, source_span where);
bool grid_count_operations(grid_emitter *e, size_t count); // false once there are too many

// emit_operation.c: `operands` are the value so far, of type `type`, and then the step's arguments.
ir_value *grid_emit_operation(grid_emitter *e, const grid_term *step, grid_type type, ir_value *const *operands);
ir_value *grid_emit_conversion(ir_builder *b, source_span where, grid_type from, grid_type to, ir_value *x);
