// check_operator.c: the types of operators. Arithmetic on literals alone gives another literal.
#include "field/check.h"

static field_term *new_literal(field_checker *c, field_literal literal, source_span where) {
    field_term *term =
        field_new_term(c, TERM_LITERAL, literal.is_float ? &field_open_float : &field_open_integer, where, NULL, 0);
    term->literal = COPY_ARRAY(c->memory, field_literal, &literal, 1);
    if (literal.fixed != IR_VOID) field_settle(c, term, field_scalar_type(literal.fixed));
    return term;
}

field_term *field_check_number(field_checker *c, const field_syntax *node) {
    field_literal literal;
    return field_read_number(c->memory, node, &literal, c->diags) ? new_literal(c, literal, node->where)
                                                                  : field_invalid(c, node->where);
}

static field_term *new_operator(field_checker *c, const field_syntax *node, const field_type *type,
                                field_term *const *operands, size_t count) {
    field_term *term =
        field_new_term(c, TERM_OPERATOR, type, source_join(node->where, operands[count - 1]->where), operands, count);
    term->where = source_join(term->where, operands[0]->where);
    term->sign = node;
    return term;
}

field_term *field_check_unary(field_checker *c, const field_syntax *node) {
    if (field_is_number(node)) return field_check_number(c, node);
    field_term *operand = field_check(c, node->first);
    if (node->op == TOKEN_MINUS && operand->kind == TERM_LITERAL) {
        field_literal literal = *operand->literal;
        return field_negate_literal(&literal, node->where, c->diags) ? new_literal(c, literal, node->where)
                                                                     : field_invalid(c, node->where);
    }
    const field_type *type = field_settle_alone(c, operand)->type;
    if (type == &field_unknown) return operand;
    if (node->op == TOKEN_MINUS ? field_is_numeric(type) : type == field_scalar_type(IR_BOOL))
        return new_operator(c, node, type, &operand, 1);
    return field_refuse(c, node->where, "E_TYPE", "`%s` takes %s, not %s", field_tokens[node->op].text,
                        node->op == TOKEN_NOT ? "a Bool" : "a number", field_a(c, type));
}

static const field_type *matrix_result(field_token_kind op, const field_type *left, const field_type *right) {
    if (op == TOKEN_PLUS || op == TOKEN_MINUS) return left == right ? left : NULL;
    if (right->kind == FIELD_SCALAR) return op == TOKEN_STAR || op == TOKEN_SLASH ? left : NULL;
    if (op != TOKEN_STAR) return NULL;
    if (left->kind == FIELD_SCALAR) return right;
    if (left->length != right->length) return NULL;
    return left->kind == FIELD_VECTOR ? left : right;
}

static const field_type *innermost(const field_type *type) {
    while (type->kind == FIELD_ARRAY) type = type->item;
    return type;
}

static const field_type *array_result(field_token_kind op, const field_type *left, const field_type *right) {
    const field_type *array = left->kind == FIELD_ARRAY ? left : right, *other = array == left ? right : left;
    const field_type *item = innermost(array);
    if (!field_is_arithmetic(op) || op == TOKEN_PERCENT || !field_is_numeric(item) || item->kind == FIELD_MATRIX)
        return NULL;
    return field_types_equal(array, other) || other == field_scalar_type(item->scalar) ? array : NULL;
}

// NULL if the operator does not take these.
static const field_type *result_of(field_token_kind op, const field_type *left, const field_type *right) {
    const field_type *truth = field_scalar_type(IR_BOOL);
    if (op == TOKEN_EQUAL || op == TOKEN_UNEQUAL) return field_types_equal(left, right) ? truth : NULL;
    if (op == TOKEN_AND || op == TOKEN_OR) return left == truth && right == truth ? truth : NULL;
    if (left->kind == FIELD_ARRAY || right->kind == FIELD_ARRAY) return array_result(op, left, right);
    if (!field_is_numeric(left) || !field_is_numeric(right) || left->scalar != right->scalar) return NULL;
    if (field_is_comparison(op)) return left == right && left->kind == FIELD_SCALAR ? truth : NULL;
    if (!field_is_arithmetic(op) && !ir_is_integer(left->scalar)) return NULL;
    if (left->kind == FIELD_MATRIX || right->kind == FIELD_MATRIX) return matrix_result(op, left, right);
    if (left->kind == FIELD_SCALAR) return right;
    return right->kind == FIELD_SCALAR || left == right ? left : NULL;
}

static void hint_operator(field_checker *c, field_token_kind op, const field_term *left, const field_term *right) {
    const field_type *truth = field_scalar_type(IR_BOOL);
    bool is_bitwise = op == TOKEN_AMPERSAND || op == TOKEN_BAR || op == TOKEN_CARET;
    if (is_bitwise && left->type == truth && right->type == truth)
        diag_hint(c->diags, "on Bools, write `%s`", op == TOKEN_AMPERSAND ? "&&" : op == TOKEN_BAR ? "||" : "!=");
    else if (op == TOKEN_AND || op == TOKEN_OR)
        diag_hint(c->diags, "both must be Bools");
    else if (!field_is_comparison(op) && (left->type->kind == FIELD_ARRAY || right->type->kind == FIELD_ARRAY))
        diag_hint(c->diags,
                  "an array of numbers or vectors has `+ - * /`, with one of its own type or with its scalar");
    else if (field_is_comparison(op) && left->type == right->type)
        diag_hint(c->diags, "it compares only scalar numbers");
    else if (!field_is_arithmetic(op) && !field_is_comparison(op)
             && !(ir_is_integer(left->type->scalar) && ir_is_integer(right->type->scalar)))
        diag_hint(c->diags, "both must be integers");
    else if (left->type->scalar < right->type->scalar)
        field_hint_conversion(c, left, right->type);
    else
        field_hint_conversion(c, right, left->type);
}

// The right side runs only when it decides the answer.
static field_term *short_circuit(field_checker *c, field_token_kind op, field_term *left, field_term *right) {
    source_span where = source_join(left->where, right->where);
    field_term *decided = field_constant(c, IR_BOOL, op == TOKEN_OR, where);
    field_terms guard = {0};
    VEC_PUSH(c->memory, &guard, field_new_guard(c, left, op == TOKEN_OR ? decided : right));
    return field_new_block(c, left->type, where, guard, op == TOKEN_OR ? right : decided);
}

static const field_type *with_innermost(field_checker *c, const field_type *type, const field_type *item,
                                        source_span where) {
    if (type->kind != FIELD_ARRAY) return item;
    return field_array_type(c->memory, with_innermost(c, type->item, item, where), type->length, where, c->diags);
}

static void settle_beside_array(field_checker *c, field_term *array, field_term *scalar) {
    if (field_becomes(innermost(array->type), scalar->type))
        field_settle(c, array, with_innermost(c, array->type, field_settle_alone(c, scalar)->type, array->where));
    ir_type wanted = field_settle_alone(c, array)->type->scalar;
    if (wanted != IR_VOID) field_settle(c, scalar, field_scalar_type(wanted));
}

static void settle_sides(field_checker *c, field_term *const sides[2]) {
    bool is_array[] = {sides[0]->type->kind == FIELD_ARRAY, sides[1]->type->kind == FIELD_ARRAY};
    if (is_array[0] != is_array[1]) {
        settle_beside_array(c, sides[is_array[1]], sides[is_array[0]]);
    } else if (is_array[0]) {
        int model = field_becomes(sides[0]->type, sides[1]->type);
        field_settle(c, sides[!model], field_settle_alone(c, sides[model])->type);
    }
    field_settle_operands(c, sides, 2, false);
}

field_term *field_check_binary(field_checker *c, field_term *left, const field_syntax *link) {
    field_term *right = field_check(c, link->first), *sides[] = {left, right};
    source_span where = source_join(left->where, link->first->where);
    if (field_any_unknown(sides, 2)) return field_invalid(c, where);
    if (left->kind == TERM_LITERAL && right->kind == TERM_LITERAL && field_is_arithmetic(link->op)) {
        field_literal literal = *left->literal;
        return field_combine_literals(&literal, link, *right->literal, c->diags) ? new_literal(c, literal, where)
                                                                                 : field_invalid(c, where);
    }
    settle_sides(c, sides);
    const field_type *type = result_of(link->op, left->type, right->type);
    if (type && (link->op == TOKEN_AND || link->op == TOKEN_OR)) return short_circuit(c, link->op, left, right);
    if (type) return new_operator(c, link, type, sides, 2);
    field_term *refused = field_refuse(c, link->where, "E_TYPE", "`%s` has %s on the left and %s on the right",
                                       field_tokens[link->op].text, field_a(c, left->type), field_a(c, right->type));
    hint_operator(c, link->op, left, right);
    return refused;
}
