// output_file.h: a file that appears whole or not at all. It is written beside its place and then renamed;
// what is meant for a pipe, a device or standard output ("-") waits in memory instead.
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef struct output_file {
    char *path;      // as messages name it
    char *target;    // the regular file to make or replace, with all links resolved; NULL for a pipe or a device
    char *temporary; // while it exists
    FILE *stream;    // seekable
    bool is_standard, replaces;
    int error; // of the first write that failed
    struct output_file *next;
} output_file;

// Whether `path` names a pipe, a device or standard output.
bool output_file_is_stream(const char *path);

// NULL after reporting why nothing can be written there. Opening and freeing changes nothing at `path`.
output_file *output_file_open(const char *path);
void output_file_free(output_file *file); // accepts NULL

// A failure of these is kept for output_file_check(), so that an encoder needs no error path of its own.
void output_file_write(output_file *file, const void *data, size_t bytes);
void output_file_writer(void *file, const char *text, size_t length); // the same, as an isobit_writer
void output_file_seek(output_file *file, off_t offset, int whence);
bool output_file_check(const output_file *file);

// Does all that can run out of space: after it only the rename is left. A pipe or a device gets its bytes here.
bool output_file_finish(output_file *file);
bool output_file_publish(output_file *file);

// For a process that is about to end. Safe in a signal handler.
void output_file_remove_unfinished(void);
