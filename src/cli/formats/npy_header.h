// npy_header.h: the Python dictionary at the start of a .npy file.
#pragma once

#include "cli/formats/dataset.h"

// Gives `out` its item, shape and strides, or reports what is wrong with the file at `path`.
bool npy_header_parse(const char *path, const char *text, dataset *out);
