// launch.c: the steps of a launch, in the language's order: synchronize if a slice is on the host; check aliasing;
// convert the arguments from the left; check each `pre` and find the grid; run.
#include "script/launch.h"

#include "script/elements.h"

#include "portable/failure.h"

#include <inttypes.h>

static void release_copies(script_launcher *self) {
    for (size_t port = 0; port < self->kernel->code->ports.count; port++) {
        if (self->copies[port]) buffer_release(self->copies[port]);
        self->copies[port] = NULL;
    }
}

static void close_launcher(void *launcher) {
    script_launcher *self = launcher;
    release_copies(self);
    for (size_t port = 0; port < self->kernel->code->ports.count; port++) buffer_release(self->views[port]);
}

script_launcher *script_launcher_for(script_device *device, const grid_kernel *kernel) {
    script_launcher *self = table_find(&device->launchers, &kernel, sizeof kernel);
    if (self) return self;
    arena *memory = device->memory;
    size_t ports = kernel->code->ports.count;
    self = NEW(memory, script_launcher);
    *self = (script_launcher){
        .device = device,
        .kernel = kernel,
        .arguments = NEW_ARRAY(memory, script_argument, kernel->parameters.count),
        .prelude = ir_machine_new(memory, kernel->code->launch),
        .params = NEW_ARRAY(memory, ir_scalar, kernel->code->params.count),
        .extents = NEW_ARRAY(memory, ir_field, ports),
        .fields = NEW_ARRAY(memory, job_field, ports),
        .views = NEW_ARRAY(memory, buffer *, ports),
        .copies = NEW_ARRAY(memory, buffer *, ports),
    };
    self->work = (job){.kernel = kernel->code, .params = self->params, .in = self->fields, .out = self->fields};
    arena_defer(memory, close_launcher, self);
    return *table_slot(memory, &device->launchers, &kernel, sizeof kernel) = self;
}

static script_place place_of(const script_launcher *self, source_span where) {
    return (script_place){where, "kernel", self->kernel->name, NULL};
}

static bool is_on_host(const script_launcher *self) {
    for (size_t i = 0; i < self->kernel->parameters.count; i++)
        if (self->arguments[i].kind >= SCRIPT_ARGUMENT_MEMORY) return true;
    return false;
}

bool script_refuse_overlap(const grid_kernel *kernel, size_t earlier, size_t later, diag_list *diags) {
    const grid_parameter *first = &kernel->parameters.items[earlier], *second = &kernel->parameters.items[later];
    return diag_fail(diags, DIAG_ARGUMENT, FAILURE_OF_OVERLAP, first->name, second->name, kernel->name,
                     (first->is_mutable ? first : second)->name);
}

static bool check_pair(script_launcher *self, size_t earlier, size_t later, source_span where, diag_list *diags) {
    const grid_parameter *first = &self->kernel->parameters.items[earlier];
    const grid_parameter *second = &self->kernel->parameters.items[later];
    const script_argument *a = &self->arguments[earlier], *b = &self->arguments[later];
    if (a->kind != b->kind || !(first->is_mutable || second->is_mutable)) return true;
    if (a->kind == SCRIPT_ARGUMENT_BUFFER && a->memory == b->memory)
        return script_trap(self->device, diags, place_of(self, where),
                           "dev: arguments %s and %s of %s are the same buffer", first->name, second->name,
                           self->kernel->name);
    if (a->kind != SCRIPT_ARGUMENT_MEMORY) return true;
    return !bytes_overlap(a->data, a->count * script_element_bytes(first->type), b->data,
                          b->count * script_element_bytes(second->type))
           || script_refuse_overlap(self->kernel, earlier, later, diags);
}

static bool check_aliasing(script_launcher *self, source_span where, diag_list *diags) {
    for (size_t later = 1; later < self->kernel->parameters.count; later++) {
        if (self->arguments[later].kind == SCRIPT_ARGUMENT_SCALAR) continue;
        for (size_t earlier = 0; earlier < later; earlier++)
            if (!check_pair(self, earlier, later, where, diags)) return false;
    }
    return true;
}

static buffer *view_memory(script_launcher *self, const grid_parameter *parameter, const script_argument *argument,
                           diag_list *diags) {
    size_t bytes = argument->count * script_element_bytes(parameter->type);
    if (argument->on_device) {
        buffer **held = &self->copies[parameter->index];
        buffer_release(*held);
        return *held = buffer_borrow_from_device(self->device->owner, argument->data, bytes, NULL, NULL, diags);
    }
    buffer **view = &self->views[parameter->index];
    if (!*view && !(*view = buffer_borrow(self->device->owner, NULL, 0, NULL, NULL, diags))) return NULL;
    buffer_rebind(*view, argument->data, bytes);
    return *view;
}

static buffer *copy_list(script_launcher *self, const grid_parameter *parameter, const script_argument *list,
                         source_span where, diag_list *diags) {
    buffer **copy = &self->copies[parameter->index];
    buffer_release(*copy); // left by a launch that ran out of memory
    *copy = script_buffer_new(self->device, parameter->type, list->count, diags);
    void *elements = *copy ? buffer_host(*copy, BUFFER_WRITE, diags) : NULL;
    if (!elements) return NULL;
    const ir_scalar *values = list->data;
    size_t stored = script_store_elements(parameter->type, elements, values, list->count);
    if (stored == list->count) return *copy;
    script_trap_element(self->device, diags, place_of(self, where), parameter->name, parameter->type, stored,
                        values[stored].i);
    return NULL;
}

static bool convert_scalar(script_launcher *self, const grid_parameter *parameter, ir_scalar value, source_span where,
                           diag_list *diags) {
    ir_scalar narrow = {0};
    if (!script_narrow(parameter->type, value, &narrow))
        return script_trap(self->device, diags, place_of(self, where),
                           "dev: argument %s of %s is out of range for %s (value = %" PRId64 ")", parameter->name,
                           self->kernel->name, grid_type_name(parameter->type), value.i);
    self->has_domain &= self->params[parameter->index].u == narrow.u;
    self->params[parameter->index] = narrow;
    return true;
}

static bool convert(script_launcher *self, const grid_parameter *parameter, const script_argument *argument,
                    source_span where, diag_list *diags) {
    if (argument->kind == SCRIPT_ARGUMENT_SCALAR)
        return convert_scalar(self, parameter, argument->scalar, where, diags);
    // A list of Int or F64 is already what the kernel wants.
    bool is_narrowed =
        argument->kind == SCRIPT_ARGUMENT_LIST && script_element_bytes(parameter->type) < sizeof(ir_scalar);
    job_field *field = &self->fields[parameter->index];
    field->memory = argument->kind == SCRIPT_ARGUMENT_BUFFER ? argument->memory
                    : is_narrowed                            ? copy_list(self, parameter, argument, where, diags)
                                                             : view_memory(self, parameter, argument, diags);
    self->has_domain &= field->extent.side[0] == (int64_t)argument->count;
    if (!self->has_domain)
        field->extent = self->extents[parameter->index].extent = (ir_extent){{(int64_t)argument->count, 1, 1}};
    return field->memory;
}

static bool find_domain(script_launcher *self, diag_list *diags) {
    ir_bindings bindings = {.kernel = self->kernel->code, .params = self->params, .ports = self->extents};
    ir_scalar counts[IR_MAX_AXES];
    ir_failure failure;
    if (!ir_machine_call(self->prelude, &bindings, NULL, counts, &failure))
        return ir_report_failure(diags, &failure, bindings.kernel, (ir_occasion){0}, bindings.domain, 0);
    self->work.domain = (ir_extent){{counts[0].i, counts[1].i, counts[2].i}};
    return self->has_domain = true;
}

static bool prepare_job(script_launcher *self, source_span where, diag_list *diags) {
    const grid_kernel *kernel = self->kernel;
    if (!check_aliasing(self, where, diags)) return false;
    for (size_t i = 0; i < kernel->parameters.count; i++)
        if (!convert(self, &kernel->parameters.items[i], &self->arguments[i], where, diags)) return false;
    return self->has_domain || find_domain(self, diags);
}

static bool has_threads(const job *work) {
    return work->domain.side[0] > 0 && work->domain.side[1] > 0 && work->domain.side[2] > 0;
}

// Widens what the kernel wrote into the lists that were narrowed for it.
static bool return_slices(script_launcher *self, diag_list *diags) {
    for (size_t i = 0; i < self->kernel->parameters.count; i++) {
        const grid_parameter *parameter = &self->kernel->parameters.items[i];
        const script_argument *argument = &self->arguments[i];
        if (!parameter->is_mutable || argument->kind != SCRIPT_ARGUMENT_LIST) continue;
        const void *elements = buffer_host(self->fields[parameter->index].memory, BUFFER_READ, diags);
        if (!elements) return false;
        if (self->fields[parameter->index].memory == self->copies[parameter->index])
            script_load_elements(parameter->type, elements, argument->data, argument->count);
    }
    return true;
}

bool script_launch(script_launcher *self, source_span where, diag_list *diags) {
    script_device *device = self->device;
    bool on_host = is_on_host(self);
    if (on_host && device->needs_sync && !script_sync(device, diags)) return false;
    bool ok = prepare_job(self, where, diags) || script_prefer_pending(device, diags);
    ok = ok && (!has_threads(&self->work) || script_submit(device, &self->work, diags));
    if (!on_host) return ok;
    ok = ok && script_sync(device, diags) && return_slices(self, diags);
    release_copies(self);
    return ok;
}

bool script_launch_aside(script_launcher *self, source_span where, diag_list *diags) {
    queue *jobs = self->device->jobs;
    return script_wait_idle(self->device, diags) && prepare_job(self, where, diags)
           && (!has_threads(&self->work) || (queue_submit(jobs, &self->work, diags) && queue_finish(jobs, diags)));
}
