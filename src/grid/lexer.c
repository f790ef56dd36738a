// lexer.c: splits a .ssp file into tokens. It notes each line's indent, and leaves its meaning to the parser.
#include "grid/lexer.h"

#include "base/quota.h"

#include <string.h>

enum { TAB_COLUMNS = 4 };

#define AS_TEXT(id, text) text,
const char *const grid_operator_texts[] = {GRID_OPERATORS(AS_TEXT)};
static const char *const token_texts[] = {GRID_OPERATORS(AS_TEXT) GRID_KEYWORDS(AS_TEXT) GRID_PUNCTUATION(AS_TEXT)};

const char *grid_token_text(grid_token_kind kind) { return token_texts[kind]; }

typedef struct {
    arena *memory;
    const char *text, *next;
    VEC(grid_token) tokens;
    bool starts_line;
    uint32_t indent;
    VEC(uint32_t) strings; // for each open string, how many braces are open in it
    size_t body_start;     // the number of tokens up to the latest `fn` or `test`
    quota parts;           // since then
} lexer;

static bool is_continuation_byte(char c) { return (c & 0xC0) == 0x80; }
static bool is_line_end(char c) { return c == '\n' || c == '\0'; }

static void add_token(lexer *l, grid_token_kind kind, size_t length) {
    grid_token token = {(uint8_t)kind, l->starts_line, l->indent, (uint32_t)(l->next - l->text), (uint32_t)length};
    VEC_PUSH(l->memory, &l->tokens, token);
    l->next += length;
    l->starts_line = false;
}

static size_t word_length(const char *start) {
    size_t length = 0;
    while (text_is_letter(start[length]) || text_is_digit(start[length])) length++;
    return length;
}

static size_t character_length(const char *start) {
    size_t length = 1;
    while (is_continuation_byte(start[length])) length++;
    return length;
}

static void lex_word(lexer *l) {
    size_t length = word_length(l->next);
    grid_token_kind kind = GRID_TOKEN_NAME;
    for (size_t i = 0; i < COUNT_OF(token_texts); i++)
        if (*token_texts[i] == *l->next && strncmp(token_texts[i], l->next, length) == 0 && !token_texts[i][length])
            kind = (grid_token_kind)i;
    add_token(l, kind, length);
}

static const char *skip_digits(const char *at) { return at + strspn(at, "0123456789_"); }

static void lex_number(lexer *l) {
    const char *end = skip_digits(l->next);
    grid_token_kind kind = GRID_TOKEN_INTEGER;
    if (l->next[0] == '0' && l->next[1] == 'x') {
        size_t length = strspn(l->next + 2, "0123456789abcdefABCDEF_");
        if (length > strspn(l->next + 2, "_")) end = l->next + 2 + length;
    } else {
        if (end[0] == '.' && text_is_digit(end[1])) {
            kind = GRID_TOKEN_FLOAT;
            end = skip_digits(end + 1);
        }
        if (end[0] == 'e' || end[0] == 'E') {
            const char *exponent = end + (end[1] == '-' || end[1] == '+' ? 2 : 1);
            if (text_is_digit(*exponent)) {
                kind = GRID_TOKEN_FLOAT;
                end = skip_digits(exponent);
            }
        }
    }
    size_t excess = word_length(end);
    add_token(l, excess ? GRID_TOKEN_BAD_NUMBER : kind, (size_t)(end - l->next) + excess);
}

static void lex_symbol(lexer *l) {
    grid_token_kind kind = GRID_TOKEN_BAD_CHARACTER;
    size_t longest = 0;
    for (size_t i = 0; i < COUNT_OF(token_texts); i++) {
        if (*token_texts[i] != *l->next) continue;
        size_t length = strlen(token_texts[i]);
        if (length > longest && strncmp(token_texts[i], l->next, length) == 0) {
            kind = (grid_token_kind)i;
            longest = length;
        }
    }
    add_token(l, kind, longest ? longest : character_length(l->next));
    if (l->strings.count && kind == GRID_TOKEN_OPEN_CURLY) l->strings.items[l->strings.count - 1]++;
    if (l->strings.count && kind == GRID_TOKEN_CLOSE_CURLY) l->strings.items[l->strings.count - 1]--;
}

static bool is_escape(const char *at) { return at[0] == '\\' && at[1] && strchr("nt\"\\{}", at[1]); }

static void lex_inside_string(lexer *l) {
    const char *end = l->next;
    while (is_escape(end) || !strchr("\"{\\\n", *end)) end += *end == '\\' ? 2 : 1;
    if (end > l->next) {
        add_token(l, GRID_TOKEN_TEXT, (size_t)(end - l->next));
    } else if (*end == '\\') {
        add_token(l, GRID_TOKEN_BAD_ESCAPE, is_line_end(end[1]) ? 1 : 1 + character_length(end + 1));
    } else if (*end == '"') {
        add_token(l, GRID_TOKEN_CLOSE_QUOTE, 1);
        l->strings.count--;
    } else {
        lex_symbol(l);
    }
}

static void start_line(lexer *l) {
    l->starts_line = true;
    for (l->indent = 0; *l->next == ' ' || *l->next == '\t'; l->next++) l->indent += *l->next == ' ' ? 1 : TAB_COLUMNS;
}

static void lex_next(lexer *l) {
    char c = *l->next;
    if (l->strings.count && is_line_end(c)) {
        add_token(l, GRID_TOKEN_UNCLOSED_STRING, 0);
        l->strings.count = 0;
    } else if (l->strings.count && l->strings.items[l->strings.count - 1] == 0) {
        lex_inside_string(l);
    } else if (c == '\n') {
        l->next++;
        start_line(l);
    } else if (c == ' ' || c == '\t') {
        l->next++;
    } else if (c == '/' && l->next[1] == '/') {
        l->next += strcspn(l->next, "\n");
    } else if (c == '"') {
        add_token(l, GRID_TOKEN_OPEN_QUOTE, 1);
        VEC_PUSH(l->memory, &l->strings, 0);
    } else if (text_is_letter(c)) {
        lex_word(l);
    } else if (text_is_digit(c)) {
        lex_number(l);
    } else {
        lex_symbol(l);
    }
}

static bool ends_operand(grid_token_kind kind) {
    return (kind >= GRID_TOKEN_NAME && kind <= GRID_TOKEN_FLOAT) || kind == GRID_TOKEN_CLOSE_ROUND
           || kind == GRID_TOKEN_CLOSE_SQUARE;
}

static void count_latest(lexer *l) {
    const grid_token *latest = &l->tokens.items[l->tokens.count - 1];
    grid_token_kind kind = latest->kind;
    if (kind == GRID_TOKEN_FN || kind == GRID_TOKEN_TEST) {
        l->body_start = l->tokens.count;
        l->parts = (quota){0};
    } else if (latest->starts_line) {
        quota_take(&l->parts, QUOTA_STATEMENTS);
    } else if (kind == GRID_TOKEN_COMMA) {
        quota_take(&l->parts, QUOTA_ENTRIES);
    } else if (ends_operand(latest[-1].kind)) {
        if (kind <= GRID_TOKEN_REMAINDER) quota_take(&l->parts, QUOTA_OPERATORS);
        if (kind == GRID_TOKEN_OPEN_ROUND) quota_take(&l->parts, QUOTA_CALLS);
        if (kind == GRID_TOKEN_DOT || kind == GRID_TOKEN_OPEN_SQUARE) quota_take(&l->parts, QUOTA_SUFFIXES);
    }
}

// Leaves only the token that passed the limit, so that no tree is built.
static void drop_body(lexer *l) {
    grid_token latest = l->tokens.items[l->tokens.count - 1];
    latest.kind = GRID_TOKEN_PAST_LIMIT;
    l->tokens.count = l->body_start;
    VEC_PUSH(l->memory, &l->tokens, latest);
}

const grid_token *grid_lex(arena *memory, const source_file *source) {
    lexer l = {.memory = memory, .text = source->text, .next = source->text};
    start_line(&l);
    while ((*l.next || l.strings.count) && !l.parts.is_past_limit) {
        size_t count = l.tokens.count;
        lex_next(&l);
        if (l.tokens.count > count) count_latest(&l);
    }
    if (l.parts.is_past_limit) drop_body(&l);
    l.starts_line = true;
    l.indent = 0;
    add_token(&l, GRID_TOKEN_END, 0);
    return l.tokens.items;
}
