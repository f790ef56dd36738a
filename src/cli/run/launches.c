// launches.c: the launches that a program reports.
#include "cli/run/launches.h"

#include "cli/system/memory.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int compare_rows(const void *left, const void *right) {
    const launch_row *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    if (order == 0) order = strcmp(a->backend, b->backend);
    return order ? order : strcmp(a->plan, b->plan);
}

static launch_row *find_row(launch_table *table, const isobit_launch *launch) {
    launch_row key = {.name = (char *)launch->name, .backend = (char *)launch->backend, .plan = (char *)launch->plan};
    launch_row **known = tfind(&key, &table->index, compare_rows);
    if (known) return *known;
    launch_row *row = memory_new(1, sizeof *row);
    row->name = memory_format("%s", launch->name);
    row->backend = memory_format("%s", launch->backend);
    row->plan = memory_format("%s", launch->plan);
    MEMORY_APPEND(table->rows, table->count, row);
    tsearch(row, &table->index, compare_rows); // without memory, repeats merely get rows of their own
    return row;
}

void launches_record(void *user, const isobit_launch *launch) {
    launch_table *table = user;
    launch_row *row = find_row(table, launch);
    if (launch->bytes_kept > row->bytes_kept) row->bytes_kept = launch->bytes_kept;
    if (table->timed)
        MEMORY_APPEND(row->seconds, row->count, launch->seconds);
    else
        row->count++;
}

void launches_free(launch_table *table) {
    for (size_t i = 0; i < table->count; i++) {
        launch_row *row = table->rows[i];
        tdelete(row, &table->index, compare_rows);
        free(row->name);
        free(row->backend);
        free(row->plan);
        free(row->seconds);
        free(row);
    }
    free(table->rows);
}

size_text launches_size_text(size_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++) amount /= 1024;
    size_text size;
    snprintf(size.text, sizeof size.text, "%.*f %s", unit > 0, amount, units[unit]);
    return size;
}
