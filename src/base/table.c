// table.c: open addressing with linear probing. The capacity is a power of two, and at most half of it is in use.
#include "base/table.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct table_slot {
    uint64_t hash;
    const void *key; // NULL in a free slot
    size_t size;
    void *value;
} slot;

// The slot that holds the key, or the free one where it belongs.
static slot *probe(const table *map, uint64_t hash, const void *key, size_t size) {
    for (size_t index = hash;; index++) {
        slot *place = &map->slots[index & (map->capacity - 1)];
        if (!place->key) return place;
        if (place->hash == hash && place->size == size && (!size || !memcmp(place->key, key, size))) return place;
    }
}

static void grow(arena *memory, table *map) {
    table grown = {.count = map->count, .capacity = MAX(2 * map->capacity, 8)};
    grown.slots = NEW_ARRAY(memory, slot, grown.capacity);
    for (size_t index = 0; index < map->capacity; index++) {
        const slot *old = &map->slots[index];
        if (old->key) *probe(&grown, old->hash, old->key, old->size) = *old;
    }
    *map = grown;
}

void *table_find(const table *map, const void *key, size_t size) {
    return map->count ? probe(map, XXH3_64bits(key, size), key, size)->value : NULL;
}

void **table_slot(arena *memory, table *map, const void *key, size_t size) {
    uint64_t hash = XXH3_64bits(key, size);
    slot *place = map->count ? probe(map, hash, key, size) : NULL;
    if (place && place->key) return &place->value;
    if (2 * map->count >= map->capacity) grow(memory, map);
    place = probe(map, hash, key, size);
    *place = (slot){hash, arena_copy(memory, key, size, 1), size, NULL};
    map->count++;
    return &place->value;
}
