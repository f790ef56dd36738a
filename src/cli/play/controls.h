// controls.h: the pointer and the keys, as a scene sees them.
#pragma once

#include "cli/play/window.h"

// JavaScript's keyCode, for the keys that the viewer itself uses. A letter is its capital.
enum { KEY_LEFT = 37, KEY_UP, KEY_RIGHT, KEY_DOWN, KEY_F1 = 112 };

typedef struct {
    bool held, pressed; // `pressed` lasts until a frame has seen it, so that no tap is lost between two
} control_switch;

typedef struct {
    int x, y;
    float wheel[2];
    control_switch buttons[ISOBIT_BUTTON_COUNT], keys[ISOBIT_KEY_COUNT];
} controls;

// Of a key's event; 0 for a key that has no code.
unsigned controls_key_code(const sdl_event *event);
void controls_handle(controls *self, const sdl_event *event);
// Fills in the viewer's state for one frame.
void controls_take(controls *self, const window *view, isobit_environment *out);
