// gpu.c: `isobit gpu`.
#include "cli/commands/commands.h"
#include "cli/system/output_file.h"
#include "cli/system/report.h"

bool command_gpu(const cli_options *options) {
    output_file *file = output_file_open(options->code_path ? options->code_path : "-");
    if (!file) return false;
    isobit_context *context;
    isobit_status status = isobit_context_new("interp", 0, &context);
    if (status == ISOBIT_OK)
        status = isobit_emit(context, options->paths[0], NULL, options->emit, output_file_writer, file);
    bool ok = report_status(context, status, NULL) && output_file_finish(file) && output_file_publish(file);
    isobit_context_free(context);
    output_file_free(file);
    return ok;
}
