// Sources that are long, deep or explosive: each gives the right value or one error that names the limit.
#include "field_source.h"

enum { LONG = 20000 };

static int64_t value_of(field_source_test *test, const field_program *program, const char *expression) {
    ir_scalar value = {0};
    field_evaluate(program->scene, field_scalar_type(IR_I32), "value", expression, &value, &test->diags);
    assert_string_equal(diag_text(&test->diags), "");
    return value.i;
}

// Also has the function in a kernel, so that its IR is verified.
static const field_program *accepted_function(field_source_test *test) {
    write_text(test, "\nkernel k@1 { output r: Rows<Int>; compute { f(element()) } }");
    return accepted(test);
}

static size_t depth_of(const ir_block *block) {
    size_t depth = 0;
    VEC_EACH (op, block->code) {
        for (int side = 0; side < 2 && (*op)->blocks[side]; side++) {
            size_t inner = 1 + depth_of((*op)->blocks[side]);
            depth = MAX(depth, inner);
        }
    }
    return depth;
}

static const ir_block *body_of(const field_program *program) { return &program->kernels.items[0]->code->body->body; }

static void long_chains_of_operators(void **state) {
    field_source_test *test = *state;
    write_text(test, "fn f(x: Int) -> Int { x");
    write_times(test, LONG, " + 1");
    write_text(test, " + int(x < 0");
    write_times(test, LONG, " || x == $");
    write_text(test, ") + ivec2(x, 7)");
    write_times(test, LONG + 1, ".yx");
    write_text(test, ".x }");
    const field_program *program = accepted_function(test);
    assert_int_equal(value_of(test, program, "f(0)"), LONG + 7);
    assert_int_equal(value_of(test, program, "f(900)"), 900 + LONG + 1 + 7);
    assert_int_equal(depth_of(body_of(program)), 1);
}

static void long_chain_of_arms(void **state) {
    field_source_test *test = *state;
    write_text(test, "fn f(x: Int) -> Int { ");
    write_times(test, LONG, "if 100000 / (x - # + 1) == 100000 { $ } else "); // the next would divide by zero
    write_text(test, "{ -1 } }");
    const field_program *program = accepted_function(test);
    assert_int_equal(value_of(test, program, "f(0)"), 1);
    assert_int_equal(value_of(test, program, "f(12345)"), 12346);
    assert_int_equal(value_of(test, program, "f(-9)"), -1);
    assert_int_equal(depth_of(body_of(program)), 2);
}

static void long_chain_of_guards_keeps_lets(void **state) {
    field_source_test *test = *state;
    write_text(test, "fn f(x: Int) -> Int { let rows = [[5; 40], [x; 40]]; let row = rows[x & 1]; let a0 = 0;");
    write_times(test, LONG / 4, "let a$ = a# + 2; if x == # { return a$ + row[#% 40]; }");
    write_text(test, "a7 + row[0] }");
    const field_program *program = accepted_function(test);
    assert_int_equal(value_of(test, program, "f(0)"), 2 + 5);
    assert_int_equal(value_of(test, program, "f(4001)"), 8004 + 4001);
    assert_int_equal(value_of(test, program, "f(-3)"), 14 - 3);
}

static void long_chain_of_breaks_with_arrays(void **state) {
    field_source_test *test = *state;
    write_text(test, "fn f(x: Int) -> Int { (loop 3 with a = [x; 40] { let b = [each 40 { a[index()] + 1 }];");
    write_times(test, 100, "if b[0] == # { break [1000 + #; 40]; }");
    write_text(test, "b })[39] }");
    const field_program *program = accepted_function(test);
    assert_int_equal(value_of(test, program, "f(-2)"), 1000);
    assert_int_equal(value_of(test, program, "f(70)"), 1071);
    assert_int_equal(value_of(test, program, "f(99)"), 102);
}

static void wide_match_is_a_balanced_tree(void **state) {
    field_source_test *test = *state;
    write_text(test, "fn f(x: Int) -> Int { match x {");
    write_times(test, LONG, "#5 => $,");
    write_text(test, "_ => -1 } }");
    const field_program *program = accepted_function(test);
    assert_int_equal(value_of(test, program, "f(123455)"), 12346);
    assert_int_equal(value_of(test, program, "f(123456)"), -1);
    assert_in_range(depth_of(body_of(program)), 1, 16);
}

static void write_nested(field_source_test *test, int depth, const char *opening, const char *closing) {
    write_text(test, "fn f(x: Int) -> Int { ");
    write_times(test, depth, opening);
    write_text(test, "x");
    write_times(test, depth, closing);
    write_text(test, " }");
}

static void nesting_up_to_its_limit(void **state) {
    static const char *const forms[][2] = {
        {"(", ")"},
        {"{", "}"},
        {"-(", ")"},
        {"- ", ""},
        {"[", "][0]"},
        {"abs(", ")"},
        {"0 | 0 ^ -1 & 0 + 1 * (", ")"},
        {"if x > 0 {", "} else { 0 }"},
        {"loop 1 with s = 0 {", "}"},
        {"match x { 0 => 0, _ => ", "}"},
    };
    field_source_test *test = *state;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        write_nested(test, SOURCE_MAX_NESTING, forms[i][0], forms[i][1]);
        assert_int_equal(value_of(test, accepted_function(test), "f(3)"), 3);
        write_nested(test, SOURCE_MAX_NESTING + 2, forms[i][0], forms[i][1]);
        refused_once(test, "past the limit of 256");
        write_nested(test, LONG, forms[i][0], forms[i][1]);
        refused_once(test, "past the limit of 256");
    }
}

static void deep_types(void **state) {
    field_source_test *test = *state;
    write_times(test, 200, "struct S# { inner: S$; }\n");
    write_text(test, "struct S200 { x: Int; } input deep: Rows<S0>;");
    assert_int_equal(accepted(test)->scene->inputs.items->shape.layout.bytes, 4);
    write_text(test, "struct S0 { x: Int; }");
    write_times(test, LONG, "struct S$ { inner: S#; }\n");
    refused_once(test, "past the limit of 256");
    write_times(test, 600, "struct S# { inner: S$; }\n");
    write_text(test, "struct S600 { x: Int; }");
    refused_once(test, "past the limit of 256");
}

static void write_calls(field_source_test *test, int count, const char *pattern, const char *last) {
    write_text(test, "fn f(x: Int) -> Int { f0(x) }\n");
    write_times(test, count, pattern);
    text_printf(&test->text, "fn f%d%s\n", count, last);
}

static const char placed[] = "kernel k@1 { output r: Rows<Int>; compute { f(element()) } }";

static void long_chains_of_calls(void **state) {
    static const char link[] = "fn f#(x: Int) -> Int { f$(x) + 1 }\n", last[] = "(x: Int) -> Int { x }";
    field_source_test *test = *state;
    write_calls(test, 1000, link, last);
    assert_int_equal(value_of(test, accepted_function(test), "f(3)"), 1003);
    write_calls(test, LONG, link, last);
    accepted(test);
    write_calls(test, LONG, link, last);
    write_text(test, placed);
    refused_once(test, "limit of 256");
    write_calls(test, LONG, link, "(x: Int) -> Int { f(x) }");
    refused_once(test, "recursive");
}

static void inlining_that_explodes(void **state) {
    static const char twice[] = "fn f#(x: Int) -> Int { f$(f$(x)) }\n";
    field_source_test *test = *state;
    write_calls(test, 15, twice, "(x: Int) -> Int { x + 1 }");
    assert_int_equal(value_of(test, accepted_function(test), "f(0)"), 1 << 15);
    write_calls(test, 100, twice, "(x: Int) -> Int { x + 1 }");
    accepted(test); // nothing inlines it
    write_calls(test, 20, twice, "(x: Int) -> Int { x + 1 }");
    write_text(test, placed);
    refused_once(test, "limit of 1,000,000");
    write_calls(test, 100, twice, "(x: Int) -> Int { x }");
    write_text(test, placed);
    refused_once(test, "limit of 1,000,000");
    write_calls(test, 40, "fn f#<T>(x: T) -> Int { f$([x; 1]) + f$([x; 2]) }\n", "<T>(x: T) -> Int { 1 }");
    assert_null(compile_as(test, (field_request){.path = "test.esn"}));
    assert_non_null(strstr(diag_text(&test->diags), "limit of 1,000,000"));
}

static void long_arrays_cost_little_code(void **state) {
    field_source_test *test = *state;
    write_text(test, "fn f(x: Int) -> Int { let a = [each 4096 { index() * x }];");
    write_times(test, 50, "let a = loop 2 with b = a { if x == # { [b[1]; 4096] } else { b } };");
    write_text(test, "a[4095] }");
    const field_program *program = accepted_function(test);
    assert_in_range(ir_size(body_of(program)), 1, 2000);
    assert_int_equal(value_of(test, program, "f(7) + f(100)"), 7 + 409500);
}

static void nodes_up_to_their_limit(void **state) {
    static const char start[] = "kernel k@1 { input x: Rows<Int>; output r: Rows<Int>; compute { sample(x) } }\n",
                      link[] = "node n#: k@1 { x <- n$.r; }\n";
    field_source_test *test = *state;
    for (int count = FIELD_MAX_NODES; count <= FIELD_MAX_NODES + 1; count++) {
        write_text(test, start);
        write_times(test, count - 1, link);
        text_printf(&test->text, "input first: Rows<Int>; node n%d: k@1 { x <- first; }", count - 1);
        if (count > FIELD_MAX_NODES) break;
        const field_scene *scene = accepted(test)->scene;
        for (int i = 0; i < count; i++) assert_int_equal(scene->order[i], count - 1 - i);
    }
    refused_once(test, "limit of 65,536");
    write_text(test, start);
    write_times(test, LONG, link);
    text_printf(&test->text, "node n%d: k@1 { x <- n5.r; }", LONG);
    refused_once(test, "n5 <- n6 <- n7");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SOURCE_TEST(long_chains_of_operators),
        SOURCE_TEST(long_chain_of_arms),
        SOURCE_TEST(long_chain_of_guards_keeps_lets),
        SOURCE_TEST(long_chain_of_breaks_with_arrays),
        SOURCE_TEST(wide_match_is_a_balanced_tree),
        SOURCE_TEST(nesting_up_to_its_limit),
        SOURCE_TEST(deep_types),
        SOURCE_TEST(long_chains_of_calls),
        SOURCE_TEST(inlining_that_explodes),
        SOURCE_TEST(long_arrays_cost_little_code),
        SOURCE_TEST(nodes_up_to_their_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
