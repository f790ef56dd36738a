// value.c: values as loose scalars and views: putting them together and taking them apart.
#include "field/emit.h"

ir_value **field_new_scalars(field_emitter *e, size_t count) {
    field_spend(e, count);
    return NEW_ARRAY(e->memory, ir_value *, count);
}

ir_type *field_scalar_types(field_emitter *e, const field_type *type) {
    field_spend(e, type->scalar_count);
    ir_type *types = NEW_ARRAY(e->memory, ir_type, type->scalar_count);
    field_flatten_type(type, types);
    return types;
}

field_value field_scalar_value(field_emitter *e, ir_value *scalar) {
    ir_value **scalars = field_new_scalars(e, 1);
    scalars[0] = scalar;
    return (field_value){.type = field_scalar_type(scalar->type), .scalars = scalars};
}

field_value field_member_value(field_value whole, const field_member *member) {
    whole.type = member->type;
    // An empty list may be NULL, to which not even 0 may be added.
    if (member->before.loose) whole.scalars += member->before.loose;
    if (member->before.long_arrays) whole.views += member->before.long_arrays;
    return whole;
}

// For anything but a long array: its lists are those of its parts, one after another.
static field_value concatenate(field_emitter *e, const field_type *type, const field_value *parts, size_t count) {
    field_tally total = field_tally_of(type);
    ir_value **scalar = field_new_scalars(e, total.loose);
    field_spend(e, total.long_arrays);
    const field_view **view = NEW_ARRAY(e->memory, const field_view *, total.long_arrays);
    field_value whole = {.type = type, .scalars = scalar, .views = view};
    for (const field_value *part = parts; part < parts + count; part++) {
        field_tally tally = field_tally_of(part->type);
        for (uint32_t i = 0; i < tally.loose; i++) *scalar++ = part->scalars[i];
        for (uint32_t i = 0; i < tally.long_arrays; i++) *view++ = part->views[i];
    }
    return whole;
}

field_value field_gather(field_emitter *e, const field_type *type, ir_value *const *scalars) {
    if (!field_tally_of(type).long_arrays) return (field_value){.type = type, .scalars = scalars};
    if (type->kind == FIELD_STRUCT) {
        field_value *members = NEW_ARRAY(e->memory, field_value, type->length);
        for (uint32_t i = 0; i < type->length; i++)
            members[i] = field_gather(e, type->members[i].type, scalars + type->members[i].first);
        return concatenate(e, type, members, type->length);
    }
    const field_view *view = field_view_in_place(e, type, scalars);
    if (!view) field_store_all(e, view = field_new_view(e, type), scalars);
    return field_view_value(e, view);
}

static void flatten_into(field_emitter *e, field_value value, ir_value **scalars) {
    const field_type *type = value.type;
    if (!field_tally_of(type).long_arrays)
        for (uint32_t i = 0; i < type->scalar_count; i++) scalars[i] = value.scalars[i];
    else if (type->kind == FIELD_ARRAY)
        field_load_all(e, value.views[0], scalars);
    else
        for (const field_member *member = type->members; member < type->members + type->length; member++)
            flatten_into(e, field_member_value(value, member), scalars + member->first);
}

ir_value *const *field_flatten(field_emitter *e, field_value value) {
    ir_value **scalars = field_new_scalars(e, value.type->scalar_count);
    flatten_into(e, value, scalars);
    return scalars;
}

static field_value make_each_scalar(field_emitter *e, const field_type *type,
                                    ir_value *(*make)(ir_builder *, ir_type)) {
    const ir_type *types = field_scalar_types(e, type);
    ir_value **scalars = field_new_scalars(e, type->scalar_count);
    for (uint32_t i = 0; i < type->scalar_count; i++) scalars[i] = make(e->b, types[i]);
    return field_gather(e, type, scalars);
}

static ir_value *make_zero(ir_builder *b, ir_type type) { return ir_int(b, type, 0); }

field_value field_zeros(field_emitter *e, const field_type *type) { return make_each_scalar(e, type, make_zero); }

field_value field_argument(field_emitter *e, const field_type *type) { return make_each_scalar(e, type, ir_arg); }

void field_yield(field_emitter *e, field_value value) {
    ir_value *const *scalars = field_flatten(e, value);
    for (uint32_t i = 0; i < value.type->scalar_count; i++) ir_yield(e->b, scalars[i]);
}

static field_value select_item(field_emitter *e, field_value list, ir_value *index) {
    uint32_t size = list.type->item->scalar_count;
    ir_value **scalars = field_new_scalars(e, size);
    for (uint32_t k = 0; k < size; k++) scalars[k] = list.scalars[k];
    for (uint32_t i = 1; i < list.type->length; i++) {
        ir_value *is_this = ir_binary_int(e->b, IR_EQ, index, i);
        for (uint32_t k = 0; k < size; k++)
            scalars[k] = ir_select(e->b, is_this, list.scalars[i * size + k], scalars[k]);
    }
    return (field_value){.type = list.type->item, .scalars = scalars};
}

field_value field_item_value(field_emitter *e, field_value list, ir_value *index) {
    const field_type *item = list.type->item;
    if (field_is_long_array(list.type)) return field_load_item(e, list.views[0], index);
    if (ir_is_const(index))
        return (field_value){.type = item, .scalars = list.scalars + index->constant.i * item->scalar_count};
    const field_view *view = field_view_in_place(e, list.type, list.scalars);
    return view ? field_load_item(e, view, index) : select_item(e, list, index);
}

field_value field_replace_item(field_emitter *e, field_value array, ir_value *index, field_value item) {
    const field_type *type = array.type;
    if (field_is_long_array(type)) {
        field_store_item(e, array.views[0], index, item);
        return array;
    }
    uint32_t size = type->item->scalar_count;
    ir_value **scalars = field_new_scalars(e, type->scalar_count);
    for (uint32_t i = 0; i < type->length; i++) {
        ir_value *is_this = ir_binary_int(e->b, IR_EQ, index, i);
        for (uint32_t k = 0; k < size; k++)
            scalars[i * size + k] = ir_select(e->b, is_this, item.scalars[k], array.scalars[i * size + k]);
    }
    return (field_value){.type = type, .scalars = scalars};
}

static bool is_constant(field_value value) {
    field_tally tally = field_tally_of(value.type);
    for (uint32_t i = 0; i < tally.loose; i++)
        if (!ir_is_const(value.scalars[i])) return false;
    for (uint32_t i = 0; i < tally.long_arrays; i++)
        if (!field_view_is_constant(value.views[i])) return false;
    return true;
}

field_value field_compose(field_emitter *e, const field_type *type, const field_value *parts, size_t count) {
    if (!field_is_long_array(type)) return concatenate(e, type, parts, count);
    bool all_constant = true;
    for (size_t i = 0; i < count && all_constant; i++) all_constant = is_constant(parts[i]);
    if (all_constant) {
        ir_value **scalars = field_new_scalars(e, type->scalar_count);
        for (size_t i = 0; i < count; i++) flatten_into(e, parts[i], scalars + i * type->item->scalar_count);
        return field_gather(e, type, scalars);
    }
    const field_view *view = field_new_view(e, type);
    for (size_t i = 0; i < count; i++) field_store_item(e, view, ir_i32(e->b, (int64_t)i), parts[i]);
    return field_view_value(e, view);
}

field_value field_repeat(field_emitter *e, const field_type *type, field_value item) {
    // A table costs no time to fill, but is part of the code.
    if (!field_is_long_array(type) || (type->scalar_count <= FIELD_MAX_ARRAY_LENGTH && is_constant(item))) {
        ir_value *const *one = field_flatten(e, item);
        ir_value **scalars = field_new_scalars(e, type->scalar_count);
        for (uint32_t i = 0; i < type->scalar_count; i++) scalars[i] = one[i % item.type->scalar_count];
        return field_gather(e, type, scalars);
    }
    const field_view *view = field_new_view(e, type);
    ir_region loop = ir_begin_loop(e->b, ir_i32(e->b, type->length));
    field_store_item(e, view, ir_region_index(loop), item);
    ir_end(e->b, loop);
    return field_view_value(e, view);
}

static ir_value *both(ir_builder *b, ir_value *so_far, ir_value *next) {
    return so_far ? ir_binary(b, IR_AND, so_far, next) : next;
}

ir_value *field_equal(field_emitter *e, field_value a, field_value b) {
    field_tally tally = field_tally_of(a.type);
    ir_value *equal = NULL;
    for (uint32_t i = 0; i < tally.loose; i++)
        equal = both(e->b, equal, field_scalars_equal(e->b, a.scalars[i], b.scalars[i]));
    for (uint32_t i = 0; i < tally.long_arrays; i++)
        equal = both(e->b, equal, field_views_equal(e, a.views[i], b.views[i]));
    return equal;
}
