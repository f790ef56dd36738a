// picture.h: pixels as image files hold them, and the rules that take them into and out of a grid.
#pragma once

#include "cli/formats/dataset.h"

typedef struct {
    size_t width, height;
    unsigned channels;      // gray; gray and alpha; RGB; RGBA
    unsigned maximum;       // the sample that stands for 1. Above 255 a sample is two bytes, the high one first
    unsigned orientation;   // as in EXIF, 1 to 8; any other number means upright
    unsigned char *samples; // rows from the top, with no padding; released with free()
} picture;

static inline size_t picture_sample_bytes(const picture *self) { return self->maximum > UINT8_MAX ? 2 : 1; }
static inline size_t picture_row_bytes(const picture *self) {
    return self->width * self->channels * picture_sample_bytes(self);
}
static inline unsigned char *picture_row(const picture *self, size_t y) {
    return self->samples + y * picture_row_bytes(self);
}

// `index` counts samples from the first of the picture.
static inline unsigned picture_get(const picture *self, size_t index) {
    if (picture_sample_bytes(self) == 1) return self->samples[index];
    return (unsigned)self->samples[2 * index] << 8 | self->samples[2 * index + 1];
}
static inline void picture_set(const picture *self, size_t index, unsigned sample) {
    if (picture_sample_bytes(self) == 1) {
        self->samples[index] = (unsigned char)sample;
    } else {
        self->samples[2 * index] = (unsigned char)(sample >> 8);
        self->samples[2 * index + 1] = (unsigned char)sample;
    }
}

bool picture_can_hold(const isobit_port *port);

// In all of these, `path` is for messages.
bool picture_suits(const char *path, const isobit_port *port);
// Gives memory to a picture whose size, channels and maximum are set, unless it is empty or too large for a grid.
bool picture_allocate(picture *self, const char *path);
bool picture_to_dataset(const picture *self, const char *path, const isobit_port *port, dataset *out);
// The largest sample that a file of 8 or 16 bits should have for this element.
unsigned picture_maximum_for(const isobit_element *element);
// Fills a picture whose channels and maximum are set.
bool picture_from_field(picture *self, const char *path, const isobit_field_info *field, const void *data);
