// compile.c: from a path or a text to a compiled file of either language.
#include "api/compile.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

// The shipped packages lie at a fixed place from the library or program, in bin or lib, in a folder like
// lib/x86_64-linux-gnu, or in a checkout.
static const char *find_packages(arena *memory) {
    static const char *const places[] = {"../share/isobit/packages", "../../share/isobit/packages", "../packages"};
    const char *chosen = secure_getenv("ISOBIT_PACKAGES");
    if (chosen && *chosen) return chosen;
    Dl_info unused;
    struct link_map *object;
    char home[PATH_MAX];
    if (!dladdr1(places, &unused, (void **)&object, RTLD_DL_LINKMAP)) return NULL;
    if (!realpath(*object->l_name ? object->l_name : "/proc/self/exe", home)) return NULL;
    *strrchr(home, '/') = '\0';
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *folder = arena_alloc(memory, PATH_MAX, 1);
        if (realpath(text_format(memory, "%s/%s", home, places[i]), folder)) return folder;
    }
    return NULL;
}

const field_program *api_compile_field_file(api_call *call, const char *path, const char *text) {
    if (!text && !api_require(call, path, "path")) return NULL;
    arena *memory = api_scratch(call);
    const char *name = path ? text_copy(memory, path, strlen(path)) : "<source>";
    return field_compile(memory, &(field_request){name, text, text ? strlen(text) : 0, find_packages(memory)},
                         &call->diags);
}

const grid_module *api_compile_grid_file(api_call *call, const char *path, const char *text) {
    if (!text && !api_require(call, path, "path")) return NULL;
    arena *memory = api_scratch(call);
    const source_file *source =
        text ? source_from_text(memory, path ? path : "module.ssp", text, strlen(text), &call->diags)
             : source_read(memory, path, (source_span){0}, &call->diags);
    return source ? grid_compile(memory, source, &call->diags) : NULL;
}

typedef struct {
    api_call call;
    const char *path, *text;
} check_call;

static bool check_field_file(void *call) {
    check_call *c = call;
    return api_compile_field_file(call, c->path, c->text) != NULL;
}

bool api_names_script(const char *path) {
    const char *extension = path ? strrchr(path, '.') : NULL;
    return extension && !strcasecmp(extension, ".ssp");
}

isobit_status isobit_check(isobit_context *context, const char *path, const char *text) {
    if (!api_names_script(path))
        return api_enter(context, check_field_file, &(check_call){.path = path, .text = text}.call);
    isobit_module *module;
    isobit_status status = isobit_module_new(context, path, text, &module);
    if (!status) isobit_module_free(module);
    return status;
}
