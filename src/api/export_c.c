// export_c.c: compiles a file, and hands over its export as C.
#include "api/compile.h"
#include "export/export.h"

typedef struct {
    api_call call;
    const char *path, *text, *name;
    isobit_writer *write;
    void *header, *source;
} exporting;

static bool export_module(exporting *c, export_files *files) {
    arena *memory = api_scratch(&c->call);
    diag_list *diags = &c->call.diags;
    const grid_module *module = api_compile_grid_file(&c->call, c->path, c->text);
    if (!module || module->refused) return false;
    if (!module->kernels.count)
        return diag_fail(diags, DIAG_ARGUMENT, "%s has no `kernel fn`, and host code is not exported", c->path);
    return export_c_kernels(memory, c->name, module, files, diags);
}

static bool export_scene(exporting *c, export_files *files) {
    const field_program *program = api_compile_field_file(&c->call, c->path, c->text);
    if (!program) return false;
    if (!program->scene)
        return diag_fail(&c->call.diags, DIAG_ARGUMENT, "%s holds no scene; export one that places its kernels",
                         c->path);
    return export_c_scene(api_scratch(&c->call), c->name, program->scene, files, &c->call.diags);
}

static bool export_file(void *call) {
    exporting *c = call;
    export_files files = {0};
    if (!api_require(call, c->name, "name") || !api_require(call, c->write, "write")) return false;
    if (!(api_names_script(c->path) ? export_module(c, &files) : export_scene(c, &files))) return false;
    c->write(c->header, files.header.data, files.header.length);
    c->write(c->source, files.source.data, files.source.length);
    return true;
}

isobit_status isobit_export_c(isobit_context *context, const char *path, const char *text, const char *name,
                              isobit_writer *write, void *header, void *source) {
    return api_enter(context, export_file, &(exporting){.path = path, text, name, write, header, source}.call);
}
