// sdl_library.c: loads SDL2.
#include "cli/play/sdl_library.h"

#include "cli/system/report.h"

#include <dlfcn.h>

sdl_library sdl;

static bool find_functions(void *library) {
#define SDL_FIND(result, name, parameters)                     \
    sdl.name = (typeof(sdl.name))dlsym(library, "SDL_" #name); \
    if (!sdl.name) return false;
    SDL_FUNCTIONS(SDL_FIND)
    return true;
}

bool sdl_load(void) {
    void *library = dlopen("libSDL2-2.0.so.0", RTLD_NOW | RTLD_LOCAL);
    if (library && find_functions(library)) return true;
    return report_error("`play` needs SDL 2.0.12 or later (the package libsdl2-2.0-0): %s", dlerror());
}
