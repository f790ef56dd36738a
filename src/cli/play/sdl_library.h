// sdl_library.h: the part of SDL2's frozen ABI that the viewer uses. The library is loaded when a window is wanted, so
// isobit builds and starts without it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct sdl_window sdl_window;
typedef struct sdl_renderer sdl_renderer;
typedef struct sdl_texture sdl_texture;

enum {
    SDL_INIT_AUDIO = 0x10,
    SDL_INIT_VIDEO = 0x20,
    SDL_WINDOWPOS_CENTERED = 0x2FFF0000,
    SDL_WINDOW_RESIZABLE = 0x20,
    SDL_WINDOW_FULLSCREEN_DESKTOP = 0x1001,
    SDL_WINDOW_ALLOW_HIGHDPI = 0x2000,
    SDL_PIXELFORMAT_RGBA32 = 0x16762004,
    SDL_TEXTUREACCESS_STREAMING = 1,
    SDL_BLENDMODE_BLEND = 1,
    SDL_SCALE_NEAREST = 0,
    SDL_SCALE_LINEAR = 1,
    SDL_AUDIO_F32 = 0x8120,
    SDL_KMOD_CTRL = 0xC0,
};

enum {
    SDL_QUIT = 0x100,
    SDL_KEYDOWN = 0x300,
    SDL_KEYUP,
    SDL_MOUSEMOTION = 0x400,
    SDL_MOUSEBUTTONDOWN,
    SDL_MOUSEBUTTONUP,
    SDL_MOUSEWHEEL,
};

typedef struct {
    uint32_t type, timestamp, window;
    union {
        struct {
            uint8_t state, repeat;
            int32_t scancode, symbol;
            uint16_t modifiers;
        } key;
        struct {
            uint32_t device;
            uint8_t button; // from 1; only in a press or a release
            int32_t x, y;
        } mouse;
        struct {
            uint32_t device;
            int32_t x, y;
        } wheel;
        uint8_t padding[44];
    };
} __attribute__((aligned(8))) sdl_event;

typedef struct {
    int x, y, width, height;
} sdl_rect;

typedef struct {
    int rate;
    uint16_t format;
    uint8_t channels, silence;
    uint16_t samples, padding;
    uint32_t size;
    void *callback, *user;
} sdl_audio_spec;

#define SDL_FUNCTIONS(X)                                                                             \
    X(int, InitSubSystem, (uint32_t))                                                                \
    X(void, Quit, (void))                                                                            \
    X(const char *, GetError, (void))                                                                \
    X(const char *, GetCurrentVideoDriver, (void))                                                   \
    X(int, GetDisplayUsableBounds, (int, sdl_rect *))                                                \
    X(int, PollEvent, (sdl_event *))                                                                 \
    X(int, PushEvent, (sdl_event *))                                                                 \
    X(sdl_window *, CreateWindow, (const char *, int, int, int, int, uint32_t))                      \
    X(void, DestroyWindow, (sdl_window *))                                                           \
    X(void, GetWindowSize, (sdl_window *, int *, int *))                                             \
    X(void, SetWindowSize, (sdl_window *, int, int))                                                 \
    X(void, SetWindowPosition, (sdl_window *, int, int))                                             \
    X(uint32_t, GetWindowFlags, (sdl_window *))                                                      \
    X(int, SetWindowFullscreen, (sdl_window *, uint32_t))                                            \
    X(sdl_renderer *, CreateRenderer, (sdl_window *, int, uint32_t))                                 \
    X(void, DestroyRenderer, (sdl_renderer *))                                                       \
    X(int, GetRendererOutputSize, (sdl_renderer *, int *, int *))                                    \
    X(int, RenderSetScale, (sdl_renderer *, float, float))                                           \
    X(int, SetRenderDrawBlendMode, (sdl_renderer *, int))                                            \
    X(int, SetRenderDrawColor, (sdl_renderer *, uint8_t, uint8_t, uint8_t, uint8_t))                 \
    X(int, RenderClear, (sdl_renderer *))                                                            \
    X(int, RenderFillRect, (sdl_renderer *, const sdl_rect *))                                       \
    X(int, RenderCopy, (sdl_renderer *, sdl_texture *, const sdl_rect *, const sdl_rect *))          \
    X(void, RenderPresent, (sdl_renderer *))                                                         \
    X(sdl_texture *, CreateTexture, (sdl_renderer *, uint32_t, int, int, int))                       \
    X(void, DestroyTexture, (sdl_texture *))                                                         \
    X(int, UpdateTexture, (sdl_texture *, const sdl_rect *, const void *, int))                      \
    X(int, SetTextureBlendMode, (sdl_texture *, int))                                                \
    X(int, SetTextureScaleMode, (sdl_texture *, int))                                                \
    X(uint32_t, OpenAudioDevice, (const char *, int, const sdl_audio_spec *, sdl_audio_spec *, int)) \
    X(void, CloseAudioDevice, (uint32_t))                                                            \
    X(void, PauseAudioDevice, (uint32_t, int))                                                       \
    X(int, QueueAudio, (uint32_t, const void *, uint32_t))                                           \
    X(uint32_t, GetQueuedAudioSize, (uint32_t))

#define SDL_AS_POINTER(result, name, parameters) result(*name) parameters; // NOLINT(bugprone-macro-parentheses)
typedef struct {
    SDL_FUNCTIONS(SDL_AS_POINTER)
} sdl_library;

// Usable once sdl_load() has succeeded, which reports why not.
extern sdl_library sdl;
bool sdl_load(void);
