// trial.h: puts one expectation to the test, in a process of its own, so that even a crash is only a failed check.
#pragma once

#include "cli/options.h"
#include "cli/testing/expectation.h"

// What went wrong, for the caller to free, or NULL. The options' back end and threads hold unless the check has its
// own.
char *trial_run(const char *path, const expectation *check, const cli_options *options);
