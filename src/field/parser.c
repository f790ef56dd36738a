// parser.c: moving through tokens, syntax errors, and finding the way back after one.
#include "field/parser.h"

#include <string.h>

field_parser field_parser_new(arena *memory, const source_file *file, diag_list *diags) {
    return (field_parser){.memory = memory, .diags = diags, .token = field_lex(file, 0), .previous = {.file = file}};
}

field_token field_token_after(field_token token) { return field_lex(token.where.file, field_span_end(token.where)); }

void field_advance(field_parser *p) {
    if (p->token.kind == TOKEN_OPEN_BRACE) p->braces++;
    if (p->token.kind == TOKEN_CLOSE_BRACE && p->braces) p->braces--;
    p->previous = p->token.where;
    p->token = field_token_after(p->token);
}

static bool is_word(field_token token, const char *word) {
    return token.kind == TOKEN_NAME && token.where.length == strlen(word)
           && !memcmp(field_span_start(token.where), word, token.where.length);
}

bool field_accept(field_parser *p, field_token_kind kind) {
    if (!field_at(p, kind)) return false;
    field_advance(p);
    return true;
}

bool field_accept_word(field_parser *p, const char *word) {
    return is_word(p->token, word) && field_accept(p, TOKEN_NAME);
}

bool field_refuse_syntax(field_parser *p, source_span where, const char *message) {
    if (p->failed) return false;
    p->failed = true;
    diag_error(p->diags, where, "E_SYNTAX", "%s", message);
    return true;
}

static const char *describe_stray(arena *memory, const char *at) {
    uint32_t code = text_decode(at).code;
    if (code > ' ' && code < 127) return text_format(memory, "`%c` has no meaning here", *at);
    if (code == TEXT_INVALID_CHARACTER) return "this byte is not UTF-8 text; outside comments and strings, write ASCII";
    return text_format(memory, "the character U+%04X has no meaning here; outside comments and strings, write ASCII",
                       code);
}

static const char *describe_token(arena *memory, field_token token) {
    if (token.kind == TOKEN_END) return "the end of the text";
    if (token.kind == TOKEN_STRING) return "a string";
    return text_format(memory, "%s`%.*s`", field_is_reserved(token.kind) ? "the reserved word " : "",
                       (int)MIN(token.where.length, 60), field_span_start(token.where));
}

static bool refuse_token_at(field_parser *p, source_span where, const char *expected) {
    if (p->failed) return false;
    field_token token = p->token;
    if (token.kind != TOKEN_INVALID)
        return field_refuse_syntax(
            p, where, text_format(p->memory, "expected %s, found %s", expected, describe_token(p->memory, token)));
    field_refuse_syntax(p, token.where,
                        token.fault ? token.fault : describe_stray(p->memory, field_span_start(token.where)));
    return false;
}

static source_span after_previous(const field_parser *p) {
    return (source_span){p->previous.file, field_span_end(p->previous), 0};
}

bool field_refuse_token(field_parser *p, const char *expected) {
    return refuse_token_at(p, p->token.kind == TOKEN_END ? after_previous(p) : p->token.where, expected);
}

void field_expect(field_parser *p, field_token_kind kind) {
    if (field_accept(p, kind) || p->failed) return;
    const char *expected = text_format(p->memory, "`%s`", field_tokens[kind].text);
    // A forgotten `;` belongs to the line that lacks it.
    if (kind == TOKEN_SEMICOLON)
        refuse_token_at(p, after_previous(p), expected);
    else
        field_refuse_token(p, expected);
}

void field_expect_word(field_parser *p, const char *word) {
    if (!field_accept_word(p, word)) field_refuse_token(p, text_format(p->memory, "`%s`", word));
}

bool field_list_continues(field_parser *p, field_token_kind closing, uint32_t count) {
    bool separated = !count || field_accept(p, TOKEN_COMMA);
    if (field_accept(p, closing)) return false;
    if (!separated) field_refuse_token(p, text_format(p->memory, "`,` or `%s`", field_tokens[closing].text));
    return count ? field_count_part(p, QUOTA_ENTRIES) : !p->failed;
}

bool field_nest(field_parser *p) {
    // The outermost expression is not nested in anything.
    if (p->nesting++ > SOURCE_MAX_NESTING && !p->failed) {
        diag_error(p->diags, p->token.where, "E_LIMIT", "the nesting here is past the limit of %d levels",
                   SOURCE_MAX_NESTING);
        p->failed = true;
    }
    return !p->failed;
}

bool field_count_part(field_parser *p, quota_kind kind) {
    if (!p->failed && !quota_take(&p->parts, kind)) {
        quota_refuse(p->diags, p->token.where);
        p->failed = true;
    }
    return !p->failed;
}

// A file's item at the very start of a line is trusted more than the count of braces.
static bool starts_file_item(field_token token) {
    static const char *const words[] = {"use",   "fn",     "struct", "type",    "kernel", "node",
                                        "input", "output", "param",  "require", "const"};
    if (token.kind != TOKEN_NAME || !token.where.offset || field_span_start(token.where)[-1] != '\n') return false;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (is_word(token, words[i])) return true;
    return false;
}

void field_recover(field_parser *p, source_span start, uint32_t braces, bool is_item) {
    if (is_item) p->parts = (quota){0};
    // These give up the whole item, and the whole of what is hardly a source file.
    if (p->parts.is_past_limit || diag_is_full(p->diags)) return;
    while (p->failed && p->token.kind != TOKEN_END) {
        field_token_kind kind = p->token.kind;
        if (p->token.where.offset > start.offset && starts_file_item(p->token)) {
            if (!braces) p->failed = false, p->braces = 0;
            return;
        }
        if (braces && p->braces == braces && kind == TOKEN_CLOSE_BRACE) {
            p->failed = false;
            return;
        }
        field_advance(p);
        // The `;` of `[x; 4]` ends nothing.
        bool ends =
            (kind == TOKEN_SEMICOLON && p->token.kind != TOKEN_NUMBER) || (is_item && kind == TOKEN_CLOSE_BRACE);
        if (ends && p->braces == braces) p->failed = false;
    }
}

field_syntax *field_begin_syntax(field_parser *p, field_syntax_kind kind) {
    field_syntax *node = NEW(p->memory, field_syntax);
    *node = (field_syntax){.kind = kind, .op = p->token.kind, .where = p->token.where};
    return node;
}

field_syntax *field_end_syntax(const field_parser *p, field_syntax *node) {
    node->where = source_join(node->where, p->previous);
    return node;
}

void field_add_child(field_syntax *parent, field_syntax *child) {
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
    parent->count++;
}

field_syntax *field_parse_name(field_parser *p, field_syntax_kind kind) {
    field_syntax *node = field_begin_syntax(p, kind);
    if (field_accept(p, TOKEN_NAME))
        node->name = text_copy(p->memory, field_span_start(node->where), node->where.length);
    else
        field_refuse_token(p, "a name");
    return node;
}
