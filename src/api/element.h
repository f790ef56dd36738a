// element.h: the field language's types as the public header shows them.
#pragma once

#include "base/table.h"
#include "field/type.h"
#include "isobit.h"

// Remembers what it has described, so that many ports of one type share a description. A zeroed one needs an arena.
typedef struct {
    arena *memory;
    table types, elements;
} api_describer;

const isobit_element *api_describe_element(api_describer *describer, const field_type *type, ir_layout layout);
