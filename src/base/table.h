// table.h: a hash table in an arena, from byte strings to pointers. A zeroed one is empty.
#pragma once

#include "base/arena.h"

typedef struct {
    struct table_slot *slots;
    size_t count, capacity;
} table;

void *table_find(const table *map, const void *key, size_t size); // NULL when absent
// The place of the key's value, which is NULL for a new key; valid until the next insertion. The key is copied.
void **table_slot(arena *memory, table *map, const void *key, size_t size);
