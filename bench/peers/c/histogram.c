// histogram.c: the histogram workload in plain C.
#include <string.h>

void histogram(int n, const float *restrict values, int *bins) {
    memset(bins, 0, sizeof *bins * 256);
#pragma omp parallel for reduction(+ : bins[ : 256])
    for (long i = 0; i < n; i++) bins[(int)(values[i] * 256)]++;
}
