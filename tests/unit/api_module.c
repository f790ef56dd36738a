// Grid kernels and scripts through the public header.
#include "isobit.h"

#include <fenv.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define INTEGER(value) {ISOBIT_ARGUMENT_INTEGER, .integer = (value)}
#define REAL(value) {ISOBIT_ARGUMENT_FLOAT, .real = (value)}
#define MEMORY(data, length) {ISOBIT_ARGUMENT_MEMORY, .memory = (data), .count = (length)}
#define ARRAY(description) {ISOBIT_ARGUMENT_ARRAY, .array = (description)}
#define BUFFER(handle) {ISOBIT_ARGUMENT_BUFFER, .buffer = (handle)}
#define LAUNCH(name, ...) \
    launch(name, (isobit_argument[]){__VA_ARGS__}, sizeof((isobit_argument[]){__VA_ARGS__}) / sizeof(isobit_argument))

static const char kernels[] = "kernel fn saxpy(a: F32, x: &[F32], y: &mut [F32]) @grid(y.len, 4)\n"
                              "  pre x.len == y.len\n"
                              "= y[gid] := a * x[gid] + y[gid]\n"
                              "kernel fn add(y: &mut [I32], n: I32) @grid(y.len, 4)\n"
                              "= y[gid] := y[gid] + n\n";

static isobit_context *context;
static isobit_module *module;
static char heard[256];

static void load(const char *text) {
    isobit_module_free(module);
    if (isobit_module_new(context, "unit.ssp", text, &module)) fail_msg("%s", isobit_error(context));
}

static int open_kernels(void **state) {
    (void)state;
    module = NULL;
    heard[0] = 0;
    return isobit_context_new(NULL, 2, &context) || isobit_module_new(context, "unit.ssp", kernels, &module);
}

static int close_all(void **state) {
    (void)state;
    isobit_context_free(context);
    isobit_module_free(module);
    return 0;
}

static isobit_status launch(const char *name, const isobit_argument *arguments, size_t count) {
    const isobit_kernel *kernel;
    assert_int_equal(isobit_module_find_kernel(module, name, &kernel), ISOBIT_OK);
    return isobit_module_launch(module, kernel, arguments, count);
}

static void assert_fails(isobit_status status, isobit_status wanted, const char *words) {
    assert_int_equal(status, wanted);
    if (!strstr(isobit_error(context), words)) fail_msg("`%s` lacks `%s`", isobit_error(context), words);
}

static void hear(void *user, const char *text, size_t length) {
    (void)user;
    strncat(heard, text, length);
}

static void hear_test(void *user, const char *name, const char *failure) {
    (void)user;
    sprintf(heard + strlen(heard), "%s: %s\n", name, failure ? failure : "passed");
}

static void a_module_describes_itself(void **state) {
    (void)state;
    const isobit_module_info *info = isobit_module_describe(module);
    assert_int_equal(info->kernel_count, 2);
    assert_false(info->has_main);
    const isobit_parameter *parameters = info->kernels[0].parameters;
    assert_string_equal(parameters[2].name, "y");
    assert_true(parameters[0].passing == ISOBIT_PASS_SCALAR && parameters[1].passing == ISOBIT_PASS_SLICE);
    assert_true(parameters[2].passing == ISOBIT_PASS_MUT_SLICE && parameters[2].scalar == ISOBIT_F32);
    const isobit_kernel *kernel;
    assert_fails(isobit_module_find_kernel(module, "scale", &kernel), ISOBIT_ERROR_ARGUMENT, "it has `saxpy`, `add`");
    assert_fails(isobit_module_find_kernel(module, "axpy", &kernel), ISOBIT_ERROR_ARGUMENT, "did you mean `saxpy`?");
    assert_fails(isobit_module_run_main(module, NULL, NULL, NULL), ISOBIT_ERROR_ARGUMENT, "no `fn main`");
}

static void every_error_is_reported_with_its_hint(void **state) {
    (void)state;
    isobit_module *refused;
    const char *text = "kernel fn k(y: &mut [Int]) @grid(9, 1)\n= y[0] := 1\n"
                       "fn main()\n= do\n  total = 1\n  log(\"{totl}\")\n";
    assert_fails(isobit_module_new(context, "bad.ssp", text, &refused), ISOBIT_ERROR_COMPILE, "E_KERNEL_RACE");
    assert_null(refused);
    assert_non_null(strstr(isobit_error(context), "did you mean `total`?"));
    assert_non_null(strstr(isobit_error(context), "end its signature with `! log`"));
}

static void memory_is_updated_in_place(void **state) {
    (void)state;
    float data[] = {1, 2, 10, 20};
    assert_int_equal(LAUNCH("saxpy", REAL(0.5), MEMORY(data, 2), MEMORY(data + 2, 2)), ISOBIT_OK);
    assert_int_equal(LAUNCH("saxpy", INTEGER(2), MEMORY(data + 2, 1), MEMORY(data, 1)), ISOBIT_OK);
    assert_int_equal(LAUNCH("saxpy", REAL(1), MEMORY(NULL, 0), MEMORY(NULL, 0)), ISOBIT_OK);
    assert_memory_equal(data, ((float[]){22, 2, 10.5F, 21}), sizeof data);
}

static void bad_arguments_are_named(void **state) {
    (void)state;
    float data[4] = {0};
    const isobit_status bad = ISOBIT_ERROR_ARGUMENT;
    assert_fails(LAUNCH("saxpy", REAL(1), MEMORY(data, 2), MEMORY(data + 1, 2)), bad, "`x` and `y` of `saxpy` overlap");
    assert_fails(LAUNCH("saxpy", REAL(1), MEMORY(NULL, 1), MEMORY(data, 1)), bad, "`x` of `saxpy` is NULL");
    assert_fails(LAUNCH("add", MEMORY((char *)data + 2, 1), INTEGER(1)), bad, "`y` of `add` is not aligned");
    assert_fails(LAUNCH("add", MEMORY(data, SIZE_MAX), INTEGER(1)), bad, "`y` of `add` cannot have");
    assert_fails(LAUNCH("add", MEMORY(data, 1), REAL(1)), bad, "`n` of `add` must be a scalar I32");
    assert_fails(LAUNCH("add", INTEGER(1), INTEGER(1)), bad, "`y` of `add` must be an array");
    assert_fails(LAUNCH("add", BUFFER(NULL), INTEGER(1)), bad, "`y` of `add` is NULL");
    assert_fails(LAUNCH("add", INTEGER(1)), bad, "takes 2 arguments, not 1");
    assert_fails(isobit_module_launch(module, NULL, NULL, 0), bad, "not one of this module's");
    assert_int_equal(isobit_module_launch(NULL, NULL, NULL, 0), bad);
}

static void only_an_array_that_is_read_is_converted(void **state) {
    (void)state;
    double wide[] = {1, 2, 3};
    float y[] = {0, 0};
    isobit_array reversed = {
        wide + 2, 1, (int64_t[]){2}, (int64_t[]){-16}, &(isobit_part){.scalar = ISOBIT_F64}, 1, 8, false, NULL};
    isobit_array dense = {y, 2, (int64_t[]){1, 2}, NULL, &(isobit_part){.scalar = ISOBIT_F32}, 1, 4, false, NULL};
    assert_int_equal(LAUNCH("saxpy", REAL(1), ARRAY(&reversed), ARRAY(&dense)), ISOBIT_OK);
    assert_memory_equal(y, ((float[]){3, 1}), sizeof y);
    assert_fails(LAUNCH("saxpy", REAL(1), ARRAY(&dense), ARRAY(&reversed)), ISOBIT_ERROR_ARGUMENT,
                 "`y` of `saxpy` is written in place");
}

static void a_launch_on_memory_raises_its_own_trap(void **state) {
    (void)state;
    int32_t y[] = {0, INT32_MAX};
    float x[] = {0};
    assert_fails(LAUNCH("add", MEMORY(y, 2), INTEGER(1)), ISOBIT_ERROR_RUN, "kernel add, thread 1");
    assert_fails(LAUNCH("add", MEMORY(y, 1), INTEGER(1LL << 31)), ISOBIT_ERROR_RUN,
                 "argument n of add is out of range");
    assert_fails(LAUNCH("saxpy", REAL(1), MEMORY(NULL, 0), MEMORY(x, 1)), ISOBIT_ERROR_RUN, "pre x.len == y.len");
    y[0] = 5;
    assert_int_equal(LAUNCH("add", MEMORY(y, 1), INTEGER(1)), ISOBIT_OK);
    assert_int_equal(y[0], 6);
}

static void a_queued_trap_waits_and_stops_later_launches(void **state) {
    (void)state;
    isobit_buffer *full, *other;
    int32_t values[2];
    assert_int_equal(isobit_buffer_new(module, ISOBIT_I32, 1, &(int32_t){INT32_MAX}, &full), ISOBIT_OK);
    assert_int_equal(isobit_buffer_new(module, ISOBIT_I32, 2, NULL, &other), ISOBIT_OK);
    assert_int_equal(isobit_buffer_write(other, 1, 1, &(int32_t){7}), ISOBIT_OK);
    assert_int_equal(LAUNCH("add", BUFFER(other), INTEGER(1)), ISOBIT_OK);
    assert_int_equal(LAUNCH("add", BUFFER(full), INTEGER(1)), ISOBIT_OK);
    isobit_buffer_free(full);
    for (int i = 0; i < 3; i++) assert_int_equal(LAUNCH("add", BUFFER(other), INTEGER(100)), ISOBIT_OK);
    assert_fails(isobit_buffer_read(other, 0, 2, values), ISOBIT_ERROR_RUN, "integer overflow");
    assert_int_equal(isobit_module_sync(module), ISOBIT_OK);
    assert_int_equal(isobit_buffer_read(other, 0, 2, values), ISOBIT_OK);
    assert_memory_equal(values, ((int32_t[]){1, 8}), sizeof values);
    isobit_buffer_free(other);
}

static void buffers_are_checked_and_outlive_their_module(void **state) {
    (void)state;
    isobit_buffer *floats, *none;
    float value = 1;
    assert_int_equal(isobit_buffer_new(module, ISOBIT_F32, 1, NULL, &floats), ISOBIT_OK);
    assert_fails(LAUNCH("saxpy", REAL(1), BUFFER(floats), BUFFER(floats)), ISOBIT_ERROR_RUN, "are the same buffer");
    assert_fails(LAUNCH("add", BUFFER(floats), INTEGER(1)), ISOBIT_ERROR_ARGUMENT, "buffer of I32, not of F32");
    assert_fails(isobit_buffer_read(floats, 1, SIZE_MAX, &value), ISOBIT_ERROR_ARGUMENT, "a buffer of 1");
    assert_fails(isobit_buffer_new(module, ISOBIT_U8, 1, NULL, &none), ISOBIT_ERROR_ARGUMENT, "a buffer holds");
    assert_fails(isobit_buffer_new(module, ISOBIT_F64, 1ULL << 57, NULL, &none), ISOBIT_ERROR_MEMORY, "bytes");
    assert_null(none);
    load(kernels);
    assert_fails(LAUNCH("saxpy", REAL(1), BUFFER(floats), MEMORY(&value, 1)), ISOBIT_ERROR_ARGUMENT, "another module");
    assert_int_equal(isobit_buffer_read(floats, 0, 1, &value), ISOBIT_OK);
    assert_true(value == 0);
    isobit_buffer_free(floats);
}

static void main_takes_params_and_ignores_the_float_mode(void **state) {
    (void)state;
    load("fn main(x: F64) ! log, io\n= do\n  log(\"{x / 3.0}\")\n  eprint(\"end\")\n");
    assert_fails(isobit_module_run_main(module, hear, hear, NULL), ISOBIT_ERROR_ARGUMENT, "a value for its param `x`");
    assert_fails(isobit_module_set_param_text(module, "y", "1"), ISOBIT_ERROR_ARGUMENT, "it has `x`");
    assert_int_equal(isobit_module_set_param_text(module, "x", "1"), ISOBIT_OK);
    assert_fails(isobit_module_set_param_text(module, "x", "1 + 1"), ISOBIT_ERROR_ARGUMENT, "literal of type F64");
    fesetround(FE_UPWARD);
    isobit_status status = isobit_module_run_main(module, hear, hear, NULL);
    int mode = fegetround();
    fesetround(FE_TONEAREST);
    assert_int_equal(status, ISOBIT_OK);
    assert_int_equal(mode, FE_UPWARD);
    assert_string_equal(heard, "0.3333333333333333\nend\n");
}

static void tests_are_reported_in_order(void **state) {
    (void)state;
    load("test a = log(\"hidden\") == eprint(\"shown\")\ntest b = 1 / 0 == 0\n");
    assert_int_equal(isobit_module_describe(module)->test_count, 2);
    assert_int_equal(isobit_module_run_tests(module, hear_test, hear, NULL), ISOBIT_OK);
    assert_string_equal(heard, "shown\na: passed\nb: division by zero\n");
}

static void cancel(void *user, const char *text, size_t length) {
    (void)user, (void)text, (void)length;
    isobit_module_cancel(module);
}

static void every_kind_of_loop_can_be_cancelled(void **state) {
    (void)state;
    const char *endless[] = {"while true\n    ()", "for i in 0..9223372036854775807\n    ()", "fork(200)",
                             "(0..9223372036854775807).filter(i => false)"};
    for (size_t i = 0; i < sizeof endless / sizeof *endless; i++) {
        char text[256];
        sprintf(text,
                "fn fork(n: Int) -> Bool\n= n == 0 or fork(n - 1) and fork(n - 1)\n"
                "fn main() ! log\n= do\n  log(\"now\")\n  %s\ntest fine = true\n",
                endless[i]);
        load(text);
        assert_int_equal(isobit_module_run_main(module, cancel, NULL, NULL), ISOBIT_CANCELLED);
        assert_int_equal(isobit_module_run_tests(module, hear_test, NULL, NULL), ISOBIT_CANCELLED);
        isobit_module_resume(module);
        assert_int_equal(isobit_module_run_tests(module, hear_test, NULL, NULL), ISOBIT_OK);
    }
}

static void cancel_after_launch(void *user, const isobit_launch *launch) {
    (void)user, (void)launch;
    isobit_module_cancel(module);
}

// The trap is found beside the launch, which is then stopped as if it had been cancelled.
static void a_trap_behind_an_endless_loop_undoes_no_cancelling(void **state) {
    (void)state;
    load("kernel fn spin(y: &mut [Int]) @grid(y.len, 64)\n"
         "= do\n"
         "  var x = gid\n"
         "  for i in 0..(if gid > 0 then 4611686018427387904 else 1)\n"
         "    x := (x * 5 + 1).band(65535)\n"
         "  y[gid] := x / gid\n");
    int64_t y[64];
    isobit_module_observe(module, cancel_after_launch, NULL);
    assert_int_not_equal(LAUNCH("spin", MEMORY(y, 64)), ISOBIT_OK);
    isobit_module_observe(module, NULL, NULL);
    assert_int_equal(LAUNCH("spin", MEMORY(y, 1)), ISOBIT_CANCELLED);
}

static void *run_main(void *status) {
    *(isobit_status *)status = isobit_module_run_main(module, hear, NULL, NULL);
    return NULL;
}

static void recursion_needs_no_stack(void **state) {
    (void)state;
    load("fn depth(n: Int) -> Int\n= if n == 0 then 0 else 1 + depth(n - 1)\n"
         "fn main() ! log\n= log(\"{depth(100000)}\")\n");
    pthread_attr_t small;
    pthread_t thread;
    isobit_status status = ISOBIT_CANCELLED;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    assert_int_equal(pthread_create(&thread, &small, run_main, &status), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&small);
    assert_int_equal(status, ISOBIT_OK);
    assert_string_equal(heard, "100000\n");
}

static size_t bytes_in_use(void) {
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

static void note_memory(void *readings, const char *text, size_t length) {
    (void)length;
    ((size_t *)readings)[text[0] - '0'] = bytes_in_use();
}

static void values_are_freed_as_they_go_and_after_a_trap(void **state) {
    (void)state;
    load("type Row = {name: Str, cells: List[List[Int]], data: DevBuf[Int]}\n"
         "fn main() ! dev, log\n= do\n"
         "  var row = Row{name: \"\", cells: [[0]], data: dev_int([])}\n"
         "  for i in 0..20000\n"
         "    if i == 9 then log(\"0\")\n"
         "    (name, cells) = (\"{i}\", [[i], [], [i, i]].filter(cell => cell.len > 0).take(1))\n"
         "    label = tail => name + tail\n"
         "    row := row with name := [\"!\"].map(label)[0], cells := cells, data := dev_int([i])\n"
         "    row.cells[0] := row.cells[0].push(i) + row.data.to_list\n"
         "  log(\"1\")\n"
         "  [0..100000][1]\n");
    size_t readings[2];
    assert_int_equal(isobit_module_run_main(module, note_memory, NULL, readings), ISOBIT_ERROR_RUN);
    assert_in_range(readings[1], 0, readings[0] + 100000);
    assert_in_range(bytes_in_use(), 0, readings[0] + 100000);
}

static void count_launch(void *count, const isobit_launch *launch) {
    (void)launch;
    ++*(int *)count;
}

static void only_a_long_range_is_filled_by_a_kernel(void **state) {
    (void)state;
    load("fn main(n: Int) ! dev\n= do\n  step = 0.5\n  scaled = i => i.to_f64 * step\n"
         "  dev_f32((0..n).map(i => i.to_f64 * step))\n  dev_f32((0..n).map(scaled))\n");
    int launches = 0;
    isobit_module_observe(module, count_launch, &launches);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(isobit_module_set_param_text(module, "n", i ? "100000" : "100"), ISOBIT_OK);
        assert_int_equal(isobit_module_run_main(module, NULL, NULL, NULL), ISOBIT_OK);
        assert_int_equal(launches, 2 * i);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_kernels, close_all)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_module_describes_itself),
        TEST(every_error_is_reported_with_its_hint),
        TEST(memory_is_updated_in_place),
        TEST(bad_arguments_are_named),
        TEST(only_an_array_that_is_read_is_converted),
        TEST(a_launch_on_memory_raises_its_own_trap),
        TEST(a_queued_trap_waits_and_stops_later_launches),
        TEST(buffers_are_checked_and_outlive_their_module),
        TEST(main_takes_params_and_ignores_the_float_mode),
        TEST(tests_are_reported_in_order),
        TEST(every_kind_of_loop_can_be_cancelled),
        TEST(a_trap_behind_an_endless_loop_undoes_no_cancelling),
        TEST(recursion_needs_no_stack),
        TEST(values_are_freed_as_they_go_and_after_a_trap),
        TEST(only_a_long_range_is_filled_by_a_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
