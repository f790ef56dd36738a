// element.c: describes an element as a tree of types, as a list of scalars and as a NumPy dtype.
// Scalars are aligned one by one, so the items of an array of structs need not be evenly spaced. Such an array is no
// axis to NumPy, and becomes a record with the fields f0, f1 and so on.
#include "api/element.h"

#include "api/array.h"
#include "api/number.h"
#include "base/vec.h"

static const isobit_type *describe_type(api_describer *describer, const field_type *type);

static void describe_members(api_describer *describer, const field_type *type, isobit_type *described) {
    const isobit_type **members = NEW_ARRAY(describer->memory, const isobit_type *, type->length);
    const char **names = NEW_ARRAY(describer->memory, const char *, type->length);
    for (uint32_t i = 0; i < type->length; i++) {
        members[i] = describe_type(describer, type->members[i].type);
        names[i] = type->members[i].name;
    }
    described->members = members;
    described->member_names = names;
}

static const isobit_type *describe_type(api_describer *describer, const field_type *type) {
    static const isobit_type_kind kinds[] = {
        [FIELD_SCALAR] = ISOBIT_TYPE_SCALAR, [FIELD_VECTOR] = ISOBIT_TYPE_VECTOR, [FIELD_MATRIX] = ISOBIT_TYPE_MATRIX,
        [FIELD_ARRAY] = ISOBIT_TYPE_ARRAY,   [FIELD_STRUCT] = ISOBIT_TYPE_STRUCT,
    };
    void **known = table_slot(describer->memory, &describer->types, &type, sizeof type);
    if (*known) return *known;
    isobit_type *described = *known = NEW(describer->memory, isobit_type);
    described->kind = kinds[type->kind];
    described->name = field_type_text(describer->memory, type);
    described->scalar_count = type->scalar_count;
    described->length = type->length;
    if (type->kind == FIELD_STRUCT)
        describe_members(describer, type, described);
    else if (type->kind != FIELD_SCALAR)
        described->item = describe_type(describer, type->item);
    return described;
}

// A value inside an element.
typedef struct {
    const isobit_type *type;
    const isobit_part *parts;
    size_t room;    // the bytes from its first scalar up to whatever follows it
    bool must_fill; // whether its dtype must take up all of those, as an item of an axis must
} region;

typedef VEC(int64_t) axis_list;

// The distance between the items of a vector, matrix or array that can be an axis, or else 0.
static size_t even_stride(region value) {
    const isobit_type *type = value.type;
    if (!type->item || !type->scalar_count) return 0;
    if (type->length == 1) return value.room;
    size_t step = type->item->scalar_count, stride = value.parts[step].offset - value.parts[0].offset;
    for (size_t i = step; i < type->scalar_count; i++)
        if (value.parts[i].offset - value.parts[i - step].offset != stride
            || value.parts[i].scalar != value.parts[i - step].scalar)
            return 0;
    size_t span = stride * type->length;
    return span == value.room || (span < value.room && !value.must_fill) ? stride : 0;
}

// Moves the leading axes of a value into `axes`, and returns their first item.
static region take_axes(arena *memory, region value, axis_list *axes) {
    for (size_t stride; (stride = even_stride(value));) {
        VEC_PUSH(memory, axes, (int64_t)value.type->length);
        value = (region){value.type->item, value.parts, stride, value.must_fill || value.type->length > 1};
    }
    return value;
}

static size_t append_dtype(text_buffer *out, region value);

static void append_field(text_buffer *out, const char *name, region value) {
    axis_list axes = {0};
    text_printf(out, "('%s', ", name);
    size_t bytes = append_dtype(out, take_axes(out->memory, value, &axes));
    for (size_t i = 0; i < axes.count; i++) {
        text_printf(out, "%s%lld", i ? ", " : ", (", (long long)axes.items[i]);
        bytes *= axes.items[i];
    }
    if (axes.count) text_append(out, axes.count == 1 ? ",)" : ")");
    text_append(out, ")");
    if (bytes < value.room) text_printf(out, ", ('', '|V%zu')", value.room - bytes);
}

// Writes the dtype of a value that has no leading axes, and returns its size. A record takes up all its room.
static size_t append_dtype(text_buffer *out, region value) {
    const isobit_type *type = value.type;
    if (type->kind == ISOBIT_TYPE_SCALAR) {
        text_printf(out, "'%s'", api_numbers[value.parts->scalar].code);
        return api_numbers[value.parts->scalar].bytes;
    }
    const isobit_part *parts = value.parts, *last = parts + type->scalar_count;
    text_append(out, "[");
    for (size_t i = 0; parts < last; i++) {
        const isobit_type *member = type->item ? type->item : type->members[i];
        if (!member->scalar_count) continue;
        const isobit_part *next = parts + member->scalar_count;
        size_t end = next < last ? next->offset : value.parts->offset + value.room;
        if (parts != value.parts) text_append(out, ", ");
        append_field(out, type->item ? text_format(out->memory, "f%zu", i) : type->member_names[i],
                     (region){member, parts, end - parts->offset, false});
        parts = next;
    }
    text_append(out, "]");
    return value.room;
}

const isobit_element *api_describe_element(api_describer *describer, const field_type *type, ir_layout layout) {
    arena *memory = describer->memory;
    const void *key[] = {type, layout.parts};
    void **known = table_slot(memory, &describer->elements, key, sizeof key);
    if (*known) return *known;
    isobit_element *element = *known = NEW(memory, isobit_element);
    isobit_part *parts = NEW_ARRAY(memory, isobit_part, layout.count);
    for (uint32_t i = 0; i < layout.count; i++)
        parts[i] = (isobit_part){api_scalar_of(layout.parts[i].storage), layout.parts[i].offset, false};
    const isobit_type *described = describe_type(describer, type);
    axis_list axes = {0};
    text_buffer dtype = {.memory = memory};
    append_dtype(&dtype, take_axes(memory, (region){described, parts, layout.bytes, true}, &axes));
    *element =
        (isobit_element){described, parts, layout.count, layout.bytes, axes.items, axes.count, text_string(&dtype)};
    return element;
}
