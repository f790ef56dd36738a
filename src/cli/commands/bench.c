// bench.c: `isobit bench`. Only the frames are timed, with their inputs in memory. Results that were asked for come
// from a run of their own, so they are those of `isobit run` however many frames were timed.
#include "cli/commands/commands.h"
#include "cli/run/job.h"
#include "cli/run/launches.h"
#include "cli/system/clock.h"
#include "cli/system/memory.h"
#include "cli/system/progress.h"

#include <stdlib.h>
#include <string.h>

// Frames run until there are `most`, or until there are `least` and they have taken `seconds`.
typedef struct {
    size_t least, most;
    double seconds;
} budget;

typedef struct {
    double *seconds;
    size_t count;
} timings;

typedef struct {
    double first_ms, median_ms, least_ms, most_ms;
    size_t frames;
} figures;

static bool time_frames(program *self, budget limit, timings *out) {
    for (double spent = 0; out->count < limit.most && (out->count < limit.least || spent < limit.seconds);) {
        progress_show("frame", (int64_t)out->count, (int64_t)limit.least);
        double start = clock_seconds();
        isobit_status status = program_step(self);
        double taken = clock_seconds() - start;
        if (!program_check(self, status)) return false;
        MEMORY_APPEND(out->seconds, out->count, taken);
        spent += taken;
    }
    progress_hide();
    return true;
}

static int compare_times(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

// Sorts them too.
static double median_ms(double *seconds, size_t count) {
    qsort(seconds, count, sizeof *seconds, compare_times);
    return (seconds[(count - 1) / 2] + seconds[count / 2]) * 500;
}

static bool measure(program *self, launch_table *launches, figures *out) {
    size_t asked = (size_t)self->options->frames;
    budget warm_up = {.least = 1, .most = asked && asked < 3 ? asked : 3, .seconds = 1};
    budget timed = asked ? (budget){.least = asked, .most = asked} : (budget){.least = 5, .most = 1000, .seconds = 0.5};
    timings cold = {0}, warm = {0};
    bool ok = time_frames(self, warm_up, &cold) && program_rewind(self);
    program_observe(self, launches_record, launches);
    ok = ok && time_frames(self, timed, &warm);
    program_observe(self, NULL, NULL);
    if (ok) {
        double median = median_ms(warm.seconds, warm.count);
        *out = (figures){.first_ms = cold.seconds[0] * 1000,
                         .median_ms = median,
                         .least_ms = warm.seconds[0] * 1000,
                         .most_ms = warm.seconds[warm.count - 1] * 1000,
                         .frames = warm.count};
    }
    free(cold.seconds);
    free(warm.seconds);
    return ok;
}

static void print_table(const figures *frame, const launch_table *launches) {
    printf("median %.4f ms over %zu frame%s (min %.4f, max %.4f); the first, with compiling, took %.1f ms\n",
           frame->median_ms, frame->frames, report_plural(frame->frames, "s"), frame->least_ms, frame->most_ms,
           frame->first_ms);
    if (launches->count > 0)
        printf("%12s %10s %11s  %-8s %s\n", "median ms", "per frame", "kept", "back end", "launch");
    for (size_t i = 0; i < launches->count; i++) {
        launch_row *row = launches->rows[i];
        printf("%12.4f %10g %11s  %-8s %s\n", median_ms(row->seconds, row->count),
               (double)row->count / (double)frame->frames, launches_size_text(row->bytes_kept).text, row->backend,
               row->name);
    }
}

static void print_json_string(const char *text) {
    putchar('"');
    for (; *text; text++) {
        if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\')
            printf("\\u%04x", *text);
        else
            putchar(*text);
    }
    putchar('"');
}

static void print_json(const figures *frame, const launch_table *launches) {
    printf("{\"median_ms\": %.6f, \"min_ms\": %.6f, \"max_ms\": %.6f, \"first_ms\": %.6f, \"frames\": %zu, "
           "\"launches\": [",
           frame->median_ms, frame->least_ms, frame->most_ms, frame->first_ms, frame->frames);
    for (size_t i = 0; i < launches->count; i++) {
        launch_row *row = launches->rows[i];
        printf("%s{\"name\": ", i > 0 ? ", " : "");
        print_json_string(row->name);
        printf(", \"backend\": \"%s\", \"median_ms\": %.6f, \"per_frame\": %g, \"bytes_kept\": %zu}", row->backend,
               median_ms(row->seconds, row->count), (double)row->count / (double)frame->frames, row->bytes_kept);
    }
    puts("]}");
}

static bool bench(program *self, outputs *results) {
    const cli_options *options = self->options;
    launch_table launches = {.timed = true};
    figures frame = {0};
    self->log = self->error_log = NULL;
    bool ok = measure(self, &launches, &frame);
    if (ok) (options->json ? print_json : print_table)(&frame, &launches);
    launches_free(&launches);
    bool wants_results = options_ask_for_output(options) || options->save_state;
    return ok && (!wants_results || (program_rewind(self) && outputs_run(results)));
}

bool command_bench(const cli_options *options) { return job_perform(options, bench); }
