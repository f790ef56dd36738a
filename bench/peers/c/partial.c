// partial.c: the partial workload in plain C.

void partial(int n, int count, const float *restrict x, float *restrict sums) {
    int block = count < 4096 ? count : 4096;
#pragma omp parallel for
    for (long b = 0; b < count / block; b++) {
        for (long i = 0; i < block; i++) sums[b * block + i] = 0;
        for (long step = 0; step < n / count; step++)
            for (long i = 0; i < block; i++) sums[b * block + i] += x[step * count + b * block + i];
    }
}
