// parser.h: what the parts of the parser share: a cursor over tokens that knows the layout rules.
// After an error the cursor shows only the end of the file, so every rule runs out without reporting again.
#pragma once

#include "grid/lexer.h"

typedef struct {
    arena *memory, *scratch;
    diag_list *diags;
    grid_file *file;
    const grid_token *next;
    const grid_token *entered; // the first token of the line that is being parsed
    const grid_token *bracket; // the innermost open one, inside which line ends are ignored
    uint32_t indent;           // of the innermost block
    uint32_t depth;
    bool failed;
} grid_parser;

grid_token_kind grid_peek(const grid_parser *p);
bool grid_accept(grid_parser *p, grid_token_kind kind);
void grid_expect(grid_parser *p, grid_token_kind kind);
bool grid_token_is_word(const grid_parser *p, const grid_token *token, const char *word);
source_span grid_token_span(const grid_parser *p, const grid_token *token);

// Both return whether this is the first error, which may then be given a hint.
bool grid_syntax_error(grid_parser *p, source_span where, const char *message);
bool grid_expected(grid_parser *p, const char *what);

// A node starts at the next token, or where `first` does, and is finished at the last token taken.
grid_node *grid_start_node(grid_parser *p, grid_node_kind kind);
grid_node *grid_extend_node(grid_parser *p, grid_node_kind kind, const grid_node *first);
grid_node *grid_finish_node(grid_parser *p, grid_node *node);

typedef grid_node *grid_rule(grid_parser *p);
grid_node *grid_parse_nested(grid_parser *p, grid_rule *rule); // one level deeper
// Items between the bracket `open` and its partner, with commas between them and perhaps after the last.
grid_nodes grid_parse_list(grid_parser *p, grid_token_kind open, grid_rule *item);
grid_node *grid_parse_enclosed(grid_parser *p, grid_token_kind open, grid_rule *rule);
grid_node *grid_parse_group(grid_parser *p, grid_rule *item); // one item in parentheses, or a TUPLE
grid_node *grid_parse_name(grid_parser *p);

grid_node *grid_parse_expression(grid_parser *p);
grid_node *grid_parse_body(grid_parser *p);
