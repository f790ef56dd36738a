// text_float.c: floats to and from decimal text. The C library's conversions are exact but follow the locale and the
// rounding mode, so each one here runs with both fixed.
#include "base/float_mode.h"
#include "base/text.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    locale_t locale;
    uint64_t float_mode;
} caller_settings;

static caller_settings fix_settings(void) {
    // The "C" locale is a static object, so this neither allocates nor fails.
    return (caller_settings){uselocale(newlocale(LC_ALL_MASK, "C", NULL)), float_mode_enter()};
}

static void restore_settings(caller_settings saved) {
    float_mode_restore(saved.float_mode);
    freelocale(uselocale(saved.locale));
}

double text_to_double(const char *digits) {
    caller_settings saved = fix_settings();
    double value = strtod(digits, NULL);
    restore_settings(saved);
    return value;
}

float text_to_float(const char *digits) {
    caller_settings saved = fix_settings();
    float value = strtof(digits, NULL);
    restore_settings(saved);
    return value;
}

typedef struct {
    char text[32]; // "D.DDDe+XX"
} scientific;

static double read_back(const scientific *number, bool is_single) {
    return is_single ? strtof(number->text, NULL) : strtod(number->text, NULL);
}

// Looks for `count` digits that read back as the value.
static bool try_digits(scientific *number, double value, int count, bool is_single) {
    snprintf(number->text, sizeof number->text, "%#.*e", count - 1, value);
    double nearest = read_back(number, is_single);
    if (nearest >= value) return nearest == value;
    // A power of two has twice the room above it, so the next decimal up may fit where the nearest does not. After a 9
    // that decimal is a shorter one, which has been tried.
    int exponent;
    char *last = &number->text[count > 1 ? count : 0];
    if (frexp(value, &exponent) != 0.5 || *last == '9') return false;
    ++*last;
    return read_back(number, is_single) == value;
}

typedef struct {
    char digits[DBL_DECIMAL_DIG]; // with the point after the first
    int count, exponent;
} decimal;

// Up to FLT_DIG or DBL_DIG digits survive the trip through a normal number, so one try covers all of those lengths.
static decimal shortest_decimal(double magnitude, bool is_single) {
    bool is_normal = magnitude >= (is_single ? FLT_MIN : DBL_MIN);
    decimal result = {.count = !is_normal ? 1 : is_single ? FLT_DIG : DBL_DIG};
    scientific number;
    while (!try_digits(&number, magnitude, result.count, is_single)) result.count++;
    result.digits[0] = number.text[0];
    memcpy(result.digits + 1, number.text + 2, (size_t)result.count - 1);
    result.exponent = (int)strtol(number.text + result.count + 2, NULL, 10);
    while (result.count > 1 && result.digits[result.count - 1] == '0') result.count--;
    return result;
}

static void lay_out(text_buffer *out, decimal number) {
    static const char zeros[] = "000000000000000";
    const char *digits = number.digits;
    int count = number.count, whole = number.exponent + 1;
    if (number.exponent < -4 || number.exponent >= 16)
        text_printf(out, "%c%s%.*se%d", digits[0], count > 1 ? "." : "", count - 1, digits + 1, number.exponent);
    else if (whole <= 0)
        text_printf(out, "0.%.*s%.*s", -whole, zeros, count, digits);
    else if (whole >= count)
        text_printf(out, "%.*s%.*s.0", count, digits, whole - count, zeros);
    else
        text_printf(out, "%.*s.%.*s", whole, digits, count - whole, digits + whole);
}

// Writes all that is not digits. Returns whether digits follow.
static bool append_sign_or_name(text_buffer *out, bool is_nan, bool is_infinite, bool is_negative) {
    if (is_negative && !is_nan) text_append(out, "-");
    if (is_nan || is_infinite) text_append(out, is_nan ? "NaN" : "inf");
    return !is_nan && !is_infinite;
}

void text_append_double(text_buffer *out, double value) {
    if (!append_sign_or_name(out, isnan(value), isinf(value), signbit(value))) return;
    caller_settings saved = fix_settings();
    decimal number = shortest_decimal(fabs(value), false);
    restore_settings(saved);
    lay_out(out, number);
}

void text_append_float(text_buffer *out, float value) {
    if (!append_sign_or_name(out, isnan(value), isinf(value), signbit(value))) return;
    caller_settings saved = fix_settings();
    volatile float magnitude = fabsf(value); // widened only now, when a subnormal is not taken for zero
    decimal number = shortest_decimal(magnitude, true);
    restore_settings(saved);
    lay_out(out, number);
}
