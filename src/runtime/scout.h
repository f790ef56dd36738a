// scout.h: finds a failure that compiled code may never reach. A lane waits for the loops of its whole vector, and a
// fused producer for those of its reader, though the first failure comes before them and they may be endless.
// So while a batch with long loops runs on and on, the interpreter gets a small share of the time to try it too.
#pragma once

#include "runtime/session.h"

// Before a launch that has long loops. From here on, the session's batch must stay as it is until scout_finish().
void scout_watch(session *owner);
// Takes whether the batch succeeded. If the scout has found a failure, it cancelled the batch, and that is reported.
bool scout_finish(session *owner, bool ok, diag_list *diags);
