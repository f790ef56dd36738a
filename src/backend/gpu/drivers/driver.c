// driver.c: what the drivers have in common.
#include "backend/gpu/drivers/driver.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

const char gpu_no_memory[] = "out of memory";

bool gpu_lacks(const char *capability) {
    const char *lacking = getenv("ISOBIT_GPU_LACKS");
    return lacking && (strstr(lacking, capability) || !strcmp(lacking, "all"));
}

const char *gpu_find_functions(void *library, const char *const *names, size_t count, void *functions) {
    for (size_t i = 0; i < count; i++) {
        void *found = dlsym(library, names[i]);
        if (!found) return names[i];
        memcpy((char *)functions + i * sizeof found, &found, sizeof found);
    }
    return NULL;
}
