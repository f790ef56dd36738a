// decimal.h: a float as the shortest digits that read back. Needs the default rounding mode; any locale will do.

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char text[40];  // "D.DDDe+XX", with the locale's point, which may take several bytes
    char *exponent; // the "e"
} scientific;

static inline double read_back(const scientific *number, bool is_single) {
    return is_single ? strtof(number->text, NULL) : strtod(number->text, NULL);
}

// Looks for `count` digits that read back as the value.
static inline bool try_digits(scientific *number, double value, int count, bool is_single) {
    snprintf(number->text, sizeof number->text, "%.*e", count - 1, value);
    number->exponent = strrchr(number->text, 'e');
    double nearest = read_back(number, is_single);
    if (nearest >= value) return nearest == value;
    // A power of two has twice the room above it, so the next decimal up may fit where the nearest does not. After a 9
    // that decimal is a shorter one, which has been tried.
    int power;
    char *last = number->exponent - 1;
    if (frexp(value, &power) != 0.5 || *last == '9') return false;
    ++*last;
    return read_back(number, is_single) == value;
}

typedef struct {
    char digits[DBL_DECIMAL_DIG]; // with the point after the first
    int count, exponent;
} decimal;

// Up to FLT_DIG or DBL_DIG digits survive the trip through a normal number, so one try covers all of those lengths.
static inline decimal shortest_decimal(double magnitude, bool is_single) {
    bool is_normal = magnitude >= (is_single ? FLT_MIN : DBL_MIN);
    decimal result = {.count = !is_normal ? 1 : is_single ? FLT_DIG : DBL_DIG};
    scientific number;
    while (!try_digits(&number, magnitude, result.count, is_single)) result.count++;
    result.digits[0] = number.text[0];
    memcpy(result.digits + 1, number.exponent - (result.count - 1), (size_t)result.count - 1);
    result.exponent = (int)strtol(number.exponent + 1, NULL, 10);
    while (result.count > 1 && result.digits[result.count - 1] == '0') result.count--;
    return result;
}

static inline void append_decimal(text_buffer *out, decimal number) {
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
static inline bool append_sign_or_name(text_buffer *out, bool is_nan, bool is_infinite, bool is_negative) {
    if (is_negative && !is_nan) text_printf(out, "-");
    if (is_nan || is_infinite) text_printf(out, is_nan ? "NaN" : "inf");
    return !is_nan && !is_infinite;
}
