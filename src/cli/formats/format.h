// format.h: the kinds of data file. An input's kind is told from its first bytes, an output's from its name.
#pragma once

#include "cli/formats/dataset.h"
#include "cli/system/input_file.h"
#include "cli/system/output_file.h"

// One file that is being written from a port.
typedef struct {
    output_file *file;
    double rate; // of sound
    void *state; // the format's own, from its first `write` until its `close`
} format_writer;

// Each function reports its own failure, except that of writing, which the output file keeps.
typedef struct {
    // Whether the port's type can be read from or written to such a file. NULL if every type can.
    bool (*suits)(const char *path, const isobit_port *port);
    // Fills in a zeroed dataset, which the caller frees even after a failure. The port suits the format.
    bool (*read)(const input_file *file, const isobit_port *port, dataset *out);
    bool (*write)(format_writer *writer, const isobit_field_info *field, const void *data);
    // Only a format that joins frames has this; it takes any number of writes before it.
    void (*close)(format_writer *writer);
} file_format;

extern const file_format npy_format, png_format, jpeg_format, ppm_format, pgm_format, wav_format, flac_format,
    raw_format;

bool format_is_bytes(const isobit_port *port); // Rows<Int as u8>, which takes any file but a .npy as raw

bool sound_can_hold(const isobit_port *port);

// Reads the file as data for the port. NULL after reporting why not.
dataset *format_load(const char *path, const isobit_port *port);
// The format that *name asks for, or NULL after reporting that there is none. Moves *name past a prefix like "png:".
const file_format *format_for_output(const char **name);
