// job.c: what `run`, `bench` and `explain` have in common. The cheap refusals come before any data is read.
#include "cli/run/job.h"

#include "cli/run/inputs.h"

bool job_perform(const cli_options *options, bool (*work)(program *self, outputs *results)) {
    program self;
    outputs results = {0};
    bool ok = program_open(&self, options, options->paths[0], options->backend) && outputs_open(&results, &self)
              && inputs_bind(&self, 1) && work(&self, &results);
    outputs_close(&results);
    program_close(&self);
    return ok;
}
