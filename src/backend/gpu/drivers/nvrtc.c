// nvrtc.c: finds NVRTC and calls it.
#include "backend/gpu/drivers/nvrtc.h"

#include "backend/gpu/drivers/cuda_abi.h"
#include "backend/gpu/drivers/ptx.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *text;
    int since;
    bool is_hasty;
} known_options[] = {
    {"--fmad=false", 0, false},          {"-w", 0, false},
    {"--minimal", 1204, false},  // leaves out the headers of textures and of the runtime
    {"--no-cache", 1209, false}, // there is ours
    {"--Ofast-compile=min", 1300, true},
};

static struct {
    NVRTC_FUNCTIONS(NV_AS_MEMBER)
} nvrtc;

static int load_version(int wanted) {
    static const char *const folders[] = {"", "/usr/local/cuda/lib64/"}, *const names[] = {NVRTC_FUNCTIONS(NV_AS_NAME)};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char path[64];
        snprintf(path, sizeof path, "%slibnvrtc.so.%d", folders[i], wanted);
        void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
        int major, minor;
        if (library && !gpu_find_functions(library, names, COUNT_OF(names), &nvrtc)
            && !nvrtc.nvrtcVersion(&major, &minor))
            return major * 100 + minor;
    }
    return 0;
}

int nvrtc_version(int newest, diag_list *diags) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int loaded;
    pthread_mutex_lock(&lock);
    for (int major = newest; !loaded && major >= NVRTC_OLDEST; major--) loaded = load_version(major);
    int version = loaded;
    pthread_mutex_unlock(&lock);
    if (!version)
        diag_fail(diags, DIAG_BACKEND, "CUDA's compiler libnvrtc.so.%d is not on the library path",
                  MAX(newest, NVRTC_OLDEST));
    return version;
}

static void destroy_program(void *program) { nvrtc.nvrtcDestroyProgram(&(nv_program){program}); }

static gpu_bytes fetch(arena *memory, nv_program program, unsigned (*get_size)(nv_program, size_t *),
                       unsigned (*get)(nv_program, char *)) {
    size_t size = 0;
    get_size(program, &size);
    char *bytes = NEW_ARRAY(memory, char, size + 1);
    get(program, bytes);
    return (gpu_bytes){bytes, size};
}

typedef VEC(const char *) option_list;

// The program lasts as long as `scratch`. NULL after reporting why.
static nv_program compile(arena *scratch, const char *source, option_list options, const char *architecture,
                          diag_list *diags) {
    nv_program program;
    if (nvrtc.nvrtcCreateProgram(&program, source, "isobit.cu", 0, NULL, NULL)) {
        diag_out_of_memory(diags, strlen(source));
        return NULL;
    }
    arena_defer(scratch, destroy_program, program);
    if (!nvrtc.nvrtcCompileProgram(program, (int)options.count, options.items)) return program;
    diag_fail(diags, DIAG_BACKEND, "NVRTC cannot compile for %s:\n%s", architecture,
              (const char *)fetch(scratch, program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog).bytes);
    return NULL;
}

gpu_bytes nvrtc_compile(arena *memory, const char *source, const char *architecture, bool in_haste, diag_list *diags) {
    gpu_bytes made = {0};
    int version = nvrtc_version(NVRTC_NEWEST, diags);
    if (!version) return made;
    arena *scratch = arena_new(memory);
    option_list options = {0};
    VEC_PUSH(scratch, &options, text_format(scratch, "--gpu-architecture=%s", architecture));
    for (size_t i = 0; i < COUNT_OF(known_options); i++)
        if (version >= known_options[i].since && (in_haste || !known_options[i].is_hasty))
            VEC_PUSH(scratch, &options, known_options[i].text);
    nv_program program = compile(scratch, source, options, architecture, diags);
    if (program) made = fetch(memory, program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX);
    if (program && !strstr(architecture, "compute_")) {
        if (ptx_must_stay_unoptimised(scratch, made)) {
            VEC_PUSH(scratch, &options, "--ptxas-options=-O0");
            program = compile(scratch, source, options, architecture, diags);
        }
        made = program ? fetch(memory, program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN) : (gpu_bytes){0};
    }
    arena_free(scratch);
    return made;
}
