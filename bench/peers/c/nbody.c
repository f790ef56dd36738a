// nbody.c: the nbody workload in plain C.
#include "common.h"

#include <math.h>

void nbody(int n, const float *restrict bodies, vec3 *restrict out) {
    float planes[4][n];
    for (long i = 0; i < n; i++)
        for (long c = 0; c < 4; c++) planes[c][i] = bodies[i * 4 + c];
#pragma omp parallel for
    for (long i = 0; i < n; i++) {
        float x = 0, y = 0, z = 0;
        for (long j = 0; j < n; j++) {
            float dx = planes[0][j] - planes[0][i], dy = planes[1][j] - planes[1][i], dz = planes[2][j] - planes[2][i];
            float r = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f), weight = planes[3][j] * r * r * r;
            x += dx * weight, y += dy * weight, z += dz * weight;
        }
        out[i] = (vec3){x, y, z};
    }
}
