// streams.h: how the loops of elements move through memory.
#pragma once

#include "ir/ir.h"

// An innermost loop in which each element goes through memory of its own. But for a window, all run it equally long.
typedef struct {
    const ir_value *loop; // NULL if there is none
    enum {
        IR_DOWN_COLUMN, // in each trip, neighbouring elements touch neighbouring records
        IR_IN_WINDOW,   // likewise, and the next trip is one record on, as in a filter
        IR_ALONG_ROW,   // each trip is one record on, but elements are far apart
    } course;
} ir_stream;
// Of several, one with the course that is listed last.
ir_stream ir_find_stream(arena *memory, const ir_function *function);
