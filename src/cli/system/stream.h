// stream.h: small helpers on stdio streams.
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
