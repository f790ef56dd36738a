// job.h: what `run`, `bench` and `explain` have in common.
#pragma once

#include "cli/run/outputs.h"

// Compiles the options' file, checks its outputs, binds its inputs, calls `work` and frees it all.
bool job_perform(const cli_options *options, bool (*work)(program *self, outputs *results));
