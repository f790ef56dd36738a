// interp.h: the reference. It runs a kernel as its front end wrote it, one element at a time, on one thread.
#pragma once

#include "ir/machine.h"

#include <stdatomic.h>

typedef enum { INTERP_DONE, INTERP_FAILED, INTERP_CANCELLED } interp_outcome;

// Reads the inputs and writes the outputs of `bindings`; each memory already holds a copy of what was bound to it.
// `failure` may point into `scratch`. Polls `cancelled`, also inside one long element.
// It computes in the floating-point mode that it finds, so the caller enters float_mode_enter() first.
interp_outcome interp_run(arena *scratch, const ir_bindings *bindings, const atomic_bool *cancelled,
                          ir_failure *failure);
// Runs only one thread of a grid kernel or, if the kernel is in lockstep, that thread's group.
interp_outcome interp_run_thread(arena *scratch, const ir_bindings *bindings, int64_t thread,
                                 const atomic_bool *cancelled, ir_failure *failure);
