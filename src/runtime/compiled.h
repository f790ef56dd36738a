// compiled.h: runs a sealed batch as compiled code.
#pragma once

#include "runtime/session.h"

bool compiled_run_batch(session *self, diag_list *diags);
