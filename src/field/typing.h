// typing.h: what the front end needs of types beyond type.h: making them, comparing them, and the ones that only
// expressions have.
#pragma once

#include "base/diag.h"
#include "field/type.h"

enum {
    FIELD_MAX_VALUE_SCALARS = 1000000,
    FIELD_MAX_SHORT_SCALARS = 32, // an array with more is long: it is kept in memory, not as loose scalars
};

// Of what has been refused, or depends on a caller that is not known yet. It suits every use, so no error follows from
// it.
extern const field_type field_unknown;
extern const field_type field_no_value;
// The *open* types, with arrays of them: of literals whose context has not yet asked for a type.
extern const field_type field_open_integer, field_open_float;

// The built-in value type with that name, or whose constructor has that name; else NULL.
const field_type *field_builtin_type(const char *name);
const field_type *field_constructed_type(const char *function);
const char *field_constructor_name(const field_type *type);
void field_suggest_types(text_suggestion *near);
void field_suggest_constructors(text_suggestion *near);

// Both give field_unknown if a part is unknown, or after reporting a limit. Members need only a name and a type.
const field_type *field_array_type(arena *memory, const field_type *item, uint32_t length, source_span where,
                                   diag_list *diags);
const field_type *field_struct_type(arena *memory, const char *name, field_member *members, uint32_t count,
                                    source_span where, diag_list *diags);
const field_member *field_find_member(const field_type *type, const char *name); // NULL if the struct has none

bool field_types_equal(const field_type *a, const field_type *b);
bool field_same_scalars(arena *memory, const field_type *a, const field_type *b);
bool field_is_open(const field_type *type);
field_tally field_tally_of(const field_type *type);

// A scalar, vector or matrix of numbers.
static inline bool field_is_numeric(const field_type *type) {
    return type->kind <= FIELD_MATRIX && type->scalar >= IR_I32;
}
static inline bool field_is_long_array(const field_type *type) {
    return type->kind == FIELD_ARRAY && type->scalar_count > FIELD_MAX_SHORT_SCALARS;
}
static inline bool field_has_floats(const field_type *type) {
    field_tally tally = field_tally_of(type);
    return tally.of_type[IR_F32] || tally.of_type[IR_F64];
}
// The scalar, vector or matrix that is like `type` but made of `scalar`.
const field_type *field_with_scalar(const field_type *type, ir_type scalar);

// Whether the port's scalars are stored narrower than they are computed.
bool field_is_narrowed(const field_shape *shape);
const char *field_axes_name(uint32_t axes);                      // "Rows", "Grid" or "Volume"
const char *field_a_type(arena *memory, const field_type *type); // "a Vec3", "an Int", "no value"
