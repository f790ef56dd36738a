// emit_field.c: the builtins that need a kernel: ports, positions, lanes, time and the viewer. Functions have been
// inlined by now, so this is where the mode and the capabilities are checked.
#include "field/emit.h"

static const field_port *port_of(const field_emitter *e, uint32_t port) { return &e->draft->kernel->ports.items[port]; }

static bool check_emit(field_emitter *e, source_span where) {
    const ir_kernel *code = e->draft->code;
    if (code->mode != IR_MODE_SCATTER) return field_refuse_here(e, where, "E_MODE", "`emit` stands only in a scatter");
    bool shows_order =
        code->combine == IR_COMBINE_LAST
        || (code->combine == IR_COMBINE_SUM && field_has_floats(port_of(e, code->target)->shape.element));
    return !shows_order
           || field_refuse_here(
               e, where, "E_MODE",
               "`emit` needs `min`, `max` or a `sum` without floats, where the order of pairs cannot show");
}

static bool check_mode(field_emitter *e, const field_term *term, const field_value *arguments) {
    const ir_kernel *code = e->draft->code;
    const char *name = field_builtins[term->builtin].name;
    switch (term->builtin) {
    case BUILTIN_LANE:
    case BUILTIN_EXCHANGE:
        return code->mode == IR_MODE_GROUP
               || field_refuse_here(e, term->where, "E_MODE", "`%s` stands only in a `group` kernel", name);
    case BUILTIN_EMIT: return check_emit(e, term->where);
    case BUILTIN_PUT: {
        const field_port *port = port_of(e, arguments->port);
        return port->kind == IR_PORT_MEMORY
               || field_refuse_here(e, term->where, "E_MODE",
                                    "`put` writes only to a scan's memory, and `%s` is an input", port->name);
    }
    case BUILTIN_SAMPLE: {
        const field_port *port = port_of(e, arguments->port);
        if (port->shape.axes == code->axes) return true;
        field_refuse_here(e, term->where, "E_TYPE", "`sample` needs the shape that is walked, %s, but `%s` is %s",
                          field_axes_name(code->axes), port->name, field_shape_text(e->memory, &port->shape));
        return diag_hint(e->compiler->diags, "read it with `at`");
    }
    default: return true;
    }
}

static bool check_allowed(field_emitter *e, const field_term *term, const field_value *arguments) {
    const field_builtin_info *info = &field_builtins[term->builtin];
    if (!e->draft)
        return field_refuse_here(e, term->where, "E_MODE", "a constant expression cannot call `%s`", info->name);
    if (info->needs == NEEDS_ELEMENT && e->outside)
        return field_refuse_here(e, term->where, "E_MODE", "`%s` cannot stand in %s, which runs for no one element",
                                 info->name, e->outside);
    if (!e->draft->has_capability[info->capability]) {
        const char *capability = field_capability_names[info->capability];
        field_refuse_here(e, term->where, "E_CAPABILITY", "`%s` needs the capability `%s`", info->name, capability);
        diag_hint(e->compiler->diags, "add `%s;` to `requires`", capability);
    }
    return check_mode(e, term, arguments);
}

ir_value *field_read(ir_builder *b, const field_shape *shape, uint32_t port, uint32_t part,
                     ir_value *const *coordinates) {
    ir_storage storage = shape->layout.parts[part].storage;
    ir_value read = {.op = IR_READ, .type = ir_storages[storage].stored, .index = port, .part = part};
    return ir_decode(b, storage, ir_emit(b, read, coordinates, shape->axes));
}

ir_value *field_count(ir_builder *b, const field_shape *shape, uint32_t port) {
    ir_value *count = ir_query(b, IR_EXTENT, IR_I32, port, 0);
    for (uint32_t axis = 1; axis < shape->axes; axis++)
        count = ir_binary(b, IR_MUL, count, ir_query(b, IR_EXTENT, IR_I32, port, axis));
    return count;
}

static ir_value **read_element(field_emitter *e, uint32_t port, ir_value *const *coordinates) {
    const field_shape *shape = &port_of(e, port)->shape;
    ir_value **scalars = field_new_scalars(e, shape->layout.count);
    for (uint32_t part = 0; part < shape->layout.count; part++)
        scalars[part] = field_read(e->b, shape, port, part, coordinates);
    return scalars;
}

// What is past an Int stays outside every field. A NaN is 0 to a read, and outside to a write.
static ir_value *coordinate_of(ir_builder *b, ir_value *x, bool is_write) {
    if (x->type == IR_I64) x = ir_binary_int(b, IR_MIN, ir_binary_int(b, IR_MAX, x, -1), INT32_MAX);
    if (!ir_is_float(x->type)) return ir_convert(b, IR_I32, x);
    if (is_write) x = ir_binary_int(b, IR_FMAX, x, -1);
    return ir_convert(b, IR_I32, ir_unary(b, IR_FLOOR, x));
}

// A list of the address's coordinates, with room for `more`.
static ir_value **coordinates_of(field_emitter *e, field_value address, bool is_write, size_t more) {
    ir_value **list = field_new_scalars(e, address.type->scalar_count + more);
    for (uint32_t axis = 0; axis < address.type->scalar_count; axis++)
        list[axis] = coordinate_of(e->b, address.scalars[axis], is_write);
    return list;
}

// Unlike a read's, this coordinate is outside for a NaN, and is the address itself as far as an Int goes.
static ir_value *strict_coordinate(ir_builder *b, ir_value *x) {
    if (x->type == IR_I64) x = field_clamp(b, x, ir_i64(b, INT32_MIN), ir_i64(b, INT32_MAX));
    if (ir_is_float(x->type)) x = ir_unary(b, IR_FLOOR, ir_binary_int(b, IR_FMAX, x, INT32_MIN));
    return ir_convert(b, IR_I32, x);
}

static ir_value *is_outside(field_emitter *e, uint32_t port, field_value address, ir_value **coordinates) {
    ir_value *outside = NULL;
    for (uint32_t axis = 0; axis < address.type->scalar_count; axis++) {
        coordinates[axis] = strict_coordinate(e->b, address.scalars[axis]);
        ir_value *beyond = ir_binary(e->b, IR_ULE, ir_query(e->b, IR_EXTENT, IR_I32, port, axis), coordinates[axis]);
        outside = outside ? ir_binary(e->b, IR_OR, outside, beyond) : beyond;
    }
    return outside;
}

static ir_value **emit_at(field_emitter *e, uint32_t port, field_value address) {
    return read_element(e, port, coordinates_of(e, address, false, 0));
}

static ir_value **emit_at_or(field_emitter *e, uint32_t port, field_value address, field_value otherwise) {
    ir_value *coordinates[IR_MAX_AXES], *outside = is_outside(e, port, address, coordinates);
    ir_value **scalars = emit_at(e, port, address), *const *others = field_flatten(e, otherwise);
    for (uint32_t i = 0; i < otherwise.type->scalar_count; i++)
        scalars[i] = ir_select(e->b, outside, others[i], scalars[i]);
    return scalars;
}

static ir_value **emit_at_checked(field_emitter *e, source_span where, uint32_t port, field_value address) {
    ir_builder *b = e->b;
    uint32_t axes = address.type->scalar_count;
    ir_value *shown[IR_MAX_AXES] = {0}, *outside = is_outside(e, port, address, shown);
    if (axes == 3) {
        ir_value *high = ir_binary_int(b, IR_SHL, ir_convert(b, IR_I64, shown[1]), 32);
        shown[0] = ir_binary(b, IR_OR, high, ir_cast(b, IR_ZERO_EXTEND, IR_I64, shown[0]));
        shown[1] = ir_convert(b, IR_I64, shown[2]);
    }
    const char *form = axes == 1 ? "{0}" : axes == 2 ? "({0}, {1})" : "({L}, {H}, {1})";
    const char *message = text_format(b->memory, "address %s is outside %s", form, port_of(e, port)->name);
    ir_check(b, outside, (ir_site){message, NULL, where}, shown[0], shown[1]);
    return emit_at(e, port, address);
}

static ir_value **emit_at_wrap(field_emitter *e, uint32_t port, field_value address) {
    ir_builder *b = e->b;
    ir_value **coordinates = field_new_scalars(e, address.type->scalar_count);
    for (uint32_t axis = 0; axis < address.type->scalar_count; axis++) {
        ir_value *x = address.scalars[axis];
        if (ir_is_float(x->type)) x = coordinate_of(b, x, false);
        ir_value *side = ir_convert(b, x->type, ir_query(b, IR_EXTENT, IR_I32, port, axis));
        coordinates[axis] = ir_convert(b, IR_I32, field_floored_remainder(b, ir_binary(b, IR_REM, x, side), side));
    }
    return read_element(e, port, coordinates);
}

// COORD, DOMAIN or EXTENT on each axis, as scalars of `type`.
static field_value query_axes(field_emitter *e, ir_op op, uint32_t port, const field_type *type) {
    ir_value **scalars = field_new_scalars(e, type->scalar_count);
    for (uint32_t axis = 0; axis < type->scalar_count; axis++) {
        ir_value *side = op == IR_EXTENT ? ir_query(e->b, op, IR_I32, port, axis) : ir_query(e->b, op, IR_I32, axis, 0);
        scalars[axis] = ir_convert(e->b, type->scalar, side);
    }
    return (field_value){.type = type, .scalars = scalars};
}

static ir_value **emit_sample(field_emitter *e, uint32_t port) {
    e->draft->is_sampled[port] = true;
    return read_element(e, port, query_axes(e, IR_COORD, 0, field_vector_type(IR_I32, e->draft->code->axes)).scalars);
}

typedef struct {
    uint32_t port;
    ir_value *sides[IR_MAX_AXES][2], *weights[IR_MAX_AXES], *corner[IR_MAX_AXES];
} blend;

// Blends along the first `axes` axes, x first, where `corner` is on the others.
static ir_value **blend_axes(field_emitter *e, blend *around, uint32_t axes) {
    if (!axes) return read_element(e, around->port, around->corner);
    ir_value **ends[2];
    for (int side = 0; side < 2; side++) {
        around->corner[axes - 1] = around->sides[axes - 1][side];
        ends[side] = blend_axes(e, around, axes - 1);
    }
    for (uint32_t i = 0; i < port_of(e, around->port)->shape.layout.count; i++)
        ends[0][i] =
            field_mix(e->b, ends[0][i], ends[1][i], ir_convert(e->b, ends[0][i]->type, around->weights[axes - 1]));
    return ends[0];
}

static ir_value **emit_at_linear(field_emitter *e, uint32_t port, field_value point) {
    ir_builder *b = e->b;
    ir_type type = point.type->scalar;
    blend around = {.port = port};
    for (uint32_t axis = 0; axis < point.type->scalar_count; axis++) {
        ir_value *last = ir_convert(b, type, ir_binary_int(b, IR_SUB, ir_query(b, IR_EXTENT, IR_I32, port, axis), 1));
        ir_value *centred = ir_binary(b, IR_FSUB, point.scalars[axis], ir_real(b, type, 0.5));
        ir_value *q = field_clamp(b, centred, ir_int(b, type, 0), last), *low = ir_unary(b, IR_FLOOR, q);
        around.weights[axis] = ir_binary(b, IR_FSUB, q, low);
        around.sides[axis][0] = ir_convert(b, IR_I32, low);
        around.sides[axis][1] =
            ir_binary_int(b, IR_ADD, ir_binary_int(b, IR_MIN, around.sides[axis][0], INT32_MAX - 1), 1);
    }
    return blend_axes(e, &around, point.type->scalar_count);
}

static void emit_put(field_emitter *e, source_span where, uint32_t port, field_value address, field_value value) {
    const field_shape *shape = &port_of(e, port)->shape;
    ir_value **operands = coordinates_of(e, address, true, shape->layout.count);
    ir_value *const *scalars = field_flatten(e, value);
    for (uint32_t i = 0; i < shape->layout.count; i++)
        operands[shape->axes + i] = ir_encode(e->b, where, shape->layout.parts[i].storage, scalars[i]);
    ir_emit(e->b, (ir_value){.op = IR_PUT, .index = port, .where = where}, operands, shape->axes + shape->layout.count);
}

static bool check_pair(field_emitter *e, const field_type *pair, const field_port *target, source_span where) {
    const field_shape *shape = &target->shape;
    const char *element = field_a_type(e->memory, shape->element);
    if (pair->kind != FIELD_STRUCT || pair->length != 2)
        return field_refuse_here(e, where, "E_TYPE",
                                 "a scatter's pair is a struct of two fields, an address and then %s, but this is %s",
                                 element, field_a_type(e->memory, pair));
    const field_member *address = &pair->members[0], *value = &pair->members[1];
    bool is_address = shape->axes == 1 ? address->type == field_scalar_type(IR_I32)
                                       : address->type->kind == FIELD_VECTOR && address->type->length == shape->axes;
    if (!is_address)
        return field_refuse_here(
            e, where, "E_TYPE", "`%s` comes first in the pair, so it must be an address in `%s`, %s, but it is %s",
            address->name, target->name,
            field_a_type(e->memory, field_vector_type(shape->axes == 1 ? IR_I32 : IR_F32, shape->axes)),
            field_a_type(e->memory, address->type));
    return field_types_equal(value->type, shape->element)
           || field_refuse_here(e, where, "E_TYPE", "`%s` must be an element of `%s`, %s, but it is %s", value->name,
                                target->name, element, field_a_type(e->memory, value->type));
}

void field_emit_pair(field_emitter *e, field_value pair, source_span where) {
    const field_port *target = port_of(e, e->draft->code->target);
    if (!check_pair(e, pair.type, target, where)) return;
    uint32_t axes = target->shape.axes, count = target->shape.layout.count;
    ir_value **operands = coordinates_of(e, field_member_value(pair, &pair.type->members[0]), true, count);
    ir_value *const *scalars = field_flatten(e, field_member_value(pair, &pair.type->members[1]));
    for (uint32_t i = 0; i < count; i++) operands[axes + i] = scalars[i];
    ir_emit(e->b, (ir_value){.op = IR_EMIT, .where = where}, operands, axes + count);
}

static ir_value **emit_exchange(field_emitter *e, source_span where, field_value value, ir_value *lane) {
    uint32_t size = e->draft->code->group[0];
    ir_value *inside = size & (size - 1)
                           ? field_floored_remainder(e->b, ir_binary_int(e->b, IR_REM, lane, size), ir_i32(e->b, size))
                           : ir_binary_int(e->b, IR_AND, lane, size - 1);
    return ir_exchange(e->b, where, inside, field_flatten(e, value), value.type->scalar_count);
}

// Each ambient scalar that a kernel uses becomes one more param.
static ir_value *ambient_scalar(field_emitter *e, field_ambient which, ir_type type) {
    field_kernel *kernel = e->draft->kernel;
    ir_kernel *code = e->draft->code;
    size_t place = 0, declared = code->params.count - kernel->ambient.count;
    while (place < kernel->ambient.count && kernel->ambient.items[place] != which) place++;
    if (place == kernel->ambient.count) {
        VEC_PUSH(e->compiler->memory, &kernel->ambient, which);
        VEC_PUSH(e->compiler->memory, &code->params, type);
    }
    return ir_query(e->b, IR_PARAM, type, (uint32_t)(declared + place), 0);
}

static field_value ambient_value(field_emitter *e, field_ambient first, const field_type *type) {
    ir_value **scalars = field_new_scalars(e, type->scalar_count);
    for (uint32_t i = 0; i < type->scalar_count; i++) scalars[i] = ambient_scalar(e, first + i, type->scalar);
    return (field_value){.type = type, .scalars = scalars};
}

// False for a number outside the set.
static field_value ambient_bit(field_emitter *e, field_ambient first, uint32_t words, ir_value *number) {
    ir_builder *b = e->b;
    ir_value *place = ir_binary_int(b, IR_USHR, number, 5), *word = ir_i32(b, 0);
    for (uint32_t i = 0; i < words; i++) {
        ir_value *is_this = ir_binary_int(b, IR_EQ, place, i);
        if (!ir_is_int(is_this, false)) word = ir_select(b, is_this, ambient_scalar(e, first + i, IR_I32), word);
    }
    return field_scalar_value(
        e, ir_binary_int(b, IR_NE, ir_binary_int(b, IR_AND, ir_binary(b, IR_USHR, word, number), 1), 0));
}

field_value field_emit_access(field_emitter *e, const field_term *term, const field_value *arguments) {
    const field_type *type = term->type;
    if (!check_allowed(e, term, arguments)) return field_zeros(e, type);
    switch (term->builtin) {
    case BUILTIN_AT:
    case BUILTIN_FETCH: return field_gather(e, type, emit_at(e, arguments->port, arguments[1]));
    case BUILTIN_AT_OR: return field_gather(e, type, emit_at_or(e, arguments->port, arguments[1], arguments[2]));
    case BUILTIN_AT_WRAP: return field_gather(e, type, emit_at_wrap(e, arguments->port, arguments[1]));
    case BUILTIN_AT_CHECKED:
        return field_gather(e, type, emit_at_checked(e, term->where, arguments->port, arguments[1]));
    case BUILTIN_SAMPLE: return field_gather(e, type, emit_sample(e, arguments->port));
    case BUILTIN_AT_LINEAR: return field_gather(e, type, emit_at_linear(e, arguments->port, arguments[1]));
    case BUILTIN_COUNT:
        return field_scalar_value(e, field_count(e->b, &port_of(e, arguments->port)->shape, arguments->port));
    case BUILTIN_SIZE:
    case BUILTIN_ISIZE: return query_axes(e, IR_EXTENT, arguments->port, type);
    case BUILTIN_PUT: emit_put(e, term->where, arguments->port, arguments[1], arguments[2]); return arguments[2];
    case BUILTIN_ELEMENT: return field_scalar_value(e, ir_query(e->b, IR_ELEMENT, IR_I32, 0, 0));
    case BUILTIN_COORD:
    case BUILTIN_ICOORD: return query_axes(e, IR_COORD, 0, type);
    case BUILTIN_DOMAIN:
    case BUILTIN_IDOMAIN: return query_axes(e, IR_DOMAIN, 0, type);
    case BUILTIN_LANE: return query_axes(e, IR_LANE, 0, type);
    case BUILTIN_EXCHANGE:
        return field_gather(e, type, emit_exchange(e, term->where, arguments[0], arguments[1].scalars[0]));
    case BUILTIN_EMIT:
        e->draft->code->emits = true;
        field_emit_pair(e, arguments[0], term->operands[0]->where);
        return (field_value){.type = type};
    case BUILTIN_TIME: return ambient_value(e, FIELD_TIME, type);
    case BUILTIN_FRAME: return ambient_value(e, FIELD_FRAME, type);
    case BUILTIN_PASS: return ambient_value(e, FIELD_PASS, type);
    case BUILTIN_RATE: return ambient_value(e, FIELD_RATE, type);
    case BUILTIN_WINDOW: return ambient_value(e, FIELD_WINDOW_X, type);
    case BUILTIN_SCALE: return ambient_value(e, FIELD_SCALE, type);
    case BUILTIN_POINTER: return ambient_value(e, FIELD_POINTER_X, type);
    case BUILTIN_POINTER_DOWN: return ambient_value(e, FIELD_POINTER_DOWN, type);
    case BUILTIN_WHEEL: return ambient_value(e, FIELD_WHEEL_X, type);
    case BUILTIN_BUTTON: return ambient_bit(e, FIELD_BUTTONS, 1, arguments->scalars[0]);
    case BUILTIN_KEY: return ambient_bit(e, FIELD_KEYS, FIELD_KEY_WORDS, arguments->scalars[0]);
    default: UNREACHABLE();
    }
}
