// What the field front end tells its callers about a scene, how it finds files, and what it keeps quiet about.
#include "field_source.h"
#include "scratch_folder.h"

#include <fenv.h>
#include <sys/stat.h>

static void params_and_what_they_depend_on(void **state) {
    field_source_test *test = *state;
    write_text(test, "param unused: Vec3 = vec3(1); param gain: Float = 2; param open: Int;"
                     "kernel k@1 { param a: Vec2 = vec2(3, 4); param b: Float; param c: Int = 0; output r: Rows<Float>;"
                     "    compute { a.x + b + float(c) + time() * time() + float(key(65)) } }"
                     "node n: k@1 { b = gain * gain; c = 5; domain = window().y; }");
    const field_scene *scene = accepted(test)->scene;
    assert_int_equal(scene->value_count, FIELD_AMBIENT_COUNT + 5);
    assert_true(scene->params.items[1].initial->f == 2);
    assert_null(scene->params.items[2].initial);

    const field_node *node = scene->nodes.items;
    assert_null(node->settings[0].function);
    assert_int_equal(node->settings[1].uses.count, 1);
    assert_int_equal(node->settings[1].uses.items[0], FIELD_AMBIENT_COUNT + 3);
    assert_int_equal(node->domain.uses.items[1], FIELD_WINDOW_Y);
    assert_int_equal(node->kernel->ambient.count, 2);
    assert_int_equal(node->kernel->ambient.items[0], FIELD_TIME);
    assert_int_equal(node->kernel->ambient.items[1], FIELD_KEYS + 2);
    assert_int_equal(node->kernel->code->params.count, 6);
    assert_memory_equal(node->fixed, ((bool[]){true, true, false, true, false, false}), 6);
}

static void order_follows_the_file_where_it_can(void **state) {
    field_source_test *test = *state;
    write_text(test, "input i: Rows<Int>;"
                     "kernel k@1 { input x: Rows<Int>; output r: Rows<Int>; compute { sample(x) } }"
                     "node a: k@1 { x <- d.r; } node b: k@1 { x <~ a.r from i; awake = value(e.r); }"
                     "node c: k@1 { x <- a.r; } node d: k@1 { x <- i; } node e: k@1 { x <- i; }");
    const field_program *program = accepted(test);
    assert_memory_equal(program->scene->order, ((uint32_t[]){1, 3, 0, 2, 4}), 5 * sizeof(uint32_t));
    assert_true(program->scene->remembers);
    assert_int_equal(program->kernels.count, 1);
}

static void one_mistake_gives_one_error(void **state) {
    static const char *const sources[] = {
        "fn f() -> Int { 1 + } fn g() -> Int { f() + 1 } node n: Rows<Int> { domain = 1; value = g(); }",
        "struct S { x: Flot; } fn f(s: S) -> S { S { x: s.x + 1 } } input i: Rows<S>; output o <- i;",
        "fn f(x: Int) -> Int { let y = z; if y > 0 { return y.a[2]; } loop y with s = y { max(s, y) } }",
        "fn f(g: Rowz<Int>) -> Int { 0 } kernel k@1 { input x: Rows<Int>; output r: Rows<Int>; compute { f(x) } }",
        "kernel k@1 { input x Rows<Int>; output r: Rows<Int>; compute { sample(x) } } node n: k@1 {} output o <- n.r;",
        "use \"absent.ent\"; node n: k@1 {} param p: T = f(1); output o <- n.r;",
        "fn f() -> Int { true } kernel a@1 { output r: Grid<Int>; compute { f() } } param p: Int = f();",
        "param p: Int = 1 +; node n: Rows<Int> { domain = p; value = p; }",
        "fn f() -> Int { [1 2; 3][0] }",
    };
    field_source_test *test = *state;
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        write_text(test, sources[i]);
        refused_once(test, "test.esn:1:");
    }
}

static void hints_offer_what_works(void **state) {
    static const char *const sources[][2] = {
        {"param gain: Int = 1; node n: kernel { output r: Rows<Int>; domain = 1; compute { gian } }",
         "did you mean `gain`?"},
        {"kernel k@1 { output r: Rows<Int>; compute { 1 } } node n: k { domain = 1; }", "did you mean `k@1`?"},
        {"node n: kernel { output r: Rows<Int>; domain = 1; compute { 1 } } output o <- n;", "write it as `n.r`"},
        {"param p: Long = 1 << 40;", "as in `1l << 40`"},
    };
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        write_text(*state, sources[i][0]);
        refused_once(*state, sources[i][1]);
    }
}

static void values_are_the_same_in_any_rounding_mode(void **state) {
    field_source_test *test = *state;
    write_text(test, "param p: Float = 1.0 / 3 * float(1);");
    ir_scalar third;
    fesetround(FE_DOWNWARD);
    const field_scene *scene = accepted(test)->scene;
    bool is_read = field_evaluate(scene, scene->params.items->type, "--param p", "1.0 / 3", &third, &test->diags);
    assert_int_equal(fegetround(), FE_DOWNWARD);
    fesetround(FE_TONEAREST);
    assert_true(is_read);
    assert_int_equal((uint32_t)third.u, 0x3EAAAAAB);
    assert_int_equal((uint32_t)scene->params.items->initial->u, 0x3EAAAAAB);
    assert_false(field_evaluate(scene, scene->params.items->type, "--param p", "1.0 2", &third, &test->diags));
    assert_non_null(strstr(diag_text(&test->diags), "--param p:1:5: error[E_SYNTAX]"));
}

static void save(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void files_are_found_and_read_once(void **state) {
    field_source_test test = {.memory = *state, .text = {.memory = *state}};
    assert_false(mkdir("home", 0700) || mkdir("home/parts", 0700) || mkdir("shipped", 0700)
                 || mkdir("shipped/kit", 0700));
    save("shipped/kit/one.ent", "fn one() -> Int { 1 }");
    save("shipped/kit/._one.ent", "not source");
    save("shipped/kit/notes.txt", "not source");
    save("shipped/two.ent", "fn two() -> Int { -1 }");
    save("home/two.ent", "use \"kit/one.ent\"; fn two() -> Int { one() + one() }");
    assert_false(symlink("two.ent", "home/link.ent"));
    save("home/parts/part.esn", "input i: Image = \"a b.png\"; output o <- i;");
    write_text(&test, "use \"kit\"; use \"two.ent\"; use \"link.ent\"; param p: Int = two();"
                      "node a: graph \"parts/part.esn\" {} node b: graph \"./parts/part.esn\" { i <- a.o; }");
    const field_program *program = accepted_as(&test, (field_request){.path = "home/test.esn", .packages = "shipped"});
    const field_node *nodes = program->scene->nodes.items;
    assert_int_equal(program->scene->params.items->initial->i, 2);
    assert_ptr_equal(nodes[0].graph, nodes[1].graph);
    assert_string_equal(nodes->graph->inputs.items->path, "home/parts/a b.png");
    static const char *const files[] = {"shipped/kit", "shipped/kit/one.ent", "home/two.ent", "home/parts/part.esn"};
    assert_int_equal(program->files.count, COUNT_OF(files));
    for (size_t i = 0; i < COUNT_OF(files); i++) assert_string_equal(program->files.items[i], files[i]);

    save("needy.ent", "fn needy() -> Int { mine() }");
    write_text(&test, "use \"needy.ent\"; fn mine() -> Int { 1 }");
    refused_once(&test, "unknown function `mine`");
    diag_clear(&test.diags);
}

static void save_scenes(field_source_test *test, int count, const char *pattern) {
    for (int i = 0; i < count; i++)
        save(text_format(test->memory, "s%d.esn", i), text_format(test->memory, pattern, i + 1));
    save(text_format(test->memory, "s%d.esn", count), "node n: Rows<Int> { domain = 1; }");
    write_text(test, "node top: graph \"s0.esn\" {}");
}

static void sub_scenes_count_towards_limits(void **state) {
    static const char once[] = "node a: graph \"s%d.esn\" {}",
                      twice[] = "node a: graph \"s%1$d.esn\" {} node b: graph \"s%1$d.esn\" {}";
    field_source_test test = {.memory = *state, .text = {.memory = *state}};
    save_scenes(&test, 16, twice);
    assert_int_equal(accepted(&test)->kernels.count, 1);
    save_scenes(&test, 17, twice);
    refused_once(&test, "limit of 65,536");
    save_scenes(&test, 200, once);
    accepted(&test);
    save_scenes(&test, 300, once);
    refused_once(&test, "limit of 256");
    diag_clear(&test.diags);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SOURCE_TEST(params_and_what_they_depend_on), SOURCE_TEST(order_follows_the_file_where_it_can),
        SOURCE_TEST(one_mistake_gives_one_error),    SOURCE_TEST(values_are_the_same_in_any_rounding_mode),
        SCRATCH_TEST(files_are_found_and_read_once), SCRATCH_TEST(sub_scenes_count_towards_limits),
        SOURCE_TEST(hints_offer_what_works),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
