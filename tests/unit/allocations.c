// allocations.c: refuses each of isobit's own allocations in turn. The call that meets the refusal must say that memory
// ran out, and then work when it is made again. Leaks show in the sanitized build.
#include "scene_fixture.h"

#include <stdatomic.h>

// The build links this program with a copy of the core whose calls of malloc() and its kin come here.
static atomic_long until_refusal; // negative once it is past

static bool refuses(void) { return atomic_fetch_sub(&until_refusal, 1) == 1; }
void *failing_malloc(size_t size) { return refuses() ? NULL : malloc(size); }
void *failing_calloc(size_t count, size_t size) { return refuses() ? NULL : calloc(count, size); }
void *failing_realloc(void *block, size_t size) { return refuses() ? NULL : realloc(block, size); }
void *failing_aligned_alloc(size_t alignment, size_t size) { return refuses() ? NULL : aligned_alloc(alignment, size); }
char *failing_strdup(const char *text) { return refuses() ? NULL : strdup(text); }

static char written[256];

static void write_down(void *user, const char *text, size_t length) {
    (void)user;
    strncat(written, text, MIN(length, sizeof written - 1 - strlen(written)));
}

static bool ran_out(isobit_status status) {
    if (status && (status != ISOBIT_ERROR_MEMORY || !strstr(isobit_error(context), "memory")))
        fail_msg("status %d: %s", status, isobit_error(context));
    return status;
}

#define PERSIST(call)              \
    do {                           \
        if (!ran_out(call)) break; \
        written[0] = '\0';         \
        OK(call);                  \
    } while (0)

static void use_scene(void) {
    static const char text[] = "input x: Rows<Int>;\n"
                               "param step: Int = 1;\n"
                               "node sum: kernel {\n"
                               "    input before: Rows<Int> <~ sum.result from x;\n"
                               "    param step: Int = step;\n"
                               "    output result: Rows<Int>;\n"
                               "    compute { sample(before) + at(before, 0) * step }\n"
                               "}\n"
                               "output result <- sum.result;\n";
    static const int32_t x[] = {1, 2};
    isobit_field *field;
    PERSIST(isobit_scene_new(context, "test.esn", text, &scene));
    PERSIST(isobit_scene_bind(scene, "x", x, rows(2), NULL));
    PERSIST(isobit_scene_set_param_text(scene, "step", "1 + 1"));
    PERSIST(isobit_scene_run(scene));
    PERSIST(isobit_scene_save_state(scene, "saved"));
    PERSIST(isobit_scene_load_state(scene, "saved"));
    PERSIST(isobit_scene_run(scene));
    PERSIST(isobit_scene_result(scene, "result", &field));
    PERSIST(isobit_field_print(field, write_down, NULL));
    assert_string_equal(written, "[9, 10]");
    isobit_field_release(field);
    isobit_scene_free(scene);
    scene = NULL;
}

static void use_script(void) {
    static const char text[] = "kernel fn bump(y: &mut [Int]) @grid(y.len, 4)\n"
                               "= y[gid] := y[gid] + 1\n"
                               "fn main(n: Int) ! dev, log\n"
                               "= do\n"
                               "  y = dev_int((0..n).map(i => i * i))\n"
                               "  bump(&mut y)\n"
                               "  log(\"{y.to_list}\")\n";
    isobit_module *module;
    PERSIST(isobit_module_new(context, "test.ssp", text, &module));
    PERSIST(isobit_module_set_param_text(module, "n", "3"));
    PERSIST(isobit_module_run_main(module, write_down, NULL, NULL));
    assert_string_equal(written, "[1, 2, 5]\n");
    isobit_module_free(module);
}

static void refuse_each(const char *backend, void (*use)(void)) {
    unsetenv("ISOBIT_VERIFY"); // its own allocations would be most of them
    long count = 0;
    do {
        isobit_context_free(context);
        until_refusal = ++count;
        written[0] = '\0';
        if (!ran_out(isobit_context_new(backend, 2, &context))) use();
    } while (until_refusal <= 0);
    until_refusal = 0;
    assert_true(count > 20);
}

TEST(a_scene_on_interp) { refuse_each("interp", use_scene); }
TEST(a_script_on_interp) { refuse_each("interp", use_script); }
TEST(a_scene_on_cpu) { refuse_each("cpu", use_scene); }
TEST(a_script_on_cpu) { refuse_each("cpu", use_script); }

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_scene_on_interp),
        SCENE_TEST(a_script_on_interp),
        SCENE_TEST(a_scene_on_cpu),
        SCENE_TEST(a_script_on_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
