// spirv.c: runs clang with files in memory for its standard streams, so that nothing can block or be left behind.
#include "backend/gpu/export/spirv.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAMS = 3 };

static void close_file(void *file) { close((int)(intptr_t)file); }

static void append_file(text_buffer *out, int file) {
    char piece[4096];
    off_t offset = 0;
    for (ssize_t size; (size = pread(file, piece, sizeof piece, offset)) > 0; offset += size)
        text_append_bytes(out, piece, (size_t)size);
}

// clang gives a struct's first member the index OpConstantNull, where validators insist on an OpConstant.
static void spell_out_zeros(text_buffer *out, const uint32_t *words, size_t count) {
    enum { HEADER_WORDS = 5, TYPE_INT = 4 << 16 | 21, CONSTANT = 4 << 16 | 43, CONSTANT_NULL = 3 << 16 | 46 };
    uint32_t index_type = 0;
    for (size_t at = 0, size; at < count; at += size) {
        const uint32_t *next = words + at;
        size = MIN(at ? MAX(*next >> 16, 1) : HEADER_WORDS, count - at);
        if (*next == TYPE_INT && size == 4 && next[2] == 32) index_type = next[1];
        if (*next == CONSTANT_NULL && size == 3 && next[1] == index_type)
            text_append_bytes(out, (uint32_t[]){CONSTANT, index_type, next[2], 0}, 4 * sizeof *words);
        else
            text_append_bytes(out, next, size * sizeof *words);
    }
}

// Returns 0 or the number of an error.
static int run(char *const *words, const int *files, int *status) {
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error) return error;
    for (int stream = 0; !error && stream < STREAMS; stream++)
        error = posix_spawn_file_actions_adddup2(&actions, files[stream], stream);
    pid_t child = 0;
    if (!error) error = posix_spawnp(&child, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    while (!error && waitpid(child, status, 0) < 0) error = errno == EINTR ? 0 : errno;
    return error;
}

bool gpu_compile_to_spirv(text_buffer *out, const text_buffer *opencl, diag_list *diags) {
    int files[STREAMS];
    for (int stream = 0; stream < STREAMS; stream++) {
        if ((files[stream] = memfd_create("isobit", MFD_CLOEXEC)) < 0)
            return diag_fail(diags, DIAG_FILE, "cannot make a file for clang: %s", strerror(errno));
        arena_defer(out->memory, close_file, (void *)(intptr_t)files[stream]);
    }
    if (pwrite(files[STDIN_FILENO], opencl->data, opencl->length, 0) != (ssize_t)opencl->length)
        return diag_out_of_memory(diags, opencl->length);
    char *chosen = secure_getenv("ISOBIT_CLANG");
    char *words[] = {chosen && *chosen ? chosen : "clang-22",
                     "--target=spirv64",
                     "-cl-std=CL1.2",
                     "-cl-fp32-correctly-rounded-divide-sqrt",
                     "-O0", // optimising makes integers of widths that SPIR-V lacks

                     "-w",
                     "-c",
                     "-x",
                     "cl",
                     "-",
                     "-o",
                     "-",
                     NULL};
    int status = 0, error = run(words, files, &status);
    if (error)
        return diag_fail(diags, DIAG_BACKEND, "SPIR-V needs clang 22 or later, which ISOBIT_CLANG may name: %s: %s",
                         words[0], strerror(error));
    text_buffer said = {.memory = out->memory};
    append_file(&said, files[status ? STDERR_FILENO : STDOUT_FILENO]);
    if (status) return diag_fail(diags, DIAG_BACKEND, "%s cannot compile to SPIR-V:\n%s", words[0], text_string(&said));
    spell_out_zeros(out, (const uint32_t *)said.data, said.length / sizeof(uint32_t));
    return true;
}
