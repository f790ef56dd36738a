// check_declaration.c: written types, records, signatures, and which bodies the host's rules apply to.
#include "script/checker.h"

#include <string.h>

static const char *const builtin_types[] = {"Unit", "Bool", "Int", "F64", "Str", "List", "DevBuf", "F32", "I32", "U32"};

static script_type *written_type(script_checker *self, const grid_node *node);

script_type *script_find_record(script_checker *self, source_span where, const char *name) {
    script_type *record = table_find(&self->records, name, strlen(name));
    if (record) return record;
    diag_error(self->diags, where, "E_NAME", "there is no record type named `%s`", name);
    if (!diag_wants_hints(self->diags)) return script_refused(self);
    text_suggestion suggestion = {.wanted = name};
    for (size_t i = 0; i < COUNT_OF(builtin_types); i++) text_suggest(&suggestion, builtin_types[i]);
    VEC_EACH (each, self->checked->module->file->declarations)
        if ((*each)->kind == GRID_RECORD) text_suggest(&suggestion, (*each)->name);
    diag_suggest(self->diags, &suggestion);
    return script_refused(self);
}

// The table holds each field's place in its declaration.
static void **field_slot(script_checker *self, const script_type *record, const char *name) {
    const char *key = text_format(self->memory, "%s.%s", record->record->name, name);
    return table_slot(self->memory, &self->fields, key, strlen(key));
}

script_type *script_find_field(script_checker *self, const grid_node *node, const script_type *record) {
    grid_nodes fields = record->record->parameters;
    const grid_node **place = *field_slot(self, record, node->name);
    if (place) return record->parts[script_note_of(self, node)->field = (uint32_t)(place - fields.items)];
    diag_error(self->diags, node->where, "E_NAME", "%s has no field `%s`", record->record->name, node->name);
    if (!diag_wants_hints(self->diags)) return script_refused(self);
    text_suggestion suggestion = {.wanted = node->name};
    VEC_EACH (field, fields) text_suggest(&suggestion, (*field)->name);
    diag_suggest(self->diags, &suggestion);
    return script_refused(self);
}

static script_type *buffer_type(script_checker *self, const grid_node *element) {
    bool is_bare = element->kind == GRID_NODE_TYPE && !element->items.count;
    grid_type scalar = is_bare ? grid_type_named(element->name) : GRID_INVALID;
    if (scalar >= GRID_INT) return script_buffer_of(self->types, scalar);
    diag_error(self->diags, element->where, "E_TYPE_MISMATCH", "a DevBuf holds Int, I32, U32, F32 or F64");
    return script_refused(self);
}

static script_type *bare_type(script_checker *self, const grid_node *node) {
    if (!strcmp(node->name, "Str")) return script_plain(self, SCRIPT_STR);
    grid_type scalar = grid_type_named(node->name);
    if (scalar == GRID_INVALID) return script_find_record(self, node->where, node->name);
    script_type *host = script_host_type(self->types, scalar);
    if (!grid_host_lacks(scalar)) return host;
    diag_error(self->diags, node->where, "E_TYPE_MISMATCH", "host code has no %s", node->name);
    diag_hint(self->diags, "use %s, or a DevBuf[%s]", script_named(self, host), node->name);
    return script_refused(self);
}

static script_type *named_type(script_checker *self, const grid_node *node) {
    bool is_list = !strcmp(node->name, "List"), is_buffer = !strcmp(node->name, "DevBuf");
    if (!is_list && !is_buffer) {
        script_type *type = bare_type(self, node);
        return type->kind == SCRIPT_INVALID || script_expect_count(self, node, 0) ? type : script_refused(self);
    }
    if (!script_expect_count(self, node, 1)) return script_refused(self);
    const grid_node *element = node->items.items[0];
    return is_list ? script_list_of(self->types, written_type(self, element)) : buffer_type(self, element);
}

static script_type *written_type(script_checker *self, const grid_node *node) {
    if (node->kind == GRID_NODE_TYPE) return named_type(self, node);
    if (node->kind == GRID_NODE_TUPLE) {
        VEC_EACH (item, node->items) script_note_of(self, *item)->type = written_type(self, *item);
        return script_tuple_of_nodes(self, node->items);
    }
    diag_error(self->diags, node->where, "E_TYPE_MISMATCH", "only a kernel's parameter can be a slice or a borrow");
    diag_hint(self->diags, "host code has List[T] and DevBuf[T]");
    return script_refused(self);
}

static bool is_builtin_type(const char *name) {
    for (size_t i = 0; i < COUNT_OF(builtin_types); i++)
        if (!strcmp(name, builtin_types[i])) return true;
    return false;
}

static void declare_record(script_checker *self, const grid_declaration *declaration) {
    void **slot = table_slot(self->memory, &self->records, declaration->name, strlen(declaration->name));
    if (*slot || is_builtin_type(declaration->name)) {
        diag_error(self->diags, declaration->where, "E_NAME", "there is already a type named `%s`", declaration->name);
        return;
    }
    script_type *record = script_type_new(self->types, SCRIPT_RECORD, NULL, declaration->parameters.count);
    record->record = declaration;
    *slot = record;
}

static void define_fields(script_checker *self, const grid_declaration *declaration) {
    script_type *record = table_find(&self->records, declaration->name, strlen(declaration->name));
    if (!record || record->record != declaration) return;
    VEC_EACH (field, declaration->parameters) {
        record->parts[field - declaration->parameters.items] = written_type(self, (*field)->value);
        void **slot = field_slot(self, record, (*field)->name);
        if (*slot)
            diag_error(self->diags, (*field)->where, "E_NAME", "%s already has a field `%s`", declaration->name,
                       (*field)->name);
        else
            *slot = (void *)field;
    }
}

static unsigned declared_effects(script_checker *self, const grid_declaration *declaration) {
    unsigned effects = 0;
    VEC_EACH (each, declaration->effects) {
        unsigned effect = script_effect_named((*each)->name);
        effects |= effect;
        if (effect || !strcmp((*each)->name, "div")) continue;
        diag_error(self->diags, (*each)->where, "E_NAME", "there is no effect named `%s`", (*each)->name);
        diag_hint(self->diags, "the effects are dev, log, io, time and div");
    }
    return effects;
}

static script_function *new_function(script_checker *self, const grid_declaration *declaration) {
    script_function *function = NEW(self->memory, script_function);
    function->declaration = declaration;
    function->parameters = NEW_ARRAY(self->memory, script_type *, declaration->parameters.count);
    return function;
}

static script_function *declare_function(script_checker *self, const grid_declaration *declaration) {
    script_function *function = new_function(self, declaration);
    for (size_t i = 0; i < declaration->parameters.count; i++)
        function->parameters[i] = written_type(self, declaration->parameters.items[i]->value);
    function->result = declaration->result ? written_type(self, declaration->result) : script_plain(self, SCRIPT_UNIT);
    function->effects = declared_effects(self, declaration);
    VEC_PUSH(self->memory, &self->checked->functions, function);
    return function;
}

script_function *script_reach_function(script_checker *self, source_span where, const grid_function *function) {
    const grid_declaration *declaration = function->declaration;
    if (function->is_device_only) {
        diag_error(self->diags, where, "E_KERNEL_DEVICE",
                   "`%s` has F32, I32 or U32 in its signature, so only kernels can call it", declaration->name);
        diag_hint(self->diags, "a function of Int, F64 and Bool serves the host too");
        return NULL;
    }
    script_function **known = &self->functions[declaration->index];
    return *known ? *known : (*known = declare_function(self, declaration));
}

// The results of tasks that give none are no value either.
static bool is_no_value(script_type *type) {
    type = script_resolve(type);
    if (type->kind != SCRIPT_TUPLE) return type->kind <= SCRIPT_UNIT;
    for (size_t i = 0; i < type->count; i++)
        if (script_resolve(type->parts[i])->kind > SCRIPT_UNIT) return false;
    return true;
}

static void check_result(script_checker *self, const script_function *function) {
    const grid_declaration *declaration = function->declaration;
    const grid_node *body = declaration->body;
    if (function == self->checked->main && !declaration->result) {
        script_check_statement(self, body);
        return;
    }
    script_type *type = script_check_value(self, body);
    if (declaration->kind == GRID_TEST)
        script_expect(self, body, function->result, "a test");
    else if (declaration->result)
        script_expect(self, body, function->result, "the result of `%s`", declaration->name);
    else if (!is_no_value(type)
             && !script_expect(self, body, function->result, "the result of `%s`", declaration->name))
        diag_hint(self->diags, "declare it with `-> %s`, or end with `()`", script_named(self, type));
}

static void check_body(script_checker *self, const script_function *function) {
    self->function = function;
    grid_nodes parameters = function->declaration->parameters;
    for (size_t i = 0; i < parameters.count; i++) {
        const script_variable *variable = script_declare(self, parameters.items[i], function->parameters[i], false);
        if (variable->shadowed)
            diag_error(self->diags, variable->where, "E_NAME", "there is already a parameter `%s`", variable->name);
    }
    check_result(self, function);
    script_finish_questions(self);
    script_leave_scope(self, 0);
}

static void check_test(script_checker *self, const grid_declaration *declaration) {
    script_function *test = new_function(self, declaration);
    test->result = script_plain(self, SCRIPT_BOOL);
    test->effects = SCRIPT_EFFECTS;
    VEC_PUSH(self->memory, &self->checked->tests, test);
    check_body(self, test);
}

static bool is_host_function(const grid_module *module, const grid_declaration *declaration) {
    if (declaration->kind != GRID_FUNCTION) return false;
    const grid_function *function = grid_find_function(module, declaration->name);
    return function->declaration == declaration && !function->is_helper;
}

// In the file's order, and then the kernels' helpers that these turn out to call.
static void check_bodies(script_checker *self) {
    const grid_module *module = self->checked->module;
    VEC_EACH (each, module->file->declarations) {
        if ((*each)->kind == GRID_TEST) check_test(self, *each);
        if (!is_host_function(module, *each)) continue;
        check_body(self, script_reach_function(self, (*each)->where, grid_find_function(module, (*each)->name)));
    }
    for (size_t i = 0; i < self->checked->functions.count; i++) {
        const script_function *function = self->checked->functions.items[i];
        if (!is_host_function(module, function->declaration)) check_body(self, function);
    }
}

script_checked *script_check(arena *memory, const grid_module *module, diag_list *diags) {
    const grid_file *file = module->file;
    script_checked *checked = NEW(memory, script_checked);
    checked->module = module;
    checked->notes = NEW_ARRAY(memory, script_note, file->node_count);
    script_types_open(&checked->types, memory);
    script_checker self = {memory, diags, checked, &checked->types,
                           .functions = NEW_ARRAY(memory, script_function *, file->declarations.count)};

    VEC_EACH (each, file->declarations)
        if ((*each)->kind == GRID_RECORD) declare_record(&self, *each);
    VEC_EACH (each, file->declarations)
        if ((*each)->kind == GRID_RECORD) define_fields(&self, *each);
    const grid_function *main = grid_find_function(module, "main");
    if (main && !main->kernel) checked->main = script_reach_function(&self, main->declaration->where, main);
    check_bodies(&self);
    script_types_settle(&checked->types);
    return checked;
}
