// builtin.h: the built-in functions, each described once. The library's (ir/math) and the constructors are not listed.
#pragma once

#include <stdint.h>

// How arguments are checked, and what comes out.
typedef enum {
    RULE_FLOATS, // by component, with scalars broadcast; as are the next two
    RULE_INTEGERS,
    RULE_NUMBERS,
    RULE_FLOAT_TEST, // scalars, giving a Bool; as is the next
    RULE_INTEGER_TEST,
    RULE_BITS, // by component, from floats to the integers of their width; the next is the way back
    RULE_FROM_BITS,
    RULE_MEASURE, // as floats, giving a scalar
    RULE_CROSS,
    RULE_REFRACT,
    RULE_MATRIX,
    RULE_DETERMINANT,
    RULE_FIELD, // a field, then maybe an address and a value
    RULE_OWN,   // see check_builtin.c
} field_rule;

// Where it may run, once functions are inlined.
typedef enum { NEEDS_NOTHING, NEEDS_KERNEL, NEEDS_ELEMENT } field_needs;

// clang-format off
#define FIELD_CAPABILITIES(X) X(READ, "field.read") X(WRITE, "field.write") X(TIME, "time.read") X(INPUT, "input.read")

//    id            name            arity  rule          needs    capability
#define FIELD_BUILTINS(X)                                                 \
    X(FLOOR,        "floor",        1,     FLOATS,       NOTHING, NONE)   \
    X(CEIL,         "ceil",         1,     FLOATS,       NOTHING, NONE)   \
    X(TRUNC,        "trunc",        1,     FLOATS,       NOTHING, NONE)   \
    X(ROUND,        "round",        1,     FLOATS,       NOTHING, NONE)   \
    X(SQRT,         "sqrt",         1,     FLOATS,       NOTHING, NONE)   \
    X(FMA,          "fma",          3,     FLOATS,       NOTHING, NONE)   \
    X(SATURATE,     "saturate",     1,     FLOATS,       NOTHING, NONE)   \
    X(FRACT,        "fract",        1,     FLOATS,       NOTHING, NONE)   \
    X(MIX,          "mix",          3,     FLOATS,       NOTHING, NONE)   \
    X(STEP,         "step",         2,     FLOATS,       NOTHING, NONE)   \
    X(SMOOTHSTEP,   "smoothstep",   3,     FLOATS,       NOTHING, NONE)   \
    X(RADIANS,      "radians",      1,     FLOATS,       NOTHING, NONE)   \
    X(DEGREES,      "degrees",      1,     FLOATS,       NOTHING, NONE)   \
    X(ISNAN,        "isnan",        1,     FLOAT_TEST,   NOTHING, NONE)   \
    X(ISINF,        "isinf",        1,     FLOAT_TEST,   NOTHING, NONE)   \
    X(ABS,          "abs",          1,     NUMBERS,      NOTHING, NONE)   \
    X(MIN,          "min",          2,     NUMBERS,      NOTHING, NONE)   \
    X(MAX,          "max",          2,     NUMBERS,      NOTHING, NONE)   \
    X(CLAMP,        "clamp",        3,     NUMBERS,      NOTHING, NONE)   \
    X(SIGN,         "sign",         1,     NUMBERS,      NOTHING, NONE)   \
    X(MOD,          "mod",          2,     NUMBERS,      NOTHING, NONE)   \
    X(ADD_WRAP,     "add_wrap",     2,     INTEGERS,     NOTHING, NONE)   \
    X(SUB_WRAP,     "sub_wrap",     2,     INTEGERS,     NOTHING, NONE)   \
    X(MUL_WRAP,     "mul_wrap",     2,     INTEGERS,     NOTHING, NONE)   \
    X(MULHI,        "mulhi",        2,     INTEGERS,     NOTHING, NONE)   \
    X(UMULHI,       "umulhi",       2,     INTEGERS,     NOTHING, NONE)   \
    X(UDIV,         "udiv",         2,     INTEGERS,     NOTHING, NONE)   \
    X(UREM,         "urem",         2,     INTEGERS,     NOTHING, NONE)   \
    X(ULT,          "ult",          2,     INTEGER_TEST, NOTHING, NONE)   \
    X(POPCOUNT,     "popcount",     1,     INTEGERS,     NOTHING, NONE)   \
    X(CLZ,          "clz",          1,     INTEGERS,     NOTHING, NONE)   \
    X(CTZ,          "ctz",          1,     INTEGERS,     NOTHING, NONE)   \
    X(ROTL,         "rotl",         2,     INTEGERS,     NOTHING, NONE)   \
    X(ROTR,         "rotr",         2,     INTEGERS,     NOTHING, NONE)   \
    X(BITS,         "bits",         1,     BITS,         NOTHING, NONE)   \
    X(FROM_BITS,    "from_bits",    1,     FROM_BITS,    NOTHING, NONE)   \
    X(DOT,          "dot",          2,     MEASURE,      NOTHING, NONE)   \
    X(LENGTH,       "length",       1,     MEASURE,      NOTHING, NONE)   \
    X(DISTANCE,     "distance",     2,     MEASURE,      NOTHING, NONE)   \
    X(CROSS,        "cross",        2,     CROSS,        NOTHING, NONE)   \
    X(NORMALIZE,    "normalize",    1,     FLOATS,       NOTHING, NONE)   \
    X(REFLECT,      "reflect",      2,     FLOATS,       NOTHING, NONE)   \
    X(REFRACT,      "refract",      3,     REFRACT,      NOTHING, NONE)   \
    X(TRANSPOSE,    "transpose",    1,     MATRIX,       NOTHING, NONE)   \
    X(INVERSE,      "inverse",      1,     MATRIX,       NOTHING, NONE)   \
    X(DETERMINANT,  "determinant",  1,     DETERMINANT,  NOTHING, NONE)   \
    X(INDEX,        "index",        0,     OWN,          NOTHING, NONE)   \
    X(AT,           "at",           2,     FIELD,        KERNEL,  READ)   \
    X(FETCH,        "fetch",        2,     FIELD,        KERNEL,  READ)   \
    X(SAMPLE,       "sample",       1,     FIELD,        ELEMENT, READ)   \
    X(AT_LINEAR,    "at_linear",    2,     FIELD,        KERNEL,  READ)   \
    X(AT_OR,        "at_or",        3,     FIELD,        KERNEL,  READ)   \
    X(AT_WRAP,      "at_wrap",      2,     FIELD,        KERNEL,  READ)   \
    X(AT_CHECKED,   "at_checked",   2,     FIELD,        KERNEL,  READ)   \
    X(COUNT,        "count",        1,     FIELD,        KERNEL,  READ)   \
    X(SIZE,         "size",         1,     FIELD,        KERNEL,  READ)   \
    X(ISIZE,        "isize",        1,     FIELD,        KERNEL,  READ)   \
    X(PUT,          "put",          3,     FIELD,        ELEMENT, WRITE)  \
    X(ELEMENT,      "element",      0,     OWN,          ELEMENT, NONE)   \
    X(COORD,        "coord",        0,     OWN,          ELEMENT, NONE)   \
    X(ICOORD,       "icoord",       0,     OWN,          ELEMENT, NONE)   \
    X(DOMAIN,       "domain",       0,     OWN,          KERNEL,  NONE)   \
    X(IDOMAIN,      "idomain",      0,     OWN,          KERNEL,  NONE)   \
    X(LANE,         "lane",         0,     OWN,          ELEMENT, NONE)   \
    X(EXCHANGE,     "exchange",     2,     OWN,          ELEMENT, NONE)   \
    X(EMIT,         "emit",         1,     OWN,          ELEMENT, NONE)   \
    X(TIME,         "time",         0,     OWN,          KERNEL,  TIME)   \
    X(FRAME,        "frame",        0,     OWN,          KERNEL,  TIME)   \
    X(PASS,         "pass",         0,     OWN,          KERNEL,  NONE)   \
    X(RATE,         "rate",         0,     OWN,          KERNEL,  TIME)   \
    X(WINDOW,       "window",       0,     OWN,          KERNEL,  INPUT)  \
    X(SCALE,        "scale",        0,     OWN,          KERNEL,  INPUT)  \
    X(POINTER,      "pointer",      0,     OWN,          KERNEL,  INPUT)  \
    X(POINTER_DOWN, "pointer_down", 0,     OWN,          KERNEL,  INPUT)  \
    X(BUTTON,       "button",       1,     OWN,          KERNEL,  INPUT)  \
    X(WHEEL,        "wheel",        0,     OWN,          KERNEL,  INPUT)  \
    X(KEY,          "key",          1,     OWN,          KERNEL,  INPUT)
// clang-format on

#define FIELD_AS_CAPABILITY(id, ...) CAPABILITY_##id,
typedef enum { FIELD_CAPABILITIES(FIELD_AS_CAPABILITY) CAPABILITY_NONE } field_capability;
extern const char *const field_capability_names[CAPABILITY_NONE];

#define FIELD_AS_BUILTIN(id, ...) BUILTIN_##id,
typedef enum { FIELD_BUILTINS(FIELD_AS_BUILTIN) BUILTIN_NONE } field_builtin;

typedef struct {
    const char *name;
    uint32_t arity;
    field_rule rule;
    field_needs needs;
    field_capability capability;
} field_builtin_info;
extern const field_builtin_info field_builtins[BUILTIN_NONE];

field_builtin field_builtin_named(const char *name); // BUILTIN_NONE if there is none
