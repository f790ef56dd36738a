// array.h: the caller's arrays, in any layout and of any numeric type, as dense elements.
// `what` names the argument in messages, like "input `photo`".
#pragma once

#include "api/context.h"

enum { API_MAX_RANK = 64 }; // NumPy's

isobit_scalar api_scalar_of(ir_storage storage);
size_t api_layout_alignment(ir_layout layout);

// Checks that the description makes sense, and counts its scalars. The rest need an array that has passed.
bool api_array_check(const isobit_array *array, const char *what, size_t *scalar_count, diag_list *diags);
// Gives the strides, which a dense array may leave out, and returns the number of items.
int64_t api_array_strides(const isobit_array *array, int64_t strides[API_MAX_RANK]);
// Whether the array's memory already is dense, aligned elements of that layout.
bool api_array_is_dense(const isobit_array *array, ir_layout layout);
// Whether any of its items lies in that memory.
bool api_array_overlaps(const isobit_array *array, const void *data, size_t bytes);
// The array itself or, if it is on a device, a copy that lasts for the call. NULL after reporting why.
const isobit_array *api_array_on_host(api_call *call, runtime *owner, const isobit_array *array);
// Writes a host array's scalars, in order, as dense elements; they must come to a whole number of them.
bool api_array_convert(const isobit_array *array, ir_layout layout, void *elements, const char *what, diag_list *diags);
