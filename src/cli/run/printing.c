// printing.c: results on standard output. A write that fails is found by the next report_flush().
#include "cli/run/printing.h"

#include "cli/formats/numbers.h"
#include "cli/system/memory.h"

#include <inttypes.h>
#include <math.h>
#include <nettle/sha2.h>
#include <stdlib.h>
#include <string.h>

static void write_piece(void *stream, const char *text, size_t length) { fwrite(text, 1, length, stream); }

bool printing_value(program *self, const char *name) {
    program_result result;
    if (!program_fetch(self, name, &result)) return false;
    printf("%s = ", name);
    isobit_status status = isobit_field_print(result.field, write_piece, stdout);
    putchar('\n');
    isobit_field_release(result.field);
    return program_check(self, status);
}

bool printing_digest(program *self, const char *name) {
    program_result result;
    if (!program_fetch(self, name, &result)) return false;
    struct sha256_ctx hash;
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_init(&hash);
    sha256_update(&hash, result.info->bytes, result.data);
    sha256_digest(&hash, sizeof digest, digest);
    isobit_field_release(result.field);
    printf("%s sha256:", name);
    for (size_t i = 0; i < sizeof digest; i++) printf("%02x", digest[i]);
    putchar('\n');
    return true;
}

char *printing_extent(const isobit_field_info *field) {
    isobit_extent extent = field->extent;
    if (field->axes == 1) return memory_format("%" PRId64, extent.width);
    if (field->axes == 2) return memory_format("%" PRId64 " x %" PRId64, extent.width, extent.height);
    return memory_format("%" PRId64 " x %" PRId64 " x %" PRId64, extent.width, extent.height, extent.depth);
}

// Over all the scalars of a field but its NaNs.
typedef struct {
    double minimum, maximum, total;
    size_t count;
} statistics;

static statistics gather(const program_result *result) {
    enum { BLOCK_SCALARS = 4096 };
    const isobit_element *element = result->info->element;
    size_t count = result->info->count, step = BLOCK_SCALARS / element->part_count + 1;
    double *values = memory_new(step * element->part_count, sizeof *values);
    statistics found = {.minimum = INFINITY, .maximum = -INFINITY};
    for (size_t first = 0; first < count; first += step) {
        size_t elements = count - first < step ? count - first : step;
        numbers_load(element, result->data, first, elements, values);
        for (const double *value = values; value < values + elements * element->part_count; value++) {
            if (isnan(*value)) continue;
            found.minimum = *value < found.minimum ? *value : found.minimum;
            found.maximum = *value > found.maximum ? *value : found.maximum;
            found.total += *value;
            found.count++;
        }
    }
    free(values);
    return found;
}

static void print_statistic(const char *label, double value, bool is_whole) {
    char text[32] = "NaN"; // the mean of both infinities
    if (!isnan(value)) snprintf(text, sizeof text, "%.*g", is_whole ? 15 : 7, value);
    bool lacks_point = !is_whole && isfinite(value) && !strpbrk(text, ".e");
    printf(", %s %s%s", label, text, lacks_point ? ".0" : "");
}

bool printing_summary(program *self, const isobit_port *output) {
    program_result result;
    if (!program_fetch(self, output->name, &result)) return false;
    char *extent = printing_extent(result.info);
    printf("%s: %s, %s", output->name, extent, output->type);
    free(extent);

    statistics found = gather(&result);
    numbers_kind kind = numbers_kind_of(output->element);
    if (found.count > 0) {
        print_statistic("min", found.minimum, kind == NUMBERS_INTEGER || kind == NUMBERS_BOOL);
        print_statistic("max", found.maximum, kind == NUMBERS_INTEGER || kind == NUMBERS_BOOL);
        print_statistic("mean", found.total / (double)found.count, false);
    }
    size_t nans = result.info->count * output->element->part_count - found.count;
    if (nans > 0) printf(", %zu NaN", nans);
    putchar('\n');
    isobit_field_release(result.field);
    return true;
}
