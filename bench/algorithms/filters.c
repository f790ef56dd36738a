// filters.c: table.esn, planar.esn and interleaved.esn in C.

enum { BLOCK = 64 };

typedef struct {
    float b0, b1, b2, a1, a2;
} section;

static void sum_rows(int height, int width, const float *restrict picture, float *restrict out) {
#pragma omp parallel for
    for (long y = 0; y < height; y++) {
        float sum = 0;
        for (int x = 0; x < width; x++) out[y * width + x] = sum += picture[y * width + x];
    }
}

void table(int height, int width, const float *picture, float *out) {
    sum_rows(height, width, picture, out);
#pragma omp parallel for
    for (int x = 0; x < width; x++)
        for (long y = 1; y < height; y++) out[y * width + x] += out[(y - 1) * width + x];
}

// With its loops interchanged, the second pass runs in vectors and at the speed of memory.
void table_tuned(int height, int width, const float *picture, float *out) {
    sum_rows(height, width, picture, out);
#pragma omp parallel
    for (long y = 1; y < height; y++) {
#pragma omp for schedule(static) nowait
        for (int x = 0; x < width; x++) out[y * width + x] += out[(y - 1) * width + x];
    }
}

static inline float biquad(section k, float x, float *first, float *second) {
    float y = k.b0 * x + *first;
    *first = k.b1 * x + *second - k.a1 * y;
    *second = k.b2 * x - k.a2 * y;
    return y;
}

void planar(int channels, int samples, const section *sections, const float *restrict sound, float *restrict out) {
#pragma omp parallel for
    for (long c = 0; c < channels; c++) {
        float first = 0, second = 0;
        for (long i = c * samples; i < (c + 1) * samples; i++) out[i] = biquad(sections[c], sound[i], &first, &second);
    }
}

void interleaved(int samples, int channels, const section *sections, const float *restrict sound, float *restrict out) {
#pragma omp parallel for
    for (int start = 0; start < channels; start += BLOCK) {
        float first[BLOCK] = {0}, second[BLOCK] = {0};
        int count = channels - start < BLOCK ? channels - start : BLOCK;
        for (long i = start; i < (long)samples * channels; i += channels)
            for (int c = 0; c < count; c++)
                out[i + c] = biquad(sections[start + c], sound[i + c], &first[c], &second[c]);
    }
}
