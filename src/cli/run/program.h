// program.h: a scene or a script, compiled for one back end. One step is a scene's frame, or one run of a script's
// main.
#pragma once

#include "cli/options.h"
#include "isobit.h"

#include <stdio.h>

typedef struct {
    const cli_options *options;
    const char *path;
    isobit_context *context;
    isobit_scene *scene; // exactly one of these two is set
    isobit_module *module;
    FILE *log, *error_log; // where a script's `log` and `eprint` go; NULL silences them
} program;

// Compiles the file and gives it the options' params, environment and saved state. Close it even after a failure.
bool program_open(program *self, const cli_options *options, const char *path, const char *backend);
void program_close(program *self);

// True for ISOBIT_OK; otherwise reports the program's last error.
bool program_check(const program *self, isobit_status status);

int64_t program_frame_count(const program *self);
// These two report nothing. An interrupt cancels them, and then they do not return.
isobit_status program_step(program *self);
isobit_status program_run_tests(program *self, isobit_test_reporter *report, void *user);
// Goes back to where program_open() left it. Inputs stay bound.
bool program_rewind(program *self);

bool program_set_rate(program *self, double rate);
void program_observe(program *self, isobit_observer *observe, void *user);

// An output or a requested "node.port" of the last frame, in host memory.
typedef struct {
    isobit_field *field; // the caller releases it
    const isobit_field_info *info;
    const void *data;
} program_result;
bool program_fetch(program *self, const char *name, program_result *out);
