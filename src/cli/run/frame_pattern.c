// frame_pattern.c: file names that hold the frame's number. The name is never used as a format.
#include "cli/run/frame_pattern.h"

#include "cli/system/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WIDTH_DIGITS = 3 };

// The length of the %d, %4d or %04d at `text`, or 0.
static size_t number_length(const char *text) {
    if (text[0] != '%') return 0;
    size_t digits = strspn(text + 1, "0123456789");
    return digits <= MAX_WIDTH_DIGITS && text[1 + digits] == 'd' ? digits + 2 : 0;
}

static size_t literal_length(const char *text) { return text[0] == '%' && text[1] == '%' ? 2 : 1; }

bool frame_pattern_has_number(const char *name) {
    for (; *name; name += literal_length(name))
        if (number_length(name)) return true;
    return false;
}

char *frame_pattern_expand(const char *name, int64_t frame) {
    if (!frame_pattern_has_number(name)) return memory_format("%s", name);
    char *path = NULL;
    size_t length = 0;
    while (*name) {
        if (!number_length(name)) {
            MEMORY_APPEND(path, length, *name);
            name += literal_length(name);
            continue;
        }
        int width = (int)strtol(name + 1, NULL, 10);
        char *number =
            name[1] == '0' ? memory_format("%0*" PRId64, width, frame) : memory_format("%*" PRId64, width, frame);
        for (const char *digit = number; *digit; digit++) MEMORY_APPEND(path, length, *digit);
        free(number);
        name += number_length(name);
    }
    MEMORY_APPEND(path, length, '\0');
    return path;
}
