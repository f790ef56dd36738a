// cache.c: an entry is the file code/XX/NAME: a checksum of its name and bytes, then the bytes. It appears by a rename
// and is never changed. Its bytes will be run, so `code` is used only if no other user can write to it.
#include "backend/cache.h"

#include "base/vec.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { LARGEST_ENTRY_BYTES = 256 << 20 };

// The linker's name for the start of the program or library that holds this code.
extern const char __ehdr_start[] __attribute__((visibility("hidden")));

// The notes of that file include its build id, a hash of all its contents.
static void hash_build(XXH3_state_t *state) {
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)__ehdr_start;
    const ElfW(Phdr) *segments = (const ElfW(Phdr) *)(__ehdr_start + header->e_phoff);
    for (size_t index = 0; index < header->e_phnum; index++)
        if (segments[index].p_type == PT_NOTE)
            XXH3_128bits_update(state, __ehdr_start + segments[index].p_offset, segments[index].p_filesz);
}

cache_name cache_name_of(const char *target, const void *key, size_t key_size) {
    XXH3_state_t state;
    XXH3_128bits_reset(&state);
    hash_build(&state);
    XXH3_128bits_update(&state, target, strlen(target) + 1);
    XXH3_128bits_update(&state, key, key_size);
    XXH128_hash_t hash = XXH3_128bits_digest(&state);
    cache_name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    return name;
}

static uint64_t checksum(const cache_name *name, const void *bytes, size_t size) {
    return XXH3_64bits_withSeed(bytes, size, XXH3_64bits(name->text, sizeof name->text));
}

void cache_make_folders(arena *memory, const char *path) {
    char *partial = text_copy(memory, path, strlen(path));
    for (char *slash = partial; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(partial, 0700);
    }
    mkdir(partial, 0700);
}

static const char *code_folder(arena *memory) {
    const char *chosen = secure_getenv("ISOBIT_CACHE"), *xdg = secure_getenv("XDG_CACHE_HOME");
    const char *home = secure_getenv("HOME");
    if (chosen && *chosen) return text_format(memory, "%s/code", chosen);
    if (xdg && *xdg == '/') return text_format(memory, "%s/isobit/code", xdg);
    return home && *home ? text_format(memory, "%s/.cache/isobit/code", home) : NULL;
}

static void close_descriptor(void *descriptor) { close((int)(intptr_t)descriptor); }

// Open until the arena is freed. Returns -1 on failure.
static int open_in(arena *memory, int folder, const char *path, int flags) {
    int descriptor = openat(folder, path, flags | O_CLOEXEC | O_NONBLOCK, 0600);
    if (descriptor >= 0) arena_defer(memory, close_descriptor, (void *)(intptr_t)descriptor);
    return descriptor;
}

static int open_shelf(arena *memory, const cache_name *name, bool create) {
    const char *path = code_folder(memory), shelf[] = {name->text[0], name->text[1], '\0'};
    if (!path) return -1;
    if (create) cache_make_folders(memory, path);
    int code = open_in(memory, AT_FDCWD, path, O_DIRECTORY | O_NOFOLLOW);
    struct stat status;
    if (code < 0 || fstat(code, &status) || status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH))
        return -1;
    if (create) mkdirat(code, shelf, 0700);
    return open_in(memory, code, shelf, O_DIRECTORY);
}

static const void *read_entry(arena *memory, int file, const cache_name *name, size_t *size) {
    uint64_t sum;
    struct stat status;
    if (fstat(file, &status) || status.st_size < (off_t)sizeof sum || status.st_size > LARGEST_ENTRY_BYTES) return NULL;
    *size = (size_t)status.st_size - sizeof sum;
    char *bytes = NEW_ARRAY(memory, char, *size);
    struct iovec parts[] = {{&sum, sizeof sum}, {bytes, *size}};
    return readv(file, parts, COUNT_OF(parts)) == status.st_size && sum == checksum(name, bytes, *size) ? bytes : NULL;
}

const void *cache_read(arena *memory, const cache_name *name, size_t *size) {
    arena *scratch = arena_new(memory);
    int shelf = open_shelf(scratch, name, false);
    int file = shelf < 0 ? -1 : open_in(scratch, shelf, name->text, O_RDONLY);
    const void *bytes = file < 0 ? NULL : read_entry(memory, file, name, size);
    arena_free(scratch);
    return bytes;
}

typedef struct {
    const char *name;
    size_t bytes;
    time_t used;
} shelved_file;

static int latest_first(const void *a, const void *b) {
    time_t left = ((const shelved_file *)a)->used, right = ((const shelved_file *)b)->used;
    return (left < right) - (left > right);
}

static void close_listing(void *listing) { closedir(listing); }

// Files that a killed writer left behind age, and go, like any other.
static void make_room(arena *memory, int shelf, size_t bytes) {
    int descriptor = openat(shelf, ".", O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) return;
    DIR *listing = fdopendir(descriptor);
    if (!listing) {
        close(descriptor);
        return;
    }
    arena_defer(memory, close_listing, listing);
    VEC(shelved_file) files = {0};
    for (const struct dirent *each; (each = readdir(listing));) {
        struct stat status;
        if (fstatat(shelf, each->d_name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode)) continue;
        VEC_PUSH(memory, &files,
                 (shelved_file){text_copy(memory, each->d_name, strlen(each->d_name)),
                                (size_t)MAX(status.st_size, status.st_blocks * 512),
                                MAX(status.st_atime, status.st_mtime)});
    }
    if (files.count) qsort(files.items, files.count, sizeof *files.items, latest_first);
    VEC_EACH (file, files) {
        bytes += file->bytes;
        if (bytes > CACHE_SHELF_BYTES) unlinkat(shelf, file->name, 0);
    }
}

// Writers that share a temporary name can only tear an entry, which its checksum then shows.
static void write_entry(arena *memory, int shelf, const cache_name *name, const void *bytes, size_t size) {
    const char *temporary = text_format(memory, "%s.%d", name->text, gettid());
    int file = open_in(memory, shelf, temporary, O_WRONLY | O_CREAT | O_TRUNC);
    if (file < 0) return;
    uint64_t sum = checksum(name, bytes, size);
    struct iovec parts[] = {{&sum, sizeof sum}, {(void *)bytes, size}};
    bool whole = writev(file, parts, COUNT_OF(parts)) == (ssize_t)(sizeof sum + size);
    if (!whole || renameat(shelf, temporary, shelf, name->text)) unlinkat(shelf, temporary, 0);
}

void cache_write(arena *memory, const cache_name *name, const void *bytes, size_t size) {
    arena *scratch = arena_new(memory);
    int shelf = open_shelf(scratch, name, true);
    if (shelf >= 0) {
        make_room(scratch, shelf, size);
        write_entry(scratch, shelf, name, bytes, size);
    }
    arena_free(scratch);
}
