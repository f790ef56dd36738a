// verify.c: `isobit verify`. Every back end runs in step with the interpreter, as `run` would run it. Only after a
// difference are the nodes' own ports kept, since keeping them changes what is fused.
#include "cli/commands/commands.h"
#include "cli/run/inputs.h"
#include "cli/run/outputs.h"
#include "cli/system/memory.h"
#include "cli/system/progress.h"
#include "cli/system/stream.h"
#include "cli/testing/difference.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char reference_name[] = "interp";

// The first program is the reference.
typedef struct {
    isobit_context *finder; // keeps the names
    const char **names;
    program *programs;
    size_t count;
    bool *differs;
} lineup;

static bool choose_backends(lineup *all, const cli_options *options) {
    MEMORY_APPEND(all->names, all->count, reference_name);
    if (options->backend) {
        MEMORY_APPEND(all->names, all->count, options->backend);
        return true;
    }
    const isobit_backend *backends = NULL;
    size_t count = 0;
    isobit_status status = isobit_context_new(reference_name, 0, &all->finder);
    if (status == ISOBIT_OK) status = isobit_backends(all->finder, &backends, &count);
    if (!report_status(all->finder, status, NULL)) return false;
    for (size_t i = 0; i < count; i++)
        if (backends[i].present && strcmp(backends[i].name, reference_name) != 0)
            MEMORY_APPEND(all->names, all->count, backends[i].name);
    return all->count > 1
           || report_error("there is no back end to compare with %s; see `isobit devices`", reference_name);
}

static bool open_lineup(lineup *all, const cli_options *options) {
    if (!choose_backends(all, options)) return false;
    all->programs = memory_new(all->count, sizeof *all->programs);
    all->differs = memory_new(all->count, sizeof *all->differs);
    for (size_t i = 0; i < all->count; i++) {
        program *self = &all->programs[i];
        if (!program_open(self, options, options->paths[0], all->names[i]) || !outputs_request(self)) return false;
    }
    return true;
}

static void close_lineup(lineup *all) {
    for (size_t i = 0; all->programs && i < all->count; i++) program_close(&all->programs[i]);
    isobit_context_free(all->finder);
    free(all->programs);
    free(all->differs);
    free(all->names);
}

static const char *failure_text(const program *self, isobit_status status) {
    return status == ISOBIT_OK ? "" : isobit_error(self->context);
}

// Puts `place` before a difference, if there is one, and frees it.
static char *located(const char *place, const char *name, char *difference) {
    char *text = difference ? memory_format("%s%s, %s", place, name, difference) : NULL;
    free(difference);
    return text;
}

static void print_difference(lineup *all, size_t index, char *difference) {
    progress_hide();
    printf("%s differs from %s: %s\n", all->names[index], reference_name, difference);
    all->differs[index] = true;
    free(difference);
}

// ---- Scenes ----

static char *compare_result(program *tested, program *reference, const char *name) {
    program_result found = {0}, wanted = {0};
    bool fetched = program_fetch(tested, name, &found) && program_fetch(reference, name, &wanted);
    char *difference = fetched ? difference_of_fields(&found, &wanted) : memory_format("which could not be read");
    isobit_field_release(found.field);
    isobit_field_release(wanted.field);
    return located(strchr(name, '.') ? "node " : "output ", name, difference);
}

static char *compare_results(program *tested, program *reference) {
    const cli_options *options = tested->options;
    const isobit_scene_info *info = isobit_scene_describe(tested->scene);
    char *difference = NULL;
    for (size_t i = 0; !difference && i < info->output_count; i++)
        difference = compare_result(tested, reference, info->outputs[i].name);
    for (size_t i = 0; !difference && i < options->print_count; i++)
        difference = compare_result(tested, reference, options->prints[i]);
    for (size_t i = 0; !difference && i < options->outputs.count; i++)
        if (options->outputs.items[i].name)
            difference = compare_result(tested, reference, options->outputs.items[i].name);
    return difference;
}

static char *in_frame(int64_t frame, char *difference) {
    char number[24];
    snprintf(number, sizeof number, "%" PRId64, frame);
    return located("frame ", number, difference);
}

static bool keep_every_port(program *self) {
    const isobit_scene_info *info = isobit_scene_describe(self->scene);
    for (const isobit_port *port = info->node_ports; port < info->node_ports + info->node_port_count; port++)
        if (!port->optional && !program_check(self, isobit_scene_request(self->scene, port->name))) return false;
    return program_rewind(self);
}

// Runs both again, up to the frame where the results differed, and compares each node in the order of running.
static char *find_first_node(program *tested, program *reference, int64_t frames) {
    if (!keep_every_port(tested) || !keep_every_port(reference)) return NULL;
    const isobit_scene_info *info = isobit_scene_describe(tested->scene);
    char *difference = NULL;
    for (int64_t done = 0; !difference && done < frames; done++) {
        int64_t frame = isobit_scene_frame(reference->scene);
        if (program_step(reference) != ISOBIT_OK || program_step(tested) != ISOBIT_OK) break;
        for (size_t i = 0; !difference && i < info->node_port_count; i++)
            if (!info->node_ports[i].optional)
                difference = in_frame(frame, compare_result(tested, reference, info->node_ports[i].name));
    }
    return difference;
}

// Runs the frame that the reference has just run, with `outcome`.
static char *compare_frame(program *tested, program *reference, isobit_status outcome) {
    int64_t frame = isobit_scene_frame(tested->scene);
    isobit_status status = program_step(tested);
    char *difference =
        located("the failure", "", difference_of_lines(failure_text(tested, status), failure_text(reference, outcome)));
    if (!difference && status == ISOBIT_OK) difference = compare_results(tested, reference);
    return in_frame(frame, difference);
}

static void trace_differences(lineup *all, int64_t frames) {
    for (size_t i = 1; i < all->count; i++) {
        if (!all->differs[i]) continue;
        char *node = find_first_node(&all->programs[i], all->programs, frames);
        progress_hide();
        if (node)
            printf("%s first differs in %s\n", all->names[i], node);
        else
            printf("%s shows no difference between nodes when every port is kept, and so nothing is fused\n",
                   all->names[i]);
        free(node);
    }
}

static void print_agreement(const lineup *all, const char *on) {
    progress_hide();
    for (size_t i = 1; i < all->count; i++)
        if (!all->differs[i]) printf("%s agrees with %s on %s\n", all->names[i], reference_name, on);
}

static bool verify_scene(lineup *all, outputs *results) {
    program *reference = all->programs;
    int64_t frames = program_frame_count(reference), done = 0;
    isobit_status outcome = ISOBIT_OK;
    bool same = true;
    for (; same && outcome == ISOBIT_OK && done < frames; done++) {
        progress_show("frame", done, frames);
        outcome = program_step(reference);
        for (size_t i = 1; i < all->count; i++) {
            char *difference = compare_frame(&all->programs[i], reference, outcome);
            same &= !difference;
            if (difference) print_difference(all, i, difference);
        }
        if (same && outcome == ISOBIT_OK && !outputs_deliver(results, done + 1 == frames)) return false;
    }
    char *on = memory_format("%" PRId64 " frame%s%s", done, report_plural((size_t)done, "s"),
                             outcome ? " and the failure" : "");
    print_agreement(all, on);
    free(on);
    bool ok = program_check(reference, outcome) && same;
    trace_differences(all, done);
    return ok;
}

// ---- Scripts ----

static void record_test(void *transcript, const char *name, const char *failure) {
    fprintf(transcript, "test %s: %s\n", name, failure ? failure : "passed");
}

// All that a script shows of itself: the outcome of each test, then main's log and its trap. NULL after reporting why.
static char *transcribe(program *self, isobit_status *outcome) {
    FILE *transcript = stream_scratch();
    char *text = NULL;
    if (transcript) {
        self->log = transcript;
        self->error_log = NULL; // where scripts put their timings
        const isobit_module_info *info = isobit_module_describe(self->module);
        *outcome = program_run_tests(self, record_test, transcript);
        if (*outcome == ISOBIT_OK && (info->has_main || info->test_count == 0)) *outcome = program_step(self);
        fputs(failure_text(self, *outcome), transcript);
        text = stream_read_text(transcript);
    }
    if (!text) report_error("cannot keep the script's log: %s", strerror(errno));
    if (transcript) fclose(transcript);
    return text;
}

static bool verify_script(lineup *all) {
    isobit_status outcome = ISOBIT_OK, status;
    progress_show("back end", 0, (int64_t)all->count);
    char *wanted = transcribe(all->programs, &outcome);
    bool ok = wanted && (outcome == ISOBIT_OK || outcome == ISOBIT_ERROR_RUN);
    bool same = true;
    for (size_t i = 1; ok && i < all->count; i++) {
        progress_show("back end", (int64_t)i, (int64_t)all->count);
        char *found = transcribe(&all->programs[i], &status);
        char *difference = found ? located("the log", "", difference_of_lines(found, wanted)) : NULL;
        ok = found != NULL;
        same &= !difference;
        if (difference) print_difference(all, i, difference);
        free(found);
    }
    if (ok) print_agreement(all, outcome ? "the tests, the log and the trap" : "the tests and the log");
    free(wanted);
    return program_check(all->programs, outcome) && ok && same;
}

bool command_verify(const cli_options *options) {
    lineup all = {0};
    outputs results = {0};
    bool ok = open_lineup(&all, options) && outputs_open(&results, all.programs) && inputs_bind(all.programs, all.count)
              && (all.programs->scene ? verify_scene(&all, &results) : verify_script(&all));
    outputs_close(&results);
    close_lineup(&all);
    return ok;
}
