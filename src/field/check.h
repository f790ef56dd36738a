// check.h: what the parts of the type checker share. Types flow upwards; a literal keeps an open type, through arms and
// arrays too, until whatever it meets settles it. A term that has been refused has the type field_unknown.
#pragma once

#include "field/term.h"

typedef struct field_local {
    const char *name;
    field_meaning meaning;
    uint32_t slot;
    struct field_local *hidden; // the one of the same name that it shadows
} field_local;

typedef struct {
    field_compiler *compiler;
    arena *memory, *terms;
    diag_list *diags;
    field_site site;
    field_body *body;
    table locals;
    VEC(field_local *) visible;
} field_checker;

// Which statements may give the value that is being checked.
typedef struct {
    bool may_return;
    const field_type *breaks_with; // what the loop carries, if this is its body's value
} field_position;

typedef VEC(field_term *) field_terms;

static inline bool field_is_unknown(const field_term *term) { return term->type == &field_unknown; }
static inline const char *field_a(const field_checker *c, const field_type *type) {
    return field_a_type(c->memory, type);
}

// check_term.c
field_term *field_new_term(field_checker *c, field_term_kind kind, const field_type *type, source_span where,
                           field_term *const *operands, size_t count);
field_term *field_invalid(field_checker *c, source_span where);
field_term *field_refuse(field_checker *c, source_span where, const char *code, const char *format, ...) PRINTF_LIKE(4);
field_term *field_constant(field_checker *c, ir_type type, int64_t value, source_span where);
bool field_any_unknown(field_term *const *terms, size_t count);

// Whether a value of the open type `from` can be given the type `to`.
bool field_becomes(const field_type *from, const field_type *to);
const field_type *field_default_type(field_checker *c, const field_type *type, source_span where);
// Gives the term that type if it is open and can take it.
void field_settle(field_checker *c, field_term *term, const field_type *type);
field_term *field_settle_alone(field_checker *c, field_term *term); // with no context, as in a `let`
// Settles the term, and refuses it unless it then has the type. `role` names it: "the condition".
field_term *field_coerce(field_checker *c, field_term *term, const field_type *type, const char *role);
// Offers the conversion that would make `term` of the scalars of `wanted`, if there is one.
void field_hint_conversion(field_checker *c, const field_term *term, const field_type *wanted);
// The type, maybe still open, that all the terms have. `role` names one: "this arm".
const field_type *field_join(field_checker *c, field_term *const *terms, size_t count, const char *role);
// Settles the open scalars among operands to the type of scalar that the others have.
void field_settle_operands(field_checker *c, field_term *const *terms, size_t count, bool wants_floats);

// check_expression.c
field_term *field_check_at(field_checker *c, const field_syntax *node, field_position position);
field_term *field_check(field_checker *c, const field_syntax *node); // refuses what has no value
field_term *field_check_as(field_checker *c, const field_syntax *node, const field_type *type, const char *role);
// A port, or a parameter that is given one. `shape` is set, to a refused one after an error.
field_term *field_check_field(field_checker *c, const field_syntax *node, field_shape *shape);
uint32_t field_bind(field_checker *c, const char *name, field_meaning meaning); // gives its slot
void field_unbind(field_checker *c, size_t visible_count);
// Appends a statement that keeps the value, and gives a term that reads it.
field_term *field_keep(field_checker *c, field_terms *statements, field_term *value);
// The variant that `node` starts with, as in `Mode.Run`. Returns whether it names a type; `variant` is NULL after an
// error.
bool field_find_variant(field_checker *c, const field_syntax *node, const field_definition **variant);

// check_operator.c
field_term *field_check_number(field_checker *c, const field_syntax *node);
field_term *field_check_unary(field_checker *c, const field_syntax *node);
field_term *field_check_binary(field_checker *c, field_term *left, const field_syntax *link);

// check_compound.c
field_term *field_check_array(field_checker *c, const field_syntax *node);
field_term *field_check_replacement(field_checker *c, const field_syntax *node);
field_term *field_check_struct(field_checker *c, const field_syntax *node);
field_term *field_check_constructor(field_checker *c, const field_syntax *node, const field_type *type);
field_term *field_check_member(field_checker *c, field_term *value, const field_syntax *name);
field_term *field_check_index(field_checker *c, field_term *list, const field_syntax *link);
// The place of a vector's component, which is named by one of "xyzw" or "rgba"; else UINT32_MAX.
uint32_t field_component_named(char letter);

// check_flow.c
field_term *field_check_flow(field_checker *c, const field_syntax *node, field_position position);
// The body of a loop or an `each`: it has an index, and its very last statement may be a `return`.
field_term *field_check_trip(field_checker *c, const field_syntax *block, const field_type *breaks_with);
field_term *field_new_guard(field_checker *c, field_term *condition, field_term *value);
// `value` is NULL for a block that has none.
field_term *field_new_block(field_checker *c, const field_type *type, source_span where, field_terms statements,
                            field_term *value);

// overwrite.c: `value` is the body of the loop that carries that slot.
void field_allow_overwriting(field_term *value, uint32_t carried);

// check_match.c
field_term *field_check_match(field_checker *c, const field_syntax *node, field_position position);

// check_builtin.c
field_term *field_check_call(field_checker *c, const field_syntax *node);
bool field_check_arity(field_checker *c, const field_syntax *call, uint32_t arity);
field_term *field_refuse_arguments(field_checker *c, const field_syntax *call); // checks what it can of them

// instance.c
field_term *field_check_function_call(field_checker *c, const field_syntax *node, const field_definition *function);
