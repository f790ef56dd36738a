// raw.c: a file that is nothing but its bytes, as Rows<Int as u8>.
#include "cli/formats/format.h"
#include "cli/system/report.h"

bool format_is_bytes(const isobit_port *port) {
    return port->axes == 1 && port->element->type->kind == ISOBIT_TYPE_SCALAR
           && port->element->parts->scalar == ISOBIT_U8;
}

static bool suits_raw(const char *path, const isobit_port *port) {
    return format_is_bytes(port)
           || report_file_error(path, "raw bytes are Rows<Int as u8>, but `%s` is %s", port->name, port->type);
}

static bool read_raw(const input_file *file, const isobit_port *port, dataset *out) {
    (void)port;
    dataset_add_axis(out, (int64_t)file->size);
    dataset_add_part(out, ISOBIT_U8, false);
    return dataset_allocate(out, file->path) && input_file_read(file, out->array.data, file->size);
}

static bool write_raw(format_writer *writer, const isobit_field_info *field, const void *data) {
    output_file_write(writer->file, data, (size_t)field->extent.width);
    return true;
}

const file_format raw_format = {.suits = suits_raw, .read = read_raw, .write = write_raw};
