// memory.c: allocation for the command line.
#include "cli/system/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

static void *or_exit(void *memory, size_t bytes) {
    if (memory) return memory;
    report_error("out of memory: cannot get %zu bytes", bytes);
    exit(EXIT_FAILURE);
}

void *memory_new(size_t count, size_t size) { return or_exit(calloc(count ? count : 1, size), count * size); }

char *memory_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = memory_new(bytes, 1);
    va_start(arguments, format);
    vsnprintf(text, bytes, format, arguments);
    va_end(arguments);
    return text;
}

void *memory_extend(void *items, size_t count, size_t size) {
    bool is_full = (count & (count - 1)) == 0; // the capacity is always a power of two
    size_t bytes = (count ? 2 * count : 1) * size;
    return is_full ? or_exit(realloc(items, bytes), bytes) : items;
}

void *memory_for_file(const char *path, size_t bytes) {
    bool is_large = bytes >= HUGE_PAGE;
    void *memory = NULL;
    if (posix_memalign(&memory, is_large ? HUGE_PAGE : CACHE_LINE, bytes ? bytes : 1) != 0) {
        report_file_error(path, "out of memory: cannot get %zu bytes", bytes);
        return NULL;
    }
    if (is_large) madvise(memory, bytes, MADV_HUGEPAGE); // only advice: kernels read it with fewer TLB misses
    return memory;
}
