// speaker.h: plays each frame's sound after that of the frame before.
#pragma once

#include "cli/run/program.h"

// A zeroed one is closed.
typedef struct {
    uint32_t device; // 0 if none could be opened, and then nothing is heard
    int rate;
} speaker;

void speaker_play(speaker *self, const program_result *sound, int rate);
// How long until all that it was given has been played.
double speaker_seconds_left(const speaker *self);
void speaker_close(speaker *self);
