// meaning.h: the last column of the op table as one inline function per pure op, ir_meaning_ADD() and so on. Given
// constant types each shrinks to an instruction or two, so the machine is fast and still agrees with ir_eval().
#pragma once

#include "ir/ops.h"

#include <math.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an F32 is the low half of a scalar");

#define IR_INLINE static inline __attribute__((always_inline))

typedef union {
    _Float16 value;
    uint16_t bits;
} ir_half;

IR_INLINE ir_scalar ir_wrap(ir_type type, uint64_t bits) {
    if (type == IR_BOOL) return (ir_scalar){.u = bits & 1};
    return (ir_scalar){.i = type == IR_I32 ? (int32_t)bits : (int64_t)bits};
}

IR_INLINE ir_scalar ir_round(ir_type type, double value) {
    if (type == IR_F64) return (ir_scalar){.d = value};
    union {
        float value;
        uint32_t bits;
    } narrow = {(float)value};
    return (ir_scalar){.u = narrow.bits};
}

IR_INLINE double ir_widen(ir_type type, ir_scalar value) { return type == IR_F32 ? value.f : value.d; }

IR_INLINE int64_t ir_saturate(ir_type type, double value) {
    if (isnan(value)) return 0;
    if (value <= (double)ir_type_min(type)) return ir_type_min(type);
    return value >= -(double)ir_type_min(type) ? ir_type_max(type) : (int64_t)value;
}

IR_INLINE ir_scalar ir_convert_scalar(ir_scalar value, ir_type from, ir_type to) {
    if (ir_is_float(from)) {
        double real = ir_widen(from, value);
        return ir_is_float(to) ? ir_round(to, real) : (ir_scalar){.i = ir_saturate(to, real)};
    }
    // An I64 that went through a double on its way to an F32 would be rounded twice.
    if (to == IR_F32) return ir_round(to, (float)value.i);
    return to == IR_F64 ? ir_round(to, (double)value.i) : ir_wrap(to, value.u);
}

IR_INLINE ir_scalar ir_bitcast_scalar(ir_scalar value, ir_type to) {
    return to == IR_F32 ? (ir_scalar){.u = (uint32_t)value.u} : ir_wrap(to, value.u);
}

IR_INLINE uint16_t ir_to_half(float value) { return isnan(value) ? 0x7E00 : (ir_half){.value = (_Float16)value}.bits; }
IR_INLINE float ir_from_half(uint16_t bits) { return (float)(ir_half){.bits = bits}.value; }

#define INT(value) ir_wrap(to, (uint64_t)(value))
#define REAL(value) ir_round(to, value)
#define UNSIGNED(scalar) (width == 32 ? (uint64_t)(uint32_t)(scalar).u : (scalar).u)
#define FITS(exact) ((exact) == ir_wrap(from, (uint64_t)(exact)).i)
#define AS_MEANING(id, text, arity, operands, result, meaning)                                             \
    IR_INLINE ir_scalar ir_meaning_##id(ir_type from, ir_type to, ir_scalar a, ir_scalar b, ir_scalar c) { \
        const int width = ir_type_bits(from);                                                              \
        const double x = ir_widen(from, a), y = ir_widen(from, b), z = ir_widen(from, c);                  \
        (void)to, (void)width, (void)x, (void)y, (void)z;                                                  \
        return meaning;                                                                                    \
    }
IR_PURE_OPS(AS_MEANING)
#undef AS_MEANING
#undef FITS
#undef UNSIGNED
#undef REAL
#undef INT
