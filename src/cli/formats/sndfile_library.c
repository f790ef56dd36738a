// sndfile_library.c: loads libsndfile, and lets it work on our own files.
#include "cli/formats/sndfile_library.h"

#include "cli/system/report.h"

#include <dlfcn.h>

sndfile_library sndfile;

static bool find_functions(void *library) {
#define SNDFILE_FIND(name)                                            \
    sndfile.name = (typeof(sndfile.name))dlsym(library, "sf_" #name); \
    if (!sndfile.name) return false;
    SNDFILE_FUNCTIONS(SNDFILE_FIND)
    return true;
}

bool sndfile_load(const char *path) {
    static void *library;
    if (!library) library = dlopen("libsndfile.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library && find_functions(library)) return true;
    return report_file_error(path, "sound files need libsndfile (the package libsndfile1): %s", dlerror());
}

static sf_count_t input_length(void *file) { return (sf_count_t)((input_file *)file)->size; }
static sf_count_t input_tell(void *file) { return ftello(((input_file *)file)->stream); }

static sf_count_t input_seek(sf_count_t offset, int whence, void *file) {
    return fseeko(((input_file *)file)->stream, offset, whence) == 0 ? input_tell(file) : -1;
}

static sf_count_t input_read(void *to, sf_count_t bytes, void *file) {
    return (sf_count_t)fread(to, 1, (size_t)bytes, ((input_file *)file)->stream);
}

SNDFILE *sndfile_open_input(const input_file *file, SF_INFO *info) {
    SF_VIRTUAL_IO access = {.get_filelen = input_length, .seek = input_seek, .read = input_read, .tell = input_tell};
    SNDFILE *sound = sndfile.open_virtual(&access, SFM_READ, info, (void *)file);
    if (!sound) report_file_error(file->path, "bad sound file: %s", sndfile.strerror(NULL));
    return sound;
}

static sf_count_t output_tell(void *file) { return ftello(((output_file *)file)->stream); }

static sf_count_t output_seek(sf_count_t offset, int whence, void *file) {
    output_file_seek(file, offset, whence);
    return output_tell(file);
}

static sf_count_t output_length(void *file) {
    sf_count_t position = output_tell(file), length = output_seek(0, SEEK_END, file);
    output_seek(position, SEEK_SET, file);
    return length;
}

static sf_count_t output_write(const void *from, sf_count_t bytes, void *file) {
    output_file_write(file, from, (size_t)bytes);
    return bytes;
}

SNDFILE *sndfile_open_output(output_file *file, SF_INFO *info) {
    SF_VIRTUAL_IO access = {
        .get_filelen = output_length, .seek = output_seek, .write = output_write, .tell = output_tell};
    SNDFILE *sound = sndfile.open_virtual(&access, SFM_WRITE, info, file);
    if (!sound)
        report_file_error(file->path, "cannot write sound at %d Hz: %s", info->samplerate, sndfile.strerror(NULL));
    return sound;
}
