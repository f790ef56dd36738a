// number.h: single numbers of every type that an array may hold. A long double holds each of them exactly, so a
// conversion through one rounds only once.
#pragma once

#include "isobit.h"

typedef struct {
    const char *name; // "int32"
    const char *code; // NumPy's: "<i4"
    size_t bytes;
    bool is_float;
    long double least, most; // of an integer
} api_number_info;

bool api_is_scalar(isobit_scalar scalar); // whether it is one of the enum's values
extern const api_number_info api_numbers[];

// Both work at any alignment, and take a UNORM as its integer.
long double api_load_number(isobit_scalar scalar, const void *from, bool swapped);
bool api_store_number(isobit_scalar scalar, void *to, long double value); // false if it does not fit

// The same for many numbers, through doubles, which is far faster. Each gives up, with false, if a number does not fit
// or a double might not hold it exactly. The stores are dense.
enum { API_BLOCK_NUMBERS = 512 }; // the most that one load takes
bool api_load_block(isobit_part part, const char *from, int64_t stride, double *values, size_t count);
bool api_store_block(isobit_scalar scalar, char *to, const double *values, size_t count);
