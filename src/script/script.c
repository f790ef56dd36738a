// script.c: a run of `main` or of a test has a heap of its own, and ends with the device idle and no trap pending.
#include "script/script.h"

#include "script/literal.h"
#include "script/machine.h"

#include <string.h>

const script_program *script_compile_program(arena *memory, const grid_module *module, diag_list *diags) {
    size_t errors = diags->count;
    script_checked *checked = script_check(memory, module, diags);
    if (module->refused || diags->count > errors) return NULL;
    script_program *program = NEW(memory, script_program);
    *program = (script_program){checked, script_compile_code(memory, checked)};
    return program;
}

const grid_declaration *script_main(const script_program *program) {
    return program->checked->main ? program->checked->main->declaration : NULL;
}

size_t script_test_count(const script_program *program) { return program->checked->tests.count; }

typedef struct {
    const script_program *program;
    script_device *device;
    const script_function *function;
    const char *const *arguments;
    size_t parameter; // the one that is being checked
    script_output output;
    diag_list *diags;
    arena *memory; // NULL until the run starts; its starter frees it
    script_value result;
} run;

static bool read_argument(run *self, script_heap *heap, size_t index, const char *text, script_value *value) {
    const char *name = self->function->declaration->parameters.items[index]->name;
    script_type *type = script_resolve(self->function->parameters[index]);
    if (!text)
        return diag_fail(self->diags, DIAG_ARGUMENT, "`main` needs a value for its param `%s`, of type %s", name,
                         script_type_name(self->memory, type));
    return script_read_literal(self->memory, heap, text, type, value)
           || diag_fail(self->diags, DIAG_ARGUMENT, "param `%s` of `main` must be a literal of type %s, not `%s`", name,
                        script_type_name(self->memory, type), text);
}

static void clear_heap(void *heap) { script_heap_clear(heap); }

static bool try_argument(void *context) {
    run *self = context;
    self->memory = arena_new(NULL);
    script_heap *heap = NEW(self->memory, script_heap);
    arena_defer(self->memory, clear_heap, heap);
    return read_argument(self, heap, self->parameter, self->arguments[0], &self->result);
}

bool script_check_argument(const script_program *program, size_t parameter, const char *text, diag_list *diags) {
    run self = {program, .function = program->checked->main, &text, parameter, .diags = diags};
    bool ok = diag_guard(diags, try_argument, &self);
    arena_free(self.memory);
    return ok;
}

static bool call_function(void *context) {
    run *self = context;
    self->memory = arena_new(NULL);
    script_machine *machine = script_machine_new(self->memory, self->program, self->device, self->output, self->diags);
    size_t count = self->function->declaration->parameters.count;
    script_value *arguments = NEW_ARRAY(self->memory, script_value, count);
    for (size_t i = 0; i < count; i++)
        if (!read_argument(self, &machine->heap, i, self->arguments[i], &arguments[i])) return false;
    return script_machine_run(machine, self->function->routine, arguments, count, &self->result)
           && script_sync(self->device, self->diags);
}

static bool run_to_end(run *self) {
    return diag_guard(self->diags, call_function, self) || script_prefer_pending(self->device, self->diags);
}

bool script_run_main(const script_program *program, script_device *device, const char *const *arguments,
                     script_output output, diag_list *diags) {
    run self = {program, device, program->checked->main, arguments, .output = output, .diags = diags};
    bool ok = script_sync(device, diags) && run_to_end(&self);
    arena_free(self.memory);
    return ok;
}

// An error's message, without its label and its place.
static void append_message(text_buffer *out, const char *error) {
    const char *message = strstr(error, ": ") + 2, *place = strstr(message, "\n  at ");
    text_append_bytes(out, message, place ? (size_t)(place - message) : strlen(message));
}

typedef struct {
    run run;
    bool ended;
    script_reporter *report;
} test_run;

static bool report_test(void *context) {
    test_run *test = context;
    run *self = &test->run;
    const script_object *reason = test->ended ? self->result.object : NULL;
    text_buffer *failure = &self->device->message;
    failure->length = 0;
    if (reason) text_append_bytes(failure, script_bytes(reason), reason->count);
    if (!test->ended) append_message(failure, diag_text(self->diags));
    diag_clear(self->diags);
    test->report(self->output.user, self->function->declaration->name, failure->length ? failure->data : NULL);
    return true;
}

bool script_run_tests(const script_program *program, script_device *device, script_reporter *report,
                      script_output output, diag_list *diags) {
    if (!script_sync(device, diags)) return false;
    VEC_EACH (each, program->checked->tests) {
        test_run test = {{program, device, *each, .output = output, .diags = diags}, .report = report};
        test.ended = run_to_end(&test.run);
        bool is_verdict = test.ended || diags->kind == DIAG_RUN || diags->kind == DIAG_MEMORY;
        bool ok = is_verdict && diag_guard(diags, report_test, &test);
        arena_free(test.run.memory);
        if (!ok) return false;
    }
    return true;
}
