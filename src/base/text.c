// text.c: strings in an arena. A buffer that has data keeps a NUL after it.
#include "base/text.h"

#include <stdio.h>
#include <string.h>

void text_reserve(text_buffer *out, size_t size) {
    if (out->capacity - out->length > size) return;
    size_t capacity = MAX(2 * out->capacity, MAX(out->length + size + 1, 32));
    char *data = NEW_ARRAY(out->memory, char, capacity);
    if (out->length) memcpy(data, out->data, out->length);
    out->data = data;
    out->capacity = capacity;
}

void text_append_bytes(text_buffer *out, const void *bytes, size_t size) {
    text_reserve(out, size);
    if (size) memcpy(out->data + out->length, bytes, size);
    out->length += size;
    out->data[out->length] = '\0';
}

void text_append(text_buffer *out, const char *text) { text_append_bytes(out, text, strlen(text)); }

// Formats aside, so that an argument may be the buffer's own text.
void text_vprintf(text_buffer *out, const char *format, va_list arguments) {
    char brief[256];
    char *formatted = brief;
    va_list again;
    va_copy(again, arguments);
    int needed = vsnprintf(brief, sizeof brief, format, again);
    va_end(again);
    size_t length = (size_t)MAX(needed, 0);
    if (length >= sizeof brief) {
        formatted = NEW_ARRAY(out->memory, char, length + 1);
        vsnprintf(formatted, length + 1, format, arguments);
    }
    text_append_bytes(out, formatted, length);
}

void text_printf(text_buffer *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(out, format, arguments);
    va_end(arguments);
}

const char *text_string(const text_buffer *text) { return text->length ? text->data : ""; }

char *text_copy(arena *memory, const char *start, size_t length) {
    char *copy = NEW_ARRAY(memory, char, length + 1);
    if (length) memcpy(copy, start, length);
    return copy;
}

char *text_format(arena *memory, const char *format, ...) {
    text_buffer out = {.memory = memory};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&out, format, arguments);
    va_end(arguments);
    return out.data;
}

text_character text_decode(const char *text) {
    static const uint32_t least_code[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const text_character invalid = {TEXT_INVALID_CHARACTER, 1};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80) return (text_character){bytes[0], 1};
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8) return invalid;
    uint32_t size = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7fu >> size);
    for (uint32_t index = 1; index < size; index++) {
        if ((bytes[index] & 0xc0) != 0x80) return invalid;
        code = code << 6 | (bytes[index] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code < 0xe000;
    return code < least_code[size] || code > 0x10ffff || is_surrogate ? invalid : (text_character){code, size};
}

enum { LONGEST_SUGGESTION = 64 };

static bool same_letter(char a, char b) {
    return a == b || ((a ^ b) == 0x20 && (a | 0x20) >= 'a' && (a | 0x20) <= 'z');
}

// Insertions, deletions, replacements and swaps of neighbours. Case is free.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    uint8_t cost[LONGEST_SUGGESTION + 1][LONGEST_SUGGESTION + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t least = i + j;
            if (i && j) {
                size_t replace = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
                least = MIN(replace, MIN(cost[i - 1][j], cost[i][j - 1]) + 1u);
            }
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                least = MIN(least, cost[i - 2][j - 2] + 1u);
            cost[i][j] = (uint8_t)least;
        }
    }
    return cost[a_length][b_length];
}

void text_suggest(text_suggestion *suggestion, const char *candidate) {
    size_t wanted_length = strnlen(suggestion->wanted, LONGEST_SUGGESTION + 1);
    size_t length = strnlen(candidate, LONGEST_SUGGESTION + 1);
    size_t longer = MAX(wanted_length, length), allowed = longer / 3;
    if (longer > LONGEST_SUGGESTION || longer - MIN(wanted_length, length) > allowed) return;
    if (!strcmp(suggestion->wanted, candidate)) return;
    size_t distance = edit_distance(suggestion->wanted, wanted_length, candidate, length);
    if (distance > allowed || (suggestion->best && distance >= suggestion->distance)) return;
    suggestion->best = candidate;
    suggestion->distance = distance;
}
