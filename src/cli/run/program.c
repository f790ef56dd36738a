// program.c: a scene or a script behind one interface, so that each command is written once for both.
#include "cli/run/program.h"

#include "cli/system/interrupt.h"
#include "cli/system/memory.h"
#include "cli/system/path.h"
#include "cli/system/progress.h"

#include <stdlib.h>
#include <string.h>

bool program_check(const program *self, isobit_status status) { return report_status(self->context, status, NULL); }

static bool set_params(program *self) {
    const cli_settings *params = &self->options->params;
    for (const cli_setting *param = params->items; param < params->items + params->count; param++) {
        isobit_status status = self->scene ? isobit_scene_set_param_text(self->scene, param->name, param->value)
                                           : isobit_module_set_param_text(self->module, param->name, param->value);
        if (!program_check(self, status)) return false;
    }
    return true;
}

static bool set_environment(program *self) {
    const cli_options *options = self->options;
    isobit_environment environment = isobit_scene_environment(self->scene);
    if (options->fps) environment.fps = options->fps;
    if (options->rate) environment.rate = (float)options->rate;
    environment.realtime = options->realtime;
    memcpy(environment.window, options->window, sizeof environment.window);
    return program_check(self, isobit_scene_set_environment(self->scene, &environment));
}

bool program_set_rate(program *self, double rate) {
    isobit_environment environment = isobit_scene_environment(self->scene);
    environment.rate = (float)rate;
    return program_check(self, isobit_scene_set_environment(self->scene, &environment));
}

static bool load_state(program *self) {
    const char *path = self->options->load_state;
    return !path || program_check(self, isobit_scene_load_state(self->scene, path));
}

bool program_open(program *self, const cli_options *options, const char *path, const char *backend) {
    *self = (program){.options = options, .path = path, .log = stdout, .error_log = stderr};
    isobit_status status = isobit_context_new(backend, options->threads, &self->context);
    if (status == ISOBIT_OK)
        status = path_is_script(path) ? isobit_module_new(self->context, path, NULL, &self->module)
                                      : isobit_scene_new(self->context, path, NULL, &self->scene);
    if (!program_check(self, status) || !set_params(self)) return false;
    return !self->scene || (set_environment(self) && load_state(self));
}

void program_close(program *self) {
    isobit_scene_free(self->scene);
    isobit_module_free(self->module);
    isobit_context_free(self->context);
    *self = (program){0};
}

int64_t program_frame_count(const program *self) { return self->options->frames ? self->options->frames : 1; }

static void cancel(void *user) {
    program *self = user;
    if (self->scene)
        isobit_scene_cancel(self->scene);
    else
        isobit_module_cancel(self->module);
}

static void write_line(FILE *to, const char *text, size_t length) {
    progress_hide();
    fwrite(text, 1, length, to);
    progress_restore();
}

static void write_log(void *user, const char *text, size_t length) {
    program *self = user;
    write_line(self->log, text, length);
    // Each line goes out at once, also into a pipe. If nobody is listening, the script might otherwise never end.
    if (self->log == stdout && !report_flush()) cancel(self);
}

static void write_error_log(void *user, const char *text, size_t length) {
    program *self = user;
    write_line(self->error_log, text, length);
}

isobit_status program_step(program *self) {
    interrupt_hold(cancel, self);
    isobit_status status = self->scene ? isobit_scene_run(self->scene)
                                       : isobit_module_run_main(self->module, self->log ? write_log : NULL,
                                                                self->error_log ? write_error_log : NULL, self);
    interrupt_release();
    return status;
}

// The library has one pointer for both of its callbacks.
typedef struct {
    program *self;
    isobit_test_reporter *report;
    void *user;
} test_run;

static void forward_test(void *user, const char *name, const char *failure) {
    const test_run *run = user;
    run->report(run->user, name, failure);
}

static void forward_error_log(void *user, const char *text, size_t length) {
    write_error_log(((const test_run *)user)->self, text, length);
}

isobit_status program_run_tests(program *self, isobit_test_reporter *report, void *user) {
    test_run run = {self, report, user};
    interrupt_hold(cancel, self);
    isobit_status status =
        isobit_module_run_tests(self->module, forward_test, self->error_log ? forward_error_log : NULL, &run);
    interrupt_release();
    return status;
}

bool program_rewind(program *self) {
    return !self->scene || (program_check(self, isobit_scene_reset(self->scene)) && load_state(self));
}

void program_observe(program *self, isobit_observer *observe, void *user) {
    if (self->scene)
        isobit_scene_observe(self->scene, observe, user);
    else
        isobit_module_observe(self->module, observe, user);
}

bool program_fetch(program *self, const char *name, program_result *out) {
    *out = (program_result){0};
    if (!program_check(self, isobit_scene_result(self->scene, name, &out->field))) return false;
    out->info = isobit_field_describe(out->field);
    if (program_check(self, isobit_field_data(out->field, &out->data))) return true;
    isobit_field_release(out->field);
    *out = (program_result){0};
    return false;
}
