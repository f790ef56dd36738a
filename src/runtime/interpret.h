// interpret.h: runs a sealed batch on the interpreter, job by job and with no plan, so that it checks the planner too.
#pragma once

#include "runtime/session.h"

bool interpret_batch(session *self, diag_list *diags);
// Runs again one thread of a batch's only job, a grid kernel, to report the trap that compiled code flagged in it.
bool interpret_trap(session *self, const batch *only, int64_t thread, diag_list *diags);
