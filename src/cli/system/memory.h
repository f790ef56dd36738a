// memory.h: allocation for the command line. All of it is released with free().
#pragma once

#include "cli/system/report.h"

// For bookkeeping. Without memory these report the size and exit.
void *memory_new(size_t count, size_t size); // zeroed
char *memory_format(const char *format, ...) REPORT_FORMAT(1);
// Makes room for one more item in a list that holds `count` and has grown only by this function.
void *memory_extend(void *items, size_t count, size_t size);

#define MEMORY_APPEND(items, count, ...)                                        \
    do {                                                                        \
        (items) = (typeof(items))memory_extend(items, count, sizeof(*(items))); \
        (items)[count] = (__VA_ARGS__);                                         \
        (count)++;                                                              \
    } while (0)

// For the contents of the file at `path`: aligned for any vector and not zeroed, or NULL after reporting the size.
void *memory_for_file(const char *path, size_t bytes);
