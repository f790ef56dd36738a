// inputs.c: gives a scene its inputs. Every name is checked before any file is read.
#include "cli/run/inputs.h"

#include "cli/formats/format.h"
#include "cli/system/report.h"

#include <string.h>

typedef struct {
    const char *path; // of the first sound
    int rate;
} sound_rate;

static const char *file_for(const cli_options *options, const isobit_port *input) {
    for (size_t i = 0; i < options->inputs.count; i++)
        if (strcmp(options->inputs.items[i].name, input->name) == 0) return options->inputs.items[i].value;
    return input->file;
}

static bool check_names(program *self) {
    const cli_settings *given = &self->options->inputs;
    for (size_t i = 0; i < given->count; i++) {
        const isobit_port *input;
        if (!program_check(self, isobit_scene_find_input(self->scene, given->items[i].name, &input))) return false;
    }
    const isobit_scene_info *info = isobit_scene_describe(self->scene);
    bool ok = true;
    for (const isobit_port *input = info->inputs; input < info->inputs + info->input_count; input++)
        if (!file_for(self->options, input))
            ok = report_file_error(self->path, "the input `%s` (%s) has no data; give it with --in %s=FILE",
                                   input->name, input->type, input->name);
    return ok;
}

static bool note_rate(sound_rate *first, const char *path, int rate) {
    if (!first->path) *first = (sound_rate){path, rate};
    return rate == first->rate
           || report_error("%s is at %d Hz and %s at %d Hz; nothing is resampled, so choose rate() with --rate",
                           first->path, first->rate, path, rate);
}

static bool bind_input(program *programs, size_t count, const isobit_port *input, sound_rate *first) {
    const char *path = file_for(programs->options, input);
    dataset *data = format_load(path, input);
    if (!data) return false;
    bool follows_rate = data->rate && !programs->options->rate;
    bool ok = !follows_rate || note_rate(first, path, data->rate);
    for (program *self = programs; ok && self < programs + count; self++) {
        isobit_owner owner = dataset_lend(data);
        ok = report_status(self->context, isobit_scene_bind_array(self->scene, input->name, &data->array, &owner), path)
             && program_check(self, isobit_scene_freeze(self->scene, input->name))
             && (!follows_rate || program_set_rate(self, data->rate));
    }
    dataset_release(data);
    return ok;
}

bool inputs_bind(program *programs, size_t count) {
    if (!programs->scene) return true;
    if (!check_names(programs)) return false;
    const isobit_scene_info *info = isobit_scene_describe(programs->scene);
    sound_rate first = {0};
    for (size_t i = 0; i < info->input_count; i++)
        if (!bind_input(programs, count, &info->inputs[i], &first)) return false;
    return true;
}
