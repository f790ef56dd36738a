// watch.c: looks at the files by name a few times a second, which sees every way in which editors save. A change counts
// only when two looks agree, since a file that is caught empty would load, and lose the state.
#include "cli/play/watch.h"

#include <sys/stat.h>

static const double look_seconds = 0.05;

static uint64_t stamp_of(const isobit_scene_info *scene) {
    uint64_t stamp = 0;
    for (size_t i = 0; i < scene->file_count; i++) {
        struct stat file = {0};
        stat(scene->files[i], &file);
        const uint64_t marks[] = {file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
        for (size_t mark = 0; mark < sizeof marks / sizeof *marks; mark++)
            stamp = (stamp ^ marks[mark]) * 0x100000001B3;
    }
    return stamp;
}

void watch_start(watch *self, const isobit_scene_info *scene) {
    uint64_t stamp = stamp_of(scene);
    *self = (watch){.scene = scene, .loaded = stamp, .seen = stamp};
}

bool watch_has_news(watch *self, double now) {
    if (now < self->next_look) return false;
    self->next_look = now + look_seconds;
    uint64_t before = self->seen;
    self->seen = stamp_of(self->scene);
    if (self->seen != before || self->seen == self->loaded) return false;
    self->loaded = self->seen;
    return true;
}
