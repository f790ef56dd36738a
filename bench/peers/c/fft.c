// fft.c: the fft workload in plain C.

void fft(int n, const float *restrict signal, const float *restrict twiddles, float *restrict out) {
    float root_re[256], root_im[256]; // the roots of the stage with `half` start at index `half`
    int order[256] = {0};
    for (int half = 1; half < 256; half *= 2)
        for (long k = 0; k < half; k++) {
            root_re[half + k] = twiddles[k * 256 / half], root_im[half + k] = twiddles[k * 256 / half + 1];
            order[half + k] = order[k] + 128 / half;
        }
#pragma omp parallel for
    for (long line = 0; line < n / 256; line++) {
        float re[256], im[256];
        for (long i = 0; i < 256; i++) re[i] = signal[line * 512 + i * 2], im[i] = signal[line * 512 + i * 2 + 1];
#pragma GCC unroll 8
        for (int half = 128; half; half /= 2)
            for (int base = 0; base < 256; base += 2 * half)
                for (long k = 0; k < half; k++) {
                    float *r = re + base + k, *m = im + base + k, dr = r[0] - r[half], dm = m[0] - m[half];
                    r[0] += r[half], m[0] += m[half];
                    r[half] = dr * root_re[half + k] - dm * root_im[half + k];
                    m[half] = dr * root_im[half + k] + dm * root_re[half + k];
                }
        for (long i = 0; i < 256; i++)
            out[line * 512 + i * 2] = re[order[i]], out[line * 512 + i * 2 + 1] = im[order[i]];
    }
}
