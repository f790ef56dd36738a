// panel.h: a line of status, and a slider for each scalar of the scene's params that are scalars or vectors.
#pragma once

#include "cli/play/window.h"

typedef struct {
    struct slider *sliders;
    size_t count, chosen;
    bool is_hidden, is_dragged;
} panel;

// Makes the sliders anew, as is needed after every reload. Only this and panel_apply() use the scene.
void panel_load(panel *self, program *source);
void panel_free(panel *self);
// Sets the params whose sliders have moved. The others stay unset, so that they follow their defaults in the file.
bool panel_apply(panel *self, program *source);

// Whether the event was the panel's.
bool panel_handle_pointer(panel *self, const window *view, const sdl_event *event);
void panel_choose(panel *self, int direction);
void panel_nudge(panel *self, int direction);

void panel_draw(const panel *self, window *view, const char *status);
