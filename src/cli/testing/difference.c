// difference.c: where two results, or two texts, first differ. Results are compared by their bits.
#include "cli/testing/difference.h"

#include "cli/run/printing.h"
#include "cli/system/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Frees both parts.
static char *contrast(const char *place, char *found, char *wanted) {
    char *text = memory_format("%s %s instead of %s", place, found, wanted);
    free(found);
    free(wanted);
    return text;
}

static char *describe_scalar(const isobit_part *part, const char *element) {
    uint64_t bits = 0;
    size_t bytes = isobit_scalar_bytes(part->scalar);
    memcpy(&bits, element + part->offset, bytes);
    return memory_format("%.*g (0x%0*" PRIx64 ")", bytes == 8 ? 17 : 10, isobit_scalar_value(part->scalar, &bits),
                         (int)bytes * 2, bits);
}

static char *describe_element(const isobit_field_info *field, size_t index) {
    size_t width = (size_t)field->extent.width, height = (size_t)field->extent.height;
    size_t x = index % width, y = index / width % height, z = index / width / height;
    if (field->axes == 1) return memory_format("element %zu", index);
    if (field->axes == 2) return memory_format("element %zu (x = %zu, y = %zu)", index, x, y);
    return memory_format("element %zu (x = %zu, y = %zu, z = %zu)", index, x, y, z);
}

static char *difference_in_element(const isobit_element *element, const char *found, const char *wanted) {
    for (size_t i = 0; i < element->part_count; i++) {
        const isobit_part *part = &element->parts[i];
        if (memcmp(found + part->offset, wanted + part->offset, isobit_scalar_bytes(part->scalar)) == 0) continue;
        char place[48] = ":";
        if (element->part_count > 1) snprintf(place, sizeof place, ", scalar %zu:", i);
        return contrast(place, describe_scalar(part, found), describe_scalar(part, wanted));
    }
    return memory_format(": its padding");
}

char *difference_of_fields(const program_result *found, const program_result *wanted) {
    const isobit_field_info *field = wanted->info;
    if (memcmp(&found->info->extent, &field->extent, sizeof field->extent) != 0)
        return contrast("the extent is", printing_extent(found->info), printing_extent(field));
    if (field->bytes == 0 || memcmp(found->data, wanted->data, field->bytes) == 0) return NULL;

    const char *a = found->data, *b = wanted->data;
    size_t byte = 0;
    while (a[byte] == b[byte]) byte++;
    size_t index = byte / field->element->bytes, start = index * field->element->bytes;
    char *element = describe_element(field, index),
         *values = difference_in_element(field->element, a + start, b + start);
    char *text = memory_format("%s%s", element, values);
    free(element);
    free(values);
    return text;
}

// A long line is shown from a little before `column`.
static char *quote_line(const char *line, size_t column) {
    enum { SHOWN = 200, LEAD = 40 };
    if (!*line) return memory_format("nothing");
    size_t start = column + LEAD > SHOWN ? column - LEAD : 0, length = strcspn(line, "\n") - start;
    return memory_format("`%s%.*s%s`", start ? "..." : "", (int)(length < SHOWN ? length : SHOWN), line + start,
                         length > SHOWN ? "..." : "");
}

char *difference_of_lines(const char *found, const char *wanted) {
    size_t number = 1, start = 0, at = 0;
    for (; found[at] == wanted[at]; at++) {
        if (!found[at]) return NULL;
        if (found[at] != '\n') continue;
        number++;
        start = at + 1;
    }
    char place[48];
    snprintf(place, sizeof place, "line %zu is", number);
    return contrast(place, quote_line(found + start, at - start), quote_line(wanted + start, at - start));
}
