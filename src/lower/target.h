// target.h: what lowering knows of the device that will run its launches.
#pragma once

#include "ir/ir.h"

typedef struct {
    const char *description;
    unsigned workers;   // tasks that run at once; a GPU's multiprocessors
    unsigned lanes;     // of 32 bits that a foreach handles in one step
    unsigned registers; // of that width
    bool masks_loads;   // a vector's, in one instruction

    bool is_gpu;           // the rest is only for one that is
    unsigned most_lanes;   // threads in a workgroup
    unsigned shared_bytes; // of a workgroup
    bool has_doubles;
    bool has_wide_atomics; // on I64s
    bool has_shuffles;     // among 32 threads, without workgroup memory
    bool tasks_may_wait;   // for earlier ones, which are sure to be running
} lower_target;
