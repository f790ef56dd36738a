// mandelbrot.c: the mandelbrot workload in plain C.

void mandelbrot(int height, int width, int *out) {
#pragma omp parallel for schedule(dynamic, 4)
    for (long py = 0; py < height; py++)
        for (long px = 0; px < width; px++) {
            float cx = (float)px / width * 3 - 2.1f, cy = (float)py / height * 2.5f - 1.25f, x = 0, y = 0;
            int steps = 0;
            for (; steps < 256 && x * x + y * y <= 4; steps++) {
                float next = x * x - y * y + cx;
                y = 2 * x * y + cy, x = next;
            }
            out[py * width + px] = steps;
        }
}
