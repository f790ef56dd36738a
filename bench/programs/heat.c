// heat.c: heat.esn in C.

static inline float relax(float here, float around) { return here + 0.125f * (around - 6 * here); }

static void step(int depth, int height, int width, const float *restrict u, float *restrict out) {
    long plane = (long)height * width;
#pragma omp parallel for collapse(2)
    for (int z = 0; z < depth; z++) {
        for (int y = 0; y < height; y++) {
            const float *row = u + z * plane + (long)y * width;
            const float *up = y > 0 ? row - width : row, *down = y < height - 1 ? row + width : row;
            const float *front = z > 0 ? row - plane : row, *back = z < depth - 1 ? row + plane : row;
            float *next = out + (row - u);
            int last = width - 1;
            next[0] = relax(row[0], row[0] + row[1] + up[0] + down[0] + front[0] + back[0]);
            for (int x = 1; x < last; x++)
                next[x] = relax(row[x], row[x - 1] + row[x + 1] + up[x] + down[x] + front[x] + back[x]);
            next[last] = relax(row[last], row[last - 1] + row[last] + up[last] + down[last] + front[last] + back[last]);
        }
    }
}

void heat(int depth, int height, int width, const float *start, float *spare, float *out) {
    for (int i = 0; i < 8; i += 2) {
        step(depth, height, width, i ? out : start, spare);
        step(depth, height, width, spare, out);
    }
}
