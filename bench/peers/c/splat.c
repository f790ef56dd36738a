// splat.c: the splat workload in plain C.
#include <string.h>

// On one thread: atomic float adds on two are slower.
void splat(int n, int height, int width, const float *restrict particles, const float *restrict canvas,
           float *restrict out) {
    memcpy(out, canvas, sizeof *out * height * width);
    for (long i = 0; i < n; i++)
        out[(int)(particles[i * 4 + 1] * height) * width + (int)(particles[i * 4] * width)] += particles[i * 4 + 2];
}
