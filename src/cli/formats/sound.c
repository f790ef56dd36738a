// sound.c: WAV and FLAC files, as rows of one or two floats. A sample of n bits is its integer over 2^(n - 1), both in
// and out, so a recording that passes through unchanged keeps its bits.
#include "cli/formats/format.h"
#include "cli/formats/numbers.h"
#include "cli/formats/sndfile_library.h"
#include "cli/system/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CHANNELS = 2, BLOCK_FRAMES = 2048 };

bool sound_can_hold(const isobit_port *port) {
    const isobit_element *element = port->element;
    bool is_signed_float = numbers_all_stored_as(element, ISOBIT_F32) || numbers_all_stored_as(element, ISOBIT_F64)
                           || numbers_all_stored_as(element, ISOBIT_F16);
    return port->axes == 1 && element->part_count <= MAX_CHANNELS && is_signed_float;
}

static bool suits(const char *path, const isobit_port *port) {
    if (sound_can_hold(port)) return sndfile_load(path);
    return report_file_error(path, "sound is Rows<Float> or Rows<Vec2>, but `%s` is %s; use a .npy", port->name,
                             port->type);
}

// In place. The block has room for either number of channels.
static void change_channels(double *block, size_t frames, size_t from, size_t to) {
    if (from == to) return;
    if (from == 1) {
        for (size_t i = frames * to; i-- > 0;) block[i] = block[i / to];
        return;
    }
    for (size_t frame = 0; frame < frames; frame++) {
        double total = 0;
        for (size_t i = 0; i < from; i++) total += block[frame * from + i];
        block[frame] = total / (double)from;
    }
}

// A streamed FLAC does not say how long it is, so the memory grows as the sound is read.
static bool make_room(dataset *out, size_t frames, size_t *capacity, const char *path) {
    if (frames > INT32_MAX) return report_file_error(path, "it is past the limit of 2^31 - 1 elements a field");
    if (frames <= *capacity) return true;
    *capacity = 2 * frames;
    size_t bytes = *capacity * (size_t)out->shape[1] * out->array.item_bytes;
    void *grown = realloc(out->array.data, bytes);
    if (!grown) return report_file_error(path, "out of memory: cannot get %zu bytes", bytes);
    out->array.data = grown;
    return true;
}

static bool read_frames(SNDFILE *sound, const SF_INFO *info, const char *path, dataset *out) {
    size_t from = (size_t)info->channels, to = (size_t)out->shape[1], count = 0, capacity = 0, got;
    double *block = memory_new(BLOCK_FRAMES * (from + to), sizeof *block);
    bool ok = make_room(out, 1, &capacity, path);
    while (ok && (got = (size_t)sndfile.readf_double(sound, block, BLOCK_FRAMES)) > 0) {
        if (sndfile.error(sound)) break;
        change_channels(block, got, from, to);
        ok = make_room(out, count + got, &capacity, path);
        if (ok) numbers_store(out->parts[0].scalar, out->array.data, count * to, got * to, block);
        count += got;
    }
    free(block);
    out->shape[0] = (int64_t)count;
    if (!ok) return false;
    if (sndfile.error(sound)) return report_file_error(path, "bad sound file: %s", sndfile.strerror(sound));
    return info->frames == SF_COUNT_MAX || out->shape[0] == info->frames
           || report_file_error(path, "the file is cut short: it has %zu of its %zu samples", count,
                                (size_t)info->frames);
}

static bool read_sound(const input_file *file, const isobit_port *port, dataset *out) {
    SF_INFO info = {0};
    SNDFILE *sound = sndfile_open_input(file, &info);
    if (!sound) return false;
    size_t channels = port->element->part_count;
    out->rate = info.samplerate;
    dataset_add_axis(out, 0);
    dataset_add_axis(out, (int64_t)channels);
    dataset_add_part(out, numbers_all_stored_as(port->element, ISOBIT_F32) ? ISOBIT_F32 : ISOBIT_F64, false);
    bool ok = channels == 1 || info.channels <= MAX_CHANNELS
                  ? read_frames(sound, &info, file->path, out)
                  : report_file_error(file->path, "it has %d channels, and `%s` takes 2", info.channels, port->name);
    sndfile.close(sound);
    return ok;
}

// libsndfile reads what there is of a WAV that was cut short, and says nothing.
static bool read_wav(const input_file *file, const isobit_port *port, dataset *out) {
    enum { STREAMED_LENGTH = 0x7FFF0000 }; // a writer that could not seek leaves about 2^31 or 2^32
    size_t length = 0;
    for (size_t i = 0; i < 4; i++) length |= (size_t)file->head[4 + i] << (8 * i);
    bool is_known = memcmp(file->head, "RIFF", 4) == 0 && length < STREAMED_LENGTH;
    // The length leaves out the first 8 bytes, but some writers count them.
    return (!is_known || input_file_require(file, length)) && read_sound(file, port, out);
}

typedef struct {
    int format, bits;
    uint64_t max_bytes; // of samples
} encoding;

static bool open_sound(format_writer *writer, encoding as, size_t channels) {
    if (writer->rate != floor(writer->rate))
        return report_file_error(writer->file->path, "a sound file needs a whole --rate, not %g", writer->rate);
    SF_INFO info = {.samplerate = (int)writer->rate, .channels = (int)channels, .format = as.format};
    writer->state = sndfile_open_output(writer->file, &info);
    if (!writer->state) return false;
    sndfile.command(writer->state, SFC_UPDATE_HEADER_NOW, NULL, 0); // a FLAC with no samples would get none
    return !sndfile.error(writer->state)
           || report_file_error(writer->file->path, "cannot write sound at %d Hz: %s", info.samplerate,
                                sndfile.strerror(writer->state));
}

static bool write_sound(format_writer *writer, encoding as, const isobit_field_info *field, const void *data) {
    size_t channels = field->element->part_count;
    if (!writer->state && !open_sound(writer, as, channels)) return false;
    if ((uint64_t)ftello(writer->file->stream) + field->count * channels * (size_t)as.bits / 8 > as.max_bytes)
        return report_file_error(writer->file->path, "a .wav holds at most 4 GiB; use a .flac");

    double full_scale = ldexp(1, as.bits - 1), to_32_bits = ldexp(1, 32 - as.bits);
    double values[BLOCK_FRAMES * MAX_CHANNELS];
    int samples[BLOCK_FRAMES * MAX_CHANNELS];
    for (size_t first = 0; first < field->count; first += BLOCK_FRAMES) {
        size_t frames = field->count - first < BLOCK_FRAMES ? field->count - first : BLOCK_FRAMES;
        numbers_load(field->element, data, first, frames, values);
        for (size_t i = 0; i < frames * channels; i++)
            samples[i] =
                (int)(rint(numbers_saturate(values[i] * full_scale, -full_scale, full_scale - 1)) * to_32_bits);
        if (sndfile.writef_int(writer->state, samples, (sf_count_t)frames) != (sf_count_t)frames)
            return report_file_error(writer->file->path, "cannot write it: %s", sndfile.strerror(writer->state));
    }
    return true;
}

static bool write_wav(format_writer *writer, const isobit_field_info *field, const void *data) {
    return write_sound(writer, (encoding){SF_FORMAT_WAV | SF_FORMAT_PCM_16, 16, UINT32_MAX}, field, data);
}

static bool write_flac(format_writer *writer, const isobit_field_info *field, const void *data) {
    return write_sound(writer, (encoding){SF_FORMAT_FLAC | SF_FORMAT_PCM_24, 24, UINT64_MAX}, field, data);
}

static void close_sound(format_writer *writer) { sndfile.close(writer->state); }

const file_format wav_format = {.suits = suits, .read = read_wav, .write = write_wav, .close = close_sound};
const file_format flac_format = {.suits = suits, .read = read_sound, .write = write_flac, .close = close_sound};
