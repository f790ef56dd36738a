// sections.c: sections.ssp in C, on one thread. Each kernel runs its threads in order, with the language's checks.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// A launch is a call that the compiler may not merge with the next one.
#define KERNEL static __attribute__((noinline)) void

typedef struct {
    float *items;
    int64_t length;
} slice;

static void require(int holds, const char *message) {
    if (holds) return;
    fprintf(stderr, "runtime error: %s\n", message);
    exit(1);
}

static int64_t add(int64_t a, int64_t b) {
    int64_t sum;
    require(!__builtin_add_overflow(a, b, &sum), "integer overflow");
    return sum;
}

static int64_t multiply(int64_t a, int64_t b) {
    int64_t product;
    require(!__builtin_mul_overflow(a, b, &product), "integer overflow");
    return product;
}

static int64_t divisor(int64_t dividend, int64_t b) {
    require(b != 0, "division by zero");
    require(b != -1 || dividend != INT64_MIN, "integer overflow");
    return b;
}

static float *at(slice values, int64_t index) {
    require((uint64_t)index < (uint64_t)values.length, "index out of bounds");
    return &values.items[index];
}

KERNEL saxpy(float a, slice x, slice y) {
    require(x.length == y.length, "contract violated");
    for (int64_t gid = 0; gid < y.length; gid++) *at(y, gid) = a * *at(x, gid) + *at(y, gid);
}

KERNEL partial(slice x, slice sums) {
    require(x.length % divisor(x.length, sums.length) == 0, "contract violated");
    for (int64_t gid = 0; gid < sums.length; gid++) {
        float total = 0;
        for (int64_t step = 0, steps = x.length / divisor(x.length, sums.length); step < steps; step++)
            total += *at(x, add(multiply(step, sums.length), gid));
        *at(sums, gid) = total;
    }
}

KERNEL matmul(slice a, slice b, slice c, int64_t n) {
    for (int64_t gid = 0, threads = multiply(n, n); gid < threads; gid++) {
        int64_t row = gid / divisor(gid, n), column = gid % divisor(gid, n);
        float total = 0;
        for (int64_t k = 0; k < n; k++) total += *at(a, add(multiply(row, n), k)) * *at(b, add(multiply(k, n), column));
        *at(c, gid) = total;
    }
}

static slice ramp(int64_t count, int64_t period, double step) {
    slice values = {malloc((size_t)count * sizeof(float)), count};
    require(values.items != NULL, "out of memory");
    for (int64_t i = 0; i < count; i++) values.items[i] = (float)((double)(i % divisor(i, period)) * step);
    return values;
}

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

// The fewest decimals that read back, as a script prints a number of this size.
static void print_number(double value) {
    char text[64];
    for (int decimals = 1; decimals <= 24; decimals++) {
        snprintf(text, sizeof text, "%.*f", decimals, value);
        if (strtod(text, NULL) == value) break;
    }
    printf(" %s", text);
}

static void finish(const char *section, int64_t start, slice result) {
    fprintf(stderr, "%s %" PRId64 "\n", section, nanoseconds() - start);
    double sum = 0;
    for (int64_t i = 0; i < result.length; i++) sum += result.items[i];
    printf("%s", section);
    print_number(sum);
    print_number(*at(result, result.length - 1));
    printf("\n");
}

int main(void) {
    slice x = ramp(4194304, 1000, 0.001), y = ramp(4194304, 7, 0.5);
    int64_t start = nanoseconds();
    for (int launch = 0; launch < 100; launch++) saxpy(0.5F, x, y);
    finish("saxpy", start, y);

    slice sums = ramp(65536, 1, 0);
    start = nanoseconds();
    for (int launch = 0; launch < 100; launch++) partial(x, sums);
    finish("partial", start, sums);

    int64_t n = 512;
    slice a = ramp(n * n, 13, 0.1), b = ramp(n * n, 17, 0.3), c = ramp(n * n, 1, 0);
    start = nanoseconds();
    for (int launch = 0; launch < 20; launch++) matmul(a, b, c, n);
    finish("matmul", start, c);
    return 0;
}
