// ptx.h: finds the PTX that NVIDIA's assembler gets wrong when it optimises.
#pragma once

#include "backend/gpu/drivers/driver.h"

// False for any bytes that are not PTX.
bool ptx_must_stay_unoptimised(arena *memory, gpu_bytes code);
