// window.c: the viewer's window. A grid becomes pixels by the same rules as in a PNG of 8 bits.
#include "cli/play/window.h"

#include "cli/formats/numbers.h"
#include "cli/formats/picture.h"
#include "cli/play/font.h"
#include "cli/system/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_WIDTH = 960, FIRST_HEIGHT = 540, ENLARGED_HEIGHT = 720, MARGIN = 8, LINE_HEIGHT = FONT_HEIGHT + 2 };

static bool report_sdl(const char *action) { return report_error("cannot %s: %s", action, sdl.GetError()); }

static sdl_texture *new_texture(window *self, int width, int height) {
    sdl_texture *texture =
        sdl.CreateTexture(self->renderer, SDL_PIXELFORMAT_RGBA32, SDL_TEXTUREACCESS_STREAMING, width, height);
    if (texture) sdl.SetTextureBlendMode(texture, SDL_BLENDMODE_BLEND);
    return texture;
}

// The glyphs lie one below another.
static bool load_font(window *self) {
    uint32_t pixels[FONT_COUNT][FONT_HEIGHT][FONT_WIDTH];
    for (int glyph = 0; glyph < FONT_COUNT; glyph++)
        for (int y = 0; y < FONT_HEIGHT; y++)
            for (int x = 0; x < FONT_WIDTH; x++) pixels[glyph][y][x] = font_glyphs[glyph][y] & (0x80 >> x) ? ~0U : 0;
    self->font = new_texture(self, FONT_WIDTH, FONT_COUNT * FONT_HEIGHT);
    return self->font && sdl.UpdateTexture(self->font, NULL, pixels, sizeof pixels[0][0]) == 0;
}

// With no display SDL settles for a window that nobody can see.
static bool start_video(void) {
    if (sdl.InitSubSystem(SDL_INIT_VIDEO) != 0) return report_sdl("open a window");
    const char *driver = sdl.GetCurrentVideoDriver();
    bool is_unseen = strcmp(driver, "offscreen") == 0 || strcmp(driver, "dummy") == 0;
    return !is_unseen || getenv("SDL_VIDEODRIVER")
           || report_error("cannot open a window: there is no display; `isobit run` needs none");
}

bool window_open(window *self, const char *title, const float size[2]) {
    *self = (window){.is_settled = size[0] > 0 && size[1] > 0};
    if (!start_video()) return false;
    self->handle = sdl.CreateWindow(
        title, SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED, self->is_settled ? (int)size[0] : FIRST_WIDTH,
        self->is_settled ? (int)size[1] : FIRST_HEIGHT, SDL_WINDOW_RESIZABLE | SDL_WINDOW_ALLOW_HIGHDPI);
    if (self->handle) self->renderer = sdl.CreateRenderer(self->handle, -1, 0);
    if (!self->renderer || !load_font(self)) return report_sdl("open a window");
    sdl.SetRenderDrawBlendMode(self->renderer, SDL_BLENDMODE_BLEND);
    window_measure(self);
    return true;
}

void window_close(window *self) {
    if (self->renderer) sdl.DestroyRenderer(self->renderer); // and its textures
    if (self->handle) sdl.DestroyWindow(self->handle);
}

void window_measure(window *self) {
    int pixels_across = 0;
    sdl.GetWindowSize(self->handle, &self->width, &self->height);
    sdl.GetRendererOutputSize(self->renderer, &pixels_across, NULL);
    self->scale = (float)pixels_across / (float)self->width;
}

void window_toggle_full_screen(window *self) {
    bool is_full = sdl.GetWindowFlags(self->handle) & SDL_WINDOW_FULLSCREEN_DESKTOP;
    sdl.SetWindowFullscreen(self->handle, is_full ? 0 : SDL_WINDOW_FULLSCREEN_DESKTOP);
}

static double zoom_to_fit(const window *self, double width, double height) {
    return fmin(width / self->picture_width, height / self->picture_height);
}

// A small picture is enlarged a whole number of times, and a large one shrunk to the screen.
static void fit_to_picture(window *self) {
    enum { LEAST_SIDE = 256 };
    sdl_rect screen = {0, 0, FIRST_WIDTH, FIRST_HEIGHT};
    sdl.GetDisplayUsableBounds(0, &screen);
    double zoom = fmin(fmax(floor(zoom_to_fit(self, FIRST_WIDTH, ENLARGED_HEIGHT)), 1 / self->scale),
                       zoom_to_fit(self, screen.width, screen.height));
    sdl.SetWindowSize(self->handle, (int)fmax(self->picture_width * zoom, LEAST_SIDE),
                      (int)fmax(self->picture_height * zoom, LEAST_SIDE));
    sdl.SetWindowPosition(self->handle, SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED);
    self->is_settled = true;
}

void window_drop_picture(window *self) {
    if (self->picture) sdl.DestroyTexture(self->picture);
    self->picture = NULL;
}

bool window_set_picture(window *self, const char *name, const program_result *grid) {
    int width = (int)grid->info->extent.width, height = (int)grid->info->extent.height;
    if (width != self->picture_width || height != self->picture_height) window_drop_picture(self);
    if (grid->info->count == 0) return true;
    self->picture_width = width;
    self->picture_height = height;
    if (!self->picture) self->picture = new_texture(self, width, height);
    if (!self->picture) return report_error("cannot show `%s`, of %d x %d: %s", name, width, height, sdl.GetError());
    if (!self->is_settled) fit_to_picture(self);

    picture pixels = {.channels = 4, .maximum = UINT8_MAX};
    if (!picture_from_field(&pixels, name, grid->info, grid->data)) return false;
    sdl.UpdateTexture(self->picture, NULL, pixels.samples, (int)picture_row_bytes(&pixels));
    free(pixels.samples);
    return true;
}

sdl_rect window_picture_area(const window *self) {
    if (!self->picture) return (sdl_rect){0, 0, self->width, self->height};
    double zoom = zoom_to_fit(self, self->width, self->height);
    int width = (int)fmax(round(self->picture_width * zoom), 1);
    int height = (int)fmax(round(self->picture_height * zoom), 1);
    return (sdl_rect){(self->width - width) / 2, (self->height - height) / 2, width, height};
}

static void set_colour(window *self, uint32_t rgba) {
    sdl.SetRenderDrawColor(self->renderer, rgba >> 24, (uint8_t)(rgba >> 16), (uint8_t)(rgba >> 8), (uint8_t)rgba);
}

void window_draw_picture(window *self) {
    enum { CRISP_ZOOM = 4 }; // from here on, pixels are meant to be seen
    sdl.RenderSetScale(self->renderer, self->scale, self->scale);
    set_colour(self, 0x101014FF);
    sdl.RenderClear(self->renderer);
    if (!self->picture) return;
    sdl_rect area = window_picture_area(self);
    bool is_crisp = area.width >= (int64_t)CRISP_ZOOM * self->picture_width;
    sdl.SetTextureScaleMode(self->picture, is_crisp ? SDL_SCALE_NEAREST : SDL_SCALE_LINEAR);
    sdl.RenderCopy(self->renderer, self->picture, NULL, &area);
}

void window_draw_box(window *self, sdl_rect box, uint32_t rgba) {
    set_colour(self, rgba);
    sdl.RenderFillRect(self->renderer, &box);
}

void window_draw_line_of_text(window *self, int x, int y, const char *text, size_t length) {
    for (const unsigned char *at = (const unsigned char *)text; length > 0; at++, length--) {
        if ((*at & 0xC0) == 0x80) continue; // a character outside ASCII is one question mark
        int glyph = *at < FONT_FIRST ? 0 : (*at < FONT_FIRST + FONT_COUNT ? *at : '?') - FONT_FIRST;
        sdl.RenderCopy(self->renderer, self->font, &(sdl_rect){0, glyph * FONT_HEIGHT, FONT_WIDTH, FONT_HEIGHT},
                       &(sdl_rect){x, y, FONT_WIDTH, FONT_HEIGHT});
        x += FONT_WIDTH;
    }
}

void window_draw_waveform(window *self, const program_result *sound) {
    int before = 0;
    for (int x = 0; sound->info->count > 0 && x < self->width; x++) {
        double channels[2];
        numbers_load(sound->info->element, sound->data, (size_t)x * sound->info->count / (size_t)self->width, 1,
                     channels);
        int y = (int)((1 - numbers_saturate(channels[0], -1, 1)) * self->height / 2);
        if (x == 0) before = y;
        window_draw_box(self, (sdl_rect){x, y < before ? y : before, 1, abs(y - before) + 2}, 0x60D0B0FF);
        before = y;
    }
}

// The length of the row that *text starts with. Moves *text to the next one.
static size_t take_row(const char **text, size_t columns) {
    size_t length = strcspn(*text, "\n");
    if (length > columns) length = columns;
    *text += length + ((*text)[length] == '\n');
    return length;
}

void window_draw_message(window *self, const char *text) {
    size_t columns = (size_t)fmax((double)(self->width - 2 * MARGIN) / FONT_WIDTH, 1);
    int top = self->height - 2 * MARGIN;
    for (const char *rest = text; *rest && top >= LINE_HEIGHT; take_row(&rest, columns)) top -= LINE_HEIGHT;
    window_draw_box(self, (sdl_rect){0, top, self->width, self->height - top}, 0x701820F0);
    for (int y = top + MARGIN; *text && y < self->height - MARGIN; y += LINE_HEIGHT) {
        const char *row = text;
        window_draw_line_of_text(self, MARGIN, y, row, take_row(&text, columns));
    }
}

void window_present(window *self) { sdl.RenderPresent(self->renderer); }
