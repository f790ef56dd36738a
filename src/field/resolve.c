// resolve.c: from the syntax of a type to what it means. A named type is resolved once, when it is first needed.
#include "field/literal.h"
#include "field/scope.h"

#include <string.h>

static const field_meaning refused = {.type = &field_unknown};
static const char *const field_type_names[] = {"Image", "Rows", "Grid", "Volume"};

// 0 unless it is Rows, Grid or Volume.
static uint32_t axes_named(const char *name) {
    for (uint32_t axes = 1; axes <= IR_MAX_AXES; axes++)
        if (!strcmp(name, field_type_names[axes])) return axes;
    return 0;
}

bool field_names_builtin_type(const char *name) {
    return field_builtin_type(name) || axes_named(name) || !strcmp(name, "Image");
}

bool field_check_length(field_compiler *compiler, source_span where, int64_t length) {
    if (length >= 1 && length <= FIELD_MAX_ARRAY_LENGTH) return true;
    return diag_error(compiler->diags, where, length < 1 ? "E_TYPE" : "E_LIMIT", "an array has 1 to %d items, not %lld",
                      FIELD_MAX_ARRAY_LENGTH, (long long)length);
}

uint32_t field_resolve_length(field_compiler *compiler, field_type_site site, const field_syntax *length) {
    int64_t value;
    bool is_valid = field_read_integer(compiler, site, length, "an array's length", &value)
                    && field_check_length(compiler, length->where, value);
    return is_valid ? (uint32_t)value : 0;
}

static bool resolve_storage(field_compiler *compiler, const field_syntax *name, const field_type *element,
                            ir_storage *out) {
    text_suggestion near = {.wanted = name->name};
    for (*out = IR_AS_U8; *out <= IR_AS_F16; ++*out) {
        const ir_storage_info *info = &ir_storages[*out];
        text_suggest(&near, info->text);
        if (strcmp(info->text, name->name) != 0) continue;
        return element->scalar == info->computed
               || diag_error(compiler->diags, name->where, "E_TYPE", "`%s` stores only %ss, and %s has other scalars",
                             info->text, field_scalar_type(info->computed)->name,
                             field_a_type(compiler->scratch, element));
    }
    diag_error(compiler->diags, name->where, "E_NAME",
               "unknown storage `%s`; there are unorm8, unorm16, f16, u8, i8, u16 and i16", name->name);
    return diag_suggest(compiler->diags, &near);
}

static field_meaning refuse_element(field_compiler *compiler, source_span where, const field_type *element) {
    diag_error(compiler->diags, where, "E_LIMIT", "%s is past the limit of %d KiB for an element",
               field_a_type(compiler->scratch, element), FIELD_MAX_ELEMENT_BYTES >> 10);
    return refused;
}

static field_meaning make_shape(field_compiler *compiler, source_span where, uint32_t axes, const field_type *element,
                                const field_syntax *storage) {
    field_shape *shape = NEW(compiler->memory, field_shape);
    *shape = (field_shape){.axes = axes, .element = element};
    if (element == &field_unknown) return (field_meaning){.shape = shape};
    ir_storage narrow = IR_AS_U8;
    if (storage && !resolve_storage(compiler, storage, element, &narrow)) return refused;
    uint32_t count = element->scalar_count;
    if (count > FIELD_MAX_ELEMENT_BYTES) return refuse_element(compiler, where, element);
    ir_type *scalars = NEW_ARRAY(compiler->scratch, ir_type, count);
    ir_storage *stored = NEW_ARRAY(compiler->scratch, ir_storage, count);
    field_flatten_type(element, scalars);
    for (uint32_t i = 0; i < count; i++) stored[i] = storage ? narrow : ir_full_storage(scalars[i]);
    shape->layout = ir_layout_new(compiler->memory, stored, count);
    return shape->layout.bytes > FIELD_MAX_ELEMENT_BYTES ? refuse_element(compiler, where, element)
                                                         : (field_meaning){.shape = shape};
}

static field_meaning resolve_field(field_compiler *compiler, field_type_site site, const field_syntax *type,
                                   uint32_t axes) {
    if (!type->first) {
        diag_error(compiler->diags, type->where, "E_TYPE", "`%s` needs the type of its elements, as in `%s<Float>`",
                   type->name, type->name);
        return refused;
    }
    return make_shape(compiler, type->where, axes, field_resolve_value_type(compiler, site, type->first),
                      type->first->next);
}

field_definition *field_find_type(field_type_site site, const char *name) {
    field_definition *found = field_find(site.scope, SPACE_TYPE, name);
    return found ? found : field_find(site.fallback, SPACE_TYPE, name);
}

static field_meaning resolve_name(field_compiler *compiler, field_type_site site, const field_syntax *type) {
    const field_type *found = site.generics ? table_find(site.generics, type->name, strlen(type->name)) : NULL;
    if (found || (found = field_builtin_type(type->name))) return (field_meaning){.type = found};
    if (!strcmp(type->name, "Image")) return make_shape(compiler, type->where, 2, field_vector_type(IR_F32, 4), NULL);
    field_definition *definition = field_find_type(site, type->name);
    if (definition) return field_resolve_definition(compiler, definition);
    text_suggestion near = {.wanted = type->name};
    field_suggest_types(&near);
    for (size_t i = 0; i < COUNT_OF(field_type_names); i++) text_suggest(&near, field_type_names[i]);
    field_refuse_unknown(compiler, site.scope, SPACE_TYPE, "type", type->where, near);
    return refused;
}

static field_meaning resolve_array(field_compiler *compiler, field_type_site site, const field_syntax *type) {
    const field_type *item = field_resolve_value_type(compiler, site, type->first);
    uint32_t length = field_resolve_length(compiler, site, type->last);
    if (!length) return refused;
    return (field_meaning){.type = field_array_type(compiler->memory, item, length, type->where, compiler->diags)};
}

static field_meaning resolve_form(field_compiler *compiler, field_type_site site, const field_syntax *type) {
    if (type->kind == SYNTAX_ARRAY_TYPE) return resolve_array(compiler, site, type);
    uint32_t axes = axes_named(type->name);
    if (axes) return resolve_field(compiler, site, type, axes);
    field_meaning meaning = resolve_name(compiler, site, type);
    if (!type->first || meaning.type == &field_unknown) return meaning;
    diag_error(compiler->diags, type->where, "E_TYPE", "only Rows, Grid and Volume take a type in angle brackets");
    return refused;
}

field_meaning field_resolve(field_compiler *compiler, field_type_site site, const field_syntax *type) {
    // Twice the limit, since an array of a named type takes two steps to go one level down.
    if (compiler->type_nesting > 2 * SOURCE_MAX_NESTING + 1) {
        diag_error(compiler->diags, type->where, "E_LIMIT", "the nesting of types here is past the limit of %d levels",
                   SOURCE_MAX_NESTING);
        return refused;
    }
    compiler->type_nesting++;
    field_meaning meaning = resolve_form(compiler, site, type);
    compiler->type_nesting--;
    return meaning;
}

const field_type *field_resolve_value_type(field_compiler *compiler, field_type_site site, const field_syntax *type) {
    field_meaning meaning = field_resolve(compiler, site, type);
    if (meaning.type) return meaning.type;
    diag_error(compiler->diags, type->where, "E_TYPE",
               "a field is no value: only a port or a function's parameter can be one");
    return &field_unknown;
}

field_shape field_resolve_shape(field_compiler *compiler, field_type_site site, const field_syntax *type,
                                bool may_be_bare) {
    field_meaning meaning = field_resolve(compiler, site, type);
    if (meaning.type && may_be_bare) {
        meaning = make_shape(compiler, type->where, 1, meaning.type, NULL);
    } else if (meaning.type && meaning.type != &field_unknown) {
        const char *text = field_type_text(compiler->scratch, meaning.type);
        diag_error(compiler->diags, type->where, "E_TYPE", "a field is needed here, and %s is a value type", text);
        diag_hint(compiler->diags, "write Rows<%s>, Grid<%s> or Volume<%s>", text, text, text);
    }
    return meaning.shape ? *meaning.shape : (field_shape){.element = &field_unknown};
}

static field_meaning resolve_struct(field_compiler *compiler, const field_definition *definition) {
    const field_syntax *list = definition->item->list;
    if (!list->count) {
        diag_error(compiler->diags, definition->where, "E_TYPE", "a struct needs at least one field");
        return refused;
    }
    field_member *members = NEW_ARRAY(compiler->memory, field_member, list->count), *member = members;
    field_scope *names = NEW(compiler->scratch, field_scope);
    SYNTAX_EACH_CHILD (declared, list) {
        member->name = declared->name;
        member->type =
            field_resolve_value_type(compiler, (field_type_site){.scope = definition->scope}, declared->first);
        if (!field_define(compiler, names, SPACE_VALUE, declared->name, declared->where)) member->type = &field_unknown;
        member++;
    }
    return (field_meaning){.type = field_struct_type(compiler->memory, definition->name, members, list->count,
                                                     definition->where, compiler->diags)};
}

static field_meaning resolve_enum(field_compiler *compiler, const field_definition *definition) {
    field_scope *variants = NEW(compiler->memory, field_scope);
    int64_t value = 0;
    SYNTAX_EACH_CHILD (declared, definition->item->list) {
        if (declared->first
            && !field_read_integer(compiler, (field_type_site){.scope = definition->scope}, declared->first,
                                   "a variant's value", &value))
            return refused;
        if (value != (int32_t)value) {
            diag_error(compiler->diags, declared->where, "E_TYPE", "the value of `%s`, %lld, does not fit an Int",
                       declared->name, (long long)value);
            return refused;
        }
        field_definition *variant = field_define(compiler, variants, SPACE_VALUE, declared->name, declared->where);
        if (variant) variant->number = value++;
    }
    return (field_meaning){.type = field_scalar_type(IR_I32), .variants = variants};
}

static field_meaning resolve_item(field_compiler *compiler, const field_definition *definition) {
    const field_item *item = definition->item;
    if (item->broken) return refused;
    if (item->kind == ITEM_STRUCT) return resolve_struct(compiler, definition);
    if (item->kind == ITEM_ENUM) return resolve_enum(compiler, definition);
    return field_resolve(compiler, (field_type_site){.scope = definition->scope}, item->type);
}

field_meaning field_resolve_definition(field_compiler *compiler, field_definition *definition) {
    if (definition->progress == PROGRESS_UNDER_WAY) {
        diag_error(compiler->diags, definition->where, "E_TYPE", "the type `%s` contains itself", definition->name);
        return refused;
    }
    if (definition->progress == PROGRESS_NONE) {
        definition->progress = PROGRESS_UNDER_WAY;
        definition->meaning = resolve_item(compiler, definition);
        definition->progress = PROGRESS_DONE;
    }
    return definition->meaning;
}
