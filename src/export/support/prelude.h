// ---- Arithmetic: IEEE 754, rounded at each operation ----

#include <fenv.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined __FAST_MATH__ || __FINITE_MATH_ONLY__ || defined __ASSOCIATIVE_MATH__ || defined __RECIPROCAL_MATH__ \
    || defined __NO_SIGNED_ZEROS__
#error "fast math would change this file's results"
#endif
#if FLT_EVAL_METHOD != 0 && FLT_EVAL_METHOD != 16
#error "excess precision would change this file's results"
#endif
#if defined __BYTE_ORDER__ && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "this file is for little-endian machines"
#endif

#if defined __GNUC__ && !defined __clang__
#pragma GCC optimize("fp-contract=off", "no-math-errno")
#if __GNUC__ < 13 // its vectoriser fuses alternating sums and differences even so
#pragma GCC optimize("no-tree-vectorize", "no-tree-loop-vectorize", "no-tree-slp-vectorize")
#endif
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#else
#pragma STDC FP_CONTRACT OFF
#endif

#ifdef __GNUC__
#pragma GCC diagnostic ignored "-Woverlength-strings"
#pragma GCC diagnostic ignored "-Wparentheses"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-const-variable"
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#define MAY_ALIAS __attribute__((may_alias)) // a record is read and written both as scalars and as words
#else
#define MAY_ALIAS
#define __builtin_expect(value, usual) (value)
#endif

typedef unsigned char u8;
typedef signed char i8;
typedef uint16_t MAY_ALIAS u16;
typedef int16_t MAY_ALIAS i16;
typedef uint32_t MAY_ALIAS u32;
typedef int32_t MAY_ALIAS i32;
typedef uint64_t MAY_ALIAS u64;
typedef int64_t MAY_ALIAS i64;
typedef float MAY_ALIAS f32;
typedef double MAY_ALIAS f64;
typedef struct MAY_ALIAS {
    u32 x, y;
} u32x2;
typedef struct MAY_ALIAS {
    u32 x, y, z, w;
} u32x4;
typedef union {
    uint64_t u;
    int64_t i;
    int32_t low;
    float f;
    double d;
} scalar;

#define u32x2_of(...) ((u32x2){__VA_ARGS__})
#define u32x4_of(...) ((u32x4){__VA_ARGS__})
#define KERNEL(name, lanes, residents) static void name
#define PARAMS(type) const type
#define SLOT(n)
#define POSITION , i64 GROUP, u8 *shared_memory
#define GLOBAL
#define SHARED
#define ONLY_READ restrict
#define TABLE static const
#define FUNCTION static inline
#define ATOMIC(how, space, type, place, ...) update_##how##_##type((type *)(place), __VA_ARGS__)
#define ATOMIC_CAS(...) ATOMIC(cas, __VA_ARGS__)

#define FLOAT_OPS(T, I, suffix, as_float, as_integer)                       \
    FUNCTION T fadd_##T(T a, T b) { return a + b; }                         \
    FUNCTION T fsub_##T(T a, T b) { return a - b; }                         \
    FUNCTION T fmul_##T(T a, T b) { return a * b; }                         \
    FUNCTION T fdiv_##T(T a, T b) { return a / b; }                         \
    FUNCTION T fma_##T(T a, T b, T c) { return fma##suffix(a, b, c); }      \
    FUNCTION T sqrt_##T(T a) { return sqrt##suffix(a); }                    \
    FUNCTION T fabs_##T(T a) { return fabs##suffix(a); }                    \
    FUNCTION T floor_##T(T a) { return floor##suffix(a); }                  \
    FUNCTION T ceil_##T(T a) { return ceil##suffix(a); }                    \
    FUNCTION T trunc_##T(T a) { return trunc##suffix(a); }                  \
    FUNCTION T rint_##T(T a) { return rint##suffix(a); }                    \
    FUNCTION I bits_##T(T a) { return (scalar){.as_float = a}.as_integer; } \
    FUNCTION T T##_of_bits(I a) { return (scalar){.as_integer = a}.as_float; }
FLOAT_OPS(f32, i32, f, f, low)
FLOAT_OPS(f64, i64, , d, i)

#define UPDATE(how, T, result, ...)                        \
    FUNCTION T update_##how##_##T(T *place, __VA_ARGS__) { \
        T old = *place;                                    \
        *place = result;                                   \
        return old;                                        \
    }
#define UPDATES(S, U)                            \
    UPDATE(add, U, old + a, U a)                 \
    UPDATE(cas, U, old == a ? b : old, U a, U b) \
    UPDATE(min, S, old < a ? old : a, S a)       \
    UPDATE(max, S, old > a ? old : a, S a)       \
    UPDATE(min, U, old < a ? old : a, U a)       \
    UPDATE(max, U, old > a ? old : a, U a)
UPDATES(i32, u32)
UPDATES(i64, u64)

FUNCTION i32 mulhi_i32(i32 a, i32 b) { return (i32)((i64)a * b >> 32); }
FUNCTION u32 mulhi_u32(u32 a, u32 b) { return (u32)((u64)a * b >> 32); }
FUNCTION u64 mulhi_u64(u64 a, u64 b) {
    u64 first = (a >> 32) * (u32)b + ((u64)(u32)a * (u32)b >> 32), second = (u32)a * (b >> 32) + (u32)first;
    return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
}
FUNCTION i64 mulhi_i64(i64 a, i64 b) {
    return (i64)(mulhi_u64((u64)a, (u64)b) - (a < 0 ? (u64)b : 0) - (b < 0 ? (u64)a : 0));
}
FUNCTION u64 popcount_u64(u64 a) {
    a -= a >> 1 & 0x5555555555555555;
    a = (a & 0x3333333333333333) + (a >> 2 & 0x3333333333333333);
    return ((a + (a >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}
FUNCTION u64 clz_u64(u64 a) {
    for (int shift = 1; shift < 64; shift *= 2) a |= a >> shift;
    return 64 - popcount_u64(a);
}
FUNCTION u32 popcount_u32(u32 a) { return (u32)popcount_u64(a); }
FUNCTION u32 clz_u32(u32 a) { return (u32)clz_u64(a) - 32; }
