// kmeans.c: kmeans.esn in C, in one pass with a private set of sums for each thread.
#include <string.h>

static inline int nearest(const float p[3], int centre_count, const float (*centres)[3]) {
    float least = 1e30f;
    int found = 0;
    for (int c = 0; c < centre_count; c++) {
        float dx = centres[c][0] - p[0], dy = centres[c][1] - p[1], dz = centres[c][2] - p[2];
        float gap = dx * dx + dy * dy + dz * dz;
        if (gap < least) {
            least = gap;
            found = c;
        }
    }
    return found;
}

void kmeans(int count, int centre_count, const float (*points)[3], const float (*centres)[3], int *restrict labels,
            float (*restrict moved)[3]) {
    float totals[centre_count * 3];
    int members[centre_count];
    memset(totals, 0, sizeof totals);
    memset(members, 0, sizeof members);
#pragma omp parallel for reduction(+ : totals[ : centre_count * 3], members[ : centre_count])
    for (int i = 0; i < count; i++) {
        int c = labels[i] = nearest(points[i], centre_count, centres);
        for (int axis = 0; axis < 3; axis++) totals[c * 3 + axis] += points[i][axis];
        members[c]++;
    }
    for (int c = 0; c < centre_count; c++)
        for (int axis = 0; axis < 3; axis++)
            moved[c][axis] = members[c] > 0 ? totals[c * 3 + axis] / members[c] : centres[c][axis];
}
