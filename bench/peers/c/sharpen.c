// sharpen.c: the sharpen workload in plain C.
#include "common.h"

void sharpen(int height, int width, const float *restrict photo, float *restrict across, float *restrict down,
             float *restrict out) {
    static const float taps[9] = {0.02f, 0.06f, 0.12f, 0.18f, 0.24f, 0.18f, 0.12f, 0.06f, 0.02f};
#pragma omp parallel for
    for (long y = 0; y < height; y++) {
        for (long x = 4; x < width - 4; x++) {
            float total = 0;
            for (long i = 0; i < 9; i++) total += taps[i] * photo[y * width + x + i - 4];
            across[y * width + x] = total;
        }
        for (long edge = 0; edge < 8; edge++) {
            long x = edge < 4 ? edge : width - 8 + edge;
            float total = 0;
            for (long i = 0; i < 9; i++) total += taps[i] * photo[y * width + clamp(x + i - 4, width)];
            across[y * width + x] = total;
        }
    }
#pragma omp parallel for
    for (long y = 0; y < height; y++)
        for (long x = 0; x < width; x++) {
            float total = 0;
            for (long i = 0; i < 9; i++) total += taps[i] * across[clamp(y + i - 4, height) * width + x];
            down[y * width + x] = total;
        }
#pragma omp parallel for
    for (long i = 0; i < (long)height * width; i++) out[i] = photo[i] + (photo[i] - down[i]) * 1.5f;
}
