// play.c: `isobit play`: the window's loop, and the keys that are the viewer's own.
#include "cli/commands/commands.h"
#include "cli/play/player.h"
#include "cli/system/clock.h"
#include "cli/system/memory.h"

#include <inttypes.h>
#include <stdlib.h>

// Events are polled this often, because waking SDL's own wait from another thread races with closing an X11 window.
static const double draw_seconds = 1.0 / 120;

// Whether the key was the viewer's. All but F1 need Ctrl, which leaves the rest of the keyboard to the scene.
static bool handle_shortcut(player *self, const sdl_event *event) {
    unsigned key = controls_key_code(event);
    if (key != KEY_F1 && !(event->key.modifiers & SDL_KMOD_CTRL)) return false;
    switch (key) {
    case KEY_F1: self->params.is_hidden ^= true; break;
    case KEY_UP: panel_choose(&self->params, -1); break;
    case KEY_DOWN: panel_choose(&self->params, 1); break;
    case KEY_LEFT: panel_nudge(&self->params, -1); break;
    case KEY_RIGHT: panel_nudge(&self->params, 1); break;
    case 'P': self->is_paused ^= true; break;
    case 'N': self->is_paused = self->wants_one_frame = true; break;
    case 'R': player_restart(self); break;
    case 'O': player_show_next_picture(self); break;
    case 'F': window_toggle_full_screen(&self->view); break;
    case 'Q': sdl.PushEvent(&(sdl_event){.type = SDL_QUIT}); break;
    default: return false;
    }
    return true;
}

// False when the window is closed.
static bool handle_events(player *self) {
    sdl_event event;
    while (sdl.PollEvent(&event)) {
        if (event.type == SDL_QUIT) return false;
        bool is_taken = event.type == SDL_KEYDOWN ? handle_shortcut(self, &event)
                                                  : panel_handle_pointer(&self->params, &self->view, &event);
        if (!is_taken) controls_handle(&self->input, &event);
        self->has_news = true;
    }
    return true;
}

static void draw(player *self) {
    window_draw_picture(&self->view);
    if (!self->view.picture && self->waveform.field) window_draw_waveform(&self->view, &self->waveform);
    char *status = memory_format("frame %" PRId64 "  %.2f ms%s", self->frame_number, self->frame_seconds * 1000,
                                 self->is_paused ? "  paused" : "");
    panel_draw(&self->params, &self->view, status);
    free(status);
    const char *error = self->load_error ? self->load_error : self->frame_error;
    if (error) window_draw_message(&self->view, error);
    window_present(&self->view);
    self->has_news = false;
}

static void play(player *self) {
    double next_draw = 0;
    while (handle_events(self) && !player_is_done(self)) {
        player_update(self, self->has_news ? next_draw - clock_seconds() : draw_seconds);
        if (!self->has_news || clock_seconds() < next_draw) continue;
        draw(self);
        next_draw = clock_seconds() + draw_seconds;
    }
}

bool command_play(const cli_options *options) {
    player self;
    bool ok = player_open(&self, options);
    if (ok) play(&self);
    ok = ok && player_finish(&self);
    player_close(&self);
    return ok;
}
