// target.h: what lowering knows of the device that will run its launches.
#pragma once

#include "ir/ir.h"

typedef struct {
    const char *description;
    unsigned workers;   // tasks that run at once
    unsigned lanes;     // of 32 bits that a foreach handles in one step
    unsigned registers; // of that width
} lower_target;
