// path.c: what the name of a file says.
#include "cli/system/path.h"

#include "cli/system/memory.h"

#include <string.h>
#include <strings.h>

bool path_has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot + 1, extension) == 0;
}

bool path_is_script(const char *path) { return path_has_extension(path, "ssp"); }

bool path_is_source(const char *path) {
    return path_has_extension(path, "esn") || path_has_extension(path, "ent") || path_is_script(path);
}

const char *path_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_folder(const char *path) {
    int length = (int)(path_base_name(path) - path);
    return length ? memory_format("%.*s", length, path) : memory_format(".");
}
