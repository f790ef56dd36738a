// compact.c: the compact workload in plain C.

void compact(int n, const float *restrict values, int *restrict ranks, float *restrict out) {
    int rank = 0;
    for (long i = 0; i < n; i++) ranks[i] = rank += values[i] > 0.5f;
#pragma omp parallel for
    for (long i = 0; i < n; i++) out[i] = 0;
#pragma omp parallel
    {
        float rejected[1], *targets[2] = {rejected, out}; // a table, because a branch here cannot be predicted
#pragma omp for
        for (long i = 0; i < n; i++) {
            int keep = values[i] > 0.5f;
            targets[keep][(ranks[i] - 1) * keep] = values[i];
        }
    }
}
