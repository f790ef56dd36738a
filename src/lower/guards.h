// guards.h: a grid that is rounded up to whole groups, with a body that does nothing beyond `gid.x < n`.
#pragma once

#include "lower/walk.h"

// The walk over those threads of a kernel without barriers that pass such guards. It sets the stage's body to what they
// have to run. Their coordinates are the grid's, but their numbers are those of the walk's own extent.
lower_walk lower_walk_within_guards(lowering *lowered, plan_stage *stage);
