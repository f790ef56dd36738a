// failure_key.h: failures as numbers, such that the least is the first.
// Level 0 is the bodies; a reduce's merges, the totals of a prefix or scatter, and what follows them count up from 1.
#pragma once

#include <stdint.h>

#define LOWER_KEY_CLEAN INT64_MAX
enum {
    LOWER_KEY_CANCELLED = -2,
    LOWER_KEY_FLAGGED = -1, // something failed, and only a rerun can tell what
    LOWER_KEY_NO_ELEMENT = 0,
    LOWER_KEY_FIRST_ELEMENT = 1,
    LOWER_KEY_LEVEL_SHIFT = 56,
};

static inline int64_t lower_key_level(int64_t key) { return key >> LOWER_KEY_LEVEL_SHIFT; }
static inline int64_t lower_key_element(int64_t key) {
    return (key & (((int64_t)1 << LOWER_KEY_LEVEL_SHIFT) - 1)) - LOWER_KEY_FIRST_ELEMENT;
}
