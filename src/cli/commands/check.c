// check.c: `isobit check`. It is silent when every file compiles.
#include "cli/commands/commands.h"
#include "cli/system/report.h"

static bool check_files(isobit_context *context, const cli_options *options) {
    bool ok = true;
    for (size_t i = 0; i < options->path_count; i++)
        ok &= report_status(context, isobit_check(context, options->paths[i], NULL), NULL);
    return ok;
}

bool command_check(const cli_options *options) {
    isobit_context *context;
    // Nothing runs, so a back end that is set in the environment need not be present.
    isobit_status status =
        isobit_context_new(options->backend ? options->backend : "interp", options->threads, &context);
    bool ok = report_status(context, status, NULL) && check_files(context, options);
    isobit_context_free(context);
    return ok;
}
