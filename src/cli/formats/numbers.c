// numbers.c: the scalars of a field as plain numbers.
#include "cli/formats/numbers.h"

static numbers_kind kind_of_scalar(isobit_scalar scalar) {
    switch (scalar) {
    case ISOBIT_BOOL: return NUMBERS_BOOL;
    case ISOBIT_F16:
    case ISOBIT_F32:
    case ISOBIT_F64:
    case ISOBIT_UNORM8:
    case ISOBIT_UNORM16: return NUMBERS_FLOAT;
    default: return NUMBERS_INTEGER;
    }
}

numbers_kind numbers_kind_of(const isobit_element *element) {
    numbers_kind kind = NUMBERS_MIXED;
    for (size_t i = 0; i < element->part_count; i++) {
        numbers_kind next = kind_of_scalar(element->parts[i].scalar);
        if (i > 0 && next != kind) return NUMBERS_MIXED;
        kind = next;
    }
    return kind;
}

bool numbers_all_stored_as(const isobit_element *element, isobit_scalar scalar) {
    for (size_t i = 0; i < element->part_count; i++)
        if (element->parts[i].scalar != scalar) return false;
    return true;
}

void numbers_load(const isobit_element *element, const void *data, size_t first, size_t count, double *out) {
    const char *at = (const char *)data + first * element->bytes;
    if (numbers_all_stored_as(element, ISOBIT_F32)) { // most large fields, and several times faster
        for (size_t i = 0; i < count * element->part_count; i++) out[i] = ((const float *)at)[i];
        return;
    }
    for (size_t i = 0; i < count; i++, at += element->bytes)
        for (const isobit_part *part = element->parts; part < element->parts + element->part_count; part++)
            *out++ = isobit_scalar_value(part->scalar, at + part->offset);
}

#define STORE_AS(type) \
    for (size_t i = 0; i < count; i++) ((type *)data)[first + i] = (type)values[i]

void numbers_store(isobit_scalar scalar, void *data, size_t first, size_t count, const double *values) {
    switch (scalar) {
    case ISOBIT_UNORM8: STORE_AS(uint8_t); break;
    case ISOBIT_UNORM16: STORE_AS(uint16_t); break;
    case ISOBIT_I32: STORE_AS(int32_t); break;
    case ISOBIT_F32: STORE_AS(float); break;
    default: STORE_AS(double); break;
    }
}
