// compile.h: compiles the program that a public call gives by a `path` and a `text`, in the call's arena.
#pragma once

#include "api/context.h"
#include "field/program.h"
#include "grid/module.h"

bool api_names_script(const char *path); // accepts NULL

// NULL after reporting why.
const field_program *api_compile_field_file(api_call *call, const char *path, const char *text);
// The same, but a module that is `refused` is given too, so that its host code can be checked.
const grid_module *api_compile_grid_file(api_call *call, const char *path, const char *text);
