// explain.c: `isobit explain`. The plan is what the library reports of the launches that really ran.
#include "cli/commands/commands.h"
#include "cli/run/job.h"
#include "cli/run/launches.h"
#include "cli/system/report.h"

#include <inttypes.h>
#include <string.h>

static void print_indented(const char *lines) {
    while (*lines) {
        size_t length = strcspn(lines, "\n");
        printf("    %.*s\n", (int)length, lines);
        lines += length + (lines[length] == '\n');
    }
}

static size_t print_launches(const launch_table *table) {
    size_t total = 0;
    for (size_t i = 0; i < table->count; i++) {
        const launch_row *row = table->rows[i];
        printf("launch %zu: %s, on %s", i + 1, row->name, row->backend);
        if (row->count > 1) printf(", %zu times", row->count);
        printf(", keeps %s\n", launches_size_text(row->bytes_kept).text);
        print_indented(row->plan);
        total += row->count;
    }
    return total;
}

static bool explain(program *self, outputs *results) {
    launch_table table = {0};
    self->log = NULL;
    program_observe(self, launches_record, &table);
    bool ok = outputs_run(results);
    program_observe(self, NULL, NULL);

    size_t total = print_launches(&table);
    if (ok) {
        printf("%zu launch%s", total, report_plural(total, "es"));
        if (program_frame_count(self) > 1) printf(" in %" PRId64 " frames", program_frame_count(self));
        putchar('\n');
    }
    launches_free(&table);
    return ok;
}

bool command_explain(const cli_options *options) { return job_perform(options, explain); }
