// excerpt.h: a line of source as messages show it.
#pragma once

#include "base/source.h"
#include "base/text.h"

// Appends two lines, each after a line end: the numbered source line, and a caret under the start of `where`.
void excerpt_append(text_buffer *out, source_span where, size_t line);
