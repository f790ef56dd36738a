// instance.c: user functions. A call needs only a signature; each instance's body is checked once, by a walk over the
// calls that keeps its own stack, finds recursion, and adds up what inlining would cost before anything is inlined.
#include "field/check.h"

#include <string.h>

// Generic functions that call each other with ever new types could otherwise take exponential time.
enum { MOST_GENERIC_TERMS = 2 * IR_MAX_KERNEL_OPS, TERMS_PER_INSTANCE = 16 };

static void append_type_key(text_buffer *key, const field_type *type) {
    for (; type->kind == FIELD_ARRAY; type = type->item)
        text_append_bytes(key, &(uintptr_t){type->length}, sizeof(uintptr_t));
    text_append_bytes(key, &type, sizeof type);
}

static void resolve_signature(field_compiler *compiler, field_instance *instance, const field_type *const *types) {
    const field_item *item = instance->function->item;
    SYNTAX_EACH_CHILD (generic, item->generics) {
        void **slot = table_slot(compiler->scratch, &instance->generics, generic->name, strlen(generic->name));
        if (*slot) diag_error(compiler->diags, generic->where, "E_NAME", "`%s` is defined twice", generic->name);
        *slot = (void *)(types ? *types++ : &field_unknown);
    }
    field_type_site site = {.scope = instance->function->scope, .generics = &instance->generics};
    field_meaning *parameter = NEW_ARRAY(compiler->scratch, field_meaning, item->list->count);
    instance->parameters = parameter;
    SYNTAX_EACH_CHILD (declared, item->list) *parameter++ = field_resolve(compiler, site, declared->first);
    instance->result = item->type ? field_resolve_value_type(compiler, site, item->type) : &field_no_value;
}

// `types` has one for each generic name, or is NULL for the general instance.
static field_instance *find_instance(field_compiler *compiler, const field_definition *function, uint32_t axes,
                                     const field_type *const *types) {
    text_buffer key = {.memory = compiler->scratch};
    text_append_bytes(&key, (const uintptr_t[]){(uintptr_t)function, axes}, 2 * sizeof(uintptr_t));
    for (uint32_t i = 0; i < function->item->generics->count; i++)
        append_type_key(&key, types ? types[i] : &field_unknown);
    void **slot = table_slot(compiler->scratch, &compiler->instances, key.data, key.length);
    if (*slot) return *slot;
    field_instance *instance = *slot = NEW(compiler->scratch, field_instance);
    *instance = (field_instance){.function = function, .axes = axes};
    instance->general = find_instance(compiler, function, FIELD_AXES_UNKNOWN, NULL);
    resolve_signature(compiler, instance, types);
    return instance;
}

// Learns generic types from an argument. A literal decides only what no other argument does.
static void infer(const field_syntax *generics, const field_type **types, const field_syntax *pattern,
                  const field_type *type) {
    for (; pattern->kind == SYNTAX_ARRAY_TYPE && type->kind == FIELD_ARRAY; type = type->item) pattern = pattern->first;
    if (pattern->kind != SYNTAX_TYPE) return;
    SYNTAX_EACH_CHILD (generic, generics) {
        if (!strcmp(generic->name, pattern->name) && (!*types || field_becomes(*types, type))) *types = type;
        types++;
    }
}

typedef struct {
    field_term **terms;
    field_shape *shapes; // of those that are fields
} argument_list;

// NULL after an error.
static field_instance *instantiate(field_checker *c, const field_syntax *call, const field_instance *general,
                                   argument_list arguments) {
    const field_item *item = general->function->item;
    const field_type **types = NEW_ARRAY(c->memory, const field_type *, item->generics->count), **type = types;
    size_t i = 0;
    SYNTAX_EACH_CHILD (declared, item->list) {
        if (!general->parameters[i].shape)
            infer(item->generics, types, declared->first, arguments.terms[i]->type);
        else if (declared->first->first)
            infer(item->generics, types, declared->first->first, arguments.shapes[i].element);
        i++;
    }
    SYNTAX_EACH_CHILD (generic, item->generics) {
        if (!*type && !field_any_unknown(arguments.terms, call->count)) {
            field_refuse(c, call->where, "E_TYPE", "these arguments do not tell what `%s` is in `%s`", generic->name,
                         call->name);
            return NULL;
        }
        *type = *type ? field_default_type(c, *type, call->where) : &field_unknown;
        type++;
    }
    return find_instance(c->compiler, general->function, c->site.axes, types);
}

// As between ports, names do not count. Storage does only if the parameter names one.
static field_term *pass_field(field_checker *c, field_term *field, const field_shape *given, const field_shape *wanted,
                              const char *role) {
    if (field_is_refused(given) || field_is_refused(wanted)) return field_invalid(c, field->where);
    bool suits = field_is_narrowed(wanted)
                     ? field_shapes_match(given, wanted)
                     : given->axes == wanted->axes && field_same_scalars(c->memory, given->element, wanted->element);
    return suits ? field
                 : field_refuse(c, field->where, "E_TYPE", "%s must be %s, but it is %s", role,
                                field_shape_text(c->memory, wanted), field_shape_text(c->memory, given));
}

static void pass_arguments(field_checker *c, const field_instance *callee, argument_list arguments) {
    const field_meaning *parameter = callee->parameters;
    SYNTAX_EACH_CHILD (declared, callee->function->item->list) {
        const char *role = text_format(c->memory, "the argument for `%s`", declared->name);
        field_term **term = arguments.terms++;
        const field_shape *shape = arguments.shapes++;
        *term = parameter->shape ? pass_field(c, *term, shape, parameter->shape, role)
                                 : field_coerce(c, *term, parameter->type, role);
        parameter++;
    }
}

field_term *field_check_function_call(field_checker *c, const field_syntax *node, const field_definition *function) {
    if (function->item->broken || !field_check_arity(c, node, function->item->list->count))
        return field_refuse_arguments(c, node);
    const field_instance *general = find_instance(c->compiler, function, FIELD_AXES_UNKNOWN, NULL);
    argument_list arguments = {NEW_ARRAY(c->memory, field_term *, node->count),
                               NEW_ARRAY(c->memory, field_shape, node->count)};
    size_t i = 0;
    SYNTAX_EACH_CHILD (argument, node) {
        const field_meaning *parameter = &general->parameters[i];
        // A parameter whose type has been refused may have been meant as a field.
        bool is_unclear = parameter->type == &field_unknown && !function->item->generics->count;
        arguments.terms[i] = is_unclear         ? field_invalid(c, argument->where)
                             : parameter->shape ? field_check_field(c, argument, &arguments.shapes[i])
                                                : field_check(c, argument);
        i++;
    }
    field_instance *callee = instantiate(c, node, general, arguments);
    if (!callee) return field_invalid(c, node->where);
    pass_arguments(c, callee, arguments);
    VEC_PUSH(c->memory, &c->body->calls, (field_call){callee, node->where});
    field_term *term = field_new_term(c, TERM_CALL, callee->result, node->where, arguments.terms, node->count);
    term->callee = callee;
    return term;
}

static void bind_parameters(field_checker *c, field_signature signature) {
    SYNTAX_EACH_CHILD (name, signature.names) {
        if (table_find(&c->locals, name->name, strlen(name->name)))
            field_refuse(c, name->where, "E_NAME", "`%s` is defined twice", name->name);
        field_bind(c, name->name, *signature.parameters++);
    }
}

static void check_body(field_compiler *compiler, arena *terms, field_body *body, field_site site,
                       field_signature signature) {
    field_checker c = {.compiler = compiler,
                       .memory = compiler->scratch,
                       .terms = terms,
                       .diags = compiler->diags,
                       .site = site,
                       .body = body};
    c.site.types.locals = &c.locals;
    size_t errors = c.diags->count;
    if (signature.names) bind_parameters(&c, signature);
    field_term *term = field_check_at(&c, signature.code, (field_position){.may_return = signature.is_body});
    body->term =
        signature.result ? field_coerce(&c, term, signature.result, signature.role) : field_settle_alone(&c, term);
    body->height = body->term->height;
    body->is_flawed |= c.diags->count != errors;
}

static bool may_check(field_compiler *compiler, const field_instance *instance, source_span where) {
    if (instance == instance->general || !instance->generics.count || compiler->generic_terms < MOST_GENERIC_TERMS)
        return true;
    if (compiler->generic_terms != SIZE_MAX)
        diag_error(compiler->diags, where, "E_LIMIT",
                   "generic functions are called with so many types that they pass the limit of 1,000,000 operations");
    compiler->generic_terms = SIZE_MAX;
    return false;
}

static void check_instance(field_compiler *compiler, field_instance *instance, source_span called_at) {
    instance->body.is_flawed = !may_check(compiler, instance, called_at);
    if (instance->body.is_flawed) return;
    const field_definition *function = instance->function;
    field_site site = {.types = {.scope = function->scope, .generics = &instance->generics},
                       .values = function->scope->kernel ? function->scope : NULL,
                       .axes = instance->axes};
    const char *role = text_format(compiler->scratch, "the value of `%s`", function->name);
    size_t errors = compiler->diags->count;
    arena *terms = arena_new(compiler->scratch);
    check_body(compiler, terms, &instance->body, site,
               (field_signature){function->item->body, true, instance->result, role, function->item->list,
                                 instance->parameters});
    if (instance->axes == FIELD_AXES_UNKNOWN) { // it was only to be checked
        arena_free(terms);
        instance->body.term = NULL;
        instance->body.is_flawed = true;
    }
    if (instance == instance->general) return;
    if (instance->generics.count) compiler->generic_terms += instance->body.terms + TERMS_PER_INSTANCE;
    if (compiler->diags->count != errors)
        diag_note(compiler->diags, called_at, "`%s` is called from here", function->name);
}

static uint64_t add_saturating(uint64_t a, uint64_t b) { return MIN(a + b, UINT64_MAX / 2); }

static void include_callees(field_body *body) {
    uint64_t deepest = 0;
    VEC_EACH (call, body->calls) {
        const field_body *callee = &call->callee->body;
        body->is_flawed |= callee->is_flawed;
        body->operations = add_saturating(body->operations, callee->operations);
        body->terms = add_saturating(body->terms, callee->terms);
        deepest = MAX(deepest, callee->height);
    }
    body->height += deepest;
}

typedef struct {
    field_instance *instance; // NULL for the body that the walk starts from
    field_body *body;
    size_t calls_done;
} visit;

static void complete(field_compiler *compiler, field_body *first) {
    VEC(visit) stack = {0};
    VEC_PUSH(compiler->scratch, &stack, (visit){.body = first});
    while (stack.count) {
        visit *top = &stack.items[stack.count - 1];
        if (top->calls_done == top->body->calls.count) {
            include_callees(top->body);
            if (top->instance) top->instance->general->is_running = false;
            stack.count--;
            continue;
        }
        field_call call = top->body->calls.items[top->calls_done++];
        if (call.callee->general->is_running) {
            diag_error(compiler->diags, call.where, "E_MODE",
                       "this call makes `%s` recursive, which a function may not be", call.callee->function->name);
            diag_hint(compiler->diags, "write a `loop`");
            top->body->is_flawed = true;
        } else if (!call.callee->is_checked) {
            call.callee->is_checked = call.callee->general->is_running = true;
            check_instance(compiler, call.callee, call.where);
            VEC_PUSH(compiler->scratch, &stack, (visit){call.callee, &call.callee->body, 0});
        }
    }
}

const field_body *field_check_code(field_compiler *compiler, field_site site, field_signature signature) {
    field_body *body = NEW(compiler->scratch, field_body);
    check_body(compiler, compiler->scratch, body, site, signature);
    if (body->calls.count) complete(compiler, body);
    return body;
}

void field_check_function(field_compiler *compiler, const field_definition *function) {
    if (function->item->broken) return;
    field_call call = {find_instance(compiler, function, FIELD_AXES_UNKNOWN, NULL), function->where};
    complete(compiler, &(field_body){.calls = {&call, 1, 1}});
}
