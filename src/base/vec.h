// vec.h: growable arrays in an arena. A zeroed one is empty; pushing may move the items.
#pragma once

#include "base/arena.h"

#define VEC(T)                  \
    struct {                    \
        T *items;               \
        size_t count, capacity; \
    }

// Returns storage with room for one more item, holding the same `count` items.
void *vec_grow(arena *memory, void *items, size_t count, size_t *capacity, size_t size);

// The item is evaluated first, so it may itself push to the same vector.
#define VEC_PUSH(memory, vec, ...)                                                                         \
    do {                                                                                                   \
        __typeof__(*(vec)->items) pushed_ = (__VA_ARGS__);                                                 \
        if ((vec)->count >= (vec)->capacity)                                                               \
            (vec)->items = vec_grow(memory, (vec)->items, (vec)->count, &(vec)->capacity, sizeof pushed_); \
        (vec)->items[(vec)->count++] = pushed_;                                                            \
    } while (0)

// Declares `item`, a pointer to each item in turn.
#define VEC_EACH(item, vec) \
    for (__typeof__(*(vec).items) *item = (vec).items; item && item < (vec).items + (vec).count; item++)
