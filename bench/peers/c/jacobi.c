// jacobi.c: the jacobi workload in plain C.
#include "common.h"

static void sweep(int height, int width, const float *restrict u, const float *restrict load, float *restrict out) {
#pragma omp parallel for
    for (long y = 0; y < height; y++) {
        const float *restrict up = u + clamp(y - 1, height) * width;
        const float *restrict row = u + y * width;
        const float *restrict down = u + clamp(y + 1, height) * width;
#define CELL(left, x, right) ((row[left] + row[right] + up[x] + down[x] - load[y * width + x]) * 0.25f)
        ROW(out + y * width, 0, width - 1);
    }
}

void jacobi(int height, int width, int sweeps, const float *restrict guess, const float *restrict load,
            float *restrict spare, float *restrict out) {
    for (long i = 0; i < sweeps / 2; i++) {
        sweep(height, width, i ? out : guess, load, spare);
        sweep(height, width, spare, load, out);
    }
}
