// edges.c: edges.esn in C, one loop nest a node, with the edge columns outside the inner loops.
#include <stdint.h>
#include <stdlib.h>

typedef struct {
    const uint8_t *up, *middle, *down;
} band;

static inline band band_at(int height, int width, const uint8_t *plane, int y) {
    const uint8_t *middle = plane + y * width;
    return (band){y > 0 ? middle - width : middle, middle, y < height - 1 ? middle + width : middle};
}

static inline int row(const uint8_t *line, int left, int x, int right) {
    return line[left] + 2 * line[x] + line[right];
}
static inline int column(band rows, int x) { return rows.up[x] + 2 * rows.middle[x] + rows.down[x]; }

static inline uint8_t blurred(band rows, int left, int x, int right) {
    return (column(rows, left) + 2 * column(rows, x) + column(rows, right) + 8) / 16;
}

static inline uint8_t gradient(band rows, int left, int x, int right) {
    int slope = abs(column(rows, right) - column(rows, left))
                + abs(row(rows.down, left, x, right) - row(rows.up, left, x, right));
    return slope < 255 ? slope : 255;
}

static void blur(int height, int width, const uint8_t *restrict plane, uint8_t *restrict out) {
#pragma omp parallel for
    for (int y = 0; y < height; y++) {
        band rows = band_at(height, width, plane, y);
        out[y * width] = blurred(rows, 0, 0, 1);
        for (int x = 1; x < width - 1; x++) out[y * width + x] = blurred(rows, x - 1, x, x + 1);
        out[y * width + width - 1] = blurred(rows, width - 2, width - 1, width - 1);
    }
}

static void sobel(int height, int width, const uint8_t *restrict plane, uint8_t *restrict out) {
#pragma omp parallel for
    for (int y = 0; y < height; y++) {
        band rows = band_at(height, width, plane, y);
        out[y * width] = gradient(rows, 0, 0, 1);
        for (int x = 1; x < width - 1; x++) out[y * width + x] = gradient(rows, x - 1, x, x + 1);
        out[y * width + width - 1] = gradient(rows, width - 2, width - 1, width - 1);
    }
}

void edges(int height, int width, const uint8_t (*restrict photo)[3], uint8_t *restrict plane, uint8_t *restrict soft,
           uint8_t (*restrict out)[3]) {
#pragma omp parallel for
    for (int i = 0; i < height * width; i++)
        plane[i] = (77 * photo[i][0] + 150 * photo[i][1] + 29 * photo[i][2] + 128) >> 8;
    blur(height, width, plane, soft);
    sobel(height, width, soft, plane);
#pragma omp parallel for
    for (int i = 0; i < height * width; i++)
        for (int c = 0; c < 3; c++) out[i][c] = photo[i][c] * (255 - plane[i]) / 255;
}
