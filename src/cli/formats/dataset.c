// dataset.c: the numbers of one decoded file.
#include "cli/formats/dataset.h"

#include "cli/system/memory.h"

#include <stdlib.h>

dataset *dataset_new(void) {
    dataset *self = memory_new(1, sizeof *self);
    self->array.shape = self->shape;
    self->references = 1;
    return self;
}

void dataset_release(dataset *self) {
    if (--self->references > 0) return;
    free(self->array.data);
    free(self->parts);
    free(self->names);
    free(self);
}

static void release_lent(void *self) { dataset_release(self); }

isobit_owner dataset_lend(dataset *self) {
    self->references++;
    return (isobit_owner){release_lent, self};
}

void dataset_add_axis(dataset *self, int64_t length) { self->shape[self->array.rank++] = length; }

void dataset_add_part(dataset *self, isobit_scalar scalar, bool swapped) {
    MEMORY_APPEND(self->parts, self->array.part_count, (isobit_part){scalar, self->array.item_bytes, swapped});
    self->array.parts = self->parts;
    self->array.item_bytes += isobit_scalar_bytes(scalar);
}

void dataset_add_name(dataset *self, const char *name, size_t length) {
    if (self->names) self->names[self->names_bytes - 1] = ',';
    for (size_t i = 0; i <= length; i++) MEMORY_APPEND(self->names, self->names_bytes, i < length ? name[i] : '\0');
    self->array.member_names = self->names;
}

size_t dataset_bytes(const dataset *self) {
    // Empty axes are left out of the product, since strides are made of the others.
    int64_t bytes = (int64_t)self->array.item_bytes;
    bool is_empty = false;
    for (size_t axis = 0; axis < self->array.rank; axis++) {
        if (self->shape[axis] == 0)
            is_empty = true;
        else if (__builtin_mul_overflow(bytes, self->shape[axis], &bytes))
            return SIZE_MAX;
    }
    return is_empty ? 0 : (size_t)bytes;
}

bool dataset_allocate(dataset *self, const char *path) {
    self->array.data = memory_for_file(path, dataset_bytes(self));
    return self->array.data != NULL;
}
