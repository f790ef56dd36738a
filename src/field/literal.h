// literal.h: numbers before they have a type. Arithmetic on them is done in 64 bits.
#pragma once

#include "field/syntax.h"
#include "ir/ops.h"

typedef struct {
    ir_type fixed; // IR_VOID unless a suffix or the number of digits fixes its type
    bool is_float;
    bool is_inexact; // an integer division in it left a remainder
    int64_t integer;
    double real;
    float single; // rounded from the digits if there are any, and so only once
} field_literal;

// Each returns false after reporting why.

// `node` is a number, or a minus directly before one: see field_is_number().
bool field_read_number(arena *memory, const field_syntax *node, field_literal *out, diag_list *diags);
bool field_negate_literal(field_literal *literal, source_span where, diag_list *diags);
// `link` holds one of `+ - * / %`.
bool field_combine_literals(field_literal *left, const field_syntax *link, field_literal right, diag_list *diags);
// A float literal is never asked to be an integer.
bool field_literal_as(field_literal literal, ir_type type, source_span where, ir_scalar *out, diag_list *diags);

static inline bool field_is_number(const field_syntax *node) {
    return node->kind == SYNTAX_NUMBER
           || (node->kind == SYNTAX_UNARY && node->op == TOKEN_MINUS && node->first->kind == SYNTAX_NUMBER);
}
static inline bool field_is_arithmetic(field_token_kind op) { return op >= TOKEN_STAR && op <= TOKEN_MINUS; }
