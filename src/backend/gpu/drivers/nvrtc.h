// nvrtc.h: NVIDIA's compiler, which needs no GPU. The library is loaded at its first use.
#pragma once

#include "backend/gpu/drivers/driver.h"

enum { NVRTC_NEWEST = 13, NVRTC_OLDEST = 12 }; // major versions

// Such as 1300 for 13.0, or 0 after reporting why. The first call picks the newest whose major is at most `newest`.
int nvrtc_version(int newest, diag_list *diags);
// A cubin for an architecture like "sm_90", or PTX for one like "compute_75". Empty after reporting why.
// Haste saves a quarter of the time, and unrolls no loop.
gpu_bytes nvrtc_compile(arena *memory, const char *source, const char *architecture, bool in_haste, diag_list *diags);
