// commands.h: one function for each command. False means exit status 1, and that the reason has been reported.
#pragma once

#include "cli/options.h"

bool command_run(const cli_options *options);
bool command_check(const cli_options *options);
bool command_test(const cli_options *options);
bool command_bench(const cli_options *options);
bool command_explain(const cli_options *options);
bool command_verify(const cli_options *options);
bool command_gpu(const cli_options *options);
bool command_export_c(const cli_options *options);
bool command_play(const cli_options *options);
bool command_devices(const cli_options *options);

// Runs the command that the first word names, and gives its exit status. `words` end with NULL.
int command_dispatch(char *const *words);
