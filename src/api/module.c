// module.c: compiling and describing a .ssp file, and running its host code.
#include "api/module.h"

#include "api/array.h"
#include "api/compile.h"
#include "api/names.h"

#include <stdlib.h>
#include <string.h>

static void describe_kernel(isobit_module *self, const grid_kernel *kernel, isobit_kernel *shown, api_kernel *kept) {
    size_t count = kernel->parameters.count;
    isobit_parameter *parameters = NEW_ARRAY(self->memory, isobit_parameter, count);
    *shown = (isobit_kernel){kernel->name, parameters, count};
    *kept = (api_kernel){kernel, .arguments = NEW_ARRAY(self->memory, const char *, count)};
    for (size_t i = 0; i < count; i++) {
        const grid_parameter *parameter = &kernel->parameters.items[i];
        isobit_passing passing = !parameter->is_slice    ? ISOBIT_PASS_SCALAR
                                 : parameter->is_mutable ? ISOBIT_PASS_MUT_SLICE
                                                         : ISOBIT_PASS_SLICE;
        parameters[i] = (isobit_parameter){parameter->name, passing, api_scalar_of(grid_type_storage(parameter->type))};
        kept->arguments[i] = text_format(self->memory, "argument `%s` of `%s`", parameter->name, kernel->name);
    }
    *table_slot(self->memory, &self->kernel_names, kernel->name, strlen(kernel->name)) = shown;
}

static void describe(isobit_module *self) {
    size_t count = self->grid->kernels.count;
    isobit_kernel *kernels = NEW_ARRAY(self->memory, isobit_kernel, count);
    self->kernels = NEW_ARRAY(self->memory, api_kernel, count);
    for (size_t i = 0; i < count; i++)
        describe_kernel(self, self->grid->kernels.items[i], &kernels[i], &self->kernels[i]);
    self->info = (isobit_module_info){kernels, count, script_test_count(self->program), script_main(self->program)};
}

static grid_nodes main_parameters(const isobit_module *self) {
    return self->info.has_main ? script_main(self->program)->parameters : (grid_nodes){0};
}

static void free_arguments(void *module) {
    isobit_module *self = module;
    for (size_t i = 0; i < main_parameters(self).count; i++) free(self->arguments[i]);
}

typedef struct {
    api_call call;
    isobit_context *context;
    const char *path, *text;
    isobit_module **module;
} opening;

// The module is made in the call's own arena, which it takes over once nothing more can fail.
static bool open_module(void *call) {
    opening *c = call;
    diag_list *diags = &c->call.diags;
    runtime *owner = api_require(call, c->module, "module") ? api_runtime(c->context, diags) : NULL;
    if (!owner) return false;
    arena *memory = api_scratch(call);
    isobit_module *self = NEW(memory, isobit_module);
    *self = (isobit_module){.references = 1, .memory = memory};
    if (!(self->grid = api_compile_grid_file(call, c->path, c->text))) return false;
    if (!(self->program = script_compile_program(memory, self->grid, diags))) return false;
    if (!(self->device = script_device_new(memory, owner, diags))) return false;
    describe(self);
    self->arguments = NEW_ARRAY(memory, char *, main_parameters(self).count);
    arena_defer(memory, free_arguments, self);
    self->context = api_context_retain(c->context);
    c->call.scratch = NULL;
    *c->module = self;
    return true;
}

isobit_status isobit_module_new(isobit_context *context, const char *path, const char *text, isobit_module **module) {
    if (module) *module = NULL;
    return api_enter(context, open_module, &(opening){.context = context, path, text, module}.call);
}

void isobit_module_free(isobit_module *module) {
    if (!module || atomic_fetch_sub(&module->references, 1) > 1) return;
    isobit_context *context = module->context;
    arena_free(module->memory);
    isobit_context_free(context);
}

const isobit_module_info *isobit_module_describe(const isobit_module *module) { return module ? &module->info : NULL; }

typedef struct {
    api_call call;
    isobit_module *module;
    const char *name;
    const isobit_kernel **kernel;
} finding;

static bool find_kernel(void *call) {
    finding *c = call;
    const isobit_module *self = c->module;
    if (!api_require(call, c->name, "name") || !api_require(call, c->kernel, "kernel")) return false;
    if ((*c->kernel = table_find(&self->kernel_names, c->name, strlen(c->name)))) return true;
    api_names known = {0};
    VEC_EACH (each, self->grid->kernels) VEC_PUSH(api_scratch(call), &known, (*each)->name);
    return api_refuse_name(call, self->grid->file->source->path, "kernel", c->name, known);
}

isobit_status isobit_module_find_kernel(isobit_module *module, const char *name, const isobit_kernel **kernel) {
    if (kernel) *kernel = NULL;
    return api_enter(api_module_context(module), find_kernel, &(finding){.module = module, name, kernel}.call);
}

static bool require_main(api_call *call, const isobit_module *self) {
    return self->info.has_main
           || diag_fail(&call->diags, DIAG_ARGUMENT, "%s has no `fn main` to run", self->grid->file->source->path);
}

typedef struct {
    api_call call;
    isobit_module *module;
    const char *param, *text;
} setting;

static bool keep_argument(setting *c, size_t index) {
    if (!script_check_argument(c->module->program, index, c->text, &c->call.diags)) return false;
    char *copy = strdup(c->text);
    if (!copy) return diag_out_of_memory(&c->call.diags, strlen(c->text) + 1);
    free(c->module->arguments[index]);
    c->module->arguments[index] = copy;
    return true;
}

static bool set_param(void *call) {
    setting *c = call;
    if (!api_require(call, c->param, "param") || !api_require(call, c->text, "text") || !require_main(call, c->module))
        return false;
    grid_nodes parameters = main_parameters(c->module);
    api_names known = {0};
    for (size_t i = 0; i < parameters.count; i++) {
        if (!strcmp(parameters.items[i]->name, c->param)) return keep_argument(c, i);
        VEC_PUSH(api_scratch(call), &known, parameters.items[i]->name);
    }
    return api_refuse_name(call, "`main`", "param", c->param, known);
}

isobit_status isobit_module_set_param_text(isobit_module *module, const char *param, const char *text) {
    return api_enter(api_module_context(module), set_param, &(setting){.module = module, param, text}.call);
}

typedef struct {
    api_call call;
    isobit_module *module;
    script_output output;
    isobit_test_reporter *report;
} running;

static bool run_main(void *call) {
    running *c = call;
    const isobit_module *self = c->module;
    return require_main(call, self)
           && script_run_main(self->program, self->device, (const char *const *)self->arguments, c->output,
                              &c->call.diags);
}

isobit_status isobit_module_run_main(isobit_module *module, isobit_writer *out, isobit_writer *err, void *user) {
    return api_enter(api_module_context(module), run_main, &(running){.module = module, {out, err, user}}.call);
}

static bool run_tests(void *call) {
    running *c = call;
    return api_require(call, (const void *)c->report, "report")
           && script_run_tests(c->module->program, c->module->device, c->report, c->output, &c->call.diags);
}

isobit_status isobit_module_run_tests(isobit_module *module, isobit_test_reporter *report, isobit_writer *err,
                                      void *user) {
    return api_enter(api_module_context(module), run_tests,
                     &(running){.module = module, {NULL, err, user}, report}.call);
}

void isobit_module_cancel(isobit_module *module) {
    if (module) script_device_cancel(module->device);
}

void isobit_module_resume(isobit_module *module) {
    if (module) script_device_resume(module->device);
}

void isobit_module_observe(isobit_module *module, isobit_observer *observe, void *user) {
    if (!module) return;
    module->observer = (api_observer){observe, user};
    queue_observe(module->device->jobs, observe ? api_report_launch : NULL, &module->observer);
}
