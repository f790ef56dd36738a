// transpose.c: transpose.ssp in C, block by block.

enum { TILE = 32 };

void transpose(int height, int width, int pitch, const float *restrict source, float *restrict result) {
#pragma omp parallel for collapse(2)
    for (int left = 0; left < width; left += TILE) {
        for (int top = 0; top < height; top += TILE) {
            int right = left + TILE < width ? left + TILE : width, bottom = top + TILE < height ? top + TILE : height;
            for (int x = left; x < right; x++)
                for (int y = top; y < bottom; y++) result[x * pitch + y] = source[y * width + x];
        }
    }
}
