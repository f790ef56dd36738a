// Frames through the public header: failures, cancelling, threads, forks and the caller's floating-point mode.
#include "sanitizers.h"
#include "scene_fixture.h"

#include <fenv.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

#define CLOCK "node clock: kernel { output result: Rows<Int>; domain = 1; compute { int(time()) } }\n"

// Counts up by 12 / divisor, and fails after its state has been computed.
static const char counter[] =
    "param divisor: Int = 12;\n"
    "node zero: Rows<Int> { domain = 1; }\n"
    "node n: kernel { input x: Rows<Int> <~ n.result from zero.result; output result: Rows<Int>;\n"
    "                 compute { sample(x) + 1 } }\n"
    "node scaled: kernel { input x: Rows<Int> <- n.result; param d: Int = divisor; output result: Rows<Int>;\n"
    "                      compute { sample(x) * (12 / d) } }\n"
    "output result <- scaled.result;";

// Counts its rounds in a loop that, for a large count, does not end in any time that a test could wait.
#define SPIN(options)                                                                                     \
    "param rounds: Int = 1;\n"                                                                            \
    "node n: kernel { param count: Int = rounds; output result: Rows<Int>; domain = 1; " options "\n"     \
    "    compute { loop count with a = 0 { loop count with b = a { add_wrap(mul_wrap(b, b), 1) } } } }\n" \
    "output result <- n.result;"

static void set_int(const char *param, int32_t value) {
    OK(isobit_scene_set_param(scene, param, &value, sizeof value));
}

TEST(a_failed_frame_changes_nothing) {
    compile(counter);
    assert_string_equal(frames(2), "[1][2]");
    set_int("divisor", 0);
    REFUSED(isobit_scene_run(scene), ISOBIT_ERROR_RUN, "in node scaled, element 0, frame 2");
    assert_string_equal(result("result"), "[2]");
    assert_int_equal(isobit_scene_frame(scene), 2);
    set_int("divisor", 6);
    assert_string_equal(frames(1), "[6]");
    OK(isobit_scene_reset(scene));
    isobit_field *field;
    REFUSED(isobit_scene_result(scene, "result", &field), ISOBIT_ERROR_ARGUMENT, "no frame has computed");
    assert_string_equal(frames(1), "[2]");
}

TEST(a_port_is_kept_once_it_is_requested) {
    compile(counter);
    OK(isobit_scene_run(scene));
    isobit_field *field;
    REFUSED(isobit_scene_result(scene, "zero.result", &field), ISOBIT_ERROR_ARGUMENT, "has not been requested");
    OK(isobit_scene_request(scene, "zero.result"));
    assert_string_equal(frames(1), "[2]");
    assert_string_equal(result("zero.result"), "[0]");
}

TEST(nothing_that_is_kept_refers_to_the_callers_memory) {
    write_text("same.esn", "input x: Rows<Int>; output result <- x;");
    compile("input x: Rows<Int>; input gate: Rows<Int>;\n"
            "node delayed: kernel { input y: Rows<Int> <~ x from x; output result: Rows<Int>; compute { sample(y) } }\n"
            "node asleep: graph \"same.esn\" { x <- x; awake = value(gate); }\n"
            "node later: graph \"same.esn\" { x <- x; async = true; }\n"
            "output result <- delayed.result; output asleep <- asleep.result; output later <- later.result;");
    int32_t x = 0, gate = 0;
    OK(isobit_scene_bind(scene, "x", &x, rows(1), NULL));
    OK(isobit_scene_bind(scene, "gate", &gate, rows(1), NULL));
    for (x = 1; x <= 3; x++) OK(isobit_scene_run(scene));
    assert_string_equal(result("result"), "[2]");
    assert_string_equal(result("asleep"), "[1]");
    assert_string_equal(result("later"), "[2]");
    gate = 1;
    OK(isobit_scene_run(scene));
    assert_string_equal(result("asleep"), "[4]");
}

TEST(an_input_is_needed_only_if_it_is_read) {
    write_text("part.esn", "input table: Rows<Int> = \"table.npy\"; output result <- table;");
    compile("input unused: Image; node part: graph \"part.esn\" {} output result <- part.result;");
    REFUSED(isobit_scene_run(scene), ISOBIT_ERROR_ARGUMENT, "input `part.table`");
    const isobit_port *port;
    OK(isobit_scene_find_input(scene, "part.table", &port));
    assert_string_equal(port->file, "table.npy");
    OK(isobit_scene_bind(scene, "part.table", &(int32_t){5}, rows(1), NULL));
    assert_string_equal(frames(1), "[5]");
}

TEST(a_run_under_way_starts_again_on_a_new_input_of_its_sub_scene) {
    write_text("part.esn", "input table: Rows<Int> = \"table.npy\"; output result <- table;");
    write_text("middle.esn", "node part: graph \"part.esn\" {} output result <- part.result;");
    compile("node outer: graph \"middle.esn\" { async = true; } output result <- outer.result;");
    OK(isobit_scene_bind(scene, "outer.part.table", &(int32_t){5}, rows(1), NULL));
    assert_string_equal(frames(2), "[5][5]");
    OK(isobit_scene_bind(scene, "outer.part.table", &(int32_t){6}, rows(1), NULL));
    assert_string_equal(frames(1), "[6]");
}

TEST(a_param_is_found_by_its_name) {
    compile("param tint: Vec3 = vec3(1);");
    const isobit_port *port;
    OK(isobit_scene_find_param(scene, "tint", &port));
    assert_string_equal(port->type, "Vec3");
    REFUSED(isobit_scene_find_param(scene, "tilt", &port), ISOBIT_ERROR_ARGUMENT, "did you mean `tint`?");
    assert_null(port);
}

TEST(the_environment_reaches_kernels) {
    compile("node n: kernel { output result: Rows<[Float; 7]>; domain = 1; compute {\n"
            "    [time(), rate(), window().y, pointer().x, float(key(255)), float(key(254)), float(button(2))] } }\n"
            "output result <- n.result;");
    isobit_environment environment = isobit_scene_environment(scene);
    environment.has_time = environment.keys[255] = environment.buttons[2] = true;
    environment.time = 2.5;
    environment.window[1] = 600;
    environment.pointer[0] = 7;
    OK(isobit_scene_set_environment(scene, &environment));
    assert_string_equal(frames(1), "[[2.5, 48000.0, 600.0, 7.0, 1.0, 0.0, 1.0]]");
    environment.fps = 0;
    REFUSED(isobit_scene_set_environment(scene, &environment), ISOBIT_ERROR_ARGUMENT, "`fps`");
}

enum { SOON_MICROSECONDS = 30000 };

static void cancel_scene(int signal) {
    (void)signal;
    isobit_scene_cancel(scene); // NOLINT(bugprone-signal-handler): the header promises that it is safe
}

static void *raise_soon(void *unused) {
    usleep(SOON_MICROSECONDS);
    raise(SIGALRM);
    return unused;
}

// ThreadSanitizer holds a signal back while its thread is in generated code, so there another thread takes it.
static void run_until_interrupted(void) {
    pthread_t raiser = 0;
    signal(SIGALRM, cancel_scene);
    if (__tsan_acquire)
        assert_int_equal(pthread_create(&raiser, NULL, raise_soon, NULL), 0);
    else
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = SOON_MICROSECONDS}, NULL);
    REFUSED(isobit_scene_run(scene), ISOBIT_CANCELLED, "cancelled");
    REFUSED(isobit_scene_run(scene), ISOBIT_CANCELLED, "cancelled");
    if (raiser) pthread_join(raiser, NULL);
    isobit_scene_resume(scene);
}

TEST(a_signal_cancels_a_kernel_a_repetition_and_a_wait) {
    compile(SPIN(""));
    set_int("rounds", INT32_MAX);
    run_until_interrupted();
    set_int("rounds", 1);
    assert_string_equal(frames(1), "[1]");
    assert_int_equal(isobit_scene_frame(scene), 1);

    write_text("same.esn", "input x: Rows<Int>; output result <- x;");
    write_text("many.esn", "input x: Rows<Int>; output result <- n.result;\n"
                           "node n: graph \"same.esn\" { x <- x; times = 2147483647; carry x <- result; }");
    compile(CLOCK "node n: graph \"many.esn\" { x <- clock.result; times = 2147483647; } output result <- n.result;");
    run_until_interrupted();

    compile(SPIN("async = true;"));
    OK(isobit_scene_run(scene));
    set_int("rounds", INT32_MAX);
    OK(isobit_scene_run(scene));
    run_until_interrupted();
}

TEST(real_time_frames_do_not_wait) {
    compile(SPIN("async = true;"));
    count_seconds(true);
    OK(isobit_scene_run(scene));
    set_int("rounds", 2);
    while (!strcmp(frames(1), "[1]")) sched_yield();
    assert_string_equal(result("result"), "[26]");
    set_int("rounds", INT32_MAX);
    assert_string_equal(frames(3), "[26][26][26]"); // and the scene is freed with that run under way
}

static const char failing_run[] =
    CLOCK "param divisor: Int = 1;\n"
          "node before: kernel { param d: Int = divisor; output result: Rows<Int>; domain = 1; compute { 1 / d } }\n"
          "node n: kernel { input t: Rows<Int> <- clock.result; output result: Rows<Int>; async = true;\n"
          "                 compute { 12 / (sample(t) - 3) } }\n"
          "output result <- n.result; output other <- before.result;";

TEST(a_run_is_started_and_taken_only_by_frames_that_succeed) {
    compile(failing_run);
    count_seconds(false);
    const char *expected[] = {"[-4]", "[-4]", "[-6]", "[-6]"};
    for (size_t i = 0; i <= COUNT_OF(expected); i++) {
        set_int("divisor", 0);
        REFUSED(isobit_scene_run(scene), ISOBIT_ERROR_RUN, "in node before");
        set_int("divisor", 1);
        if (i < COUNT_OF(expected)) assert_string_equal(frames(1), expected[i]);
    }
    REFUSED(isobit_scene_run(scene), ISOBIT_ERROR_RUN, "in node n, element 0, frame 3");
    assert_string_equal(frames(2), "[-6][12]");
}

TEST(a_forked_child_runs_on) {
    SKIP_UNDER_THREAD_SANITIZER();
    SKIP_UNDER_EMULATOR();
    compile(failing_run);
    count_seconds(false);
    assert_string_equal(frames(2), "[-4][-4]");
    pid_t child = fork();
    if (!child) _exit(isobit_scene_run(scene) || strcmp(result("result"), "[-6]") != 0);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_string_equal(frames(1), "[-6]");
}

TEST(the_callers_float_mode_is_ignored_and_restored) {
    fenv_t standard;
    fegetenv(&standard);
    fesetround(FE_UPWARD);
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040); // subnormals as zero
    unsigned callers = __builtin_ia32_stmxcsr() & ~0x3FU;
#endif
    compile("param p: Float = 0.0; input x: Rows<Float>;\n"
            "node n: kernel { input x: Rows<Float> <- x; param q: Float = p * 2.0; output result: Rows<Vec3>;\n"
            "                 compute { vec3(q, sample(x), sample(x) + 1e-10) } }\n"
            "output result <- n.result;");
    OK(isobit_scene_set_param(scene, "p", &(uint32_t){1}, 4));
    isobit_array x = {&(double){0.7}, 1, &(int64_t){1}, NULL, &(isobit_part){.scalar = ISOBIT_F64}, 1, 8, false, NULL};
    OK(isobit_scene_bind_array(scene, "x", &x, NULL));
    assert_string_equal(frames(1), "[[3e-45, 0.7, 0.7]]");
    assert_int_equal(fegetround(), FE_UPWARD);
#ifdef __x86_64__
    assert_int_equal(__builtin_ia32_stmxcsr() & ~0x3FU, callers);
#endif
    fesetenv(&standard);
}

// Returns NULL if its own scene, on the shared context, gives its own results and errors.
static void *count_and_fail(void *frame_count) {
    isobit_scene *own;
    isobit_field *field = NULL;
    const void *data;
    char expected[32];
    int count = *(int *)frame_count;
    snprintf(expected, sizeof expected, "frame %d:", count);
    bool failed = isobit_scene_new(context, NULL, counter, &own);
    for (int i = 0; i < count; i++) failed |= isobit_scene_run(own);
    failed |= isobit_scene_set_param_text(own, "divisor", "0");
    for (int i = 0; i < 50; i++) failed |= !isobit_scene_run(own) || !strstr(isobit_error(context), expected);
    failed |= isobit_scene_result(own, "result", &field) || isobit_field_data(field, &data) || *(int *)data != count;
    isobit_field_release(field);
    isobit_scene_free(own);
    return failed ? frame_count : NULL;
}

TEST(threads_share_a_context) {
    pthread_t threads[8];
    int counts[COUNT_OF(threads)];
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        counts[i] = 20 + (int)i;
        assert_int_equal(pthread_create(&threads[i], NULL, count_and_fail, &counts[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *failed;
        pthread_join(threads[i], &failed);
        assert_null(failed);
    }
    assert_string_equal(isobit_error(context), "");
}

static size_t bytes_in_use(void) {
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

TEST(memory_stays_flat) {
    compile("param n: Int = 1000; param d: Int = 1; node zero: Rows<Int> { domain = 1; }\n"
            "node up: kernel { input x: Rows<Int> <- zero.result; param d: Int = d; output result: Rows<Int>;\n"
            "                  times = n; carry x <- result; compute { sample(x) + 1 / d } }\n"
            "output result <- up.result;");
    size_t settled = 0;
    for (int round = 0; round < 2; round++) {
        settled = bytes_in_use();
        set_int("n", round ? 65536 : 1024); // whole batches of jobs, so that both rounds have the same plans
        set_int("d", 1);
        OK(isobit_scene_run(scene));
        set_int("n", 2);
        for (int i = 0; i < (round ? 5000 : 10); i++) {
            set_int("d", i % 2);
            assert_int_equal(isobit_scene_run(scene), i % 2 ? ISOBIT_OK : ISOBIT_ERROR_RUN);
        }
    }
    assert_true(bytes_in_use() <= settled + 65536);
}

static void note_launch(void *names, const isobit_launch *launch) { text_append(names, launch->name); }

TEST(launches_are_observed) {
    text_buffer names = {.memory = memory};
    compile(CLOCK "output result <- clock.result;");
    isobit_scene_observe(scene, note_launch, &names);
    OK(isobit_scene_reload(scene, NULL, CLOCK "output result <- clock.result;"));
    OK(isobit_scene_run(scene));
    isobit_scene_observe(scene, NULL, NULL);
    OK(isobit_scene_run(scene));
    assert_string_equal(text_string(&names), "clock");
}

TEST(sub_scenes_cannot_multiply_without_bound) {
    write_text("0.esn", "node n: Rows<Int> { domain = 1; } output result <- n.result;");
    for (int level = 1; level <= 40; level++)
        write_text(text_format(memory, "%d.esn", level),
                   text_format(memory,
                               "node a: graph \"%d.esn\" {} node b: graph \"%d.esn\" {} output result <- a.result;",
                               level - 1, level - 1));
    REFUSED(isobit_scene_new(context, "40.esn", NULL, &scene), ISOBIT_ERROR_COMPILE, "E_LIMIT");
}

TEST(bad_arguments_are_errors) {
    REFUSED(isobit_scene_new(context, NULL, NULL, &scene), ISOBIT_ERROR_ARGUMENT, "`path` is NULL");
    REFUSED(isobit_scene_new(context, NULL, "", NULL), ISOBIT_ERROR_ARGUMENT, "`scene` is NULL");
    REFUSED(isobit_scene_new(context, "absent.esn", NULL, &scene), ISOBIT_ERROR_FILE, "absent.esn");
    REFUSED(isobit_scene_new(context, "kernels.ent", "", &scene), ISOBIT_ERROR_ARGUMENT, "no scene");
    REFUSED(isobit_check(context, "bad.ent", "fn f() -> Int { 1.5 }"), ISOBIT_ERROR_COMPILE, "bad.ent:1:");
    REFUSED(isobit_check(context, "bad.ssp", "fn ("), ISOBIT_ERROR_COMPILE, "E_SYNTAX");
    assert_null(scene);
    assert_int_equal(isobit_scene_run(NULL), ISOBIT_ERROR_ARGUMENT);
    assert_int_equal(isobit_field_print(NULL, collect, NULL), ISOBIT_ERROR_ARGUMENT);
    compile(counter);
    REFUSED(isobit_scene_request(scene, NULL), ISOBIT_ERROR_ARGUMENT, "NULL");
    REFUSED(isobit_scene_request(scene, "nowhere"), ISOBIT_ERROR_ARGUMENT, "it has `result`, `zero.result`");
    REFUSED(isobit_scene_result(scene, "result", NULL), ISOBIT_ERROR_ARGUMENT, "NULL");
    REFUSED(isobit_scene_save_state(scene, NULL), ISOBIT_ERROR_ARGUMENT, "NULL");
    REFUSED(isobit_scene_reload(scene, NULL, NULL), ISOBIT_ERROR_ARGUMENT, "given as text");

    isobit_context *closed;
    isobit_scene *none;
    assert_int_equal(isobit_context_new("abacus", 0, &closed), ISOBIT_ERROR_BACKEND);
    assert_non_null(strstr(isobit_error(closed), "abacus"));
    assert_int_equal(isobit_scene_new(closed, NULL, counter, &none), ISOBIT_ERROR_BACKEND);
    const isobit_backend *backends;
    size_t count;
    assert_int_equal(isobit_backends(closed, &backends, &count), ISOBIT_OK);
    assert_true(count > 0 && backends[0].present);
    isobit_context_free(closed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_failed_frame_changes_nothing),
        SCENE_TEST(a_port_is_kept_once_it_is_requested),
        SCENE_TEST(nothing_that_is_kept_refers_to_the_callers_memory),
        SCENE_TEST(an_input_is_needed_only_if_it_is_read),
        SCENE_TEST(a_run_under_way_starts_again_on_a_new_input_of_its_sub_scene),
        SCENE_TEST(a_param_is_found_by_its_name),
        SCENE_TEST(the_environment_reaches_kernels),
        SCENE_TEST(a_signal_cancels_a_kernel_a_repetition_and_a_wait),
        SCENE_TEST(real_time_frames_do_not_wait),
        SCENE_TEST(a_run_is_started_and_taken_only_by_frames_that_succeed),
        SCENE_TEST(a_forked_child_runs_on),
        SCENE_TEST(the_callers_float_mode_is_ignored_and_restored),
        SCENE_TEST(threads_share_a_context),
        SCENE_TEST(memory_stays_flat),
        SCENE_TEST(launches_are_observed),
        SCENE_TEST(sub_scenes_cannot_multiply_without_bound),
        SCENE_TEST(bad_arguments_are_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
