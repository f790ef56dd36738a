// type.h: the field language's types. A value is its scalars in order: components, columns, items and members, depth
// first. Types never change once made, and live as long as the program that they belong to.
#pragma once

#include "base/text.h"
#include "ir/layout.h"

enum { FIELD_MAX_ARRAY_LENGTH = 4096, FIELD_MAX_ELEMENT_BYTES = 64 << 10 };

typedef enum { FIELD_SCALAR, FIELD_VECTOR, FIELD_MATRIX, FIELD_ARRAY, FIELD_STRUCT } field_kind;

typedef struct field_type field_type;

// How the front end holds a value: some scalars loose, and the rest in long arrays.
typedef struct {
    uint32_t loose, long_arrays;
    uint32_t of_type[IR_F64 + 1]; // all of its scalars
} field_tally;

typedef struct {
    const char *name;
    const field_type *type;
    uint32_t first; // its first scalar's place among the struct's
    field_tally before;
} field_member;

struct field_type {
    field_kind kind;
    const char *name;            // "Vec3", "Hit"; NULL for an array
    ir_type scalar;              // the type of every scalar in it, or IR_VOID if they differ
    uint32_t length;             // components, columns, items or members; 0 for a scalar
    const field_type *item;      // a vector's scalar, a matrix's column, an array's item
    const field_member *members; // a struct's
    uint32_t scalar_count;
    uint32_t depth; // of arrays and structs
    const struct field_struct_details *details;
};

// The type of a field: Rows<T>, Grid<T> or Volume<T>.
typedef struct {
    uint32_t axes;
    const field_type *element;
    ir_layout layout; // one part for each of the element's scalars, as stored
} field_shape;

// A scalar type for a length of 1, else a vector of 2 to 4. There are no vectors of Bools.
const field_type *field_vector_type(ir_type scalar, uint32_t length);
static inline const field_type *field_scalar_type(ir_type scalar) { return field_vector_type(scalar, 1); }

// Writes the type of each of its scalar_count scalars.
void field_flatten_type(const field_type *type, ir_type *scalars);
// Whether two ports may be wired together: the same axes and the same stored scalars.
bool field_shapes_match(const field_shape *a, const field_shape *b);

// As in source: "[Vec3; 4]", "Grid<Vec4 as unorm8>".
const char *field_type_text(arena *memory, const field_type *type);
const char *field_shape_text(arena *memory, const field_shape *shape);
