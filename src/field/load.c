// load.c: follows `use` and graph nodes from the first file. A file is read once however it is reached, and sees the
// kernels, types and functions of every file that its `use` items lead to, but nothing of the files that use it.
#include "field/scope.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool ends_with(const char *text, const char *ending) {
    return strlen(text) >= strlen(ending) && !strcmp(text + strlen(text) - strlen(ending), ending);
}

static bool is_usable(const char *path) { return ends_with(path, ".ent") || ends_with(path, ".ssp"); }

const char *field_path_beside(arena *memory, const char *file, const char *path) {
    const char *slash = strrchr(file, '/');
    return text_format(memory, "%.*s%s", slash && *path != '/' ? (int)(slash + 1 - file) : 0, file, path);
}

static const char *path_inside(arena *memory, const char *folder, const char *name) {
    return text_format(memory, "%s%s%s", folder, ends_with(folder, "/") ? "" : "/", name);
}

static void define_grid_kernels(field_compiler *compiler, field_scope *file, const source_file *source) {
    const grid_module *module = grid_compile(compiler->memory, source, compiler->diags);
    file->is_incomplete = !module || module->refused;
    if (!module || module->refused) return;
    VEC_EACH (kernel, module->kernels) {
        field_definition *definition =
            field_define(compiler, file, SPACE_KERNEL, (*kernel)->name, (*kernel)->code->where);
        if (definition) definition->grid = *kernel;
    }
}

static field_scope *add_file(field_compiler *compiler, const source_file *source) {
    if (!source) return NULL;
    field_scope *file = NEW(compiler->memory, field_scope);
    file->path = source->path;
    VEC_PUSH(compiler->scratch, &compiler->files, file);
    if (ends_with(file->path, ".ssp"))
        define_grid_kernels(compiler, file, source);
    else
        file->items = field_parse_file(compiler->memory, source, compiler->diags, &file->is_incomplete);
    if (!is_usable(file->path)) file->scene = NEW(compiler->memory, field_scene);
    return file;
}

static field_scope *open_file(field_compiler *compiler, const char *path, source_span wanted_at) {
    struct stat status = {0};
    bool exists = !stat(path, &status);
    const uint64_t identity[] = {status.st_dev, status.st_ino};
    field_scope *file = exists ? table_find(&compiler->files_by_identity, identity, sizeof identity) : NULL;
    if (file) return file;
    file = add_file(compiler, source_read(compiler->memory, path, wanted_at, compiler->diags));
    if (!file) return NULL;
    *table_slot(compiler->scratch, &compiler->files_by_identity, identity, sizeof identity) = file;
    VEC_PUSH(compiler->memory, &compiler->program->files, file->path);
    return file;
}

static void use_file(field_compiler *compiler, field_scope *file, const char *path, source_span where) {
    field_scope *used = open_file(compiler, path, where);
    if (used)
        VEC_PUSH(compiler->memory, &file->uses, used);
    else
        file->is_incomplete = true;
}

static bool is_folder(const char *path) {
    struct stat status;
    return !stat(path, &status) && S_ISDIR(status.st_mode);
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void close_folder(void *folder) { closedir(folder); }

static void use_folder(field_compiler *compiler, field_scope *file, const char *path, source_span where) {
    arena *listing = arena_new(compiler->scratch);
    DIR *folder = opendir(path);
    if (!folder) {
        diag_error(compiler->diags, where, "E_NAME", "cannot list %s: %s", path, strerrordesc_np(errno));
        file->is_incomplete = true;
        return;
    }
    arena_defer(listing, close_folder, folder);
    VEC_PUSH(compiler->memory, &compiler->program->files, path);
    VEC(const char *) paths = {0};
    // Hidden files are what editors and archives leave beside the real ones.
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.' && is_usable(entry->d_name))
            VEC_PUSH(listing, &paths, path_inside(listing, path, entry->d_name));
    if (paths.count) qsort(paths.items, paths.count, sizeof *paths.items, compare_paths);
    VEC_EACH (each, paths)
        if (!is_folder(*each)) use_file(compiler, file, *each, where);
    arena_free(listing);
}

// Beside the file if it is there, else among the packages if it is there.
static const char *locate(field_compiler *compiler, const field_scope *file, const char *name) {
    const char *beside = field_path_beside(compiler->memory, file->path, name);
    struct stat status;
    if (!compiler->packages || !stat(beside, &status)) return beside;
    const char *shipped = path_inside(compiler->memory, compiler->packages, name);
    return stat(shipped, &status) ? beside : shipped;
}

static void follow_use(field_compiler *compiler, field_scope *file, const field_syntax *name) {
    const char *path = locate(compiler, file, name->name);
    struct stat status;
    if (*name->name && is_folder(path)) {
        use_folder(compiler, file, path, name->where);
    } else if (is_usable(path) || (*name->name && stat(path, &status))) {
        use_file(compiler, file, path, name->where);
    } else {
        diag_error(compiler->diags, name->where, "E_MODE", "`use` takes a .ent file, a .ssp file or a folder");
        if (ends_with(path, ".esn"))
            diag_hint(compiler->diags, "place a scene with `node name: graph \"%s\" { ... }`", name->name);
        file->is_incomplete = true;
    }
}

static void follow_graph(field_compiler *compiler, field_scope *file, const field_syntax *name) {
    size_t length = strlen(name->name);
    if (table_find(&file->graphs, name->name, length)) return;
    field_scope *graph = open_file(compiler, locate(compiler, file, name->name), name->where);
    *table_slot(compiler->memory, &file->graphs, name->name, length) = graph;
}

static void define_items(field_compiler *compiler, field_scope *scope);

static void define_inline_graph(field_compiler *compiler, field_scope *outer, const field_item *item) {
    field_scope *graph = NEW(compiler->memory, field_scope);
    *graph = (field_scope){.outer = outer, .is_in_place = true, .path = outer->path, .items = item->items};
    graph->scene = NEW(compiler->memory, field_scene);
    *table_slot(compiler->memory, &outer->graphs, &item, sizeof item) = graph;
    define_items(compiler, graph);
}

static bool define_scene_item(field_compiler *compiler, field_scope *file, const field_item *item) {
    field_space space;
    switch (item->kind) {
    case ITEM_INPUT:
    case ITEM_PARAM: space = SPACE_VALUE; break;
    case ITEM_NODE:
    case ITEM_INLINE_NODE:
    case ITEM_INLINE_GRAPH:
    case ITEM_GRAPH_NODE: space = SPACE_NODE; break;
    case ITEM_OUTPUT: space = SPACE_OUTPUT; break;
    case ITEM_REQUIRE: space = SPACE_REQUIREMENT; break;
    default: return false;
    }
    if (!file->scene) field_refuse_item(compiler, item, "at the top of a .ent file, which holds no scene");
    if (!file->scene || !field_define_item(compiler, file, space, item) || item->broken) return true;
    if (item->kind == ITEM_GRAPH_NODE) follow_graph(compiler, file, item->path);
    if (item->kind == ITEM_INLINE_GRAPH) define_inline_graph(compiler, file, item);
    return true;
}

// A `use` in a graph counts for the whole file.
static void define_items(field_compiler *compiler, field_scope *scope) {
    field_scope *file = scope;
    while (file->outer) file = (field_scope *)file->outer;
    FIELD_EACH_ITEM (item, scope->items) {
        if (scope->is_in_place && field_is_of_node(item)) continue;
        if (item->kind == ITEM_USE)
            follow_use(compiler, file, item->path);
        else if (item->kind == ITEM_KERNEL)
            field_define_item(compiler, scope, SPACE_KERNEL, item);
        else if (!field_define_shared_item(compiler, scope, item) && !define_scene_item(compiler, scope, item))
            field_refuse_item(compiler, item, scope->is_in_place ? "in a graph" : "at the top of a file");
    }
}

static void import_used(field_compiler *compiler, field_scope *file) {
    arena *memory = arena_new(compiler->scratch);
    VEC(const field_scope *) reached = {0};
    VEC_PUSH(memory, &reached, file);
    file->visitor = file;
    for (size_t i = 0; i < reached.count; i++) {
        VEC_EACH (each, reached.items[i]->uses) {
            field_scope *used = *each;
            if (used->visitor == file) continue;
            used->visitor = file;
            VEC_PUSH(memory, &reached, used);
            file->is_incomplete |= used->is_incomplete;
            for (size_t k = 0; k < used->own_count; k++)
                if (used->known.items[k]->space <= SPACE_KERNEL) field_import(compiler, file, used->known.items[k]);
        }
    }
    arena_free(memory);
}

field_scope *field_load(field_compiler *compiler, const field_request *request) {
    field_scope *first = request->text
                             ? add_file(compiler, source_from_text(compiler->memory, request->path, request->text,
                                                                   request->length, compiler->diags))
                             : open_file(compiler, request->path, (source_span){0});
    for (size_t i = 0; i < compiler->files.count; i++) define_items(compiler, compiler->files.items[i]);
    VEC_EACH (file, compiler->files) import_used(compiler, *file);
    return first;
}
