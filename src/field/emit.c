// emit.c: one function from start to end, within the limits, and the terms that need no file of their own.
#include "field/emit.h"

enum {
    // The limit counts the operations of the source. One of them may be several values of IR, or many in a builtin.
    MOST_VALUES = 4 * IR_MAX_KERNEL_OPS,
    MOST_WORK = 16 * IR_MAX_KERNEL_OPS,
    // The source's nesting is limited, but inlining adds that of functions together. These bound the stack, here and in
    // every pass.
    MOST_HEIGHT = 16 * SOURCE_MAX_NESTING,
    MOST_REGIONS = 4 * SOURCE_MAX_NESTING,
};

static _Noreturn void refuse_size(field_emitter *e) {
    diag_error(e->compiler->diags, e->where, "E_LIMIT",
               "with its functions inlined, this is past the limit of 1,000,000 operations");
    longjmp(e->escape, 1);
}

static _Noreturn void refuse_depth(field_emitter *e) {
    diag_error(e->compiler->diags, e->where, "E_LIMIT",
               "with its functions inlined, the nesting of this is far past the limit of %d levels",
               SOURCE_MAX_NESTING);
    longjmp(e->escape, 1);
}

void field_spend(field_emitter *e, size_t amount) {
    e->work += amount;
    if (e->work > MOST_WORK || e->b->function->value_count > MOST_VALUES) refuse_size(e);
}

void field_emit_deeper(field_emitter *e, uint32_t levels) {
    e->nesting += levels;
    if (e->nesting > MOST_REGIONS) refuse_depth(e);
}

bool field_refuse_here(field_emitter *e, source_span where, const char *code, const char *format, ...) {
    text_buffer message = {.memory = e->memory};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    diag_error(e->compiler->diags, where, code, "%s", text_string(&message));
    return e->call.file && diag_note(e->compiler->diags, e->call, "it is reached through this call");
}

const ir_function *field_emit_function(field_emitter *e, void (*build)(field_emitter *, const void *),
                                       const void *context) {
    size_t errors = e->compiler->diags->count;
    e->memory = arena_new(e->compiler->scratch);
    e->builder = ir_builder_new(e->compiler->memory);
    e->b = &e->builder;
    if (setjmp(e->escape)) {
        arena_free(e->memory);
        return NULL;
    }
    build(e, context);
    arena_free(e->memory);
    return e->compiler->diags->count == errors ? e->builder.function : NULL;
}

static field_value *new_values(field_emitter *e, size_t count) {
    field_spend(e, count);
    return NEW_ARRAY(e->memory, field_value, count);
}

field_value field_emit_body(field_emitter *e, const field_body *body, const field_value *arguments, size_t count) {
    if (body->is_flawed) longjmp(e->escape, 1);
    if (body->operations > IR_MAX_KERNEL_OPS || body->terms > MOST_WORK) refuse_size(e);
    if (body->height > MOST_HEIGHT) refuse_depth(e);
    field_value *outer = e->slots;
    e->slots = new_values(e, body->slot_count);
    for (size_t i = 0; i < count; i++) e->slots[i] = arguments[i];
    field_value value = field_emit(e, body->term);
    e->slots = outer;
    return value;
}

static field_value emit_call(field_emitter *e, const field_term *term, const field_value *arguments) {
    source_span outer = e->call;
    if (!outer.file) e->call = term->where;
    field_value value = field_emit_body(e, &term->callee->body, arguments, term->count);
    e->call = outer;
    return value;
}

ir_value *field_use_scene_value(field_emitter *e, ir_type type, uint32_t place) {
    VEC_PUSH(e->compiler->memory, e->uses, place);
    return ir_arg(e->b, type);
}

static field_value load_param(field_emitter *e, const field_param *param, bool of_scene) {
    const field_type *type = param->type;
    if (!of_scene && param->origin != FIELD_CONSTANT && field_is_long_array(type) && type->scalar != IR_VOID)
        return field_view_value(e, field_params_view(e, type, param->first));
    const ir_type *types = field_scalar_types(e, type);
    ir_value **scalars = field_new_scalars(e, type->scalar_count);
    for (uint32_t i = 0; i < type->scalar_count; i++)
        scalars[i] = param->origin == FIELD_CONSTANT ? ir_const(e->b, types[i], param->initial[i])
                     : of_scene                      ? field_use_scene_value(e, types[i], param->first + i)
                                                     : ir_query(e->b, IR_PARAM, types[i], param->first + i, 0);
    return field_gather(e, type, scalars);
}

field_value field_param_value(field_emitter *e, const field_param *param, bool of_scene) {
    void **slot = table_slot(e->memory, &e->params, &param, sizeof param);
    if (*slot) return *(field_value *)*slot;
    // In the outermost block it comes before every region that is still open, so one load serves all uses.
    ir_block *block = e->b->block;
    e->b->block = &e->b->function->body;
    field_value *value = *slot = new_values(e, 1);
    *value = load_param(e, param, of_scene);
    e->b->block = block;
    return *value;
}

static field_value emit_param(field_emitter *e, const field_term *term) {
    bool of_scene = term->kind == TERM_SCENE_PARAM;
    if (of_scene ? e->uses != NULL : e->draft != NULL) return field_param_value(e, term->param, of_scene);
    field_refuse_here(e, term->where, "E_MODE",
                      "a default or a `const` is a constant expression, so it cannot use the param `%s`",
                      term->param->name);
    return field_zeros(e, term->type);
}

static field_value emit_conversion(field_emitter *e, const field_type *type, field_value from) {
    ir_value **scalars = field_new_scalars(e, type->scalar_count);
    bool is_diagonal = type->kind == FIELD_MATRIX && !from.type->length;
    for (uint32_t i = 0; i < type->scalar_count; i++)
        scalars[i] = is_diagonal && i % (type->length + 1) ? ir_int(e->b, type->scalar, 0)
                                                           : ir_convert(e->b, type->scalar, field_component(from, i));
    return (field_value){.type = type, .scalars = scalars};
}

static field_value emit_swizzle(field_emitter *e, const field_term *term, field_value vector) {
    ir_value **scalars = field_new_scalars(e, term->type->scalar_count);
    for (uint32_t i = 0; i < term->type->scalar_count; i++) scalars[i] = vector.scalars[term->picks[i]];
    return (field_value){.type = term->type, .scalars = scalars};
}

// Operand `which` is an index into the first.
static ir_value *checked_index(field_emitter *e, source_span where, const field_value *operands, uint32_t which) {
    ir_value *index = operands[which].scalars[0];
    uint32_t length = operands->type->length;
    ir_check_index(e->b, where, index, ir_i32(e->b, length));
    bool always_fails = ir_is_const(index) && index->constant.u >= length;
    return always_fails ? ir_i32(e->b, 0) : index;
}

static field_value emit_replacement(field_emitter *e, const field_term *term, const field_value *operands) {
    field_value array = operands[0];
    if (field_is_long_array(array.type) && !term->may_overwrite)
        array = field_view_value(e, field_clone_view(e, array.views[0]));
    for (uint32_t i = 1; i < term->count; i += 2)
        array = field_replace_item(e, array, checked_index(e, term->operands[i]->where, operands, i), operands[i + 1]);
    return array;
}

static field_value emit_struct(field_emitter *e, const field_term *term, const field_value *given) {
    const field_type *type = term->type;
    field_value *members = new_values(e, type->length);
    for (uint32_t i = 0; i < term->count; i++)
        for (uint32_t k = 0; term->picks[i] == FIELD_BASE && k < type->length; k++)
            members[k] = field_member_value(given[i], &type->members[k]);
    for (uint32_t i = 0; i < term->count; i++)
        if (term->picks[i] != FIELD_BASE) members[term->picks[i]] = given[i];
    return field_compose(e, type, members, type->length);
}

static field_value emit_builtin(field_emitter *e, const field_term *term, const field_value *arguments) {
    if (term->builtin < BUILTIN_DOT) return field_emit_math(e, term, arguments);
    if (term->builtin < BUILTIN_INDEX) return field_emit_geometry(e, term, arguments);
    return term->builtin == BUILTIN_INDEX ? field_scalar_value(e, e->index) : field_emit_access(e, term, arguments);
}

// For the terms whose operands all run first, left to right. Kept out of field_emit(), whose frames pile up.
static __attribute__((noinline)) field_value apply(field_emitter *e, const field_term *term,
                                                   const field_value *operands) {
    switch (term->kind) {
    case TERM_CONSTANT: return field_scalar_value(e, ir_const(e->b, term->type->scalar, term->constant));
    case TERM_LOCAL: return e->slots[term->slot];
    case TERM_PORT: return (field_value){.port = term->slot};
    case TERM_NAMED: return field_param_value(e, term->param, false);
    case TERM_PARAM:
    case TERM_SCENE_PARAM: return emit_param(e, term);
    case TERM_OPERATOR: return field_emit_operator(e, term, operands);
    case TERM_BUILTIN: return emit_builtin(e, term, operands);
    case TERM_LIBRARY: return field_emit_math(e, term, operands);
    case TERM_CONVERT: return emit_conversion(e, term->type, operands[0]);
    case TERM_MEMBER: return field_member_value(operands[0], term->member);
    case TERM_SWIZZLE: return emit_swizzle(e, term, operands[0]);
    case TERM_INDEX: return field_item_value(e, operands[0], checked_index(e, term->sign->where, operands, 1));
    case TERM_REPLACE: return emit_replacement(e, term, operands);
    case TERM_COMPOSE: return field_compose(e, term->type, operands, term->count);
    case TERM_STRUCT: return emit_struct(e, term, operands);
    case TERM_REPEAT: return field_repeat(e, term->type, operands[0]);
    case TERM_LET: e->slots[term->slot] = operands[0]; return (field_value){.type = &field_no_value};
    case TERM_BREAK: return (field_value){term->type, operands->scalars, operands->views, {ir_bool(e->b, true)}};
    default: UNREACHABLE(); // a body that is not flawed has no invalid term and no open literal
    }
}

field_value field_emit(field_emitter *e, const field_term *term) {
    if (term->kind == TERM_BLOCK) return field_emit_block(e, term);
    if (term->kind == TERM_MATCH) return field_emit_match(e, term);
    if (term->kind == TERM_LOOP) return field_emit_loop(e, term);
    if (term->kind == TERM_EACH) return field_emit_each(e, term);
    field_value *operands = new_values(e, term->count);
    for (uint32_t i = 0; i < term->count; i++) operands[i] = field_emit(e, term->operands[i]);
    return term->kind == TERM_CALL ? emit_call(e, term, operands) : apply(e, term, operands);
}
