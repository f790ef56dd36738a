// calls.c: times a small launch and a small frame through the C library, for calls.py.
//     calls GRID.ssp FRAME.esn CALLS ROUNDS     prints the nanoseconds that each takes, in the best round
#include <isobit.h>

#include <math.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIDE = 64, COUNT = SIDE * SIDE };

static alignas(4096) float x[COUNT], y[COUNT];
static isobit_context *context;
static isobit_module *module;
static const isobit_kernel *saxpy;
static isobit_scene *scene;

static void check(isobit_status status) {
    if (!status) return;
    fprintf(stderr, "%s\n", isobit_error(context));
    exit(EXIT_FAILURE);
}

static void launch(void) {
    isobit_argument arguments[] = {
        {ISOBIT_ARGUMENT_FLOAT, .real = 0.5},
        {ISOBIT_ARGUMENT_MEMORY, .memory = x, .count = COUNT},
        {ISOBIT_ARGUMENT_MEMORY, .memory = y, .count = COUNT},
    };
    check(isobit_module_launch(module, saxpy, arguments, 3));
}

// The input stays bound, which is the least that a frame can cost.
static void frame(void) {
    isobit_field *result;
    const void *data;
    check(isobit_scene_run(scene));
    check(isobit_scene_result(scene, "result", &result));
    isobit_scene_forget_results(scene);
    check(isobit_field_data(result, &data));
    isobit_field_release(result);
}

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double time_best(void (*call)(void), long calls, long rounds) {
    double best = INFINITY;
    call(); // compiles
    while (rounds--) {
        double start = nanoseconds();
        for (long i = 0; i < calls; i++) call();
        best = fmin(best, (nanoseconds() - start) / (double)calls);
    }
    return best;
}

int main(int count, char **arguments) {
    if (count != 5) {
        fputs("usage: calls GRID.ssp FRAME.esn CALLS ROUNDS\n", stderr);
        return EXIT_FAILURE;
    }
    long calls = atol(arguments[3]), rounds = atol(arguments[4]);
    for (int i = 0; i < COUNT; i++) x[i] = 1;
    check(isobit_context_new("cpu", 0, &context));
    check(isobit_module_new(context, arguments[1], NULL, &module));
    check(isobit_module_find_kernel(module, "saxpy", &saxpy));
    check(isobit_scene_new(context, arguments[2], NULL, &scene));
    check(isobit_scene_bind(scene, "photo", x, (isobit_extent){SIDE, SIDE, 1}, NULL));
    printf("%f\n", time_best(launch, calls, rounds));
    printf("%f\n", time_best(frame, calls, rounds));
    isobit_scene_free(scene);
    isobit_module_free(module);
    isobit_context_free(context);
    return EXIT_SUCCESS;
}
