// fluid.c: fluid.esn in C, one loop nest a node.

typedef struct {
    float x, y;
} vec2;

static inline int before(int i) { return i > 0 ? i - 1 : i; }
static inline int after(int i, int count) { return i < count - 1 ? i + 1 : i; }
static inline float clamp(float x, float high) { return x < 0 ? 0 : x > high ? high : x; }
static inline float mix(float a, float b, float t) { return a + (b - a) * t; }

// The bilinear value, half a time step upstream of cell (x, y), of a field whose values lie `stride` floats apart.
static inline float upstream(int height, int width, const float *field, long stride, int x, int y, vec2 v) {
    float qx = clamp(x + 0.5f - v.x * 0.5f - 0.5f, width - 1), qy = clamp(y + 0.5f - v.y * 0.5f - 0.5f, height - 1);
    int x0 = (int)qx, y0 = (int)qy, x1 = after(x0, width), y1 = after(y0, height);
    float top = mix(field[(y0 * width + x0) * stride], field[(y0 * width + x1) * stride], qx - x0);
    float bottom = mix(field[(y1 * width + x0) * stride], field[(y1 * width + x1) * stride], qx - x0);
    return mix(top, bottom, qy - y0);
}

static void advect(int height, int width, const vec2 *restrict v, vec2 *restrict out) {
#pragma omp parallel for
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            vec2 here = v[y * width + x];
            out[y * width + x].x = upstream(height, width, &v->x, 2, x, y, here);
            out[y * width + x].y = upstream(height, width, &v->y, 2, x, y, here);
        }
    }
}

static void diverge(int height, int width, const vec2 *restrict v, float *restrict out) {
#pragma omp parallel for
    for (int y = 0; y < height; y++) {
        const vec2 *up = v + before(y) * width, *row = v + y * width, *down = v + after(y, height) * width;
        for (int x = 0; x < width; x++)
            out[y * width + x] = (row[after(x, width)].x - row[before(x)].x + down[x].y - up[x].y) * 0.5f;
    }
}

static void relax(int height, int width, const float *restrict p, const float *restrict source, float *restrict out) {
#pragma omp parallel for
    for (int y = 0; y < height; y++) {
        const float *up = p + before(y) * width, *row = p + y * width, *down = p + after(y, height) * width;
        const float *load = source + y * width;
        float *next = out + y * width;
        int last = width - 1;
        next[0] = (row[0] + row[1] + up[0] + down[0] - load[0]) * 0.25f;
        for (int x = 1; x < last; x++) next[x] = (row[x - 1] + row[x + 1] + up[x] + down[x] - load[x]) * 0.25f;
        next[last] = (row[last - 1] + row[last] + up[last] + down[last] - load[last]) * 0.25f;
    }
}

static void project(int height, int width, const float *restrict p, vec2 *restrict v) {
#pragma omp parallel for
    for (int y = 0; y < height; y++) {
        const float *up = p + before(y) * width, *row = p + y * width, *down = p + after(y, height) * width;
        for (int x = 0; x < width; x++) {
            v[y * width + x].x -= (row[after(x, width)] - row[before(x)]) * 0.5f;
            v[y * width + x].y -= (down[x] - up[x]) * 0.5f;
        }
    }
}

static void carry(int height, int width, const vec2 *restrict v, const float *restrict dye, float *restrict out) {
#pragma omp parallel for
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            out[y * width + x] = upstream(height, width, dye, 1, x, y, v[y * width + x]) * 0.995f;
}

void fluid(int height, int width, const vec2 *velocity, const float *dye, float *divergence, float *pressure,
           float *spare, vec2 *next_velocity, float *next_dye) {
    advect(height, width, velocity, next_velocity);
    diverge(height, width, next_velocity, divergence);
#pragma omp parallel for
    for (int i = 0; i < height * width; i++) pressure[i] = 0;
    for (int i = 0; i < 20; i += 2) {
        relax(height, width, pressure, divergence, spare);
        relax(height, width, spare, divergence, pressure);
    }
    project(height, width, pressure, next_velocity);
    carry(height, width, next_velocity, dye, next_dye);
}
