// common.h: what the workloads in plain C share. They have one loop nest a node, no intrinsics and no fusion; loops are
// ordered for the cache, and edges are peeled.
#pragma once

typedef struct {
    float x, y, z;
} vec3;

static inline long clamp(long i, long count) { return i < 0 ? 0 : i >= count ? count - 1 : i; }
static inline float light(const float *restrict c) { return c[0] * 0.2126f + c[1] * 0.7152f + c[2] * 0.0722f; }

// Sets one row of a stencil to CELL(left, x, right), with the two edge columns outside the vector loop.
#define ROW(to, before_first, after_last)                                     \
    do {                                                                      \
        (to)[0] = CELL(before_first, 0, 1);                                   \
        for (long x = 1; x < width - 1; x++) (to)[x] = CELL(x - 1, x, x + 1); \
        (to)[width - 1] = CELL(width - 2, width - 1, after_last);             \
    } while (0)
