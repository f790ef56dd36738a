// grade.c: the grade workload in plain C.
#include "common.h"

#include <math.h>

// One node: channel c of pixel (x, y), which starts at p, becomes `value`; alpha is kept.
#define MAP_RGB(from, to, value)                                        \
    do {                                                                \
        _Pragma("omp parallel for") for (long y = 0; y < height; y++) { \
            for (int x = 0; x < width; x++) {                           \
                const float *p = from + (y * width + x) * 4;            \
                float *q = to + (y * width + x) * 4, alpha = p[3];      \
                for (long i = 0; i < 3; i++) {                          \
                    float c = p[i];                                     \
                    q[i] = value;                                       \
                }                                                       \
                q[3] = alpha;                                           \
            }                                                           \
        }                                                               \
    } while (0)

static inline float vignette(float u, float v) { return 1 - (u * u + v * v) * 0.8f; }

void grade(int height, int width, const float *restrict photo, float *restrict spare, float *restrict out) {
    MAP_RGB(photo, out, c * 1.3f);
    MAP_RGB(out, spare, fminf(fmaxf(c * (c * 2.51f + 0.03f) / (c * (c * 2.43f + 0.59f) + 0.14f), 0), 1));
    MAP_RGB(spare, out, light(p) + (c - light(p)) * 1.2f);
    MAP_RGB(out, spare, c * vignette((x + 0.5f) / width - 0.5f, (y + 0.5f) / height - 0.5f));
    MAP_RGB(spare, out, powf(fmaxf(c, 1e-30f), 0.4545f)); // a zero would send the vector pow down its slow path
}
