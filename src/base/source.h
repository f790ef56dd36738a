// source.h: source files and places in them.
#pragma once

#include "base/arena.h"

enum { SOURCE_MAX_BYTES = 16 << 20, SOURCE_MAX_NESTING = 256 };

typedef struct {
    const char *path; // as messages show it
    const char *text; // ends in a NUL and holds no other; no byte order mark; every line end is "\n"
    size_t length;
} source_file;

typedef struct {
    const source_file *file; // NULL for no place
    uint32_t offset, length;
} source_span;

typedef struct {
    size_t line, column; // from 1; a column is a character, not a byte
} source_position;

struct diag_list;

// Both return NULL after reporting why. `wanted_at` is the place that names the file, if any.
const source_file *source_read(arena *memory, const char *path, source_span wanted_at, struct diag_list *diags);
const source_file *source_from_text(arena *memory, const char *path, const char *text, size_t length,
                                    struct diag_list *diags);

source_position source_locate(source_span where);
source_span source_join(source_span first, source_span last);
