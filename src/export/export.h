// export.h: a scene, or a file's grid kernels, as a header and C11 that need only libc.
#pragma once

#include "field/program.h"
#include "grid/module.h"

typedef struct {
    text_buffer header, source;
} export_files;

// `name` is that of both files, less .h and .c, and starts each name that the header declares.
bool export_c_scene(arena *memory, const char *name, const field_scene *source, export_files *out, diag_list *diags);
bool export_c_kernels(arena *memory, const char *name, const grid_module *module, export_files *out, diag_list *diags);
