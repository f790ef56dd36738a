// density.c: density.ssp in C, with private bins for each thread, which is much faster than atomics.
#include <stdint.h>
#include <string.h>

void density(int count, int side, const float *xs, const float *ys, uint32_t *bins) {
    memset(bins, 0, sizeof *bins * side * side);
#pragma omp parallel for reduction(+ : bins[ : side * side])
    for (int i = 0; i < count; i++) {
        float x = xs[i] * side, y = ys[i] * side;
        if (x >= 0 && x < side && y >= 0 && y < side) bins[(int)y * side + (int)x]++;
    }
}
