// particles.c: particles.esn in C, in place.
#include "vec3.h"

#include <math.h>

typedef struct {
    vec3 position, velocity;
    float life;
    int bounces;
} particle;

void particles(int count, particle *swarm) {
    const float dt = 0.01f, drag = 0.1f;
#pragma omp parallel for
    for (int i = 0; i < count; i++) {
        particle *p = &swarm[i];
        if (p->life <= 0) {
            *p = (particle){.velocity = {(i % 17 - 8) * 0.25f, 9, (i % 13 - 6) * 0.25f}, .life = 4};
            continue;
        }
        vec3 resistance = scale(p->velocity, drag * sqrtf(dot(p->velocity, p->velocity)));
        p->velocity = add(p->velocity, scale(subtract((vec3){0, -9.81f, 0}, resistance), dt));
        p->position = add(p->position, scale(p->velocity, dt));
        p->life -= dt;
        if (p->position.y < 0) {
            p->position.y = -p->position.y;
            p->velocity = multiply(p->velocity, (vec3){0.9f, -0.6f, 0.9f});
            p->bounces++;
        }
    }
}
