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
