// matmul.c: the matmul workload in plain C.

void matmul(int n, const float *restrict a, const float *restrict b, float *restrict c) {
#pragma omp parallel for
    for (long i = 0; i < n; i++) {
        for (long j = 0; j < n; j++) c[i * n + j] = 0;
        for (long k = 0; k < n; k++)
            for (long j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
    }
}
