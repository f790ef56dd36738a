// parse_body.c: expressions, statements and blocks.
#include "grid/parser.h"

typedef enum {
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_COMPARISON,
    LEVEL_RANGE,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_UNARY
} level;

static grid_node *parse_level(grid_parser *p, level tightness);

static bool is_number(grid_token_kind kind) { return kind == GRID_TOKEN_INTEGER || kind == GRID_TOKEN_FLOAT; }

static bool at_negative_number(const grid_parser *p) {
    return grid_peek(p) == GRID_TOKEN_SUBTRACT && is_number(p->next[1].kind)
           && p->next[1].offset == p->next->offset + 1;
}

// number = ["-"] (integer | float)
static grid_node *parse_number(grid_parser *p) {
    grid_node *node = grid_start_node(p, GRID_NODE_INTEGER);
    bool negative = grid_accept(p, GRID_TOKEN_SUBTRACT);
    const grid_token *digits = p->next++;
    if (digits->kind == GRID_TOKEN_FLOAT) node->kind = GRID_NODE_FLOAT;
    grid_read_number(p->scratch, node, p->file->source->text + digits->offset, digits->length, negative);
    return grid_finish_node(p, node);
}

static grid_node *parse_text(grid_parser *p) {
    grid_node *node = grid_start_node(p, GRID_NODE_TEXT);
    if (!grid_accept(p, GRID_TOKEN_TEXT))
        grid_expected(p, "the end of the string");
    else
        node->name = grid_read_text(p->memory, p->file->source->text + node->where.offset, node->where.length);
    return node;
}

// string = '"' {text | "{" expression "}"} '"'
static grid_node *parse_string(grid_parser *p) {
    grid_node *node = grid_start_node(p, GRID_NODE_STRING);
    p->next++;
    while (!p->failed && !grid_accept(p, GRID_TOKEN_CLOSE_QUOTE)) {
        bool is_hole = grid_peek(p) == GRID_TOKEN_OPEN_CURLY;
        VEC_PUSH(p->memory, &node->items,
                 is_hole ? grid_parse_enclosed(p, GRID_TOKEN_OPEN_CURLY, grid_parse_expression) : parse_text(p));
    }
    return grid_finish_node(p, node);
}

// field = name [":" expression]
static grid_node *parse_field(grid_parser *p) {
    const grid_node *name = grid_parse_name(p);
    grid_node *node = grid_extend_node(p, GRID_NODE_FIELD, name);
    node->name = name->name;
    node->value = grid_accept(p, GRID_TOKEN_COLON) ? grid_parse_expression(p) : name;
    return grid_finish_node(p, node);
}

static grid_nodes parse_arguments(grid_parser *p) {
    return grid_parse_list(p, GRID_TOKEN_OPEN_ROUND, grid_parse_expression);
}

// named = name [arguments | "{" fields "}"]
static grid_node *parse_named(grid_parser *p) {
    grid_node *node = grid_parse_name(p);
    if (grid_peek(p) == GRID_TOKEN_OPEN_ROUND) {
        node->kind = GRID_NODE_CALL;
        node->items = parse_arguments(p);
    } else if (grid_peek(p) == GRID_TOKEN_OPEN_CURLY) {
        node->kind = GRID_NODE_RECORD;
        node->items = grid_parse_list(p, GRID_TOKEN_OPEN_CURLY, parse_field);
    }
    return grid_finish_node(p, node);
}

// primary = number | string | named | "true" | "false" | "par" arguments | "(" expressions ")" | "[" expressions "]"
static grid_node *parse_primary(grid_parser *p) {
    grid_token_kind first = grid_peek(p);
    if (is_number(first) || at_negative_number(p)) return parse_number(p);
    if (first == GRID_TOKEN_OPEN_QUOTE) return parse_string(p);
    if (first == GRID_TOKEN_NAME) return parse_named(p);
    if (first == GRID_TOKEN_OPEN_ROUND) return grid_parse_group(p, grid_parse_expression);
    grid_node *node = grid_start_node(p, GRID_NODE_LIST);
    if (first == GRID_TOKEN_OPEN_SQUARE) {
        node->items = grid_parse_list(p, first, grid_parse_expression);
    } else if (grid_accept(p, GRID_TOKEN_PAR)) {
        node->kind = GRID_NODE_PAR;
        node->items = parse_arguments(p);
    } else if (grid_accept(p, GRID_TOKEN_TRUE) || grid_accept(p, GRID_TOKEN_FALSE)) {
        node->kind = GRID_NODE_BOOL;
        node->integer = first == GRID_TOKEN_TRUE;
    } else if (grid_expected(p, "an expression") && first == GRID_TOKEN_LINE_END) {
        diag_hint(p->diags, "to go on in the next line, put the expression in parentheses");
    }
    return grid_finish_node(p, node);
}

static bool at_suffix(const grid_parser *p) {
    grid_token_kind next = grid_peek(p);
    return next == GRID_TOKEN_DOT || next == GRID_TOKEN_OPEN_SQUARE || next == GRID_TOKEN_OPEN_ROUND;
}

// suffix = "." name [arguments] | "[" expression "]" | arguments
static grid_node *parse_suffix(grid_parser *p) {
    grid_node *node = grid_start_node(p, GRID_NODE_APPLY);
    if (grid_accept(p, GRID_TOKEN_DOT)) {
        node->kind = GRID_NODE_MEMBER;
        node->name = grid_parse_name(p)->name;
        node->has_arguments = grid_peek(p) == GRID_TOKEN_OPEN_ROUND;
        if (node->has_arguments) node->items = parse_arguments(p);
    } else if (grid_peek(p) == GRID_TOKEN_OPEN_SQUARE) {
        node->kind = GRID_NODE_INDEX;
        node->value = grid_parse_enclosed(p, GRID_TOKEN_OPEN_SQUARE, grid_parse_expression);
    } else {
        node->items = parse_arguments(p);
    }
    return grid_finish_node(p, node);
}

// postfix = primary {suffix}
static grid_node *parse_postfix(grid_parser *p) {
    grid_node *first = parse_primary(p);
    if (!at_suffix(p)) return first;
    grid_node *node = grid_extend_node(p, GRID_NODE_POSTFIX, first);
    node->value = first;
    while (at_suffix(p)) VEC_PUSH(p->memory, &node->items, parse_suffix(p));
    return grid_finish_node(p, node);
}

static grid_node *parse_negation(grid_parser *p) {
    grid_node *node = grid_start_node(p, grid_peek(p) == GRID_TOKEN_NOT ? GRID_NODE_NOT : GRID_NODE_NEGATE);
    p->next++;
    node->value = parse_level(p, node->kind == GRID_NODE_NOT ? LEVEL_NOT : LEVEL_UNARY);
    return grid_finish_node(p, node);
}

// `mut` is a free name, so `&mut` borrows a variable of that name unless an operand follows.
static grid_node *parse_borrow(grid_parser *p) {
    grid_node *node = grid_start_node(p, GRID_NODE_BORROW);
    p->next++;
    if (grid_token_is_word(p, p->next, "mut")) {
        grid_token_kind after = p->next[1].kind;
        if (after != GRID_TOKEN_COMMA && after != GRID_TOKEN_CLOSE_ROUND && after != GRID_TOKEN_DOT)
            node->is_mutable = grid_accept(p, GRID_TOKEN_NAME);
    }
    node->value = parse_level(p, LEVEL_UNARY);
    return grid_finish_node(p, node);
}

// An `else` may start a line, unless that line lies outside the block.
static bool accept_else(grid_parser *p) {
    if (p->next->kind == GRID_TOKEN_ELSE && p->next->indent >= p->indent) p->entered = p->next;
    return grid_accept(p, GRID_TOKEN_ELSE);
}

// if = "if" expression "then" body {"else" "if" expression "then" body} ["else" body]
static grid_node *parse_if(grid_parser *p) {
    grid_node *node = grid_start_node(p, GRID_NODE_IF);
    bool has_else = false;
    do {
        grid_node *arm = grid_start_node(p, GRID_NODE_ARM);
        p->next++;
        arm->value = grid_parse_expression(p);
        grid_expect(p, GRID_TOKEN_THEN);
        arm->body = grid_parse_body(p);
        VEC_PUSH(p->memory, &node->items, grid_finish_node(p, arm));
        has_else = accept_else(p);
    } while (has_else && grid_peek(p) == GRID_TOKEN_IF);
    if (has_else) node->body = grid_parse_body(p);
    return grid_finish_node(p, node);
}

// unary = ("-" | "&" | "&mut") unary | if | "do" body | postfix. An `if` or a `do` reaches as far as it can.
static grid_node *parse_unary(grid_parser *p) {
    switch (grid_peek(p)) {
    case GRID_TOKEN_IF: return grid_parse_nested(p, parse_if);
    case GRID_TOKEN_DO: return grid_parse_nested(p, grid_parse_body);
    case GRID_TOKEN_AMPERSAND: return grid_parse_nested(p, parse_borrow);
    case GRID_TOKEN_SUBTRACT: return at_negative_number(p) ? parse_postfix(p) : grid_parse_nested(p, parse_negation);
    default: return parse_postfix(p);
    }
}

static bool at_operator(const grid_parser *p, level tightness) {
    if (grid_peek(p) > GRID_TOKEN_REMAINDER) return false;
    grid_operator op = (grid_operator)grid_peek(p);
    if (grid_is_logical(op)) return tightness == (op == GRID_OR ? LEVEL_OR : LEVEL_AND);
    if (grid_is_comparison(op)) return tightness == LEVEL_COMPARISON;
    return tightness == (op <= GRID_SUBTRACT ? LEVEL_SUM : LEVEL_PRODUCT);
}

static void refuse_second_comparison(grid_parser *p, const grid_node *operation) {
    if (grid_syntax_error(p, operation->where, "comparisons do not chain"))
        diag_hint(p->diags, "join two comparisons with `and`");
}

// chain = tighter {operator tighter}
static grid_node *parse_chain(grid_parser *p, level tightness, grid_node *first) {
    grid_node *node = grid_extend_node(p, GRID_NODE_CHAIN, first);
    node->value = first;
    while (at_operator(p, tightness)) {
        grid_node *operation = grid_start_node(p, GRID_NODE_OPERATION);
        operation->op = (grid_operator)p->next++->kind;
        if (tightness == LEVEL_COMPARISON && node->items.count) refuse_second_comparison(p, operation);
        operation->value = parse_level(p, tightness + 1);
        VEC_PUSH(p->memory, &node->items, operation);
    }
    return grid_finish_node(p, node);
}

static grid_node *parse_level(grid_parser *p, level tightness) {
    if (tightness == LEVEL_UNARY) return parse_unary(p);
    if (tightness == LEVEL_NOT && grid_peek(p) == GRID_TOKEN_NOT) return grid_parse_nested(p, parse_negation);
    grid_node *first = parse_level(p, tightness + 1);
    if (at_operator(p, tightness)) return parse_chain(p, tightness, first);
    if (tightness != LEVEL_RANGE || !grid_accept(p, GRID_TOKEN_DOTS)) return first;
    grid_node *range = grid_extend_node(p, GRID_NODE_RANGE, first);
    range->value = first;
    range->end = parse_level(p, LEVEL_SUM);
    return grid_finish_node(p, range);
}

static void check_path(grid_parser *p, grid_nodes path) {
    VEC_EACH (step, path)
        if ((*step)->kind == GRID_NODE_APPLY || (*step)->has_arguments)
            grid_syntax_error(p, (*step)->where, "a call cannot be assigned to");
}

// update = (name | "[" expression "]") {"." name | "[" expression "]"} ":=" expression
static grid_node *parse_update(grid_parser *p) {
    grid_node *node = grid_start_node(p, GRID_NODE_UPDATE);
    if (grid_peek(p) != GRID_TOKEN_OPEN_SQUARE) {
        grid_node *field = grid_parse_name(p);
        field->kind = GRID_NODE_MEMBER;
        VEC_PUSH(p->memory, &node->items, field);
    }
    while (at_suffix(p)) VEC_PUSH(p->memory, &node->items, parse_suffix(p));
    check_path(p, node->items);
    grid_expect(p, GRID_TOKEN_ASSIGN);
    node->value = grid_parse_expression(p);
    return grid_finish_node(p, node);
}

static bool update_follows_comma(const grid_parser *p) {
    if (grid_peek(p) != GRID_TOKEN_COMMA) return false;
    size_t depth = 0;
    for (const grid_token *token = p->next + 1; token->kind != GRID_TOKEN_END; token++) {
        if (token->kind == GRID_TOKEN_OPEN_SQUARE)
            depth++;
        else if (depth)
            depth -= token->kind == GRID_TOKEN_CLOSE_SQUARE;
        else if (token->kind != GRID_TOKEN_NAME && token->kind != GRID_TOKEN_DOT)
            return token->kind == GRID_TOKEN_ASSIGN;
    }
    return false;
}

static void check_pattern(grid_parser *p, const grid_node *pattern) {
    if (pattern->kind == GRID_NODE_TUPLE) {
        VEC_EACH (item, pattern->items) check_pattern(p, *item);
    } else if (pattern->kind != GRID_NODE_NAME) {
        grid_syntax_error(p, pattern->where, "expected a name, or a tuple of names");
    }
}

// expression = chain ["=>" body | "with" update {"," update}]
grid_node *grid_parse_expression(grid_parser *p) {
    grid_node *first = parse_level(p, LEVEL_OR);
    if (grid_accept(p, GRID_TOKEN_MAPS_TO)) {
        check_pattern(p, first);
        grid_node *lambda = grid_extend_node(p, GRID_NODE_LAMBDA, first);
        lambda->target = first;
        lambda->body = grid_parse_nested(p, grid_parse_body);
        return grid_finish_node(p, lambda);
    }
    if (!grid_accept(p, GRID_TOKEN_WITH)) return first;
    grid_node *node = grid_extend_node(p, GRID_NODE_WITH, first);
    node->value = first;
    do {
        VEC_PUSH(p->memory, &node->items, grid_parse_nested(p, parse_update));
    } while (update_follows_comma(p) && grid_accept(p, GRID_TOKEN_COMMA));
    return grid_finish_node(p, node);
}

// What follows a `=` or a `:=`.
static grid_node *parse_value(grid_parser *p) {
    return grid_peek(p) == GRID_TOKEN_LINE_END ? grid_parse_nested(p, grid_parse_body) : grid_parse_expression(p);
}

// loop = ("for" pattern "in" | "while") expression body
static grid_node *parse_loop(grid_parser *p) {
    grid_node *node = grid_start_node(p, grid_peek(p) == GRID_TOKEN_FOR ? GRID_NODE_FOR : GRID_NODE_WHILE);
    p->next++;
    if (node->kind == GRID_NODE_FOR) {
        node->target = parse_primary(p);
        check_pattern(p, node->target);
        grid_expect(p, GRID_TOKEN_IN);
    }
    node->value = grid_parse_expression(p);
    if (grid_peek(p) != GRID_TOKEN_LINE_END && grid_peek(p) != GRID_TOKEN_DO) grid_expected(p, "an indented block");
    node->body = grid_parse_body(p);
    return grid_finish_node(p, node);
}

static grid_node *parse_assignment(grid_parser *p, const grid_node *place) {
    grid_node *node = grid_extend_node(p, GRID_NODE_ASSIGN, place);
    node->target = place->kind == GRID_NODE_POSTFIX ? place->value : place;
    if (place->kind == GRID_NODE_POSTFIX) node->items = place->items;
    if (node->target->kind != GRID_NODE_NAME)
        grid_syntax_error(p, place->where, "only a variable, or a part of one, can be assigned to");
    check_path(p, node->items);
    node->value = parse_value(p);
    return grid_finish_node(p, node);
}

static grid_node *parse_let(grid_parser *p, const grid_node *pattern) {
    if (pattern->kind == GRID_NODE_POSTFIX && grid_syntax_error(p, grid_token_span(p, p->next), "`=` defines a name"))
        diag_hint(p->diags, "to assign, write `:=`");
    check_pattern(p, pattern);
    grid_node *node = grid_extend_node(p, GRID_NODE_LET, pattern);
    node->target = pattern;
    grid_expect(p, GRID_TOKEN_DEFINE);
    node->value = parse_value(p);
    return grid_finish_node(p, node);
}

// statement = loop | ["var"] pattern "=" value | name path ":=" value | expression
static grid_node *parse_statement(grid_parser *p) {
    if (grid_peek(p) == GRID_TOKEN_FOR || grid_peek(p) == GRID_TOKEN_WHILE) return grid_parse_nested(p, parse_loop);
    source_span start = grid_token_span(p, p->next);
    if (grid_accept(p, GRID_TOKEN_VAR)) {
        grid_node *node = parse_let(p, grid_peek(p) == GRID_TOKEN_OPEN_ROUND ? parse_primary(p) : grid_parse_name(p));
        node->is_mutable = true;
        node->where = start;
        return grid_finish_node(p, node);
    }
    grid_node *first = grid_parse_expression(p);
    if (grid_accept(p, GRID_TOKEN_ASSIGN)) return parse_assignment(p, first);
    return grid_peek(p) == GRID_TOKEN_DEFINE ? parse_let(p, first) : first;
}

static bool block_goes_on(grid_parser *p) {
    if (p->next->kind == GRID_TOKEN_ELSE || grid_peek(p) == GRID_TOKEN_END) return false;
    if (grid_peek(p) != GRID_TOKEN_LINE_END)
        grid_expected(p, "the end of the line");
    else if (p->next->indent > p->indent)
        grid_syntax_error(p, grid_token_span(p, p->next), "this line's indent matches no open block");
    return !p->failed && p->next->indent == p->indent;
}

// block = statement {statement}, each on a line of its own, at one indent that is deeper than the block around
static grid_node *parse_block(grid_parser *p) {
    grid_node *node = grid_start_node(p, GRID_NODE_BLOCK);
    uint32_t outer = p->indent;
    if (p->next->indent <= outer) grid_expected(p, "an indented block");
    p->indent = p->next->indent;
    do {
        p->entered = p->next;
        VEC_PUSH(p->memory, &node->items, parse_statement(p));
    } while (block_goes_on(p));
    p->indent = outer;
    return grid_finish_node(p, node);
}

// body = ["do"] (block | statement)
grid_node *grid_parse_body(grid_parser *p) {
    grid_accept(p, GRID_TOKEN_DO);
    if (grid_peek(p) == GRID_TOKEN_LINE_END) return parse_block(p);
    grid_node *node = parse_statement(p);
    if (node->kind == GRID_NODE_LET && grid_syntax_error(p, node->where, "a name can be defined only in a block"))
        diag_hint(p->diags, "to assign, write `:=`");
    return node;
}
