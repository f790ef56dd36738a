// module.c: the order of work on a .ssp file: parse, check, link, emit, and look for races.
#include "grid/checker.h"
#include "grid/emitter.h"
#include "grid/race/races.h"

#include <string.h>

typedef VEC(grid_routine *) routine_list;

static grid_function *find_function(const grid_module *module, const char *name) {
    return table_find(&module->functions, name, strlen(name));
}

const grid_function *grid_find_function(const grid_module *module, const char *name) {
    return find_function(module, name);
}

static void declare_function(arena *memory, grid_module *module, const grid_declaration *declaration,
                             diag_list *diags) {
    void **slot = table_slot(memory, &module->functions, declaration->name, strlen(declaration->name));
    const grid_function *earlier = *slot;
    if (earlier) {
        diag_error(diags, declaration->where, "E_NAME", "`%s` is defined twice", declaration->name);
        diag_note(diags, earlier->declaration->where, "it is first defined here");
        return;
    }
    grid_function *function = *slot = NEW(memory, grid_function);
    function->declaration = declaration;
    function->is_device_only = declaration->kind == GRID_FUNCTION && grid_is_device_only(declaration);
}

// Returns the kernels.
static routine_list check_routines(grid_checker *c) {
    routine_list kernels = {0};
    VEC_EACH (declaration, c->module->file->declarations) {
        const grid_function *function = find_function(c->module, (*declaration)->name);
        if (!function || function->declaration != *declaration) continue;
        if (function->is_device_only) grid_want_helper(c, *declaration, (*declaration)->where);
        if ((*declaration)->kind == GRID_KERNEL) VEC_PUSH(c->memory, &kernels, grid_check_kernel(c, *declaration));
    }
    grid_check_helpers(c);
    VEC_EACH (kernel, kernels) grid_link(c, *kernel);
    VEC_EACH (helper, c->helpers) {
        grid_link(c, *helper);
        find_function(c->module, (*helper)->name)->is_helper = true;
    }
    return kernels;
}

static const grid_kernel *compile_kernel(arena *memory, const grid_routine *routine, diag_list *diags) {
    grid_contract contract = {0};
    grid_kernel *kernel = grid_emit_kernel(memory, routine, &contract, diags);
    if (kernel->code && !grid_check_races(memory, kernel, &contract, diags)) kernel->code = NULL;
    return kernel;
}

const grid_module *grid_compile(arena *memory, const source_file *source, diag_list *diags) {
    size_t errors = diags->count;
    grid_module *module = NEW(memory, grid_module);
    module->file = grid_parse(memory, source, diags);
    if (!module->file) return NULL;
    VEC_EACH (declaration, module->file->declarations)
        if ((*declaration)->kind == GRID_FUNCTION || (*declaration)->kind == GRID_KERNEL)
            declare_function(memory, module, *declaration, diags);

    grid_checker checker = {.memory = arena_new(memory), .diags = diags, .module = module};
    routine_list kernels = check_routines(&checker);
    VEC_EACH (routine, kernels) {
        const grid_kernel *kernel = compile_kernel(memory, *routine, diags);
        find_function(module, kernel->name)->kernel = kernel;
        VEC_PUSH(memory, &module->kernels, kernel);
    }
    arena_free(checker.memory);
    module->refused = diags->count != errors;
    return module;
}

// NULL unless it is a lambda of one name, or the name of a function of one Int.
static grid_routine *check_mapped(grid_checker *c, const grid_node *mapped, const grid_host_scope *scope) {
    if (mapped->kind == GRID_NODE_LAMBDA)
        return mapped->target->kind == GRID_NODE_NAME ? grid_check_lambda(c, mapped, scope) : NULL;
    grid_type type;
    if (mapped->kind != GRID_NODE_NAME || scope->find(scope->context, mapped->name, &type)) return NULL;
    const grid_function *function = find_function(c->module, mapped->name);
    if (!function || function->kernel) return NULL;
    grid_routine *helper = grid_want_helper(c, function->declaration, mapped->where);
    return helper->parameters.count == 1 && helper->parameters.items[0]->type == GRID_INT ? helper : NULL;
}

static void clear_diags(void *diags) { diag_clear(diags); }

const grid_kernel *grid_compile_fill(arena *memory, const grid_module *module, const grid_node *mapped,
                                     grid_host_scope scope, grid_type element) {
    arena *scratch = arena_new(memory);
    diag_list *unheard = NEW(memory, diag_list);
    arena_defer(memory, clear_diags, unheard);
    grid_checker checker = {.memory = scratch, .diags = unheard, .module = module, .has_host_rules = true};
    grid_routine *routine = check_mapped(&checker, mapped, &scope);
    const grid_kernel *kernel = NULL;
    if (routine && grid_type_in(routine->result, GRID_TAKES_NUMBERS)) {
        grid_check_helpers(&checker);
        grid_link(&checker, routine);
        kernel = grid_emit_fill(memory, routine, element, unheard);
    }
    arena_free(scratch);
    diag_clear(unheard);
    return kernel && kernel->code ? kernel : NULL;
}
