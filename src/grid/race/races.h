// races.h: proves that no two threads of a kernel collide, so that they may run in any order.
#pragma once

#include "grid/emitter.h"

// Reports each barrier that only some lanes may reach, and one race for each array that may have any. Keeps nothing.
bool grid_check_races(arena *memory, const grid_kernel *kernel, const grid_contract *contract, diag_list *diags);
