// life.c: the life workload in plain C.
#include "common.h"

static inline int fate(int block, int self) { return (block == 3) | ((block == 4) & (self == 1)); }

static void generation(int height, int width, const int *restrict cells, int *restrict out) {
#pragma omp parallel for
    for (long y = 0; y < height; y++) {
        const int *up = cells + (y + height - 1) % height * width, *row = cells + y * width,
                  *down = cells + (y + 1) % height * width;
#define CELL(l, x, r) fate(up[l] + up[x] + up[r] + row[l] + row[x] + row[r] + down[l] + down[x] + down[r], row[x])
        ROW(out + y * width, width - 1, 0);
    }
}

void life(int height, int width, int generations, int *cells, int *spare) {
    for (long i = 0; i < generations / 2; i++) {
        generation(height, width, cells, spare);
        generation(height, width, spare, cells);
    }
}
