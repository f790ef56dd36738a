// npy.c: NumPy's array files, versions 1 to 3. The data is read straight into the memory that a scene then borrows.
#include "cli/formats/format.h"
#include "cli/formats/npy_header.h"
#include "cli/system/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// A file is: the magic; a major and a minor version; the header's length, little-endian; the header; the data.
static const char magic[] = "\x93NUMPY";
enum {
    MAGIC_BYTES = sizeof magic - 1,
    PREFIX_BYTES = MAGIC_BYTES + 2,
    DATA_ALIGNMENT = 64,
    MAX_HEADER_BYTES = 1 << 24
};

static size_t bytes_of_length(unsigned version) { return version == 1 ? 2 : 4; }

static bool read_header_length(const input_file *file, size_t *length) {
    unsigned char prefix[PREFIX_BYTES], digits[4] = {0};
    if (!input_file_read(file, prefix, sizeof prefix)) return false;
    unsigned version = prefix[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return report_file_error(file->path, "it is a .npy file of version %u; versions 1 to 3 can be read", version);
    if (!input_file_read(file, digits, bytes_of_length(version))) return false;
    for (size_t i = 0; i < sizeof digits; i++) *length |= (size_t)digits[i] << (8 * i);
    return *length <= MAX_HEADER_BYTES
           || report_file_error(file->path, "the .npy header is damaged: it claims to be %zu bytes long", *length);
}

static bool read_header(const input_file *file, dataset *out) {
    size_t length = 0;
    if (!read_header_length(file, &length)) return false;
    char *text = memory_new(length + 1, 1);
    bool ok = input_file_read(file, text, length) && npy_header_parse(file->path, text, out);
    free(text);
    return ok;
}

static bool read_npy(const input_file *file, const isobit_port *port, dataset *out) {
    (void)port; // the library converts the array and checks its shape
    return read_header(file, out) && input_file_require(file, dataset_bytes(out)) && dataset_allocate(out, file->path)
           && input_file_read(file, out->array.data, dataset_bytes(out));
}

static char *format_shape(const isobit_field_info *field) {
    const int64_t sides[] = {field->extent.width, field->extent.height, field->extent.depth};
    size_t rank = field->axes + field->element->rank;
    char *text = memory_new(rank + 1, sizeof "9223372036854775807, "), *end = text;
    for (size_t axis = 0; axis < rank; axis++) {
        int64_t side = axis < field->axes ? sides[field->axes - 1 - axis] : field->element->shape[axis - field->axes];
        end += sprintf(end, "%s%" PRId64 "%s", axis > 0 ? ", " : "", side, rank == 1 ? "," : "");
    }
    return text;
}

static void write_header(output_file *file, const char *dictionary) {
    size_t used = strlen(dictionary) + 1;
    unsigned version = used + DATA_ALIGNMENT <= UINT16_MAX ? 1 : 2;
    size_t start = PREFIX_BYTES + bytes_of_length(version);
    size_t padding = (DATA_ALIGNMENT - (start + used) % DATA_ALIGNMENT) % DATA_ALIGNMENT, length = used + padding;
    const unsigned char version_and_length[] = {
        version, 0, length & 0xFF, (length >> 8) & 0xFF, (length >> 16) & 0xFF, (length >> 24) & 0xFF};
    char *header = memory_format("%s%*s\n", dictionary, (int)padding, "");
    output_file_write(file, magic, MAGIC_BYTES);
    output_file_write(file, version_and_length, start - MAGIC_BYTES);
    output_file_write(file, header, length);
    free(header);
}

static bool write_npy(format_writer *writer, const isobit_field_info *field, const void *data) {
    char *shape = format_shape(field);
    char *dictionary =
        memory_format("{'descr': %s, 'fortran_order': False, 'shape': (%s), }", field->element->dtype, shape);
    write_header(writer->file, dictionary);
    output_file_write(writer->file, data, field->bytes);
    free(dictionary);
    free(shape);
    return true;
}

const file_format npy_format = {.read = read_npy, .write = write_npy};
