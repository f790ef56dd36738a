// frame_pattern.h: file names that hold the frame's number, as %d, %4d or %04d.
// In such a name %% stands for %. Any other %, and all of any other name, is taken as it is.
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool frame_pattern_has_number(const char *name);
char *frame_pattern_expand(const char *name, int64_t frame); // the caller frees it
