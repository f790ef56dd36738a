// parse_file.c: declarations and types. After an error, parsing starts again at the next declaration.
#include "grid/parser.h"

static grid_node *parse_type(grid_parser *p);

static grid_node *parse_borrowed_type(grid_parser *p) {
    grid_node *node = grid_start_node(p, GRID_NODE_BORROW);
    p->next++;
    node->is_mutable = grid_token_is_word(p, p->next, "mut") && grid_accept(p, GRID_TOKEN_NAME);
    node->value = parse_type(p);
    return grid_finish_node(p, node);
}

// type = name ["[" types "]"] | "(" types ")" | "[" type "]" | "&" ["mut"] type
static grid_node *parse_type(grid_parser *p) {
    if (grid_peek(p) == GRID_TOKEN_OPEN_ROUND) return grid_parse_group(p, parse_type);
    if (grid_peek(p) == GRID_TOKEN_AMPERSAND) return grid_parse_nested(p, parse_borrowed_type);
    if (grid_peek(p) == GRID_TOKEN_OPEN_SQUARE) {
        grid_node *list = grid_start_node(p, GRID_NODE_LIST);
        VEC_PUSH(p->memory, &list->items, grid_parse_enclosed(p, GRID_TOKEN_OPEN_SQUARE, parse_type));
        return grid_finish_node(p, list);
    }
    if (grid_peek(p) != GRID_TOKEN_NAME) grid_expected(p, "a type");
    grid_node *node = grid_parse_name(p);
    node->kind = GRID_NODE_TYPE;
    if (grid_peek(p) == GRID_TOKEN_OPEN_SQUARE) node->items = grid_parse_list(p, GRID_TOKEN_OPEN_SQUARE, parse_type);
    return grid_finish_node(p, node);
}

// typed name = name ":" type
static grid_node *parse_typed_name(grid_parser *p) {
    grid_node *node = grid_parse_name(p);
    node->kind = GRID_NODE_FIELD;
    grid_expect(p, GRID_TOKEN_COLON);
    node->value = parse_type(p);
    return grid_finish_node(p, node);
}

// launch = ["@" name arguments] {"pre" expression}
static void parse_launch(grid_parser *p, grid_declaration *kernel) {
    if (grid_accept(p, GRID_TOKEN_AT)) {
        grid_node *grid = grid_parse_name(p);
        grid->kind = GRID_NODE_CALL;
        grid->items = grid_parse_list(p, GRID_TOKEN_OPEN_ROUND, grid_parse_expression);
        kernel->grid = grid_finish_node(p, grid);
    }
    while (grid_token_is_word(p, p->next, "pre")) {
        p->next++;
        VEC_PUSH(p->memory, &kernel->preconditions, grid_parse_expression(p));
    }
}

// signature = "(" typed names ")" ["->" type] ["!" name {"," name}]
static void parse_signature(grid_parser *p, grid_declaration *function) {
    function->parameters = grid_parse_list(p, GRID_TOKEN_OPEN_ROUND, parse_typed_name);
    if (grid_accept(p, GRID_TOKEN_ARROW)) function->result = parse_type(p);
    if (!grid_accept(p, GRID_TOKEN_BANG)) return;
    do {
        VEC_PUSH(p->memory, &function->effects, grid_parse_name(p));
    } while (grid_accept(p, GRID_TOKEN_COMMA));
}

static grid_declaration_kind parse_introducer(grid_parser *p) {
    if (grid_accept(p, GRID_TOKEN_TEST)) return GRID_TEST;
    if (grid_token_is_word(p, p->next, "type")) {
        p->next++;
        return GRID_RECORD;
    }
    if (grid_token_is_word(p, p->next, "kernel")) {
        p->next++;
        grid_expect(p, GRID_TOKEN_FN);
        return GRID_KERNEL;
    }
    if (!grid_accept(p, GRID_TOKEN_FN)) grid_expected(p, "`fn`, `kernel fn`, `type` or `test`");
    return GRID_FUNCTION;
}

static void refuse_launch(grid_parser *p) {
    if (grid_peek(p) == GRID_TOKEN_AT || grid_token_is_word(p, p->next, "pre"))
        grid_syntax_error(p, grid_token_span(p, p->next), "only a `kernel fn` has a grid and `pre` lines");
}

// declaration = ("fn" name signature | "kernel" "fn" name signature launch | "test" name) "=" body
//             | "type" name "=" "{" typed names "}"
static const grid_declaration *parse_declaration(grid_parser *p) {
    grid_declaration *self = NEW(p->memory, grid_declaration);
    p->entered = p->next;
    p->indent = p->next->indent;
    self->index = (uint32_t)p->file->declarations.count;
    self->kind = parse_introducer(p);
    const grid_node *name = grid_parse_name(p);
    self->name = name->name;
    self->where = name->where;
    if (self->kind == GRID_FUNCTION || self->kind == GRID_KERNEL) parse_signature(p, self);
    if (self->kind == GRID_KERNEL)
        parse_launch(p, self);
    else
        refuse_launch(p);
    grid_expect(p, GRID_TOKEN_DEFINE);
    if (self->kind == GRID_RECORD)
        self->parameters = grid_parse_list(p, GRID_TOKEN_OPEN_CURLY, parse_typed_name);
    else
        self->body = grid_parse_body(p);
    if (grid_peek(p) != GRID_TOKEN_LINE_END && grid_peek(p) != GRID_TOKEN_END) grid_expected(p, "the end of the line");
    return self;
}

static bool at_declaration(const grid_parser *p) {
    const grid_token *first = p->next;
    if (first->kind == GRID_TOKEN_END) return true;
    if (!first->starts_line || first->indent > p->indent) return false;
    return first->kind == GRID_TOKEN_FN || first->kind == GRID_TOKEN_TEST
           || (grid_token_is_word(p, first, "kernel") && first[1].kind == GRID_TOKEN_FN)
           || (grid_token_is_word(p, first, "type") && first[1].kind == GRID_TOKEN_NAME);
}

static void skip_declaration(grid_parser *p, const grid_token *start) {
    p->failed = false;
    p->next = start + 1;
    while (!at_declaration(p)) p->next++;
}

const grid_file *grid_parse(arena *memory, const source_file *source, diag_list *diags) {
    grid_file *file = NEW(memory, grid_file);
    file->source = source;
    arena *scratch = arena_new(memory);
    grid_parser p = {.memory = memory, .scratch = scratch, .diags = diags, .file = file};
    p.next = grid_lex(scratch, source);
    if (grid_token_is_word(&p, p.next, "profile") && grid_token_is_word(&p, p.next + 1, "sys")) p.next += 2;
    bool refused = false;
    while (p.next->kind != GRID_TOKEN_END) {
        const grid_token *start = p.next;
        VEC_PUSH(memory, &file->declarations, parse_declaration(&p));
        refused |= p.failed;
        if (p.failed) skip_declaration(&p, start);
    }
    arena_free(scratch);
    return refused ? NULL : file;
}
