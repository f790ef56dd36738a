// lattice.c: lattice.esn in C. The caller swaps the two lattices between frames.
#include <stdint.h>

static const int step_x[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, step_y[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
static const int opposite[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
static const float weights[9] = {4.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36};

static inline int wrap(int i, int count) { return i < 0 ? i + count : i >= count ? i - count : i; }

static inline void collide(const float f[9], float *restrict out) {
    float density = 0, ux = 0, uy = 0;
    for (int k = 0; k < 9; k++) {
        density += f[k];
        ux += step_x[k] * f[k];
        uy += step_y[k] * f[k];
    }
    ux /= density;
    uy /= density;
    for (int k = 0; k < 9; k++) {
        float along = step_x[k] * ux + step_y[k] * uy;
        float settled = weights[k] * density * (1 + 3 * along + 4.5f * along * along - 1.5f * (ux * ux + uy * uy));
        out[k] = f[k] + 1.2f * (settled - f[k]);
    }
}

void lattice(int height, int width, const uint8_t *walls, const float (*restrict cells)[9], float (*restrict out)[9]) {
#pragma omp parallel for
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            float f[9];
            for (int k = 0; k < 9; k++)
                f[k] = cells[wrap(y - step_y[k], height) * width + wrap(x - step_x[k], width)][k];
            if (walls[y * width + x]) {
                for (int k = 0; k < 9; k++) out[y * width + x][k] = f[opposite[k]];
            } else {
                collide(f, out[y * width + x]);
            }
        }
    }
}
