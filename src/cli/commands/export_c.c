// export_c.c: `isobit export-c`.
#include "cli/commands/commands.h"
#include "cli/system/memory.h"
#include "cli/system/output_file.h"

#include <stdlib.h>
#include <string.h>

// The user does not type the suffix, so a file of their own is easily named by mistake.
static bool may_replace(const char *path) {
    char start[sizeof ISOBIT_EXPORT_MARK] = "";
    FILE *old = output_file_is_stream(path) ? NULL : fopen(path, "rbe");
    size_t length = old ? fread(start, 1, sizeof start - 1, old) : 0;
    if (old) fclose(old);
    return length == 0 || strcmp(start, ISOBIT_EXPORT_MARK) == 0
           || report_file_error(path, "it was not written by `isobit export-c`; remove it, or choose another name");
}

static output_file *open_with_suffix(const char *stem, const char *suffix) {
    char *path = memory_format("%s%s", stem, suffix);
    output_file *file = may_replace(path) ? output_file_open(path) : NULL;
    free(path);
    return file;
}

static bool export_to(const cli_options *options, output_file *header, output_file *source) {
    const char *slash = strrchr(options->code_path, '/'), *name = slash ? slash + 1 : options->code_path;
    isobit_context *context;
    isobit_status status = isobit_context_new("interp", 0, &context);
    if (status == ISOBIT_OK)
        status = isobit_export_c(context, options->paths[0], NULL, name, output_file_writer, header, source);
    bool ok = report_status(context, status, NULL);
    isobit_context_free(context);
    return ok && output_file_finish(header) && output_file_finish(source) && output_file_publish(header)
           && output_file_publish(source);
}

bool command_export_c(const cli_options *options) {
    output_file *header = open_with_suffix(options->code_path, ".h");
    output_file *source = header ? open_with_suffix(options->code_path, ".c") : NULL;
    bool ok = source && export_to(options, header, source);
    output_file_free(header);
    output_file_free(source);
    return ok;
}
