// luma.c: the luma workload in plain C.
#include "common.h"

#include <math.h>

void luma(int n, const float *restrict photo, float *restrict total_out, float *restrict peak_out, int *bright_out) {
    float total = 0, peak = 0;
    int bright = 0;
#pragma omp parallel for reduction(+ : total, bright) reduction(max : peak)
    for (long i = 0; i < n; i++) {
        float lit = light(photo + i * 4);
        total += lit;
        peak = fmaxf(peak, lit);
        bright += lit > 0.75f;
    }
    *total_out = total, *peak_out = peak, *bright_out = bright;
}
