// controls.c: SDL's events become a scene's pointer(), button(), wheel() and key(), numbered as in a browser.
#include "cli/play/controls.h"

// Runs of USB scancodes whose key codes count up together.
static const struct {
    uint8_t first, last, code;
} key_runs[] = {
    // clang-format off
    {4, 29, 'A'}, {30, 38, '1'}, {39, 39, '0'},
    {40, 40, 13}, {41, 41, 27}, {42, 43, 8}, {44, 44, ' '},                    // enter, escape, backspace, tab, space
    {45, 45, 189}, {46, 46, 187}, {47, 47, 219}, {48, 48, 221}, {49, 49, 220}, // - = [ ] and backslash
    {51, 51, 186}, {52, 52, 222}, {53, 53, 192}, {54, 54, 188}, {55, 56, 190}, // ; ' ` , . /
    {57, 57, 20}, {58, 69, KEY_F1}, {70, 70, 44}, {71, 71, 145}, {72, 72, 19}, // caps lock, and F1 to pause
    {73, 73, 45}, {74, 74, 36}, {75, 75, 33},                                  // insert, home, page up
    {76, 76, 46}, {77, 77, 35}, {78, 78, 34},                                  // delete, end, page down
    {79, 79, KEY_RIGHT}, {80, 80, KEY_LEFT}, {81, 81, KEY_DOWN}, {82, 82, KEY_UP},
    {83, 83, 144}, {84, 84, 111}, {85, 85, 106}, {86, 86, 109}, {87, 87, 107}, // the keypad's lock and operators
    {88, 88, 13}, {89, 97, 97}, {98, 98, 96}, {99, 99, 110},                   // its enter, digits and point
    {224, 224, 17}, {225, 225, 16}, {226, 226, 18}, {227, 227, 91},            // left control, shift, alt and meta
    {228, 228, 17}, {229, 229, 16}, {230, 230, 18}, {231, 231, 92},            // and the right ones
    // clang-format on
};

// A Latin letter follows the keyboard's layout, and any other key its place.
unsigned controls_key_code(const sdl_event *event) {
    int symbol = event->key.symbol, place = event->key.scancode;
    if (symbol >= 'a' && symbol <= 'z') return (unsigned)(symbol - 'a' + 'A');
    for (size_t i = 0; i < sizeof key_runs / sizeof *key_runs; i++)
        if (place >= key_runs[i].first && place <= key_runs[i].last)
            return (unsigned)(key_runs[i].code + place - key_runs[i].first);
    return 0;
}

static void flip(control_switch *self, bool is_down) {
    self->held = is_down;
    self->pressed |= is_down;
}

static bool take(control_switch *self) {
    bool is_down = self->held || self->pressed;
    self->pressed = false;
    return is_down;
}

void controls_handle(controls *self, const sdl_event *event) {
    switch (event->type) {
    case SDL_KEYDOWN:
    case SDL_KEYUP:
        if (controls_key_code(event)) flip(&self->keys[controls_key_code(event)], event->type == SDL_KEYDOWN);
        break;
    case SDL_MOUSEBUTTONDOWN:
    case SDL_MOUSEBUTTONUP:
        if (event->mouse.button - 1U < ISOBIT_BUTTON_COUNT)
            flip(&self->buttons[event->mouse.button - 1], event->type == SDL_MOUSEBUTTONDOWN);
        break;
    case SDL_MOUSEMOTION:
        self->x = event->mouse.x;
        self->y = event->mouse.y;
        break;
    case SDL_MOUSEWHEEL:
        self->wheel[0] += (float)event->wheel.x;
        self->wheel[1] -= (float)event->wheel.y;
        break;
    default: break;
    }
}

void controls_take(controls *self, const window *view, isobit_environment *out) {
    sdl_rect area = window_picture_area(view);
    out->window[0] = (float)view->width;
    out->window[1] = (float)view->height;
    out->scale = view->scale;
    out->pointer[0] = (float)(self->x - area.x) * out->window[0] / (float)area.width;
    out->pointer[1] = (float)(self->y - area.y) * out->window[1] / (float)area.height;
    out->wheel[0] = self->wheel[0];
    out->wheel[1] = self->wheel[1];
    for (int i = 0; i < ISOBIT_BUTTON_COUNT; i++) out->buttons[i] = take(&self->buttons[i]);
    for (int i = 0; i < ISOBIT_KEY_COUNT; i++) out->keys[i] = take(&self->keys[i]);
    out->pointer_down = out->buttons[0];
}
