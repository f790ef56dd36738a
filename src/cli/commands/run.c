// run.c: `isobit run`.
#include "cli/commands/commands.h"
#include "cli/run/job.h"
#include "cli/run/printing.h"

static bool run(program *self, outputs *results) {
    if (!outputs_run(results)) return false;
    if (!self->scene || options_ask_for_output(self->options)) return true;
    const isobit_scene_info *info = isobit_scene_describe(self->scene);
    if (info->output_count == 0)
        fprintf(stderr, "note: %s has no outputs; add `output NAME <- node.port;`, or use --print node.port\n",
                self->path);
    for (size_t i = 0; i < info->output_count; i++)
        if (!printing_summary(self, &info->outputs[i])) return false;
    return true;
}

bool command_run(const cli_options *options) { return job_perform(options, run); }
