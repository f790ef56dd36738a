// output_file.c: a file that appears whole or not at all. Functions that only set errno leave the message to their
// callers. Every open file is on one list, so that an interrupt can remove the temporary ones.
#include "cli/system/output_file.h"

#include "cli/system/memory.h"
#include "cli/system/path.h"
#include "cli/system/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPEN_FILES "/proc/self/fd"

static output_file *_Atomic open_files;

static bool cannot_write(const output_file *file, int error) {
    return report_file_error(file->path, "cannot write it: %s", strerror(error));
}

// Standard output may be a regular file, which must be added to and not replaced.
static bool is_standard_output(const char *path) {
    struct stat named, standard;
    return strcmp(path, "-") == 0
           || (stat(path, &named) == 0 && fstat(STDOUT_FILENO, &standard) == 0 && named.st_dev == standard.st_dev
               && named.st_ino == standard.st_ino);
}

bool output_file_is_stream(const char *path) {
    struct stat status;
    return is_standard_output(path)
           || (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

// As realpath(), for a file that need not exist, even at the end of a link. The caller has ruled out a cycle of links.
static char *resolve(const char *path) {
    char *folder = path_folder(path), *resolved = NULL;
    char link[PATH_MAX] = "", real_folder[PATH_MAX];
    if (readlink(path, link, sizeof link - 1) > 0) {
        char *next = link[0] == '/' ? memory_format("%s", link) : memory_format("%s/%s", folder, link);
        resolved = resolve(next);
        free(next);
    } else if (realpath(folder, real_folder)) {
        resolved = memory_format("%s/%s", real_folder, path_base_name(path));
    }
    free(folder);
    return resolved;
}

// Gives a hidden name to the open file, or to a new one if the descriptor is -1. Returns the descriptor, or -1.
static int take_name(output_file *file, int descriptor, mode_t mode) {
    static unsigned serial;
    int folder_length = (int)(path_base_name(file->target) - file->target), named = -1;
    char *open_file = memory_format(OPEN_FILES "/%d", descriptor);
    do {
        char *name = memory_format("%.*s.isobit-%d-%u.tmp", folder_length, file->target, (int)getpid(), serial++);
        file->temporary = name; // before it exists, so that no interrupt comes between
        if (descriptor < 0)
            named = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        else if (linkat(AT_FDCWD, open_file, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0)
            named = descriptor;
        if (named >= 0) break;
        file->temporary = NULL;
        free(name);
    } while (errno == EEXIST);
    free(open_file);
    return named;
}

// A file without a name goes when its process is killed. Not every file system has those.
static int create_temporary(output_file *file, mode_t mode) {
    char *folder = path_folder(file->target);
    int descriptor = access(OPEN_FILES, X_OK) == 0 ? open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode) : -1;
    free(folder);
    return descriptor >= 0 ? descriptor : take_name(file, -1, mode);
}

// Neither is always allowed, and neither is worth losing the output for.
static void keep_owner_and_mode(int descriptor, const struct stat *old) {
    bool same_owner = fchown(descriptor, old->st_uid, old->st_gid) == 0;
    fchmod(descriptor, old->st_mode & (same_owner ? ALLPERMS : ACCESSPERMS));
}

static FILE *open_beside(output_file *file, const char *path) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT) return NULL;
    if (exists && S_ISDIR(old.st_mode)) {
        errno = EISDIR;
        return NULL;
    }
    file->target = resolve(path);
    int descriptor = file->target ? create_temporary(file, exists ? S_IRUSR | S_IWUSR : DEFFILEMODE) : -1;
    if (descriptor < 0) return NULL;
    file->replaces = exists;
    if (exists) keep_owner_and_mode(descriptor, &old);
    return stream_adopt(descriptor, "w");
}

output_file *output_file_open(const char *path) {
    if (path_is_source(path)) {
        report_file_error(path, "this is the name of a program, so nothing is written to it");
        return NULL;
    }
    output_file *file = memory_new(1, sizeof *file);
    file->is_standard = is_standard_output(path);
    file->path = memory_format("%s", strcmp(path, "-") == 0 ? "standard output" : path);
    file->next = open_files;
    open_files = file;
    if (!output_file_is_stream(path))
        file->stream = open_beside(file, path);
    else if (file->is_standard || access(path, W_OK) == 0)
        file->stream = stream_scratch();
    if (file->stream) return file;
    cannot_write(file, errno);
    output_file_free(file);
    return NULL;
}

static void take_off_list(const output_file *file) {
    if (open_files == file) open_files = file->next;
    for (output_file *other = open_files; other; other = other->next)
        if (other->next == file) other->next = file->next;
}

void output_file_free(output_file *file) {
    if (!file) return;
    if (file->stream) fclose(file->stream);
    if (file->temporary) unlink(file->temporary);
    take_off_list(file);
    free(file->temporary);
    free(file->target);
    free(file->path);
    free(file);
}

void output_file_write(output_file *file, const void *data, size_t bytes) {
    if (!file->error && bytes > 0 && fwrite(data, 1, bytes, file->stream) != bytes) file->error = errno;
}

void output_file_writer(void *file, const char *text, size_t length) { output_file_write(file, text, length); }

void output_file_seek(output_file *file, off_t offset, int whence) {
    if (!file->error && fseeko(file->stream, offset, whence) != 0) file->error = errno;
}

bool output_file_check(const output_file *file) { return !file->error || cannot_write(file, file->error); }

static FILE *open_stream(const output_file *file) {
    if (!file->is_standard) return fopen(file->path, "we");
    fflush(stdout);
    // Not `stdout` itself, so that a failure is reported once and with this file's name.
    return stream_adopt(dup(STDOUT_FILENO), "w");
}

static bool send_to_stream(const output_file *file) {
    FILE *to = fseeko(file->stream, 0, SEEK_SET) == 0 ? open_stream(file) : NULL;
    if (!to) return false;
    bool copied = stream_copy(file->stream, to);
    return fclose(to) == 0 && copied;
}

// Otherwise a loss of power soon after the rename could leave neither the earlier file nor this one.
static bool reach_disk(FILE *stream) {
    return fflush(stream) == 0 && (fdatasync(fileno(stream)) == 0 || errno == EINVAL);
}

bool output_file_finish(output_file *file) {
    if (!file->error && !file->target && !send_to_stream(file)) file->error = errno;
    if (!file->error && file->replaces && !reach_disk(file->stream)) file->error = errno;
    if (!file->error && file->target && !file->temporary && take_name(file, fileno(file->stream), 0) < 0)
        file->error = errno;
    if (fclose(file->stream) != 0 && !file->error) file->error = errno;
    file->stream = NULL;
    return output_file_check(file);
}

bool output_file_publish(output_file *file) {
    char *temporary = file->temporary;
    if (!temporary) return true;
    if (rename(temporary, file->target) != 0) return cannot_write(file, errno);
    file->temporary = NULL;
    free(temporary);
    return true;
}

void output_file_remove_unfinished(void) {
    for (const output_file *file = open_files; file; file = file->next)
        if (file->temporary) unlink(file->temporary);
}
