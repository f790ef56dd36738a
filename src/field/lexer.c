// lexer.c: finds the next token. It reports nothing: the parser does, if it meets an invalid one.
#include "field/lexer.h"

#include "base/text.h"

#include <string.h>

#define AS_INFO(id, text, binds) [TOKEN_##id] = {text, binds},
const field_token_info field_tokens[TOKEN_END + 1] = {FIELD_TOKENS(AS_INFO)};

typedef struct {
    field_token_kind kind;
    const char *end, *fault;
} scanned;

static const char *skip_blanks(const char *at) {
    for (;;) {
        at += strspn(at, " \t\n\f\v");
        if (at[0] != '/' || at[1] != '/') return at;
        at += strcspn(at, "\n");
    }
}

static const char *skip_word(const char *at) {
    while (text_is_letter(*at) || text_is_digit(*at)) at++;
    return at;
}

static const char *skip_digits(const char *at) { return at + strspn(at, "0123456789_"); }

static scanned scan_word(const char *start) {
    const char *end = skip_word(start);
    size_t length = (size_t)(end - start);
    for (field_token_kind kind = 0; field_is_reserved(kind); kind++) {
        const char *word = field_tokens[kind].text;
        if (!strncmp(word, start, length) && !word[length]) return (scanned){kind, end, NULL};
    }
    return (scanned){TOKEN_NAME, end, NULL};
}

static scanned end_number(const char *at, const char *suffixes) {
    if (*at && strchr(suffixes, *at)) at++;
    if (skip_word(at) == at) return (scanned){TOKEN_NUMBER, at, NULL};
    return (scanned){TOKEN_INVALID, skip_word(at),
                     "this is no number: the suffixes are `d` for Double and `l` for Long"};
}

static scanned scan_number(const char *at) {
    static const char hexadecimal[] = "_0123456789abcdefABCDEF";
    if (at[0] == '0' && at[1] == 'x' && at[2] && strchr(hexadecimal + 1, at[2]))
        return end_number(at + 2 + strspn(at + 2, hexadecimal), "l");
    const char *whole_end = at = skip_digits(at);
    if (at[0] == '.' && text_is_digit(at[1]))
        at = skip_digits(at + 1);
    else if (at[0] == '.' && at[1] != '.')
        return (scanned){TOKEN_INVALID, at + 1, "a number needs a digit after its point, as in `1.0`"};
    if (at[0] == 'e' || at[0] == 'E') {
        const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
        if (text_is_digit(*exponent)) at = skip_digits(exponent);
    }
    return end_number(at, at == whole_end ? "dl" : "d");
}

static scanned scan_string(const char *start) {
    const char *end = start + 1 + strcspn(start + 1, "\"\n");
    if (*end == '"') return (scanned){TOKEN_STRING, end + 1, NULL};
    return (scanned){TOKEN_INVALID, end, "this string has no closing quote on its line"};
}

static scanned scan_symbol(const char *at) {
    if (at[0] == '/' && at[1] == '*') return (scanned){TOKEN_INVALID, at + 2, "comments start with `//`"};
    if (at[0] == '.' && text_is_digit(at[1]))
        return (scanned){TOKEN_INVALID, skip_digits(at + 1), "a number needs a digit before its point, as in `0.5`"};
    for (field_token_kind kind = TOKEN_FALSE + 1; kind < TOKEN_NAME; kind++) {
        const char *symbol = field_tokens[kind].text;
        if (*symbol == *at && !strncmp(symbol, at, strlen(symbol))) return (scanned){kind, at + strlen(symbol), NULL};
    }
    return (scanned){TOKEN_INVALID, at + 1, NULL};
}

static scanned scan(const char *at) {
    if (!*at) return (scanned){TOKEN_END, at, NULL};
    if (text_is_letter(*at)) return scan_word(at);
    if (text_is_digit(*at)) return scan_number(at);
    return *at == '"' ? scan_string(at) : scan_symbol(at);
}

field_token field_lex(const source_file *file, uint32_t offset) {
    const char *start = skip_blanks(file->text + offset);
    scanned found = scan(start);
    source_span where = {file, (uint32_t)(start - file->text), (uint32_t)(found.end - start)};
    return (field_token){found.kind, where, found.fault};
}
