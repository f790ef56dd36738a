// options.c: the options workload in plain C.
#include <math.h>

static inline float normal_cdf(float d) {
    float k = 1 / (1 + 0.2316419f * fabsf(d));
    float series = k * (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302744f))));
    float tail = 0.3989423f * expf(-0.5f * d * d) * series;
    return d > 0 ? 1 - tail : tail;
}

void options(int n, const float *restrict s, const float *restrict x, const float *restrict t, float *restrict calls,
             float *restrict puts) {
#pragma omp parallel for simd
    for (long i = 0; i < n; i++) {
        float spread = 0.3f * sqrtf(t[i]), d1 = (logf(s[i] / x[i]) + 0.065f * t[i]) / spread;
        float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread), owed = x[i] * expf(-0.02f * t[i]);
        calls[i] = s[i] * n1 - owed * n2, puts[i] = owed * (1 - n2) - s[i] * (1 - n1);
    }
}
