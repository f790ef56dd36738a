// cuda.h: what only CUDA offers, for sharing memory with other libraries in the process.
#pragma once

#include "backend/gpu/drivers/driver.h"

typedef enum { CUDA_ELSEWHERE, CUDA_ON_DEVICE, CUDA_SHARED_WITH_HOST /* managed or pinned */ } cuda_place;
cuda_place cuda_place_of(void *address);
void *cuda_stream(const gpu_link *link);
gpu_fault cuda_wait_for_all_streams(gpu_link *link);
