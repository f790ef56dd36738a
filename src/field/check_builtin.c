// check_builtin.c: finds what a call names, and checks the types of builtins. Whether one may run where it is called
// is decided after inlining, in emit_field.c.
#include "field/check.h"

#include <string.h>

#define AS_NAME(id, name) name,
const char *const field_capability_names[] = {FIELD_CAPABILITIES(AS_NAME)};

#define AS_INFO(id, name, arity, rule, needs, capability) \
    {name, arity, RULE_##rule, NEEDS_##needs, CAPABILITY_##capability},
const field_builtin_info field_builtins[] = {FIELD_BUILTINS(AS_INFO)};

enum { MOST_ARGUMENTS = 3 };

field_builtin field_builtin_named(const char *name) {
    field_builtin builtin = 0;
    while (builtin < BUILTIN_NONE && strcmp(field_builtins[builtin].name, name) != 0) builtin++;
    return builtin;
}

bool field_check_arity(field_checker *c, const field_syntax *call, uint32_t arity) {
    return call->count == arity
           || diag_error(c->diags, call->where, "E_TYPE", "`%s` takes %u argument%s, not %u", call->name, arity,
                         arity == 1 ? "" : "s", call->count);
}

field_term *field_refuse_arguments(field_checker *c, const field_syntax *call) {
    SYNTAX_EACH_CHILD (argument, call)
        if (argument->kind != SYNTAX_NAME) field_check(c, argument); // a name might be a field's
    return field_invalid(c, call->where);
}

static const char *wanted_by(field_rule rule, const field_type *type, uint32_t position) {
    bool is_float = ir_is_float(type->scalar), is_integer = ir_is_integer(type->scalar);
    bool is_scalar = type->kind == FIELD_SCALAR, is_flat = type->kind <= FIELD_VECTOR;
    switch (rule) {
    case RULE_FROM_BITS:
    case RULE_INTEGERS: return is_integer && is_flat ? NULL : "integers or their vectors";
    case RULE_NUMBERS: return (is_integer || is_float) && is_flat ? NULL : "numbers or vectors";
    case RULE_FLOAT_TEST: return is_float && is_scalar ? NULL : "a Float or a Double";
    case RULE_INTEGER_TEST: return is_integer && is_scalar ? NULL : "Ints or Longs";
    case RULE_CROSS: return is_float && is_flat && type->length == 3 ? NULL : "Vec3s or DVec3s";
    case RULE_MATRIX:
    case RULE_DETERMINANT: return type->kind == FIELD_MATRIX ? NULL : "a matrix";
    default:
        if (rule == RULE_REFRACT && position == 2 && !is_scalar) return "a scalar as its last argument";
        return is_float && is_flat ? NULL : "floats or their vectors";
    }
}

static ir_type twin_of(ir_type scalar) {
    static const ir_type twins[] = {[IR_I32] = IR_F32, [IR_I64] = IR_F64, [IR_F32] = IR_I32, [IR_F64] = IR_I64};
    return twins[scalar];
}

// Checks the arguments of a math builtin, and gives the type of its result.
static const field_type *check_math(field_checker *c, const field_syntax *call, field_rule rule,
                                    field_term **arguments) {
    uint32_t count = 0;
    const field_syntax *argument = call->first;
    do {
        arguments[count++] = field_check(c, argument);
    } while ((argument = argument->next));
    if (field_any_unknown(arguments, count)) return &field_unknown;
    bool takes_integers =
        rule == RULE_INTEGERS || rule == RULE_NUMBERS || rule == RULE_INTEGER_TEST || rule == RULE_FROM_BITS;
    field_settle_operands(c, arguments, count, !takes_integers);
    const field_type *widest = arguments[0]->type;
    for (uint32_t i = 0; i < count; i++) {
        const field_type *type = arguments[i]->type;
        const char *wanted = wanted_by(rule, type, i);
        bool is_alike = type->scalar == widest->scalar && (type == widest || !type->length || !widest->length);
        if (wanted)
            field_refuse(c, arguments[i]->where, "E_TYPE", "`%s` takes %s, not %s", call->name, wanted,
                         field_a(c, type));
        else if (!is_alike)
            field_refuse(c, arguments[i]->where, "E_TYPE", "`%s` is given %s and %s", call->name, field_a(c, widest),
                         field_a(c, type));
        if (wanted || !is_alike) {
            if (i || !takes_integers) field_hint_conversion(c, arguments[i], i ? widest : field_scalar_type(IR_F32));
            return &field_unknown;
        }
        if (type->length) widest = type;
    }
    if (rule == RULE_FLOAT_TEST || rule == RULE_INTEGER_TEST) return field_scalar_type(IR_BOOL);
    if (rule == RULE_BITS || rule == RULE_FROM_BITS) return field_with_scalar(widest, twin_of(widest->scalar));
    return rule == RULE_MEASURE || rule == RULE_DETERMINANT ? field_scalar_type(widest->scalar) : widest;
}

// Rows are counted by an Int, unless the context asks for a float as it would of a literal.
static const field_type *size_type(uint32_t axes) {
    return axes == 1 ? &field_open_integer : field_vector_type(IR_F32, axes);
}

static field_term *check_address(field_checker *c, const field_syntax *node, const field_shape *shape,
                                 bool is_blended) {
    field_term *address = field_check(c, node);
    if (field_is_refused(shape) || field_is_unknown(address)) return field_invalid(c, node->where);
    field_settle(c, address, field_scalar_type(is_blended ? IR_F32 : IR_I32));
    const field_type *type = field_settle_alone(c, address)->type;
    bool suits = is_blended ? ir_is_float(type->scalar) : shape->axes > 1 || type->scalar == IR_I32;
    if (suits && type->kind <= FIELD_VECTOR && type->scalar_count == shape->axes) return address;
    const field_type *usual = field_vector_type(is_blended || shape->axes > 1 ? IR_F32 : IR_I32, shape->axes);
    return field_coerce(c, address, usual,
                        text_format(c->memory, "an address in %s", field_shape_text(c->memory, shape)));
}

static const field_type *check_access(field_checker *c, const field_syntax *call, field_builtin builtin,
                                      field_term **arguments) {
    field_shape shape;
    arguments[0] = field_check_field(c, call->first, &shape);
    if (call->count > 1) arguments[1] = check_address(c, call->first->next, &shape, builtin == BUILTIN_AT_LINEAR);
    if (call->count > 2)
        arguments[2] = field_check_as(c, call->last, shape.element,
                                      builtin == BUILTIN_PUT ? "the value to put" : "the value for outside");
    if (builtin == BUILTIN_COUNT) return field_scalar_type(IR_I32);
    if (field_is_refused(&shape)) return &field_unknown;
    if (builtin == BUILTIN_SIZE) return size_type(shape.axes);
    if (builtin == BUILTIN_ISIZE) return field_vector_type(IR_I32, shape.axes);
    field_tally tally = field_tally_of(shape.element);
    if (builtin != BUILTIN_AT_LINEAR || tally.of_type[IR_F32] + tally.of_type[IR_F64] == shape.element->scalar_count)
        return shape.element;
    return field_refuse(c, call->first->where, "E_TYPE", "`at_linear` blends only floats, and %s has other scalars",
                        field_a(c, shape.element))
        ->type;
}

static const field_type *check_place(field_checker *c, const field_syntax *call, field_builtin builtin) {
    uint32_t axes = c->site.axes;
    if (axes == FIELD_AXES_UNKNOWN) return &field_unknown;
    if (axes == FIELD_AXES_NONE)
        return field_refuse(c, call->where, "E_MODE", "a constant expression cannot call `%s`", call->name)->type;
    if (builtin == BUILTIN_DOMAIN) return size_type(axes);
    if (builtin == BUILTIN_IDOMAIN || axes > 1)
        return field_vector_type(builtin == BUILTIN_COORD ? IR_F32 : IR_I32, axes);
    field_refuse(c, call->where, "E_MODE", "`%s` is a position in a grid or a volume, but this kernel walks rows",
                 call->name);
    diag_hint(c->diags, "write element()");
    return &field_unknown;
}

static const field_type *check_own(field_checker *c, const field_syntax *call, field_builtin builtin,
                                   field_term **arguments) {
    const field_type *integer = field_scalar_type(IR_I32);
    switch (builtin) {
    case BUILTIN_INDEX:
        if (c->site.has_index) return integer;
        field_refuse(
            c, call->where, "E_MODE",
            "`index` stands only in the body of a loop, an `each` or a scan, and does not reach into functions");
        diag_hint(c->diags, "pass it as an argument, or write element() for the element's number");
        return integer;
    case BUILTIN_COORD:
    case BUILTIN_ICOORD:
    case BUILTIN_DOMAIN:
    case BUILTIN_IDOMAIN: return check_place(c, call, builtin);
    case BUILTIN_EXCHANGE:
    case BUILTIN_EMIT:
        arguments[0] = field_settle_alone(c, field_check(c, call->first));
        if (builtin == BUILTIN_EMIT) return &field_no_value;
        arguments[1] = field_check_as(c, call->last, integer, "a lane");
        return arguments[0]->type;
    case BUILTIN_BUTTON:
    case BUILTIN_KEY:
        arguments[0] = field_check_as(c, call->first, integer, "the code");
        return field_scalar_type(IR_BOOL);
    case BUILTIN_POINTER_DOWN: return field_scalar_type(IR_BOOL);
    case BUILTIN_WINDOW:
    case BUILTIN_POINTER:
    case BUILTIN_WHEEL: return field_vector_type(IR_F32, 2);
    case BUILTIN_TIME:
    case BUILTIN_RATE:
    case BUILTIN_SCALE: return field_scalar_type(IR_F32);
    default: return integer;
    }
}

static field_term *check_builtin(field_checker *c, const field_syntax *call, field_builtin builtin) {
    const field_builtin_info *info = &field_builtins[builtin];
    if (!field_check_arity(c, call, info->arity)) return field_refuse_arguments(c, call);
    field_term *arguments[MOST_ARGUMENTS] = {0};
    const field_type *type = info->rule == RULE_OWN     ? check_own(c, call, builtin, arguments)
                             : info->rule == RULE_FIELD ? check_access(c, call, builtin, arguments)
                                                        : check_math(c, call, info->rule, arguments);
    field_term *term = field_new_term(c, TERM_BUILTIN, type, call->where, arguments, call->count);
    term->builtin = builtin;
    return term;
}

static field_term *check_library(field_checker *c, const field_syntax *call, ir_math_function function) {
    if (!field_check_arity(c, call, (uint32_t)ir_math_functions[function].arity))
        return field_refuse_arguments(c, call);
    field_term *arguments[MOST_ARGUMENTS] = {0};
    const field_type *type = check_math(c, call, RULE_FLOATS, arguments);
    field_term *term = field_new_term(c, TERM_LIBRARY, type, call->where, arguments, call->count);
    term->library = function;
    return term;
}

static field_term *refuse_function(field_checker *c, const field_syntax *call) {
    text_suggestion near = {.wanted = call->name};
    if (diag_wants_hints(c->diags)) {
        for (size_t i = 0; i < BUILTIN_NONE; i++) text_suggest(&near, field_builtins[i].name);
        for (size_t i = 0; i < IR_MATH_COUNT; i++) text_suggest(&near, ir_math_functions[i].name);
        field_suggest_constructors(&near);
    }
    field_refuse_unknown(c->compiler, c->site.types.scope, SPACE_FUNCTION, "function", call->where, near);
    return field_refuse_arguments(c, call);
}

field_term *field_check_call(field_checker *c, const field_syntax *node) {
    const field_definition *function = field_find(c->site.types.scope, SPACE_FUNCTION, node->name);
    if (function) return field_check_function_call(c, node, function);
    const field_type *constructed = field_constructed_type(node->name);
    if (constructed) return field_check_constructor(c, node, constructed);
    field_builtin builtin = field_builtin_named(node->name);
    if (builtin != BUILTIN_NONE) return check_builtin(c, node, builtin);
    for (ir_math_function library = 0; library < IR_MATH_COUNT; library++)
        if (!strcmp(ir_math_functions[library].name, node->name)) return check_library(c, node, library);
    return refuse_function(c, node);
}
