// font.h: the letters of the viewer's panel and messages.
#pragma once

#include <stdint.h>

enum { FONT_WIDTH = 7, FONT_HEIGHT = 13, FONT_FIRST = ' ', FONT_COUNT = 95 };

// A glyph's rows from the top, as a string, each with its leftmost pixel in the highest bit.
extern const uint8_t font_glyphs[FONT_COUNT][FONT_HEIGHT + 1];
