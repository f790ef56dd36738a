// cache.h: compiled code on disk, shared between processes. Whatever goes wrong there only makes an entry absent.
#pragma once

#include "base/text.h"

// The name's first two digits pick a shelf, which keeps its newest entry and the most recently used that fit.
enum { CACHE_SHELF_BYTES = 1 << 20 };

typedef struct {
    char text[33]; // hexadecimal
} cache_name;

// From a key in two parts, and this build of isobit.
cache_name cache_name_of(const char *target, const void *key, size_t key_size);

const void *cache_read(arena *memory, const cache_name *name, size_t *size); // NULL when absent
void cache_write(arena *memory, const cache_name *name, const void *bytes, size_t size);

// Creates the folder and those above it, for this user alone. Whether that worked shows when it is used.
void cache_make_folders(arena *memory, const char *path);
