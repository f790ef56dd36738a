// domain.c: a node's `domain`. It is a small language of its own, in which every value is 1 to 4 Doubles.
#include "field/check.h"
#include "field/emit.h"
#include "field/placing.h"

#include <string.h>

enum { MOST = 4 };

// Of length 0 after an error.
typedef struct {
    uint32_t length;
    ir_value *at[MOST];
} doubles;

typedef struct {
    field_scene_builder *s;
    const field_placing *placing;
    const field_syntax *code;
    field_emitter *e;
} domain_builder;

static const doubles refused;

static doubles evaluate(const domain_builder *d, const field_syntax *node);

static doubles refuse(const domain_builder *d, source_span where, const char *code, const char *message) {
    diag_error(d->s->diags, where, code, "%s", message);
    return refused;
}

static doubles refuse_form(const domain_builder *d, source_span where) {
    return refuse(d, where, "E_MODE",
                  "a domain may use only numbers, constants, params, size, count, value, window, scale, vec2, vec3, "
                  "`+ - * / << >>`, div, mod, min, max, floor, ceil and components");
}

static doubles widen(const domain_builder *d, ir_value *const *scalars, uint32_t length) {
    doubles value = {.length = length};
    for (uint32_t i = 0; i < length; i++) value.at[i] = ir_convert(d->e->b, IR_F64, scalars[i]);
    return value;
}

static doubles evaluate_number(const domain_builder *d, const field_syntax *node) {
    field_literal literal;
    ir_scalar value;
    if (!field_read_number(d->e->memory, node, &literal, d->s->diags)
        || !field_literal_as(literal, IR_F64, node->where, &value, d->s->diags))
        return refused;
    return (doubles){1, {ir_const(d->e->b, IR_F64, value)}};
}

// The node's params hide the scene's. A fill's `value` is not one that its author declared.
static const field_param *find_param(const domain_builder *d, const field_syntax *node, bool *of_scene) {
    const field_param *param = d->placing->placed->scope ? field_find_param(d->placing, node->name) : NULL;
    *of_scene = !param;
    if (param) return param;
    field_definition *found =
        field_find_value(d->s->compiler, field_setting_site(d->s, d->placing).types, d->s->file, node->name);
    if (found && found->space == SPACE_CONSTANT) return field_resolve_constant(d->s->compiler, found);
    if (found && found->item->kind == ITEM_PARAM) return &d->s->scene->params.items[found->number];
    if (found || table_find(&d->placing->placed->ports_by_name[0], node->name, strlen(node->name)))
        refuse(d, node->where, "E_TYPE", "this is a field; the extent of one of the node's own inputs is `size(port)`");
    else
        field_refuse_unknown(d->s->compiler, d->s->file, SPACE_VALUE, "param", node->where,
                             (text_suggestion){.wanted = node->name});
    return NULL;
}

static doubles evaluate_param(const domain_builder *d, const field_syntax *node) {
    bool of_scene;
    const field_param *param = find_param(d, node, &of_scene);
    if (!param || param->type == &field_unknown) return refused;
    if (!field_is_numeric(param->type) || param->type->kind == FIELD_MATRIX)
        return refuse(d, node->where, "E_TYPE", "a param or a constant in a domain must be a number or a vector");
    return widen(d, field_param_value(d->e, param, of_scene).scalars, param->type->scalar_count);
}

static doubles combine(const domain_builder *d, source_span where, ir_op op, doubles x, doubles y) {
    if (!x.length || !y.length) return refused;
    if (x.length != y.length && x.length > 1 && y.length > 1)
        return refuse(d, where, "E_TYPE", "these vectors differ in length");
    doubles result = {.length = MAX(x.length, y.length)};
    for (uint32_t i = 0; i < result.length; i++)
        result.at[i] = ir_binary(d->e->b, op, x.at[i % x.length], y.at[i % y.length]);
    return result;
}

static doubles map(const domain_builder *d, ir_op op, doubles x) {
    for (uint32_t i = 0; i < x.length; i++) x.at[i] = ir_unary(d->e->b, op, x.at[i]);
    return x;
}

// A NaN unless the count is whole. One past the range of exponents scales as the end of that range does.
static ir_value *power_of_two(ir_builder *b, ir_value *count) {
    enum { BIAS = 1023, FRACTION_BITS = 52 };
    ir_value *exponent = field_clamp(b, ir_convert(b, IR_I64, count), ir_i64(b, 1 - BIAS), ir_i64(b, BIAS));
    ir_value *bits = ir_binary_int(b, IR_SHL, ir_binary_int(b, IR_ADD, exponent, BIAS), FRACTION_BITS);
    ir_value *is_whole = ir_binary(b, IR_FEQ, count, ir_unary(b, IR_FLOOR, count));
    return ir_select(b, is_whole, ir_cast(b, IR_BITCAST, IR_F64, bits), ir_const(b, IR_F64, ir_canonical_nan(IR_F64)));
}

static doubles shift(const domain_builder *d, doubles value, const field_syntax *link) {
    doubles scale = evaluate(d, link->first);
    for (uint32_t i = 0; i < scale.length; i++) scale.at[i] = power_of_two(d->e->b, scale.at[i]);
    return map(d, IR_FLOOR, combine(d, link->where, link->op == TOKEN_SHIFT_LEFT ? IR_FMUL : IR_FDIV, value, scale));
}

static doubles swizzle(const domain_builder *d, doubles vector, const field_syntax *link) {
    doubles picked = {0};
    for (const char *letter = link->name; vector.length && *letter; letter++) {
        uint32_t place = field_component_named(*letter);
        if (vector.length == 1 || place >= vector.length || picked.length == MOST)
            return refuse(d, link->where, "E_TYPE", "this value has no such component");
        picked.at[picked.length++] = vector.at[place];
    }
    return picked;
}

static doubles evaluate_link(const domain_builder *d, doubles value, const field_syntax *link) {
    switch (link->op) {
    case TOKEN_DOT: return swizzle(d, value, link);
    case TOKEN_PLUS: return combine(d, link->where, IR_FADD, value, evaluate(d, link->first));
    case TOKEN_MINUS: return combine(d, link->where, IR_FSUB, value, evaluate(d, link->first));
    case TOKEN_STAR: return combine(d, link->where, IR_FMUL, value, evaluate(d, link->first));
    case TOKEN_SLASH: return combine(d, link->where, IR_FDIV, value, evaluate(d, link->first));
    case TOKEN_SHIFT_LEFT:
    case TOKEN_SHIFT_RIGHT: return shift(d, value, link);
    default: return refuse_form(d, link->where);
    }
}

static doubles evaluate_vector(const domain_builder *d, const field_syntax *call) {
    uint32_t length = field_constructed_type(call->name)->length, count = 0;
    doubles vector = {.length = length};
    SYNTAX_EACH_CHILD (argument, call) {
        doubles part = evaluate(d, argument);
        if (!part.length) return refused;
        for (uint32_t i = 0; i < part.length; i++, count++)
            if (count < length) vector.at[count] = part.at[i];
    }
    if (count != 1 && count != length)
        return refuse(d, call->where, "E_TYPE", "this vector is given the wrong number of components");
    for (; count < length; count++) vector.at[count] = vector.at[0];
    return vector;
}

static doubles evaluate_pair(const domain_builder *d, const field_syntax *call) {
    doubles first = evaluate(d, call->first);
    return combine(d, call->where, strcmp(call->name, "min") ? IR_FMAX : IR_FMIN, first, evaluate(d, call->last));
}

static doubles evaluate_division(const domain_builder *d, const field_syntax *call) {
    doubles x = evaluate(d, call->first), y = evaluate(d, call->last);
    doubles quotient = map(d, IR_FLOOR, combine(d, call->where, IR_FDIV, x, y));
    if (!strcmp(call->name, "div")) return quotient;
    return combine(d, call->where, IR_FSUB, x, combine(d, call->where, IR_FMUL, y, quotient));
}

static doubles evaluate_rounding(const domain_builder *d, const field_syntax *call) {
    return map(d, strcmp(call->name, "floor") ? IR_CEIL : IR_FLOOR, evaluate(d, call->first));
}

static doubles evaluate_viewer(const domain_builder *d, const field_syntax *call) {
    bool is_window = !strcmp(call->name, "window");
    ir_value *scalars[] = {field_use_scene_value(d->e, IR_F32, is_window ? FIELD_WINDOW_X : FIELD_SCALE), NULL};
    if (is_window) scalars[1] = field_use_scene_value(d->e, IR_F32, FIELD_WINDOW_Y);
    return widen(d, scalars, is_window ? 2 : 1);
}

// The shape of the port that a call starts with, or NULL.
static const field_shape *find_port(const domain_builder *d, const field_syntax *call, uint32_t *port) {
    const field_syntax *name = call->first;
    if (name->kind != SYNTAX_NAME) {
        refuse(d, name->where, "E_WIRE", "a domain can look only at the node's own inputs, by their names");
        return NULL;
    }
    if (!field_find_port(d->s, d->placing, name->name, name->where, false, port)) return NULL;
    const field_shape *shape = &d->placing->node->ports[*port].shape;
    return field_is_refused(shape) ? NULL : shape;
}

static doubles evaluate_extent(const domain_builder *d, const field_syntax *call) {
    uint32_t port;
    const field_shape *shape = find_port(d, call, &port);
    if (!shape) return refused;
    if (!strcmp(call->name, "count")) return widen(d, (ir_value *[]){field_count(d->e->b, shape, port)}, 1);
    ir_value *sides[IR_MAX_AXES];
    for (uint32_t axis = 0; axis < shape->axes; axis++) sides[axis] = ir_query(d->e->b, IR_EXTENT, IR_I32, port, axis);
    return widen(d, sides, shape->axes);
}

static void note_read(const domain_builder *d, uint32_t port) {
    field_indices *reads = &d->placing->node->domain_reads;
    VEC_EACH (known, *reads)
        if (*known == port) return;
    VEC_PUSH(d->s->compiler->memory, reads, port);
}

// The element is given by its linear index, which is floored and clamped as an address is.
static doubles evaluate_element(const domain_builder *d, const field_syntax *call) {
    ir_builder *b = d->e->b;
    uint32_t port;
    const field_shape *shape = find_port(d, call, &port);
    doubles index = call->count > 1 ? evaluate(d, call->last) : (doubles){1, {ir_int(b, IR_F64, 0)}};
    if (!shape || !index.length) return refused;
    if (index.length > 1)
        return refuse(d, call->last->where, "E_TYPE", "`value` takes an element's linear index, not a vector");
    note_read(d, port);
    ir_value *wanted = ir_binary_int(b, IR_MAX, ir_convert(b, IR_I32, index.at[0]), 0);
    ir_value *rest = ir_binary(b, IR_MIN, wanted, ir_binary_int(b, IR_SUB, field_count(b, shape, port), 1));
    ir_value *coordinates[IR_MAX_AXES];
    for (uint32_t axis = 0; axis < shape->axes; axis++) {
        ir_value *side = ir_query(b, IR_EXTENT, IR_I32, port, axis);
        coordinates[axis] = ir_binary(b, IR_REM, rest, side);
        rest = ir_binary(b, IR_DIV, rest, side);
    }
    return widen(d, (ir_value *[]){field_read(b, shape, port, 0, coordinates)}, 1);
}

static doubles evaluate_call(const domain_builder *d, const field_syntax *call) {
    static const struct {
        const char *name;
        uint32_t fewest, most;
        doubles (*evaluate)(const domain_builder *, const field_syntax *);
    } functions[] = {
        {"vec2", 1, 2, evaluate_vector},   {"vec3", 1, 3, evaluate_vector},    {"min", 2, 2, evaluate_pair},
        {"max", 2, 2, evaluate_pair},      {"floor", 1, 1, evaluate_rounding}, {"ceil", 1, 1, evaluate_rounding},
        {"window", 0, 0, evaluate_viewer}, {"scale", 0, 0, evaluate_viewer},   {"size", 1, 1, evaluate_extent},
        {"count", 1, 1, evaluate_extent},  {"value", 1, 2, evaluate_element},  {"div", 2, 2, evaluate_division},
        {"mod", 2, 2, evaluate_division},
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (strcmp(functions[i].name, call->name) != 0) continue;
        if (call->count >= functions[i].fewest && call->count <= functions[i].most)
            return functions[i].evaluate(d, call);
        return refuse(d, call->where, "E_TYPE",
                      text_format(d->e->memory, "`%s` is given the wrong number of arguments", call->name));
    }
    return refuse_form(d, call->where);
}

static doubles evaluate(const domain_builder *d, const field_syntax *node) {
    field_spend(d->e, 1);
    if (field_is_number(node)) return evaluate_number(d, node);
    if (node->kind == SYNTAX_NAME) return evaluate_param(d, node);
    if (node->kind == SYNTAX_CALL) return evaluate_call(d, node);
    if (node->kind == SYNTAX_UNARY && node->op == TOKEN_MINUS) return map(d, IR_FNEG, evaluate(d, node->first));
    if (node->kind != SYNTAX_CHAIN) return refuse_form(d, node->where);
    doubles value = evaluate(d, node->first);
    for (const field_syntax *link = node->first->next; link; link = link->next) value = evaluate_link(d, value, link);
    return value;
}

static void build_domain(field_emitter *e, const void *context) {
    const domain_builder *d = context;
    doubles sides = evaluate(d, d->code);
    uint32_t axes = d->placing->placed->axes;
    for (uint32_t axis = 0; axis < sides.length; axis++) ir_yield(e->b, sides.at[axis]);
    if (!sides.length || axes == FIELD_AXES_UNKNOWN || sides.length == axes) return;
    diag_error(d->s->diags, d->code->where, "E_WIRE", "node `%s` walks %s, but this domain has %u side%s",
               d->placing->node->name, field_axes_name(axes), sides.length, sides.length == 1 ? "" : "s");
    diag_hint(d->s->diags, "write it as `%s`", field_domain_example(axes));
}

void field_set_domain(field_scene_builder *s, field_placing *placing, const field_syntax *code) {
    field_formula *domain = &placing->node->domain;
    field_emitter e = {.compiler = s->compiler, .where = code->where, .uses = &domain->uses};
    domain->where = code->where;
    domain->function = field_emit_function(&e, build_domain, &(domain_builder){s, placing, code, &e});
}
