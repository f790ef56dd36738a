// program.h: a compiled scene file and its public description, counted, because results refer to their types in it.
#pragma once

#include "api/context.h"
#include "scene/scene.h"

typedef struct {
    atomic_size_t references;
    arena *memory;
    isobit_context *context;
    const field_program *compiled;
    isobit_scene_info info;
    const isobit_port *results; // the outputs and then the nodes' ports, as the scene lists them
} api_program;

// Gives one reference, or NULL after reporting why.
api_program *api_program_compile(api_call *call, isobit_context *context, const char *path, const char *text);
// Fills in `info` from a scene that was made of the program.
void api_program_describe(api_program *program, const scene *placed);
api_program *api_program_retain(api_program *program);
void api_program_release(api_program *program); // accepts NULL
