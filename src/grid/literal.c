// literal.c: the values of the numbers and strings that the lexer has found.
#include "grid/lexer.h"

#include <string.h>

static __int128 read_integer(const char *digits) {
    const __int128 largest = (__int128)(~(__uint128_t)0 >> 1);
    bool is_hex = digits[0] == '0' && digits[1] == 'x';
    __int128 value = 0;
    for (const char *c = digits + (is_hex ? 2 : 0); *c; c++) {
        int digit = text_is_digit(*c) ? *c - '0' : (*c | 0x20) - 'a' + 10;
        int base = is_hex ? 16 : 10;
        if (value > (largest - digit) / base) return largest;
        value = value * base + digit;
    }
    return value;
}

void grid_read_number(arena *memory, grid_node *literal, const char *digits, size_t length, bool negative) {
    char *plain = NEW_ARRAY(memory, char, length + 1);
    for (size_t from = 0, to = 0; from < length; from++)
        if (digits[from] != '_') plain[to++] = digits[from];
    if (literal->kind == GRID_NODE_INTEGER) {
        literal->integer = negative ? -read_integer(plain) : read_integer(plain);
    } else {
        literal->real = negative ? -text_to_double(plain) : text_to_double(plain);
        literal->narrow = negative ? -text_to_float(plain) : text_to_float(plain);
        literal->is_zero = !text_is_digit(plain[strspn(plain, "0.")]);
    }
}

const char *grid_read_text(arena *memory, const char *start, size_t length) {
    char *text = NEW_ARRAY(memory, char, length + 1);
    for (size_t from = 0, to = 0; from < length; from++, to++) {
        bool escaped = start[from] == '\\';
        text[to] = start[from += escaped];
        if (escaped && text[to] == 'n') text[to] = '\n';
        if (escaped && text[to] == 't') text[to] = '\t';
    }
    return text;
}
