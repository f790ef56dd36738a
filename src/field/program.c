// program.c: the front end's entry points. Files are loaded, every definition in them is checked, and then the first
// file's scene is built, which brings in its sub-scenes and the IR of the kernels that they place.
#include "base/float_mode.h"
#include "field/placing.h"

#include <string.h>

void field_check_definitions(field_compiler *compiler, const field_scope *scope) {
    for (size_t i = 0; i < scope->own_count; i++) {
        field_definition *definition = scope->known.items[i];
        if (definition->space == SPACE_TYPE) field_resolve_definition(compiler, definition);
        if (definition->space == SPACE_CONSTANT) field_resolve_constant(compiler, definition);
        if (definition->space == SPACE_FUNCTION) field_check_function(compiler, definition);
    }
}

void field_check_file(field_compiler *compiler, const field_scope *file, bool builds_kernels) {
    field_check_definitions(compiler, file);
    for (size_t i = 0; i < file->own_count; i++) {
        field_definition *definition = file->known.items[i];
        field_draft *draft =
            definition->space == SPACE_KERNEL && definition->item ? field_draft_of(compiler, definition) : NULL;
        if (draft && builds_kernels) field_build_kernel(compiler, draft);
    }
}

typedef struct {
    field_compiler compiler;
    const field_request *request;
} compilation;

static bool compile(void *context) {
    compilation *work = context;
    field_compiler *compiler = &work->compiler;
    size_t errors = compiler->diags->count;
    compiler->scratch = arena_new(compiler->memory);
    compiler->program = NEW(compiler->memory, field_program);
    field_scope *first = field_load(compiler, work->request);
    if (!first) return false;
    VEC_EACH (file, compiler->files) field_check_file(compiler, *file, *file == first);
    if (first->scene) field_build_scene(compiler, first);
    compiler->program->scene = first->scene;
    return compiler->diags->count == errors;
}

static bool run_guarded(diag_list *diags, bool (*body)(void *), void *context) {
    uint64_t mode = float_mode_enter();
    bool succeeded = diag_guard(diags, body, context);
    float_mode_restore(mode);
    return succeeded;
}

const field_program *field_compile(arena *memory, const field_request *request, diag_list *diags) {
    compilation work = {{.memory = memory, .diags = diags, .packages = request->packages}, request};
    bool succeeded = run_guarded(diags, compile, &work);
    arena_free(work.compiler.scratch);
    return succeeded ? work.compiler.program : NULL;
}

typedef struct {
    field_compiler compiler;
    const field_scene *scene;
    const field_type *type;
    const char *label, *text;
    ir_scalar *scalars;
} evaluation;

static bool evaluate(void *context) {
    evaluation *work = context;
    field_compiler *compiler = &work->compiler;
    compiler->memory = compiler->scratch = arena_new(NULL);
    const source_file *source =
        source_from_text(compiler->memory, work->label, work->text, strlen(work->text), compiler->diags);
    const field_syntax *code = source ? field_parse_value(compiler->memory, source, compiler->diags) : NULL;
    field_site site = field_scene_site(work->scene->scope);
    const ir_scalar *scalars = code ? field_evaluate_constant(compiler, site, code, work->type, "the value") : NULL;
    if (scalars) memcpy(work->scalars, scalars, work->type->scalar_count * sizeof *scalars);
    return scalars;
}

bool field_evaluate(const field_scene *scene, const field_type *type, const char *label, const char *text,
                    ir_scalar *scalars, diag_list *diags) {
    evaluation work = {{.diags = diags}, scene, type, label, text, scalars};
    bool succeeded = run_guarded(diags, evaluate, &work);
    arena_free(work.compiler.memory);
    return succeeded;
}
