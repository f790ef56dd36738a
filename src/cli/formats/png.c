// png.c: PNG files, through libpng, which reports an error by a long jump.
#include "cli/formats/format.h"
#include "cli/formats/picture.h"
#include "cli/system/report.h"

#include <png.h>
#include <stdlib.h>
#include <zlib.h>

static void fail(png_structp codec, const char *message) {
    report_file_error(png_get_error_ptr(codec), "bad PNG: %s", message);
    png_longjmp(codec, 1);
}

// Warnings are about metadata, which is not used.
static void ignore_warning(png_structp codec, const char *message) {
    (void)codec;
    (void)message;
}

static void read_bytes(png_structp codec, png_bytep to, size_t bytes) {
    if (!input_file_read(png_get_io_ptr(codec), to, bytes)) png_longjmp(codec, 1);
}

static bool decode(png_structp codec, png_infop info, const input_file *file, picture *out) {
    if (setjmp(png_jmpbuf(codec))) return false;
    png_set_user_limits(codec, PNG_UINT_31_MAX, PNG_UINT_31_MAX); // picture_allocate() has the limits
    png_set_read_fn(codec, (void *)file, read_bytes);
    png_read_info(codec, info);
    png_set_expand(codec); // a palette to RGB, fewer bits to 8, a transparent colour to alpha
    int passes = png_set_interlace_handling(codec);

    png_byte type = png_get_color_type(codec, info);
    bool has_alpha = (type & PNG_COLOR_MASK_ALPHA) || png_get_valid(codec, info, PNG_INFO_tRNS);
    out->width = png_get_image_width(codec, info);
    out->height = png_get_image_height(codec, info);
    out->channels = (type & PNG_COLOR_MASK_COLOR ? 3 : 1) + has_alpha;
    out->maximum = png_get_bit_depth(codec, info) == 16 ? UINT16_MAX : UINT8_MAX;
    if (!picture_allocate(out, file->path)) return false;
    png_read_update_info(codec, info); // only now, since it takes memory for rows of any length
    if (png_get_rowbytes(codec, info) != picture_row_bytes(out)) png_error(codec, "its chunks contradict each other");

    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < out->height; y++) png_read_row(codec, picture_row(out, y), NULL);
    png_read_end(codec, NULL);
    return true;
}

static bool read_png(const input_file *file, const isobit_port *port, dataset *out) {
    picture image = {0};
    png_structp codec = png_create_read_struct(PNG_LIBPNG_VER_STRING, (void *)file->path, fail, ignore_warning);
    png_infop info = png_create_info_struct(codec);
    bool ok = info ? decode(codec, info, file, &image) : report_file_error(file->path, "out of memory");
    png_destroy_read_struct(&codec, &info, NULL);
    ok = ok && picture_to_dataset(&image, file->path, port, out);
    free(image.samples);
    return ok;
}

static void write_bytes(png_structp codec, png_bytep from, size_t bytes) {
    output_file_write(png_get_io_ptr(codec), from, bytes);
}

static void skip_flush(png_structp codec) { (void)codec; }

static bool encode(png_structp codec, png_infop info, output_file *file, const picture *image) {
    static const int types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGBA};
    if (setjmp(png_jmpbuf(codec))) return false;
    png_set_user_limits(codec, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_write_fn(codec, file, write_bytes, skip_flush);
    // Searching for matches and for the best filter takes many times as long, and gains little on a photograph.
    png_set_filter(codec, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
    png_set_compression_strategy(codec, Z_RLE);
    png_set_IHDR(codec, info, (png_uint_32)image->width, (png_uint_32)image->height,
                 8 * (int)picture_sample_bytes(image), types[image->channels - 1], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(codec, info);
    for (size_t y = 0; y < image->height; y++) png_write_row(codec, picture_row(image, y));
    png_write_end(codec, NULL);
    return true;
}

static bool write_png(format_writer *writer, const isobit_field_info *field, const void *data) {
    char *path = writer->file->path;
    picture image = {.channels = (unsigned)field->element->part_count, .maximum = picture_maximum_for(field->element)};
    if (!picture_from_field(&image, path, field, data)) return false;
    png_structp codec = png_create_write_struct(PNG_LIBPNG_VER_STRING, path, fail, ignore_warning);
    png_infop info = png_create_info_struct(codec);
    bool ok = info ? encode(codec, info, writer->file, &image) : report_file_error(path, "out of memory");
    png_destroy_write_struct(&codec, &info);
    free(image.samples);
    return ok;
}

const file_format png_format = {.suits = picture_suits, .read = read_png, .write = write_png};
