// player.h: a scene as it is played: when frames run, what is shown and heard of them, and what a save does.
// A fault while playing stops nothing; it is kept as a message until the step that failed succeeds.
#pragma once

#include "cli/play/controls.h"
#include "cli/play/panel.h"
#include "cli/play/speaker.h"
#include "cli/play/watch.h"
#include "cli/play/worker.h"

typedef struct {
    program source;
    window view;
    controls input;
    panel params;
    speaker sound;
    watch files;
    worker frames;

    size_t picture_choice;   // among the outputs that are images, modulo their number
    program_result waveform; // the last sound, if there is no picture
    char *load_error, *frame_error;
    char *bound_inputs;               // a description of the inputs whose files have been read
    int64_t frames_run, frame_number; // the number is that of the frame on show
    double frame_seconds;             // smoothed
    double next_frame, next_load, last_update;
    double time; // spent unpaused, which is time() with --realtime
    bool is_paused, wants_one_frame, has_news;
} player;

// Close it even after a failure.
bool player_open(player *self, const cli_options *options);
void player_close(player *self);

// Sleeps until a frame ends or is due, but no longer than this. Then takes it, reloads and starts one, as each is due.
void player_update(player *self, double seconds);
void player_restart(player *self);
void player_show_next_picture(player *self);
// Whether --frames have been run and heard, or one of them has failed.
bool player_is_done(const player *self);
// Stops the frame under way and does what the options ask for at the end.
bool player_finish(player *self);
