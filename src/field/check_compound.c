// check_compound.c: making vectors, matrices, arrays and structs, and taking them apart.
#include "field/check.h"

#include <string.h>

static field_term **check_children(field_checker *c, const field_syntax *node) {
    field_term **terms = NEW_ARRAY(c->memory, field_term *, node->count), **term = terms;
    SYNTAX_EACH_CHILD (child, node) *term++ = field_check(c, child);
    return terms;
}

static field_term *new_array(field_checker *c, field_term_kind kind, const field_syntax *node, field_term *const *items,
                             size_t count, uint32_t length) {
    if (!length) return field_invalid(c, node->where);
    const field_type *item = field_join(c, items, count, "this item");
    if (item == &field_no_value)
        return field_refuse(c, items[0]->where, "E_TYPE", "the body of `each` must give an item");
    return field_new_term(c, kind, field_array_type(c->memory, item, length, node->where, c->diags), node->where, items,
                          count);
}

field_term *field_check_array(field_checker *c, const field_syntax *node) {
    if (node->kind == SYNTAX_ARRAY) {
        if (!field_check_length(c->compiler, node->where, node->count)) return field_invalid(c, node->where);
        return new_array(c, TERM_COMPOSE, node, check_children(c, node), node->count, node->count);
    }
    bool is_each = node->kind == SYNTAX_EACH;
    uint32_t length = field_resolve_length(c->compiler, c->site.types, is_each ? node->first : node->last);
    field_term *item = is_each ? field_check_trip(c, node->last, NULL) : field_check(c, node->first);
    return new_array(c, is_each ? TERM_EACH : TERM_REPEAT, node, &item, 1, length);
}

static const field_member *find_member(field_checker *c, const field_type *type, const field_syntax *name) {
    const field_member *member = field_find_member(type, name->name);
    if (member) return member;
    text_suggestion near = {.wanted = name->name};
    for (uint32_t i = 0; i < type->length && diag_wants_hints(c->diags); i++)
        text_suggest(&near, type->members[i].name);
    if (type == c->site.record)
        field_refuse(c, name->where, "E_NAME", "the kernel has no output `%s`", name->name);
    else
        field_refuse(c, name->where, "E_NAME", "%s has no field `%s`", type->name, name->name);
    diag_suggest(c->diags, &near);
    return NULL;
}

static const field_type *struct_named(field_checker *c, const field_syntax *node) {
    if (!node->name && c->site.record) return c->site.record;
    if (!node->name) {
        field_refuse(c, node->where, "E_TYPE",
                     "a record stands only in the body of a map or a group that has several outputs");
        diag_hint(c->diags, "a struct's name goes before the brace");
        return &field_unknown;
    }
    field_syntax name = {.kind = SYNTAX_TYPE, .name = node->name, .where = node->where};
    const field_type *type = field_resolve_value_type(c->compiler, c->site.types, &name);
    if (type->kind == FIELD_STRUCT || type == &field_unknown) return type;
    return field_refuse(c, node->where, "E_TYPE", "`%s` is not a struct", node->name)->type;
}

// Checks one entry of a struct literal, and sets `pick` to its member. `given` has a place for each, and one for the
// base.
static field_term *check_entry(field_checker *c, const field_type *type, const field_syntax *entry, bool *given,
                               uint32_t *pick) {
    field_term *value = field_check(c, entry->first);
    if (type == &field_unknown) return value;
    const field_member *member = entry->name ? find_member(c, type, entry) : NULL;
    if (entry->name && !member) return field_invalid(c, entry->where);
    *pick = member ? (uint32_t)(member - type->members) : FIELD_BASE;
    bool *is_given = &given[member ? *pick : type->length];
    if (*is_given) return field_refuse(c, entry->where, "E_NAME", "`%s` is given twice", member ? member->name : "..");
    *is_given = true;
    return member ? field_coerce(c, value, member->type, text_format(c->memory, "`%s`", member->name))
                  : field_coerce(c, value, type, "the value after `..`");
}

field_term *field_check_struct(field_checker *c, const field_syntax *node) {
    const field_type *type = struct_named(c, node);
    field_term **values = NEW_ARRAY(c->memory, field_term *, node->count);
    uint32_t *picks = NEW_ARRAY(c->memory, uint32_t, node->count), count = 0;
    bool *given = NEW_ARRAY(c->memory, bool, type->length + 1);
    SYNTAX_EACH_CHILD (entry, node) {
        values[count] = check_entry(c, type, entry, given, &picks[count]);
        count++;
    }
    if (type == &field_unknown || field_any_unknown(values, count)) return field_invalid(c, node->where);
    for (uint32_t i = 0; !given[type->length] && i < type->length; i++)
        if (!given[i])
            return field_refuse(c, node->where, "E_TYPE", "no value is given for `%s`", type->members[i].name);
    field_term *term = field_new_term(c, TERM_STRUCT, type, node->where, values, count);
    term->picks = picks;
    return term;
}

static field_term *check_conversion(field_checker *c, const field_syntax *node, ir_type scalar) {
    if (!field_check_arity(c, node, 1)) return field_refuse_arguments(c, node);
    field_term *value = field_check(c, node->first);
    // A literal goes straight to the type, so that `double(0.1)` is not rounded to a Float first.
    if (value->kind != TERM_LITERAL || !value->literal->is_inexact) field_settle(c, value, field_scalar_type(scalar));
    const field_type *from = field_settle_alone(c, value)->type;
    if (from == &field_unknown) return value;
    if (from->kind > FIELD_MATRIX || (from->kind == FIELD_MATRIX && !ir_is_float(scalar)))
        return field_refuse(c, value->where, "E_TYPE", "`%s` cannot convert %s", node->name, field_a(c, from));
    return field_new_term(c, TERM_CONVERT, field_with_scalar(from, scalar), node->where, &value, 1);
}

static field_term *check_component(field_checker *c, const field_syntax *call, field_term *part,
                                   const field_type *whole) {
    field_settle(c, part, field_scalar_type(whole->scalar));
    const field_type *type = field_settle_alone(c, part)->type;
    if (type == &field_unknown) return part;
    bool fits = type->kind <= FIELD_VECTOR
                && (type->scalar == whole->scalar || (ir_is_integer(type->scalar) && ir_is_float(whole->scalar)));
    if (fits)
        return type->scalar == whole->scalar
                   ? part
                   : field_new_term(c, TERM_CONVERT, field_with_scalar(type, whole->scalar), part->where, &part, 1);
    field_term *refused = field_refuse(c, part->where, "E_TYPE", "`%s` cannot take %s", call->name, field_a(c, type));
    field_hint_conversion(c, part, whole);
    return refused;
}

field_term *field_check_constructor(field_checker *c, const field_syntax *node, const field_type *type) {
    if (type->kind == FIELD_SCALAR) return check_conversion(c, node, type->scalar);
    field_term **parts = check_children(c, node);
    uint32_t scalars = 0, columns = 0;
    for (uint32_t i = 0; i < node->count; i++) {
        parts[i] = check_component(c, node, parts[i], type);
        scalars += parts[i]->type->scalar_count;
        columns += parts[i]->type == type->item;
    }
    if (field_any_unknown(parts, node->count)) return field_invalid(c, node->where);
    if (scalars == 1) return field_new_term(c, TERM_CONVERT, type, node->where, parts, 1);
    if (type->kind == FIELD_MATRIX && (columns != type->length || columns != node->count))
        return field_refuse(c, node->where, "E_TYPE", "`%s` takes %u columns, each %s, or one scalar", node->name,
                            type->length, field_a(c, type->item));
    if (scalars != type->scalar_count)
        return field_refuse(c, node->where, "E_TYPE", "`%s` takes %u components or one scalar, but is given %u",
                            node->name, type->length, scalars);
    return field_new_term(c, TERM_COMPOSE, type, node->where, parts, node->count);
}

uint32_t field_component_named(char letter) {
    static const char letters[] = "xyzwrgba";
    const char *found = strchr(letters, letter);
    return found ? (uint32_t)(found - letters) % 4 : UINT32_MAX;
}

static field_term *check_swizzle(field_checker *c, field_term *vector, const field_syntax *name) {
    size_t count = strlen(name->name);
    if (count > 4)
        return field_refuse(c, name->where, "E_TYPE", "`%s` is no swizzle: that has 1 to 4 of x y z w, or of r g b a",
                            name->name);
    uint32_t *picks = NEW_ARRAY(c->memory, uint32_t, count);
    for (size_t i = 0; i < count; i++)
        if ((picks[i] = field_component_named(name->name[i])) >= vector->type->length)
            return field_refuse(c, name->where, "E_TYPE", "%s has no component `%c`", field_a(c, vector->type),
                                name->name[i]);
    field_term *term = field_new_term(c, TERM_SWIZZLE, field_vector_type(vector->type->scalar, (uint32_t)count),
                                      source_join(vector->where, name->where), &vector, 1);
    term->picks = picks;
    return term;
}

field_term *field_check_member(field_checker *c, field_term *value, const field_syntax *name) {
    if (field_is_unknown(value)) return value;
    if (value->type->kind == FIELD_VECTOR) return check_swizzle(c, value, name);
    if (value->type->kind != FIELD_STRUCT)
        return field_refuse(c, name->where, "E_TYPE", "%s has no `.%s`", field_a(c, value->type), name->name);
    const field_member *member = find_member(c, value->type, name);
    if (!member) return field_invalid(c, name->where);
    field_term *term = field_new_term(c, TERM_MEMBER, member->type, source_join(value->where, name->where), &value, 1);
    term->member = member;
    return term;
}

static field_term *check_place_in(field_checker *c, const field_type *list, const field_syntax *node) {
    field_term *index = field_check(c, node);
    bool is_literal = index->kind == TERM_LITERAL;
    index = field_coerce(c, index, field_scalar_type(IR_I32), "an index");
    if (!is_literal || field_is_unknown(index) || !list->item || index->constant.u < list->length) return index;
    return field_refuse(c, index->where, "E_TYPE", "the index %lld is outside %s, which goes from 0 to %u",
                        (long long)index->constant.i, field_a(c, list), list->length - 1);
}

field_term *field_check_index(field_checker *c, field_term *list, const field_syntax *link) {
    const field_type *type = field_settle_alone(c, list)->type;
    field_term *index = check_place_in(c, type, link->first);
    if (type == &field_unknown || field_is_unknown(index)) return field_invalid(c, link->where);
    if (!type->item) return field_refuse(c, link->where, "E_TYPE", "%s cannot be indexed", field_a(c, type));
    source_span bracket = field_lex(link->where.file, field_span_end(link->first->where)).where;
    field_term *term =
        field_new_term(c, TERM_INDEX, type->item, source_join(list->where, bracket), (field_term *[]){list, index}, 2);
    term->sign = link;
    return term;
}

field_term *field_check_replacement(field_checker *c, const field_syntax *node) {
    field_term *array = field_check(c, node->first);
    const field_type *type = array->type;
    if (type == &field_unknown) return array;
    if (type->kind != FIELD_ARRAY)
        return field_refuse(c, array->where, "E_TYPE", "`[..` copies an array, but this is %s", field_a(c, type));
    field_terms operands = {0}, items = {0};
    VEC_PUSH(c->memory, &operands, array);
    for (const field_syntax *index = node->first->next; index; index = index->next->next) {
        VEC_PUSH(c->memory, &operands, check_place_in(c, type, index));
        VEC_PUSH(c->memory, &items, field_check(c, index->next));
        VEC_PUSH(c->memory, &operands, items.items[items.count - 1]);
    }
    if (field_any_unknown(operands.items, operands.count)) return field_invalid(c, node->where);
    // An array of literals takes its type from what goes into it.
    const field_type *item = type->item;
    VEC_EACH (given, items)
        if (field_becomes(item, (*given)->type)) item = (*given)->type;
    item = field_default_type(c, item, node->where);
    field_settle(c, array, field_array_type(c->memory, item, type->length, node->where, c->diags));
    for (size_t i = 2; i < operands.count; i += 2)
        operands.items[i] = field_coerce(c, operands.items[i], item, "the item");
    return field_new_term(c, TERM_REPLACE, array->type, node->where, operands.items, operands.count);
}
