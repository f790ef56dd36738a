// lowpass.c: the lowpass workload in plain C.

void lowpass(int n, const float *restrict sound, float *restrict out) {
    float y = 0;
    for (long i = 0; i < n; i++) out[i] = y += (sound[i] - y) * 0.1f;
}
