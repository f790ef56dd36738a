// parser.c: the parser's cursor, brackets and errors.
#include "grid/parser.h"

#include "base/quota.h"

#include <string.h>

enum { LONGEST_QUOTED_TOKEN = 40 };

grid_token_kind grid_peek(const grid_parser *p) {
    if (p->failed || p->next->kind == GRID_TOKEN_END) return GRID_TOKEN_END;
    bool continues = !p->next->starts_line || p->bracket || p->next == p->entered || p->next->kind == GRID_TOKEN_DEFINE;
    return continues ? p->next->kind : GRID_TOKEN_LINE_END;
}

bool grid_accept(grid_parser *p, grid_token_kind kind) {
    if (grid_peek(p) != kind) return false;
    p->next++;
    return true;
}

void grid_expect(grid_parser *p, grid_token_kind kind) {
    if (!grid_accept(p, kind)) grid_expected(p, text_format(p->scratch, "`%s`", grid_token_text(kind)));
}

source_span grid_token_span(const grid_parser *p, const grid_token *token) {
    return (source_span){p->file->source, token->offset, token->length};
}

static const char *token_start(const grid_parser *p, const grid_token *token) {
    return p->file->source->text + token->offset;
}

bool grid_token_is_word(const grid_parser *p, const grid_token *token, const char *word) {
    return !p->failed && token->kind == GRID_TOKEN_NAME && token->length == strlen(word)
           && memcmp(token_start(p, token), word, token->length) == 0;
}

bool grid_syntax_error(grid_parser *p, source_span where, const char *message) {
    if (p->failed) return false;
    diag_error(p->diags, where, "E_SYNTAX", "%s", message);
    p->failed = true;
    return true;
}

static const char *quote_next(const grid_parser *p) {
    const char *start = token_start(p, p->next);
    unsigned char first = (unsigned char)*start;
    if (first < ' ' || first == 0x7F) return text_format(p->scratch, "the byte 0x%02X", first);
    if (p->next->kind == GRID_TOKEN_TEXT) return "the text of a string";
    return text_format(p->scratch, "`%.*s`", (int)MIN(p->next->length, LONGEST_QUOTED_TOKEN), start);
}

// What a user of another language may have meant by the next token.
static const char *hint_for_next(const grid_parser *p) {
    const char *start = token_start(p, p->next);
    if (strncmp(start, "||", 2) == 0) return "write `or`";
    if (strncmp(start, "&&", 2) == 0) return "write `and`";
    if (strncmp(start, "\xC2\xA0", 2) == 0) return "this is a no-break space";
    if (p->next->kind == GRID_TOKEN_BAD_ESCAPE) return "the escapes are \\n \\t \\\" \\\\ \\{";
    if (p->next->kind == GRID_TOKEN_BANG) return "for negation, write `not`";
    if (p->next->kind == GRID_TOKEN_DEFINE) return "`==` compares, and `:=` assigns";
    switch (*start) {
    case ';': return "a statement ends with its line";
    case '#': return "a comment starts with `//`";
    case '\'': return "a string stands between double quotes";
    case '|': return "write `a.bor(b)`";
    case '^': return "write `a.bxor(b)`, or `a.pow(b)`";
    default: return NULL;
    }
}

static const char *describe_unexpected(const grid_parser *p, const char *what) {
    switch (p->next->kind) {
    case GRID_TOKEN_BAD_CHARACTER: return text_format(p->scratch, "%s is no part of the language", quote_next(p));
    case GRID_TOKEN_BAD_NUMBER: return text_format(p->scratch, "%s is not a number", quote_next(p));
    case GRID_TOKEN_BAD_ESCAPE: return text_format(p->scratch, "%s is not an escape", quote_next(p));
    case GRID_TOKEN_UNCLOSED_STRING: return "the line ends inside a string";
    default: return text_format(p->scratch, "expected %s, found %s", what, quote_next(p));
    }
}

bool grid_expected(grid_parser *p, const char *what) {
    if (p->failed) return false;
    grid_token_kind found = grid_peek(p);
    if (p->next->kind == GRID_TOKEN_PAST_LIMIT) {
        p->failed = true;
        return quota_refuse(p->diags, grid_token_span(p, p->next));
    }
    if (found == GRID_TOKEN_LINE_END || found == GRID_TOKEN_END) {
        source_span after = {p->file->source, p->next[-1].offset + p->next[-1].length, 0};
        const char *unit = found == GRID_TOKEN_END ? "file" : "line";
        grid_syntax_error(p, after, text_format(p->scratch, "expected %s, found the end of the %s", what, unit));
    } else {
        grid_syntax_error(p, grid_token_span(p, p->next), describe_unexpected(p, what));
        if (hint_for_next(p)) diag_hint(p->diags, "%s", hint_for_next(p));
    }
    if (p->bracket && p->next->starts_line)
        diag_note(p->diags, grid_token_span(p, p->bracket), "line ends are ignored until this bracket is closed");
    return true;
}

grid_node *grid_start_node(grid_parser *p, grid_node_kind kind) {
    grid_node *node = NEW(p->memory, grid_node);
    *node = (grid_node){.kind = kind, .id = p->file->node_count++, .where = grid_token_span(p, p->next)};
    return node;
}

grid_node *grid_extend_node(grid_parser *p, grid_node_kind kind, const grid_node *first) {
    grid_node *node = grid_start_node(p, kind);
    node->where = first->where;
    return node;
}

grid_node *grid_finish_node(grid_parser *p, grid_node *node) {
    if (!p->failed) node->where.length = p->next[-1].offset + p->next[-1].length - node->where.offset;
    return node;
}

static bool descend(grid_parser *p) {
    if (++p->depth > SOURCE_MAX_NESTING && !p->failed) {
        diag_error(p->diags, grid_token_span(p, p->next), "E_LIMIT", "nesting is more than %d deep",
                   SOURCE_MAX_NESTING);
        p->failed = true;
    }
    return !p->failed;
}

grid_node *grid_parse_nested(grid_parser *p, grid_rule *rule) {
    grid_node *node = descend(p) ? rule(p) : grid_start_node(p, GRID_NODE_TUPLE);
    p->depth--;
    return node;
}

static grid_token_kind partner(grid_token_kind open) { return open + 1; }

// Returns the bracket to go back to.
static const grid_token *open_bracket(grid_parser *p, grid_token_kind open) {
    const grid_token *outer = p->bracket;
    descend(p);
    grid_expect(p, open);
    p->bracket = p->next - 1;
    return outer;
}

static void close_bracket(grid_parser *p, const grid_token *outer) {
    p->bracket = outer;
    p->depth--;
}

grid_nodes grid_parse_list(grid_parser *p, grid_token_kind open, grid_rule *item) {
    const grid_token *outer = open_bracket(p, open);
    grid_nodes items = {0};
    while (!p->failed && !grid_accept(p, partner(open))) {
        VEC_PUSH(p->memory, &items, item(p));
        if (!grid_accept(p, GRID_TOKEN_COMMA) && grid_peek(p) != partner(open))
            grid_expected(p, text_format(p->scratch, "`,` or `%s`", grid_token_text(partner(open))));
    }
    close_bracket(p, outer);
    return items;
}

grid_node *grid_parse_enclosed(grid_parser *p, grid_token_kind open, grid_rule *rule) {
    const grid_token *outer = open_bracket(p, open);
    grid_node *node = rule(p);
    grid_expect(p, partner(open));
    close_bracket(p, outer);
    return node;
}

grid_node *grid_parse_group(grid_parser *p, grid_rule *item) {
    source_span start = grid_token_span(p, p->next);
    grid_nodes items = grid_parse_list(p, GRID_TOKEN_OPEN_ROUND, item);
    grid_node *node = items.count == 1 ? (grid_node *)items.items[0] : grid_start_node(p, GRID_NODE_TUPLE);
    if (items.count != 1) node->items = items;
    node->where = start;
    return grid_finish_node(p, node);
}

grid_node *grid_parse_name(grid_parser *p) {
    grid_node *node = grid_start_node(p, GRID_NODE_NAME);
    node->name = text_copy(p->memory, token_start(p, p->next), p->next->length);
    bool is_keyword =
        grid_peek(p) <= GRID_TOKEN_AND || (grid_peek(p) >= GRID_TOKEN_FN && grid_peek(p) <= GRID_TOKEN_PAR);
    if (!grid_accept(p, GRID_TOKEN_NAME) && grid_expected(p, "a name") && is_keyword)
        diag_hint(p->diags, "`%s` is a keyword", node->name);
    return node;
}
