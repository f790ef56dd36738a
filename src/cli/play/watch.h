// watch.h: notices that one of a scene's source files has been saved.
#pragma once

#include "isobit.h"

typedef struct {
    const isobit_scene_info *scene;
    uint64_t loaded, seen; // stamps of all the files: when they were last loaded, and at the last look
    double next_look;
} watch;

// Again after each reload that succeeds.
void watch_start(watch *self, const isobit_scene_info *scene);
// True once for each save, when the files have stopped changing.
bool watch_has_news(watch *self, double now);
// Whether no save was under way at the last look.
static inline bool watch_is_quiet(const watch *self) { return self->seen == self->loaded; }
