// text_float.c: floats to and from decimal text. The C library's conversions are exact but follow the locale and the
// rounding mode, so each one here runs with both fixed.
#include "base/float_mode.h"
#include "base/text.h"
#include "portable/decimal.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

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

void text_append_double(text_buffer *out, double value) {
    if (!append_sign_or_name(out, isnan(value), isinf(value), signbit(value))) return;
    caller_settings saved = fix_settings();
    decimal number = shortest_decimal(fabs(value), false);
    restore_settings(saved);
    append_decimal(out, number);
}

void text_append_float(text_buffer *out, float value) {
    if (!append_sign_or_name(out, isnan(value), isinf(value), signbit(value))) return;
    caller_settings saved = fix_settings();
    volatile float magnitude = fabsf(value); // widened only now, when a subnormal is not taken for zero
    decimal number = shortest_decimal(magnitude, true);
    restore_settings(saved);
    append_decimal(out, number);
}
