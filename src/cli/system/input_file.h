// input_file.h: a data file that is being read. Decoders can always seek in it, even when it comes from a pipe.
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef struct {
    const char *path; // as messages name it
    FILE *stream;
    size_t size;            // set by input_file_rewind()
    unsigned char head[12]; // the first bytes, then zeros
} input_file;

// Reads only the head, so that an endless source of nonsense can be refused. "-" is standard input.
bool input_file_open(input_file *file, const char *path);
bool input_file_rewind(input_file *file);
void input_file_close(input_file *file);

// Each reports a file that ends before it has given `bytes` more.
bool input_file_require(const input_file *file, size_t bytes);
bool input_file_read(const input_file *file, void *to, size_t bytes);
