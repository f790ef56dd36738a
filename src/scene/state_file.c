// state_file.c: a scene's cells in a file, as docs/state-files.md describes it. A file is written beside its place and
// then renamed; one that is read is checked whole before any of it is believed, and changes the scene only at the end.
#include "scene/graph.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "state files are little-endian");

enum { FORMAT_VERSION = 1, CHUNK_BYTES = 1 << 16 };
#define MAGIC "ISOBITST"
#define OPEN_FILES "/proc/self/fd"

typedef struct {
    char magic[8];
    uint32_t version, cell_count;
    int64_t frame;
} file_header;

// The name, the type and the elements follow it.
typedef struct {
    uint32_t name_bytes, type_bytes;
    ir_extent extent; // -1 on each side for a cell that has no value
} cell_header;

typedef struct {
    XXH3_state_t checksum;
    scene *self;
    const char *path;
    diag_list *diags;
    arena *scratch;
    FILE *file;
    const char *temporary; // while it exists
    uint64_t left;         // of a file that is read, before its checksum
    job_field *values;     // of a file that is read, by cell
    bool *is_loaded;
} transfer;

// Only what two ports must share to match, with repeats counted: "Grid<f32*4, i32>".
static const char *type_of(arena *memory, const scene_cell *cell) {
    static const char *const shapes[] = {"Rows", "Grid", "Volume"};
    const ir_part *parts = cell->shape->layout.parts;
    text_buffer text = {.memory = memory};
    text_printf(&text, "%s<", shapes[cell->shape->axes - 1]);
    for (uint32_t first = 0, end = 0; first < cell->shape->layout.count; first = end) {
        while (end < cell->shape->layout.count && parts[end].storage == parts[first].storage) end++;
        text_printf(&text, "%s%s", first ? ", " : "", ir_storages[parts[first].storage].text);
        if (end - first > 1) text_printf(&text, "*%u", end - first);
    }
    text_append(&text, ">");
    return text_string(&text);
}

static bool perform(bool (*action)(void *), scene *self, const char *path, diag_list *diags) {
    transfer t = {.self = self, .path = path, .diags = diags};
    XXH3_64bits_reset(&t.checksum);
    bool ok = diag_guard(diags, action, &t);
    if (t.file) fclose(t.file);
    if (t.temporary) unlink(t.temporary);
    arena_free(t.scratch);
    return ok;
}

static bool cannot(const transfer *t, const char *verb, const char *reason) {
    return diag_fail(t->diags, DIAG_FILE, "cannot %s the state file %s: %s", verb, t->path, reason);
}

static bool put(transfer *t, const void *bytes, size_t size) {
    XXH3_64bits_update(&t->checksum, bytes, size);
    return fwrite(bytes, 1, size, t->file) == size || cannot(t, "write", strerror(errno));
}

static bool put_cell(transfer *t, const scene_cell *cell) {
    const char *type = type_of(t->scratch, cell);
    buffer *memory = cell->value->memory;
    cell_header header = {strlen(cell->name), strlen(type), memory ? cell->value->extent : (ir_extent){{-1, -1, -1}}};
    if (!put(t, &header, sizeof header) || !put(t, cell->name, header.name_bytes) || !put(t, type, header.type_bytes))
        return false;
    if (!memory) return true;
    const void *data = buffer_host(memory, BUFFER_READ, t->diags);
    return data && put(t, data, buffer_bytes(memory));
}

static bool put_all(transfer *t) {
    file_header header = {MAGIC, FORMAT_VERSION, t->self->cells.count, t->self->frame};
    if (!put(t, &header, sizeof header)) return false;
    VEC_EACH (cell, t->self->cells)
        if (!put_cell(t, *cell)) return false;
    uint64_t checksum = XXH3_64bits_digest(&t->checksum);
    return put(t, &checksum, sizeof checksum);
}

// The file that a path leads to, so that a symbolic link is written through and not replaced.
static const char *resolve(transfer *t) {
    char *real = realpath(t->path, NULL);
    if (real) arena_defer(t->scratch, free, real);
    return real ? real : t->path;
}

static const char *beside(const transfer *t, const char *target, const char *name) {
    const char *slash = strrchr(target, '/');
    return text_format(t->scratch, "%.*s%s", slash ? (int)(slash + 1 - target) : 0, target, name);
}

// Gives a hidden name to the open file, or to a new one if there is none. Returns its descriptor, or -1.
static int take_name(transfer *t, const char *target, mode_t mode) {
    int descriptor = t->file ? fileno(t->file) : -1;
    const char *open_file = text_format(t->scratch, OPEN_FILES "/%d", descriptor);
    for (unsigned attempt = 0; !t->temporary; attempt++) {
        const char *name = beside(t, target, text_format(t->scratch, ".isobit-state-%d-%u", getpid(), attempt));
        if (t->file ? !linkat(AT_FDCWD, open_file, AT_FDCWD, name, AT_SYMLINK_FOLLOW)
                    : (descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)) >= 0)
            t->temporary = name;
        else if (errno != EEXIST)
            return -1;
    }
    return descriptor;
}

// A file without a name goes when its process is killed. Not every file system has those.
static bool open_temporary(transfer *t, const char *target, mode_t mode) {
    int descriptor =
        access(OPEN_FILES, X_OK) ? -1 : open(beside(t, target, "."), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    if (descriptor < 0 && (descriptor = take_name(t, target, mode)) < 0) return cannot(t, "write", strerror(errno));
    if ((t->file = fdopen(descriptor, "wb"))) return true;
    cannot(t, "write", strerror(errno));
    close(descriptor);
    return false;
}

static bool save(void *context) {
    transfer *t = context;
    t->scratch = arena_new(NULL);
    const char *target = resolve(t);
    struct stat old;
    bool exists = !stat(target, &old);
    if (exists && !S_ISREG(old.st_mode)) return cannot(t, "write", "it is not a regular file");
    if (!open_temporary(t, target, exists ? S_IRUSR | S_IWUSR : DEFFILEMODE) || !put_all(t)) return false;
    if (exists) fchmod(fileno(t->file), old.st_mode & ACCESSPERMS); // some file systems have no modes
    if (fflush(t->file) || fsync(fileno(t->file)) || take_name(t, target, 0) < 0 || rename(t->temporary, target))
        return cannot(t, "write", strerror(errno));
    t->temporary = NULL;
    return true;
}

bool scene_save(scene *self, const char *path, diag_list *diags) { return perform(save, self, path, diags); }

static bool damaged(const transfer *t, const char *sign) {
    return diag_fail(t->diags, DIAG_FILE, "the state file %s is damaged: %s", t->path, sign);
}

static bool mismatched(const transfer *t, const char *sign) {
    return diag_fail(t->diags, DIAG_FILE, "the state file %s does not match %s: %s", t->path, t->self->source->path,
                     sign);
}

static bool expect(const transfer *t, uint64_t size) { return size <= t->left || damaged(t, "it is cut short"); }

static bool get(transfer *t, void *bytes, size_t size) {
    if (!expect(t, size)) return false;
    t->left -= size;
    if (fread(bytes, 1, size, t->file) == size) return true;
    return ferror(t->file) ? cannot(t, "read", strerror(errno)) : damaged(t, "it is cut short");
}

static const char *get_text(transfer *t, size_t size) {
    char *text = expect(t, size) ? NEW_ARRAY(t->scratch, char, size + 1) : NULL;
    return text && get(t, text, size) ? text : NULL;
}

static bool open_to_read(transfer *t) {
    struct stat status;
    if (stat(t->path, &status)) return cannot(t, "read", strerror(errno));
    if (!S_ISREG(status.st_mode)) return cannot(t, "read", "it is not a regular file");
    t->left = status.st_size;
    t->file = fopen(t->path, "rbe");
    return t->file || cannot(t, "read", strerror(errno));
}

static bool get_header(transfer *t, file_header *header) {
    size_t magic_bytes = MIN(sizeof header->magic, t->left);
    if (!get(t, header->magic, magic_bytes)) return false;
    if (memcmp(header->magic, MAGIC, magic_bytes) != 0)
        return diag_fail(t->diags, DIAG_FILE, "%s is not an isobit state file, or is damaged", t->path);
    if (!get(t, (char *)header + sizeof header->magic, sizeof *header - sizeof header->magic)) return false;
    if (header->version == FORMAT_VERSION) return true;
    return diag_fail(t->diags, DIAG_FILE, "the state file %s has format version %u, and this isobit reads version %d",
                     t->path, header->version, FORMAT_VERSION);
}

// Reads to the end, and comes back to the first cell.
static bool verify_checksum(transfer *t, const file_header *header) {
    uint64_t stored;
    if (!expect(t, sizeof stored)) return false;
    uint64_t body_bytes = t->left - sizeof stored;
    char *chunk = NEW_ARRAY(t->scratch, char, CHUNK_BYTES);
    XXH3_64bits_update(&t->checksum, header, sizeof *header);
    while (t->left > sizeof stored) {
        size_t size = MIN(t->left - sizeof stored, CHUNK_BYTES);
        if (!get(t, chunk, size)) return false;
        XXH3_64bits_update(&t->checksum, chunk, size);
    }
    if (!get(t, &stored, sizeof stored)) return false;
    if (stored != XXH3_64bits_digest(&t->checksum)) return damaged(t, "its checksum is wrong, or it is cut short");
    t->left = body_bytes;
    return !fseek(t->file, sizeof *header, SEEK_SET) || cannot(t, "read", strerror(errno));
}

static void release_value(void *value) { scene_drop(value); }

static bool get_value(transfer *t, const scene_cell *cell, ir_extent extent, job_field *value) {
    if (ir_extent_equal(extent, (ir_extent){{-1, -1, -1}})) return true;
    if (scene_extent_fault(extent, cell->shape->axes)) return damaged(t, "an extent is impossible");
    size_t bytes = (size_t)ir_extent_count(extent) * cell->shape->layout.bytes;
    if (!expect(t, bytes)) return false;
    *value = (job_field){buffer_new(t->self->owner, bytes, t->diags), extent};
    void *data = value->memory ? buffer_host(value->memory, BUFFER_WRITE, t->diags) : NULL;
    return data && get(t, data, bytes);
}

static bool get_cell(transfer *t) {
    cell_header header;
    const char *name = get(t, &header, sizeof header) ? get_text(t, header.name_bytes) : NULL;
    const char *type = name ? get_text(t, header.type_bytes) : NULL;
    if (!type) return false;
    const scene_cell *cell = scene_find_cell(t->self, name);
    if (!cell) return mismatched(t, text_format(t->scratch, "it holds `%s`, which the scene does not keep", name));
    const char *wanted = type_of(t->scratch, cell);
    if (strcmp(type, wanted) != 0)
        return mismatched(t, text_format(t->scratch, "it holds `%s` as %s, and the scene as %s", name, type, wanted));
    if (t->is_loaded[cell->index]) return damaged(t, "it holds a field twice");
    t->is_loaded[cell->index] = true;
    job_field *value = &t->values[cell->index];
    arena_defer(t->scratch, release_value, value);
    return get_value(t, cell, header.extent, value);
}

static bool load(void *context) {
    transfer *t = context;
    t->scratch = arena_new(NULL);
    t->values = NEW_ARRAY(t->scratch, job_field, t->self->cells.count);
    t->is_loaded = NEW_ARRAY(t->scratch, bool, t->self->cells.count);
    file_header header;
    if (!open_to_read(t) || !get_header(t, &header) || !verify_checksum(t, &header)) return false;
    if (header.frame < 0 || header.frame > SCENE_MAX_FRAME) return damaged(t, "its frame number is impossible");
    for (uint32_t i = 0; i < header.cell_count; i++)
        if (!get_cell(t)) return false;
    if (t->left) return damaged(t, "it goes on after its last field");
    VEC_EACH (cell, t->self->cells)
        if (!t->is_loaded[(*cell)->index])
            return mismatched(t, text_format(t->scratch, "it lacks `%s`, which the scene keeps", (*cell)->name));
    scene_set_state(t->self, header.frame, t->values);
    return true;
}

bool scene_load(scene *self, const char *path, diag_list *diags) { return perform(load, self, path, diags); }
