// tasks.c: ISPC's `launch` on OpenMP, for one one-dimensional launch at a time.
#include <stdint.h>

#define UNUSED __attribute__((unused))

// Declared here because the linter cannot read gcc's omp.h.
int omp_get_thread_num(void);
int omp_get_num_threads(void);

typedef void task(void *data, int thread, int threads, int index, int count, int x, int y, int z, int count_x,
                  int count_y, int count_z);

void *ISPCAlloc(void **handle, UNUSED int64_t size, UNUSED int32_t alignment) {
    static _Alignas(128) char arguments[1024];
    return *handle = arguments;
}

void ISPCLaunch(UNUSED void **handle, task *run, void *data, int count, UNUSED int count_y, UNUSED int count_z) {
#pragma omp parallel for schedule(dynamic, 8)
    for (int i = 0; i < count; i++)
        run(data, omp_get_thread_num(), omp_get_num_threads(), i, count, i, 0, 0, count, 1, 1);
}

void ISPCSync(UNUSED void *handle) {}
