// buffer_pool.c: blocks in size classes. An idle block is on its class's list, newest first because that one may still
// be cached, and on the list of all idle blocks, from whose old end they are evicted. The pool holds at most the most
// that was ever in use at once plus some slack, so sizes that keep changing do not make it grow.
#include "runtime/buffer_pool.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <time.h>
#include <unistd.h>

enum {
    STEPS = 8, // classes from one power of two to the next
    ADDRESS_BITS = 48,
    CLASS_COUNT = STEPS * ADDRESS_BITS,
    MAPPED_BYTES = 64 << 10, // from here on a block has its own pages, which eviction returns to the system
    HUGE_PAGE_BYTES = 2 << 20,
    // Streams at the same offset in their pages compete for cache sets, and loads from one wait on stores to another.
    STAGGER_STEP_BYTES = 9 * BUFFER_ALIGNMENT,
    STAGGER_RANGE_BYTES = 4096,
    LEAST_SLACK_BYTES = 32 << 20,
    MOST_SLACK_BYTES = 1 << 30,
    IDLE_SECONDS = 10,
};

// The header before a block's memory.
typedef struct block {
    alignas(BUFFER_ALIGNMENT) LIST_ENTRY(block) in_class;
    TAILQ_ENTRY(block) in_age;
    void *mapping; // NULL for a block from the heap
    size_t mapping_bytes;
    time_t idle_since;
    unsigned size_class;
} block;

struct buffer_pool {
    atomic_size_t references;
    LIST_ENTRY(buffer_pool) in_process;
    pthread_mutex_t lock; // for all that follows
    LIST_HEAD(, block) idle[CLASS_COUNT];
    TAILQ_HEAD(, block) oldest_first;
    size_t idle_bytes, used_bytes, peak_bytes, stagger;
    bool closed;
};

// A fork takes every pool's lock first, so that the child finds none held by a thread that it lacks.
static LIST_HEAD(, buffer_pool) pools;
static pthread_mutex_t pools_lock = PTHREAD_MUTEX_INITIALIZER;

static void before_fork(void) {
    pthread_mutex_lock(&pools_lock);
    for (buffer_pool *pool = LIST_FIRST(&pools); pool; pool = LIST_NEXT(pool, in_process))
        pthread_mutex_lock(&pool->lock);
}

static void after_fork(void) {
    for (buffer_pool *pool = LIST_FIRST(&pools); pool; pool = LIST_NEXT(pool, in_process))
        pthread_mutex_unlock(&pool->lock);
    pthread_mutex_unlock(&pools_lock);
}

__attribute__((constructor)) static void watch_for_fork(void) { pthread_atfork(before_fork, after_fork, after_fork); }

static size_t class_bytes(unsigned size_class) {
    size_t lines =
        size_class < STEPS ? size_class + 1 : (size_t)(size_class % STEPS + STEPS + 1) << (size_class / STEPS - 1);
    return lines * BUFFER_ALIGNMENT;
}

// The smallest class that holds the bytes.
static unsigned class_of(size_t bytes) {
    size_t last_line = (MAX(bytes, 1) - 1) / BUFFER_ALIGNMENT;
    if (last_line < STEPS) return (unsigned)last_line;
    unsigned shift = (unsigned)(63 - __builtin_clzll(last_line / STEPS));
    return shift * STEPS + (unsigned)(last_line >> shift);
}

static size_t round_up(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

// `bytes` is a whole number of pages. A mapping that can hold a huge page starts on one.
static char *map_pages(size_t bytes) {
    size_t spare = bytes >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : 0;
    char *mapped = mmap(NULL, bytes + spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return NULL;
    if (!spare) return mapped;
    size_t before = -(uintptr_t)mapped % HUGE_PAGE_BYTES;
    if (before) munmap(mapped, before);
    munmap(mapped + before + bytes, spare - before);
    madvise(mapped + before, bytes, MADV_HUGEPAGE);
    return mapped + before;
}

static block *block_new(buffer_pool *self, unsigned size_class) {
    size_t bytes = sizeof(block) + class_bytes(size_class);
    if (bytes < MAPPED_BYTES) {
        block *fresh = aligned_alloc(BUFFER_ALIGNMENT, bytes);
        if (fresh) *fresh = (block){.size_class = size_class};
        return fresh;
    }
    self->stagger = (self->stagger + STAGGER_STEP_BYTES) % STAGGER_RANGE_BYTES;
    bytes = round_up(self->stagger + bytes, (size_t)getpagesize());
    char *mapping = map_pages(bytes);
    if (!mapping) return NULL;
    block *fresh = (block *)(mapping + self->stagger);
    *fresh = (block){.mapping = mapping, .mapping_bytes = bytes, .size_class = size_class};
    return fresh;
}

static void block_free(block *self) {
    if (self->mapping)
        munmap(self->mapping, self->mapping_bytes);
    else
        free(self);
}

static block *end_idleness(buffer_pool *self, block *idle) {
    LIST_REMOVE(idle, in_class);
    TAILQ_REMOVE(&self->oldest_first, idle, in_age);
    self->idle_bytes -= class_bytes(idle->size_class);
    return idle;
}

// Evicts the oldest blocks until the rest fit in `bytes` and none has been idle since before `time`.
static void evict(buffer_pool *self, size_t bytes, time_t time) {
    for (block *oldest = TAILQ_FIRST(&self->oldest_first), *next; oldest; oldest = next) {
        if (self->idle_bytes <= bytes && oldest->idle_since >= time) break;
        next = TAILQ_NEXT(oldest, in_age);
        block_free(end_idleness(self, oldest));
    }
}

// The best fit, up to twice the size.
static block *reuse(buffer_pool *self, unsigned size_class) {
    for (unsigned each = size_class; each <= size_class + STEPS; each++)
        if (!LIST_EMPTY(&self->idle[each])) return end_idleness(self, LIST_FIRST(&self->idle[each]));
    return NULL;
}

static block *grow(buffer_pool *self, unsigned size_class) {
    size_t used = self->used_bytes + class_bytes(size_class), peak = MAX(self->peak_bytes, used);
    evict(self, peak - used + LEAST_SLACK_BYTES + MIN(peak, MOST_SLACK_BYTES), 0);
    block *fresh = block_new(self, size_class);
    if (fresh) return fresh;
    evict(self, 0, 0);
    return block_new(self, size_class);
}

void *buffer_pool_take(buffer_pool *self, size_t bytes, diag_list *diags) {
    block *taken = NULL;
    if (bytes >> ADDRESS_BITS == 0) {
        pthread_mutex_lock(&self->lock);
        taken = reuse(self, class_of(bytes));
        if (!taken) taken = grow(self, class_of(bytes));
        if (taken) self->used_bytes += class_bytes(taken->size_class);
        self->peak_bytes = MAX(self->peak_bytes, self->used_bytes);
        pthread_mutex_unlock(&self->lock);
    }
    if (!taken) diag_out_of_memory(diags, bytes);
    return taken ? taken + 1 : NULL;
}

void buffer_pool_give(buffer_pool *self, void *memory) {
    if (!memory) return;
    block *given = (block *)memory - 1;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    given->idle_since = now.tv_sec;
    pthread_mutex_lock(&self->lock);
    self->used_bytes -= class_bytes(given->size_class);
    self->idle_bytes += class_bytes(given->size_class);
    LIST_INSERT_HEAD(&self->idle[given->size_class], given, in_class);
    TAILQ_INSERT_TAIL(&self->oldest_first, given, in_age);
    evict(self, self->closed ? 0 : SIZE_MAX, now.tv_sec - IDLE_SECONDS);
    pthread_mutex_unlock(&self->lock);
}

void buffer_pool_trim(buffer_pool *self) {
    pthread_mutex_lock(&self->lock);
    evict(self, 0, 0);
    pthread_mutex_unlock(&self->lock);
}

size_t buffer_pool_idle_bytes(buffer_pool *self) {
    pthread_mutex_lock(&self->lock);
    size_t bytes = self->idle_bytes;
    pthread_mutex_unlock(&self->lock);
    return bytes;
}

buffer_pool *buffer_pool_new(diag_list *diags) {
    buffer_pool *self = malloc(sizeof *self);
    if (!self) {
        diag_out_of_memory(diags, sizeof *self);
        return NULL;
    }
    *self = (buffer_pool){.references = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&self->oldest_first);
    pthread_mutex_lock(&pools_lock);
    LIST_INSERT_HEAD(&pools, self, in_process);
    pthread_mutex_unlock(&pools_lock);
    return self;
}

buffer_pool *buffer_pool_retain(buffer_pool *self) {
    atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return self;
}

void buffer_pool_release(buffer_pool *self) {
    if (!self || atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) > 1) return;
    pthread_mutex_lock(&pools_lock);
    LIST_REMOVE(self, in_process);
    pthread_mutex_unlock(&pools_lock);
    evict(self, 0, 0);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

void buffer_pool_close(buffer_pool *self) {
    if (!self) return;
    pthread_mutex_lock(&self->lock);
    self->closed = true;
    evict(self, 0, 0);
    pthread_mutex_unlock(&self->lock);
    buffer_pool_release(self);
}
