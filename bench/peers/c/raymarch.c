// raymarch.c: the raymarch workload in plain C.
#include "common.h"

#include <math.h>
#include <string.h>

static inline float surface(float x, float y, float z) {
    float cx = (x * 0.5f - floorf(x * 0.5f)) * 2 - 1, cy = y - 0.5f, cz = (z * 0.5f - floorf(z * 0.5f)) * 2 - 1;
    return fminf(sqrtf(cx * cx + cy * cy + cz * cz) - 0.5f, y);
}

static inline vec3 normalize(float x, float y, float z) {
    float length = sqrtf(x * x + y * y + z * z);
    return (vec3){x / length, y / length, z / length};
}

void raymarch(int height, int width, float *restrict albedo, vec3 *restrict normal, float *restrict depth,
              float *restrict out) {
    static const float sky[4] = {0.5f, 0.7f, 0.9f, 1}, ground[4] = {0.6f, 0.6f, 0.6f, 1},
                       ball[4] = {0.9f, 0.3f, 0.2f, 1};
#pragma omp parallel for schedule(dynamic, 4)
    for (long py = 0; py < height; py++)
        for (long px = 0; px < width; px++) {
            vec3 ray = normalize((px + 0.5f - width * 0.5f) / height, -(py + 0.5f - height * 0.5f) / height - 0.35f, 1);
            float t = 0, gap = 1;
            for (int step = 0; step < 96 && gap >= 0.001f && t <= 40; step++)
                t += gap = surface(0.3f + ray.x * t, 2 + ray.y * t, ray.z * t);
            long i = py * width + px;
            float x = 0.3f + ray.x * t, y = 2 + ray.y * t, z = ray.z * t, here = surface(x, y, z);
            memcpy(albedo + i * 4, t > 40 ? sky : y < 0.01f ? ground : ball, sizeof sky);
            normal[i] = t > 40 ? (vec3){0, 1, 0}
                               : normalize(surface(x + 0.01f, y, z) - here, surface(x, y + 0.01f, z) - here,
                                           surface(x, y, z + 0.01f) - here);
            depth[i] = fminf(t, 40);
        }
#pragma omp parallel for
    for (long i = 0; i < (long)height * width; i++) {
        float sun = fmaxf(normal[i].x * 0.48f + normal[i].y * 0.8f - normal[i].z * 0.36f, 0) * 0.85f + 0.15f;
        for (long c = 0; c < 3; c++)
            out[i * 4 + c] = albedo[i * 4 + c] * sun + (sky[c] - albedo[i * 4 + c] * sun) * (depth[i] / 40);
        out[i * 4 + 3] = 1;
    }
}
