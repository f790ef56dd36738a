// outputs.c: what a run leaves behind. The files that are due after a frame are all written in full before the first
// one is put in its place, so a failure leaves every earlier file as it was.
#include "cli/run/outputs.h"

#include "cli/formats/format.h"
#include "cli/run/frame_pattern.h"
#include "cli/run/printing.h"
#include "cli/system/interrupt.h"
#include "cli/system/memory.h"
#include "cli/system/progress.h"

#include <stdlib.h>
#include <string.h>

typedef struct destination {
    const isobit_port *port;
    const char *name; // of the file, or the pattern of the files
    const file_format *format;
    bool every_frame;
    format_writer writer; // its file is NULL while none is being written
} destination;

#define EACH_DESTINATION(to, self) \
    for (destination *to = (self)->destinations; to < (self)->destinations + (self)->count; to++)

bool outputs_request(program *source) {
    const cli_options *options = source->options;
    for (size_t i = 0; i < options->print_count; i++)
        if (!program_check(source, isobit_scene_request(source->scene, options->prints[i]))) return false;
    for (size_t i = 0; i < options->outputs.count; i++) {
        const char *name = options->outputs.items[i].name;
        if (name && !program_check(source, isobit_scene_request(source->scene, name))) return false;
    }
    return true;
}

static bool find_port(program *source, const cli_setting *setting, const isobit_port **port) {
    if (setting->name) return program_check(source, isobit_scene_find_result(source->scene, setting->name, port));
    const isobit_scene_info *info = isobit_scene_describe(source->scene);
    *port = info->outputs;
    return info->output_count == 1
           || report_file_error(source->path, "it has %zu outputs, so name one: --out %s=%s", info->output_count,
                                info->output_count ? info->outputs->name : "node.port", setting->value);
}

static bool open_file(destination *to, int64_t frame) {
    char *path = frame_pattern_expand(to->name, frame);
    to->writer.file = output_file_open(path);
    free(path);
    return to->writer.file != NULL;
}

static void close_format(destination *to) {
    if (to->writer.state) to->format->close(&to->writer);
    to->writer.state = NULL;
}

static void drop_file(destination *to) {
    close_format(to);
    output_file_free(to->writer.file);
    to->writer.file = NULL;
}

static bool prepare(destination *to, program *source, const cli_setting *setting) {
    if (!find_port(source, setting, &to->port)) return false;
    to->name = setting->value;
    to->format = format_for_output(&to->name);
    to->every_frame = frame_pattern_has_number(to->name);
    if (!to->format || (to->format->suits && !to->format->suits(to->name, to->port))) return false;
    return open_file(to, isobit_scene_frame(source->scene));
}

// Whether none of the first `count` destinations is the same file.
static bool is_unclaimed(const outputs *self, size_t count, const output_file *file) {
    for (size_t i = 0; file->target && i < count; i++) {
        const char *other = self->destinations[i].writer.file->target;
        if (other && strcmp(other, file->target) == 0)
            return report_file_error(file->path, "two options would write this file");
    }
    return true;
}

bool outputs_check_state_file(const outputs *self) {
    const char *path = self->source->options->save_state;
    if (!path) return true;
    output_file *file = output_file_open(path);
    bool ok = file && is_unclaimed(self, self->count, file)
              && (file->target || report_file_error(file->path, "a state can be saved only to a regular file"));
    output_file_free(file);
    return ok;
}

bool outputs_open(outputs *self, program *source) {
    const cli_options *options = source->options;
    *self = (outputs){source, memory_new(options->outputs.count, sizeof(destination)), options->outputs.count};
    if (!outputs_request(source)) return false;
    for (size_t i = 0; i < self->count; i++) {
        destination *to = &self->destinations[i];
        if (!prepare(to, source, &options->outputs.items[i]) || !is_unclaimed(self, i, to->writer.file)) return false;
    }
    if (!outputs_check_state_file(self)) return false;
    EACH_DESTINATION (to, self) drop_file(to); // a process that is killed while it computes then leaves nothing behind
    return true;
}

void outputs_close(outputs *self) {
    for (size_t i = 0; i < self->count; i++) drop_file(&self->destinations[i]);
    free(self->destinations);
    *self = (outputs){0};
}

static bool print_frame(program *source) {
    const cli_options *options = source->options;
    if (options->print_count == 0 && !options->digest) return true;
    progress_hide();
    for (size_t i = 0; i < options->print_count; i++)
        if (!printing_value(source, options->prints[i])) return false;
    const isobit_scene_info *info = isobit_scene_describe(source->scene);
    for (size_t i = 0; options->digest && i < info->output_count; i++)
        if (!printing_digest(source, info->outputs[i].name)) return false;
    return report_flush();
}

static bool write_frame(destination *to, program *source) {
    if (!to->writer.file && !open_file(to, isobit_scene_frame(source->scene) - 1)) return false;
    to->writer.rate = isobit_scene_environment(source->scene).rate;
    program_result result;
    if (!program_fetch(source, to->port->name, &result)) return false;
    bool ok = to->format->write(&to->writer, result.info, result.data) && output_file_check(to->writer.file);
    isobit_field_release(result.field);
    return ok;
}

static bool is_due(const destination *to, bool is_last) { return is_last || to->every_frame; }

// Regular files first: what has gone down a pipe cannot be taken back.
static bool finish_files(outputs *self, bool is_last) {
    for (int streams = 0; streams <= 1; streams++) {
        EACH_DESTINATION (to, self) {
            if (!is_due(to, is_last) || (to->writer.file->target == NULL) != streams) continue;
            close_format(to);
            if (!output_file_finish(to->writer.file)) return false;
        }
    }
    return true;
}

static bool publish(outputs *self, bool is_last) {
    program *source = self->source;
    const char *state = is_last ? source->options->save_state : NULL;
    if (state && !program_check(source, isobit_scene_save_state(source->scene, state))) return false;
    EACH_DESTINATION (to, self) {
        if (!is_due(to, is_last)) continue;
        if (!output_file_publish(to->writer.file)) return false;
        drop_file(to);
    }
    return true;
}

bool outputs_deliver(outputs *self, bool is_last) {
    if (!self->source->scene) return true;
    if (!print_frame(self->source)) return false;
    if (is_last) progress_hide();
    EACH_DESTINATION (to, self)
        if ((is_due(to, is_last) || to->format->close) && !write_frame(to, self->source)) return false;
    if (!finish_files(self, is_last)) return false;
    interrupt_hold(NULL, NULL); // so that the state and the files go together
    bool ok = publish(self, is_last);
    interrupt_release();
    return ok;
}

bool outputs_run(outputs *self) {
    int64_t frames = program_frame_count(self->source);
    for (int64_t frame = 0; frame < frames; frame++) {
        progress_show("frame", frame, frames);
        isobit_status status = program_step(self->source);
        if (status == ISOBIT_CANCELLED) return false; // by a log that could not be written, which has been reported
        if (!program_check(self->source, status) || !outputs_deliver(self, frame + 1 == frames)) return false;
    }
    progress_hide();
    return true;
}
