// names.h: the refusal of a name that a program lacks, which offers the nearest one, or else those that it has.
#pragma once

#include "api/context.h"
#include "base/vec.h"

typedef VEC(const char *) api_names;

// Reports "OWNER has no KIND `name`", and returns false.
bool api_refuse_name(api_call *call, const char *owner, const char *kind, const char *name, api_names known);
