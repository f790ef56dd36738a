// stream.h: small helpers on stdio streams and the names of files.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// As fdopen(), but it passes on a descriptor that is -1, and closes one that it cannot use.
FILE *stream_adopt(int descriptor, const char *mode);
// A nameless file in memory, with a descriptor. NULL with errno set on failure.
FILE *stream_scratch(void);
// Copies all that is left of `from`. False with errno set on failure.
bool stream_copy(FILE *from, FILE *to);
// All of a seekable stream, with a NUL after it. NULL with errno set on failure.
char *stream_read_text(FILE *stream);

// `extension` has no dot, and case does not count.
bool path_has_extension(const char *path, const char *extension);
static inline bool path_is_script(const char *path) { return path_has_extension(path, "ssp"); }
const char *path_base_name(const char *path);
char *path_folder(const char *path); // "." for a bare name; the caller frees it
