// Strings, floats as text, suggestions and the floating-point mode.
#include "base/float_mode.h"
#include "base/text.h"
#include "scratch_folder.h"

#include <fenv.h>
#include <float.h>
#include <locale.h>
#include <math.h>
#include <setjmp.h>
#include <string.h>

#include <cmocka.h>
#include <mpfr.h>

static const char *show_double(arena *memory, double value) {
    text_buffer out = {.memory = memory};
    text_append_double(&out, value);
    return out.data;
}

static const char *show_float(arena *memory, float value) {
    text_buffer out = {.memory = memory};
    text_append_float(&out, value);
    return out.data;
}

static void a_buffer_can_append_its_own_text(void **state) {
    text_buffer out = {.memory = *state};
    assert_string_equal(text_string(&out), "");
    text_append(&out, "ab");
    for (int round = 0; round < 10; round++) text_printf(&out, "%s", out.data);
    assert_int_equal(out.length, 2048);
    assert_int_equal(strspn(out.data, "ab"), 2048);
    assert_string_equal(text_format(*state, "%s", ""), "");
}

static void floats_have_their_layout(void **state) {
    static const char *const doubles[] = {"0.0",
                                          "-0.0",
                                          "1.0",
                                          "-2.5",
                                          "100.0",
                                          "0.0001",
                                          "9.999e-5",
                                          "1.5e-7",
                                          "1e16",
                                          "1e23",
                                          "1000000000000000.0",
                                          "9999999999999998.0",
                                          "0.30000000000000004",
                                          "5e-324",
                                          "5.684341886080802e-14",
                                          "1.7976931348623157e308",
                                          "2.2250738585072014e-308",
                                          "inf",
                                          "-inf",
                                          "NaN"};
    static const char *const floats[] = {"0.1",   "0.0001",       "16777216.0", "3.1415927",
                                         "1e-45", "3.4028235e38", "1e16",       "-0.0"};
    for (size_t index = 0; index < COUNT_OF(doubles); index++)
        assert_string_equal(show_double(*state, text_to_double(doubles[index])), doubles[index]);
    for (size_t index = 0; index < COUNT_OF(floats); index++)
        assert_string_equal(show_float(*state, text_to_float(floats[index])), floats[index]);
    assert_string_equal(show_double(*state, -NAN), "NaN");
}

static bool reads_back(const char *text, double value, bool is_single) {
    return (is_single ? text_to_float(text) : text_to_double(text)) == value;
}

static int significant_digits(const char *text) {
    int count = 0, seen = 0;
    for (text += strspn(text, "0."); *text && *text != 'e'; text++) {
        seen += *text != '.';
        if (*text > '0') count = seen;
    }
    return count;
}

// Neither neighbour with one digit fewer may read back.
static void check_shortest(arena *memory, double value, bool is_single) {
    if (!isfinite(value) || value == 0) return;
    const char *text = is_single ? show_float(memory, (float)value) : show_double(memory, value);
    assert_true(reads_back(text, value, is_single));
    int count = significant_digits(text);
    MPFR_DECL_INIT(exact, DBL_MANT_DIG);
    mpfr_set_d(exact, value, MPFR_RNDN);
    for (int upward = 0; upward < 2 && count > 1; upward++) {
        char shorter[40];
        mpfr_snprintf(shorter, sizeof shorter, "%.*R*e", count - 2, upward ? MPFR_RNDU : MPFR_RNDD, exact);
        if (reads_back(shorter, value, is_single)) fail_msg("%s is shorter than %s", shorter, text);
    }
}

static void floats_are_shortest_and_read_back(void **state) {
    for (int exponent = -1074; exponent < 1024; exponent++) {
        check_shortest(*state, ldexp(1, exponent), false);
        check_shortest(*state, ldexpf(1, exponent), true);
    }
    union {
        uint64_t bits;
        double wide;
        float narrow[2];
    } random = {1};
    for (int round = 0; round < 20000; round++) {
        random.bits = random.bits * 6364136223846793005u + 1442695040888963407u;
        check_shortest(*state, fabs(random.wide), false);
        check_shortest(*state, fabsf(random.narrow[1]), true);
    }
}

static void a_float_is_rounded_once(void **state) {
    (void)state;
    assert_true(text_to_float("1.00000005960464477539062500000001") == 1 + FLT_EPSILON);
}

static void check_conversions(arena *memory) {
    assert_memory_equal(&(double){text_to_double("3.141592653589793")}, &(uint64_t){0x400921fb54442d18}, 8);
    assert_string_equal(show_double(memory, 0.1), "0.1");
    assert_string_equal(show_float(memory, FLT_TRUE_MIN), "1e-45");
}

static void conversions_ignore_a_decimal_comma(void **state) {
    assert_int_equal(system("localedef -i de_DE -f ISO-8859-1 ./comma"), 0);
    setenv("LOCPATH", scratch_path, true);
    assert_non_null(setlocale(LC_ALL, "comma"));
    check_conversions(*state);
    assert_string_equal(localeconv()->decimal_point, ",");
    setlocale(LC_ALL, "C");
}

static void flush_subnormals(void) {
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
    __asm__ volatile("msr fpcr, %0" : : "r"(UINT64_C(1) << 24));
#endif
}

static bool keeps_subnormals(void) {
    volatile float least = FLT_TRUE_MIN;
    return least * 2 != 0;
}

static void the_callers_float_mode_is_set_aside_and_restored(void **state) {
    flush_subnormals();
    fesetround(FE_DOWNWARD);
    check_conversions(*state);
    uint64_t mode = float_mode_enter();
    assert_true(keeps_subnormals());
    assert_int_equal(fegetround(), FE_TONEAREST);
    float_mode_restore(mode);
    assert_false(keeps_subnormals());
    assert_int_equal(fegetround(), FE_DOWNWARD);
    fesetenv(FE_DFL_ENV);
}

static const char *suggest(const char *wanted) {
    static const char *const known[] = {"length", "lengths", "width", "Float", "x", "min"};
    text_suggestion suggestion = {.wanted = wanted};
    for (size_t index = 0; index < COUNT_OF(known); index++) text_suggest(&suggestion, known[index]);
    return suggestion.best ? suggestion.best : "";
}

static void suggestions_are_near(void **state) {
    (void)state;
    assert_string_equal(suggest("lenght"), "length");
    assert_string_equal(suggest("FLOAT"), "Float");
    assert_string_equal(suggest("mni"), "min");
    assert_string_equal(suggest("y"), "");
    assert_string_equal(suggest("depth"), "");
}

static void only_well_formed_utf8_is_decoded(void **state) {
    (void)state;
    assert_int_equal(text_decode("é").code, 0xe9);
    assert_int_equal(text_decode("😀").size, 4);
    static const char *const malformed[] = {"\x80", "\xc3", "\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xff"};
    for (size_t index = 0; index < COUNT_OF(malformed); index++) {
        assert_int_equal(text_decode(malformed[index]).code, TEXT_INVALID_CHARACTER);
        assert_int_equal(text_decode(malformed[index]).size, 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_buffer_can_append_its_own_text),
        SCRATCH_TEST(floats_have_their_layout),
        SCRATCH_TEST(floats_are_shortest_and_read_back),
        cmocka_unit_test(a_float_is_rounded_once),
        SCRATCH_TEST(conversions_ignore_a_decimal_comma),
        SCRATCH_TEST(the_callers_float_mode_is_set_aside_and_restored),
        cmocka_unit_test(suggestions_are_near),
        cmocka_unit_test(only_well_formed_utf8_is_decoded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
