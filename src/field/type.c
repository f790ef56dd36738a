// type.c: the built-in types, and making, comparing and naming the others. Arrays are equal when their items and
// lengths are; every other type only to itself.
#include "field/typing.h"

#include "base/table.h"

#include <string.h>

struct field_struct_details {
    table members;
    field_tally tally;
};

const field_type field_unknown = {.name = "value", .scalar_count = 1};
const field_type field_open_integer = {.name = "Int", .scalar_count = 1};
const field_type field_open_float = {.name = "Float", .scalar_count = 1};
static const struct field_struct_details no_members;
const field_type field_no_value = {.kind = FIELD_STRUCT, .name = "no value", .details = &no_members};

typedef struct {
    field_type type;
    const char *constructor;
} builtin_type;

// For each type of scalar: the scalar, the vectors of 2 to 4, and the matrices of 2 to 4.
enum { FORMS = 7 };
// clang-format off
#define SCALAR(T, Name, function) {{.name = Name, .scalar = T, .scalar_count = 1}, function}
#define COMPOUND(Kind, T, Name, function, n, Item, count)          \
    {{.kind = Kind, .name = Name #n, .scalar = T, .length = n,     \
      .item = &builtins[T][Item].type, .scalar_count = count}, function #n}
#define VECTOR(T, Name, function, n) COMPOUND(FIELD_VECTOR, T, Name, function, n, 0, n)
#define MATRIX(T, Name, function, n) COMPOUND(FIELD_MATRIX, T, Name, function, n, n - 1, n * n)
#define SIZES(FORM, ...) FORM(__VA_ARGS__, 2), FORM(__VA_ARGS__, 3), FORM(__VA_ARGS__, 4)
static const builtin_type builtins[IR_F64 + 1][FORMS] = {
    [IR_BOOL] = {SCALAR(IR_BOOL, "Bool", NULL)},
    [IR_I32] = {SCALAR(IR_I32, "Int", "int"),       SIZES(VECTOR, IR_I32, "IVec", "ivec")},
    [IR_I64] = {SCALAR(IR_I64, "Long", "long"),     SIZES(VECTOR, IR_I64, "LVec", "lvec")},
    [IR_F32] = {SCALAR(IR_F32, "Float", "float"),   SIZES(VECTOR, IR_F32, "Vec", "vec"),
                                                    SIZES(MATRIX, IR_F32, "Mat", "mat")},
    [IR_F64] = {SCALAR(IR_F64, "Double", "double"), SIZES(VECTOR, IR_F64, "DVec", "dvec"),
                                                    SIZES(MATRIX, IR_F64, "DMat", "dmat")},
};
#define EACH_BUILTIN(entry)                              \
    for (ir_type row = IR_BOOL; row <= IR_F64; row++)    \
        for (const builtin_type *entry = builtins[row]; entry < builtins[row] + FORMS && entry->type.name; entry++)
// clang-format on

const field_type *field_vector_type(ir_type scalar, uint32_t length) { return &builtins[scalar][length - 1].type; }

static const field_type *matrix_type(ir_type scalar, uint32_t columns) { return &builtins[scalar][columns + 2].type; }

const field_type *field_with_scalar(const field_type *type, ir_type scalar) {
    return type->kind == FIELD_MATRIX ? matrix_type(scalar, type->length)
                                      : field_vector_type(scalar, type->scalar_count);
}

const field_type *field_builtin_type(const char *name) {
    EACH_BUILTIN (entry)
        if (!strcmp(entry->type.name, name)) return &entry->type;
    return NULL;
}

const field_type *field_constructed_type(const char *function) {
    EACH_BUILTIN (entry)
        if (entry->constructor && !strcmp(entry->constructor, function)) return &entry->type;
    return NULL;
}

const char *field_constructor_name(const field_type *type) { return ((const builtin_type *)type)->constructor; }

void field_suggest_types(text_suggestion *near) {
    EACH_BUILTIN (entry) text_suggest(near, entry->type.name);
}

void field_suggest_constructors(text_suggestion *near) {
    EACH_BUILTIN (entry)
        if (entry->constructor) text_suggest(near, entry->constructor);
}

field_tally field_tally_of(const field_type *type) {
    if (type->kind == FIELD_STRUCT) return type->details->tally;
    field_tally tally = {.long_arrays = field_is_long_array(type)};
    if (!tally.long_arrays) tally.loose = type->scalar_count;
    if (type->scalar != IR_VOID || type->kind != FIELD_ARRAY) {
        tally.of_type[type->scalar] = type->scalar_count;
        return tally;
    }
    field_tally item = field_tally_of(type->item);
    for (ir_type scalar = 0; scalar <= IR_F64; scalar++) tally.of_type[scalar] = item.of_type[scalar] * type->length;
    return tally;
}

static const field_type *finish_type(arena *memory, field_type type, uint64_t scalar_count, source_span where,
                                     diag_list *diags) {
    if (scalar_count > FIELD_MAX_VALUE_SCALARS) {
        diag_error(diags, where, "E_LIMIT", "this value has %llu scalars, past the limit of 1,000,000",
                   (unsigned long long)scalar_count);
        return &field_unknown;
    }
    if (type.depth > SOURCE_MAX_NESTING) {
        diag_error(diags, where, "E_LIMIT", "the nesting of this type is past the limit of %d levels",
                   SOURCE_MAX_NESTING);
        return &field_unknown;
    }
    type.scalar_count = (uint32_t)scalar_count;
    return COPY_ARRAY(memory, field_type, &type, 1);
}

const field_type *field_array_type(arena *memory, const field_type *item, uint32_t length, source_span where,
                                   diag_list *diags) {
    if (item == &field_unknown) return item;
    field_type type = {
        .kind = FIELD_ARRAY, .scalar = item->scalar, .length = length, .item = item, .depth = item->depth + 1};
    return finish_type(memory, type, (uint64_t)item->scalar_count * length, where, diags);
}

static void add_tally(field_tally *total, field_tally part) {
    total->loose += part.loose;
    total->long_arrays += part.long_arrays;
    for (ir_type scalar = 0; scalar <= IR_F64; scalar++) total->of_type[scalar] += part.of_type[scalar];
}

const field_type *field_struct_type(arena *memory, const char *name, field_member *members, uint32_t count,
                                    source_span where, diag_list *diags) {
    struct field_struct_details *details = NEW(memory, struct field_struct_details);
    field_type type = {.kind = FIELD_STRUCT,
                       .name = name,
                       .scalar = members->type->scalar,
                       .length = count,
                       .members = members,
                       .details = details};
    uint64_t scalar_count = 0;
    for (field_member *member = members; member < members + count; member++) {
        if (member->type == &field_unknown) return &field_unknown;
        member->first = (uint32_t)scalar_count;
        member->before = details->tally;
        *table_slot(memory, &details->members, member->name, strlen(member->name)) = member;
        add_tally(&details->tally, field_tally_of(member->type));
        scalar_count += member->type->scalar_count;
        type.depth = MAX(type.depth, member->type->depth + 1);
        if (member->type->scalar != type.scalar) type.scalar = IR_VOID;
    }
    return finish_type(memory, type, scalar_count, where, diags);
}

const field_member *field_find_member(const field_type *type, const char *name) {
    return table_find(&type->details->members, name, strlen(name));
}

bool field_types_equal(const field_type *a, const field_type *b) {
    while (a != b && a->kind == FIELD_ARRAY && b->kind == FIELD_ARRAY && a->length == b->length) {
        a = a->item;
        b = b->item;
    }
    return a == b;
}

bool field_is_open(const field_type *type) {
    while (type->kind == FIELD_ARRAY) type = type->item;
    return type == &field_open_integer || type == &field_open_float;
}

void field_flatten_type(const field_type *type, ir_type *scalars) {
    if (type->scalar != IR_VOID) {
        for (uint32_t i = 0; i < type->scalar_count; i++) scalars[i] = type->scalar;
        return;
    }
    for (uint32_t i = 0; i < type->length; i++) {
        const field_type *part = type->members ? type->members[i].type : type->item;
        field_flatten_type(part, scalars);
        scalars += part->scalar_count;
    }
}

bool field_same_scalars(arena *memory, const field_type *a, const field_type *b) {
    if (a->scalar != b->scalar || a->scalar_count != b->scalar_count) return false;
    if (a->scalar != IR_VOID || field_types_equal(a, b)) return true;
    ir_type *scalars = NEW_ARRAY(memory, ir_type, 2 * (size_t)a->scalar_count);
    field_flatten_type(a, scalars);
    field_flatten_type(b, scalars + a->scalar_count);
    return !memcmp(scalars, scalars + a->scalar_count, a->scalar_count * sizeof *scalars);
}

bool field_shapes_match(const field_shape *a, const field_shape *b) {
    return a->axes == b->axes && ir_layout_equal(a->layout, b->layout);
}

bool field_is_narrowed(const field_shape *shape) {
    ir_storage storage = shape->layout.parts[0].storage;
    return storage != ir_full_storage(ir_storages[storage].computed);
}

const char *field_axes_name(uint32_t axes) { return axes == 1 ? "Rows" : axes == 2 ? "Grid" : "Volume"; }

const char *field_type_text(arena *memory, const field_type *type) {
    if (type->kind != FIELD_ARRAY) return type->name;
    return text_format(memory, "[%s; %u]", field_type_text(memory, type->item), type->length);
}

const char *field_a_type(arena *memory, const field_type *type) {
    const char *text = field_type_text(memory, type);
    if (type == &field_no_value) return text;
    return text_format(memory, "%s %s", strchr("AEIO", *text) || !strncmp(text, "LVec", 4) ? "an" : "a", text);
}

const char *field_shape_text(arena *memory, const field_shape *shape) {
    bool is_narrowed = field_is_narrowed(shape);
    return text_format(memory, "%s<%s%s%s>", field_axes_name(shape->axes), field_type_text(memory, shape->element),
                       is_narrowed ? " as " : "", is_narrowed ? ir_storages[shape->layout.parts[0].storage].text : "");
}
