// saxpy.c: the saxpy workload in plain C.

void saxpy(int n, float a, const float *restrict x, float *restrict y) {
#pragma omp parallel for
    for (long i = 0; i < n; i++) y[i] += a * x[i];
}
