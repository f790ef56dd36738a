// literal.c: reads numbers, computes with them, and gives them a type if they fit it.
#include "field/literal.h"

#include "field/type.h"

#include <math.h>
#include <string.h>

static char *digits_of(arena *memory, source_span where) {
    char *digits = NEW_ARRAY(memory, char, where.length + 1), *end = digits;
    for (const char *at = field_span_start(where); at < field_span_start(where) + where.length; at++)
        if (*at != '_') *end++ = *at;
    return digits;
}

static bool set_integer(field_literal *literal, __int128 value, source_span where, diag_list *diags) {
    literal->integer = (int64_t)value;
    return literal->integer == value || diag_error(diags, where, "E_TYPE", "this integer does not fit 64 bits");
}

// Stops growing once it is past 64 bits.
static __int128 magnitude_of(const char *digits, int base) {
    __int128 value = 0;
    for (; *digits && value <= UINT64_MAX; digits++)
        value = value * base + (*digits <= '9' ? *digits - '0' : (*digits | ' ') - 'a' + 10);
    return value;
}

static __int128 read_hexadecimal(const char *digits, field_literal *out) {
    __int128 bits = magnitude_of(digits, 16);
    if (strlen(digits) > 8) out->fixed = IR_I64;
    if (bits > UINT64_MAX) return bits;
    return out->fixed == IR_I64 ? (int64_t)bits : (int32_t)bits;
}

bool field_read_number(arena *memory, const field_syntax *node, field_literal *out, diag_list *diags) {
    int sign = node->kind == SYNTAX_UNARY ? -1 : 1;
    char *digits = digits_of(memory, (sign < 0 ? node->first : node)->where), *suffix = digits + strlen(digits) - 1;
    bool is_hexadecimal = digits[1] == 'x';
    *out = (field_literal){.fixed = *suffix == 'l' ? IR_I64 : *suffix == 'd' && !is_hexadecimal ? IR_F64 : IR_VOID};
    if (out->fixed != IR_VOID) *suffix = '\0';
    if (is_hexadecimal) return set_integer(out, sign * read_hexadecimal(digits + 2, out), node->where, diags);
    out->is_float = out->fixed == IR_F64 || strpbrk(digits, ".eE");
    if (!out->is_float) return set_integer(out, sign * magnitude_of(digits, 10), node->where, diags);
    out->real = sign * text_to_double(digits);
    out->single = (float)sign * text_to_float(digits);
    return true;
}

bool field_negate_literal(field_literal *literal, source_span where, diag_list *diags) {
    literal->real = -literal->real;
    literal->single = -literal->single;
    return set_integer(literal, -(__int128)literal->integer, where, diags);
}

static bool combine_integers(field_literal *left, const field_syntax *link, field_literal right, diag_list *diags) {
    __int128 x = left->integer, y = right.integer;
    left->is_inexact |= right.is_inexact;
    if (link->op == TOKEN_PLUS) return set_integer(left, x + y, link->where, diags);
    if (link->op == TOKEN_MINUS) return set_integer(left, x - y, link->where, diags);
    if (link->op == TOKEN_STAR) return set_integer(left, x * y, link->where, diags);
    if (!y) return diag_error(diags, link->where, "E_TYPE", "this literal is divided by zero");
    if (link->op == TOKEN_PERCENT) return set_integer(left, x % y, link->where, diags);
    left->is_inexact |= x % y != 0;
    return set_integer(left, x / y, link->where, diags);
}

static double combine_reals(field_token_kind op, double x, double y) {
    switch (op) {
    case TOKEN_PLUS: return x + y;
    case TOKEN_MINUS: return x - y;
    case TOKEN_STAR: return x * y;
    case TOKEN_SLASH: return x / y;
    default: return fmod(x, y);
    }
}

bool field_combine_literals(field_literal *left, const field_syntax *link, field_literal right, diag_list *diags) {
    if (!left->is_float && !right.is_float) return combine_integers(left, link, right, diags);
    ir_scalar x = {0}, y = {0};
    if (!field_literal_as(*left, IR_F64, link->where, &x, diags)
        || !field_literal_as(right, IR_F64, link->where, &y, diags))
        return false;
    double real = combine_reals(link->op, x.d, y.d);
    *left = (field_literal){.is_float = true, .real = real, .single = (float)real};
    return true;
}

static bool literal_as_float(field_literal literal, ir_type type, source_span where, ir_scalar *out, diag_list *diags) {
    if (literal.is_inexact) {
        diag_error(diags, where, "E_TYPE", "a division of integers that leaves a remainder cannot become a float");
        return diag_hint(diags, "write one side with a point, as in `1.0 / 2`");
    }
    double real = literal.is_float ? literal.real : (double)literal.integer;
    if (type == IR_F32) real = literal.is_float ? literal.single : (float)literal.integer;
    *out = ir_make_real(type, real);
    if (isfinite(real)) return true;
    diag_error(diags, where, "E_TYPE", "this literal does not fit a %s", field_scalar_type(type)->name);
    return isfinite(literal.real) && diag_hint(diags, "the suffix `d` makes a Double");
}

bool field_literal_as(field_literal literal, ir_type type, source_span where, ir_scalar *out, diag_list *diags) {
    if (ir_is_float(type)) return literal_as_float(literal, type, where, out, diags);
    *out = ir_make_int(type, literal.integer);
    if (out->i == literal.integer) return true;
    diag_error(diags, where, "E_TYPE", "%lld does not fit an Int", (long long)literal.integer);
    return diag_hint(diags, "the suffix `l` makes a Long");
}
