// speaker.c: sound through SDL's queue, always in stereo, and saturated as in a sound file.
#include "cli/play/speaker.h"

#include "cli/formats/numbers.h"
#include "cli/play/sdl_library.h"

enum { CHANNELS = 2, BLOCK_FRAMES = 512 };

static void open_device(speaker *self, int rate) {
    speaker_close(self);
    self->rate = rate;
    sdl_audio_spec wanted = {.rate = rate, .format = SDL_AUDIO_F32, .channels = CHANNELS, .samples = BLOCK_FRAMES};
    if (sdl.InitSubSystem(SDL_INIT_AUDIO) == 0) self->device = sdl.OpenAudioDevice(NULL, 0, &wanted, NULL, 0);
    if (self->device)
        sdl.PauseAudioDevice(self->device, 0);
    else
        fprintf(stderr, "warning: playing without sound: %s\n", sdl.GetError());
}

void speaker_play(speaker *self, const program_result *sound, int rate) {
    if (rate != self->rate) open_device(self, rate);
    size_t channels = sound->info->element->part_count, count = sound->info->count;
    for (size_t first = 0; self->device && first < count; first += BLOCK_FRAMES) {
        size_t frames = count - first < BLOCK_FRAMES ? count - first : BLOCK_FRAMES;
        double values[BLOCK_FRAMES * CHANNELS];
        float samples[BLOCK_FRAMES * CHANNELS];
        numbers_load(sound->info->element, sound->data, first, frames, values);
        for (size_t i = 0; i < frames * CHANNELS; i++)
            samples[i] = (float)numbers_saturate(values[i * channels / CHANNELS], -1, 1);
        sdl.QueueAudio(self->device, samples, (uint32_t)(frames * sizeof(float[CHANNELS])));
    }
}

double speaker_seconds_left(const speaker *self) {
    return self->device ? (double)sdl.GetQueuedAudioSize(self->device) / sizeof(float[CHANNELS]) / self->rate : 0;
}

void speaker_close(speaker *self) {
    if (self->device) sdl.CloseAudioDevice(self->device);
    *self = (speaker){0};
}
