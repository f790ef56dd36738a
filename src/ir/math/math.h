// math.h: the library functions, each one algorithm of exact ops, so that it gives the same bits on every back end.
#pragma once

#include "ir/builder.h"

// clang-format off
//    id           name           arity
#define IR_MATH_FUNCTIONS(X)           \
    X(SIN,         "sin",         1)   \
    X(COS,         "cos",         1)   \
    X(TAN,         "tan",         1)   \
    X(ASIN,        "asin",        1)   \
    X(ACOS,        "acos",        1)   \
    X(ATAN,        "atan",        1)   \
    X(ATAN2,       "atan2",       2)   \
    X(SINH,        "sinh",        1)   \
    X(COSH,        "cosh",        1)   \
    X(TANH,        "tanh",        1)   \
    X(EXP,         "exp",         1)   \
    X(EXP2,        "exp2",        1)   \
    X(LOG,         "log",         1)   \
    X(LOG2,        "log2",        1)   \
    X(POW,         "pow",         2)   \
    X(INVERSESQRT, "inversesqrt", 1)
// clang-format on

#define IR_AS_MATH(id, ...) IR_MATH_##id,
typedef enum { IR_MATH_FUNCTIONS(IR_AS_MATH) IR_MATH_COUNT } ir_math_function;

typedef struct {
    const char *name;
    size_t arity;
} ir_math_info;
extern const ir_math_info ir_math_functions[IR_MATH_COUNT];

// The operands are all F32 or all F64, in the source's order. None of these can fail.
ir_value *ir_math(ir_builder *b, ir_math_function function, ir_value *const *operands);
ir_value *ir_fmod(ir_builder *b, ir_value *x, ir_value *y); // exactly C's
ir_value *ir_round_away(ir_builder *b, ir_value *x);        // exactly C's round
