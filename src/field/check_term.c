// check_term.c: making terms, and the only implicit conversion: giving a literal the type that its context asks for.
#include "field/check.h"

#include <string.h>

field_term *field_new_term(field_checker *c, field_term_kind kind, const field_type *type, source_span where,
                           field_term *const *operands, size_t count) {
    field_term *term = NEW(c->terms, field_term);
    *term = (field_term){.kind = kind, .type = type, .where = where, .count = (uint32_t)count, .height = 1};
    if (count) term->operands = COPY_ARRAY(c->terms, field_term *, operands, count);
    for (size_t i = 0; i < count; i++) term->height = MAX(term->height, operands[i]->height + 1);
    if (type == &field_unknown)
        c->body->is_flawed = true;
    else if (kind == TERM_OPERATOR || kind == TERM_BUILTIN || kind == TERM_LIBRARY)
        c->body->operations += field_is_numeric(type) ? type->scalar_count : 1;
    c->body->terms++;
    return term;
}

field_term *field_invalid(field_checker *c, source_span where) {
    return field_new_term(c, TERM_INVALID, &field_unknown, where, NULL, 0);
}

field_term *field_refuse(field_checker *c, source_span where, const char *code, const char *format, ...) {
    text_buffer message = {.memory = c->memory};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    diag_error(c->diags, where, code, "%s", text_string(&message));
    return field_invalid(c, where);
}

field_term *field_constant(field_checker *c, ir_type type, int64_t value, source_span where) {
    field_term *term = field_new_term(c, TERM_CONSTANT, field_scalar_type(type), where, NULL, 0);
    term->constant = ir_make_int(type, value);
    return term;
}

bool field_any_unknown(field_term *const *terms, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (field_is_unknown(terms[i])) return true;
    return false;
}

bool field_becomes(const field_type *from, const field_type *to) {
    if (from->kind == FIELD_ARRAY)
        return to->kind == FIELD_ARRAY && from->length == to->length && field_becomes(from->item, to->item);
    if (to->kind != FIELD_SCALAR) return false;
    bool to_float = ir_is_float(to->scalar) || to == &field_open_float;
    if (from == &field_open_float) return to_float;
    return from == &field_open_integer && (to_float || ir_is_integer(to->scalar) || to == from);
}

const field_type *field_default_type(field_checker *c, const field_type *type, source_span where) {
    if (!field_is_open(type)) return type;
    if (type->kind != FIELD_ARRAY) return field_scalar_type(type == &field_open_float ? IR_F32 : IR_I32);
    return field_array_type(c->memory, field_default_type(c, type->item, where), type->length, where, c->diags);
}

void field_settle(field_checker *c, field_term *term, const field_type *type) {
    if (!field_becomes(term->type, type) || field_is_open(type)) return;
    term->type = type;
    switch (term->kind) {
    case TERM_LITERAL:
        term->kind = TERM_CONSTANT;
        field_literal_as(*term->literal, type->scalar, term->where, &term->constant, c->diags);
        break;
    case TERM_COMPOSE:
    case TERM_REPEAT:
    case TERM_EACH:
        for (uint32_t i = 0; i < term->count; i++) field_settle(c, term->operands[i], type->item);
        break;
    case TERM_BLOCK:
        for (uint32_t i = 0; i + 1 < term->count; i++)
            if (term->operands[i]->kind == TERM_GUARD) field_settle(c, term->operands[i]->operands[1], type);
        field_settle(c, term->operands[term->count - 1], type);
        break;
    case TERM_MATCH:
        for (uint32_t i = 1; i < term->count; i++) field_settle(c, term->operands[i], type);
        break;
    default: break; // the size of rows, which is emitted in whatever type it has
    }
}

field_term *field_settle_alone(field_checker *c, field_term *term) {
    field_settle(c, term, field_default_type(c, term->type, term->where));
    return term;
}

static bool shifts_a_constant(const field_term *term) {
    return term->kind == TERM_OPERATOR && term->sign->op == TOKEN_SHIFT_LEFT
           && term->operands[0]->kind == TERM_CONSTANT;
}

void field_hint_conversion(field_checker *c, const field_term *term, const field_type *wanted) {
    const field_type *found = field_default_type(c, term->type, term->where);
    bool is_convertible = field_is_numeric(found) || found == field_scalar_type(IR_BOOL);
    bool is_written_out = term->kind == TERM_LITERAL || term->kind == TERM_CONSTANT; // better written anew
    if (is_written_out || !is_convertible || !field_is_numeric(wanted) || found->scalar == wanted->scalar) return;
    if (wanted->scalar == IR_I64 && shifts_a_constant(term)) {
        diag_hint(c->diags, "this shifts an Int; the suffix `l` makes a Long, as in `1l << 40`");
        return;
    }
    const char *function = field_constructor_name(field_scalar_type(wanted->scalar)),
               *text = field_span_start(term->where);
    bool is_short = term->where.length <= 40 && !memchr(text, '\n', term->where.length);
    diag_hint(c->diags, "write %s(%.*s)", function, is_short ? (int)term->where.length : 3, is_short ? text : "...");
}

const field_term *field_source_of(const field_term *term) {
    while (term->kind == TERM_BLOCK && term->count && term->type != &field_no_value)
        term = term->operands[term->count - 1];
    return term;
}

static field_term *refuse_mismatch(field_checker *c, const field_term *term, const field_type *type,
                                   const char *message) {
    const field_term *source = field_source_of(term);
    field_term *refused = field_refuse(c, source->where, "E_TYPE", "%s", message);
    if (term->type == &field_no_value)
        diag_hint(c->diags, "a block's value is its last expression, with no `;` after it");
    else if (type->kind == FIELD_VECTOR && (term->type == type->item || field_becomes(term->type, type->item)))
        diag_hint(c->diags, "`%s(x)` fills a vector with one value", field_constructor_name(type));
    else if (term->type->kind == type->kind && term->type->scalar_count == type->scalar_count)
        field_hint_conversion(c, source, type);
    return refused;
}

static const char *is_or_has(const field_type *type) { return type == &field_no_value ? "has" : "is"; }

field_term *field_coerce(field_checker *c, field_term *term, const field_type *type, const char *role) {
    if (type == &field_unknown || field_is_unknown(term)) return field_invalid(c, term->where);
    field_settle(c, term, type);
    if (field_types_equal(term->type, type)) return term;
    return refuse_mismatch(c, term, type,
                           text_format(c->memory, "%s must %s %s, but it %s %s", role,
                                       type == &field_no_value ? "have" : "be", field_a(c, type), is_or_has(term->type),
                                       field_a(c, term->type)));
}

const field_type *field_join(field_checker *c, field_term *const *terms, size_t count, const char *role) {
    if (field_any_unknown(terms, count)) return &field_unknown;
    const field_type *type = terms[0]->type;
    for (size_t i = 1; i < count; i++)
        if (field_becomes(type, terms[i]->type)) type = terms[i]->type;
    for (size_t i = 0; i < count; i++) {
        field_settle(c, terms[i], type);
        const field_type *found = terms[i]->type;
        if (field_types_equal(found, type) || field_becomes(found, type)) continue;
        refuse_mismatch(c, terms[i], type,
                        text_format(c->memory, "%s %s %s, but another %s %s", role, is_or_has(found), field_a(c, found),
                                    is_or_has(type), field_a(c, type)));
        return &field_unknown;
    }
    return type;
}

void field_settle_operands(field_checker *c, field_term *const *terms, size_t count, bool wants_floats) {
    ir_type scalar = wants_floats ? IR_F32 : IR_I32;
    for (size_t i = 0; i < count; i++)
        if (terms[i]->type == &field_open_float) scalar = IR_F32;
    for (size_t i = count; i--;)
        if (field_is_numeric(terms[i]->type)) scalar = terms[i]->type->scalar;
    for (size_t i = 0; i < count; i++) {
        field_settle(c, terms[i], field_scalar_type(scalar));
        field_settle_alone(c, terms[i]);
    }
}
