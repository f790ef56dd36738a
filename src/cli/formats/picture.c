// picture.c: between pictures and grids, a row of numbers at a time.
// Floats are samples scaled to 0..1, with no change of gamma; integers are the samples themselves; a Bool is whether
// the sample is above half. One or two scalars are gray and alpha, three or four are RGB and alpha.
#include "cli/formats/picture.h"

#include "cli/formats/numbers.h"
#include "cli/system/memory.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_CHANNELS = 4, MAX_SIDE = 1 << 24 };

bool picture_can_hold(const isobit_port *port) {
    return port->axes == 2 && port->element->part_count <= MAX_CHANNELS
           && numbers_kind_of(port->element) != NUMBERS_MIXED;
}

bool picture_suits(const char *path, const isobit_port *port) {
    if (picture_can_hold(port)) return true;
    return report_file_error(path, "an image is a grid of 1 to 4 floats, integers or Bools, but `%s` is %s; use a .npy",
                             port->name, port->type);
}

bool picture_allocate(picture *self, const char *path) {
    if (self->width == 0 || self->height == 0)
        return report_file_error(path, "an image cannot be empty, and this is %zu x %zu", self->width, self->height);
    if (self->width > MAX_SIDE || self->height > MAX_SIDE || self->width * self->height > INT32_MAX)
        return report_file_error(path, "%zu x %zu pixels is past the limit of 2^24 a side and 2^31 - 1 in all",
                                 self->width, self->height);
    self->samples = memory_for_file(path, picture_row_bytes(self) * self->height);
    return self->samples != NULL;
}

// Rec. 709. Whole weights keep a gray pixel exactly as it is.
static double luminance(const double *rgb) { return (2126 * rgb[0] + 7152 * rgb[1] + 722 * rgb[2]) / 10000; }

// Gives `to`, or `from` itself if it needs no change.
static double *change_channels(double *from, size_t from_channels, double *to, size_t to_channels, size_t width,
                               double opaque) {
    if (from_channels == to_channels) return from;
    bool from_colour = from_channels >= 3, from_alpha = from_channels % 2 == 0;
    for (double *pixel = to; pixel < to + width * to_channels; pixel += to_channels, from += from_channels) {
        if (to_channels < 3)
            pixel[0] = from_colour ? luminance(from) : from[0];
        else
            for (size_t i = 0; i < 3; i++) pixel[i] = from[from_colour ? i : 0];
        if (to_channels % 2 == 0) pixel[to_channels - 1] = from_alpha ? from[from_channels - 1] : opaque;
    }
    return to;
}

// Where the pixels of the upright picture are: (x, y) is the pixel `origin + x * across + y * down`.
typedef struct {
    size_t width, height;
    ptrdiff_t origin, across, down;
} upright_view;

static upright_view view_upright(const picture *self) {
    static const struct {
        bool from_right, from_bottom, transposed;
    } turns[] = {
        [2] = {true, false, false}, [3] = {true, true, false}, [4] = {false, true, false}, [5] = {false, false, true},
        [6] = {false, true, true},  [7] = {true, true, true},  [8] = {true, false, true}};
    size_t turn = self->orientation < sizeof turns / sizeof *turns ? self->orientation : 0;
    ptrdiff_t width = (ptrdiff_t)self->width, height = (ptrdiff_t)self->height;
    ptrdiff_t origin = (turns[turn].from_right ? width - 1 : 0) + (turns[turn].from_bottom ? (height - 1) * width : 0);
    ptrdiff_t across = turns[turn].from_right ? -1 : 1, down = turns[turn].from_bottom ? -width : width;
    if (turns[turn].transposed) return (upright_view){self->height, self->width, origin, down, across};
    return (upright_view){self->width, self->height, origin, across, down};
}

static void load_row(picture self, upright_view view, size_t y, double *out) {
    ptrdiff_t pixel = view.origin + (ptrdiff_t)y * view.down;
    for (size_t x = 0; x < view.width; x++, pixel += view.across)
        for (size_t i = 0; i < self.channels; i++) *out++ = picture_get(&self, (size_t)pixel * self.channels + i);
}

// The port's own scalar where that is common, so that the scene borrows the array; the library converts the others.
static isobit_scalar staging_scalar(const isobit_element *element) {
    static const isobit_scalar direct[] = {ISOBIT_F32, ISOBIT_UNORM8, ISOBIT_UNORM16};
    for (size_t i = 0; i < sizeof direct / sizeof *direct; i++)
        if (numbers_all_stored_as(element, direct[i])) return direct[i];
    return numbers_kind_of(element) == NUMBERS_FLOAT ? ISOBIT_F64 : ISOBIT_I32;
}

static void scale_samples(double *row, size_t count, double maximum, numbers_kind kind, isobit_scalar staging) {
    if (staging == ISOBIT_F32 || staging == ISOBIT_F64) {
        for (size_t i = 0; i < count; i++) row[i] /= maximum;
        return;
    }
    double top = maximum;
    if (kind == NUMBERS_BOOL)
        top = 1;
    else if (kind == NUMBERS_FLOAT)
        top = staging == ISOBIT_UNORM8 ? UINT8_MAX : UINT16_MAX;
    for (size_t i = 0; i < count; i++) row[i] = rint(row[i] * top / maximum);
}

bool picture_to_dataset(const picture *self, const char *path, const isobit_port *port, dataset *out) {
    upright_view view = view_upright(self);
    size_t channels = port->element->part_count, row_length = view.width * channels;
    isobit_scalar staging = staging_scalar(port->element);
    dataset_add_axis(out, (int64_t)view.height);
    dataset_add_axis(out, (int64_t)view.width);
    dataset_add_axis(out, (int64_t)channels);
    dataset_add_part(out, staging, false);
    if (!dataset_allocate(out, path)) return false;

    double *loaded = memory_new(view.width, sizeof(double[2][MAX_CHANNELS])),
           *spare = loaded + view.width * MAX_CHANNELS;
    for (size_t y = 0; y < view.height; y++) {
        load_row(*self, view, y, loaded);
        double *row = change_channels(loaded, self->channels, spare, channels, view.width, self->maximum);
        scale_samples(row, row_length, self->maximum, numbers_kind_of(port->element), staging);
        numbers_store(staging, out->array.data, y * row_length, row_length, row);
    }
    free(loaded);
    return true;
}

unsigned picture_maximum_for(const isobit_element *element) {
    bool is_deep = numbers_all_stored_as(element, ISOBIT_UNORM16) || numbers_all_stored_as(element, ISOBIT_U16)
                   || numbers_all_stored_as(element, ISOBIT_I16);
    return is_deep ? UINT16_MAX : UINT8_MAX;
}

// Rounds as a store to unorm8 or unorm16 does.
static void store_row(picture self, size_t y, const double *row, double opaque) {
    size_t length = self.width * self.channels;
    float scale = (float)(self.maximum / opaque);
    for (size_t i = 0; i < length; i++)
        picture_set(&self, y * length + i, (unsigned)rintf((float)numbers_saturate(row[i], 0, opaque) * scale));
}

bool picture_from_field(picture *self, const char *path, const isobit_field_info *field, const void *data) {
    size_t width = (size_t)field->extent.width;
    self->width = width;
    self->height = (size_t)field->extent.height;
    if (!picture_allocate(self, path)) return false;

    double opaque = numbers_kind_of(field->element) == NUMBERS_INTEGER ? self->maximum : 1;
    double *loaded = memory_new(width, sizeof(double[2][MAX_CHANNELS])), *spare = loaded + width * MAX_CHANNELS;
    for (size_t y = 0; y < self->height; y++) {
        numbers_load(field->element, data, y * width, width, loaded);
        store_row(*self, y, change_channels(loaded, field->element->part_count, spare, self->channels, width, opaque),
                  opaque);
    }
    free(loaded);
    return true;
}
