// exporter.h: what the parts of the exporter share. An exported source is the fixed text of support/, then kernels and
// formulas as the printer gives them, then what describes both to that text. No text of the user's gets into it
// but as a string literal, or as the end of a name that has a prefix.
#pragma once

#include "export/export.h"
#include "lower/lower.h"
#include "scene/scene.h"

typedef struct {
    arena *memory;
    const char *name, *prefix;
    text_buffer declarations, code, calls; // of the header; and of the source, before and after its own support
    unsigned names;                        // that export_fresh_name() has made
    size_t longest_string;
    table kernels, formulas, public_names;
} exporter;

// text.c
bool export_begin(exporter *self, arena *memory, const char *name, diag_list *diags);
// `before` and `after` are support texts, or NULL, to stand around the code.
export_files export_finish(const exporter *self, const char *before, const char *after);
void export_append_support(const exporter *self, text_buffer *out, const char *support); // with PREFIX filled in
extern const char export_slices_support[], export_scenes_support[], export_scene_header[], export_scene_calls[];

const char *export_string(exporter *self, const char *text); // a literal; "NULL" for NULL
const char *export_place(exporter *self, source_span where); // a literal, as a failure words it
const char *export_fresh_name(exporter *self, const char *stem);
const char *export_public_name(exporter *self, const char *verb, const char *name);
// Defines a constant array of `items`, each with its comma, and then `last`. Returns its name.
const char *export_array(exporter *self, const char *type, const text_buffer *items, const char *last);
const char *export_c_type(ir_storage storage);

// kernel.c: prints a kernel, unless it has before, and returns its name in the source.
// `same_extent` lists inputs that are known to have the domain's extent; it may be NULL.
const char *export_kernel(exporter *self, const ir_kernel *kernel, const field_indices *same_extent);

// A kernel's scalars: its params, the sides of each port, the domain's, and those that each port is read with.
static inline uint32_t export_side_scalar(const ir_kernel *kernel, size_t extent, uint32_t axis) {
    return (uint32_t)(kernel->params.count + extent * IR_MAX_AXES + axis);
}
static inline uint32_t export_scalar_count(const ir_kernel *kernel) {
    return export_side_scalar(kernel, 2 * kernel->ports.count + 1, 0);
}

// placed.c: prints the scene's kernels and formulas, and the tables that support/scene_calls.h builds it from.
void export_placed(exporter *out, const scene *placed);

// routine.c
// Prints a launch with exact checks, and no assumptions, as a routine.
const char *export_launch(exporter *self, const lower_step *step, const lower_launch *launch, size_t *shared_bytes);
// A routine whose buffers are its results, the values that `uses` picks its arguments from, and the kernel's ports.
// `uses` and `kernel` may be NULL; so may `function`, whose name is then "NULL".
const char *export_formula(exporter *self, const ir_function *function, const field_indices *uses,
                           const ir_kernel *kernel);
