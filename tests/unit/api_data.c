// Types, arrays, params and results, through the public header.
#include "scene_fixture.h"

#include <math.h>

static void compile_identity(const char *declarations, const char *type) {
    compile(text_format(memory, "%s\ninput x: %s; output result <- x;", declarations, type));
}

#define SHAPE(...) \
    .rank = COUNT_OF(((int64_t[]){__VA_ARGS__})), .shape = (int64_t[]) { __VA_ARGS__ }
#define PLAIN(type, values, ...)                                                           \
    &(isobit_array) {                                                                      \
        .data = values, .parts = &(isobit_part){.scalar = ISOBIT_##type}, .part_count = 1, \
        .item_bytes = isobit_scalar_bytes(ISOBIT_##type), __VA_ARGS__                      \
    }

static isobit_status bind_x(const isobit_array *array) { return isobit_scene_bind_array(scene, "x", array, NULL); }

static const char *through(const isobit_array *array) {
    OK(bind_x(array));
    return frames(1);
}

TEST(a_scene_describes_its_ports) {
    compile("struct Hit { t: Float; id: Int; }\n"
            "input photo: Grid<Vec4 as unorm8> = \"photo.png\"; param hit: Hit = Hit { t: 1.0, id: 2 };\n"
            "node spare: Rows<Int> { domain = 1; }\n"
            "node hits: Rows<Hit> { domain = 2; value = hit; }\n"
            "output result <- hits.result;");
    const isobit_scene_info *info = isobit_scene_describe(scene);
    assert_int_equal(info->input_count, 1);
    assert_string_equal(info->inputs->type, "Grid<Vec4 as unorm8>");
    assert_string_equal(info->inputs->file, "photo.png");
    assert_int_equal(info->inputs->axes, 2);
    assert_int_equal(info->inputs->element->parts[3].scalar, ISOBIT_UNORM8);
    assert_int_equal(info->inputs->element->parts[3].offset, 3);
    const isobit_type *hit = info->params->element->type;
    assert_string_equal(hit->member_names[1], "id");
    assert_string_equal(hit->members[1]->name, "Int");
    assert_int_equal(info->node_port_count, 2);
    assert_string_equal(info->node_ports[0].name, "spare.result");
    assert_true(info->node_ports[0].optional && !info->node_ports[1].optional);
    assert_string_equal(frames(1), "[{t: 1.0, id: 2}, {t: 1.0, id: 2}]");
}

TEST(elements_have_numpy_dtypes) {
    static const char *const declarations = "struct P { b: Bool; v: Vec3; d: Double; } struct T { f: Float; b: Bool; }"
                                            "struct U { ts: [T; 2]; c: Bool; } struct V { a: Bool; t: T; b: Bool; }";
    static const struct {
        const char *type, *dtype;
        size_t rank;
    } cases[] = {
        {"Rows<Mat3>", "'<f4'", 2},
        {"Rows<[Vec2; 1] as f16>", "'<f2'", 2},
        {"Rows<P>", "[('b', '|b1'), ('', '|V3'), ('v', '<f4', (3,)), ('d', '<f8')]", 0},
        {"Rows<[T; 3]>", "[('f', '<f4'), ('b', '|b1'), ('', '|V3')]", 1},
        {"Rows<U>",
         "[('ts', [('f0', [('f', '<f4'), ('b', '|b1'), ('', '|V3')]), ('f1', [('f', '<f4'), ('b', '|b1')])]), "
         "('c', '|b1'), ('', '|V2')]",
         0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        compile_identity(declarations, cases[i].type);
        assert_string_equal(isobit_scene_describe(scene)->outputs->element->dtype, cases[i].dtype);
        assert_int_equal(isobit_scene_describe(scene)->outputs->element->rank, cases[i].rank);
    }
}

static void count_release(void *count) { ++*(int *)count; }

TEST(dense_arrays_are_borrowed_and_others_copied) {
    int releases = 0;
    isobit_owner owner = {count_release, &releases};
    int32_t values[] = {1, 2, 3, 4};
    compile_identity("", "Rows<IVec2>");
    OK(isobit_scene_bind_array(scene, "x", PLAIN(I32, values, SHAPE(2, 2)), &owner));
    values[0] = 9;
    assert_string_equal(frames(1), "[[9, 2], [3, 4]]");
    assert_int_equal(releases, 0);
    OK(isobit_scene_bind_array(scene, "x", PLAIN(I32, values, SHAPE(2, 2), .strides = (int64_t[]){4, 8}), &owner));
    assert_int_equal(releases, 2);
    values[0] = 1;
    assert_string_equal(frames(1), "[[9, 3], [2, 4]]");
    REFUSED(isobit_scene_bind(scene, "y", values, rows(1), &owner), ISOBIT_ERROR_ARGUMENT, "no input `y`");
    assert_int_equal(isobit_scene_bind(NULL, "x", values, rows(1), &owner), ISOBIT_ERROR_ARGUMENT);
    assert_int_equal(releases, 4);
}

TEST(any_layout_gives_the_logical_values) {
    compile_identity("", "Grid<Int>");
    int16_t values[] = {1, 2, 3, 4, 5, 6};
    assert_string_equal(through(PLAIN(I16, values + 5, SHAPE(2, 2), .strides = (int64_t[]){-6, -4})),
                        "[[6, 4], [3, 1]]");
    assert_string_equal(through(PLAIN(I16, values, SHAPE(2, 3), .strides = (int64_t[]){0, 2})),
                        "[[1, 2, 3], [1, 2, 3]]");
    assert_string_equal(through(PLAIN(I16, NULL, SHAPE(2, 0))), "[[], []]");
    _Alignas(4) char bytes[] = {0, 0, 0, 1, 2};
    isobit_array *odd = PLAIN(I32, bytes + 1, SHAPE(1, 1));
    assert_string_equal(through(odd), "[[33619968]]");
    odd->parts = &(isobit_part){ISOBIT_I32, 0, true};
    assert_string_equal(through(odd), "[[258]]");
}

TEST(records_are_converted_scalar_by_scalar) {
    compile_identity("struct Hit { seen: Bool; t: Float; }", "Rows<Hit>");
    struct {
        double t;
        uint8_t seen;
    } hits[] = {{0.1, 1}, {-2, 0}};
    isobit_part parts[] = {{ISOBIT_U8, 8, false}, {ISOBIT_F64, 0, false}};
    isobit_array array = {hits, SHAPE(2), .parts = parts, .part_count = 2, .item_bytes = sizeof *hits};
    assert_string_equal(through(&array), "[{seen: true, t: 0.1}, {seen: false, t: -2.0}]");
    hits[1].seen = 2;
    REFUSED(bind_x(&array), ISOBIT_ERROR_ARGUMENT, "input `x`: element 1 holds 2, which does not fit bool");
}

TEST(conversions_round_once) {
    compile_identity("", "Rows<Float>");
    int64_t above_a_tie[] = {(1LL << 60) + (1LL << 36) + 1}; // a double would round it onto the tie
    assert_string_equal(through(PLAIN(I64, above_a_tie, SHAPE(1))), "[1.1529216e18]");
    uint16_t brain_floats[] = {0x3fc0, 0xff80};
    assert_string_equal(through(PLAIN(BF16, brain_floats, SHAPE(2))), "[1.5, -inf]");
    compile_identity("", "Rows<Float as f16>");
    double halves[] = {2049, 2049.0000001, 65519.9, INFINITY, NAN};
    assert_string_equal(through(PLAIN(F64, halves, SHAPE(5))), "[2048.0, 2050.0, 65504.0, inf, NaN]");
    compile_identity("", "Rows<Float as unorm8>");
    int32_t levels[] = {0, 51, 255};
    assert_string_equal(through(PLAIN(I32, levels, SHAPE(3))), "[0.0, 0.2, 1.0]");
}

TEST(a_value_that_does_not_fit_is_named) {
    compile_identity("", "Grid<Long>");
    double values[] = {1, 2, 3, 4};
    assert_string_equal(through(PLAIN(F64, values, SHAPE(2, 2))), "[[1, 2], [3, 4]]");
    static const struct {
        double value;
        const char *message;
    } cases[] = {{0.5, "element 2 (at [1, 0]) is 0.5, which is a fraction"},
                 {0x1p63, "is 9223372036854775808, which does not fit int64"},
                 {NAN, "is NaN, which does not fit"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        values[2] = cases[i].value;
        REFUSED(bind_x(PLAIN(F64, values, SHAPE(2, 2))), ISOBIT_ERROR_ARGUMENT, cases[i].message);
    }
    assert_string_equal(frames(1), "[[1, 2], [3, 4]]");
    compile_identity("", "Rows<Float>");
    REFUSED(bind_x(PLAIN(F64, (double[]){1e39}, SHAPE(1))), ISOBIT_ERROR_ARGUMENT, "1e39, which does not fit float32");
}

TEST(wrong_shapes_and_sizes_are_refused) {
    float values[12] = {0};
    compile_identity("", "Rows<[Vec3; 2]>");
    OK(bind_x(PLAIN(F32, values, SHAPE(2, 2, 3))));
    OK(bind_x(PLAIN(F32, values, SHAPE(2, 6))));
    REFUSED(bind_x(PLAIN(F32, values, SHAPE(2, 3, 2))), ISOBIT_ERROR_ARGUMENT, "shape [n, 2, 3], not [2, 3, 2]");
    REFUSED(bind_x(PLAIN(F32, values, SHAPE(12))), ISOBIT_ERROR_ARGUMENT, "not [12]");
    REFUSED(bind_x(PLAIN(F32, values, SHAPE(-1, 6))), ISOBIT_ERROR_ARGUMENT, "negative");
    REFUSED(bind_x(PLAIN(F32, NULL, SHAPE(1, 6))), ISOBIT_ERROR_ARGUMENT, "`data` is NULL");
    REFUSED(bind_x(PLAIN(F32, values, SHAPE(INT64_MAX, 6))), ISOBIT_ERROR_ARGUMENT, "too large");
    REFUSED(bind_x(PLAIN(F32, values, SHAPE(1LL << 31, 6))), ISOBIT_ERROR_ARGUMENT, "2147483647");
    REFUSED(bind_x(NULL), ISOBIT_ERROR_ARGUMENT, "NULL");
    REFUSED(isobit_scene_bind(scene, "x", values, (isobit_extent){1, 2, 1}, NULL), ISOBIT_ERROR_ARGUMENT, "must be 1");
    REFUSED(isobit_scene_bind(scene, "x", (char *)values + 1, rows(1), NULL), ISOBIT_ERROR_ARGUMENT, "aligned");
}

TEST(params_come_as_bytes_text_or_arrays) {
    compile("param shift: Vec2 = vec2(0.0, 0.0); node n: Rows<Vec2> { domain = 1; value = shift * 2.0; }"
            "output result <- n.result;");
    OK(isobit_scene_set_param(scene, "shift", (float[]){1, 2}, 8));
    float shift[2];
    OK(isobit_scene_param(scene, "shift", shift, sizeof shift));
    assert_true(shift[0] == 1 && shift[1] == 2);
    REFUSED(isobit_scene_param(scene, "shift", shift, 4), ISOBIT_ERROR_ARGUMENT, "takes 8 bytes, not 4");
    assert_string_equal(frames(2), "[[2.0, 4.0]][[2.0, 4.0]]");
    OK(isobit_scene_set_param_text(scene, "shift", "vec2(0.25)"));
    assert_string_equal(frames(1), "[[0.5, 0.5]]");
    int64_t pair[] = {3, 4};
    OK(isobit_scene_set_param_array(scene, "shift", PLAIN(I64, pair, SHAPE(2))));
    REFUSED(isobit_scene_set_param(scene, "shift", pair, 16), ISOBIT_ERROR_ARGUMENT, "takes 8 bytes, not 16");
    REFUSED(isobit_scene_set_param_text(scene, "shift", "true"), ISOBIT_ERROR_COMPILE, "E_TYPE");
    REFUSED(isobit_scene_set_param_array(scene, "shift", PLAIN(I64, pair, .rank = 0)), ISOBIT_ERROR_ARGUMENT,
            "[2], not []");
    REFUSED(isobit_scene_set_param_text(scene, "shfit", "1"), ISOBIT_ERROR_ARGUMENT, "did you mean `shift`?");
    assert_string_equal(frames(1), "[[6.0, 8.0]]");
}

TEST(a_result_never_changes_and_outlives_everything) {
    int32_t values[] = {1, 2};
    isobit_field *first;
    compile_identity("", "Rows<Int>");
    OK(isobit_scene_bind(scene, "x", values, rows(2), NULL));
    OK(isobit_scene_run(scene));
    OK(isobit_scene_result(scene, "result", &first));
    values[0] = 7;
    assert_string_equal(frames(2), "[7, 2][7, 2]");

    compile_identity("", "Rows<Int>");
    OK(isobit_scene_bind_field(scene, "x", first));
    assert_string_equal(frames(1), "[1, 2]");
    compile_identity("", "Rows<Float>");
    REFUSED(isobit_scene_bind_field(scene, "x", first), ISOBIT_ERROR_ARGUMENT, "the field is Rows<Int>");

    isobit_scene_free(scene);
    isobit_context_free(context);
    scene = NULL;
    context = NULL;
    const void *data;
    OK(isobit_field_data(first, &data));
    assert_memory_equal(data, ((int32_t[]){1, 2}), isobit_field_describe(first)->bytes);
    assert_string_equal(isobit_field_describe(first)->element->type->name, "Int");
    isobit_field_release(first);
}

static void note_longest(void *longest, const char *text, size_t length) {
    (void)text;
    *(size_t *)longest = MAX(*(size_t *)longest, length);
}

TEST(a_large_field_is_printed_in_pieces) {
    compile("node n: Rows<Int> { domain = 100000; } output result <- n.result;");
    assert_int_equal(strlen(frames(1)), 300000);
    isobit_field *field;
    size_t longest = 0;
    OK(isobit_scene_result(scene, "result", &field));
    OK(isobit_field_print(field, note_longest, &longest));
    assert_in_range(longest, 1, 100000);
    isobit_field_release(field);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_scene_describes_its_ports),
        SCENE_TEST(elements_have_numpy_dtypes),
        SCENE_TEST(dense_arrays_are_borrowed_and_others_copied),
        SCENE_TEST(any_layout_gives_the_logical_values),
        SCENE_TEST(records_are_converted_scalar_by_scalar),
        SCENE_TEST(conversions_round_once),
        SCENE_TEST(a_value_that_does_not_fit_is_named),
        SCENE_TEST(wrong_shapes_and_sizes_are_refused),
        SCENE_TEST(params_come_as_bytes_text_or_arrays),
        SCENE_TEST(a_result_never_changes_and_outlives_everything),
        SCENE_TEST(a_large_field_is_printed_in_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
