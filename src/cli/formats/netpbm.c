// netpbm.c: PGM and PPM files. They are read as text (P2, P3) or binary (P5, P6), and written as binary.
#include "cli/formats/format.h"
#include "cli/formats/picture.h"
#include "cli/system/report.h"

#include <ctype.h>
#include <stdlib.h>

// A comment reads as the line end that closes it.
static int next_character(FILE *stream) {
    int character = getc(stream);
    if (character == '#')
        while (character != '\n' && character != '\r' && character != EOF) character = getc(stream);
    return character;
}

// Takes one character of space after the digits, as the header's last number must.
static bool read_number(const input_file *file, const char *what, size_t *out) {
    int character = next_character(file->stream);
    while (isspace(character)) character = next_character(file->stream);
    if (character == EOF) return report_file_error(file->path, "the file is cut short: %s is missing", what);
    for (*out = 0; isdigit(character) && *out <= UINT32_MAX; character = next_character(file->stream))
        *out = *out * 10 + (size_t)(character - '0');
    return isspace(character) || character == EOF
           || report_file_error(file->path, "bad PGM or PPM: %s is not a number in range", what);
}

static bool read_header(const input_file *file, picture *out) {
    char magic[2];
    size_t maximum = 0;
    if (!input_file_read(file, magic, sizeof magic) || !read_number(file, "the width", &out->width)
        || !read_number(file, "the height", &out->height) || !read_number(file, "the largest sample", &maximum))
        return false;
    if (maximum < 1 || maximum > UINT16_MAX)
        return report_file_error(file->path, "bad PGM or PPM: the largest sample is %zu, not 1 to 65535", maximum);
    out->maximum = (unsigned)maximum;
    out->channels = magic[1] == '3' || magic[1] == '6' ? 3 : 1;
    return true;
}

static bool read_samples(const input_file *file, const picture *image) {
    bool is_text = file->head[1] == '2' || file->head[1] == '3';
    if (!is_text && !input_file_read(file, image->samples, picture_row_bytes(image) * image->height)) return false;
    for (size_t i = 0; i < image->width * image->height * image->channels; i++) {
        size_t sample = is_text ? 0 : picture_get(image, i);
        if (is_text && !read_number(file, "a sample", &sample)) return false;
        if (sample > image->maximum)
            return report_file_error(file->path, "bad PGM or PPM: pixel %zu has a sample of %zu, and the largest is %u",
                                     i / image->channels, sample, image->maximum);
        picture_set(image, i, (unsigned)sample);
    }
    return true;
}

static bool read_netpbm(const input_file *file, const isobit_port *port, dataset *out) {
    picture image = {0};
    bool ok = read_header(file, &image) && picture_allocate(&image, file->path) && read_samples(file, &image)
              && picture_to_dataset(&image, file->path, port, out);
    free(image.samples);
    return ok;
}

static bool write_netpbm(output_file *file, unsigned channels, const isobit_field_info *field, const void *data) {
    picture image = {.channels = channels, .maximum = picture_maximum_for(field->element)};
    if (!picture_from_field(&image, file->path, field, data)) return false;
    char header[64];
    int length = snprintf(header, sizeof header, "P%d\n%zu %zu\n%u\n", channels == 1 ? 5 : 6, image.width, image.height,
                          image.maximum);
    output_file_write(file, header, (size_t)length);
    output_file_write(file, image.samples, picture_row_bytes(&image) * image.height);
    free(image.samples);
    return true;
}

static bool write_pgm(format_writer *writer, const isobit_field_info *field, const void *data) {
    return write_netpbm(writer->file, 1, field, data);
}

static bool write_ppm(format_writer *writer, const isobit_field_info *field, const void *data) {
    return write_netpbm(writer->file, 3, field, data);
}

const file_format pgm_format = {.suits = picture_suits, .read = read_netpbm, .write = write_pgm};
const file_format ppm_format = {.suits = picture_suits, .read = read_netpbm, .write = write_ppm};
