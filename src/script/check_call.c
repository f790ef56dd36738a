// check_call.c: names and calls. A local hides a function of its name, and a function hides a builtin.
#include "script/checker.h"

#include <string.h>

typedef struct {
    const char *name;
    script_builtin builtin;
    unsigned effect;
    grid_type element;
} builtin_row;

static const builtin_row builtins[] = {
    {"log", SCRIPT_BUILTIN_LOG, SCRIPT_LOG, GRID_INVALID},
    {"eprint", SCRIPT_BUILTIN_EPRINT, SCRIPT_IO, GRID_INVALID},
    {"mono_ns", SCRIPT_BUILTIN_MONO_NS, SCRIPT_TIME, GRID_INVALID},
    {"gpu_sync", SCRIPT_BUILTIN_GPU_SYNC, SCRIPT_DEV, GRID_INVALID},
    {"dev_f32", SCRIPT_BUILTIN_DEV, SCRIPT_DEV, GRID_F32},
    {"dev_f64", SCRIPT_BUILTIN_DEV, SCRIPT_DEV, GRID_F64},
    {"dev_i32", SCRIPT_BUILTIN_DEV, SCRIPT_DEV, GRID_I32},
    {"dev_u32", SCRIPT_BUILTIN_DEV, SCRIPT_DEV, GRID_U32},
    {"dev_int", SCRIPT_BUILTIN_DEV, SCRIPT_DEV, GRID_INT},
};

static const builtin_row *find_builtin(const char *name) {
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (!strcmp(name, builtins[i].name)) return &builtins[i];
    return NULL;
}

static script_type *refuse_name(script_checker *self, const grid_node *node) {
    diag_error(self->diags, node->where, "E_NAME", "nothing here is named `%s`", node->name);
    if (!diag_wants_hints(self->diags)) return script_refused(self);
    text_suggestion suggestion = {.wanted = node->name};
    VEC_EACH (variable, self->scope) text_suggest(&suggestion, (*variable)->name);
    VEC_EACH (each, self->checked->module->file->declarations)
        if ((*each)->kind == GRID_FUNCTION || (*each)->kind == GRID_KERNEL) text_suggest(&suggestion, (*each)->name);
    for (size_t i = 0; i < COUNT_OF(builtins); i++) text_suggest(&suggestion, builtins[i].name);
    diag_suggest(self->diags, &suggestion);
    return script_refused(self);
}

static script_type *use_variable(script_checker *self, const grid_node *node, script_variable *variable) {
    script_use_variable(self, variable);
    script_note_of(self, node)->variable = variable;
    return variable->type;
}

// A function value cannot leave the function that names it, so naming one counts as calling it.
static const script_function *use_function(script_checker *self, const grid_node *node, const grid_function *named) {
    script_function *function = script_reach_function(self, node->where, named);
    if (function) script_perform(self, node->where, node->name, function->effects | SCRIPT_REPEATS);
    return script_note_of(self, node)->function = function;
}

static script_type *check_function_value(script_checker *self, const grid_node *node, const grid_function *named) {
    if (named->kernel) {
        diag_error(self->diags, node->where, "E_KERNEL_VALUE", "`%s` is a kernel, which is not a value", node->name);
        diag_hint(self->diags, "launch it: %s(...)", node->name);
        return script_refused(self);
    }
    const script_function *function = use_function(self, node, named);
    if (!function) return script_refused(self);
    script_type *parameter = script_tuple_of(self->types, function->parameters, named->declaration->parameters.count);
    return script_function_of(self->types, parameter, function->result, function->effects & SCRIPT_LOG);
}

script_type *script_check_name(script_checker *self, const grid_node *node) {
    script_variable *variable = script_find_variable(self, node->name);
    if (variable) return use_variable(self, node, variable);
    const grid_function *function = grid_find_function(self->checked->module, node->name);
    if (function) return check_function_value(self, node, function);
    if (!find_builtin(node->name)) return refuse_name(self, node);
    diag_error(self->diags, node->where, "E_TYPE_MISMATCH", "`%s` can only be called", node->name);
    diag_hint(self->diags, "write %s(...)", node->name);
    return script_refused(self);
}

static bool check_value_arity(script_checker *self, const grid_node *node, script_type *parameter) {
    parameter = script_resolve(parameter);
    if (parameter->kind <= SCRIPT_INVALID || node->items.count == 1) return true;
    size_t count = parameter->kind == SCRIPT_TUPLE ? parameter->count : parameter->kind != SCRIPT_UNIT;
    return node->items.count == count
           || diag_error(self->diags, node->where, "E_ARITY", "this function takes %zu argument%s, not %zu", count,
                         count == 1 ? "" : "s", node->items.count);
}

script_type *script_check_apply(script_checker *self, const grid_node *node, script_type *callee) {
    script_check_values(self, node->items);
    script_type *argument = script_tuple_of_nodes(self, node->items);
    if (script_resolve(callee)->kind == SCRIPT_UNKNOWN)
        script_agree(self, node->where, callee,
                     script_function_of(self->types, argument, script_unknown(self->types), 0));
    callee = script_resolve(callee);
    if (callee->kind != SCRIPT_FUNCTION) {
        if (callee->kind != SCRIPT_INVALID)
            diag_error(self->diags, node->where, "E_TYPE_MISMATCH", "this calls %s, which is not a function",
                       script_named(self, callee));
        return script_refused(self);
    }
    script_perform(self, node->where, node->name ? node->name : "(...)",
                   callee->effects | SCRIPT_APPLIES | SCRIPT_REPEATS);
    if (check_value_arity(self, node, callee->parts[0]) && !script_agree(self, node->where, argument, callee->parts[0]))
        diag_error(self->diags, node->where, "E_TYPE_MISMATCH", "this function takes %s, not %s",
                   script_named(self, callee->parts[0]), script_named(self, argument));
    return callee->parts[1];
}

static script_type *check_function_call(script_checker *self, const grid_node *node, const grid_function *named) {
    const script_function *function = use_function(self, node, named);
    script_check_values(self, node->items);
    if (!function) return script_refused(self);
    grid_nodes parameters = named->declaration->parameters;
    if (!script_expect_count(self, node, parameters.count)) return function->result;
    for (size_t i = 0; i < parameters.count; i++)
        script_expect(self, node->items.items[i], function->parameters[i], "argument `%s` of `%s`",
                      parameters.items[i]->name, node->name);
    return function->result;
}

static script_type *check_builtin(script_checker *self, const grid_node *node, const builtin_row *row) {
    script_note_of(self, node)->builtin = row->builtin;
    script_perform(self, node->where, row->name, row->effect);
    script_check_values(self, node->items);
    script_type *parameter = NULL, *result = script_plain(self, SCRIPT_UNIT);
    switch (row->builtin) {
    case SCRIPT_BUILTIN_LOG:
    case SCRIPT_BUILTIN_EPRINT: parameter = script_plain(self, SCRIPT_STR); break;
    case SCRIPT_BUILTIN_MONO_NS: result = script_plain(self, SCRIPT_INT); break;
    case SCRIPT_BUILTIN_DEV:
        parameter = script_list_of(self->types, script_host_type(self->types, row->element));
        result = script_buffer_of(self->types, row->element);
        break;
    default: break;
    }
    if (script_expect_count(self, node, parameter != NULL) && parameter)
        script_expect(self, node->items.items[0], parameter, "the argument of `%s`", row->name);
    return result;
}

// So that a misspelt kernel gives one error, and not another for each borrow.
static void check_stray_arguments(script_checker *self, const grid_node *node) {
    VEC_EACH (each, node->items) script_check_value(self, (*each)->kind == GRID_NODE_BORROW ? (*each)->value : *each);
}

script_type *script_check_call(script_checker *self, const grid_node *node) {
    script_variable *variable = script_find_variable(self, node->name);
    const grid_function *function = grid_find_function(self->checked->module, node->name);
    const builtin_row *builtin = find_builtin(node->name);
    if (variable) {
        // `total = total(xs)` leaves the function callable: a local that is no function is not what a call means.
        script_kind kind = script_resolve(variable->type)->kind;
        if (kind == SCRIPT_FUNCTION || kind == SCRIPT_UNKNOWN || !(function || builtin))
            return script_check_apply(self, node, use_variable(self, node, variable));
    }
    if (function && function->kernel) {
        script_check_launch(self, node, function->kernel);
        return script_plain(self, SCRIPT_UNIT);
    }
    if (function) return check_function_call(self, node, function);
    if (builtin) return check_builtin(self, node, builtin);
    script_type *refused = refuse_name(self, node);
    check_stray_arguments(self, node);
    return refused;
}
