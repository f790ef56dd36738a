// format.c: the table of formats, by extension and by signature.
#include "cli/formats/format.h"

#include "cli/system/path.h"
#include "cli/system/report.h"

#include <string.h>
#include <strings.h>

#define KNOWN_FORMATS ".npy, .png, .jpg, .ppm, .pgm, .wav and .flac"
#define NPY_SIGNATURE "\x93NUMPY"
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

static const struct {
    const char *text;
    const file_format *format;
} extensions[] = {
    {"npy", &npy_format}, {"png", &png_format}, {"jpg", &jpeg_format},  {"jpeg", &jpeg_format}, {"ppm", &ppm_format},
    {"pgm", &pgm_format}, {"wav", &wav_format}, {"flac", &flac_format}, {"bin", &raw_format},
};

static const struct {
    const char *bytes; // `?` stands for any
    const file_format *format;
} signatures[] = {
    {NPY_SIGNATURE, &npy_format}, {"\x89PNG", &png_format},      {"\xFF\xD8\xFF", &jpeg_format},
    {"P2", &pgm_format},          {"P5", &pgm_format},           {"P3", &ppm_format},
    {"P6", &ppm_format},          {"RIF?????WAVE", &wav_format}, {"RF64", &wav_format},
    {"fLaC", &flac_format},       {"ID3", &flac_format}, // a tag that may come first
};

static bool starts_with(const unsigned char *head, const char *signature) {
    for (size_t i = 0; signature[i]; i++)
        if (signature[i] != '?' && (unsigned char)signature[i] != head[i]) return false;
    return true;
}

static const file_format *recognise(const input_file *file, const isobit_port *port) {
    if (format_is_bytes(port) && !starts_with(file->head, NPY_SIGNATURE)) return &raw_format;
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (starts_with(file->head, signatures[i].bytes)) return signatures[i].format;
    report_file_error(file->path, "its contents are in none of the formats " KNOWN_FORMATS);
    return NULL;
}

static bool decode(input_file *file, const isobit_port *port, dataset *out) {
    const file_format *format = recognise(file, port);
    if (!format || (format->suits && !format->suits(file->path, port))) return false;
    return input_file_rewind(file) && format->read(file, port, out);
}

dataset *format_load(const char *path, const isobit_port *port) {
    input_file file;
    dataset *loaded = dataset_new();
    bool ok = input_file_open(&file, path) && decode(&file, port, loaded);
    input_file_close(&file);
    if (ok) return loaded;
    dataset_release(loaded);
    return NULL;
}

const file_format *format_for_output(const char **name) {
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        size_t length = strlen(extensions[i].text);
        if (strncasecmp(*name, extensions[i].text, length) != 0 || (*name)[length] != ':' || !(*name)[length + 1])
            continue;
        *name += length + 1;
        return extensions[i].format;
    }
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (path_has_extension(*name, extensions[i].text)) return extensions[i].format;
    if (output_file_is_stream(*name)) return &npy_format;
    report_file_error(*name, "its name ends in none of .bin, " KNOWN_FORMATS);
    return NULL;
}
