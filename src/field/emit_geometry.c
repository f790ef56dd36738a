// emit_geometry.c: the builtins that mix components, and products of matrices. Every sum goes left to right.
#include "field/emit.h"

enum { MOST = 4 };

typedef struct {
    uint32_t length;
    ir_value *at[MOST];
} vector;

static vector vector_from(ir_value *const *scalars, uint32_t length, uint32_t stride) {
    vector v = {.length = length};
    for (uint32_t i = 0; i < length; i++) v.at[i] = scalars[i * stride];
    return v;
}

static vector broadcast(field_value value, uint32_t length) {
    return vector_from(value.scalars, length, value.type->length != 0);
}

static field_value vector_value(field_emitter *e, const field_type *type, vector v) {
    return (field_value){.type = type, .scalars = COPY_ARRAY(e->memory, ir_value *, v.at, v.length)};
}

static vector each_pair(ir_builder *b, ir_op op, vector x, vector y) {
    for (uint32_t i = 0; i < x.length; i++) x.at[i] = ir_binary(b, op, x.at[i], y.at[i]);
    return x;
}

static vector each_with(ir_builder *b, ir_op op, vector x, ir_value *scalar) {
    return each_pair(b, op, x, vector_from(&scalar, x.length, 0));
}

static vector zeros_unless(ir_builder *b, ir_value *holds, vector v) {
    for (uint32_t i = 0; i < v.length; i++) v.at[i] = ir_select(b, holds, v.at[i], ir_int(b, v.at[i]->type, 0));
    return v;
}

static ir_value *dot(ir_builder *b, vector x, vector y) {
    ir_value *sum = ir_binary(b, IR_FMUL, x.at[0], y.at[0]);
    for (uint32_t i = 1; i < x.length; i++) sum = ir_binary(b, IR_FADD, sum, ir_binary(b, IR_FMUL, x.at[i], y.at[i]));
    return sum;
}

static ir_value *length_of(ir_builder *b, vector v) { return ir_unary(b, IR_SQRT, dot(b, v, v)); }

static vector turned(vector v) { return (vector){3, {v.at[1], v.at[2], v.at[0]}}; }

static vector cross(ir_builder *b, vector x, vector y) {
    vector first = each_pair(b, IR_FMUL, turned(x), turned(turned(y)));
    return each_pair(b, IR_FSUB, first, each_pair(b, IR_FMUL, turned(turned(x)), turned(y)));
}

static vector normalize(ir_builder *b, vector v) {
    ir_value *length = length_of(b, v);
    ir_value *is_positive = ir_binary(b, IR_FLT, ir_int(b, length->type, 0), length);
    return zeros_unless(b, is_positive, each_with(b, IR_FDIV, v, length));
}

static vector reflect(ir_builder *b, vector ray, vector normal) {
    return each_pair(b, IR_FSUB, ray, each_with(b, IR_FMUL, normal, ir_binary_int(b, IR_FMUL, dot(b, normal, ray), 2)));
}

static vector refract(ir_builder *b, vector ray, vector normal, ir_value *eta) {
    ir_value *d = dot(b, normal, ray), *one = ir_int(b, eta->type, 1);
    ir_value *sine_squared = ir_binary(b, IR_FSUB, one, ir_binary(b, IR_FMUL, d, d));
    ir_value *k = ir_binary(b, IR_FSUB, one, ir_binary(b, IR_FMUL, ir_binary(b, IR_FMUL, eta, eta), sine_squared));
    ir_value *root = ir_unary(b, IR_SQRT, k);
    ir_value *bend = ir_binary(b, IR_FADD, ir_binary(b, IR_FMUL, eta, d), root);
    vector scaled = each_with(b, IR_FMUL, ray, eta);
    vector bent = each_pair(b, IR_FSUB, scaled, each_with(b, IR_FMUL, normal, bend));
    return zeros_unless(b, ir_not(b, ir_binary_int(b, IR_FLT, k, 0)), bent);
}

field_value field_emit_product(field_emitter *e, const field_type *type, field_value left, field_value right) {
    // A vector is one row on the left and one column on the right.
    uint32_t size = type->length, rows = left.type->scalar_count / size;
    ir_value **scalars = field_new_scalars(e, type->scalar_count);
    for (uint32_t i = 0; i < type->scalar_count; i++)
        scalars[i] = dot(e->b, vector_from(left.scalars + i % rows, size, rows),
                         vector_from(right.scalars + i / rows * size, size, 1));
    return (field_value){.type = type, .scalars = scalars};
}

// The determinant of the columns and rows in two sets of bits, expanded along the first of those columns.
static ir_value *minor(ir_builder *b, field_value matrix, unsigned columns, unsigned rows) {
    ir_value *const *column = matrix.scalars + (unsigned)__builtin_ctz(columns) * matrix.type->length;
    unsigned other_columns = columns & (columns - 1);
    if (!other_columns) return column[__builtin_ctz(rows)];
    ir_value *sum = NULL;
    for (unsigned left = rows, place = 0; left; left &= left - 1, place++) {
        int row = __builtin_ctz(left);
        ir_value *product = ir_binary(b, IR_FMUL, column[row], minor(b, matrix, other_columns, rows & ~(1u << row)));
        sum = sum ? ir_binary(b, place % 2 ? IR_FSUB : IR_FADD, sum, product) : product;
    }
    return sum;
}

static field_value emit_matrix(field_emitter *e, field_builtin builtin, field_value matrix) {
    unsigned size = matrix.type->length, all = (1u << size) - 1;
    ir_value *determinant = builtin == BUILTIN_TRANSPOSE ? NULL : minor(e->b, matrix, all, all);
    if (builtin == BUILTIN_DETERMINANT) return field_scalar_value(e, determinant);
    ir_value **scalars = field_new_scalars(e, matrix.type->scalar_count);
    for (unsigned i = 0; i < size * size; i++) {
        unsigned column = i / size, row = i % size;
        scalars[i] = matrix.scalars[row * size + column];
        if (!determinant) continue;
        ir_value *cofactor = minor(e->b, matrix, all & ~(1u << row), all & ~(1u << column));
        // Subtracted from zero, not negated, so that a diagonal matrix has no -0 in its inverse.
        if ((row + column) % 2) cofactor = ir_binary(e->b, IR_FSUB, ir_int(e->b, cofactor->type, 0), cofactor);
        scalars[i] = ir_binary(e->b, IR_FDIV, cofactor, determinant);
    }
    return (field_value){.type = matrix.type, .scalars = scalars};
}

field_value field_emit_geometry(field_emitter *e, const field_term *term, const field_value *arguments) {
    if (arguments->type->kind == FIELD_MATRIX) return emit_matrix(e, term->builtin, arguments[0]);
    field_value first = arguments[0], second = term->count > 1 ? arguments[1] : first;
    uint32_t length = MAX(first.type->scalar_count, second.type->scalar_count);
    vector x = broadcast(first, length), y = broadcast(second, length);
    switch (term->builtin) {
    case BUILTIN_DOT: return field_scalar_value(e, dot(e->b, x, y));
    case BUILTIN_LENGTH: return field_scalar_value(e, length_of(e->b, x));
    case BUILTIN_DISTANCE: return field_scalar_value(e, length_of(e->b, each_pair(e->b, IR_FSUB, x, y)));
    case BUILTIN_CROSS: return vector_value(e, term->type, cross(e->b, x, y));
    case BUILTIN_NORMALIZE: return vector_value(e, term->type, normalize(e->b, x));
    case BUILTIN_REFLECT: return vector_value(e, term->type, reflect(e->b, x, y));
    case BUILTIN_REFRACT: return vector_value(e, term->type, refract(e->b, x, y, arguments[2].scalars[0]));
    default: UNREACHABLE();
    }
}
