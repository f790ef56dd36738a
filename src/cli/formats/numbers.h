// numbers.h: the scalars of a field as plain numbers, whatever their storage.
#pragma once

#include "isobit.h"

typedef enum { NUMBERS_FLOAT, NUMBERS_INTEGER, NUMBERS_BOOL, NUMBERS_MIXED } numbers_kind;

numbers_kind numbers_kind_of(const isobit_element *element);
// Whether every scalar of the element is stored as `scalar`.
bool numbers_all_stored_as(const isobit_element *element, isobit_scalar scalar);

// Reads the scalars of `count` elements, from the one at `first`, as a kernel would see them.
void numbers_load(const isobit_element *element, const void *data, size_t first, size_t count, double *out);
// Writes `count` values, from the scalar at `first` on. They fit `scalar`, which is F32, F64, I32 or a UNORM's integer.
void numbers_store(isobit_scalar scalar, void *data, size_t first, size_t count, const double *values);

// NaN gives 0, which lies in the range.
static inline double numbers_saturate(double value, double low, double high) {
    if (value > high) return high;
    if (value >= low) return value;
    return value < low ? low : 0;
}
