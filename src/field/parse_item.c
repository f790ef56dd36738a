// parse_item.c: the grammar of types and of items. Files, kernels and nodes share one rule for items; which of them may
// stand where is checked later.
#include "field/parser.h"

#include <string.h>

static const field_item *parse_items(field_parser *p, bool *lost);

static bool is_wire_arrow(field_token token) {
    return token.kind == TOKEN_LESS && field_span_start(token.where)[1] == '-';
}

static bool accept_wire_arrow(field_parser *p) {
    return is_wire_arrow(p->token) && field_accept(p, TOKEN_LESS) && field_accept(p, TOKEN_MINUS);
}

// Takes just the `>` of a longer symbol, as in `Rows<Int>= "file"`.
static void split_closing_angle(field_parser *p) {
    if (p->token.kind == TOKEN_END || *field_span_start(p->token.where) != '>') return;
    p->token.kind = TOKEN_GREATER;
    p->token.where.length = 1;
}

// type = "[" type ";" expression "]" | name ["<" type ["as" name] ">"]
static field_syntax *parse_type(field_parser *p) {
    field_syntax *node;
    field_nest(p);
    if (field_at(p, TOKEN_OPEN_BRACKET)) {
        node = field_begin_syntax(p, SYNTAX_ARRAY_TYPE);
        field_advance(p);
        field_add_child(node, parse_type(p));
        field_expect(p, TOKEN_SEMICOLON);
        field_add_child(node, field_parse_expression(p));
        field_expect(p, TOKEN_CLOSE_BRACKET);
    } else {
        if (!field_at(p, TOKEN_NAME)) field_refuse_token(p, "a type");
        node = field_parse_name(p, SYNTAX_TYPE);
        if (!is_wire_arrow(p->token) && field_accept(p, TOKEN_LESS)) {
            field_add_child(node, parse_type(p));
            if (field_accept_word(p, "as")) field_add_child(node, field_parse_name(p, SYNTAX_NAME));
            split_closing_angle(p);
            field_expect(p, TOKEN_GREATER);
        }
    }
    p->nesting--;
    return field_end_syntax(p, node);
}

static field_syntax *parse_type_name(field_parser *p) {
    field_syntax *node = field_parse_name(p, SYNTAX_BINDING);
    if (node->name && (node->name[0] < 'A' || node->name[0] > 'Z'))
        field_refuse_syntax(p, node->where, "the name of a type starts with a capital letter");
    return node;
}

// typed = name ":" type
static field_syntax *parse_typed(field_parser *p) {
    field_syntax *node = field_parse_name(p, SYNTAX_BINDING);
    field_expect(p, TOKEN_COLON);
    field_add_child(node, parse_type(p));
    return node;
}

static void append_token(field_parser *p, text_buffer *out, field_token_kind kind, const char *expected) {
    if (!field_accept(p, kind)) field_refuse_token(p, expected);
    text_append_bytes(out, field_span_start(p->previous), p->previous.length);
}

// id = name ("." word)* ["@" number]
static field_syntax *parse_id(field_parser *p, field_syntax_kind kind) {
    field_syntax *node = field_begin_syntax(p, kind);
    text_buffer id = {.memory = p->memory};
    append_token(p, &id, TOKEN_NAME, "a name");
    while (field_accept(p, TOKEN_DOT)) {
        text_append(&id, ".");
        append_token(p, &id, field_is_reserved(p->token.kind) ? p->token.kind : TOKEN_NAME, "a name");
    }
    if (field_accept(p, TOKEN_AT)) {
        text_append(&id, "@");
        if (strspn(field_span_start(p->token.where), "0123456789") != p->token.where.length)
            field_refuse_token(p, "a whole number as the version");
        append_token(p, &id, TOKEN_NUMBER, "a version");
    }
    node->name = p->failed ? NULL : text_string(&id);
    return field_end_syntax(p, node);
}

static field_syntax *parse_string(field_parser *p) {
    field_syntax *node = field_begin_syntax(p, SYNTAX_STRING);
    if (field_accept(p, TOKEN_STRING))
        node->name = text_copy(p->memory, field_span_start(node->where) + 1, node->where.length - 2);
    else
        field_refuse_token(p, "a path in double quotes");
    return node;
}

static void name_item(field_item *item, const field_syntax *name) {
    item->name = name->name;
    item->where = name->where;
}

static field_syntax *begin_list(field_parser *p, field_token_kind opening) {
    field_syntax *list = field_begin_syntax(p, SYNTAX_ARRAY);
    field_expect(p, opening);
    return list;
}

// Whether a list in braces, whose entries end in `;`, has another. The last `;` may be left out.
static bool entries_continue(field_parser *p, const field_syntax *list) {
    if (list->count && !field_at(p, TOKEN_CLOSE_BRACE)) field_expect(p, TOKEN_SEMICOLON);
    return !field_accept(p, TOKEN_CLOSE_BRACE) && field_count_part(p, QUOTA_ENTRIES);
}

// use = "use" string ";"
static void parse_use(field_parser *p, field_item *item) { item->path = parse_string(p); }

// struct = "struct" Name "{" (typed ";")* "}"
static void parse_struct(field_parser *p, field_item *item) {
    name_item(item, parse_type_name(p));
    field_syntax *members = begin_list(p, TOKEN_OPEN_BRACE);
    while (entries_continue(p, members)) field_add_child(members, parse_typed(p));
    item->list = members;
}

// alias = "type" Name "=" (type | "enum" "{" (name ["=" expression]),* "}") ";"
static void parse_alias(field_parser *p, field_item *item) {
    name_item(item, parse_type_name(p));
    field_expect(p, TOKEN_ASSIGN);
    if (!field_accept_word(p, "enum")) {
        item->type = parse_type(p);
        return;
    }
    field_syntax *variants = begin_list(p, TOKEN_OPEN_BRACE);
    while (field_list_continues(p, TOKEN_CLOSE_BRACE, variants->count)) {
        field_add_child(variants, field_parse_name(p, SYNTAX_BINDING));
        if (field_accept(p, TOKEN_ASSIGN)) field_add_child(variants->last, field_parse_expression(p));
    }
    item->kind = ITEM_ENUM;
    item->list = variants;
}

// function = "fn" name ["<" Name,* ">"] "(" typed,* ")" ["->" type] block
static void parse_function(field_parser *p, field_item *item) {
    name_item(item, field_parse_name(p, SYNTAX_NAME));
    field_syntax *generics = field_begin_syntax(p, SYNTAX_ARRAY);
    if (field_accept(p, TOKEN_LESS))
        while (field_list_continues(p, TOKEN_GREATER, generics->count)) field_add_child(generics, parse_type_name(p));
    field_syntax *parameters = begin_list(p, TOKEN_OPEN_PAREN);
    while (field_list_continues(p, TOKEN_CLOSE_PAREN, parameters->count)) field_add_child(parameters, parse_typed(p));
    if (field_accept(p, TOKEN_GIVES)) item->type = parse_type(p);
    item->generics = generics;
    item->list = parameters;
    item->body = field_parse_block(p);
}

// contents = "{" item* "}"
static void parse_contents(field_parser *p, field_item *item) {
    if (p->holder == PARSING_KERNEL_OR_NODE
        && field_refuse_syntax(p, item->where, "a kernel or a node cannot stand inside another"))
        diag_hint(p->diags, "is a `}` missing before it?");
    field_expect(p, TOKEN_OPEN_BRACE);
    bool lost = false; // the whole is broken then
    field_holder outer = p->holder;
    uint32_t nesting = p->nesting;
    p->holder = item->kind == ITEM_INLINE_GRAPH ? PARSING_GRAPH : PARSING_KERNEL_OR_NODE;
    if (p->holder == PARSING_GRAPH) field_nest(p);
    item->items = parse_items(p, &lost);
    p->holder = outer;
    p->nesting = nesting;
    field_expect(p, TOKEN_CLOSE_BRACE);
}

// kernel = "kernel" id contents
static void parse_kernel(field_parser *p, field_item *item) {
    name_item(item, parse_id(p, SYNTAX_NAME));
    parse_contents(p, item);
}

// node = "node" name ":" ("kernel" [id] | "graph" [string] | id | type) contents
static void parse_node(field_parser *p, field_item *item) {
    name_item(item, field_parse_name(p, SYNTAX_NAME));
    field_expect(p, TOKEN_COLON);
    field_token_kind second = field_token_after(p->token).kind;
    if (second == TOKEN_DOT || second == TOKEN_AT) {
        item->type = parse_id(p, SYNTAX_TYPE);
    } else if (field_accept_word(p, "kernel")) {
        item->kind = ITEM_INLINE_NODE;
        if (field_at(p, TOKEN_NAME)) item->type = parse_id(p, SYNTAX_TYPE);
    } else if (second == TOKEN_STRING && field_accept_word(p, "graph")) {
        item->kind = ITEM_GRAPH_NODE;
        item->path = parse_string(p);
    } else if (second == TOKEN_OPEN_BRACE && field_accept_word(p, "graph")) {
        item->kind = ITEM_INLINE_GRAPH;
    } else {
        item->type = parse_type(p);
    }
    parse_contents(p, item);
}

// source = name ["." name]
static field_syntax *parse_source(field_parser *p) {
    field_syntax *node = field_parse_name(p, SYNTAX_BINDING);
    if (field_accept(p, TOKEN_DOT)) field_add_child(node, field_parse_name(p, SYNTAX_NAME));
    return field_end_syntax(p, node);
}

// wiring = ["<-" source | "<~" source "from" source]
static void parse_wiring(field_parser *p, field_item *item) {
    if (field_accept(p, TOKEN_STATE_ARROW)) {
        item->previous = parse_source(p);
        field_expect_word(p, "from");
        item->source = parse_source(p);
    } else if (accept_wire_arrow(p)) {
        item->source = parse_source(p);
    }
}

// arrow = name "<-" source; output = "output" arrow ";"; carry = "carry" arrow ";"
static void parse_arrow(field_parser *p, field_item *item) {
    name_item(item, field_parse_name(p, SYNTAX_NAME));
    if (!accept_wire_arrow(p)) field_refuse_token(p, "`<-`");
    item->source = parse_source(p);
}

static void parse_declaration(field_parser *p, field_item *item) {
    const field_syntax *typed = parse_typed(p);
    name_item(item, typed);
    item->type = typed->first;
}

// port = ("input" | "memory") typed ("=" string | wiring) ";"
static void parse_port(field_parser *p, field_item *item) {
    parse_declaration(p, item);
    if (p->holder != PARSING_KERNEL_OR_NODE && field_accept(p, TOKEN_ASSIGN))
        item->path = parse_string(p);
    else if (p->holder != PARSING_FILE)
        parse_wiring(p, item);
}

// output = "output" typed ";" in a kernel, and an arrow in a scene
static void parse_output(field_parser *p, field_item *item) {
    (p->holder == PARSING_KERNEL_OR_NODE ? parse_declaration : parse_arrow)(p, item);
}

// param = "param" typed ["=" expression] ";"
static void parse_param(field_parser *p, field_item *item) {
    parse_declaration(p, item);
    if (field_accept(p, TOKEN_ASSIGN)) item->value = field_parse_expression(p);
}

// constant = "const" typed "=" expression ";"
static void parse_constant(field_parser *p, field_item *item) {
    parse_declaration(p, item);
    field_expect(p, TOKEN_ASSIGN);
    item->value = field_parse_expression(p);
}

// require = "require" name ":" expression ";"
static void parse_require(field_parser *p, field_item *item) {
    name_item(item, field_parse_name(p, SYNTAX_NAME));
    field_expect(p, TOKEN_COLON);
    item->value = field_parse_expression(p);
}

// capabilities = "requires" "{" (id ";")* "}"
static void parse_capabilities(field_parser *p, field_item *item) {
    field_syntax *list = begin_list(p, TOKEN_OPEN_BRACE);
    while (entries_continue(p, list)) field_add_child(list, parse_id(p, SYNTAX_BINDING));
    item->list = list;
}

// over = ["over" name]
static void parse_over(field_parser *p, field_item *item) {
    if (field_accept_word(p, "over")) item->over = field_parse_name(p, SYNTAX_NAME);
}

// compute = ("compute" | "rank") over block
static void parse_compute(field_parser *p, field_item *item) {
    parse_over(p, item);
    item->body = field_parse_block(p);
}

// merge = "merge" "(" name "," name ")" block
static void parse_merge(field_parser *p, field_item *item) {
    field_syntax *names = begin_list(p, TOKEN_OPEN_PAREN);
    while (field_list_continues(p, TOKEN_CLOSE_PAREN, names->count))
        field_add_child(names, field_parse_name(p, SYNTAX_BINDING));
    if (names->count != 2) field_refuse_syntax(p, item->where, "`merge` names two values, as in `merge(a, b)`");
    item->list = names;
    item->body = field_parse_block(p);
}

// scan = "scan" over ["along" name] "with" name "=" expression block
static void parse_scan(field_parser *p, field_item *item) {
    parse_over(p, item);
    if (field_accept_word(p, "along")) item->along = field_parse_name(p, SYNTAX_NAME);
    field_syntax *names = begin_list(p, TOKEN_WITH);
    field_add_child(names, field_parse_name(p, SYNTAX_BINDING));
    field_expect(p, TOKEN_ASSIGN);
    item->list = names;
    item->value = field_parse_expression(p);
    item->body = field_parse_block(p);
}

// prefix = "prefix" over "with" name block; scatter = "scatter" over "into" name "with" name block
static void parse_combining(field_parser *p, field_item *item) {
    parse_over(p, item);
    if (item->kind == ITEM_SCATTER) {
        field_expect_word(p, "into");
        item->into = field_parse_name(p, SYNTAX_NAME);
    }
    field_expect(p, TOKEN_WITH);
    item->combine = field_parse_name(p, SYNTAX_NAME);
    item->body = field_parse_block(p);
}

// group = "group" expression block
static void parse_group(field_parser *p, field_item *item) {
    item->value = field_parse_expression(p);
    item->body = field_parse_block(p);
}

static const struct {
    const char *word;
    void (*parse)(field_parser *, field_item *);
    field_item_kind kind;
    bool ends_in_semicolon;
} rules[] = {
    {"use", parse_use, ITEM_USE, true},
    {"struct", parse_struct, ITEM_STRUCT, false},
    {"type", parse_alias, ITEM_ALIAS, true},
    {"const", parse_constant, ITEM_CONSTANT, true},
    {"fn", parse_function, ITEM_FUNCTION, false},
    {"kernel", parse_kernel, ITEM_KERNEL, false},
    {"node", parse_node, ITEM_NODE, false},
    {"input", parse_port, ITEM_INPUT, true},
    {"memory", parse_port, ITEM_MEMORY, true},
    {"output", parse_output, ITEM_OUTPUT, true},
    {"param", parse_param, ITEM_PARAM, true},
    {"require", parse_require, ITEM_REQUIRE, true},
    {"requires", parse_capabilities, ITEM_CAPABILITIES, false},
    {"carry", parse_arrow, ITEM_CARRY, true},
    {"compute", parse_compute, ITEM_COMPUTE, false},
    {"merge", parse_merge, ITEM_MERGE, false},
    {"scan", parse_scan, ITEM_SCAN, false},
    {"scatter", parse_combining, ITEM_SCATTER, false},
    {"prefix", parse_combining, ITEM_PREFIX, false},
    {"rank", parse_compute, ITEM_RANK, false},
    {"group", parse_group, ITEM_GROUP, false},
};

// setting = (name | "until") "=" expression ";"; wire = name wiring ";"
static void parse_assignment(field_parser *p, field_item *item) {
    if (field_accept(p, TOKEN_UNTIL))
        item->name = field_tokens[TOKEN_UNTIL].text;
    else
        name_item(item, field_parse_name(p, SYNTAX_NAME));
    item->kind = field_accept(p, TOKEN_ASSIGN) ? ITEM_SETTING : ITEM_WIRE;
    if (item->kind == ITEM_SETTING)
        item->value = field_parse_expression(p);
    else
        parse_wiring(p, item);
    field_expect(p, TOKEN_SEMICOLON);
}

static void refuse_item(field_parser *p) {
    text_suggestion near = {.wanted = text_copy(p->memory, field_span_start(p->token.where), p->token.where.length)};
    for (size_t i = 0; i < COUNT_OF(rules) && p->token.kind == TOKEN_NAME; i++) text_suggest(&near, rules[i].word);
    const char *expected = p->holder == PARSING_KERNEL_OR_NODE ? "a port, a param, a body, a wire or a setting"
                                                               : "an item such as `fn`, `kernel` or `node`";
    if (field_refuse_token(p, expected)) diag_suggest(p->diags, &near);
}

static void parse_item(field_parser *p, field_item *item) {
    field_token second = field_token_after(p->token);
    if ((p->token.kind == TOKEN_NAME || p->token.kind == TOKEN_UNTIL)
        && (second.kind == TOKEN_ASSIGN || second.kind == TOKEN_STATE_ARROW || is_wire_arrow(second))) {
        parse_assignment(p, item);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (!field_accept_word(p, rules[i].word)) continue;
        item->kind = rules[i].kind;
        rules[i].parse(p, item);
        if (rules[i].ends_in_semicolon) field_expect(p, TOKEN_SEMICOLON);
        return;
    }
    refuse_item(p);
}

// items = (item | ";")*
static const field_item *parse_items(field_parser *p, bool *lost) {
    const field_item *first = NULL, **tail = &first;
    uint32_t braces = p->braces;
    while (!p->failed && !field_at(p, TOKEN_END) && !(braces && field_at(p, TOKEN_CLOSE_BRACE))) {
        if (field_accept(p, TOKEN_SEMICOLON)) continue;
        size_t errors = p->diags->count;
        source_span start = p->token.where;
        field_item *item = NEW(p->memory, field_item);
        item->where = start;
        parse_item(p, item);
        item->broken = p->diags->count != errors;
        field_recover(p, start, braces, true);
        if (item->broken && !item->name) {
            *lost = true;
            continue;
        }
        *tail = item;
        tail = &item->next;
    }
    return first;
}

const field_item *field_parse_file(arena *memory, const source_file *file, diag_list *diags, bool *lost) {
    field_parser p = field_parser_new(memory, file, diags);
    const field_item *items = parse_items(&p, lost);
    *lost |= diag_is_full(diags);
    return items;
}
