// jpeg.c: JPEG files, through libjpeg, which reports an error by a long jump, and libexif for the orientation.
#include "cli/formats/format.h"
#include "cli/formats/picture.h"
#include "cli/system/report.h"

#include <libexif/exif-data.h>
#include <setjmp.h>
#include <stdlib.h>
// These two need <stdio.h>, and this order.
#include <jpeglib.h>

#include <jerror.h>

enum { QUALITY = 95, EXIF_MARKER = JPEG_APP0 + 1, INK_CHANNELS = 4 };

typedef struct {
    struct jpeg_error_mgr base;
    jmp_buf escape;
    const char *path;
} error_handler;

static void fail(j_common_ptr codec) {
    error_handler *handler = (error_handler *)codec->err;
    char message[JMSG_LENGTH_MAX];
    handler->base.format_message(codec, message);
    report_file_error(handler->path, "bad JPEG: %s", message);
    longjmp(handler->escape, 1);
}

// libjpeg only warns of missing or corrupt data, and makes pixels up. The warnings let through here lose none.
static void fail_on_damage(j_common_ptr codec, int level) {
    int code = codec->err->msg_code;
    bool is_harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM
                       || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !is_harmless) fail(codec);
}

static struct jpeg_error_mgr *handle_errors(error_handler *handler, const char *path) {
    jpeg_std_error(&handler->base);
    handler->base.error_exit = fail;
    handler->base.emit_message = fail_on_damage;
    handler->path = path;
    return &handler->base;
}

static unsigned find_orientation(jpeg_saved_marker_ptr marker) {
    unsigned orientation = 0;
    for (; marker && !orientation; marker = marker->next) {
        ExifData *exif = exif_data_new_from_data(marker->data, marker->data_length);
        if (!exif) continue;
        const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
        if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort))
            orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif));
        exif_data_unref(exif);
    }
    return orientation;
}

// In place, with no colour profile. Adobe's files, which are nearly all, store the paper that shows and not the ink.
static void inks_to_rgb(picture *image, bool is_inverted) {
    unsigned flip = is_inverted ? 0 : UINT8_MAX;
    for (size_t pixel = 0; pixel < image->width * image->height; pixel++) {
        const unsigned char *inks = image->samples + pixel * INK_CHANNELS;
        unsigned light = inks[3] ^ flip;
        for (size_t i = 0; i < 3; i++)
            image->samples[pixel * 3 + i] = (unsigned char)(((inks[i] ^ flip) * light + UINT8_MAX / 2) / UINT8_MAX);
    }
    image->channels = 3;
}

static bool decode(j_decompress_ptr codec, error_handler *handler, const input_file *file, picture *out) {
    if (setjmp(handler->escape)) return false;
    jpeg_create_decompress(codec);
    jpeg_stdio_src(codec, file->stream);
    jpeg_save_markers(codec, EXIF_MARKER, UINT16_MAX);
    jpeg_read_header(codec, TRUE);
    if (codec->out_color_space == JCS_UNKNOWN) ERREXIT(codec, JERR_BAD_J_COLORSPACE);
    *out = (picture){.width = codec->image_width,
                     .height = codec->image_height,
                     .channels = (unsigned)codec->num_components,
                     .maximum = UINT8_MAX,
                     .orientation = find_orientation(codec->marker_list)};
    if (!picture_allocate(out, file->path)) return false;
    jpeg_start_decompress(codec);
    while (codec->output_scanline < codec->output_height)
        jpeg_read_scanlines(codec, (JSAMPROW[]){picture_row(out, codec->output_scanline)}, 1);
    if (codec->out_color_space == JCS_CMYK) inks_to_rgb(out, codec->saw_Adobe_marker);
    return true;
}

static bool read_jpeg(const input_file *file, const isobit_port *port, dataset *out) {
    picture image = {0};
    error_handler handler;
    struct jpeg_decompress_struct codec = {.err = handle_errors(&handler, file->path)};
    bool ok = decode(&codec, &handler, file, &image);
    jpeg_destroy_decompress(&codec);
    ok = ok && picture_to_dataset(&image, file->path, port, out);
    free(image.samples);
    return ok;
}

typedef struct {
    struct jpeg_destination_mgr base;
    output_file *file;
    JOCTET block[1 << 14];
} block_writer;

static void start_block(j_compress_ptr codec) {
    block_writer *writer = (block_writer *)codec->dest;
    writer->base.next_output_byte = writer->block;
    writer->base.free_in_buffer = sizeof writer->block;
}

static boolean write_full_block(j_compress_ptr codec) {
    block_writer *writer = (block_writer *)codec->dest;
    output_file_write(writer->file, writer->block, sizeof writer->block);
    start_block(codec);
    return TRUE;
}

static void write_last_block(j_compress_ptr codec) {
    block_writer *writer = (block_writer *)codec->dest;
    output_file_write(writer->file, writer->block, sizeof writer->block - writer->base.free_in_buffer);
}

static bool encode(j_compress_ptr codec, error_handler *handler, block_writer *writer, const picture *image) {
    if (setjmp(handler->escape)) return false;
    jpeg_create_compress(codec);
    codec->dest = &writer->base;
    codec->image_width = (JDIMENSION)image->width;
    codec->image_height = (JDIMENSION)image->height;
    codec->input_components = (int)image->channels;
    codec->in_color_space = image->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, QUALITY, TRUE);
    codec->comp_info[0].h_samp_factor = codec->comp_info[0].v_samp_factor = 1; // colour at full resolution
    jpeg_start_compress(codec, TRUE);
    for (size_t y = 0; y < image->height; y++) jpeg_write_scanlines(codec, (JSAMPROW[]){picture_row(image, y)}, 1);
    jpeg_finish_compress(codec);
    return true;
}

static bool write_jpeg(format_writer *writer, const isobit_field_info *field, const void *data) {
    picture image = {.channels = field->element->part_count < 3 ? 1 : 3, .maximum = UINT8_MAX};
    if (!picture_from_field(&image, writer->file->path, field, data)) return false;
    error_handler handler;
    struct jpeg_compress_struct codec = {.err = handle_errors(&handler, writer->file->path)};
    block_writer blocks = {.base = {.init_destination = start_block,
                                    .empty_output_buffer = write_full_block,
                                    .term_destination = write_last_block},
                           .file = writer->file};
    bool ok = encode(&codec, &handler, &blocks, &image);
    jpeg_destroy_compress(&codec);
    free(image.samples);
    return ok;
}

const file_format jpeg_format = {.suits = picture_suits, .read = read_jpeg, .write = write_jpeg};
