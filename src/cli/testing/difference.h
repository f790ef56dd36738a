// difference.h: says where two results, or two texts, first differ. The caller frees each answer; NULL means nowhere.
#pragma once

#include "cli/run/program.h"

// Like "element 70 (x = 6, y = 1), scalar 2: 0.5 (0x3f000000) instead of 0.25 (0x3e800000)". Both have one type.
char *difference_of_fields(const program_result *found, const program_result *wanted);
// Like "line 3 is `4` instead of `5`".
char *difference_of_lines(const char *found, const char *wanted);
