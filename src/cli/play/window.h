// window.h: the viewer's window, and all that can be drawn in it. Positions are in points, from the top left.
#pragma once

#include "cli/play/sdl_library.h"
#include "cli/run/program.h"

typedef struct {
    sdl_window *handle;
    sdl_renderer *renderer;
    sdl_texture *font, *picture; // the picture is NULL while there is none
    int picture_width, picture_height;
    int width, height;
    float scale;     // pixels to a point
    bool is_settled; // its size was asked for, or has been fitted to the first picture
} window;

// A size of zero leaves it to the first picture. Close the window even after a failure.
bool window_open(window *self, const char *title, const float size[2]);
void window_close(window *self);
void window_measure(window *self); // brings the size and the scale up to date
void window_toggle_full_screen(window *self);

bool window_set_picture(window *self, const char *name, const program_result *grid);
void window_drop_picture(window *self);
// Where the picture is drawn, or the whole window if there is none.
sdl_rect window_picture_area(const window *self);

// Drawing starts with the picture, and nothing is seen until the window is presented.
void window_draw_picture(window *self);
void window_draw_box(window *self, sdl_rect box, uint32_t rgba);
void window_draw_line_of_text(window *self, int x, int y, const char *text, size_t length);
void window_draw_waveform(window *self, const program_result *sound);
void window_draw_message(window *self, const char *text); // wrapped, along the bottom
void window_present(window *self);
