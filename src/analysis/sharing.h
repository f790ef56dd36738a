// sharing.h: which elements load the same data, and so gain from running together.
#pragma once

#include "ir/ir.h"

// Whether a loop loads, in each trip, what depends on the element's column but not on its row, as a matrix product
// does. With a divisor, rows and columns are the quotient and the remainder of the one coordinate.
bool ir_rows_share_loads(arena *memory, const ir_function *function, const ir_value *divisor);
// An access whose row is given by the element's column, and whose column by its row, as in a transpose; or NULL.
const ir_value *ir_find_turned_access(arena *memory, const ir_function *function, const ir_value *divisor);
// Whether a loop loads, in each trip, what is the same for all elements.
bool ir_elements_share_loads(arena *memory, const ir_function *function);
// Whether some address depends on the quotient or the remainder of the one coordinate by the divisor.
bool ir_addresses_by_division(arena *memory, const ir_function *function, const ir_value *divisor);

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
