// excerpt.c: shows a window of a source line. What it writes is valid UTF-8 with no control characters, whatever the
// file holds, so that the caret lines up on a terminal.
#include "base/excerpt.h"

#include <stdio.h>

enum { BYTES_BEFORE = 120, BYTES_AFTER = 80, TAB_COLUMNS = 4 };

// The main blocks of combining marks, and of East Asian and emoji characters.
static const struct {
    uint32_t first, last, columns;
} unusual_widths[] = {
    {0x0300, 0x036f, 0}, {0x1100, 0x115f, 2}, {0x200b, 0x200f, 0},   {0x2e80, 0xa4cf, 2},
    {0xac00, 0xd7a3, 2}, {0xf900, 0xfaff, 2}, {0xfe00, 0xfe0f, 0},   {0xfeff, 0xfeff, 0},
    {0xff00, 0xff60, 2}, {0xffe0, 0xffe6, 2}, {0x1f300, 0x1faff, 2}, {0x20000, 0x3fffd, 2},
};

static int columns_of(uint32_t code) {
    for (size_t index = 0; index < COUNT_OF(unusual_widths); index++)
        if (code >= unusual_widths[index].first && code <= unusual_widths[index].last)
            return (int)unusual_widths[index].columns;
    return 1;
}

static bool is_printable(uint32_t code) {
    return code >= ' ' && !(code >= 0x7f && code < 0xa0) && code != TEXT_INVALID_CHARACTER;
}

// Shows the characters that start before `end`, from a column, and returns the column after them.
static int append_characters(text_buffer *out, const char *at, const char *end, int column) {
    for (text_character each; at < end; at += each.size) {
        each = text_decode(at);
        int columns = each.code == '\t' ? TAB_COLUMNS - column % TAB_COLUMNS : columns_of(each.code);
        if (each.code == '\t')
            text_printf(out, "%*s", columns, "");
        else if (is_printable(each.code))
            text_append_bytes(out, at, each.size);
        else
            text_append(out, "\xef\xbf\xbd");
        column += columns;
    }
    return column;
}

void excerpt_append(text_buffer *out, source_span where, size_t line) {
    const char *text = where.file->text, *place = text + MIN(where.offset, where.file->length);
    const char *start = place, *end = place;
    while (start > text && start[-1] != '\n' && place - start < BYTES_BEFORE) start--;
    while (*end && *end != '\n' && end - place < BYTES_AFTER) end++;
    bool clipped_before = start > text && start[-1] != '\n', clipped_after = *end && *end != '\n';
    while (clipped_before && start < place && (*start & 0xc0) == 0x80) start++;

    int gutter = snprintf(NULL, 0, "%5zu", line);
    text_printf(out, "\n%5zu | %s", line, clipped_before ? "..." : "");
    int caret = append_characters(out, start, place, clipped_before ? 3 : 0);
    append_characters(out, place, end, caret);
    text_printf(out, "%s\n%*s | %*s^", clipped_after ? "..." : "", gutter, "", caret, "");
}
