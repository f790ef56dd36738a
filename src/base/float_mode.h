// float_mode.h: the floating-point mode that all of isobit computes in, whatever the caller's is.
#pragma once

#include <stdint.h>

// Sets round to nearest even, with subnormals and no traps. Returns the mode to restore.
uint64_t float_mode_enter(void);
void float_mode_restore(uint64_t mode);
