// inputs.h: gives a scene its inputs, from --in or from the files that it names itself.
#pragma once

#include "cli/run/program.h"

// The programs are one file compiled for several back ends; each data file is read once for all. Unless --rate is
// given, they take the rate of an input sound. A script has no inputs.
bool inputs_bind(program *programs, size_t count);
