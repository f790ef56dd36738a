// walk.h: printing and comparing whole values, however deeply they nest.
#pragma once

#include "script/value.h"

#include <stdatomic.h>

// Memory that is reused from one walk to the next. A walk stops early, with any result, once `cancelled` is set.
typedef struct {
    text_buffer text;
    VEC(struct script_visit) path; // in the text's arena
    const atomic_bool *cancelled;
} script_walker;

// Replaces the walker's text with the value as a string shows it.
void script_print(script_walker *walker, const script_type *type, script_value value);

// Below, at or above 0. Floats are in total order, with -0.0 below 0.0 and every NaN equal and last. Of types that
// have no `<`, it tells only whether the values are equal; buffers and functions are equal to themselves alone.
int script_compare(script_walker *walker, const script_type *type, script_value first, script_value second);
