// cuda.h: what only CUDA offers, for sharing memory with other libraries in the process.
#pragma once

#include "backend/gpu/drivers/driver.h"

bool cuda_owns(gpu_link *link, void *address);
void *cuda_stream(const gpu_link *link);
gpu_fault cuda_wait_for_all_streams(gpu_link *link);
