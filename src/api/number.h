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
