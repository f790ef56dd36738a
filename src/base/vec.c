// vec.c: growth by doubling, so the storage that a vector leaves behind in its arena is less than what it holds.
#include "base/vec.h"

#include <string.h>

void *vec_grow(arena *memory, void *items, size_t count, size_t *capacity, size_t size) {
    size_t wanted = MAX(2 * count, 4);
    void *grown = arena_alloc(memory, wanted, size);
    if (count) memcpy(grown, items, count * size);
    *capacity = wanted;
    return grown;
}
