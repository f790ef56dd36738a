// parser.h: the cursor that the rules of the grammar share. After an error no token matches, so every rule returns at
// once with what it has, until a statement or an item recovers.
#pragma once

#include "base/quota.h"
#include "field/syntax.h"

typedef enum { PARSING_FILE, PARSING_GRAPH, PARSING_KERNEL_OR_NODE } field_holder;

typedef struct {
    arena *memory;
    diag_list *diags;
    field_token token;
    source_span previous;
    uint32_t braces; // those that are open before `token`
    uint32_t nesting;
    quota parts;         // of this item so far
    field_holder holder; // of the items that are being read
    bool failed;
} field_parser;

field_parser field_parser_new(arena *memory, const source_file *file, diag_list *diags);
void field_advance(field_parser *p);
field_token field_token_after(field_token token);

static inline bool field_at(const field_parser *p, field_token_kind kind) {
    return !p->failed && p->token.kind == kind;
}
bool field_accept(field_parser *p, field_token_kind kind);
bool field_accept_word(field_parser *p, const char *word);
void field_expect(field_parser *p, field_token_kind kind);
void field_expect_word(field_parser *p, const char *word);
// Whether a list that ends at `closing` has another entry, after `count` of them. Takes the comma, or `closing`.
bool field_list_continues(field_parser *p, field_token_kind closing, uint32_t count);

// Each fails the parser. They return whether they reported, so that a hint can follow.
bool field_refuse_syntax(field_parser *p, source_span where, const char *message);
bool field_refuse_token(field_parser *p, const char *expected);

// One level further in; false past the limit. The caller lowers `nesting` again either way.
bool field_nest(field_parser *p);
// One more part of the item; false past the limit, and after any other error.
bool field_count_part(field_parser *p, quota_kind kind);
// After a failure, skips the rest of the statement or item that began at `start`, inside `braces` braces.
void field_recover(field_parser *p, source_span start, uint32_t braces, bool is_item);

field_syntax *field_begin_syntax(field_parser *p, field_syntax_kind kind); // at the current token
field_syntax *field_end_syntax(const field_parser *p, field_syntax *node); // with the previous one
void field_add_child(field_syntax *parent, field_syntax *child);
field_syntax *field_parse_name(field_parser *p, field_syntax_kind kind); // a node of that kind, with the name

field_syntax *field_parse_expression(field_parser *p);
field_syntax *field_parse_block(field_parser *p);
