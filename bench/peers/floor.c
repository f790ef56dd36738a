// floor.c: the machine's limits as bare AVX2 loops on every thread. Counts are in vectors of eight floats.
#include <immintrin.h>
#include <stdbool.h>

#define PIN(v) __asm__ volatile("" : "+x"(v)) // keeps a value, and the work behind it, from being folded
#define INLINE static inline __attribute__((always_inline))

enum { CHAINS = 12 };

// This thread's share of the vectors from..to, as four streams, which keep more misses in flight than one.
INLINE void span(const __m256 *in, bool reads, __m256 *out, bool writes, bool bypass, long from, long to) {
    __m256 v = _mm256_set1_ps(1);
#pragma omp for nowait
    for (long j = 0; j < (to - from) / 8; j++) {
        for (int k = 0; k < 8; k++) {
            long i = from + k / 2 * ((to - from) / 4) + j * 2 + k % 2;
            if (reads) {
                v = in[i];
                PIN(v);
            }
            if (writes && bypass) _mm256_stream_ps((float *)(out + i), v);
            if (writes && !bypass) out[i] = v;
        }
    }
}

// Reads `reads` vectors and writes `writes`; `bypass` stores around the cache.
void stream(const __m256 *in, int reads, __m256 *out, int writes, int bypass) {
    long both = reads < writes ? reads : writes;
#pragma omp parallel
    {
        span(in, true, out, true, bypass, 0, both);
        span(in, true, out, false, bypass, both, reads);
        span(in, false, out, true, bypass, both, writes);
        _mm_sfence();
    }
}

typedef enum { ADD, MULTIPLY, FUSED, DIVIDE, ROOT } operation;

INLINE __m256 apply(operation what, __m256 a, __m256 one) {
    switch (what) {
    case ADD: return a + one;
    case MULTIPLY: return a * one;
    case FUSED: return _mm256_fmadd_ps(a, one, one);
    case DIVIDE: return a / one;
    case ROOT: return _mm256_sqrt_ps(a);
    }
    __builtin_unreachable();
}

// This thread's share of `steps` operations, in independent chains of two kinds.
INLINE void chains(int steps, operation even, operation odd) {
    __m256 one = _mm256_set1_ps(1), v[CHAINS];
    PIN(one);
#pragma GCC unroll 12
    for (int k = 0; k < CHAINS; k++) v[k] = one;
#pragma omp for
    for (int i = 0; i < steps / CHAINS; i++) {
#pragma GCC unroll 12
        for (int k = 0; k < CHAINS; k++) {
            __m256 a = apply(k % 2 ? odd : even, v[k], one);
            PIN(a);
            v[k] = a;
        }
    }
}

void add_multiply(int steps) {
#pragma omp parallel
    chains(steps, ADD, MULTIPLY);
}

void fused(int steps) {
#pragma omp parallel
    chains(steps, FUSED, FUSED);
}

void divide_root(int steps) {
#pragma omp parallel
    chains(steps, DIVIDE, ROOT);
}

// One chain of dependent subtracts, multiplies and adds on one thread, `steps` operations in all.
void dependent(int steps) {
    float y = 0, k = 0.1f;
    PIN(k);
    for (int i = 0; i < steps / 3; i++) {
        y = y + (k - y) * k;
        PIN(y);
    }
}
