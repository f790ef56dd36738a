// lexer.h: tokens, read one at a time from any offset. Only the reserved words are tokens of their own.
#pragma once

#include "base/source.h"

// clang-format off
//    id               text      binds (0 for what is no binary operator)
#define FIELD_TOKENS(X)                 \
    X(LET,             "let",    0)     \
    X(RETURN,          "return", 0)     \
    X(IF,              "if",     0)     \
    X(ELSE,            "else",   0)     \
    X(MATCH,           "match",  0)     \
    X(LOOP,            "loop",   0)     \
    X(WITH,            "with",   0)     \
    X(UNTIL,           "until",  0)     \
    X(BREAK,           "break",  0)     \
    X(TRUE,            "true",   0)     \
    X(FALSE,           "false",  0)     \
    /* A symbol comes before those that it starts with. */ \
    X(OPEN_PAREN,      "(",      0)     \
    X(CLOSE_PAREN,     ")",      0)     \
    X(COMMA,           ",",      0)     \
    X(SEMICOLON,       ";",      0)     \
    X(OPEN_BRACE,      "{",      0)     \
    X(CLOSE_BRACE,     "}",      0)     \
    X(OPEN_BRACKET,    "[",      0)     \
    X(CLOSE_BRACKET,   "]",      0)     \
    X(COLON,           ":",      0)     \
    X(AT,              "@",      0)     \
    X(THROUGH,         "..=",    0)     \
    X(DOTS,            "..",     0)     \
    X(DOT,             ".",      0)     \
    X(GIVES,           "->",     0)     \
    X(THEN,            "=>",     0)     \
    X(STATE_ARROW,     "<~",     0)     \
    X(STAR,            "*",      9)     \
    X(SLASH,           "/",      9)     \
    X(PERCENT,         "%",      9)     \
    X(PLUS,            "+",      8)     \
    X(MINUS,           "-",      8)     \
    X(SHIFT_LEFT,      "<<",     7)     \
    X(SHIFT_ZEROS,     ">>>",    7)     \
    X(SHIFT_RIGHT,     ">>",     7)     \
    X(AND,             "&&",     2)     \
    X(OR,              "||",     1)     \
    X(AMPERSAND,       "&",      6)     \
    X(CARET,           "^",      5)     \
    X(BAR,             "|",      4)     \
    X(EQUAL,           "==",     3)     \
    X(UNEQUAL,         "!=",     3)     \
    X(AT_MOST,         "<=",     3)     \
    X(AT_LEAST,        ">=",     3)     \
    X(LESS,            "<",      3)     \
    X(GREATER,         ">",      3)     \
    X(NOT,             "!",      0)     \
    X(ASSIGN,          "=",      0)
// clang-format on

#define FIELD_AS_TOKEN(id, ...) TOKEN_##id,
typedef enum {
    FIELD_TOKENS(FIELD_AS_TOKEN) TOKEN_NAME,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_INVALID,
    TOKEN_END,
} field_token_kind;

typedef struct {
    const char *text; // NULL from TOKEN_NAME on
    int binds;
} field_token_info;
extern const field_token_info field_tokens[TOKEN_END + 1];

static inline bool field_is_reserved(field_token_kind kind) { return kind <= TOKEN_FALSE; }
static inline bool field_is_comparison(field_token_kind kind) { return kind >= TOKEN_EQUAL && kind <= TOKEN_GREATER; }

typedef struct {
    field_token_kind kind;
    source_span where;
    const char *fault; // what is wrong with an invalid token; NULL for a stray character
} field_token;

field_token field_lex(const source_file *file, uint32_t offset);

static inline const char *field_span_start(source_span where) { return where.file->text + where.offset; }
static inline uint32_t field_span_end(source_span where) { return where.offset + where.length; }
