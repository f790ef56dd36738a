// view.c: long arrays in memory. Loading an item copies only its loose scalars; the long arrays in it are views again.
#include "field/emit.h"

#define EACH_SCALAR_TYPE(scalar, tally)                        \
    for (ir_type scalar = IR_BOOL; scalar <= IR_F64; scalar++) \
        if ((tally).of_type[scalar])

static field_view *blank_view(field_emitter *e, const field_type *type) {
    field_spend(e, sizeof(field_view) / sizeof(ir_value *));
    field_view *view = NEW(e->memory, field_view);
    view->type = type;
    return view;
}

const field_view *field_new_view(field_emitter *e, const field_type *type) {
    field_spend(e, type->scalar_count);
    field_view *view = blank_view(e, type);
    field_tally tally = field_tally_of(type);
    EACH_SCALAR_TYPE (scalar, tally) view->arrays[scalar] = ir_local(e->b, scalar, tally.of_type[scalar]);
    return view;
}

const field_view *field_params_view(field_emitter *e, const field_type *type, uint32_t first) {
    field_view *view = blank_view(e, type);
    ir_array shape = {
        .space = IR_SPACE_PARAMS, .layout = ir_layout_of(type->scalar), .length = type->scalar_count, .index = first};
    view->arrays[type->scalar] = ir_array_new(e->b, shape);
    return view;
}

static const field_view *table_view(field_emitter *e, const field_type *type, ir_value *const *scalars) {
    field_spend(e, type->scalar_count);
    field_view *view = blank_view(e, type);
    field_tally tally = field_tally_of(type);
    ir_scalar *values = NEW_ARRAY(e->memory, ir_scalar, type->scalar_count);
    EACH_SCALAR_TYPE (scalar, tally) {
        uint32_t count = 0;
        for (uint32_t i = 0; i < type->scalar_count; i++)
            if (scalars[i]->type == scalar) values[count++] = scalars[i]->constant;
        view->arrays[scalar] = ir_table(e->b, scalar, values, count);
    }
    return view;
}

const field_view *field_view_in_place(field_emitter *e, const field_type *type, ir_value *const *scalars) {
    bool are_constants = true, are_params = type->scalar != IR_VOID;
    for (uint32_t i = 0; i < type->scalar_count; i++) {
        are_constants &= ir_is_const(scalars[i]);
        are_params &= scalars[i]->op == IR_PARAM && scalars[i]->index == scalars[0]->index + i;
    }
    if (are_params) return field_params_view(e, type, scalars[0]->index);
    return are_constants ? table_view(e, type, scalars) : NULL;
}

bool field_view_is_anchored(const field_view *view) {
    for (ir_type scalar = IR_BOOL; scalar <= IR_F64; scalar++)
        if (view->offsets[scalar] && !ir_is_const(view->offsets[scalar])) return false;
    return true;
}

bool field_view_is_constant(const field_view *view) {
    for (ir_type scalar = IR_BOOL; scalar <= IR_F64; scalar++)
        if (view->arrays[scalar] && view->arrays[scalar]->space != IR_SPACE_TABLE) return false;
    return field_view_is_anchored(view);
}

// Either may be NULL, for 0.
static ir_value *add_offsets(ir_builder *b, ir_value *offset, ir_value *more) {
    return offset && more ? ir_binary(b, IR_ADD, offset, more) : offset ? offset : more;
}

// Walks through the scalars of one item, or of a whole view, in order.
typedef struct {
    field_view start;
    uint32_t passed[IR_F64 + 1];
} cursor;

static cursor cursor_at(field_emitter *e, const field_view *view, ir_value *index) {
    cursor at = {.start = *view};
    field_tally item = field_tally_of(view->type->item);
    EACH_SCALAR_TYPE (scalar, item) {
        ir_value *skipped =
            item.of_type[scalar] == 1 ? index : ir_binary_int(e->b, IR_MUL, index, item.of_type[scalar]);
        at.start.offsets[scalar] = add_offsets(e->b, view->offsets[scalar], skipped);
    }
    return at;
}

// The place of the next scalar of that type; then passes `count` of them.
static ir_value *take_place(field_emitter *e, cursor *at, ir_type scalar, uint32_t count) {
    field_spend(e, 1);
    uint32_t passed = at->passed[scalar];
    at->passed[scalar] += count;
    ir_value *offset = at->start.offsets[scalar];
    return add_offsets(e->b, offset, passed || !offset ? ir_i32(e->b, passed) : NULL);
}

static ir_value *load_next(field_emitter *e, cursor *at, ir_type scalar) {
    const ir_array *array = at->start.arrays[scalar];
    ir_value *place = take_place(e, at, scalar, 1);
    if (array->space == IR_SPACE_TABLE && ir_is_const(place))
        return ir_const(e->b, scalar, array->table[place->constant.i]);
    return ir_load(e->b, array, place, 0);
}

static void store_next(field_emitter *e, cursor *at, ir_value *value) {
    ir_store(e->b, at->start.arrays[value->type], take_place(e, at, value->type, 1), value);
}

static const field_view *view_next(field_emitter *e, cursor *at, const field_type *type) {
    field_view *view = blank_view(e, type);
    field_tally tally = field_tally_of(type);
    EACH_SCALAR_TYPE (scalar, tally) {
        view->arrays[scalar] = at->start.arrays[scalar];
        view->offsets[scalar] = take_place(e, at, scalar, tally.of_type[scalar]);
    }
    return view;
}

static void load_scalars(field_emitter *e, cursor *at, const field_type *type, ir_value **scalars) {
    const ir_type *types = field_scalar_types(e, type);
    for (uint32_t i = 0; i < type->scalar_count; i++) scalars[i] = load_next(e, at, types[i]);
}

static field_value load_value(field_emitter *e, cursor *at, const field_type *type) {
    if (field_is_long_array(type)) return field_view_value(e, view_next(e, at, type));
    if (field_tally_of(type).long_arrays) {
        field_value *members = NEW_ARRAY(e->memory, field_value, type->length);
        for (uint32_t i = 0; i < type->length; i++) members[i] = load_value(e, at, type->members[i].type);
        return field_compose(e, type, members, type->length);
    }
    ir_value **scalars = field_new_scalars(e, type->scalar_count);
    load_scalars(e, at, type, scalars);
    return (field_value){.type = type, .scalars = scalars};
}

static void store_value(field_emitter *e, cursor *at, field_value value) {
    const field_type *type = value.type;
    if (field_is_long_array(type))
        field_copy_view(e, view_next(e, at, type), value.views[0]);
    else if (field_tally_of(type).long_arrays)
        for (uint32_t i = 0; i < type->length; i++) store_value(e, at, field_member_value(value, &type->members[i]));
    else
        for (uint32_t i = 0; i < type->scalar_count; i++) store_next(e, at, value.scalars[i]);
}

field_value field_load_item(field_emitter *e, const field_view *view, ir_value *index) {
    cursor at = cursor_at(e, view, index);
    return load_value(e, &at, view->type->item);
}

void field_store_item(field_emitter *e, const field_view *view, ir_value *index, field_value item) {
    cursor at = cursor_at(e, view, index);
    store_value(e, &at, item);
}

void field_load_all(field_emitter *e, const field_view *view, ir_value **scalars) {
    load_scalars(e, &(cursor){.start = *view}, view->type, scalars);
}

void field_store_all(field_emitter *e, const field_view *view, ir_value *const *scalars) {
    cursor at = {.start = *view};
    for (uint32_t i = 0; i < view->type->scalar_count; i++) store_next(e, &at, scalars[i]);
}

field_value field_view_value(field_emitter *e, const field_view *view) {
    if (!field_is_long_array(view->type)) return load_value(e, &(cursor){.start = *view}, view->type);
    return (field_value){.type = view->type, .views = COPY_ARRAY(e->memory, const field_view *, &view, 1)};
}

static ir_value *load_in_loop(ir_builder *b, const field_view *view, ir_type scalar, ir_region loop) {
    return ir_load(b, view->arrays[scalar], add_offsets(b, view->offsets[scalar], ir_region_index(loop)), 0);
}

void field_copy_view(field_emitter *e, const field_view *to, const field_view *from) {
    field_spend(e, 1);
    field_tally tally = field_tally_of(to->type);
    EACH_SCALAR_TYPE (scalar, tally) {
        ir_region loop = ir_begin_loop(e->b, ir_i32(e->b, tally.of_type[scalar]));
        ir_value *value = load_in_loop(e->b, from, scalar, loop);
        ir_store(e->b, to->arrays[scalar], add_offsets(e->b, to->offsets[scalar], ir_region_index(loop)), value);
        ir_end(e->b, loop);
    }
}

const field_view *field_clone_view(field_emitter *e, const field_view *view) {
    const field_view *clone = field_new_view(e, view->type);
    field_copy_view(e, clone, view);
    return clone;
}

ir_value *field_views_equal(field_emitter *e, const field_view *a, const field_view *b) {
    field_spend(e, 1);
    field_tally tally = field_tally_of(a->type);
    ir_value *equal = ir_bool(e->b, true);
    EACH_SCALAR_TYPE (scalar, tally) {
        ir_region loop = ir_begin_loop(e->b, ir_i32(e->b, tally.of_type[scalar]));
        ir_value *so_far = ir_carry(e->b, loop, equal);
        ir_value *x = load_in_loop(e->b, a, scalar, loop), *y = load_in_loop(e->b, b, scalar, loop);
        ir_yield(e->b, ir_binary(e->b, IR_AND, so_far, field_scalars_equal(e->b, x, y)));
        equal = ir_end(e->b, loop)[0];
    }
    return equal;
}
