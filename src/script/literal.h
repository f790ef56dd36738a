// literal.h: a value from the text that a caller gives for a parameter of `main`.
#pragma once

#include "script/value.h"

// False if the text is not a literal of that type. An integer will do for an F64, and any text for a Str.
bool script_read_literal(arena *memory, script_heap *heap, const char *text, const script_type *type,
                         script_value *value);
