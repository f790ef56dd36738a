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

long double api_load_number(isobit_scalar scalar, const void *from, bool swapped) {
    if (!swapped) return load_native(scalar, from);
    char reversed[sizeof(long double)] = {0};
    size_t bytes = api_numbers[scalar].bytes;
    for (size_t i = 0; i < bytes; i++) reversed[i] = ((const char *)from)[bytes - 1 - i];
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

double isobit_scalar_value(isobit_scalar scalar, const void *data) {
    if (!api_is_scalar(scalar) || !data) return NAN;
    uint64_t mode = float_mode_enter();
    volatile double value = (double)load_native(scalar, data); // volatile, so that it is computed inside the mode
    if (scalar == ISOBIT_UNORM8 || scalar == ISOBIT_UNORM16) value = (float)value / (float)api_numbers[scalar].most;
    float_mode_restore(mode);
    return value;
}
