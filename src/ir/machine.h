// machine.h: runs an element-level function on the host, op by op. It is the interpreter's core, and evaluates what is
// needed before a job can start: params, domains, `pre` lines.
#pragma once

#include "ir/kernel.h"

typedef struct {
    void *data; // may be NULL if only the extent is asked for
    ir_extent extent;
} ir_field;

// What PARAM, DOMAIN, EXTENT, READ and the slices refer to.
typedef struct {
    const ir_kernel *kernel;
    const ir_scalar *params;
    const ir_field *ports; // a memory's is the copy that is being written
    ir_extent domain;
} ir_bindings;

typedef struct ir_machine ir_machine; // a function made ready to run; serves one thread at a time

ir_machine *ir_machine_new(arena *memory, const ir_function *function);
// Runs a function that has no barrier and emits nothing. `bindings` may be NULL if nothing refers to them. Returns
// false if a check fails, with `failure` set and of no one element. Allocates nothing.
bool ir_machine_call(ir_machine *machine, const ir_bindings *bindings, const ir_scalar *args, ir_scalar *results,
                     ir_failure *failure);
