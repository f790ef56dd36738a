// module_launch.c: checks what the caller passes to a kernel. Only an array that must be converted allocates.
#include "api/array.h"
#include "api/module.h"
#include "script/elements.h"

typedef struct {
    api_call call;
    isobit_module *module;
    const isobit_kernel *kernel;
    const isobit_argument *arguments;
    size_t count;
} launching;

// One argument on its way to the launcher.
typedef struct {
    launching *launch;
    const grid_kernel *kernel;
    const grid_parameter *parameter;
    const char *what;
    script_argument *taken;
} passing;

#define REFUSE(self, format, ...) \
    diag_fail(&(self)->launch->call.diags, DIAG_ARGUMENT, "%s " format, (self)->what, ##__VA_ARGS__)

static const char *type_name(const passing *self) { return grid_type_name(self->parameter->type); }

static bool pass_scalar(const passing *self, const isobit_argument *given) {
    bool is_real = script_is_real(self->parameter->type);
    ir_scalar value;
    if (given->kind == ISOBIT_ARGUMENT_INTEGER && self->parameter->type == GRID_F32)
        value.d = (float)given->integer; // by way of a double it could round twice
    else if (given->kind == ISOBIT_ARGUMENT_INTEGER)
        value = is_real ? (ir_scalar){.d = (double)given->integer} : (ir_scalar){.i = given->integer};
    else if (given->kind == ISOBIT_ARGUMENT_FLOAT && is_real)
        value.d = given->real;
    else
        return REFUSE(self, "must be a scalar %s, not %s", type_name(self),
                      given->kind == ISOBIT_ARGUMENT_FLOAT ? "a float" : "an array");
    *self->taken = (script_argument){SCRIPT_ARGUMENT_SCALAR, .scalar = value};
    return true;
}

static bool pass_memory(const passing *self, void *data, size_t count) {
    size_t bytes = script_element_bytes(self->parameter->type);
    if (count && !data) return REFUSE(self, "is NULL");
    if (count && (uintptr_t)data & (bytes - 1)) return REFUSE(self, "is not aligned to %zu bytes", bytes);
    if (count > PTRDIFF_MAX / sizeof(ir_scalar)) return REFUSE(self, "cannot have %zu elements", count);
    *self->taken = (script_argument){SCRIPT_ARGUMENT_MEMORY, .data = count ? data : NULL, .count = count};
    return true;
}

static bool pass_array(const passing *self, const isobit_array *array) {
    api_call *call = &self->launch->call;
    size_t count;
    if (!array) return REFUSE(self, "is NULL");
    if (!api_array_check(array, self->what, &count, &call->diags)) return false;
    ir_layout layout = self->kernel->code->ports.items[self->parameter->index].layout;
    if (api_array_is_dense(array, layout)) {
        bool ok = pass_memory(self, array->data, count);
        self->taken->on_device = array->on_device;
        return ok;
    }
    if (self->parameter->is_mutable)
        return REFUSE(self,
                      "is written in place, so it must be a dense, aligned array of %s in this machine's byte order",
                      type_name(self));
    if (!(array = api_array_on_host(call, self->launch->module->device->owner, array))) return false;
    void *converted = arena_alloc(api_scratch(call), count, layout.bytes);
    return api_array_convert(array, layout, converted, self->what, &call->diags) && pass_memory(self, converted, count);
}

static bool pass_buffer(const passing *self, const isobit_buffer *given) {
    if (!given) return REFUSE(self, "is NULL");
    if (given->module != self->launch->module) return REFUSE(self, "is a buffer of another module");
    if (given->type != self->parameter->type)
        return REFUSE(self, "must be a buffer of %s, not of %s", type_name(self), grid_type_name(given->type));
    *self->taken = (script_argument){SCRIPT_ARGUMENT_BUFFER, .memory = given->memory, .count = given->count};
    return true;
}

static bool pass(const passing *self, const isobit_argument *given) {
    if (!self->parameter->is_slice) return pass_scalar(self, given);
    switch (given->kind) {
    case ISOBIT_ARGUMENT_MEMORY: return pass_memory(self, given->memory, given->count);
    case ISOBIT_ARGUMENT_ARRAY: return pass_array(self, given->array);
    case ISOBIT_ARGUMENT_BUFFER: return pass_buffer(self, given->buffer);
    default: return REFUSE(self, "must be an array or a buffer of %s, not a scalar", type_name(self));
    }
}

static api_kernel *own_kernel(const isobit_module *module, const isobit_kernel *kernel) {
    size_t index = ((uintptr_t)kernel - (uintptr_t)module->info.kernels) / sizeof *kernel;
    return index < module->info.kernel_count ? &module->kernels[index] : NULL;
}

// The launcher sees only the copy of a converted array, so the original is checked here.
static bool check_originals(launching *c, const grid_kernel *kernel, const script_argument *taken) {
    for (size_t read = 0; read < c->count; read++) {
        if (c->arguments[read].kind != ISOBIT_ARGUMENT_ARRAY || c->arguments[read].array->data == taken[read].data)
            continue;
        for (size_t written = 0; written < c->count; written++) {
            const grid_parameter *parameter = &kernel->parameters.items[written];
            if (!parameter->is_mutable || taken[written].kind != SCRIPT_ARGUMENT_MEMORY) continue;
            size_t bytes = taken[written].count * script_element_bytes(parameter->type);
            if (api_array_overlaps(c->arguments[read].array, taken[written].data, bytes))
                return script_refuse_overlap(kernel, MIN(read, written), MAX(read, written), &c->call.diags);
        }
    }
    return true;
}

static bool launch(void *call) {
    launching *c = call;
    diag_list *diags = &c->call.diags;
    api_kernel *own = own_kernel(c->module, c->kernel);
    if (!own) return diag_fail(diags, DIAG_ARGUMENT, "`kernel` is not one of this module's");
    const grid_kernel *kernel = own->kernel;
    size_t count = kernel->parameters.count;
    if (c->count != count)
        return diag_fail(diags, DIAG_ARGUMENT, "`%s` takes %zu argument%s, not %zu", kernel->name, count,
                         count == 1 ? "" : "s", c->count);
    if (count && !api_require(call, c->arguments, "arguments")) return false;
    if (!own->launcher) own->launcher = script_launcher_for(c->module->device, kernel);
    for (size_t i = 0; i < count; i++) {
        passing next = {c, kernel, &kernel->parameters.items[i], own->arguments[i], &own->launcher->arguments[i]};
        if (!pass(&next, &c->arguments[i])) return false;
    }
    bool has_converted = c->call.scratch != NULL;
    if (has_converted && !check_originals(c, kernel, own->launcher->arguments)) return false;
    return script_launch(own->launcher, kernel->code->where, diags);
}

isobit_status isobit_module_launch(isobit_module *module, const isobit_kernel *kernel, const isobit_argument *arguments,
                                   size_t count) {
    return api_enter(api_module_context(module), launch, &(launching){.module = module, kernel, arguments, count}.call);
}

static bool synchronize(void *call) {
    launching *c = call;
    return script_sync(c->module->device, &c->call.diags);
}

isobit_status isobit_module_sync(isobit_module *module) {
    return api_enter(api_module_context(module), synchronize, &(launching){.module = module}.call);
}
