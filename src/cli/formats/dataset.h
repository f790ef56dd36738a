// dataset.h: the numbers of one decoded file, as an array that scenes can borrow. Counted, and for one thread.
#pragma once

#include "isobit.h"

enum { DATASET_MAX_RANK = 64 }; // NumPy's own limit

typedef struct {
    isobit_array array; // owns its data; its other pointers lead to the members below
    int64_t shape[DATASET_MAX_RANK], strides[DATASET_MAX_RANK];
    isobit_part *parts;
    char *names;
    size_t names_bytes;
    int rate; // of sound; otherwise 0
    size_t references;
} dataset;

dataset *dataset_new(void);
void dataset_release(dataset *self);
isobit_owner dataset_lend(dataset *self); // takes a reference, which the owner drops

void dataset_add_axis(dataset *self, int64_t length);
// Appends a scalar to the array's item, with no padding before it.
void dataset_add_part(dataset *self, isobit_scalar scalar, bool swapped);
void dataset_add_name(dataset *self, const char *name, size_t length); // of the item's next member
// The size of the whole array, or SIZE_MAX if that is too large to count.
size_t dataset_bytes(const dataset *self);
// Gives the array its memory, which is not zeroed. `path` is for the message.
bool dataset_allocate(dataset *self, const char *path);
