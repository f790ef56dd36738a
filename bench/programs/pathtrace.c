// pathtrace.c: pathtrace.esn in C.
#include "vec3.h"

#include <math.h>
#include <stddef.h>
#include <stdint.h>

enum { SAMPLES = 2, BOUNCES = 5 };

typedef struct {
    vec3 centre;
    float radius;
    vec3 albedo;
    int mirror;
} sphere;

static inline float next_unit(uint32_t *seed) {
    uint32_t state = *seed * 747796405u + 0xAC564B05u;
    uint32_t word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
    *seed = (word >> 22) ^ word;
    return (*seed >> 8) / 16777216.f;
}

static inline vec3 normalize(vec3 v) { return scale(v, 1 / sqrtf(dot(v, v))); }

static inline vec3 on_sphere(float u, float v) {
    float z = 1 - 2 * u, r = sqrtf(1 - z * z);
    return (vec3){r * cosf(6.2831853f * v), r * sinf(6.2831853f * v), z};
}

static inline const sphere *intersect(int count, const sphere *world, vec3 origin, vec3 ray, float *nearest) {
    const sphere *found = NULL;
    *nearest = 1e30f;
    for (const sphere *s = world; s < world + count; s++) {
        vec3 off = subtract(origin, s->centre);
        float b = dot(off, ray), square = b * b - dot(off, off) + s->radius * s->radius;
        if (square <= 0) continue;
        float t = -b - sqrtf(square);
        if (t > 0.01f && t < *nearest) {
            *nearest = t;
            found = s;
        }
    }
    return found;
}

static vec3 trace(int count, const sphere *world, vec3 ray, uint32_t seed) {
    vec3 origin = {0, 1.5f, -6}, weight = {1, 1, 1};
    for (int bounce = 0; bounce < BOUNCES; bounce++) {
        float t;
        const sphere *s = intersect(count, world, origin, ray, &t);
        if (!s) {
            float up = ray.y * 0.5f + 0.5f;
            return multiply(weight, (vec3){1 - 0.5f * up, 1 - 0.3f * up, 1});
        }
        origin = add(origin, scale(ray, t));
        vec3 normal = scale(subtract(origin, s->centre), 1 / s->radius);
        float u = next_unit(&seed), v = next_unit(&seed);
        ray = normalize(s->mirror ? subtract(ray, scale(normal, 2 * dot(normal, ray))) : add(normal, on_sphere(u, v)));
        weight = multiply(weight, s->albedo);
    }
    return (vec3){0, 0, 0};
}

void pathtrace(int height, int width, int count, const sphere *world, vec3 *restrict out) {
#pragma omp parallel for schedule(dynamic, 4)
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            vec3 total = {0, 0, 0};
            for (int sample = 0; sample < SAMPLES; sample++) {
                uint32_t seed = (y * width + x) * SAMPLES + sample;
                float u = (x + next_unit(&seed) - width * 0.5f) / height;
                float v = (y + next_unit(&seed) - height * 0.5f) / height;
                total = add(total, trace(count, world, normalize((vec3){u, -v - 0.15f, 1}), seed));
            }
            out[y * width + x] = (vec3){sqrtf(total.x / SAMPLES), sqrtf(total.y / SAMPLES), sqrtf(total.z / SAMPLES)};
        }
    }
}
