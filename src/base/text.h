// text.h: building strings, and numbers as text. Nothing here depends on the locale.
#pragma once

#include "base/arena.h"

#include <stdarg.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

typedef struct {
    arena *memory;
    char *data; // NULL while empty; text_string() hides that
    size_t length, capacity;
} text_buffer;

void text_reserve(text_buffer *out, size_t size); // room for `size` more bytes and a NUL
void text_append_bytes(text_buffer *out, const void *bytes, size_t size);
void text_append(text_buffer *out, const char *text);
void text_printf(text_buffer *out, const char *format, ...) PRINTF_LIKE(2); // not for floats
void text_vprintf(text_buffer *out, const char *format, va_list arguments);
const char *text_string(const text_buffer *text);

char *text_copy(arena *memory, const char *start, size_t length);
char *text_format(arena *memory, const char *format, ...) PRINTF_LIKE(2);

// ASCII only. As in a name, `_` is a letter.
static inline bool text_is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool text_is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

enum { TEXT_INVALID_CHARACTER = 0xfffd };
typedef struct {
    uint32_t code, size;
} text_character;
// The UTF-8 character that starts a string. A byte that starts none is TEXT_INVALID_CHARACTER, of size 1.
text_character text_decode(const char *text);

// The shortest digits that read back in the value's own width: 1.0, 0.0001, 1e16, 1.5e-7, -0.0, inf, NaN.
void text_append_double(text_buffer *out, double value);
void text_append_float(text_buffer *out, float value);
// Correctly rounded, straight from the digits. `digits` is a whole decimal number with no underscores.
double text_to_double(const char *digits);
float text_to_float(const char *digits);

// Tracks the known name that is closest to a misspelt one, for "did you mean".
typedef struct {
    const char *wanted;
    const char *best; // NULL until a near enough name has been offered
    size_t distance;
} text_suggestion;
void text_suggest(text_suggestion *suggestion, const char *candidate);
