// input_file.c: a data file that is being read.
#include "cli/system/input_file.h"

#include "cli/system/report.h"
#include "cli/system/stream.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static bool cannot_read(const input_file *file) {
    return report_file_error(file->path, "cannot read it: %s", strerror(errno));
}

bool input_file_open(input_file *file, const char *path) {
    bool is_standard = strcmp(path, "-") == 0;
    *file = (input_file){.path = is_standard ? "standard input" : path};
    file->stream = is_standard ? stdin : fopen(path, "rbe");
    if (!file->stream) return cannot_read(file);
    file->size = fread(file->head, 1, sizeof file->head, file->stream);
    if (ferror(file->stream)) return cannot_read(file);
    return file->size > 0 || report_file_error(file->path, "the file is empty");
}

static bool move_to_memory(input_file *file) {
    FILE *copy = stream_scratch();
    if (!copy) return false;
    bool copied = fwrite(file->head, 1, file->size, copy) == file->size && stream_copy(file->stream, copy);
    input_file_close(file);
    file->stream = copy;
    return copied;
}

bool input_file_rewind(input_file *file) {
    struct stat status;
    if (fstat(fileno(file->stream), &status) != 0) return cannot_read(file);
    if (!S_ISREG(status.st_mode) && (!move_to_memory(file) || fstat(fileno(file->stream), &status) != 0))
        return cannot_read(file);
    file->size = (size_t)status.st_size;
    return fseeko(file->stream, 0, SEEK_SET) == 0 || cannot_read(file);
}

void input_file_close(input_file *file) {
    if (file->stream && file->stream != stdin) fclose(file->stream);
    file->stream = NULL;
}

static bool cut_short(const input_file *file, size_t wanted, size_t left) {
    return report_file_error(file->path, "the file is cut short: %zu more bytes are needed, and %zu are left", wanted,
                             left);
}

bool input_file_require(const input_file *file, size_t bytes) {
    size_t left = file->size - (size_t)ftello(file->stream);
    return bytes <= left || cut_short(file, bytes, left);
}

bool input_file_read(const input_file *file, void *to, size_t bytes) {
    size_t got = fread(to, 1, bytes, file->stream);
    if (ferror(file->stream)) return cannot_read(file);
    return got == bytes || cut_short(file, bytes, got);
}
