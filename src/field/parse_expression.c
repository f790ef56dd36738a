// parse_expression.c: the grammar of expressions, statements and blocks.
#include "field/parser.h"

static field_syntax *parse_unary(field_parser *p);

// A node that starts with the current token, which it takes.
static field_syntax *take(field_parser *p, field_syntax_kind kind) {
    field_syntax *node = field_begin_syntax(p, kind);
    field_advance(p);
    return node;
}

static void add_expression(field_parser *p, field_syntax *parent) {
    field_add_child(parent, field_parse_expression(p));
}

static bool opens_record(field_token brace) {
    field_token name = field_token_after(brace);
    return brace.kind == TOKEN_OPEN_BRACE && name.kind == TOKEN_NAME && field_token_after(name).kind == TOKEN_COLON;
}

// members = "{" (name ":" expression | ".." expression),* "}"
static field_syntax *parse_members(field_parser *p, field_syntax *node) {
    node->kind = SYNTAX_STRUCT;
    field_advance(p);
    while (field_list_continues(p, TOKEN_CLOSE_BRACE, node->count)) {
        bool is_base = field_at(p, TOKEN_DOTS);
        field_syntax *member = is_base ? take(p, SYNTAX_BINDING) : field_parse_name(p, SYNTAX_BINDING);
        if (!is_base) field_expect(p, TOKEN_COLON);
        add_expression(p, member);
        field_add_child(node, member);
    }
    return field_end_syntax(p, node);
}

// named = name | name "(" expression,* ")" | Name members
static field_syntax *parse_named(field_parser *p) {
    field_syntax *node = field_parse_name(p, SYNTAX_NAME);
    if (field_accept(p, TOKEN_OPEN_PAREN)) {
        node->kind = SYNTAX_CALL;
        field_count_part(p, QUOTA_CALLS);
        while (field_list_continues(p, TOKEN_CLOSE_PAREN, node->count)) add_expression(p, node);
        return field_end_syntax(p, node);
    }
    bool may_be_struct = node->name[0] >= 'A' && node->name[0] <= 'Z' && field_at(p, TOKEN_OPEN_BRACE);
    if (may_be_struct && (opens_record(p->token) || field_token_after(p->token).kind == TOKEN_DOTS))
        return parse_members(p, node);
    return node;
}

// replacement = ".." expression ("," expression ":" expression)+ "]"
static field_syntax *parse_replacement(field_parser *p, field_syntax *node) {
    node->kind = SYNTAX_REPLACE;
    add_expression(p, node);
    if (!field_at(p, TOKEN_COMMA)) field_refuse_token(p, "`,` and then `index: item`");
    while (field_list_continues(p, TOKEN_CLOSE_BRACKET, node->count)) {
        add_expression(p, node);
        field_expect(p, TOKEN_COLON);
        add_expression(p, node);
    }
    return field_end_syntax(p, node);
}

// array = "[" replacement | "[" "each" expression block "]" | "[" expression ";" expression "]" | "[" expression,* "]"
static field_syntax *parse_array(field_parser *p) {
    field_syntax *node = take(p, SYNTAX_ARRAY);
    if (field_accept(p, TOKEN_DOTS)) return parse_replacement(p, node);
    field_token_kind second = field_token_after(p->token).kind;
    if ((second == TOKEN_NUMBER || second == TOKEN_NAME) && field_accept_word(p, "each")) {
        node->kind = SYNTAX_EACH;
        add_expression(p, node);
        field_add_child(node, field_parse_block(p));
    }
    while (node->kind == SYNTAX_ARRAY && field_list_continues(p, TOKEN_CLOSE_BRACKET, node->count)) {
        add_expression(p, node);
        if (node->count > 1 || !field_accept(p, TOKEN_SEMICOLON)) continue;
        node->kind = SYNTAX_REPEAT;
        add_expression(p, node);
    }
    if (node->kind != SYNTAX_ARRAY) field_expect(p, TOKEN_CLOSE_BRACKET);
    return field_end_syntax(p, node);
}

// if = "if" expression block ("else" "if" expression block)* ["else" block]
static field_syntax *parse_if(field_parser *p) {
    field_syntax *node = take(p, SYNTAX_IF);
    do {
        add_expression(p, node);
        field_add_child(node, field_parse_block(p));
        if (!field_accept(p, TOKEN_ELSE)) return field_end_syntax(p, node);
    } while (field_accept(p, TOKEN_IF));
    field_add_child(node, field_parse_block(p));
    return field_end_syntax(p, node);
}

// pattern = unary [(".." | "..=") unary]
static field_syntax *parse_pattern(field_parser *p) {
    field_syntax *low = parse_unary(p);
    if (!field_at(p, TOKEN_DOTS) && !field_at(p, TOKEN_THROUGH)) return low;
    field_syntax *range = take(p, SYNTAX_RANGE);
    range->where = low->where;
    field_add_child(range, low);
    field_add_child(range, parse_unary(p));
    return field_end_syntax(p, range);
}

static field_syntax *parse_leading(field_parser *p);

// match = "match" expression "{" (pattern ("|" pattern)* "=>" leading),* "}", where a comma after a block is optional
static field_syntax *parse_match(field_parser *p) {
    field_syntax *node = take(p, SYNTAX_MATCH);
    add_expression(p, node);
    field_expect(p, TOKEN_OPEN_BRACE);
    bool needs_comma = false;
    while (field_list_continues(p, TOKEN_CLOSE_BRACE, needs_comma)) {
        field_syntax *arm = field_begin_syntax(p, SYNTAX_ARM);
        if (field_nest(p)) do
                field_add_child(arm, parse_pattern(p));
            while (field_accept(p, TOKEN_BAR));
        p->nesting--;
        field_expect(p, TOKEN_THEN);
        field_add_child(arm, parse_leading(p));
        field_add_child(node, field_end_syntax(p, arm));
        needs_comma = *field_span_start(p->previous) != '}' || field_at(p, TOKEN_COMMA);
    }
    return field_end_syntax(p, node);
}

// loop = "loop" expression "with" name "=" expression ["until" expression] block
static field_syntax *parse_loop(field_parser *p) {
    field_syntax *node = take(p, SYNTAX_LOOP);
    add_expression(p, node);
    field_expect(p, TOKEN_WITH);
    node->name = field_parse_name(p, SYNTAX_NAME)->name;
    field_expect(p, TOKEN_ASSIGN);
    add_expression(p, node);
    if (field_accept(p, TOKEN_UNTIL)) add_expression(p, node);
    field_add_child(node, field_parse_block(p));
    return field_end_syntax(p, node);
}

static field_syntax *parse_parentheses(field_parser *p) {
    source_span start = p->token.where;
    field_advance(p);
    field_syntax *inner = field_parse_expression(p);
    field_expect(p, TOKEN_CLOSE_PAREN);
    // A number is read from its span, which must stay as it is.
    if (inner->kind != SYNTAX_NUMBER) inner->where = source_join(start, p->previous);
    return inner;
}

// primary = number | "true" | "false" | named | "(" expression ")" | array | members | block | if | match | loop
static field_syntax *parse_primary(field_parser *p) {
    switch (p->failed ? TOKEN_END : p->token.kind) {
    case TOKEN_NUMBER: return take(p, SYNTAX_NUMBER);
    case TOKEN_TRUE:
    case TOKEN_FALSE: return take(p, SYNTAX_BOOL);
    case TOKEN_NAME: return parse_named(p);
    case TOKEN_OPEN_PAREN: return parse_parentheses(p);
    case TOKEN_OPEN_BRACKET: return parse_array(p);
    case TOKEN_OPEN_BRACE:
        return opens_record(p->token) ? parse_members(p, field_begin_syntax(p, SYNTAX_STRUCT)) : field_parse_block(p);
    case TOKEN_IF: return parse_if(p);
    case TOKEN_MATCH: return parse_match(p);
    case TOKEN_LOOP: return parse_loop(p);
    default: field_refuse_token(p, "a value"); return field_begin_syntax(p, SYNTAX_NAME);
    }
}

static field_syntax *extend(field_parser *p, field_syntax *value, bool is_started, field_syntax *link) {
    field_syntax *chain = value;
    if (!is_started) {
        chain = field_begin_syntax(p, SYNTAX_CHAIN);
        chain->where = value->where;
        field_add_child(chain, value);
    }
    field_add_child(chain, link);
    return field_end_syntax(p, chain);
}

// postfix = primary ("." name | "[" expression "]")*
static field_syntax *parse_postfix(field_parser *p, field_syntax *value) {
    for (bool is_started = false;; is_started = true) {
        field_syntax *link;
        if (field_accept(p, TOKEN_DOT)) {
            link = field_parse_name(p, SYNTAX_LINK);
            link->op = TOKEN_DOT;
        } else if (field_at(p, TOKEN_OPEN_BRACKET)) {
            link = take(p, SYNTAX_LINK);
            add_expression(p, link);
            field_expect(p, TOKEN_CLOSE_BRACKET);
        } else {
            return value;
        }
        value = extend(p, value, is_started, link);
        field_count_part(p, QUOTA_SUFFIXES);
    }
}

static bool at_prefix(const field_parser *p) { return field_at(p, TOKEN_MINUS) || field_at(p, TOKEN_NOT); }

// unary = ("-" | "!") unary | postfix
static field_syntax *parse_unary(field_parser *p) {
    if (!at_prefix(p)) return parse_postfix(p, parse_primary(p));
    field_syntax *node = take(p, SYNTAX_UNARY);
    uint32_t nesting = p->nesting;
    if (at_prefix(p)) field_nest(p);
    field_add_child(node, parse_unary(p));
    p->nesting = nesting;
    return field_end_syntax(p, node);
}

// binary = unary (operator binary)*, for the operators that bind tighter than `looser`
static field_syntax *parse_binary(field_parser *p, field_syntax *value, int looser) {
    for (bool is_started = false; !p->failed && field_tokens[p->token.kind].binds > looser; is_started = true) {
        if (is_started && field_is_comparison(value->last->op) && field_is_comparison(p->token.kind)) {
            field_refuse_syntax(p, p->token.where, "comparisons do not chain");
            diag_hint(p->diags, "join two comparisons with `&&`");
            break;
        }
        if (!field_count_part(p, QUOTA_OPERATORS)) break;
        field_syntax *link = take(p, SYNTAX_LINK);
        field_add_child(link, parse_binary(p, parse_unary(p), field_tokens[link->op].binds));
        value = extend(p, value, is_started, link);
    }
    return value;
}

// expression = ("return" | "break") expression | binary
field_syntax *field_parse_expression(field_parser *p) {
    field_nest(p);
    field_syntax *node;
    if (field_at(p, TOKEN_RETURN) || field_at(p, TOKEN_BREAK)) {
        node = take(p, field_at(p, TOKEN_RETURN) ? SYNTAX_RETURN : SYNTAX_BREAK);
        add_expression(p, node);
        field_end_syntax(p, node);
    } else {
        node = parse_binary(p, parse_unary(p), 0);
    }
    p->nesting--;
    return node;
}

// Whether it looks like a value: types are not known yet.
static bool has_value(const field_syntax *node) {
    switch (node->kind) {
    case SYNTAX_BLOCK: return node->last && !node->last->terminated && has_value(node->last);
    case SYNTAX_IF: return node->count % 2 && has_value(node->last);
    case SYNTAX_MATCH: return node->count > 1 && has_value(node->last->last);
    default: return true;
    }
}

static bool at_braced(const field_parser *p) {
    return field_at(p, TOKEN_IF) || field_at(p, TOKEN_MATCH) || field_at(p, TOKEN_LOOP)
           || field_at(p, TOKEN_OPEN_BRACE);
}

// leading = expression, except that no operator continues an if, a match or a block that has no value
static field_syntax *parse_leading(field_parser *p) {
    if (!at_braced(p)) return field_parse_expression(p);
    field_nest(p);
    field_syntax *node = parse_primary(p);
    if (!p->failed && has_value(node)) node = parse_binary(p, parse_postfix(p, node), 0);
    p->nesting--;
    return node;
}

// unpack = "{" (name [":" name]),* "}"
static field_syntax *parse_unpack(field_parser *p) {
    field_syntax *node = take(p, SYNTAX_UNPACK);
    while (field_list_continues(p, TOKEN_CLOSE_BRACE, node->count)) {
        field_syntax *member = field_parse_name(p, SYNTAX_BINDING);
        if (field_accept(p, TOKEN_COLON)) field_add_child(member, field_parse_name(p, SYNTAX_NAME));
        field_add_child(node, member);
    }
    return node;
}

// let = "let" (name | unpack) "=" expression ";"
static field_syntax *parse_let(field_parser *p) {
    field_syntax *node = field_at(p, TOKEN_OPEN_BRACE) ? parse_unpack(p) : field_parse_name(p, SYNTAX_LET);
    if (field_at(p, TOKEN_COLON) && field_refuse_syntax(p, p->token.where, "a `let` takes its type from its value"))
        diag_hint(p->diags, "remove the type, and convert the value if need be");
    field_expect(p, TOKEN_ASSIGN);
    add_expression(p, node);
    field_expect(p, TOKEN_SEMICOLON);
    node->terminated = true;
    return node;
}

static void refuse_unterminated(field_parser *p) {
    if (field_at(p, TOKEN_ASSIGN)) {
        field_refuse_syntax(p, p->token.where, "values cannot be assigned to");
        diag_hint(p->diags, "make a new one with `let`, or carry one through a `loop`");
    } else if (field_at(p, TOKEN_COLON)) {
        field_refuse_token(p, "`;` or `}`");
        diag_hint(p->diags, "a record needs its own braces inside a block: `{ { name: value } }`");
    } else if (field_at(p, TOKEN_END)) {
        field_expect(p, TOKEN_CLOSE_BRACE);
    } else {
        field_expect(p, TOKEN_SEMICOLON);
    }
}

// statement = let | leading ";", where the `;` is optional at the end of a block and after a closing brace
static field_syntax *parse_statement(field_parser *p) {
    if (field_accept(p, TOKEN_LET)) return parse_let(p);
    bool is_braced = at_braced(p);
    field_syntax *node = parse_leading(p);
    bool terminated = field_accept(p, TOKEN_SEMICOLON);
    if (!terminated && !field_at(p, TOKEN_CLOSE_BRACE) && (!is_braced || node->kind == SYNTAX_CHAIN))
        refuse_unterminated(p);
    node->terminated = terminated && node->kind != SYNTAX_RETURN && node->kind != SYNTAX_BREAK;
    return node;
}

// block = "{" statement* "}"
field_syntax *field_parse_block(field_parser *p) {
    field_syntax *block = field_begin_syntax(p, SYNTAX_BLOCK);
    field_expect(p, TOKEN_OPEN_BRACE);
    uint32_t braces = p->braces;
    while (!field_at(p, TOKEN_CLOSE_BRACE) && !field_at(p, TOKEN_END) && field_count_part(p, QUOTA_STATEMENTS)) {
        source_span start = p->token.where;
        field_add_child(block, parse_statement(p));
        field_recover(p, start, braces, false);
    }
    field_expect(p, TOKEN_CLOSE_BRACE);
    return field_end_syntax(p, block);
}

const field_syntax *field_parse_value(arena *memory, const source_file *file, diag_list *diags) {
    size_t errors = diags->count;
    field_parser p = field_parser_new(memory, file, diags);
    const field_syntax *value = field_parse_expression(&p);
    if (!field_at(&p, TOKEN_END)) field_refuse_token(&p, "the end of the value");
    return diags->count == errors ? value : NULL;
}
