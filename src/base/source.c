// source.c: reads source files and puts their text in the one form that lexers see.
#include "base/source.h"

#include "base/diag.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static bool starts_with(const char *text, size_t length, const char *prefix) {
    return length >= strlen(prefix) && !memcmp(text, prefix, strlen(prefix));
}

// By its byte order mark, or else by two ASCII characters that are each paired with a zero.
static bool is_utf16(const char *text, size_t length) {
    if (starts_with(text, length, "\xff\xfe") || starts_with(text, length, "\xfe\xff")) return true;
    return length >= 4 && !text[0] != !text[1] && !text[0] == !text[2] && !text[1] == !text[3];
}

// Stops at a NUL. Returns whether it reached the end.
static bool copy_normalised(arena *memory, source_file *file, const char *text, size_t length) {
    char *copy = NEW_ARRAY(memory, char, length + 1);
    size_t from = starts_with(text, length, "\xef\xbb\xbf") ? 3 : 0, to = 0;
    for (; from < length && text[from]; from++) {
        bool is_return = text[from] == '\r';
        copy[to++] = is_return ? '\n' : text[from];
        if (is_return && from + 1 < length && text[from + 1] == '\n') from++;
    }
    file->text = copy;
    file->length = to;
    return from == length;
}

const source_file *source_from_text(arena *memory, const char *path, const char *text, size_t length,
                                    diag_list *diags) {
    source_file *file = NEW(memory, source_file);
    *file = (source_file){.path = text_copy(memory, path, strlen(path)), .text = ""};
    source_span start = {.file = file};
    if (length > SOURCE_MAX_BYTES)
        diag_error(diags, start, "E_LIMIT", "the file is over the limit of %d MiB for a source file",
                   SOURCE_MAX_BYTES >> 20);
    else if (is_utf16(text, length))
        diag_error(diags, start, "E_SYNTAX", "the file is UTF-16 text; save it as UTF-8");
    else if (!copy_normalised(memory, file, text, length))
        diag_error(diags, (source_span){file, (uint32_t)file->length, 0}, "E_SYNTAX",
                   "the file has a NUL byte here, so it is not source text");
    else
        return file;
    return NULL;
}

static void close_stream(void *stream) { fclose(stream); }

// Reads just past the limit at most, so an endless stream ends too. Returns 0 or an errno.
static int read_file(text_buffer *contents, const char *path) {
    FILE *stream = fopen(path, "rbe");
    if (!stream) return errno;
    arena_defer(contents->memory, close_stream, stream);
    while (contents->length <= SOURCE_MAX_BYTES && !feof(stream)) {
        text_reserve(contents, BUFSIZ);
        size_t room = MIN(contents->capacity - 1, SOURCE_MAX_BYTES + 1) - contents->length;
        contents->length += fread(contents->data + contents->length, 1, room, stream);
        if (ferror(stream)) return errno;
    }
    return 0;
}

static void report_unreadable(diag_list *diags, const char *path, source_span wanted_at, int error) {
    const char *reason = error == EISDIR ? "it is a folder" : strerrordesc_np(error);
    if (wanted_at.file)
        diag_error(diags, wanted_at, "E_NAME", "cannot read %s: %s", path, reason);
    else
        diag_fail(diags, DIAG_FILE, "cannot read %s: %s", path, reason);
}

const source_file *source_read(arena *memory, const char *path, source_span wanted_at, diag_list *diags) {
    text_buffer contents = {.memory = arena_new(memory)};
    int error = read_file(&contents, path);
    if (error) report_unreadable(diags, path, wanted_at, error);
    const source_file *file =
        error ? NULL : source_from_text(memory, path, text_string(&contents), contents.length, diags);
    arena_free(contents.memory);
    return file;
}

source_position source_locate(source_span where) {
    if (!where.file) return (source_position){0, 0};
    source_position position = {1, 1};
    const char *at = where.file->text, *place = at + MIN(where.offset, where.file->length);
    for (const char *end; (end = memchr(at, '\n', (size_t)(place - at))); at = end + 1) position.line++;
    for (; at < place; at += text_decode(at).size) position.column++;
    return position;
}

source_span source_join(source_span first, source_span last) {
    if (!first.file) return last;
    if (first.file != last.file) return first;
    uint32_t start = MIN(first.offset, last.offset);
    uint32_t end = MAX(first.offset + first.length, last.offset + last.length);
    return (source_span){first.file, start, end - start};
}
