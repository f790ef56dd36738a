// path.h: what the name of a file says.
#pragma once

#include <stdbool.h>

// `extension` has no dot, and case does not count.
bool path_has_extension(const char *path, const char *extension);
bool path_is_script(const char *path);
bool path_is_source(const char *path); // of either language
const char *path_base_name(const char *path);
char *path_folder(const char *path); // "." for a bare name; the caller frees it
