// script.h: the host code of a .ssp file: checked, compiled and run. All of it needs a memory_guard().
#pragma once

#include "script/device.h"

typedef struct script_program script_program; // lives in the arena, and never changes

// Reports every error of the host code. NULL if there was one, or if the module was refused.
const script_program *script_compile_program(arena *memory, const grid_module *module, diag_list *diags);

const grid_declaration *script_main(const script_program *program); // NULL if there is none
size_t script_test_count(const script_program *program);

typedef void script_writer(void *user, const char *text, size_t length);
typedef struct {
    script_writer *out, *err; // each takes whole lines, and may be NULL
    void *user;
} script_output;

// Whether the text, written as in the language, is a value for that parameter of `main`.
bool script_check_argument(const script_program *program, size_t parameter, const char *text, diag_list *diags);
// `arguments` has a text for each parameter, or NULL for one that was not given.
bool script_run_main(const script_program *program, script_device *device, const char *const *arguments,
                     script_output output, diag_list *diags);

typedef void script_reporter(void *user, const char *name, const char *failure); // NULL for a test that passed
// A test that traps or runs out of memory has failed, and the next one runs.
bool script_run_tests(const script_program *program, script_device *device, script_reporter *report,
                      script_output output, diag_list *diags);
