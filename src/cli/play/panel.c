// panel.c: the viewer's sliders. A program states no ranges, so each reaches from 0 to twice the value that it starts
// with; the keys go on past either end.
#include "cli/play/panel.h"

#include "cli/play/font.h"
#include "cli/system/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 252, ROW_HEIGHT = 19, INSET = 6, COLUMNS = (WIDTH - 2 * INSET) / FONT_WIDTH, STEPS = 100 };

typedef struct slider {
    const isobit_port *param;
    size_t component;
    double value, low, high;
    bool has_moved;
} slider;

// Room for any scalar or vector, as isobit_scene_param() gives it.
typedef union {
    bool bools[4];
    int32_t ints[4];
    int64_t longs[4];
    float floats[4];
    double doubles[4];
} param_value;

static isobit_part part_of(const slider *self) { return self->param->element->parts[self->component]; }
static bool is_whole(const slider *self) {
    return part_of(self).scalar != ISOBIT_F32 && part_of(self).scalar != ISOBIT_F64;
}

static slider slider_for(const isobit_port *param, size_t component, const param_value *value) {
    slider self = {.param = param, .component = component};
    self.value = isobit_scalar_value(part_of(&self).scalar, (const char *)value + part_of(&self).offset);
    double reach = self.value != 0 && isfinite(2 * self.value) ? 2 * fabs(self.value) : 1;
    if (is_whole(&self)) reach = fmax(reach, 10);
    self.high = part_of(&self).scalar == ISOBIT_BOOL ? 1 : reach;
    self.low = self.value < 0 || (self.value == 0 && !is_whole(&self)) ? -reach : 0;
    return self;
}

void panel_load(panel *self, program *source) {
    panel_free(self);
    const isobit_scene_info *info = isobit_scene_describe(source->scene);
    for (const isobit_port *param = info->params; param < info->params + info->param_count; param++) {
        if (param->element->type->kind > ISOBIT_TYPE_VECTOR) continue;
        param_value value;
        if (isobit_scene_param(source->scene, param->name, &value, param->element->bytes) != ISOBIT_OK) continue;
        for (size_t i = 0; i < param->element->part_count; i++)
            MEMORY_APPEND(self->sliders, self->count, slider_for(param, i, &value));
    }
    if (self->chosen >= self->count) self->chosen = 0;
}

void panel_free(panel *self) {
    free(self->sliders);
    *self = (panel){.chosen = self->chosen, .is_hidden = self->is_hidden};
}

static bool apply(const slider *self, program *source) {
    param_value value;
    const char *name = self->param->name;
    size_t bytes = self->param->element->bytes, i = self->component;
    if (!program_check(source, isobit_scene_param(source->scene, name, &value, bytes))) return false;
    switch (part_of(self).scalar) {
    case ISOBIT_BOOL: value.bools[i] = self->value != 0; break;
    case ISOBIT_I32: value.ints[i] = (int32_t)self->value; break;
    case ISOBIT_I64: value.longs[i] = (int64_t)self->value; break;
    case ISOBIT_F32: value.floats[i] = (float)self->value; break;
    default: value.doubles[i] = self->value; break;
    }
    return program_check(source, isobit_scene_set_param(source->scene, name, &value, bytes));
}

bool panel_apply(panel *self, program *source) {
    for (size_t i = 0; i < self->count; i++) {
        if (self->sliders[i].has_moved && !apply(&self->sliders[i], source)) return false;
        self->sliders[i].has_moved = false;
    }
    return true;
}

static void move(slider *self, double value) {
    isobit_scalar scalar = part_of(self).scalar;
    double most = scalar == ISOBIT_BOOL ? 1 : scalar == ISOBIT_I32 ? INT32_MAX : nextafter(0x1p63, 0);
    self->value = is_whole(self) ? fmax(fmin(round(value), most), scalar == ISOBIT_BOOL ? 0 : -most) : value;
    self->has_moved = true;
}

void panel_choose(panel *self, int direction) {
    if (self->count) self->chosen = (self->chosen + self->count + (size_t)direction) % self->count;
}

void panel_nudge(panel *self, int direction) {
    if (!self->count) return;
    slider *chosen = &self->sliders[self->chosen];
    move(chosen, chosen->value + direction * (is_whole(chosen) ? 1 : (chosen->high - chosen->low) / STEPS));
}

// The sliders come in pages that fit the window, below the row of the status.
static size_t first_shown(const panel *self, const window *view) {
    size_t page = (size_t)fmax(floor((double)view->height / ROW_HEIGHT) - 1, 1);
    return self->chosen / page * page;
}

bool panel_handle_pointer(panel *self, const window *view, const sdl_event *event) {
    if (event->type == SDL_MOUSEBUTTONUP) self->is_dragged = false;
    if (event->type == SDL_MOUSEBUTTONDOWN && !self->is_hidden && event->mouse.x < WIDTH
        && event->mouse.y >= ROW_HEIGHT) {
        size_t under = first_shown(self, view) + (size_t)event->mouse.y / ROW_HEIGHT - 1;
        self->is_dragged = under < self->count;
        if (self->is_dragged) self->chosen = under;
    }
    if (!self->is_dragged || (event->type != SDL_MOUSEBUTTONDOWN && event->type != SDL_MOUSEMOTION)) return false;
    slider *chosen = &self->sliders[self->chosen];
    double share = fmin(fmax(round((double)event->mouse.x * STEPS / WIDTH) / STEPS, 0), 1);
    move(chosen, chosen->low + (chosen->high - chosen->low) * share);
    return true;
}

static void draw_row(window *view, int y, const char *text) {
    window_draw_line_of_text(view, INSET, y + (ROW_HEIGHT - FONT_HEIGHT) / 2, text, strnlen(text, COLUMNS));
}

static void draw_slider(const slider *self, window *view, int y, bool is_chosen) {
    static const char *const suffixes[] = {".x", ".y", ".z", ".w"};
    double share = fmin(fmax((self->value - self->low) / (self->high - self->low), 0), 1);
    window_draw_box(view, (sdl_rect){0, y, WIDTH, ROW_HEIGHT}, 0x000000B0);
    window_draw_box(view, (sdl_rect){0, y + 1, (int)(share * WIDTH), ROW_HEIGHT - 2},
                    is_chosen ? 0x3070C0E0 : 0x485060C0);
    char value[COLUMNS];
    if (part_of(self).scalar == ISOBIT_BOOL)
        snprintf(value, sizeof value, "%s", self->value != 0 ? "true" : "false");
    else
        snprintf(value, sizeof value, "%.*g", is_whole(self) ? 19 : 5, self->value);
    const char *suffix = self->param->element->part_count > 1 ? suffixes[self->component] : "";
    char *text = memory_format("%.*s%s = %s", COLUMNS - (int)(strlen(suffix) + strlen(value)) - 3, self->param->name,
                               suffix, value);
    draw_row(view, y, text);
    free(text);
}

void panel_draw(const panel *self, window *view, const char *status) {
    if (self->is_hidden) return;
    window_draw_box(view, (sdl_rect){0, 0, WIDTH, ROW_HEIGHT}, 0x000000D0);
    draw_row(view, 0, status);
    int y = ROW_HEIGHT;
    for (size_t i = first_shown(self, view); i < self->count && y < view->height; i++, y += ROW_HEIGHT)
        draw_slider(&self->sliders[i], view, y, i == self->chosen);
}
