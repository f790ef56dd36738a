// player.c: plays a scene. This thread calls into the scene only while the worker has no frame under way.
#include "cli/play/player.h"

#include "cli/formats/format.h"
#include "cli/formats/picture.h"
#include "cli/run/inputs.h"
#include "cli/run/outputs.h"
#include "cli/run/printing.h"
#include "cli/system/clock.h"
#include "cli/system/memory.h"
#include "cli/system/path.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double sound_lead_seconds = 0.06, retry_seconds = 0.5;

// Keeps what the step reports in *message, and repeats it on standard error only if it is new.
static void attempt(player *self, bool (*step)(player *self), char **message) {
    char *text = NULL;
    size_t length;
    FILE *log = open_memstream(&text, &length);
    report_divert(log);
    bool ok = step(self);
    report_divert(NULL);
    if (log) fclose(log);
    if (!ok && text && (!*message || strcmp(*message, text) != 0)) fputs(text, stderr);
    free(*message);
    *message = ok ? NULL : text;
    if (ok) free(text);
    self->has_news = true;
}

// ---- Results ----

static const isobit_port *find_picture(const player *self) {
    const isobit_scene_info *info = isobit_scene_describe(self->source.scene);
    size_t count = 0;
    for (size_t i = 0; i < info->output_count; i++) count += picture_can_hold(&info->outputs[i]);
    for (size_t i = 0, seen = 0; count > 0 && i < info->output_count; i++)
        if (picture_can_hold(&info->outputs[i]) && seen++ == self->picture_choice % count) return &info->outputs[i];
    return NULL;
}

// Beside a picture, rows of floats are more often data than sound, so there the name must say so.
static const isobit_port *find_sound(const player *self) {
    const isobit_scene_info *info = isobit_scene_describe(self->source.scene);
    const isobit_port *first = NULL;
    for (const isobit_port *output = info->outputs; output < info->outputs + info->output_count; output++) {
        if (!sound_can_hold(output)) continue;
        if (strcmp(output->name, "sound") == 0 || strcmp(output->name, "audio") == 0) return output;
        if (!first) first = output;
    }
    return find_picture(self) ? NULL : first;
}

static bool show_picture(player *self) {
    const isobit_port *port = find_picture(self);
    if (!port) {
        window_drop_picture(&self->view);
        return true;
    }
    program_result grid;
    bool ok = program_fetch(&self->source, port->name, &grid) && window_set_picture(&self->view, port->name, &grid);
    isobit_field_release(grid.field);
    return ok;
}

// Sound sets the pace, so that it neither runs dry nor lags.
static bool play_sound(player *self) {
    const isobit_port *port = find_sound(self);
    isobit_field_release(self->waveform.field);
    self->waveform = (program_result){0};
    if (!port) return true;
    if (!program_fetch(&self->source, port->name, &self->waveform)) return false;
    speaker_play(&self->sound, &self->waveform, (int)lround(isobit_scene_environment(self->source.scene).rate));
    if (self->sound.device && self->waveform.info->count > 0)
        self->next_frame = clock_seconds() + speaker_seconds_left(&self->sound) - sound_lead_seconds;
    return true;
}

static bool deliver_frame(player *self) {
    if (self->frames.status != ISOBIT_OK) return report_message(self->frames.error);
    self->frames_run++;
    self->frame_number = isobit_scene_frame(self->source.scene) - 1;
    // The time is smoothed only while it is steady, so that one slow frame, such as the first, does not linger.
    double seconds = self->frames.seconds, ratio = seconds / self->frame_seconds;
    self->frame_seconds = ratio > 0.5 && ratio < 2 ? self->frame_seconds * 0.9 + seconds * 0.1 : seconds;
    const cli_options *options = self->source.options;
    for (size_t i = 0; i < options->print_count; i++)
        if (!printing_value(&self->source, options->prints[i])) return false;
    return report_flush() && play_sound(self) && show_picture(self);
}

// ---- Frames ----

static void take_frame(player *self) {
    if (self->frames.status == ISOBIT_CANCELLED) return;
    attempt(self, deliver_frame, &self->frame_error);
    if (self->frame_error) self->next_frame = clock_seconds() + retry_seconds;
}

static void stop_frame(player *self) {
    if (!self->frames.is_busy) return;
    worker_interrupt(&self->frames);
    take_frame(self);
}

static bool has_run_all(const player *self) {
    return self->source.options->frames && self->frames_run >= self->source.options->frames;
}

static bool wants_frame(const player *self) {
    return !self->frames.is_busy && !has_run_all(self) && (!self->is_paused || self->wants_one_frame);
}

static void start_frame(player *self, double now) {
    isobit_environment environment = isobit_scene_environment(self->source.scene);
    controls_take(&self->input, &self->view, &environment);
    environment.has_time = environment.realtime;
    environment.time = self->time;
    self->next_frame = fmax(self->next_frame + 1 / environment.fps, now);
    self->wants_one_frame = false;
    if (panel_apply(&self->params, &self->source)
        && program_check(&self->source, isobit_scene_set_environment(self->source.scene, &environment)))
        worker_start(&self->frames);
}

// ---- Loading ----

static char *describe_inputs(const isobit_scene_info *info) {
    char *text = memory_format("inputs");
    for (const isobit_port *input = info->inputs; input < info->inputs + info->input_count; input++) {
        char *longer = memory_format("%s\n%s %s %s", text, input->name, input->type, input->file ? input->file : "");
        free(text);
        text = longer;
    }
    return text;
}

// Files are read again only if the inputs have changed, since one may be a pipe.
static bool bind_inputs(player *self) {
    char *wanted = describe_inputs(isobit_scene_describe(self->source.scene));
    bool ok = (self->bound_inputs && strcmp(self->bound_inputs, wanted) == 0) || inputs_bind(&self->source, 1);
    free(self->bound_inputs);
    self->bound_inputs = ok ? wanted : NULL;
    if (!ok) free(wanted);
    return ok;
}

static bool take_up_scene(player *self) {
    watch_start(&self->files, isobit_scene_describe(self->source.scene));
    panel_load(&self->params, &self->source);
    self->wants_one_frame = true;
    self->next_frame = 0;
    if (!outputs_request(&self->source) || !bind_inputs(self)) return false;
    return find_picture(self) || find_sound(self) || self->source.options->print_count > 0
           || report_file_error(self->source.path, "nothing to play: no output is an image or sound");
}

static bool reload(player *self) {
    return panel_apply(&self->params, &self->source)
           && program_check(&self->source, isobit_scene_reload(self->source.scene, NULL, NULL)) && take_up_scene(self);
}

// The cure for a failed load may be in a file that is not watched yet, so that is tried again now and then, but at the
// cost of a frame only if the program would be accepted.
static bool is_retry_due(player *self, double now) {
    if (!self->load_error || now < self->next_load || !watch_is_quiet(&self->files)) return false;
    self->next_load = now + retry_seconds;
    return !self->frames.is_busy || isobit_check(self->source.context, self->source.path, NULL) == ISOBIT_OK;
}

static void reload_if_due(player *self, double now) {
    if (!watch_has_news(&self->files, now) && !is_retry_due(self, now)) return;
    stop_frame(self);
    attempt(self, reload, &self->load_error);
    self->next_load = clock_seconds() + retry_seconds;
}

// ---- The whole ----

bool player_open(player *self, const cli_options *options) {
    *self = (player){0};
    const char *path = options->paths[0];
    if (path_is_script(path)) return report_file_error(path, "`play` takes a scene (.esn); use `run` for a script");
    bool ok = program_open(&self->source, options, path, options->backend)
              && outputs_check_state_file(&(outputs){.source = &self->source}) && take_up_scene(self) && sdl_load()
              && window_open(&self->view, path_base_name(path), options->window)
              && worker_open(&self->frames, &self->source);
    self->last_update = clock_seconds();
    if (ok)
        self->time = (double)isobit_scene_frame(self->source.scene) / isobit_scene_environment(self->source.scene).fps;
    return ok;
}

void player_close(player *self) {
    worker_close(&self->frames);
    speaker_close(&self->sound);
    window_close(&self->view);
    if (sdl.Quit) sdl.Quit();
    panel_free(&self->params);
    isobit_field_release(self->waveform.field);
    free(self->load_error);
    free(self->frame_error);
    free(self->bound_inputs);
    program_close(&self->source);
}

void player_update(player *self, double seconds) {
    if (wants_frame(self)) seconds = fmin(seconds, self->next_frame - clock_seconds());
    if (worker_wait(&self->frames, seconds)) take_frame(self);
    double now = clock_seconds();
    if (!self->is_paused) self->time += now - self->last_update;
    self->last_update = now;
    window_measure(&self->view);
    reload_if_due(self, now);
    if (wants_frame(self) && now >= self->next_frame) start_frame(self, now);
}

void player_restart(player *self) {
    stop_frame(self);
    program_check(&self->source, isobit_scene_reset(self->source.scene));
    self->time = self->next_frame = 0;
    self->wants_one_frame = true;
}

void player_show_next_picture(player *self) {
    self->picture_choice++;
    if (!self->frames.is_busy && !self->wants_one_frame && !self->frame_error)
        attempt(self, show_picture, &self->frame_error);
}

bool player_is_done(const player *self) {
    if (self->source.options->frames && self->frame_error) return true;
    return has_run_all(self) && speaker_seconds_left(&self->sound) == 0;
}

bool player_finish(player *self) {
    const cli_options *options = self->source.options;
    stop_frame(self);
    if (options->frames && self->frame_error) return false;
    return !options->save_state
           || program_check(&self->source, isobit_scene_save_state(self->source.scene, options->save_state));
}
