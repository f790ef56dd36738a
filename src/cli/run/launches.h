// launches.h: the launches that a program reports, with repeats of one launch counted on one row.
#pragma once

#include "isobit.h"

typedef struct {
    char *name, *backend, *plan; // a row's identity
    size_t bytes_kept;           // the most that one launch kept
    size_t count;
    double *seconds; // of each, if the table is timed
} launch_row;

// A zeroed table is empty.
typedef struct {
    bool timed;
    launch_row **rows; // in the order in which they first ran
    size_t count;
    void *index;
} launch_table;

isobit_observer launches_record; // its `user` is the table
void launches_free(launch_table *table);

typedef struct {
    char text[32];
} size_text;
size_text launches_size_text(size_t bytes); // like "512 B" or "1.5 MiB"
