// pool.h: the process's worker threads. They spin briefly after work and then sleep; a forked child starts new ones.
#pragma once

#include <stdint.h>

unsigned pool_available_cores(void); // those that this process may use

// Calls work(context, worker) at most once for each worker below `workers`, at the same time and in isobit's float
// mode, and returns when those calls have. Worker 0 is the caller and always runs. The others may not (the pool is
// busy, or slow to wake, or a thread cannot be had), so each call must take work from a common supply until none is
// left.
void pool_run(unsigned workers, void (*work)(void *context, unsigned worker), void *context);
