// devices.c: `isobit devices`.
#include "cli/commands/commands.h"
#include "cli/system/report.h"

#include <stdio.h>

bool command_devices(const cli_options *options) {
    (void)options;
    isobit_context *context;
    const isobit_backend *backends = NULL;
    size_t count = 0;
    isobit_status status = isobit_context_new("interp", 0, &context);
    if (status == ISOBIT_OK) status = isobit_backends(context, &backends, &count);
    bool ok = report_status(context, status, NULL);
    for (size_t i = 0; ok && i < count; i++)
        printf("%-8s%-9s%s\n", backends[i].name, backends[i].present ? "present" : "missing", backends[i].description);
    isobit_context_free(context);
    return ok;
}
