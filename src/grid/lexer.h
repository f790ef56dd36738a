// lexer.h: the tokens of a .ssp file. Lexing never fails: what is no token becomes one that the parser refuses.
#pragma once

#include "grid/syntax.h"

// clang-format off
#define GRID_KEYWORDS(X)                                                                               \
    X(FN, "fn") X(TEST, "test") X(VAR, "var") X(FOR, "for") X(IN, "in") X(IF, "if") X(THEN, "then")    \
    X(ELSE, "else") X(DO, "do") X(WHILE, "while") X(WITH, "with") X(TRUE, "true") X(FALSE, "false")    \
    X(NOT, "not") X(PAR, "par")
#define GRID_PUNCTUATION(X)                                                                            \
    X(ASSIGN, ":=") X(ARROW, "->") X(MAPS_TO, "=>") X(DOTS, "..") X(DEFINE, "=") X(COLON, ":")         \
    X(DOT, ".") X(COMMA, ",") X(BANG, "!") X(AT, "@") X(AMPERSAND, "&") X(OPEN_ROUND, "(")             \
    X(CLOSE_ROUND, ")") X(OPEN_SQUARE, "[") X(CLOSE_SQUARE, "]") X(OPEN_CURLY, "{") X(CLOSE_CURLY, "}")

#define GRID_AS_TOKEN(id, text) GRID_TOKEN_##id,
typedef enum {
    GRID_OPERATORS(GRID_AS_TOKEN) // first, so that an operator's token is its grid_operator
    GRID_KEYWORDS(GRID_AS_TOKEN)
    GRID_PUNCTUATION(GRID_AS_TOKEN)
    GRID_TOKEN_NAME,
    GRID_TOKEN_INTEGER,
    GRID_TOKEN_FLOAT,
    // A string is OPEN_QUOTE, then TEXTs and expressions between OPEN_CURLY and CLOSE_CURLY, then CLOSE_QUOTE.
    GRID_TOKEN_OPEN_QUOTE,
    GRID_TOKEN_TEXT,
    GRID_TOKEN_CLOSE_QUOTE,
    GRID_TOKEN_BAD_CHARACTER,
    GRID_TOKEN_BAD_NUMBER,
    GRID_TOKEN_BAD_ESCAPE,
    GRID_TOKEN_UNCLOSED_STRING,
    GRID_TOKEN_PAST_LIMIT, // stands for a declaration that is too large; nothing after it is read
    GRID_TOKEN_LINE_END, // never stored: how the parser sees the first token of a line that it has not entered
    GRID_TOKEN_END,
} grid_token_kind;
// clang-format on

typedef struct {
    uint8_t kind; // a grid_token_kind
    bool starts_line;
    uint32_t indent; // of its line
    uint32_t offset, length;
} grid_token;

const grid_token *grid_lex(arena *memory, const source_file *source); // the last is GRID_TOKEN_END
const char *grid_token_text(grid_token_kind kind);                    // of an operator, a keyword or punctuation

// literal.c
// Sets the value of an INTEGER or FLOAT node from its digits.
void grid_read_number(arena *memory, grid_node *literal, const char *digits, size_t length, bool negative);
const char *grid_read_text(arena *memory, const char *start, size_t length);
