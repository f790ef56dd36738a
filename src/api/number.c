// number.c: one row for each type of number, and the loads and stores that follow from it.
#include "api/number.h"

#include "base/arena.h"
#include "base/float_mode.h"

#include <float.h>
#include <math.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold every 64-bit integer");

__extension__ typedef _Float16 half;

// clang-format off
//    id       name       code   type      least      most
#define INTEGERS(X)                                           \
    X(I8,      "int8",    "|i1", int8_t,   INT8_MIN,  INT8_MAX)   \
    X(U8,      "uint8",   "|u1", uint8_t,  0,         UINT8_MAX)  \
    X(I16,     "int16",   "<i2", int16_t,  INT16_MIN, INT16_MAX)  \
    X(U16,     "uint16",  "<u2", uint16_t, 0,         UINT16_MAX) \
    X(I32,     "int32",   "<i4", int32_t,  INT32_MIN, INT32_MAX)  \
    X(U32,     "uint32",  "<u4", uint32_t, 0,         UINT32_MAX) \
    X(I64,     "int64",   "<i8", int64_t,  INT64_MIN, INT64_MAX)  \
    X(U64,     "uint64",  "<u8", uint64_t, 0,         UINT64_MAX) \
    X(UNORM8,  "unorm8, which is stored as uint8",   "|u1", uint8_t,  0, UINT8_MAX) \
    X(UNORM16, "unorm16, which is stored as uint16", "<u2", uint16_t, 0, UINT16_MAX)
#define FLOATS(X)                        \
    X(F16,         "float16",    "<f2", half)   \
    X(F32,         "float32",    "<f4", float)  \
    X(F64,         "float64",    "<f8", double) \
    X(LONG_DOUBLE, "longdouble", "<f16", long double)
// clang-format on

#define INTEGER_INFO(id, name, code, type, least, most) [ISOBIT_##id] = {name, code, sizeof(type), false, least, most},
#define FLOAT_INFO(id, name, code, type) [ISOBIT_##id] = {name, code, sizeof(type), true, 0, 0},

const api_number_info api_numbers[] = {[ISOBIT_BOOL] = {"bool", "|b1", 1, false, 0, 1},
                                       [ISOBIT_BF16] = {"bfloat16", NULL, 2, true, 0, 0},
                                       INTEGERS(INTEGER_INFO) FLOATS(FLOAT_INFO)};

bool api_is_scalar(isobit_scalar scalar) { return (size_t)scalar < COUNT_OF(api_numbers); }

size_t isobit_scalar_bytes(isobit_scalar scalar) { return api_is_scalar(scalar) ? api_numbers[scalar].bytes : 0; }

#define AS_LOAD(id, name, code, type, ...)  \
    case ISOBIT_##id: {                     \
        type value;                         \
        memcpy(&value, from, sizeof value); \
        return value;                       \
    }

static long double load_native(isobit_scalar scalar, const void *from) {
    switch (scalar) {
        INTEGERS(AS_LOAD)
        FLOATS(AS_LOAD)
    case ISOBIT_BOOL: return *(const uint8_t *)from != 0;
    case ISOBIT_BF16: { // the upper half of a float
        float value = 0;
        memcpy((char *)&value + 2, from, 2);
        return value;
    }
    }
    UNREACHABLE();
}

static void reverse(char *to, const char *from, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) to[i] = from[bytes - 1 - i];
}

long double api_load_number(isobit_scalar scalar, const void *from, bool swapped) {
    if (!swapped) return load_native(scalar, from);
    char reversed[sizeof(long double)] = {0};
    reverse(reversed, from, api_numbers[scalar].bytes);
    return load_native(scalar, reversed);
}

#define STORE_INTEGER(id, name, code, type, least, most)      \
    case ISOBIT_##id: {                                       \
        if (!(value >= least && value <= most)) return false; \
        type stored = (type)value;                            \
        memcpy(to, &stored, sizeof stored);                   \
        return stored == value;                               \
    }
#define STORE_FLOAT(id, name, code, type)                   \
    case ISOBIT_##id: {                                     \
        type stored = (type)value;                          \
        memcpy(to, &stored, sizeof stored);                 \
        return !isinf((long double)stored) || isinf(value); \
    }

bool api_store_number(isobit_scalar scalar, void *to, long double value) {
    switch (scalar) {
        INTEGERS(STORE_INTEGER)
        FLOATS(STORE_FLOAT)
    case ISOBIT_BOOL: *(uint8_t *)to = value == 1; return value == 0 || value == 1;
    case ISOBIT_BF16: break; // no port stores one
    }
    UNREACHABLE();
}

#define AS_BLOCK_LOAD(id, name, code, type, ...)                                                           \
    case ISOBIT_##id:                                                                                      \
        for (size_t i = 0; i < count; i++, from += stride) {                                               \
            type value;                                                                                    \
            memcpy(&value, from, sizeof value);                                                            \
            values[i] = (double)value;                                                                     \
            if (sizeof value == 8 && ISOBIT_##id != ISOBIT_F64 && fabs(values[i]) >= 0x1p53) return false; \
        }                                                                                                  \
        return sizeof(type) <= sizeof(double);

static bool load_native_block(isobit_scalar scalar, const char *from, int64_t stride, double *values, size_t count) {
    switch (scalar) {
        INTEGERS(AS_BLOCK_LOAD)
        FLOATS(AS_BLOCK_LOAD)
    case ISOBIT_BOOL:
    case ISOBIT_BF16:
        for (size_t i = 0; i < count; i++, from += stride) values[i] = (double)load_native(scalar, from);
        return true;
    }
    UNREACHABLE();
}

bool api_load_block(isobit_part part, const char *from, int64_t stride, double *values, size_t count) {
    from += part.offset;
    if (!part.swapped) return load_native_block(part.scalar, from, stride, values, count);
    char reversed[API_BLOCK_NUMBERS * sizeof(long double)];
    size_t bytes = api_numbers[part.scalar].bytes;
    for (size_t i = 0; i < count; i++, from += stride) reverse(reversed + i * bytes, from, bytes);
    return load_native_block(part.scalar, reversed, (int64_t)bytes, values, count);
}

#define STORE_INTEGER_BLOCK(id, name, code, type, least, most)                               \
    case ISOBIT_##id:                                                                        \
        for (size_t i = 0; i < count; i++) {                                                 \
            if (!(values[i] >= (double)least && values[i] < (double)most + 1)) return false; \
            type stored = (type)values[i];                                                   \
            memcpy(to + i * sizeof stored, &stored, sizeof stored);                          \
            if ((double)stored != values[i]) return false;                                   \
        }                                                                                    \
        return true;
#define STORE_FLOAT_BLOCK(id, name, code, type)                           \
    case ISOBIT_##id:                                                     \
        for (size_t i = 0; i < count; i++) {                              \
            type stored = (type)values[i];                                \
            memcpy(to + i * sizeof stored, &stored, sizeof stored);       \
            if (isinf((double)stored) && !isinf(values[i])) return false; \
        }                                                                 \
        return true;

bool api_store_block(isobit_scalar scalar, char *to, const double *values, size_t count) {
    switch (scalar) {
        INTEGERS(STORE_INTEGER_BLOCK)
        FLOATS(STORE_FLOAT_BLOCK)
    case ISOBIT_BOOL:
    case ISOBIT_BF16:
        for (size_t i = 0; i < count; i++)
            if (!api_store_number(scalar, to + i, values[i])) return false;
        return true;
    }
    UNREACHABLE();
}

double isobit_scalar_value(isobit_scalar scalar, const void *data) {
    if (!api_is_scalar(scalar) || !data) return NAN;
    uint64_t mode = float_mode_enter();
    volatile double value = (double)load_native(scalar, data); // volatile, so that it is computed inside the mode
    if (scalar == ISOBIT_UNORM8 || scalar == ISOBIT_UNORM16) value = (float)value / (float)api_numbers[scalar].most;
    float_mode_restore(mode);
    return value;
}
