// sndfile_library.h: libsndfile, loaded when the first sound file is met, so that nothing else needs it installed.
#pragma once

#include "cli/system/input_file.h"
#include "cli/system/output_file.h"

#include <sndfile.h>

#define SNDFILE_FUNCTIONS(X) X(open_virtual) X(readf_double) X(writef_int) X(error) X(strerror) X(command) X(close)

#define SNDFILE_AS_POINTER(name) typeof(sf_##name) *(name);
typedef struct {
    SNDFILE_FUNCTIONS(SNDFILE_AS_POINTER)
} sndfile_library;

// Usable once sndfile_load() has succeeded. `path` is the file that needs it, for the message.
extern sndfile_library sndfile;
bool sndfile_load(const char *path);

// Each gives NULL after reporting why.
SNDFILE *sndfile_open_input(const input_file *file, SF_INFO *info);
SNDFILE *sndfile_open_output(output_file *file, SF_INFO *info);
