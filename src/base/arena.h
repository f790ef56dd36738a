// arena.h: memory that is freed all at once. An arena and its children belong to one thread at a time.
// Allocation never returns NULL: when memory runs out, control leaves through the innermost memory_guard().
// So keep whatever must be released afterwards in an arena whose owner outlives that guard.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define UNREACHABLE() __builtin_trap()

static inline bool bytes_overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes) {
    return MAX((uintptr_t)a, (uintptr_t)b) < MIN((uintptr_t)a + a_bytes, (uintptr_t)b + b_bytes);
}

typedef struct arena arena;

// A child is freed with its parent at the latest. `parent` may be NULL.
arena *arena_new(arena *parent);
void arena_free(arena *memory); // accepts NULL
// Calls release(resource) when the arena is freed, latest first; at once if there is no memory to record it.
void arena_defer(arena *memory, void (*release)(void *), void *resource);

void *arena_alloc(arena *memory, size_t count, size_t size); // zeroed, aligned for any scalar
void *arena_copy(arena *memory, const void *items, size_t count, size_t size);
#define NEW(memory, T) ((T *)arena_alloc(memory, 1, sizeof(T)))
#define NEW_ARRAY(memory, T, count) ((T *)arena_alloc(memory, count, sizeof(T)))
#define COPY_ARRAY(memory, T, items, count) ((T *)arena_copy(memory, items, count, sizeof(T)))

// Runs body(context) on this thread. Returns 0, or the size of the allocation that failed and cut it short.
size_t memory_guard(void (*body)(void *), void *context);
// Leaves through the innermost guard, for memory that was asked of another allocator.
_Noreturn void memory_exhausted(size_t bytes);
