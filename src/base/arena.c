// arena.c: bump allocation from zeroed chunks of growing size, and the way out when memory is exhausted.
// Children and deferred releases share one list, so they end in the reverse of the order in which they began.
#include "base/arena.h"

#include <assert.h>
#include <setjmp.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CHUNK_BYTES = 1 << 10, LARGEST_CHUNK_BYTES = 64 << 10 };

// With a chunk for each block, AddressSanitizer sees where every block ends.
#ifdef ISOBIT_SEPARATE_BLOCKS
static const bool separate_blocks = true;
#else
static const bool separate_blocks = false;
#endif

typedef struct chunk {
    struct chunk *older;
    alignas(max_align_t) char bytes[];
} chunk;

typedef struct cleanup {
    struct cleanup *older, **link; // `link` is the pointer to this one, or NULL outside a list
    void (*release)(void *);
    void *resource;
} cleanup;

struct arena {
    char *next;
    size_t room, chunk_bytes;
    chunk *chunks;
    cleanup *cleanups;
    cleanup in_parent;
};

typedef struct guard {
    jmp_buf exit;
    struct guard *outer;
} guard;

static _Thread_local guard *innermost_guard;
static _Thread_local size_t refused_bytes;

size_t memory_guard(void (*body)(void *), void *context) {
    guard self;
    self.outer = innermost_guard;
    if (_setjmp(self.exit)) {
        innermost_guard = self.outer;
        return refused_bytes;
    }
    innermost_guard = &self;
    body(context);
    innermost_guard = self.outer;
    return 0;
}

_Noreturn void memory_exhausted(size_t bytes) {
    assert(innermost_guard && "memory ran out outside any memory_guard()");
    refused_bytes = bytes;
    _longjmp(innermost_guard->exit, 1);
}

static void cleanup_link(arena *memory, cleanup *entry, void (*release)(void *), void *resource) {
    *entry = (cleanup){memory->cleanups, &memory->cleanups, release, resource};
    if (entry->older) entry->older->link = &entry->older;
    memory->cleanups = entry;
}

static void cleanup_unlink(cleanup *entry) {
    if (!entry->link) return;
    *entry->link = entry->older;
    if (entry->older) entry->older->link = entry->link;
    entry->link = NULL;
}

static void release_child(void *child) { arena_free(child); }

arena *arena_new(arena *parent) {
    arena *memory = malloc(sizeof *memory);
    if (!memory) memory_exhausted(sizeof *memory);
    *memory = (arena){.chunk_bytes = FIRST_CHUNK_BYTES};
    if (parent) cleanup_link(parent, &memory->in_parent, release_child, memory);
    return memory;
}

void arena_free(arena *memory) {
    if (!memory) return;
    cleanup_unlink(&memory->in_parent);
    while (memory->cleanups) {
        cleanup *latest = memory->cleanups;
        cleanup_unlink(latest);
        latest->release(latest->resource);
    }
    for (chunk *each = memory->chunks, *older; each; each = older) {
        older = each->older;
        free(each);
    }
    free(memory);
}

static char *add_chunk(arena *memory, size_t bytes) {
    chunk *fresh = calloc(1, sizeof *fresh + bytes);
    if (!fresh) return NULL;
    fresh->older = memory->chunks;
    memory->chunks = fresh;
    return fresh->bytes;
}

static void *try_alloc(arena *memory, size_t bytes) {
    if (bytes > PTRDIFF_MAX / 2) return NULL;
    if (separate_blocks) return add_chunk(memory, bytes);
    bytes = (MAX(bytes, 1) + alignof(max_align_t) - 1) & -alignof(max_align_t);
    if (bytes > memory->room) {
        if (bytes > memory->chunk_bytes / 4) return add_chunk(memory, bytes); // the open chunk stays open
        char *fresh = add_chunk(memory, memory->chunk_bytes);
        if (!fresh) return NULL;
        memory->next = fresh;
        memory->room = memory->chunk_bytes;
        memory->chunk_bytes = MIN(2 * memory->chunk_bytes, LARGEST_CHUNK_BYTES);
    }
    memory->next += bytes;
    memory->room -= bytes;
    return memory->next - bytes;
}

void *arena_alloc(arena *memory, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes)) bytes = SIZE_MAX;
    void *block = try_alloc(memory, bytes);
    if (!block) memory_exhausted(MAX(bytes, 1));
    return block;
}

void *arena_copy(arena *memory, const void *items, size_t count, size_t size) {
    void *copy = arena_alloc(memory, count, size);
    if (count && size) memcpy(copy, items, count * size);
    return copy;
}

void arena_defer(arena *memory, void (*release)(void *), void *resource) {
    cleanup *entry = try_alloc(memory, sizeof *entry);
    if (!entry) {
        release(resource);
        memory_exhausted(sizeof *entry);
    }
    cleanup_link(memory, entry, release, resource);
}
